"""The mountain car with a throttle, and a price on using it."""

from dataclasses import dataclass
from math import cos, pow

import numpy as np
from numpy.random import Generator

from gymcore.dynamics import Dynamics, clip, round32
from gymcore.utils.pickling import pickled_as
from gymcore_classic_control.rules import mountain_car
from gymcore_classic_control.rules.mountain_car import Options, Valley

#: Position, velocity, and whether they are float32, as they are from the first step on.
State = tuple[float, float, bool]
GRAVITY = 0.0025


@pickled_as("gymcore_classic_control:continuous_mountain_car parameters")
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
    """Apply a float32 throttle. Its cost is taken before it is clipped."""
    position, speed, narrow = state
    throttle = action[0]
    if round32(p.min_action) <= throttle <= round32(p.max_action):
        gain = round32(round32(throttle * round32(p.power)) - round32(pull(state)))
    else:  # the bound takes the action's place, and is a Python float
        gain = fit(wide_gain(p, state, throttle), narrow)
    return move(p, position, speed + gain, narrow, throttle * throttle)


def transition_for_float(
    p: Parameters, state: State, action: tuple[float], rng: Generator
) -> tuple[State, float, bool]:
    """Apply a Python float, which takes on the state's precision."""
    position, speed, narrow = state
    gain = fit(wide_gain(p, state, action[0]), narrow)
    return move(p, position, speed + gain, narrow, pow(action[0], 2))


def transition_for_float64(
    p: Parameters, state: State, action: tuple[float], rng: Generator
) -> tuple[State, float, bool]:
    """Apply a float64, which widens the state unless it or the speed is clipped."""
    speed = state[1] + wide_gain(p, state, action[0])
    if not p.min_action <= action[0] <= p.max_action:
        return transition_for_float(p, state, action, rng)
    return move(p, state[0], speed, state[2] and abs(speed) > p.max_speed, pow(action[0], 2))


def pull(state: State) -> float:
    """Return what the slope takes from the velocity."""
    return GRAVITY * cos(fit(3 * state[0], state[2]))


def wide_gain(p: Parameters, state: State, throttle: float) -> float:
    """Return the change in velocity, in float64."""
    return clip(throttle, p.min_action, p.max_action) * p.power - pull(state)


def move(
    p: Parameters, position: float, speed: float, narrow: bool, effort: float
) -> tuple[State, float, bool]:
    """Drive on at a new velocity, within the limits."""
    top_speed, wall, end = p.max_speed, p.min_position, p.max_position
    goal, goal_speed = p.goal_position, p.goal_velocity
    if narrow:
        speed, top_speed = round32(speed), round32(top_speed)
        wall, end = round32(wall), round32(end)
        goal, goal_speed = round32(goal), round32(goal_speed)
    speed = clip(speed, -top_speed, top_speed)
    position = clip(fit(position + speed, narrow), wall, end)
    if position == wall and speed < 0:
        speed = 0.0
    arrived = position >= goal and speed >= goal_speed
    reward = (100.0 if arrived else 0.0) - effort * 0.1
    if not narrow:
        position, speed = round32(position), round32(speed)
    return (position, speed, True), reward, arrived


def observation(p: Parameters, state: State) -> tuple[float, float]:
    """Show the position and the velocity."""
    return state[:2]


DYNAMICS = Dynamics(
    parameters=Parameters,
    options=Options,
    initial=initial,
    transition=transition,
    observation=observation,
    transition_by_type={
        np.float32: transition,
        np.float64: transition_for_float64,
        float: transition_for_float,
    },
)
