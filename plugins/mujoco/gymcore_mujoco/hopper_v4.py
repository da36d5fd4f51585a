"""Hopper-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import hopper, locomotion

DEFAULT_CAMERA_CONFIG = copy.deepcopy(hopper.CAMERA)


class HopperEnv(locomotion.HasTerminated, hopper.Hopper, BatchEntryPoint, version=4):
    """One leg hops along a line, until the torso sinks or tips over.

    This is version 4 of `Hopper`, which has the rules and the arguments.
    """
