"""What a world is made of, as numbers: for rebuilding a fixture, and for noticing a change."""

import math
import zlib
from array import array
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from gymcore_box2d import engine
from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.saved import Numbers

_MATERIAL = {
    **dict.fromkeys(("density", "friction", "restitution"), float),
    "isSensor": bool,
    **dict.fromkeys(("categoryBits", "maskBits", "groupIndex"), int),
}
#: The shape of `material_of`'s result.
MATERIAL = (len(_MATERIAL),)

_settings = attrgetter(
    *("allowSleeping", "autoClearForces", "continuousPhysics", "warmStarting", "subStepping"),
    *("contactFilter", "destructionListener"),
)
_PLAIN_SETTINGS = True, True, True, True, False, None, None
_surface = attrgetter("density", "friction", "restitution", "sensor")
_filter = attrgetter("categoryBits", "maskBits", "groupIndex")
_JOINT = "lowerLimit", "upperLimit", "limitEnabled", "motorEnabled", "motorSpeed"
_MOVING = attrgetter(
    *("active", "awake", "sleepingAllowed", "fixedRotation", "bullet"),
    *("mass", "inertia", "linearDamping", "angularDamping", "gravityScale"),
)


def material_of(definition: Any) -> Numbers:
    """Return all of a fixture's definition but its shape."""
    return np.array([getattr(definition, name) for name in _MATERIAL], float)


def corners_of(definition: Any) -> Numbers:
    """Return the corners of a definition's shape, which are none unless it is a polygon."""
    shape = definition.shape
    return np.array(shape.vertices if isinstance(shape, Box2D.b2PolygonShape) else ()).reshape(
        -1, 2
    )


def definition_of(material: Numbers, shape: Any) -> Any:
    """Return the definition of a fixture of this material."""
    values = zip(_MATERIAL.items(), material.tolist(), strict=True)
    return engine.fixture(shape, **{name: kind(value) for (name, kind), value in values})


def polygon_of(corners: Numbers) -> Any:
    """Return the shape whose `corners_of` these are. A box lists its corners in another order."""
    points = list(map(tuple, corners.tolist()))
    if len(points) == 4:
        x, y = points[2]
        if points == [(-x, -y), (x, -y), (x, y), (-x, y)]:
            return Box2D.b2PolygonShape(box=(x, y))
    return Box2D.b2PolygonShape(vertices=points)


def is_plain(world: Any) -> bool:
    """Tell whether a world has the settings of a new one, apart from its gravity."""
    return bool(_settings(world) == _PLAIN_SETTINGS)


def checksum(world: Any, details: Sequence[float]) -> int:
    """Sum up what users can change unseen by the journal, so that a copy without it fails."""
    numbers = [is_plain(world), world.bodyCount, world.jointCount, *world.gravity, *details]
    for body in world.bodies:
        position, kind = body.position, body.type
        numbers += kind, position.x, position.y, body.angle
        numbers += (body.active,) if kind == Box2D.b2_staticBody else _MOVING(body)
        for fixture in body.fixtures:
            numbers += _surface(fixture) + _filter(fixture.filterData)
            numbers += _outline(fixture.shape)
    for joint in world.joints:
        numbers += (getattr(joint, name, 0.0) for name in _JOINT)
        numbers.append(joint.GetMaxMotorTorque() if hasattr(joint, "GetMaxMotorTorque") else 0.0)
    # In the engine's precision and in one byte order, as a file may go to another machine.
    return zlib.crc32(np.array(array("f", numbers), "<f4").tobytes())


def _outline(shape: Any) -> Iterable[float]:
    return sum(getattr(shape, "vertices", ()), (shape.radius,))


def sums(world: Any) -> Numbers:
    """Return what snapshots of release 0.2 hold in the place of `checksum`."""
    fixtures = [each for body in world.bodies for each in body.fixtures]
    totals = [world.bodyCount, world.jointCount, len(fixtures)]
    for name in ("friction", "restitution", "density"):
        totals.append(math.fsum(getattr(each, name) for each in fixtures))
    for name in ("lowerLimit", "upperLimit"):
        totals.append(math.fsum(getattr(each, name, 0.0) for each in world.joints))
    return np.array(totals, float)
