"""HalfCheetah-v5, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import half_cheetah

DEFAULT_CAMERA_CONFIG = copy.deepcopy(half_cheetah.CAMERA)


class HalfCheetahEnv(half_cheetah.HalfCheetah, BatchEntryPoint, version=5):
    """A flat, two-legged cat runs along a line. Its episode never ends early.

    This is version 5 of `HalfCheetah`, which has the rules and the arguments.
    """
