"""Wrappers that change each action by itself.

Where one has a `convert_batch` method, its twin for batches calls that with whole arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._checks import require_type
from gymcore._typing import Array
from gymcore.core import ActionWrapper, ActType, Env, ObsType, WrapperActType
from gymcore.error import InvalidBound
from gymcore.spaces import Box, Space
from gymcore.spaces.actions import check_action
from gymcore.spaces.box import dtype_range
from gymcore.utils import RecordConstructorArgs
from gymcore.wrappers._binning import Binning
from gymcore.wrappers._values import require_box, require_env, require_function
from gymcore.wrappers.utils import rescale_box

__all__ = ["ClipAction", "DiscretizeAction", "RescaleAction", "TransformAction"]


class TransformAction(ActionWrapper[ObsType, WrapperActType, ActType], RecordConstructorArgs):
    """Applies `func` to each action. Give the space it takes, or None if that stays the same."""

    strict_actions = False

    def __init__(
        self,
        env: Env[ObsType, ActType],
        func: Callable[[WrapperActType], ActType],
        action_space: Space[WrapperActType] | None,
    ) -> None:
        require_function("func", func)
        require_type("action_space", action_space, (Space, type(None)), "a space or None")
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
    """Clips Box actions to the env's bounds, and so takes any."""

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        RecordConstructorArgs.__init__(self)
        require_env(self, env)
        self._box = box = require_box(self, env.action_space)
        low, high = dtype_range(box.dtype) if box.dtype.kind in "ub" else (-np.inf, np.inf)
        super().__init__(env, Box(low, high, box.shape, box.dtype))

    def convert_batch(self, values: Array) -> Any:
        """Clip the values."""
        return np.clip(values, self._box.low, self._box.high)


class RescaleAction(_CheckedAction[ObsType, WrapperActType, ActType]):
    """Takes Box actions within new bounds, and maps them linearly onto the env's.

    For an integer Box it takes floats, and sends the nearest integer.
    """

    def __init__(self, env: Env[ObsType, ActType], min_action: Any, max_action: Any) -> None:
        RecordConstructorArgs.__init__(self, min_action=min_action, max_action=max_action)
        require_env(self, env)
        box = require_box(self, env.action_space)
        space, _, self._backward = rescale_box(box, min_action, max_action)
        if (space.low == space.high).any():
            raise InvalidBound(f"expected min_action < max_action, found {space}")
        super().__init__(env, space)

    def convert_batch(self, values: Array) -> Any:
        """Rescale the values."""
        return self._backward(values)


class DiscretizeAction(_CheckedAction[ObsType, WrapperActType, ActType], Binning):
    """Offers the centres of `bins` equal parts of each entry of a Box action.

    `bins` is one count, or one for each entry. An action is one Discrete value, or with
    `multidiscrete` an index for each entry.
    """

    def __init__(
        self, env: Env[ObsType, ActType], bins: int | tuple[int, ...], multidiscrete: bool = False
    ) -> None:
        RecordConstructorArgs.__init__(self, bins=bins, multidiscrete=multidiscrete)
        require_env(self, env)
        space = self._cut(require_box(self, env.action_space), bins, multidiscrete)
        self.bin_centers = [edges[:-1] / 2 + edges[1:] / 2 for edges in self._edges]
        super().__init__(env, space)

    def convert_batch(self, values: Array) -> Any:
        """Return the centre of each cell."""
        entries = [row[i] for row, i in zip(self.bin_centers, self._split(values), strict=True)]
        centres = np.stack(entries, axis=-1).astype(self._box.dtype)
        return centres.reshape(centres.shape[:-1] + self._box.shape)

    def revert_action(self, action: Any) -> Any:
        """Return the discrete action whose centre is nearest to a continuous one."""
        entries = zip(
            self.bin_centers, self._entries(np.reshape(action, self._box.shape)), strict=True
        )
        return self._join([np.abs(row - entry).argmin() for row, entry in entries])
