"""Humanoid-v4, at the path where Gymnasium has it."""

import copy
from typing import Any

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import humanoid, locomotion

DEFAULT_CAMERA_CONFIG = copy.deepcopy(humanoid.CAMERA)
mass_center = humanoid.mass_center


class HumanoidEnv(locomotion.HasTerminated, humanoid.Humanoid, BatchEntryPoint, version=4):
    """A human figure runs along the x axis, until its torso sinks.

    This is version 4 of `Humanoid`, which has the rules and the arguments.
    """

    def _tracked_position(self) -> Any:
        return mass_center(self.model, self.data)  # this module's, which is the one users patch
