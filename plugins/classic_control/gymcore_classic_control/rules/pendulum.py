"""A rod on a motor that is too weak to lift it in one go."""

from dataclasses import dataclass
from math import cos, inf, pi, pow, sin

import numpy as np
from numpy import float64
from numpy.random import Generator

from gymcore.dynamics import Dynamics, clip, power32, round32
from gymcore.utils.pickling import pickled_as
from gymcore_classic_control.utils import check_range

#: The angle from upright, the spin, and the latest torque (or `NO_TORQUE`).
State = tuple[float, float, float]
#: The clipped torque, its cost, and the angular acceleration that it gives.
Drive = tuple[float, float, float]
NO_TORQUE = inf
_TORQUE_COST32 = round32(0.001)
DEFAULT_X, DEFAULT_Y = pi, 1.0


@pickled_as("gymcore_classic_control:pendulum parameters")
@dataclass(frozen=True)
class Parameters:
    """`g`, `m` and `l` are gravity, and the rod's mass and length."""

    max_speed: float = 8.0
    max_torque: float = 2.0
    dt: float = 0.05
    g: float = 10.0
    m: float = 1.0
    l: float = 1.0  # noqa: E741


@dataclass(frozen=True)
class Options:
    """The largest angle and the largest spin of the first state."""

    x_init: float = DEFAULT_X
    y_init: float = DEFAULT_Y

    def __post_init__(self) -> None:
        for extent in (self.x_init, self.y_init):
            check_range(-extent, extent)


def initial(p: Parameters, rng: Generator, options: Options) -> State:
    """Start at any angle, turning slowly."""
    angle = rng.uniform(-options.x_init, options.x_init)
    return angle, rng.uniform(-options.y_init, options.y_init), NO_TORQUE


def angle_normalize(x: float) -> float:
    """Return the same angle, from -pi up to pi."""
    return (x + pi) % (2 * pi) - pi


def transition(
    p: Parameters, state: State, action: tuple[float], rng: Generator
) -> tuple[State, float, bool]:
    """Apply a float32 torque for one time step."""
    return swing(p, state, angle_normalize(state[0]), drive32(p, action[0]))


def transition_for_float64(
    p: Parameters, state: State, action: tuple[float], rng: Generator
) -> tuple[State, float, bool]:
    """Apply any other torque for one time step."""
    return swing(p, state, angle_normalize(state[0]), drive64(p, action[0]))


def drive32(p: Parameters, action: float) -> Drive:
    """Work out the terms with the torque in them in float32, as it is."""
    torque = round32(clip(action, -p.max_torque, p.max_torque))
    effort = round32(_TORQUE_COST32 * power32(torque, 2))
    return torque, effort, round32(round32(3.0 / (p.m * pow(p.l, 2))) * torque)


def drive64(p: Parameters, action: float) -> Drive:
    """Work them out in float64."""
    torque = clip(action, -p.max_torque, p.max_torque)
    return torque, 0.001 * pow(torque, 2), 3.0 / (p.m * pow(p.l, 2)) * torque


def swing(p: Parameters, state: State, lean: float, drive: Drive) -> tuple[State, float, bool]:
    """Move the rod. `lean` is the angle that the reward goes by."""
    (angle, spin, _), (torque, effort, motor) = state, drive
    cost = pow(lean, 2) + 0.1 * pow(spin, 2) + effort
    spin = clip(spin + (3 * p.g / (2 * p.l) * sin(angle) + motor) * p.dt, -p.max_speed, p.max_speed)
    return (angle + spin * p.dt, spin, torque), float64(-cost), False


def observation(p: Parameters, state: State) -> tuple[float, float, float]:
    """Show where the rod's end is, and its spin."""
    return cos(state[0]), sin(state[0]), state[1]


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
    transition_by_type={
        np.float32: transition,
        np.float64: transition_for_float64,
        float: transition_for_float64,
    },
)
