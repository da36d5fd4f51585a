"""Between an old batch and the core's, which does its work under same-step autoreset."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

import gymcore
from gymcore.error import InvalidType
from gymcore.spaces import Space
from gymcore.utils.pickling import pickled_as
from gymcore_legacy.core import read_attribute
from gymcore_legacy.vector.vector_env import VectorEnv
from gymcore_legacy.wrappers.frame_stack import LazyFrames

# The core would merge nested infos into arrays, so each crosses it whole, in a 1-tuple.
_KEY, _MASK = "info", "_info"
_ADD_INFO = VectorEnv._add_info


@pickled_as("gymcore_legacy.vector:env adapter")
class EnvAdapter(gymcore.Wrapper[Any, Any, Any, Any]):
    """What the core's batch holds in the place of each of the user's envs."""

    def __init__(self, env_fn: Callable[[], Any]) -> None:
        self.env: Any = env_fn()
        if not (hasattr(self.env, "step") and hasattr(self.env, "observation_space")):
            raise InvalidType(f"an env function's result: expected an env, found {self.env!r}")
        # Scripts overwrite the dtype of `single_observation_space`, which never changed the arrays.
        self.observation_space = copy.deepcopy(self.env.observation_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the env with just the arguments given, as it may take no others."""
        given = {"seed": seed, "options": options}
        observation, info = self.env.reset(**{k: v for k, v in given.items() if v is not None})
        return observation, _pack(info)

    def step(self, action: Any) -> Any:
        """Step the env."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        if type(observation) is LazyFrames and not (terminated or truncated):
            observation = observation[:]  # or the core would make a deep copy first
        return observation, reward, terminated, truncated, _pack(info)

    @property
    def unwrapped(self) -> Any:
        """The user's innermost env. An object with just `reset` and `step` is its own."""
        return getattr(self.env, "unwrapped", self.env)

    def has_wrapper_attr(self, name: str) -> bool:
        """Tell whether the user's env has the attribute."""
        return hasattr(self.env, name)

    def get_wrapper_attr(self, name: str) -> Any:
        """Read an attribute of the user's env."""
        return read_attribute(self.env, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute on the outermost of the user's wrappers."""
        setattr(self.env, name, value)
        return True


@pickled_as("gymcore_legacy.vector:adapted function")
@dataclass(frozen=True, eq=False)
class _AdaptedFunction:
    env_fn: Callable[[], Any]

    def __call__(self) -> EnvAdapter:
        return EnvAdapter(self.env_fn)


def adapted(env_fns: Iterable[Callable[[], Any]]) -> list[Callable[[], Any]]:
    """Return the functions for the core's batch."""
    return [_AdaptedFunction(env_fn) for env_fn in env_fns]


class AdaptedBatch(VectorEnv):
    """An old batch that a batch of `EnvAdapter`s does the work of."""

    def __init__(
        self, batch: Any, found: Space, observation_space: Space | None, action_space: Space | None
    ) -> None:
        self._batch, spaces = batch, []
        for given, own in (observation_space, found), (action_space, batch.single_action_space):
            if given is not None and given != own:
                batch.close()
                raise RuntimeError(f"expected envs with the space {given}, found {own}")
            spaces.append(own if given is None else given)
        super().__init__(batch.num_envs, *spaces)
        self.metadata = {k: v for k, v in batch.metadata.items() if k != "autoreset_mode"}
        #: The latest observations.
        self.observations = gymcore.vector.utils.create_empty_array(found, self.num_envs)
        try:
            self._check_spaces()
        except BaseException:
            self.close()
            raise

    def _check_spaces(self) -> bool:
        """For a subclass's own checks. The envs' spaces have been compared already."""
        return True

    def _results(self, results: tuple[Any, ...]) -> Any:
        """Turn the results of the core's `reset` or `step` into the old ones."""
        self.observations, infos = results[0], results[-1]
        is_usual = getattr(self._add_info, "__func__", None) is _ADD_INFO
        if is_usual and not infos:
            return results
        return *results[:-1], self._old_infos(infos, is_usual)

    def _old_infos(self, infos: dict[str, Any], skips_empty: bool) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        has_info, has_ended = infos.get(_MASK, False), infos.get("_final_obs", False)
        given = np.flatnonzero(has_info | has_ended).tolist()
        for index in given if skips_empty else range(self.num_envs):
            info = _unpack(infos, index)
            if has_ended is not False and has_ended[index]:
                observation, last = infos["final_obs"][index], _unpack(infos["final_info"], index)
                info = {**info, "final_observation": observation, "final_info": last}
            merged = self._add_info(merged, info, index)
        return merged


def _pack(info: Any) -> dict[str, Any]:
    # A copy, as the next env may write into the same dict before this one is read.
    return {_KEY: (copy.copy(info),)} if info else {}


def _unpack(infos: dict[str, Any], index: int) -> Any:
    return infos[_KEY][index][0] if _KEY in infos and infos[_MASK][index] else {}
