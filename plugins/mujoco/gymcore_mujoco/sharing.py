"""Robots that share one compiled model, for as long as nobody can change it."""

import copy
from typing import Any

from gymcore_mujoco.engine import mujoco
from gymcore_mujoco.mujoco_rendering import follow_env
from gymcore_mujoco.robots.base import Robot


def clone(robot: Robot) -> Robot:
    """Return a copy of a new robot, with a simulation of its own on the same model."""
    shared = {id(each): each for each in (robot.model, robot._compiled)}
    return copy.deepcopy(robot, shared | {id(robot.data): mujoco.MjData(robot.model)})


def make_independent(robot: Robot) -> None:
    """Give a robot its own model, and the forces that a batch skips if no rule reads them."""
    model, data = copy.deepcopy((robot.model, robot.data))
    if data.time and not robot._reads_contact_forces:
        mujoco.mj_rnePostConstraint(model, data)
    robot.model, robot.data = model, data
    follow_env(robot.mujoco_renderer, model, data)


def with_data(robot: Robot, data: Any) -> Robot:
    """Return a robot with the rules, settings and renderer of `robot`, that reads `data`."""
    copied = object.__new__(type(robot))
    copied.__dict__ = vars(robot) | {"data": data}
    return copied
