"""Checking that two envs play alike."""

from typing import Any

from gymcore.core import Env
from gymcore.error import InvalidValue
from gymcore.utils.data import first_difference

_INFO_COMPARISONS = ("equivalence", "superset", "keys-equivalence", "keys-superset", "skip")


def check_environments_match(
    env_a: Env,
    env_b: Env,
    num_steps: int,
    seed: int = 0,
    skip_obs: bool = False,
    skip_rew: bool = False,
    skip_terminal: bool = False,
    skip_truncated: bool = False,
    skip_render: bool = False,
    info_comparison: str = "equivalence",
) -> None:
    """Play the same random actions on two envs, and check that their results are the same.

    Args:
        env_a: One env. The actions come from its space.
        env_b: The other.
        num_steps: The number of steps.
        seed: The seed of the actions and of every reset.
        skip_obs: Whether to ignore the observations and their spaces.
        skip_rew: Whether to ignore the rewards.
        skip_terminal: Whether to ignore `terminated`.
        skip_truncated: Whether to ignore `truncated`.
        skip_render: Whether to ignore the frames.
        info_comparison: `"equivalence"`, `"superset"` (`env_b` may have more keys),
            `"keys-equivalence"`, `"keys-superset"` or `"skip"`.

    Raises:
        InvalidValue: They differ. The message says where they first do.
    """
    if info_comparison not in _INFO_COMPARISONS:
        raise InvalidValue(
            f"info_comparison: expected one of {_INFO_COMPARISONS}, found {info_comparison!r}"
        )
    skipped = {
        "observation": skip_obs,
        "reward": skip_rew,
        "terminated": skip_terminal,
        "truncated": skip_truncated,
        "info": info_comparison == "skip",
        "frame": skip_render
        or any(e.unwrapped.render_mode in (None, "human") for e in (env_a, env_b)),
    }
    for name in ("action_space",) if skip_obs else ("action_space", "observation_space"):
        if getattr(env_a, name) != getattr(env_b, name):
            raise InvalidValue(
                f"the envs' {name} differs: {getattr(env_a, name)}, then {getattr(env_b, name)}"
            )

    def compare(moment: str, names: tuple[str, ...], result_a: Any, result_b: Any) -> None:
        pairs = dict(zip(names, zip(result_a, result_b, strict=True), strict=True))
        pairs["info"] = _comparable(*pairs["info"], info_comparison)
        for flag in pairs.keys() & {"terminated", "truncated"}:
            pairs[flag] = bool(pairs[flag][0]), bool(pairs[flag][1])
        if not skipped["frame"]:
            pairs["frame"] = env_a.render(), env_b.render()
        for name, pair in pairs.items():
            if not skipped[name] and (found := first_difference(*pair, name == "frame", name)):
                raise InvalidValue(f"the envs differ {moment}, in {found}")

    def reset(moment: str) -> None:
        compare(moment, ("observation", "info"), env_a.reset(seed=seed), env_b.reset(seed=seed))

    env_a.action_space.seed(seed)
    reset("at the first reset")
    for step in range(num_steps):
        action = env_a.action_space.sample()
        results = env_a.step(action), env_b.step(action)
        compare(f"at step {step}", tuple(skipped)[:5], *results)
        if any(result[2] or result[3] for result in results):
            reset(f"at the reset after step {step}")


def _comparable(first: dict[str, Any], second: dict[str, Any], comparison: str) -> tuple[Any, Any]:
    if comparison.endswith("superset"):
        second = {key: value for key, value in second.items() if key in first}
    if comparison.startswith("keys"):
        return dict.fromkeys(first), dict.fromkeys(second)
    return first, second
