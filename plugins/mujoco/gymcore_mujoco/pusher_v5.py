"""Pusher-v5, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import arms

DEFAULT_CAMERA_CONFIG = copy.deepcopy(arms.PUSHER_CAMERA)


class PusherEnv(arms.Pusher, BatchEntryPoint, version=5):
    """An arm of seven joints pushes a cylinder across a table to a goal.

    This is version 5 of `Pusher`, which has the rules and the arguments.
    """
