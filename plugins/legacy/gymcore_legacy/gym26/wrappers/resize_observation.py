"""Resizing images, as in Gym 0.26."""

from typing import Any

import numpy as np

from gymcore_legacy.wrappers import resize_observation


class ResizeObservation(resize_observation.ResizeObservation):
    """Resizes images. A grey one gains a last axis of size 1, which its space does not show."""

    def observation(self, observation: Any) -> Any:
        """Return the resized image."""
        return np.atleast_3d(super().observation(observation))
