"""Ant-v5, at the path where Gymnasium has it."""

import copy

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.models import beside_standard_models
from gymcore_mujoco.robots import ant

__file__ = beside_standard_models(__file__)
DEFAULT_CAMERA_CONFIG = copy.deepcopy(ant.CAMERA)


class AntEnv(ant.Ant, BatchEntryPoint, version=5):
    """A ball on four legs walks along the x axis, until it sinks or leaps too high.

    This is version 5 of `Ant`, which has the rules and the arguments.
    """
