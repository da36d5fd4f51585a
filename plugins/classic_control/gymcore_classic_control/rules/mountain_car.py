"""A car in a valley that has to swing its way out, after Moore (1990)."""

from dataclasses import dataclass
from math import cos

from numpy.random import Generator

from gymcore.dynamics import Dynamics, clip
from gymcore.utils.pickling import pickled_as
from gymcore_classic_control.rules.start import StartRange

#: Position and velocity.
State = tuple[float, float]


@dataclass(frozen=True)
class Valley:
    """The parameters of both cars."""

    min_position: float = -1.2
    max_position: float = 0.6
    max_speed: float = 0.07
    goal_position: float = 0.5
    goal_velocity: float = 0.0


@pickled_as("gymcore_classic_control:mountain_car parameters")
@dataclass(frozen=True)
class Parameters(Valley):
    """Both are changes in velocity a step."""

    force: float = 0.001
    gravity: float = 0.0025


@dataclass(frozen=True)
class Options(StartRange):
    """The range of the first position."""

    low: float = -0.6
    high: float = -0.4


def initial(p: Valley, rng: Generator, options: Options) -> State:
    """Start at rest near the bottom."""
    return rng.uniform(options.low, options.high), 0.0


def transition(
    p: Parameters, state: State, action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Drive left (0), coast (1) or drive right (2). The left end is a wall."""
    position, speed = state
    gain = (action - 1) * p.force - cos(3 * position) * p.gravity
    speed = clip(speed + gain, -p.max_speed, p.max_speed)
    position = clip(position + speed, p.min_position, p.max_position)
    if position == p.min_position and speed < 0:
        speed = 0.0
    return (position, speed), -1.0, position >= p.goal_position and speed >= p.goal_velocity


def observation(p: Parameters, state: State) -> State:
    """Show the whole state."""
    return state


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
)
