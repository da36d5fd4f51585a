"""Humanoid-v5, at the path where Gymnasium has it."""

import copy
from typing import Any

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import humanoid

DEFAULT_CAMERA_CONFIG = copy.deepcopy(humanoid.CAMERA)
mass_center = humanoid.mass_center


class HumanoidEnv(humanoid.Humanoid, BatchEntryPoint, version=5):
    """A human figure runs along the x axis, until its torso sinks.

    This is version 5 of `Humanoid`, which has the rules and the arguments.
    """

    def _tracked_position(self) -> Any:
        return mass_center(self.model, self.data)  # this module's, which is the one users patch
