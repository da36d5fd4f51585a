"""A lander above a strip of moon."""

from collections.abc import Sequence

import numpy as np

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

WIDTH, HEIGHT = VIEWPORT_W / SCALE, VIEWPORT_H / SCALE
GROUND_X = [WIDTH / 10 * knot for knot in range(11)]
PAD_LEFT, PAD_RIGHT, PAD_HEIGHT = GROUND_X[4], GROUND_X[6], HEIGHT / 4

_HULL = engine.polygon(
    [(x / SCALE, y / SCALE) for x, y in LANDER_POLY],
    density=5.0,
    friction=0.1,
    categoryBits=0x0010,
    maskBits=GROUND,
)
_LEG = engine.box(LEG_W / SCALE, LEG_H / SCALE, density=1.0, categoryBits=0x0020, maskBits=GROUND)
_LEG_LIMITS = {-1: (0.9 - 0.5, 0.9), 1: (-0.9, -0.9 + 0.5)}
_BEDROCK = engine.fixture(Box2D.b2EdgeShape(vertices=[(0, 0), (WIDTH, 0)]))

_push = Box2D.b2Body.ApplyForceToCenter
_twist = Box2D.b2Body.ApplyTorque
_kick = Box2D.b2Body.ApplyLinearImpulse
_x, _y = Box2D.b2Vec2.x.fget, Box2D.b2Vec2.y.fget
_angle, _spin = Box2D.b2Body.angle.fget, Box2D.b2Body.angularVelocity.fget
_is_awake = Box2D.b2Body.awake.fget


def random_layout(generator: np.random.Generator, gravity: float, strongest_push: float) -> Layout:
    """Draw the hills on both sides of the pad, and the force with which the lander arrives."""
    # These are the numbers of `uniform`, whose checks would be a sixth of a reset.
    *draws, push_x, push_y = generator.random(len(GROUND_X) + 3).tolist()
    rough = [HEIGHT / 2 * draw for draw in draws]
    rough[3:8] = [PAD_HEIGHT] * 5
    heights = [0.33 * (rough[i - 1] + rough[i] + rough[i + 1]) for i in range(len(GROUND_X))]
    return {
        "gravity": np.array((0.0, gravity)),
        "heights": np.array(heights),
        "push": np.array([2 * strongest_push * draw - strongest_push for draw in (push_x, push_y)]),
    }


class LanderScene(LeggedScene):
    """A row of inputs is the wind's force and torque, then each engine's impulse and its point."""

    layout_shapes = {"heights": (len(GROUND_X),), "push": (2,)}
    input_count = 10

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        world = self.world
        self.ground = list(zip(GROUND_X, layout["heights"].tolist(), strict=True))
        self.moon = engine.add_static(world, _BEDROCK)
        for edge in engine.edges(self.ground, friction=0.1):
            self.moon.CreateFixture(edge)

        self.lander = self._track(engine.add_body(world, (WIDTH / 2, HEIGHT), 0.0, _HULL))
        _push(self.lander, layout["push"].tolist(), True)
        self.legs = []
        for side, limits in _LEG_LIMITS.items():
            spread = side * LEG_AWAY / SCALE
            leg = engine.add_body(world, (WIDTH / 2 - spread, HEIGHT), side * 0.05, _LEG)
            anchors = (0.0, 0.0), (spread, LEG_DOWN / SCALE)
            leg.joint = engine.add_hinge(
                world, (self.lander, leg), anchors, limits, LEG_SPRING_TORQUE, 0.3 * side
            )
            self.legs.append(self._track(leg, Foot))
        self._listen(self.lander, self.legs)
        # These are views of the engine's memory. Asking for one costs more than reading it.
        self.position, velocity = self.lander.position, self.lander.linearVelocity
        # The binding's functions are quicker with a bare pointer, which they need not look up.
        self._hull, self._position, self._velocity = (
            self.lander.this,
            self.position.this,
            velocity.this,
        )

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
