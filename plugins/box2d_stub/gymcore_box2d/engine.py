"""Box2D, imported safely, and quick ways to put things into one of its worlds."""

import importlib
import itertools
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gymcore.error import DependencyNotInstalled

Point = tuple[float, float]

#: The collision category of the ground, and of all else that has no category of its own.
GROUND = 0x0001
_VERSION = "2.3.10"
_ADVICE = (
    f"Run: pip uninstall box2d-py; pip install --force-reinstall Box2D=={_VERSION} "
    "(on Python 3.14 or later, and on Linux on Arm, install ufal.pybox2d instead)"
)


def _import_engine() -> Any:
    try:
        with warnings.catch_warnings():
            # SWIG warns while it sets up its types, and crashes if the warning is raised.
            warnings.filterwarnings("ignore", "builtin type .* has no __module__")
            module = importlib.import_module("Box2D")
    except Exception as cause:  # files of two builds in one folder fail in all manner of ways
        raise DependencyNotInstalled(f"Box2D cannot be imported ({cause}). {_ADVICE}") from cause
    found = str(getattr(module, "__version__", "one without a version"))
    if not found.startswith(_VERSION):
        raise DependencyNotInstalled(f"Box2D: expected {_VERSION}, found {found}. {_ADVICE}")
    return module


Box2D = _import_engine()


def fixture(shape: Any, **properties: float) -> Any:
    """Return a definition from which any number of fixtures can be made."""
    definition = Box2D.b2FixtureDef(shape=shape, **properties)
    # The binding gives up ownership of an assigned shape, which nothing would then free.
    shape.thisown, definition.kept_shape = True, shape
    return definition


def polygon(corners: Sequence[Point], **properties: float) -> Any:
    """Return the definition of a convex fixture."""
    return fixture(Box2D.b2PolygonShape(vertices=list(corners)), **properties)


def box(half_width: float, half_height: float, **properties: float) -> Any:
    """Return the definition of a rectangle around its body's origin."""
    return fixture(Box2D.b2PolygonShape(box=(half_width, half_height)), **properties)


class _Forms(threading.local):
    """Definitions that are filled in again for each use, as new ones cost more than the bodies."""

    def __init__(self) -> None:
        self.static = Box2D.b2BodyDef()
        self.dynamic = Box2D.b2BodyDef(type=Box2D.b2_dynamicBody)
        self.hinge = Box2D.b2RevoluteJointDef(enableLimit=True, enableMotor=True)


_forms = _Forms()


def add_body(world: Any, position: Point, angle: float, *fixtures: Any) -> Any:
    """Add a body that moves."""
    definition = _forms.dynamic
    definition.position, definition.angle = position, angle
    body = world.CreateBody(definition)
    for part in fixtures:
        body.CreateFixture(part)
    body.kept_world = world  # which owns the body's memory, and may otherwise go first
    return body


def add_static(world: Any, part: Any) -> Any:
    """Add a body that stays at the origin, with one fixture."""
    body = world.CreateBody(_forms.static)
    body.CreateFixture(part)
    body.kept_world = world
    return body


def edges(corners: Iterable[Point], part: Any) -> Iterator[Any]:
    """Yield the definition `part` with the ends of each piece of a line in turn."""
    shape = part.shape
    for ends in itertools.pairwise(corners):
        shape.vertex1, shape.vertex2 = ends
        yield part


def polygons(outlines: Iterable[Sequence[Point]], part: Any) -> Iterator[Any]:
    """Yield the definition `part` with the corners of each polygon in turn."""
    shape = part.shape
    for outline in outlines:
        shape.vertices = outline
        yield part


def remove(world: Any, bodies: Iterable[Any]) -> None:
    """Destroy those of `bodies` that the world still has. Destroying one twice would crash."""
    present = set(map(hash, world.bodies))
    for body in bodies:
        if hash(body) in present:
            present.remove(hash(body))
            world.DestroyBody(body)


def add_hinge(
    world: Any,
    bodies: tuple[Any, Any],
    anchors: tuple[Point, Point],
    limits: tuple[float, float],
    torque: float,
    speed: float,
) -> Any:
    """Join two bodies with a motor. Its angle counts from the way they lie now."""
    hinge = _forms.hinge
    hinge.bodyA, hinge.bodyB = bodies
    hinge.localAnchorA, hinge.localAnchorB = anchors
    hinge.referenceAngle = bodies[1].angle - bodies[0].angle
    hinge.lowerAngle, hinge.upperAngle = limits
    hinge.maxMotorTorque, hinge.motorSpeed = torque, speed
    joint = world.CreateJoint(hinge)
    joint.kept_world = world
    return joint
