"""Reacher-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import arms

DEFAULT_CAMERA_CONFIG = copy.deepcopy(arms.REACHER_CAMERA)


class ReacherEnv(arms.Reacher, BatchEntryPoint, version=4):
    """An arm of two links brings its fingertip to a target.

    This is version 4 of `Reacher`, which has the rules and the arguments.
    """
