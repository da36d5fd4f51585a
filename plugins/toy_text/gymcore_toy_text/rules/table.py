"""Any task that is given as a table of transitions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from gymcore.dynamics import Dynamics
from gymcore.error import InvalidProbability
from gymcore.utils.pickling import pickled_as

#: The observation, the last action (or `NO_ACTION`), and the probability of the last outcome.
State = tuple[int, int, float]
NO_ACTION = -1
#: The rows of `Parameters.starts`.
CHANCES, RUNNING_TOTALS = range(2)
#: How far from one a set of probabilities may add up.
TOLERANCE = 1e-6
_LEAST_TOTAL, _MOST_TOTAL = 1 - TOLERANCE, 1 + TOLERANCE


@pickled_as("gymcore_toy_text:table parameters")
@dataclass
class Parameters:
    """Arrays in a batch. A single env puts the live tables of `gymcore_toy_text.tables` here."""

    #: `transitions[state][action]` has a row (probability, state, reward, terminated) an outcome.
    transitions: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0, 4)))
    #: For each state, the chance of starting there, and the running total of those chances.
    starts: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))


def first_above(totals: Any, draw: float) -> int:
    """Find the first running total above `draw`. What rounding leaves over goes to index 0."""
    low, high = 0, len(totals)
    while low < high:
        middle = (low + high) >> 1
        if totals[middle] > draw:
            high = middle
        else:
            low = middle + 1
    return low if low < len(totals) else 0


def initial(p: Parameters, rng: Generator) -> State:
    """Draw a starting state."""
    return first_above(p.starts[RUNNING_TOTALS], rng.random()), NO_ACTION, 1.0


def transition(
    p: Parameters, state: tuple[Any, ...], action: int, rng: Generator
) -> tuple[State, float, bool]:
    """Draw one of the action's outcomes."""
    outcomes = p.transitions[state[0]][action]
    draw, total, passed = rng.random(), 0.0, 0
    for outcome in outcomes:
        total += outcome[0]
        if total <= draw:
            passed += 1
    if not _LEAST_TOTAL <= total <= _MOST_TOTAL:
        raise InvalidProbability("P: the probabilities for this state and action must add up to 1")
    outcome = outcomes[passed if draw < total else 0]
    return (int(outcome[1]), action, float(outcome[0])), outcome[2], bool(outcome[3])


def observation(p: Parameters, state: tuple[int, ...]) -> int:
    """Show the state's number."""
    return state[0]


def last_probability(p: Parameters, state: tuple[float, ...]) -> float:
    """Show how likely the last outcome was."""
    return state[2]


DYNAMICS = Dynamics(
    parameters=Parameters,
    initial=initial,
    transition=transition,
    observation=observation,
    info={"prob": last_probability},
    reset_info_types={"prob": int},
)
