"""InvertedPendulum-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import pendulums

DEFAULT_CAMERA_CONFIG = copy.deepcopy(pendulums.CAMERA)


class InvertedPendulumEnv(pendulums.InvertedPendulum, BatchEntryPoint, version=4):
    """A cart on a rail balances a pole, until that tilts by more than 0.2 radians.

    This is version 4 of `InvertedPendulum`, which has the rules and the arguments.
    """
