"""The base classes of old batches, which are `Env`s and split each call into two halves."""

import math
from typing import Any

from gymcore.error import InvalidType
from gymcore.spaces import Dict, Space, Tuple
from gymcore.vector.utils import batch_space
from gymcore_legacy.core import Env, forward_attribute
from gymcore_legacy.vector.infos import add_info, blank_arrays

__all__ = ["VectorEnv", "VectorEnvWrapper"]


def _ordered_like(single: Space, batched: Any) -> Any:
    """Undo the sorting of a batched Dict's keys, whose order decides what a seed samples."""
    if isinstance(single, Dict):
        batched.spaces = {key: _ordered_like(single[key], batched[key]) for key in single}
    elif isinstance(single, Tuple):
        batched.spaces = tuple(map(_ordered_like, single, batched))
    return batched


class VectorEnv(Env):
    """`num_envs` envs with these single spaces. A subclass implements the `_wait` methods.

    An env whose episode ends is reset in that step. Its last observation and info are in
    `infos["final_observation"]` and `infos["final_info"]`, which hold None for the other envs.
    """

    reward_range = (-math.inf, math.inf)

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs, self.is_vector_env, self.closed = num_envs, True, False
        self.viewer: Any = None
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space, self.action_space = (
            _ordered_like(space, batch_space(space, num_envs))
            for space in (observation_space, action_space)
        )

    def reset_async(self, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset."""

    def reset_wait(self, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Finish a reset, and return the observations and infos."""
        raise NotImplementedError(f"{type(self).__name__} does not define reset_wait()")

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset every env. With an integer `seed`, env `i` gets `seed + i`."""
        arguments = {"seed": seed, "options": options}
        self.reset_async(**arguments)
        return self.reset_wait(**arguments)

    def step_async(self, actions: Any) -> None:
        """Begin a step."""

    def step_wait(self, **kwargs: Any) -> Any:
        """Finish a step, and return its five results."""
        raise NotImplementedError(f"{type(self).__name__} does not define step_wait()")

    def step(self, actions: Any) -> Any:
        """Step each env, and return `(observations, rewards, terminated, truncated, infos)`."""
        self.step_async(actions)
        return self.step_wait()

    def call_async(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Begin a `call`."""

    def call_wait(self, **kwargs: Any) -> Any:
        """Finish a `call`, and return its results."""
        raise NotImplementedError(f"{type(self).__name__} does not define call_wait()")

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of each env and return the results, or return an attribute of each."""
        self.call_async(name, *args, **kwargs)
        return self.call_wait()

    def get_attr(self, name: str) -> Any:
        """Return an attribute of each env. A method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute on each env's outermost wrapper. A list gives each its own value."""
        raise NotImplementedError(f"{type(self).__name__} does not define set_attr()")

    def close(self, **kwargs: Any) -> None:
        """Release the envs, by calling `close_extras` once."""
        if not self.closed:
            if self.viewer is not None:
                self.viewer.close()
            self.close_extras(**kwargs)
            self.closed = True

    def close_extras(self, **kwargs: Any) -> None:
        """Release what a subclass holds."""

    def _add_info(self, infos: dict[str, Any], info: dict[str, Any], env_num: int) -> Any:
        return add_info(infos, info, env_num, self._init_info_arrays)

    def _init_info_arrays(self, dtype: type) -> tuple[Any, Any]:
        return blank_arrays(dtype, self.num_envs)

    def __repr__(self) -> str:
        label = "" if self.spec is None else f"{self.spec.id}, "
        return f"{type(self).__name__}({label}{self.num_envs})"


class VectorEnvWrapper(VectorEnv):
    """A batch around another, `self.env`, whose public attributes can be read through it."""

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env, VectorEnv):
            raise InvalidType(
                f"{type(self).__name__}: expected a batch from gymcore_legacy.vector, found {env!r}"
            )
        self.env = env

    def __getattr__(self, name: str) -> Any:
        return forward_attribute(self, name)

    def reset_async(self, *args: Any, **kwargs: Any) -> None:
        """Begin a reset of the inner batch."""
        self.env.reset_async(*args, **kwargs)

    def reset_wait(self, *args: Any, **kwargs: Any) -> Any:
        """Finish the inner batch's reset."""
        return self.env.reset_wait(*args, **kwargs)

    def step_async(self, actions: Any) -> None:
        """Begin a step of the inner batch."""
        self.env.step_async(actions)

    def step_wait(self, **kwargs: Any) -> Any:
        """Finish the inner batch's step."""
        return self.env.step_wait(**kwargs)

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of each env of the inner batch."""
        return self.env.call(name, *args, **kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env of the inner batch."""
        self.env.set_attr(name, values)

    def close(self, **kwargs: Any) -> None:
        """Close the inner batch."""
        self.env.close(**kwargs)

    def close_extras(self, **kwargs: Any) -> None:
        """Release what the inner batch holds."""
        self.env.close_extras(**kwargs)

    @property
    def unwrapped(self) -> Env:
        """The batch at the bottom of the stack of wrappers."""
        return self.env.unwrapped

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.env}>"
