"""Wrappers that change each action by itself.

Where one has a `convert_batch` method, the vector wrapper calls that with whole arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.checks import require_callable
from gymcore._internal.typing import Array
from gymcore.core import ActionWrapper, ActType, Env, ObsType, WrapperActType
from gymcore.discovery.conversion import accept
from gymcore.error import InvalidBound
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.box import dtype_range
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers._binning import Binning
from gymcore.wrappers._values import require_box, require_env
from gymcore.wrappers.utils import rescale_box

__all__ = ["ClipAction", "DiscretizeAction", "RescaleAction", "TransformAction"]


class TransformAction(ActionWrapper[ObsType, WrapperActType, ActType], RecordConstructorArgs):
    """Applies a function to each action.

    Args:
        env: The env to wrap.
        func: Turns the agent's action into the env's.
        action_space: The actions that `func` takes, or None if the space stays the same.
    """

    snapshot_keys = ["func"]
    strict_actions = False

    def __init__(
        self,
        env: Env[ObsType, ActType],
        func: Callable[[WrapperActType], ActType],
        action_space: Space[WrapperActType] | None,
    ) -> None:
        require_callable("func", func)
        action_space = accept("action_space", action_space, (Space, type(None)), "a space or None")
        RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, func=func, action_space=action_space
        )
        ActionWrapper.__init__(self, env)
        self.func, self.action_space = func, action_space

    def action(self, action: WrapperActType) -> ActType:
        """Return `func(action)`."""
        return self.func(action)


class _CheckedAction(TransformAction[ObsType, WrapperActType, ActType]):
    """Checks an action before converting it, which could broadcast it or hide a NaN."""

    snapshot_keys = ["_accepted"]

    def __init__(self, env: Env[ObsType, ActType], action_space: Any) -> None:
        super().__init__(env, self._convert, action_space)
        # What actions are checked against. An integer Box takes any number, to clip it.
        self._accepted = (
            Box(0, 1, action_space.shape) if isinstance(action_space, Box) else action_space
        )

    def _convert(self, action: Any) -> Any:
        return self.convert_batch(check_action(self._accepted, action))

    def convert_batch(self, values: Array) -> Any:
        raise NotImplementedError


class ClipAction(_CheckedAction[ObsType, WrapperActType, ActType]):
    """Clips Box actions to the env's bounds, so the agent's actions may be of any size.

    Args:
        env: The env to wrap.
    """

    snapshot_keys = ["_box"]

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        RecordConstructorArgs.__init__(self)
        env = require_env(self, env)
        self._box = box = require_box(self, env.action_space)
        low, high = dtype_range(box.dtype) if box.dtype.kind in "ub" else (-np.inf, np.inf)
        super().__init__(env, Box(low, high, box.shape, box.dtype))

    def convert_batch(self, values: Array) -> Any:
        """Clip the values.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        clip = np.ndarray.clip if type(values) is np.ndarray else np.clip  # the method is quicker
        return clip(values, self._box.low, self._box.high)


class RescaleAction(_CheckedAction[ObsType, WrapperActType, ActType]):
    """Takes Box actions within new bounds, and maps them linearly onto the env's.

    For an integer Box it takes floats, and sends the nearest integer.

    Args:
        env: The env to wrap.
        min_action: The new lower bound, as a number or an array.
        max_action: The new upper bound.

    Raises:
        InvalidBound: `min_action` is not below `max_action`.
    """

    snapshot_keys = ["_backward"]

    def __init__(self, env: Env[ObsType, ActType], min_action: Any, max_action: Any) -> None:
        RecordConstructorArgs.__init__(self, min_action=min_action, max_action=max_action)
        env = require_env(self, env)
        box = require_box(self, env.action_space)
        space, _, self._backward = rescale_box(box, min_action, max_action)
        if (space.low == space.high).any():
            raise InvalidBound(f"expected min_action < max_action, found {space}")
        super().__init__(env, space)

    def convert_batch(self, values: Array) -> Any:
        """Rescale the values.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        return self._backward(values)


class DiscretizeAction(_CheckedAction[ObsType, WrapperActType, ActType], Binning):
    """Makes a Box action space discrete. Each action is the centre of one of its equal bins.

    Args:
        env: The env to wrap.
        bins: The number of bins, for all entries or for each.
        multidiscrete: Whether to use an index for each entry, in place of one Discrete value for
            all.
    """

    snapshot_keys = ["bin_centers"]

    def __init__(
        self, env: Env[ObsType, ActType], bins: int | tuple[int, ...], multidiscrete: bool = False
    ) -> None:
        RecordConstructorArgs.__init__(self, bins=bins, multidiscrete=multidiscrete)
        env = require_env(self, env)
        space = self._cut(require_box(self, env.action_space), bins, multidiscrete)
        self.bin_centers = [edges[:-1] / 2 + edges[1:] / 2 for edges in self._edges]
        super().__init__(env, space)

    def convert_batch(self, values: Array) -> Any:
        """Return the continuous action for each discrete one.

        Args:
            values: The values, with a leading axis for the sub-environments.
        """
        entries = [row[i] for row, i in zip(self.bin_centers, self._split(values), strict=True)]
        if entries and not isinstance(entries[0], np.ndarray):
            return np.array(entries, self._box.dtype).reshape(self._box.shape)
        centres = np.stack(entries, axis=-1).astype(self._box.dtype)
        return centres.reshape(centres.shape[:-1] + self._box.shape)

    def revert_action(self, action: Any) -> Any:
        """Return the discrete action whose centre is nearest to a continuous one.

        Args:
            action: The continuous action.
        """
        entries = zip(
            self.bin_centers, self._entries(np.reshape(action, self._box.shape)), strict=True
        )
        return self._join([np.abs(row - entry).argmin() for row, entry in entries])
