"""The mountain car with a throttle, and a price on using it."""

from dataclasses import dataclass
from math import cos

from numpy.random import Generator

from gymcore.dynamics import Dynamics, clip, round32
from gymcore_classic_control.rules import mountain_car
from gymcore_classic_control.rules.mountain_car import Options, Valley

#: Position, velocity, and whether they are float32, as they are from the first step on.
State = tuple[float, float, bool]
GRAVITY = 0.0025


@dataclass(frozen=True)
class Parameters(Valley):
    """`power` is the change in velocity a step at full throttle."""

    goal_position: float = 0.45
    min_action: float = -1.0
    max_action: float = 1.0
    power: float = 0.0015


def initial(p: Parameters, rng: Generator, options: Options) -> State:
    """Start at rest near the bottom."""
    position, speed = mountain_car.initial(p, rng, options)
    return position, speed, False


def fit(x: float, narrow: bool) -> float:
    """Round to the precision that the state has."""
    return round32(x) if narrow else x


def transition(
    p: Parameters, state: State, action: tuple[float], rng: Generator
) -> tuple[State, float, bool]:
    """Apply the throttle. Its cost is taken before it is clipped."""
    position, speed, narrow = state
    throttle, pull = action[0], GRAVITY * cos(fit(3 * position, narrow))
    if round32(p.min_action) <= throttle <= round32(p.max_action):
        gain = round32(round32(throttle * round32(p.power)) - round32(pull))
    else:  # the bound takes the action's place, and is float64
        gain = fit(clip(throttle, p.min_action, p.max_action) * p.power - pull, narrow)
    top_speed, wall = fit(p.max_speed, narrow), fit(p.min_position, narrow)
    speed = clip(fit(speed + gain, narrow), -top_speed, top_speed)
    position = clip(fit(position + speed, narrow), wall, fit(p.max_position, narrow))
    if position == wall and speed < 0:
        speed = 0.0
    arrived = position >= fit(p.goal_position, narrow) and speed >= fit(p.goal_velocity, narrow)
    reward = (100.0 if arrived else 0.0) - throttle * throttle * 0.1
    return (round32(position), round32(speed), True), reward, arrived


def observation(p: Parameters, state: State) -> tuple[float, float]:
    """Show the position and the velocity."""
    return state[:2]


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
)
