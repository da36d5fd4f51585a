"""`Env`, which is the core's, and wrappers that pass on the attributes of the env inside."""

import math
from typing import Any

import gymcore
from gymcore.core import ActType, Env, ObsType, RenderFrame, WrapperActType, WrapperObsType
from gymcore.error import InvalidType

__all__ = [
    "ActType",
    "ActionWrapper",
    "Env",
    "ObsType",
    "ObservationWrapper",
    "RenderFrame",
    "RewardWrapper",
    "Wrapper",
    "WrapperActType",
    "WrapperObsType",
]


def read_attribute(env: Any, name: str) -> Any:
    """Return `getattr(env, name)`, looking inside the core's wrappers, which pass nothing on."""
    while isinstance(env, gymcore.Wrapper) and not isinstance(env, Wrapper):
        if hasattr(env, name):
            break
        env = env.env
    return getattr(env, name)


def forward_attribute(wrapper: Any, name: str) -> Any:
    """Answer for a wrapper's `__getattr__`, from the env inside."""
    owner = type(wrapper).__name__
    if name == "env":
        raise AttributeError(f"{owner} has no env: call super().__init__(env) in its constructor")
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no {name!r}, and does not pass on private attributes")
    return read_attribute(wrapper.env, name)


def accumulate_info(env: Any, earlier: dict[str, Any], later: dict[str, Any]) -> Any:
    """Return `env.accumulate_info(earlier, later)`, or `later` for an env that lacks the method."""
    return env.accumulate_info(earlier, later) if hasattr(env, "accumulate_info") else later


class Wrapper(gymcore.Wrapper[WrapperObsType, WrapperActType, ObsType, ActType]):
    """An env around another, `self.env`, whose public attributes can be read through it.

    `self.env` may be a batch, or any object with `reset` and `step`.
    """

    _reward_range: Any = None

    def __init__(self, env: Any) -> None:
        if isinstance(env, gymcore.vector.VectorEnv):
            raise InvalidType(
                f"{type(self).__name__}: expected a batch from gymcore_legacy.vector, found "
                f"{env}, which has the API of Gymnasium 1. Wrap it with gymcore.wrappers.vector"
            )
        if isinstance(env, type) or not (hasattr(env, "reset") and hasattr(env, "step")):
            raise InvalidType(f"{type(self).__name__}: expected an env, found {env!r}")
        self.env: Any = env

    def __getattr__(self, name: str) -> Any:
        return forward_attribute(self, name)

    def reset(self, **kwargs: Any) -> Any:
        """Reset the inner env with just the arguments given, as it may take no others."""
        return self.env.reset(**kwargs)

    def render(self, *args: Any, **kwargs: Any) -> Any:
        """Render the inner env."""
        return self.env.render(*args, **kwargs)

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> Any:
        """Accumulate two infos as the inner env does, if it says how."""
        return accumulate_info(self.env, earlier, later)

    @property
    def reward_range(self) -> Any:
        """The least and the greatest reward: this wrapper's own, or else the inner env's."""
        if self._reward_range is not None:
            return self._reward_range
        return getattr(self.env, "reward_range", (-math.inf, math.inf))

    @reward_range.setter
    def reward_range(self, value: Any) -> None:
        self._reward_range = value

    @property
    def spec(self) -> Any:
        """The inner env's spec with this wrapper added. Another library's is left as it is."""
        inner = self.env.spec
        return super().spec if isinstance(inner, gymcore.EnvSpec | None) else inner

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._cached_spec = spec

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set `name` on the outermost layer that really has it, rather than passes it on."""
        if name not in dir(self) and self.env.set_wrapper_attr(name, value, force=False):
            return True
        return super().set_wrapper_attr(name, value, force=force)


class ObservationWrapper(
    gymcore.ObservationWrapper[WrapperObsType, ActType, ObsType],
    Wrapper[WrapperObsType, ActType, ObsType, ActType],
):
    """Changes each observation. Implement `observation`, and set `observation_space` to match."""

    def reset(self, **kwargs: Any) -> Any:
        """Reset the inner env and change its first observation."""
        first, info = self.env.reset(**kwargs)
        return self.observation(first), info


class ActionWrapper(
    gymcore.ActionWrapper[ObsType, WrapperActType, ActType],
    Wrapper[ObsType, WrapperActType, ObsType, ActType],
):
    """Changes each action. Implement `action`, and set `action_space` to what it accepts."""


class RewardWrapper(
    gymcore.RewardWrapper[ObsType, ActType], Wrapper[ObsType, ActType, ObsType, ActType]
):
    """Changes each reward. Implement `reward`."""
