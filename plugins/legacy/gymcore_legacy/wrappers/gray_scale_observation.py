"""Grey images."""

from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.extras import require
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ObservationWrapper


class GrayScaleObservation(ObservationWrapper, RecordConstructorArgs):
    """Turns RGB images grey by OpenCV's weights, which are not the core's. Needs `gymcore[images]`.

    With `keep_dim`, they keep a last axis of size 1.
    """

    def __init__(self, env: Any, keep_dim: bool = False) -> None:
        RecordConstructorArgs.__init__(self, keep_dim=keep_dim)
        super().__init__(env)
        shape = require_box(self, env.observation_space).shape
        if shape[2:] != (3,):
            raise InvalidValue(f"GrayScaleObservation: expected the shape (h, w, 3), found {shape}")
        require("cv2", "images")
        self.keep_dim = keep_dim
        self.observation_space = Box(0, 255, (*shape[:2], 1) if keep_dim else shape[:2], np.uint8)

    def observation(self, observation: Any) -> Any:
        """Return the grey image."""
        cv2 = require("cv2", "images")
        grey = cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY)
        return grey[..., None] if self.keep_dim else grey
