"""Ant-v4, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.models import beside_standard_models
from gymcore_mujoco.robots import ant, locomotion

__file__ = beside_standard_models(__file__)
DEFAULT_CAMERA_CONFIG = copy.deepcopy(ant.CAMERA)


class AntEnv(locomotion.HasTerminated, ant.Ant, BatchEntryPoint, version=4):
    """A ball on four legs walks along the x axis, until it sinks or leaps too high.

    This is version 4 of `Ant`, which has the rules and the arguments.
    """
