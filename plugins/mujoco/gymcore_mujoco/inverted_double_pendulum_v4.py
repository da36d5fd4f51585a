"""InvertedDoublePendulum-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import pendulums

DEFAULT_CAMERA_CONFIG = copy.deepcopy(pendulums.DOUBLE_CAMERA)


class InvertedDoublePendulumEnv(pendulums.InvertedDoublePendulum, BatchEntryPoint, version=4):
    """A cart on a rail balances two poles, one on the other, until the tip sinks.

    This is version 4 of `InvertedDoublePendulum`, which has the rules and the arguments.
    """
