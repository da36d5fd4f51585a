"""Hopper-v4, at the path where Gymnasium has it."""

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import hopper

DEFAULT_CAMERA_CONFIG = hopper.CAMERA


class HopperEnv(hopper.Hopper, BatchEntryPoint, version=4):
    """One leg hops along a line, until the torso sinks or tips over.

    This is version 4 of `Hopper`, which has the rules and the arguments.
    """
