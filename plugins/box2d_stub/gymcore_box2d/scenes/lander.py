"""A lander above a strip of moon."""

import functools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore.utils.pickling import pickled_as
from gymcore_box2d import engine
from gymcore_box2d.engine import GROUND, Box2D
from gymcore_box2d.scenes.contacts import Foot, LeggedScene
from gymcore_box2d.scenes.scene import Layout

# Lengths of the craft are in pixels, of which SCALE make one unit of the world.
SCALE = 30.0
VIEWPORT_W, VIEWPORT_H = 600, 400
LANDER_POLY = [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)]
LEG_AWAY, LEG_DOWN = 20, 18
LEG_W, LEG_H = 2, 8
LEG_SPRING_TORQUE = 40

#: The ground has so many straight pieces, and the pad lies between these two of their ends.
PIECES, PAD_ENDS = 10, (4, 6)

_LEG_LIMITS = {-1: (0.9 - 0.5, 0.9), 1: (-0.9, -0.9 + 0.5)}

_push = Box2D.b2Body.ApplyForceToCenter
_twist = Box2D.b2Body.ApplyTorque
_kick = Box2D.b2Body.ApplyLinearImpulse
_x, _y = Box2D.b2Vec2.x.fget, Box2D.b2Vec2.y.fget
_angle, _spin = Box2D.b2Body.angle.fget, Box2D.b2Body.angularVelocity.fget
_is_awake = Box2D.b2Body.awake.fget


class Sizes(NamedTuple):
    """The module's constants as they are at a reset, with lengths in the world's units."""

    width: float = VIEWPORT_W / SCALE
    height: float = VIEWPORT_H / SCALE
    leg_away: float = LEG_AWAY / SCALE
    leg_down: float = LEG_DOWN / SCALE
    leg_half_width: float = LEG_W / SCALE
    leg_half_height: float = LEG_H / SCALE
    spring_torque: float = LEG_SPRING_TORQUE


def random_layout(generator: np.random.Generator, height: float, strongest_push: float) -> Layout:
    """Draw the hills on both sides of the pad, and the force with which the lander arrives."""
    # These are the numbers of `uniform`, whose checks would be a sixth of a reset.
    *draws, push_x, push_y = generator.random(PIECES + 4).tolist()
    rough = [height / 2 * draw for draw in draws]
    rough[3:8] = [height / 4] * 5
    heights = [0.33 * (rough[i - 1] + rough[i] + rough[i + 1]) for i in range(PIECES + 1)]
    return {
        "heights": np.array(heights),
        "push": np.array([2 * strongest_push * draw - strongest_push for draw in (push_x, push_y)]),
    }


@functools.lru_cache(maxsize=16)
def _parts(sizes: Sizes, corners: bytes, thread: int) -> tuple[Any, Any, Any, Any]:
    """Return the definitions of the hull, a leg, the bedrock, and an edge for one thread to use."""
    outline: Any = np.frombuffer(corners).reshape(-1, 2).tolist()
    leg = sizes.leg_half_width, sizes.leg_half_height
    return (
        engine.polygon(outline, density=5.0, friction=0.1, categoryBits=0x0010, maskBits=GROUND),
        engine.box(*leg, density=1.0, categoryBits=0x0020, maskBits=GROUND),
        engine.fixture(Box2D.b2EdgeShape(vertices=[(0, 0), (sizes.width, 0)])),
        engine.fixture(Box2D.b2EdgeShape(), friction=0.1),
    )


@pickled_as("gymcore_box2d:lander scene")
class LanderScene(LeggedScene):
    """A row of inputs is the wind's force and torque, then each engine's impulse and its point."""

    layout_shapes = {
        "heights": (PIECES + 1,),
        "push": (2,),
        "sizes": (len(Sizes._fields),),
        "hull": (None, 2),
    }
    layout_defaults = {"sizes": Sizes(), "hull": np.array(LANDER_POLY) / SCALE}
    input_count = 10
    lander: Any = None
    moon: Any = None

    def __init__(self, gravity: Any = None, world: Any = None) -> None:
        super().__init__(gravity, world)
        #: Exhaust that a subclass has made of bodies.
        self.particles: list[Any] = []

    def build(self, layout: Layout) -> None:
        """Add the moon and the lander."""
        self.layout |= layout
        world, self.sizes = self.world, Sizes(*layout["sizes"].tolist())
        width, height, leg_away, leg_down, _, _, torque = self.sizes
        corners = np.asarray(layout["hull"], float).tobytes()
        hull, limb, bedrock, edge = _parts(self.sizes, corners, threading.get_ident())
        heights = layout["heights"].tolist()
        self.ground = [(width / PIECES * knot, y) for knot, y in enumerate(heights)]
        self.moon = engine.add_static(world, bedrock)
        for piece in engine.edges(self.ground, edge):
            self.moon.CreateFixture(piece)

        self.lander = self._track(engine.add_body(world, (width / 2, height), 0.0, hull))
        _push(self.lander, layout["push"].tolist(), True)
        self.legs = []
        for side, limits in _LEG_LIMITS.items():
            spread = side * leg_away
            leg = engine.add_body(world, (width / 2 - spread, height), side * 0.05, limb)
            anchors = (0.0, 0.0), (spread, leg_down)
            leg.joint = engine.add_hinge(
                world, (self.lander, leg), anchors, limits, torque, 0.3 * side
            )
            self.legs.append(self._track(leg, Foot))
        self.drawlist = [self.lander, *self.legs]
        self._listen(self.lander, self.legs)
        # These are views of the engine's memory. Asking for one costs more than reading it.
        self.position, velocity = self.lander.position, self.lander.linearVelocity
        # The binding's functions are quicker with a bare pointer, which they need not look up.
        self._hull, self._position, self._velocity = (
            self.lander.this,
            self.position.this,
            velocity.this,
        )

    def _own_bodies(self) -> list[Any]:
        return [] if self.moon is None else [self.moon, *self.bodies]

    def destroy(self) -> None:
        """Take the moon and the lander out of the world."""
        super().destroy()
        self.moon = self.lander = None

    def pose(self) -> tuple[float, float, float]:
        """Return the hull's x, y and angle."""
        return _x(self._position), _y(self._position), _angle(self._hull)

    def state(self) -> tuple[float, float, float, float, float, float, bool]:
        """Return the `pose`, the rate of each of its parts, and whether the hull is awake."""
        hull, at, velocity = self._hull, self._position, self._velocity
        return (
            _x(at),
            _y(at),
            _angle(hull),
            _x(velocity),
            _y(velocity),
            _spin(hull),
            _is_awake(hull),
        )

    def _apply(self, inputs: Sequence[float]) -> None:
        lander = self._hull
        if inputs[0] or inputs[1]:
            _push(lander, (inputs[0], 0.0), True)
            _twist(lander, inputs[1], True)
        if inputs[2] or inputs[3]:
            _kick(lander, inputs[2:4], inputs[4:6], True)
        if inputs[6] or inputs[7]:
            _kick(lander, inputs[6:8], inputs[8:], True)
