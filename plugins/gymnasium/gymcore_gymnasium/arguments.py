"""Gymnasium's objects where gymcore expects its own, which the core asks about through a hook."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs import registration as theirs

import gymcore
from gymcore.vector import AutoresetMode, VectorEnv
from gymcore_gymnasium import spaces
from gymcore_gymnasium.conversion import from_gymnasium, to_gymnasium
from gymcore_gymnasium.legacy import from_gym, is_gym_env

_METHODS = {
    gymcore.ObservationWrapper: "observation",
    gymcore.ActionWrapper: "action",
    gymcore.RewardWrapper: "reward",
}


def convert_argument(value: Any, expected: Any) -> Any:
    """Return `value` as an instance of `expected`, or None if it is no such thing."""
    if expected is Callable:
        return functools.partial(_wrap_across, value)
    if expected in _METHODS:
        return _stateless_wrapper(to_gymnasium(value), expected)
    if expected in (AutoresetMode, gymcore.VectorizeMode):
        return expected(value.value) if type(value).__name__ == expected.__name__ else None
    if isinstance(value, theirs.WrapperSpec):
        converted: Any = gymcore.WrapperSpec(value.name, value.entry_point, value.kwargs)
    elif (sb3 := sys.modules.get("gymcore_gymnasium.sb3")) and isinstance(value, sb3.SB3VecEnv):
        # Only `snapshot` and `restore` take either kind, and a wrapper must not get the batch.
        converted = value.batch if issubclass(gymcore.Env, expected) else None
    elif is_gym_env(value):
        converted = from_gym(value) if issubclass(gymcore.Env, expected) else None
    elif spaces.is_space(value):
        converted = spaces.space_from_gymnasium(value)
    elif isinstance(value, gymnasium.Env | gymnasium.vector.VectorEnv | theirs.EnvSpec):
        converted = from_gymnasium(value)
    else:
        return None
    return converted if isinstance(converted, expected) else None


def _wrap_across(wrapper: Callable[..., Any], env: Any, /, **kwargs: Any) -> Any:
    try:
        wrapped = wrapper(to_gymnasium(env), **kwargs)
    except (TypeError, AssertionError) as error:
        if "gymcore." in str(error):  # Gymnasium names the class that it refuses
            error.add_note(
                "A Gymnasium wrapper was put around one of gymcore's. List the two separately in "
                "`wrappers`, or call gymcore_gymnasium.to_gymnasium between them."
            )
        raise
    return wrapped if isinstance(wrapped, gymcore.Env | VectorEnv) else from_gymnasium(wrapped)


def _stateless_wrapper(wrapper: Any, kind: Any) -> Any:
    """Return a `kind` that changes values as `wrapper` does, for a batch to apply to each env."""
    their_kind = getattr(gymnasium, kind.__name__)
    if not isinstance(wrapper, their_kind):
        return None
    if any(getattr(type(wrapper), n) is not getattr(their_kind, n) for n in ("reset", "step")):
        gymcore.logger.warn(
            f"{type(wrapper).__name__} has a reset() or step() of its own, which a batch's wrapper "
            "never calls: pass it to make_vec(wrappers=[...]) instead"
        )
    ours = kind(from_gymnasium(wrapper))
    setattr(ours, _METHODS[kind], getattr(wrapper, _METHODS[kind]))
    return ours
