"""Actions within other bounds."""

from typing import Any

import numpy as np

from gymcore.error import InvalidAction, InvalidBound
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ActionWrapper


class RescaleAction(ActionWrapper, RecordConstructorArgs):
    """Takes Box actions within new bounds, and maps them linearly onto the env's.

    The core's rounds differently, and accepts actions beyond the bounds.
    """

    def __init__(self, env: Any, min_action: Any, max_action: Any) -> None:
        RecordConstructorArgs.__init__(self, min_action=min_action, max_action=max_action)
        super().__init__(env)
        box = require_box(self, env.action_space)
        if not np.less(min_action, max_action).all():
            raise InvalidBound(
                f"expected min_action < max_action, found {min_action}, {max_action}"
            )
        zeros = np.zeros(box.shape, box.dtype)
        self.min_action, self.max_action = zeros + min_action, zeros + max_action
        self.action_space = Box(min_action, max_action, box.shape, box.dtype)

    def action(self, action: Any) -> Any:
        """Return the env's action for this one."""
        start, end, box = self.min_action, self.max_action, self.env.action_space
        if not ((start <= action) & (action <= end)).all():
            raise InvalidAction(f"action: expected a value in {self.action_space}, found {action}")
        share = (action - start) / (end - start)
        return np.clip(box.low + (box.high - box.low) * share, box.low, box.high)
