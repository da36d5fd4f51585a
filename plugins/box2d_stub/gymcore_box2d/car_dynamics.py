"""A rear-wheel-drive car seen from above. Box2D moves it, and its tyres are modelled here."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.utils.overrides import refuse_assignments
from gymcore_box2d import engine
from gymcore_box2d.engine import GROUND, Box2D

SIZE = 0.02  # one unit of the lengths below, in the world
ENGINE_POWER = 1e8 * SIZE * SIZE
WHEEL_MOMENT_OF_INERTIA = 4e3 * SIZE * SIZE
FRICTION_LIMIT = 1e6 * SIZE * SIZE
WHEEL_R, WHEEL_W = 27, 14
WHEELPOS = [(-55, 80), (55, 80), (-55, -82), (55, -82)]
# The front wing, the nose, the cockpit and the rear wing.
HULL_POLY1 = [(-60, 130), (60, 130), (60, 110), (-60, 110)]
HULL_POLY2 = [(-15, 120), (15, 120), (20, 20), (-20, 20)]
HULL_POLY3 = [(25, 20), (50, -10), (50, -40), (20, -90)]
HULL_POLY3 += [(-x, y) for x, y in reversed(HULL_POLY3)]
HULL_POLY4 = [(-50, -120), (50, -120), (50, -90), (-50, -90)]
WHEEL_COLOR, WHEEL_WHITE, MUD_COLOR = (0, 0, 0), (77, 77, 77), (102, 102, 0)

_TYRE_CORNERS = (1, 1), (1, -1), (-1, -1), (-1, 1)
_STEERING_LIMITS = -0.4, 0.4
# These two grow with the square of `SIZE`. The stiffness is a force for each unit of slip.
_STEERING_TORQUE, _TYRE_STIFFNESS = 162_000, 205_000
_GRASS_GRIP = 0.6
_BRAKING = 15  # spin lost in a step, for each unit of brake
_SKID_MARKS = 400

_push = Box2D.b2Body.ApplyForceToCenter

refuse_assignments(__name__, "Particle", advice="the marks are in Car.skid_marks")


def current_design() -> dict[str, Any]:
    """Return the constants that shape a car, as arrays for a scene's layout."""
    hull = HULL_POLY1, HULL_POLY2, HULL_POLY3, HULL_POLY4
    design = {"car": (SIZE, WHEEL_W, WHEEL_R), "axles": WHEELPOS}
    design |= {f"hull_{number}": part for number, part in enumerate(hull)}
    return {name: np.array(value, float) for name, value in design.items()}


def _from_the_right(part: list[list[float]]) -> list[list[float]]:
    """The pixels of a small polygon, and so the observations, depend on its first corner."""
    first = next((index for index, (x, _) in enumerate(part) if x > 0), 0)
    return part[first:] + part[:first]


class Car:
    """A `hull` and four `wheels`, front ones first, added to `world`.

    Each wheel has its controls `gas`, `brake` and `steer`, its spin `omega` and angle `phase`, and
    the `tiles` under it. Whoever listens to the world's contacts keeps those up to date.

    Args:
        world: The Box2D world.
        init_angle: The car's heading, in radians.
        init_x: The x of its position.
        init_y: The y of its position.
    """

    def __init__(self, world: Any, init_angle: float, init_x: float, init_y: float) -> None:
        self._assemble(world, (init_angle, init_x, init_y), current_design())

    def _assemble(self, world: Any, start: Sequence[float], design: dict[str, Any]) -> None:
        self.world, self._design = world, design
        self.fuel_spent = 0.0
        #: The latest marks on the ground: both ends, and 1 if it is on grass.
        self.skid_marks: deque[Sequence[float]] = deque(maxlen=_SKID_MARKS)
        (angle, start_x, start_y), (size, width, radius) = start, design["car"].tolist()
        parts = [(design[f"hull_{number}"] * size).tolist() for number in range(4)]
        fixtures = [engine.polygon(part, density=1.0) for part in parts]
        self.hull = engine.add_body(world, (start_x, start_y), angle, *fixtures)
        self.hull.color, self.hull.outlines = (0.8, 0.0, 0.0), list(map(_from_the_right, parts))
        outline = [(x * width * size, y * radius * size) for x, y in _TYRE_CORNERS]
        tyre = engine.polygon(outline, density=0.1, categoryBits=0x0020, maskBits=GROUND)
        torque, self.wheels = _STEERING_TORQUE * size * size, []
        for x, y in (design["axles"] * size).tolist():
            wheel = engine.add_body(world, (start_x + x, start_y + y), angle, tyre)
            wheel.joint = engine.add_hinge(
                world, (self.hull, wheel), ((x, y), (0, 0)), _STEERING_LIMITS, torque, 0
            )
            wheel.gas = wheel.brake = wheel.steer = wheel.omega = wheel.phase = 0.0
            wheel.wheel_rad, wheel.tiles, wheel.userData = radius * size, set(), wheel
            wheel.color, wheel.outlines = WHEEL_COLOR, [outline]
            self.wheels.append(wheel)
        #: The bodies to draw, each in its `color`, whose parts run from 0 to 1.
        self.drawlist = [*self.wheels, self.hull]

    def gas(self, gas: float) -> None:
        """Move the throttle, which opens gradually and shuts at once.

        Args:
            gas: The setting to move towards, from 0 to 1.
        """
        wanted = min(max(gas, 0.0), 1.0)
        for wheel in self.wheels[2:4]:
            wheel.gas += min(wanted - wheel.gas, 0.1)

    def brake(self, b: float) -> None:
        """Set the brakes.

        Args:
            b: Their strength, from 0 to 1. From 0.9 up, the wheels lock.
        """
        for wheel in self.wheels:
            wheel.brake = b

    def steer(self, s: float) -> None:
        """Set the angle that the front wheels turn towards.

        Args:
            s: The angle in radians. Positive is to the left.
        """
        for wheel in self.wheels[:2]:
            wheel.steer = s

    def step(self, dt: float) -> None:
        """Let `dt` seconds pass for the wheels, and apply their forces. Step the world next.

        Args:
            dt: The time, in seconds.
        """
        self.apply(self.drive(dt))

    def drive(self, dt: float) -> list[float]:
        """Let `dt` seconds pass for the wheels, and return each one's steering speed and force.

        Args:
            dt: The time, in seconds.
        """
        inputs: list[float] = []
        for wheel in self.wheels:
            error = wheel.steer - wheel.joint.angle
            inputs.append(math.copysign(min(50.0 * abs(error), 3.0), error))
            self._spin(wheel, dt)
            inputs += self._grip(wheel, dt)
        return inputs

    def apply(self, inputs: Sequence[float]) -> None:
        """Pass the wheels' steering speeds and forces to the engine.

        Args:
            inputs: The result of `drive`.
        """
        for index, wheel in enumerate(self.wheels):
            wheel.joint.motorSpeed, force_x, force_y = inputs[3 * index : 3 * index + 3]
            _push(wheel, (force_x, force_y), True)

    def _spin(self, wheel: Any, dt: float) -> None:
        energy = dt * ENGINE_POWER * wheel.gas
        self.fuel_spent += energy
        # Constant power gives less torque the faster the wheel turns. The 5 keeps it finite.
        spin = wheel.omega + energy / WHEEL_MOMENT_OF_INERTIA / (abs(wheel.omega) + 5.0)
        if wheel.brake >= 0.9:
            spin = 0.0
        elif wheel.brake > 0:
            spin -= math.copysign(min(_BRAKING * wheel.brake, abs(spin)), spin)
        wheel.omega = spin
        wheel.phase += spin * dt

    def _grip(self, wheel: Any, dt: float) -> tuple[float, float]:
        """Return the ground's force, which opposes the tyre's slip as far as friction allows."""
        limit = FRICTION_LIMIT * max([_GRASS_GRIP, *(tile.road_friction for tile in wheel.tiles)])
        axle, velocity = wheel.GetWorldVector((1, 0)), wheel.linearVelocity
        cos, sin, speed_x, speed_y = axle.x, axle.y, velocity.x, velocity.y
        rolling, sliding = cos * speed_y - sin * speed_x, cos * speed_x + sin * speed_y
        stiffness = _TYRE_STIFFNESS * SIZE * SIZE
        forward = (wheel.omega * wheel.wheel_rad - rolling) * stiffness
        sideways = -sliding * stiffness
        demand = math.sqrt(forward * forward + sideways * sideways)
        if demand > 2.0 * limit:
            x, y = wheel.position
            self.skid_marks.append((x, y, x + speed_x * dt, y + speed_y * dt, not wheel.tiles))
        if demand > limit:
            forward, sideways = forward / demand * limit, sideways / demand * limit
        wheel.omega -= dt * forward * wheel.wheel_rad / WHEEL_MOMENT_OF_INERTIA
        return sideways * cos - forward * sin, sideways * sin + forward * cos

    def destroy(self) -> None:
        """Take the car out of its world."""
        engine.remove(self.world, (self.hull, *self.wheels))
        self.hull, self.wheels = None, []
