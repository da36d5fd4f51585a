"""BipedalWalker: its motors, observations and rewards."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gymcore.core import StepResult
from gymcore.spaces import Box
from gymcore.utils.arguments import require_bool
from gymcore_box2d import engine
from gymcore_box2d.base import Frame, LeggedEnv, is_overridden, part_of_scene, refuse_attributes
from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.contacts import Detector
from gymcore_box2d.scenes.journal import FPS
from gymcore_box2d.scenes.terrain import (
    SCALE,
    TERRAIN_GRASS,
    TERRAIN_HEIGHT,
    TERRAIN_LENGTH,
    TERRAIN_STARTPAD,
    TERRAIN_STEP,
    VIEWPORT_H,
    VIEWPORT_W,
    Course,
    Ground,
)
from gymcore_box2d.scenes.walker import (
    CLOUD_DRAWS,
    FRICTION,
    HULL_POLY,
    LEG_DOWN,
    LEG_H,
    LEG_W,
    LIDAR_RANGE,
    MOTORS_TORQUE,
    WalkerScene,
    standard_parts,
)

__all__ = [
    "FPS",
    "FRICTION",
    "HULL_POLY",
    "LEG_DOWN",
    "LEG_H",
    "LEG_W",
    "LIDAR_RANGE",
    "MOTORS_TORQUE",
    "SCALE",
    "TERRAIN_GRASS",
    "TERRAIN_HEIGHT",
    "TERRAIN_LENGTH",
    "TERRAIN_STARTPAD",
    "TERRAIN_STEP",
    "VIEWPORT_H",
    "VIEWPORT_W",
    "BipedalWalker",
    "ContactDetector",
]

HULL_FD, LEG_FD, LOWER_FD = standard_parts()
SPEED_HIP, SPEED_KNEE = 4, 6
INITIAL_RANDOM = 5  # the strongest first push

_CONTROLS = Box(-1, 1, (4,))


class ContactDetector(Detector):
    """The walker's contact listener. Each reset builds the class that has this name.

    Args:
        env: The `BipedalWalker`.
    """


_STANDARD_DETECTOR = ContactDetector


def _precisions(action: Any) -> Iterable[Any]:
    """Return the type of each control. Gymnasium computes its torque and its cost in that."""
    if type(action) is np.ndarray and action.dtype.kind == "f":
        return (action.dtype.type,) * 4
    kinds = (np.asarray(control).dtype for control in action)
    return [kind.type if kind.kind == "f" else np.float64 for kind in kinds]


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
    terrain = part_of_scene("terrain", "The static bodies of the course.", True)
    terrain_x = part_of_scene("terrain_x", "The x of each corner of the ground.", True)
    terrain_y = part_of_scene("terrain_y", "The y of each corner of the ground.", True)
    lidar = part_of_scene("lidar", "Ten beams from `p1` to `p2`, with their `fraction`.", True)
    snapshot_skips = "fd_polygon", "fd_edge"

    _scene_type = WalkerScene
    _definitions = {"fd_polygon": Box2D.b2PolygonShape, "fd_edge": Box2D.b2EdgeShape}
    _scroll: float | None = None

    def __init__(self, render_mode: str | None = None, hardcore: bool = False) -> None:
        super().__init__(render_mode)
        self.hardcore = require_bool("hardcore", hardcore)
        self.prev_shaping: float | None = None
        #: What the course's blocks and its ground are made of.
        self.fd_polygon = engine.fixture(Box2D.b2PolygonShape(), friction=FRICTION)
        self.fd_edge = engine.fixture(Box2D.b2EdgeShape(), friction=FRICTION)
        hull, leg, lidar = [math.pi, 5, 5, 5], [math.pi, 5, math.pi, 5, 5], [1] * 10
        high = np.array(hull + leg + leg + lidar, np.float32)
        low = -high
        low[[8, 13]] = -0.0  # the feet's contacts
        self.observation_space = Box(low, high)
        self.action_space = Box(-1, 1, (4,))

    @property
    def scroll(self) -> float:
        """The x of the picture's left edge. A value that you set lasts until the next step."""
        if self._scroll is None and self._scene.is_ready:
            return float(self._scene.position.x - VIEWPORT_W / SCALE / 5)
        return self._scroll or 0.0

    @scroll.setter
    def scroll(self, value: float) -> None:
        self._scroll = value

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Stand the robot at the start of a new course. What was added to `world` stays."""
        super().reset(seed=seed)
        scene = self._renew_scene()
        scene.is_doubtful = is_overridden(
            self, BipedalWalker, "_generate_terrain", "_generate_clouds"
        )
        self.prev_shaping = None
        self._generate_terrain(self.hardcore)
        self._generate_clouds()
        start = TERRAIN_STEP * TERRAIN_STARTPAD / 2, TERRAIN_HEIGHT + 2 * LEG_H
        layout = {
            "robot": np.array((*start, LEG_H, LEG_DOWN, MOTORS_TORQUE), float),
            "push": np.array((self.np_random.uniform(-INITIAL_RANDOM, INITIAL_RANDOM), 0.0)),
        }
        scene.add_robot(layout, (HULL_FD, LEG_FD, LOWER_FD))
        self._listen_with(ContactDetector, _STANDARD_DETECTOR)
        return self.step(np.zeros(4))[0], {}

    def _generate_terrain(self, hardcore: bool) -> None:
        """Add a random course to `world`, and set `terrain`, `terrain_x` and `terrain_y`."""
        lengths = float(SCALE), float(TERRAIN_STEP), float(TERRAIN_HEIGHT)
        ground = Ground(*lengths, TERRAIN_LENGTH, TERRAIN_GRASS, TERRAIN_STARTPAD)
        course = Course(self.np_random, hardcore, ground)
        layout = {
            "heights": np.array(course.heights),
            "blocks": np.array(course.blocks).reshape(-1, 4, 2),
            "terrain_step": np.array([ground.step]),
        }
        self._scene.add_course(layout, self.fd_polygon, self.fd_edge)
        vars(self).pop("terrain_poly", None)

    def _generate_clouds(self) -> None:
        """Draw the numbers from which the picture's clouds are made."""
        self._scene.layout["clouds"] = self.np_random.random((TERRAIN_LENGTH // 20, CLOUD_DRAWS))
        vars(self).pop("cloud_poly", None)

    def step(self, action: Any) -> StepResult[Any]:
        """Run the motors for a fiftieth of a second."""
        scene = self._scene if self._scene.is_ready else self._require_scene()
        controls = self._read_controls(action, _CONTROLS)
        efforts: list[Any] = []
        motors: list[float] = []
        speeds = (SPEED_HIP, SPEED_KNEE) * 2
        for control, speed, kind in zip(controls, speeds, _precisions(action), strict=True):
            efforts.append(effort := kind(abs(control) if -1 < control < 1 else 1.0))
            motors.append(float(speed if control > 0 else -speed if control else 0))
            motors.append(float(MOTORS_TORQUE * effort))
        scene.advance(motors, 1.0 / FPS)

        observation = self._observe(scene)
        x, tilt = scene.position.x, observation[0]
        shaping = 130 * x / SCALE - 5.0 * abs(tilt)
        reward: Any = 0.0 if self.prev_shaping is None else shaping - self.prev_shaping
        self.prev_shaping = shaping
        self._scroll, cost = None, 0.00035 * MOTORS_TORQUE
        for effort in efforts:
            reward -= cost * effort

        has_failed = scene.touches.crashed or x < 0
        if self.render_mode == "human":
            self.render()
        terminated = bool(has_failed or x > (TERRAIN_LENGTH - TERRAIN_GRASS) * TERRAIN_STEP)
        return (
            np.array(observation, np.float32),
            -100 if has_failed else reward,
            terminated,
            False,
            {},
        )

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
        return observation + scene.ranges(LIDAR_RANGE)

    def _draw(self, scene: WalkerScene, mode: str) -> Frame:
        from gymcore_box2d.drawing.walker import View, draw

        refuse_attributes(self, BipedalWalker, "lidar_render", advice="every beam is drawn")
        view = View(
            (int(VIEWPORT_W), int(VIEWPORT_H)),
            SCALE,
            (3 * TERRAIN_STEP, (TERRAIN_LENGTH - TERRAIN_GRASS) * TERRAIN_STEP),
            getattr(self, "terrain_poly", None),
            getattr(self, "cloud_poly", None),
        )
        scene.ranges(LIDAR_RANGE)
        return draw(scene, view, self.scroll)
