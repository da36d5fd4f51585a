"""Hopper-v5, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import hopper

DEFAULT_CAMERA_CONFIG = copy.deepcopy(hopper.CAMERA)


class HopperEnv(hopper.Hopper, BatchEntryPoint, version=5):
    """One leg hops along a line, until the torso sinks or tips over.

    This is version 5 of `Hopper`, which has the rules and the arguments.
    """
