"""Clipping actions."""

from typing import Any

import numpy as np

from gymcore.utils import RecordConstructorArgs
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ActionWrapper


class ClipAction(ActionWrapper, RecordConstructorArgs):
    """Clips Box actions to the env's bounds. Unlike the core's, it keeps the action space."""

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        require_box(self, env.action_space)

    def action(self, action: Any) -> Any:
        """Return the nearest action within the bounds."""
        box = self.action_space
        return np.clip(action, box.low, box.high)
