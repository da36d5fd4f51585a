"""Walker2d-v5, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import walker2d

DEFAULT_CAMERA_CONFIG = copy.deepcopy(walker2d.CAMERA)


class Walker2dEnv(walker2d.Walker2d, BatchEntryPoint, version=5):
    """Two legs walk along a line, until the torso sinks or tips over.

    This is version 5 of `Walker2d`, which has the rules and the arguments.
    """
