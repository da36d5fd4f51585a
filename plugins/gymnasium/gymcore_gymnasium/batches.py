"""Batches across the bridge."""

from typing import Any

import gymnasium
import numpy as np

import gymcore
from gymcore.error import InvalidValue
from gymcore.utils.data import copy_or_share
from gymcore.utils.pickling import pickled_as
from gymcore.vector import AutoresetMode
from gymcore_gymnasium.bridge import (
    TO_GYMCORE,
    TO_GYMNASIUM,
    Across,
    Bridge,
    BridgeToGymcore,
    ConvertedSpace,
    RewardSpace,
)
from gymcore_gymnasium.metadata import THEIR_MODES

_THEIR_BACKENDS = (gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv)


class _BatchBridge(Bridge):
    single_action_space: Any = ConvertedSpace()
    single_observation_space: Any = ConvertedSpace()
    # MO-Gymnasium's batches and wrappers call one env's space `reward_space`.
    reward_space: Any = RewardSpace("reward_space", "single_reward_space")
    single_reward_space: Any = RewardSpace("single_reward_space", "reward_space", is_optional=True)
    num_envs: Any = Across()
    closed: Any = Across()

    def _method(self, name: str) -> Any:
        # Gymnasium's wrappers do not pass these on, and not every batch has them.
        if (holder := self._holder_of(name)) is None:
            raise NotImplementedError(f"{self.bridged} does not define {name}()")
        return getattr(holder, name)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return an attribute of each."""
        return tuple(self._method("call")(name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each env. A method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        self._method("set_attr")(name, values)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.bridged}>"


@pickled_as("gymcore_gymnasium:batch to gymnasium")
class BatchToGymnasium(_BatchBridge, gymnasium.vector.VectorEnv):
    """The gymcore batch `bridged`, as a `gymnasium.vector.VectorEnv`."""

    _outward, _inward = TO_GYMNASIUM, TO_GYMCORE

    @property
    def autoreset_mode(self) -> Any:
        """Gymnasium's name for the batch's mode."""
        return self.metadata.get("autoreset_mode")

    def __del__(self) -> None:
        """Leave the batch open for its other users. Some Gymnasiums would close it here."""


@pickled_as("gymcore_gymnasium:batch from gymnasium")
class BatchFromGymnasium(_BatchBridge, BridgeToGymcore, gymcore.vector.VectorEnv[Any, Any, Any]):
    """The Gymnasium batch `bridged`, as a `gymcore.vector.VectorEnv`."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # Some Gymnasiums keep the mode in a dict that all batches of an env's class write to.
        own = getattr(env.unwrapped, "autoreset_mode", None)
        if own is not None and env.metadata is env.unwrapped.metadata:
            self.metadata |= TO_GYMCORE.metadata({"autoreset_mode": own})
        self.metadata.setdefault("autoreset_mode", AutoresetMode.NEXT_STEP)

    @property
    def autoreset_mode(self) -> Any:
        """The name that gymcore has for the batch's mode."""
        return self.metadata["autoreset_mode"]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset the batch. A `reset_mask` that it might ignore is refused."""
        if options is not None:
            options = dict(options)  # Gymnasium removes the mask from it
            if "reset_mask" in options and not self._takes_masks():
                raise InvalidValue(
                    f"reset_mask: {self.bridged} is not known to reset only some of its envs. "
                    'Build it with vectorization_mode="sync" or "async", in Gymnasium 1.1 or later'
                )
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        """Step the batch with a copy of the actions, as Gymnasium's sync batch hands out views."""
        is_array = type(actions) is np.ndarray and not actions.dtype.hasobject
        return super().step(actions.copy() if is_array else copy_or_share(actions))

    def _takes_masks(self) -> bool:
        bottom = self.bridged.unwrapped
        if isinstance(bottom, BatchToGymnasium) or self.autoreset_mode is AutoresetMode.DISABLED:
            return True
        return THEIR_MODES is not None and isinstance(bottom, _THEIR_BACKENDS)
