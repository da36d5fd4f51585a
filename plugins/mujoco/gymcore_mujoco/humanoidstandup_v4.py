"""HumanoidStandup-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import humanoid

DEFAULT_CAMERA_CONFIG = copy.deepcopy(humanoid.STANDUP_CAMERA)


class HumanoidStandupEnv(humanoid.HumanoidStandup, BatchEntryPoint, version=4):
    """A human figure lies on its back, and is rewarded for its torso's height.

    This is version 4 of `HumanoidStandup`, which has the rules and the arguments.
    """
