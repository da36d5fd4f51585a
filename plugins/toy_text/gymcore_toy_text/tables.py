"""`P` and `initial_state_distrib` in the shape that the rules index.

A single env's rules read the user's own objects through these classes, so every edit counts and
there is no copy to go stale. A compiled batch takes its arrays from their `__array__`.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gymcore.error import DynamicsError, InvalidProbability, InvalidType, InvalidValue
from gymcore.utils.arguments import mismatch
from gymcore.utils.pickling import pickled_as
from gymcore_toy_text import checks
from gymcore_toy_text.rules.table import CHANCES, TOLERANCE

#: The probability, the next state, the reward, and whether the episode terminates.
Outcome = tuple[float, int, float, bool]
#: `P[state][action]` lists the outcomes.
Table = dict[int, dict[int, list[Outcome]]]

_NO_STATE = -1
_PADDING = (0.0, _NO_STATE, 0.0, False)
_CONTAINERS = (Mapping, list, tuple, np.ndarray)


@dataclass(eq=False, init=False, repr=False)  # which makes it plain data to a snapshot
class _Live:
    """A table that follows `source`, the object that the user holds."""

    source: Any

    def pack(self) -> np.ndarray:
        """Check the whole table, and return it as an array."""
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        try:
            return np.asarray(self.pack(), dtype)
        except InvalidValue as cause:  # callers take a ValueError to mean "not an array at all"
            raise DynamicsError(f"the table cannot be compiled: {cause}") from cause

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return False
        with suppress(ValueError):  # which arrays raise
            if self.source is other.source or (self.source == other.source) is True:
                return True
        return np.array_equal(np.asarray(self), np.asarray(other))


@pickled_as("gymcore_toy_text:transitions")
class Transitions(_Live):
    """Follows `P`. It is checked where it is used, because people fill it in after assigning it."""

    def __init__(self, source: Any) -> None:
        if not isinstance(source, _CONTAINERS):
            expected = "a dict with a list of outcomes at P[state][action]"
            raise InvalidType(mismatch("P", expected, source))
        self.source = source

    @classmethod
    def unpack(cls, array: np.ndarray) -> Self:
        """Undo `pack`."""

        def outcomes(rows: list[list[float]]) -> list[Outcome]:
            return [
                (chance, int(state), reward, bool(ends))
                for chance, state, reward, ends in rows
                if state != _NO_STATE
            ]

        return cls(dict(enumerate(dict(enumerate(map(outcomes, row))) for row in array.tolist())))

    def __getitem__(self, state: int) -> Any:
        try:
            return self.source[state]
        except LookupError:
            raise InvalidValue(f"P has no entry for state {state}") from None

    def pack(self) -> np.ndarray:
        """Return an array by state, action and outcome, with short lists of outcomes padded."""
        states = [self[state] for state in range(len(self.source))]
        actions = max((len(row) for row in states if isinstance(row, _CONTAINERS)), default=0)
        if not actions:
            raise InvalidValue(mismatch("P", "actions for each state", self.source))
        with suppress(LookupError, TypeError, ValueError):
            array = _padded([row[action] for row in states for action in range(actions)])
            if _is_sound(array, len(states)):
                return array.reshape(len(states), actions, -1, 4)
        # Far slower, but it names a fault, and reads any type of number.
        lists = [self._checked(s, a) for s in range(len(states)) for a in range(actions)]
        plain = [[tuple(map(float, outcome)) for outcome in outcomes] for outcomes in lists]
        return _padded(plain).reshape(len(states), actions, -1, 4)

    def tolist(self) -> list[list[list[Outcome]]]:
        """Check the whole table, and return it by state and action, with the user's own numbers."""
        states, actions, *_ = np.asarray(self).shape
        return [
            [[(p, s, r, t) for p, s, r, t in self[state][action]] for action in range(actions)]
            for state in range(states)
        ]

    def _checked(self, state: int, action: int) -> list[Outcome]:
        name = f"P[{state}][{action}]"
        try:
            outcomes = [(p, s, float(r), bool(t)) for p, s, r, t in self.source[state][action]]
        except (LookupError, TypeError, ValueError) as cause:
            raise InvalidValue(
                f"{name}: expected a list of (probability, next state, reward, terminated)"
            ) from cause
        total = sum(checks.probability(name, outcome[0]) for outcome in outcomes)
        if abs(total - 1) > TOLERANCE:
            raise InvalidProbability(mismatch(name, "probabilities adding up to 1", total))
        for _, target, _, _ in outcomes:
            if target not in range(len(self.source)):
                raise InvalidValue(mismatch(name, "a next state that is in P", target))
        return outcomes


def _padded(lists: list[Any]) -> np.ndarray:
    """Return lists of outcomes as one array, or raise if they hold anything but numbers."""
    counts = np.array([len(outcomes) for outcomes in lists])
    rows = np.array([outcome for outcomes in lists for outcome in outcomes])
    rows = rows.astype(float, casting="safe").reshape(counts.sum(), 4)
    if (rows[:, 1] < 0).any():
        raise ValueError("a next state is negative, as only padding may be")
    array = np.full((len(lists), counts.max(), 4), _PADDING)
    array[np.arange(counts.max()) < counts[:, None]] = rows
    return array


def _is_sound(array: np.ndarray, states: int) -> bool:
    chances, targets, _, ends = np.moveaxis(array, -1, 0)
    return bool(
        np.all((chances >= 0) & (chances <= 1) & (targets < states) & (targets == targets.round()))
        and np.all(abs(chances.sum(1) - 1) <= TOLERANCE)
        and np.isin(ends, (0, 1)).all()
    )


@pickled_as("gymcore_toy_text:starts")
class Starts(_Live):
    """Follows `initial_state_distrib`, and works out its running totals when it has changed."""

    def __init__(self, source: Any) -> None:
        if not isinstance(source, list | tuple | np.ndarray):
            raise InvalidType(mismatch("initial_state_distrib", "an array", source))
        self.source = source
        self._seen: bytes | None = None
        self._rows: list[list[float]] = []

    @classmethod
    def unpack(cls, array: np.ndarray) -> Self:
        """Undo `pack`."""
        return cls(array[CHANCES])

    def __getitem__(self, row: int) -> list[float]:
        contents = np.asarray(self.source).tobytes()
        if contents != self._seen:
            self._rows, self._seen = self.pack().tolist(), contents
        return self._rows[row]

    def pack(self) -> np.ndarray:
        """Return the chances and their running totals."""
        chances = np.asarray(self.source)
        is_row = chances.ndim == 1 and chances.dtype.kind in "biuf"
        if not (is_row and np.all(chances >= 0) and abs(chances.sum() - 1) <= TOLERANCE):
            expected = "a probability for each state, adding up to 1"
            raise InvalidProbability(mismatch("initial_state_distrib", expected, chances))
        return np.array([chances, chances.cumsum()], float)
