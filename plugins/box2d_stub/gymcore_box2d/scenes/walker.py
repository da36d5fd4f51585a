"""A two-legged robot on its course, with a rangefinder."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.utils.pickling import pickled_as
from gymcore_box2d import engine
from gymcore_box2d.engine import GROUND, Box2D, Point
from gymcore_box2d.scenes.contacts import Foot, LeggedScene
from gymcore_box2d.scenes.scene import Layout
from gymcore_box2d.scenes.structure import (
    MATERIAL,
    corners_of,
    definition_of,
    material_of,
    polygon_of,
)
from gymcore_box2d.scenes.terrain import SCALE, TERRAIN_HEIGHT, TERRAIN_STARTPAD, TERRAIN_STEP

HULL_POLY = [(-30, 9), (6, 9), (34, 1), (34, -8), (-30, -8)]  # in pixels
LEG_W, LEG_H, LEG_DOWN = 8 / SCALE, 34 / SCALE, -8 / SCALE
FRICTION = 2.5
LIDAR_RANGE = 160 / SCALE
MOTORS_TORQUE = 80
#: The numbers that are drawn for each cloud.
CLOUD_DRAWS = 11

#: The direction of each beam, starting straight down.
_BEAMS = [(math.sin(angle), -math.cos(angle)) for angle in (1.5 * n / 10.0 for n in range(10))]
_HIP_LIMITS, _KNEE_LIMITS = (-0.8, 1.1), (-1.6, -0.1)
_PARTS = "hull", "thigh", "shin"

_category = Box2D.b2Filter.categoryBits.fget


def standard_parts() -> tuple[Any, Any, Any]:
    """Return new definitions of the hull, a thigh and a shin."""
    outline = [(x / SCALE, y / SCALE) for x, y in HULL_POLY]
    contacts = {"categoryBits": 0x0020, "maskBits": GROUND}
    return (
        engine.polygon(outline, density=5.0, friction=0.1, **contacts),
        engine.box(LEG_W / 2, LEG_H / 2, density=1.0, **contacts),
        engine.box(0.8 * LEG_W / 2, LEG_H / 2, density=1.0, **contacts),
    )


def _describe(parts: Sequence[Any]) -> Layout:
    corners = {name: corners_of(part) for name, part in zip(_PARTS, parts, strict=True)}
    return corners | {"robot_materials": np.array(list(map(material_of, parts)))}


class _Beam(Box2D.b2RayCastCallback):  # type: ignore[misc]
    """Keeps the nearest hit on the ground, as the `fraction` of the way from `p1` to its end."""

    def __init__(self, filters: dict[int, Any]) -> None:
        super().__init__()
        #: A view of the filter at each fixture's address. Asking for one costs more than a hit.
        self._filters, self.fraction = filters, 1.0

    @property
    def p2(self) -> Point:
        """Where it stops. The point that Box2D reports does not outlive the call."""
        (x, y), (far_x, far_y) = self.p1, self._end
        return x + (far_x - x) * self.fraction, y + (far_y - y) * self.fraction

    @p2.setter
    def p2(self, end: Point) -> None:
        self._end = end

    def ReportFixture(self, fixture: Any, point: Any, normal: Any, fraction: float) -> float:
        if (view := self._filters.get(hash(fixture))) is None:
            view = self._filters[hash(fixture)] = fixture.filterData.this
        if not _category(view) & GROUND:
            return -1.0
        self.fraction = fraction
        return fraction  # Box2D goes on with a beam of this length


@pickled_as("gymcore_box2d:walker scene")
class WalkerScene(LeggedScene):
    """A row of inputs is the speed and the greatest torque of each of the four motors."""

    layout_shapes = {
        "heights": (None,),
        "blocks": (None, 4, 2),
        "terrain_step": (1,),
        "ground_materials": (2, *MATERIAL),  # of the blocks and of the edges
        "clouds": (None, CLOUD_DRAWS),
        "push": (2,),
        "robot": (5,),  # its x and y, `LEG_H`, `LEG_DOWN` and `MOTORS_TORQUE`
        "robot_materials": (3, *MATERIAL),
        **dict.fromkeys(_PARTS, (None, 2)),
    }
    standard_material = material_of(Box2D.b2FixtureDef(friction=FRICTION))
    layout_defaults = {
        "terrain_step": [TERRAIN_STEP],
        "ground_materials": [standard_material] * 2,
        "robot": [
            *(TERRAIN_STEP * TERRAIN_STARTPAD / 2, TERRAIN_HEIGHT + 2 * LEG_H),
            *(LEG_H, LEG_DOWN, MOTORS_TORQUE),
        ],
        **_describe(standard_parts()),
    }
    input_count = 8
    hull: Any = None
    joints: Any = None
    lidar: Any = None

    def __init__(self, gravity: Any = None, world: Any = None) -> None:
        super().__init__(gravity, world)
        self.layout["clouds"] = np.zeros((0, CLOUD_DRAWS))
        self.terrain: list[Any] = []
        self.terrain_x: list[float] = []
        self.terrain_y: list[float] = []

    def build(self, layout: Layout) -> None:
        """Add the course and the robot."""
        self.layout["clouds"], (block, edge) = layout["clouds"], layout["ground_materials"]
        self.add_course(
            layout,
            definition_of(block, Box2D.b2PolygonShape()),
            definition_of(edge, Box2D.b2EdgeShape()),
        )
        shapes = (polygon_of(layout[name]) for name in _PARTS)
        self.add_robot(layout, list(map(definition_of, layout["robot_materials"], shapes)))

    def add_course(self, layout: Layout, block: Any, edge: Any) -> None:
        """Add the layout's `heights` and `blocks`, as fixtures with these definitions."""
        self.layout |= {name: layout[name] for name in ("heights", "blocks", "terrain_step")}
        self.layout["ground_materials"] = np.array([material_of(block), material_of(edge)])
        self.terrain_y, step = layout["heights"].tolist(), layout["terrain_step"].item()
        self.terrain_x = [index * step for index in range(len(self.terrain_y))]
        # A body for each piece: on a single one, Box2D would resolve fast impacts differently.
        pieces = itertools.chain(
            engine.polygons(layout["blocks"].tolist(), block),
            engine.edges(zip(self.terrain_x, self.terrain_y, strict=True), edge),
        )
        self.terrain = [engine.add_static(self.world, piece) for piece in pieces][::-1]

    def add_robot(self, layout: Layout, parts: Sequence[Any]) -> None:
        """Add the layout's `robot` with its `push`. The parts are those of `standard_parts`."""
        self.layout |= {"robot": layout["robot"], "push": layout["push"], **_describe(parts)}
        self.is_doubtful |= not all(len(self.layout[name]) for name in _PARTS)
        x, y, length, drop, torque = layout["robot"].tolist()
        world, top, bottom = self.world, (0.0, length / 2), (0.0, -length / 2)
        hull = engine.add_body(world, (x, y), 0.0, parts[0])
        hull.ApplyForceToCenter(layout["push"].tolist(), True)
        self.hull, self.legs, self.joints = self._track(hull), [], []
        for side in (-1, 1):
            thigh = engine.add_body(world, (x, y - length / 2 - drop), side * 0.05, parts[1])
            shin = engine.add_body(world, (x, y - length * 3 / 2 - drop), side * 0.05, parts[2])
            self.legs += self._track(thigh), self._track(shin, Foot)
            self.joints += (
                engine.add_hinge(world, (hull, thigh), ((0, drop), top), _HIP_LIMITS, torque, side),
                engine.add_hinge(world, (thigh, shin), (bottom, top), _KNEE_LIMITS, torque, 1),
            )
        self.drawlist = [*self.terrain, *self.legs, hull]
        filters: dict[int, Any] = {}
        self.lidar = [_Beam(filters) for _ in _BEAMS]
        # These are views of the engine's memory. Asking for one costs more than reading it.
        self.position, self.velocity = hull.position, hull.linearVelocity
        self._listen(hull, self.legs[1::2])

    def _own_bodies(self) -> list[Any]:
        return [*self.terrain, *self.bodies]

    def destroy(self) -> None:
        """Take the course and the robot out of the world."""
        super().destroy()
        self.terrain, self.hull, self.legs, self.joints = [], None, [], []

    def _why_unsaved(self) -> str | None:
        is_replaced = any(type(beam) is not _Beam for beam in self.lidar or ())
        return "its lidar was replaced" if is_replaced else super()._why_unsaved()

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

    def ranges(self, reach: float) -> list[float]:
        """Return how far each beam gets, as a share of `reach`."""
        cast, shares = self.world.RayCast, []
        origin = x, y = self.position.x, self.position.y
        for beam, (across, up) in zip(self.lidar, _BEAMS, strict=True):
            beam.fraction, beam.p1 = 1.0, origin
            beam.p2 = end = x + across * reach, y + up * reach
            cast(beam, origin, end)
            shares.append(beam.fraction)
        return shares
