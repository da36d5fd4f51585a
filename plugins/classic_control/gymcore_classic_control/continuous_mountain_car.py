"""MountainCarContinuous-v0."""

from typing import Any

import numpy as np

from gymcore.dynamics import StateView
from gymcore.spaces import Box
from gymcore_classic_control import utils as utils
from gymcore_classic_control.base import RESET_HOOKS, entries
from gymcore_classic_control.mountain_car import ValleyEnv
from gymcore_classic_control.rules import continuous_mountain_car as rules


def _read_state(state: rules.State) -> Any:
    return np.array(state[:2], np.float32 if state[2] else np.float64)


def _write_state(state: rules.State, value: Any) -> tuple[Any, ...]:
    numbers = entries(value, 2)
    return *numbers, all(isinstance(number, np.float32) for number in numbers)


class Continuous_MountainCarEnv(ValleyEnv):
    """Drive a car out of a valley on as little throttle as possible.

    Passing the flag at `goal_velocity` or more earns 100. Each step costs a tenth of the squared
    action.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        goal_velocity: The least velocity at which passing the flag counts.
    """

    dynamics = rules.DYNAMICS
    state = StateView(_read_state, _write_state)
    unused_hooks = {"reset": RESET_HOOKS}

    def __init__(self, render_mode: str | None = None, goal_velocity: float = 0) -> None:
        super().__init__(render_mode, goal_velocity)
        space = self.observation_space
        self.low_state, self.high_state = space.low.copy(), space.high.copy()
        self.action_space = Box(self.parameters.min_action, self.parameters.max_action, (1,))
