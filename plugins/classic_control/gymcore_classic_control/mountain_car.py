"""MountainCar-v0."""

from typing import Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.spaces import Box, Discrete
from gymcore_classic_control import utils as utils
from gymcore_classic_control.base import RESET_HOOKS, ClassicEnv, leading_entries, metadata_at
from gymcore_classic_control.rules import mountain_car as rules


class ValleyEnv(ClassicEnv):
    """What the two mountain cars share."""

    metadata = metadata_at(30)
    screen_width, screen_height = 600, 400

    def __init__(self, render_mode: str | None = None, goal_velocity: float = 0) -> None:
        super().__init__(render_mode, goal_velocity=goal_velocity)
        p = self.parameters
        self.observation_space = Box([p.min_position, -p.max_speed], [p.max_position, p.max_speed])

    def _height(self, xs: Any) -> Any:
        return 0.55 + 0.45 * np.sin(3 * xs)

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the valley, the car and the flag."""
        from gymcore_classic_control.drawing.mountain_car import draw

        size = self.screen_width, self.screen_height
        return draw(self.parameters, self.full_state[0], self._height, *size)


class MountainCarEnv(ValleyEnv):
    """Drive a car out of a valley, by rocking it to and fro.

    Each step costs 1, until the car passes the flag at `goal_velocity` or more.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        goal_velocity: The least velocity at which passing the flag counts.
    """

    dynamics = rules.DYNAMICS
    state = leading_entries(2)
    unused_hooks = {"reset": RESET_HOOKS}
    lane_methods = (*ValleyEnv.lane_methods, "get_keys_to_action")

    def __init__(self, render_mode: str | None = None, goal_velocity: float = 0) -> None:
        super().__init__(render_mode, goal_velocity)
        self.low, self.high = self.observation_space.low.copy(), self.observation_space.high.copy()
        self.action_space = Discrete(3)

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """Map the arrow keys, as pygame numbers them, to actions."""
        right, left = 1073741903, 1073741904
        return {(): 1, (left,): 0, (right,): 2, (right, left): 1}
