"""Swimmer-v5, at the path where Gymnasium has it."""

from gymcore_mujoco.batch import BatchEntryPoint
from gymcore_mujoco.robots import swimmer


class SwimmerEnv(swimmer.Swimmer, BatchEntryPoint, version=5):
    """A chain of three links wriggles through a thick fluid. Its episode never ends early.

    This is version 5 of `Swimmer`, which has the rules and the arguments.
    """
