"""Dietterich's taxi (2000): a table of transitions, and a passenger who may change their mind."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from gymcore.dynamics import Dynamics
from gymcore.utils.pickling import pickled_as
from gymcore_toy_text.rules import table

SOUTH, NORTH, EAST, WEST, PICKUP, DROPOFF = range(6)
SIDE, STANDS = 5, 4
#: The passenger's location while riding. Lower numbers are stands.
ABOARD = STANDS
_PER_SQUARE = (STANDS + 1) * STANDS
STATES = SIDE * SIDE * _PER_SQUARE

#: A `table.State`, whether a change of mind is still to come, and the way the taxi faces.
State = tuple[int, int, float, bool, int]


@pickled_as("gymcore_toy_text:taxi parameters")
@dataclass
class Parameters(table.Parameters):
    """The tables, and the passenger's temper."""

    #: A row for each state, with a 1 for each action that changes it.
    masks: np.ndarray = field(default_factory=lambda: np.empty((0, 6), np.int8))
    fickle_passenger: bool = False
    fickle_probability: float = 0.3


def encode(row: int, column: int, passenger: int, destination: int) -> int:
    """Number a situation."""
    return (row * SIDE + column) * _PER_SQUARE + passenger * STANDS + destination


def decode(number: int) -> tuple[int, int, int, int]:
    """Undo `encode`."""
    square, trip = number // _PER_SQUARE, number % _PER_SQUARE
    return square // SIDE, square % SIDE, trip // STANDS, trip % STANDS


def initial(p: Parameters, rng: Generator) -> State:
    """Draw a situation, and whether this passenger will change their mind."""
    number, action, chance = table.initial(p, rng)
    return number, action, chance, draw_temper(p, rng), SOUTH


def draw_temper(p: Parameters, rng: Generator) -> bool:
    """Draw whether a passenger will change their mind."""
    return p.fickle_passenger and rng.random() < p.fickle_probability


def is_riding(old: tuple[int, ...], new: tuple[int, ...]) -> bool:
    """Tell whether the taxi moves with its passenger, from one decoded state to another."""
    return old[2] == ABOARD and (new[0] != old[0] or new[1] != old[1])


def draw_other(destination: int, stands: int, rng: Generator) -> int:
    """Draw any stand but the present destination."""
    other = int(rng.integers(stands - 1))
    return other + (other >= destination)


def transition(
    p: Parameters, state: State, action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Follow the table. A fickle passenger names another stand when the ride first moves."""
    (number, _, chance), reward, terminated = table.transition(p, state, action, rng)
    before, _, _, fickle, heading = state
    if fickle and p.fickle_passenger:
        old, new = decode(before), decode(number)
        if is_riding(old, new):
            number = encode(new[0], new[1], new[2], draw_other(old[3], STANDS, rng))
            fickle = False
    heading = action if action < PICKUP else heading
    return (number, action, chance, fickle, heading), reward, terminated


def action_mask(p: Parameters, state: State) -> Any:
    """Show which actions would change the situation."""
    return p.masks[state[0]]


DYNAMICS = Dynamics(
    parameters=Parameters,
    initial=initial,
    transition=transition,
    observation=table.observation,
    info={"prob": table.last_probability, "action_mask": action_mask},
)
