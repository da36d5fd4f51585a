"""BipedalWalker: its motors, observations and rewards."""

import math
from typing import Any

import numpy as np

from gymcore.core import StepResult
from gymcore.spaces import Box
from gymcore.utils.arguments import require_bool
from gymcore_box2d.base import Frame, LeggedEnv, part_of_scene
from gymcore_box2d.scenes.scene import FPS
from gymcore_box2d.scenes.terrain import (
    SCALE,
    TERRAIN_GRASS,
    TERRAIN_HEIGHT,
    TERRAIN_LENGTH,
    TERRAIN_STARTPAD,
    TERRAIN_STEP,
    VIEWPORT_H,
    VIEWPORT_W,
)
from gymcore_box2d.scenes.walker import (
    FINISH,
    FRICTION,
    HULL_POLY,
    LEG_DOWN,
    LEG_H,
    LEG_W,
    LIDAR_RANGE,
    WalkerScene,
    random_layout,
)

__all__ = [
    "FPS",
    "FRICTION",
    "HULL_POLY",
    "LEG_DOWN",
    "LEG_H",
    "LEG_W",
    "LIDAR_RANGE",
    "SCALE",
    "TERRAIN_GRASS",
    "TERRAIN_HEIGHT",
    "TERRAIN_LENGTH",
    "TERRAIN_STARTPAD",
    "TERRAIN_STEP",
    "VIEWPORT_H",
    "VIEWPORT_W",
    "BipedalWalker",
]

MOTORS_TORQUE = 80
SPEED_HIP, SPEED_KNEE = 4, 6
INITIAL_RANDOM = 5  # the strongest first push

_CONTROLS = Box(-1, 1, (4,))


class BipedalWalker(LeggedEnv[WalkerScene]):
    """Walk to the end of a course without falling, on as little torque as possible.

    An action has a number for each hip and knee. Its sign is the direction in which the motor
    turns, and its size is the torque.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        hardcore: Whether the course has stumps, stairs and pits.
    """

    strict_actions = True
    hull = part_of_scene("hull", "The body that the legs carry.")
    joints = part_of_scene("joints", "The hip and knee of one leg, then those of the other.")
    terrain = part_of_scene("terrain", "The static bodies of the course.")
    terrain_x = part_of_scene("terrain_x", "The x of each corner of the ground.")
    terrain_y = part_of_scene("terrain_y", "The y of each corner of the ground.")

    _scene_type = WalkerScene

    def __init__(self, render_mode: str | None = None, hardcore: bool = False) -> None:
        super().__init__(render_mode)
        self.hardcore = require_bool("hardcore", hardcore)
        self.prev_shaping: float | None = None
        hull, leg, lidar = [math.pi, 5, 5, 5], [math.pi, 5, math.pi, 5, 5], [1] * 10
        high = np.array(hull + leg + leg + lidar, np.float32)
        low = -high
        low[[8, 13]] = -0.0  # the feet's contacts
        self.observation_space = Box(low, high)
        self.action_space = Box(-1, 1, (4,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Stand the robot at the start of a new course. A changed `world.gravity` stays."""
        super().reset(seed=seed)
        gravity = (0.0, -10.0) if self._scene is None else tuple(self._scene.world.gravity)
        layout = random_layout(self.np_random, self.hardcore, gravity, INITIAL_RANDOM)
        self._scene = WalkerScene(layout)
        self.prev_shaping = None
        return self.step(np.zeros(4))[0], {}

    def step(self, action: Any) -> StepResult[Any]:
        """Run the motors for a fiftieth of a second."""
        scene = self._scene or self._require_scene()
        controls = self._read_controls(action, _CONTROLS)
        efforts: list[float] = []
        motors: list[float] = []
        for control, speed in zip(controls, (SPEED_HIP, SPEED_KNEE) * 2, strict=True):
            effort = abs(control) if -1 < control < 1 else 1.0
            efforts.append(effort)
            motors += (speed if control > 0 else -speed if control else 0), MOTORS_TORQUE * effort
        scene.advance(motors)

        observation = self._observe(scene)
        x, tilt = scene.position.x, observation[0]
        shaping = 130 * x / SCALE - 5.0 * abs(tilt)
        reward: Any = 0.0 if self.prev_shaping is None else shaping - self.prev_shaping
        self.prev_shaping = shaping
        cost: Any = 0.00035 * MOTORS_TORQUE
        if getattr(action, "dtype", None) == _CONTROLS.dtype:
            cost = np.float32(cost)  # the benchmark's reward has the precision of the action
        for effort in efforts:
            reward -= cost * effort

        has_failed = scene.touches.crashed or x < 0
        if self.render_mode == "human":
            self.render()
        final_reward = -100.0 if has_failed else float(reward)
        return np.array(observation, np.float32), final_reward, has_failed or x > FINISH, False, {}

    def _observe(self, scene: WalkerScene) -> list[float]:
        hull, velocity, joints = scene.hull, scene.velocity, scene.joints
        observation = [
            hull.angle,
            2.0 * hull.angularVelocity / FPS,
            0.3 * velocity.x * (VIEWPORT_W / SCALE) / FPS,
            0.3 * velocity.y * (VIEWPORT_H / SCALE) / FPS,
        ]
        for side, is_grounded in enumerate(scene.touches.grounded):
            hip, knee = joints[2 * side], joints[2 * side + 1]
            observation += (
                hip.angle,
                hip.speed / SPEED_HIP,
                knee.angle + 1.0,
                knee.speed / SPEED_KNEE,
            )
            observation.append(is_grounded * 1.0)
        return observation + scene.ranges()

    def _draw(self, scene: WalkerScene, mode: str) -> Frame:
        from gymcore_box2d.drawing.walker import draw

        return draw(scene)
