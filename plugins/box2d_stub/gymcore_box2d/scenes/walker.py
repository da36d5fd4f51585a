"""A two-legged robot on its course, with a rangefinder."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore_box2d import engine
from gymcore_box2d.engine import GROUND, Box2D, Point
from gymcore_box2d.scenes.contacts import Foot, LeggedScene
from gymcore_box2d.scenes.scene import Layout
from gymcore_box2d.scenes.terrain import (
    SCALE,
    TERRAIN_GRASS,
    TERRAIN_HEIGHT,
    TERRAIN_LENGTH,
    TERRAIN_STARTPAD,
    TERRAIN_STEP,
    Course,
)

HULL_POLY = [(-30, 9), (6, 9), (34, 1), (34, -8), (-30, -8)]  # in pixels
LEG_W, LEG_H, LEG_DOWN = 8 / SCALE, 34 / SCALE, -8 / SCALE
FRICTION = 2.5
LIDAR_RANGE = 160 / SCALE

#: From the hull to the far end of each beam, starting straight down.
BEAMS = [
    (math.sin(angle) * LIDAR_RANGE, -math.cos(angle) * LIDAR_RANGE)
    for angle in (1.5 * beam / 10.0 for beam in range(10))
]
GROUND_X = [index * TERRAIN_STEP for index in range(TERRAIN_LENGTH)]
START = TERRAIN_STEP * TERRAIN_STARTPAD / 2, TERRAIN_HEIGHT + 2 * LEG_H
FINISH = (TERRAIN_LENGTH - TERRAIN_GRASS) * TERRAIN_STEP

_FILTER = {"categoryBits": 0x0020, "maskBits": GROUND}
_HULL = engine.polygon(
    [(x / SCALE, y / SCALE) for x, y in HULL_POLY], density=5.0, friction=0.1, **_FILTER
)
_THIGH = engine.box(LEG_W / 2, LEG_H / 2, density=1.0, **_FILTER)
_SHIN = engine.box(0.8 * LEG_W / 2, LEG_H / 2, density=1.0, **_FILTER)
_HIP_LIMITS, _KNEE_LIMITS = (-0.8, 1.1), (-1.6, -0.1)
_CLOUDS = 10, 11  # so many numbers are drawn between the course and the push


def random_layout(
    generator: np.random.Generator, hardcore: bool, gravity: Point, strongest_push: float
) -> Layout:
    """Draw a course, its clouds, and a nudge for the hull."""
    course = Course(generator, hardcore)
    return {
        "gravity": np.array(gravity),
        "heights": np.array(course.heights),
        "blocks": np.array(course.blocks).reshape(-1, 4, 2),
        "clouds": generator.random(_CLOUDS),
        "push": np.array((generator.uniform(-strongest_push, strongest_push), 0.0)),
    }


class _Rangefinder(Box2D.b2RayCastCallback):  # type: ignore[misc]
    """Keeps the nearest hit of a beam on anything but the robot itself."""

    def __init__(self, robot: list[Any]) -> None:
        super().__init__()
        self._own = frozenset(hash(part) for body in robot for part in body.fixtures)
        self.nearest = 1.0

    def ReportFixture(self, fixture: Any, point: Any, normal: Any, fraction: float) -> float:
        if hash(fixture) in self._own:
            return -1.0
        self.nearest = fraction
        return fraction  # Box2D goes on with a beam of this length


class WalkerScene(LeggedScene):
    """A row of inputs is the speed and the greatest torque of each of the four motors."""

    layout_shapes = {
        "heights": (TERRAIN_LENGTH,),
        "blocks": (None, 4, 2),
        "clouds": _CLOUDS,
        "push": (2,),
    }
    input_count = 8

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        world = self.world
        self.terrain_x, self.terrain_y = list(GROUND_X), layout["heights"].tolist()
        # A body for each piece: on a single one, Box2D would resolve fast impacts differently.
        pieces = itertools.chain(
            engine.polygons(layout["blocks"].tolist(), friction=FRICTION),
            engine.edges(zip(self.terrain_x, self.terrain_y, strict=True), FRICTION),
        )
        self.terrain = [engine.add_static(world, piece) for piece in pieces][::-1]

        hull = engine.add_body(world, START, 0.0, _HULL)
        hull.ApplyForceToCenter(layout["push"].tolist(), True)
        self.hull = self._track(hull)
        self.legs: list[Any] = []
        self.joints: list[Any] = []
        for side in (-1, 1):
            self._add_leg(side)
        self._listen(hull, self.legs[1::2])
        self._rangefinder = _Rangefinder(self.bodies)
        # These are views of the engine's memory. Asking for one costs more than reading it.
        self.position, self.velocity = hull.position, hull.linearVelocity

    def _add_leg(self, side: int) -> None:
        world, (x, y) = self.world, START
        top, bottom = (0.0, LEG_H / 2), (0.0, -LEG_H / 2)
        thigh = engine.add_body(world, (x, y - LEG_H / 2 - LEG_DOWN), side * 0.05, _THIGH)
        shin = engine.add_body(world, (x, y - LEG_H * 3 / 2 - LEG_DOWN), side * 0.05, _SHIN)
        self.legs += self._track(thigh), self._track(shin, Foot)
        self.joints += (  # every step sets their motors
            engine.add_hinge(world, (self.hull, thigh), ((0.0, LEG_DOWN), top), _HIP_LIMITS, 0, 0),
            engine.add_hinge(world, (thigh, shin), (bottom, top), _KNEE_LIMITS, 0, 0),
        )

    def _apply(self, inputs: Sequence[float]) -> None:
        first_hip, first_knee, second_hip, second_knee = self.joints
        (
            first_hip.motorSpeed,
            first_hip.maxMotorTorque,
            first_knee.motorSpeed,
            first_knee.maxMotorTorque,
            second_hip.motorSpeed,
            second_hip.maxMotorTorque,
            second_knee.motorSpeed,
            second_knee.maxMotorTorque,
        ) = inputs

    def ranges(self) -> list[float]:
        """Return how far each beam gets, as a share of its length."""
        cast, finder, shares = self.world.RayCast, self._rangefinder, []
        origin = x, y = self.position.x, self.position.y
        for across, up in BEAMS:
            finder.nearest = 1.0
            cast(finder, origin, (x + across, y + up))
            shares.append(finder.nearest)
        return shares
