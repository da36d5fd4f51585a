"""The episode's step count as part of the observation."""

from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore_legacy._checks import require_box
from gymcore_legacy.core import ObservationWrapper


class TimeAwareObservation(ObservationWrapper, RecordConstructorArgs):
    """Flattens float32 observations and appends `t`, the steps so far. The result is float64."""

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        if (box := require_box(self, env.observation_space)).dtype != np.float32:
            raise InvalidValue(f"TimeAwareObservation: expected a float32 Box, found {box}")
        self.t, self.is_vector_env = 0, getattr(env, "is_vector_env", False)
        self.observation_space = Box(np.append(box.low, 0), np.append(box.high, np.inf))

    def observation(self, observation: Any) -> Any:
        """Return the observation with the count after it."""
        return np.append(observation, self.t)

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env and the count."""
        self.t = 0
        return super().reset(**kwargs)

    def step(self, action: Any) -> Any:
        """Step the env, and count the step."""
        observation, *rest = self.env.step(action)
        self.t += 1
        return self.observation(observation), *rest
