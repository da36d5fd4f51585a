"""Walker2d-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import locomotion, walker2d

DEFAULT_CAMERA_CONFIG = copy.deepcopy(walker2d.CAMERA)


class Walker2dEnv(locomotion.HasTerminated, walker2d.Walker2d, BatchEntryPoint, version=4):
    """Two legs walk along a line, until the torso sinks or tips over.

    This is version 4 of `Walker2d`, which has the rules and the arguments.
    """
