"""Resizing images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import require_integer
from gymcore.utils.extras import require
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ObservationWrapper


class ResizeObservation(ObservationWrapper, RecordConstructorArgs):
    """Resizes images of any dtype to (height, width), or to a square. Needs `gymcore[images]`."""

    def __init__(self, env: Any, shape: Sequence[int] | int) -> None:
        RecordConstructorArgs.__init__(self, shape=shape)
        super().__init__(env)
        sizes: Any = shape if np.ndim(shape) else (shape, shape)
        if len(sizes) != 2:
            raise InvalidValue(f"shape: expected (height, width) or one size, found {shape}")
        self.shape = tuple(require_integer("shape", size, 1, error=InvalidValue) for size in sizes)
        image = require_box(self, env.observation_space).shape
        if len(image) not in (2, 3):
            raise InvalidValue(f"ResizeObservation: expected the shape (h, w[, c]), found {image}")
        require("cv2", "images")
        self.observation_space = Box(0, 255, self.shape + image[2:], np.uint8)

    def observation(self, observation: Any) -> Any:
        """Return the resized image."""
        cv2, (height, width) = require("cv2", "images"), self.shape
        resized = cv2.resize(observation, (width, height), interpolation=cv2.INTER_AREA)
        return resized.reshape(self.observation_space.shape)
