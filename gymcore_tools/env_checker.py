"""`check_env`: plays an env to see whether it keeps the contract.

A fault that breaks training raises an `AssertionError` (a missing argument of `reset` a
`gymcore.error.Error`). One that may only mislead is a warning. Each says how to mend it.
"""

import copy
import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gymcore import logger, wrappers
from gymcore._internal.checks import describe, require_type
from gymcore.core import Env
from gymcore.discovery.conversion import accept
from gymcore.error import Error, InvalidValue
from gymcore.spaces import Box, Space
from gymcore.spaces.space import as_space
from gymcore.utils import passive_env_checker as passive
from gymcore.utils.data import copy_or_share, first_difference

# The longest that each episode of a trial may be: one long one, then several resets.
_EPISODES = (200, 20, 20, 10, 10, 1, 1, 1)
_DRAW_RIGHT = (
    "Draw only from self.np_random, and have reset() set all of the episode's state. If the env "
    "cannot repeat itself, register it with nondeterministic=True"
)


def data_equivalence(data_1: Any, data_2: Any, exact: bool = False) -> bool:
    """Tell whether two nested values agree in type, shape and value.

    Args:
        data_1: One value.
        data_2: The other.
        exact: Whether numbers must be equal, and not just within about 1e-5.
    """
    return first_difference(data_1, data_2, exact) is None


def check_env(
    env: Env,
    warn: bool | None = None,
    skip_render_check: bool = False,
    skip_close_check: bool = False,
) -> None:
    """Check the env's spaces, seeding, results over several episodes, rendering and closing.

    What is merely unusual gives a warning.

    Args:
        env: The env without wrappers, as `make(id).unwrapped`.
        warn: Has no effect.
        skip_render_check: Whether to leave out the check of the render modes.
        skip_close_check: Whether to leave out the check that closing twice is harmless.

    Raises:
        AssertionError: The env breaks the API. It is an `InvalidValue` or an `InvalidType`.
        AttributeError: The env lacks one of its two spaces.
    """
    env = accept("check_env", env, Env, "a gymcore.Env")
    with _each_warning_once():
        if warn is not None:
            logger.warn("check_env's argument `warn` has no effect: leave it out")
        if env.unwrapped is not env:
            logger.warn(f"{env} has wrappers, which may hide faults: pass env.unwrapped")
        for key, library in (("jax", "jax.numpy"), ("torch", "torch")):
            if env.metadata.get(key):
                env = wrappers.ArrayConversion(env, library, "numpy")
        for kind in ("action", "observation"):
            if not hasattr(env, f"{kind}_space"):
                raise AttributeError(f"the env has no {kind}_space: set it in __init__")
            getattr(passive, f"check_{kind}_space")(getattr(env, f"{kind}_space"))
            check_space_limit(getattr(env, f"{kind}_space"), kind)
        check_seed_deprecation(env)
        check_reset_return_info_deprecation(env)
        check_reset_return_type(env)
        check_reset_seed_determinism(env)
        check_reset_options(env)
        check_returned_data_not_reused(env)
        check_step_determinism(env)
        if not skip_render_check:
            _check_rendering(env)
        if not skip_close_check and env.spec is not None:
            _check_closing(env.spec.make())


@contextmanager
def _each_warning_once() -> Iterator[None]:
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
    finally:
        firsts = {str(each.message).partition(", found")[0]: each for each in reversed(caught)}
        for each in reversed(firsts.values()):
            logger.warn(str(each.message), category=each.category, stacklevel=3)


def check_space_limit(space: Space, space_type: str) -> None:
    """Warn of infinite bounds, and of continuous actions that are not normalised.

    Args:
        space: The space to check.
        space_type: `"action"` or `"observation"`.
    """
    space = as_space("space", space)
    for part in space._subspaces():
        check_space_limit(part, space_type)
    if not isinstance(space, Box):
        return
    for side, bound in (("lower", space.low), ("upper", space.high)):
        if np.isinf(bound).any():
            logger.warn(
                f"a Box {space_type} space has an infinite {side} bound: give it a real one, "
                "if you can"
            )
    low, high = space.low.astype(float), space.high.astype(float)
    is_normalised = (((low == 0) | (low == -high)) & (high <= 1)).all()
    if space_type == "action" and len(space.shape) == 1 and not is_normalised:
        logger.warn(
            f"most algorithms expect actions from -1 or 0 to 1, not {space}: rescale them in step()"
        )


def check_seed_deprecation(env: Env) -> None:
    """Warn of Gym's `seed` method, which nothing calls.

    Args:
        env: The env to check.
    """
    if callable(getattr(env, "seed", None)):
        logger.warn("the env has a seed() method, which is never called: use reset(seed=...)")


def check_reset_return_info_deprecation(env: Env) -> None:
    """Warn of Gym's `return_info` argument.

    Args:
        env: The env to check.
    """
    if "return_info" in inspect.signature(env.reset).parameters:
        logger.warn("reset() has the old argument return_info: drop it, and always return the info")


def _reset(env: Env, **arguments: Any) -> tuple[Any, dict[str, Any]]:
    """Reset the env with these arguments, and check what it returns."""
    parameters = inspect.signature(env.reset).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for name in arguments:
        if name not in parameters and not takes_any:
            raise Error(f"reset() lacks {name}: define reset(self, *, seed=None, options=None)")
    try:
        result = env.reset(**arguments)
    except TypeError as cause:
        if not arguments:
            raise
        raise InvalidValue(
            f"reset() raised a TypeError for {arguments} ({cause}). Have it accept that"
        ) from cause
    if not isinstance(result, tuple) or len(result) != 2:
        raise InvalidValue(
            f"reset(): expected (observation, info), found {describe(result)}. Return both"
        )
    if result[0] not in env.observation_space:
        raise InvalidValue(
            "reset() observation: "
            f"expected a value within the observation space {env.observation_space}, "
            f"found {describe(result[0])}. Give it the space's dtype and shape, or widen the space"
        )
    passive.check_obs(result[0], env.observation_space, "reset")
    require_type("reset() info", result[1], dict, "a dict (return {} if there is nothing to say)")
    return result


def check_reset_return_type(env: Env) -> None:
    """Check that `reset` returns an observation from its space, and a dict.

    Args:
        env: The env to check.

    Raises:
        AssertionError: The check fails.
    """
    _reset(env)


def check_reset_options(env: Env) -> None:
    """Check that `reset` takes `options`.

    Args:
        env: The env to check.

    Raises:
        AssertionError: The check fails.
    """
    _reset(env, options={})


def _generator_state(env: Env) -> Any:
    generator = env.unwrapped._np_random
    if generator is None:
        raise InvalidValue("reset(seed=...) made no generator: call super().reset(seed=seed) first")
    return generator.bit_generator.state


def _require_repeated(env: Env, first: Any, second: Any, what: str) -> None:
    if env.spec is not None and env.spec.nondeterministic:
        return
    if found := first_difference(first, second, False, what):
        raise InvalidValue(f"the same seed and actions gave a different {found}. {_DRAW_RIGHT}")
    if found := first_difference(first, second, True, what):
        logger.warn(
            f"the same seed and actions gave slightly different results, found {found}. "
            f"{_DRAW_RIGHT}"
        )


def check_reset_seed_determinism(env: Env) -> None:
    """Check that a seed decides the following resets, and that another seed differs.

    Args:
        env: The env to check.

    Raises:
        AssertionError: The check fails.
    """

    def resets(seed: int) -> tuple[list[Any], Any, Any]:
        observations = [copy_or_share(_reset(env, seed=seed)[0])]
        seeded = _generator_state(env)
        observations += [copy_or_share(_reset(env)[0]) for _ in range(4)]
        return observations, seeded, _generator_state(env)

    first, again, other = resets(123), resets(123), resets(456)
    _require_repeated(env, first[0], again[0], "observation of reset")
    if not data_equivalence(first[1], again[1]):
        raise InvalidValue("one seed gave two generators: call super().reset(seed=seed) every time")
    if data_equivalence(first[1], other[1]):
        raise InvalidValue(
            "two seeds gave one generator: pass the seed on to super().reset(seed=seed)"
        )
    if data_equivalence(first[2], other[2]):
        logger.warn(
            "reset() without a seed seeds the generator: default to seed=None, and pass that on"
        )
    seed = inspect.signature(env.reset).parameters.get("seed")
    if seed is not None and seed.default is not None:
        logger.warn("reset() needs seed=None as its default, or every episode starts alike")


def _trial(env: Env, seed: int) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Play several episodes, and yield each checked result with the name of its call."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    for episode, length in enumerate(_EPISODES):
        yield f"reset {episode}", _reset(env) if episode else _reset(env, seed=seed)
        for step in range(length):
            result = passive.env_step_passive_checker(env, actions.sample())
            if len(result) != 5:
                raise InvalidValue(
                    "step() returned four values: split done into terminated, truncated"
                )
            if result[3] and not (episode or step):
                raise InvalidValue(
                    "the first step was truncated: restart the step count in reset()"
                )
            yield f"step {step} of episode {episode}", result
            if result[2] or result[3]:
                break


def check_step_determinism(env: Env, seed: int = 123) -> None:
    """Check that a seed and the same actions give the same episodes again.

    Args:
        env: The env to check.
        seed: The seed of the episodes that are played.

    Raises:
        AssertionError: The check fails.
    """
    recorded = [copy_or_share(result) for _, result in _trial(env, seed)]
    generator = _generator_state(env)
    for earlier, (call, result) in zip(recorded, _trial(env, seed), strict=False):
        names = (
            ("observation", "reward", "terminated", "truncated")
            if len(result) == 5
            else ("observation",)
        )
        for name, first, second in zip(names, earlier, result, strict=False):
            _require_repeated(env, first, second, f"{name} at {call}")
        if len(result) == 5:
            _require_repeated(env, untimed(earlier[4]), untimed(result[4]), f"info at {call}")
    _require_repeated(env, generator, _generator_state(env), "state of the generator")


def untimed(info: dict[str, Any]) -> dict[str, Any]:
    """Leave out the seconds that `RecordEpisodeStatistics` reports."""
    return {
        key: {**value, "t": None} if isinstance(value, dict) and value.keys() == {*"rlt"} else value
        for key, value in info.items()
    }


def check_returned_data_not_reused(env: Env, seed: int = 123) -> None:
    """Check that no observation or info shares its memory with one of the calls before it.

    Args:
        env: The env to check.
        seed: The seed of the episodes that are played.

    Raises:
        AssertionError: The check fails.
    """
    recent: list[tuple[str, tuple[Any, ...]]] = []
    for call, result in _trial(env, seed):
        for earlier_call, earlier in recent:
            for name, index in (("observation", 0), ("info", -1)):
                if passive.data_shares_objects(earlier[index], result[index]):
                    raise InvalidValue(
                        f"the {name} of {call} shares memory with that of {earlier_call}, "
                        "so what a "
                        "caller has stored can change. Return a copy"
                    )
        recent = [*recent[:1], *recent[1:][-7:], (call, result)]


def _check_rendering(env: Env) -> None:
    if env.render_mode is not None:
        _check_frames(env)
    if env.spec is None:
        logger.warn(
            "the other render modes cannot be checked without a spec: build the env with make"
        )
        return
    for mode in env.metadata.get("render_modes", ()):
        with env.spec.make(render_mode=mode) as other:
            _check_frames(other)


def _check_frames(env: Env) -> None:
    env.reset(seed=0)
    passive.env_render_passive_checker(env)
    for _ in range(1 if env.render_mode == "human" else 5):  # a window waits for each frame
        ended = any(env.step(env.action_space.sample())[2:4])
        passive.env_render_passive_checker(env)
        if ended:
            break


def _check_closing(env: Env) -> None:
    env.close()
    try:
        env.close()
    except Exception as error:
        logger.warn(f"a second close() raised {error!r}: have it do nothing when already closed")
