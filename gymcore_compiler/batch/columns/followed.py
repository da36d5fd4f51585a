"""Following the edits to objects of which the envs hold only a copy."""

import dataclasses
import pickle
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore.utils.data import same_data
from gymcore_compiler.batch.references import is_held_elsewhere

# Finding out that nobody holds a table any more takes as long as many looks at its contents.
_STEPS_BETWEEN_CHECKS = 256


@dataclasses.dataclass
class _Entry:
    #: An object for each env, or one for all.
    values: list[Any]
    #: What was in them when the columns last took them, or None if that is not known.
    contents: Any
    #: Where to find each different object, if some envs share one.
    places: list[int] | None = None
    is_held: bool = True


def _contents_of(values: list[Any], places: list[int] | None = None) -> Any:
    if places is not None:
        values = [values[index] for index in places]
    try:
        data = b"".join(values)  # the quickest way to read many small arrays
    except (TypeError, ValueError, BufferError):
        return pickle.dumps(values)
    return data, [(x.shape, x.dtype) for x in values if type(x) is np.ndarray]


class Followed:
    """The states that `get_attr` has returned, and the tables that `set_attr` was given.

    As on a single env, an edit to a state counts up to the next step, and one to a table for as
    long as the env has that table.
    """

    def __init__(self) -> None:
        self._states: dict[str, _Entry] = {}
        self._tables: dict[str, _Entry] = {}
        self._steps = 0

    def __bool__(self) -> bool:
        return bool(self._states) or any(entry.is_held for entry in self._tables.values())

    @property
    def states(self) -> dict[str, list[Any]]:
        """Each env's object, by the name of its `StateView`."""
        return {name: entry.values for name, entry in self._states.items()}

    @property
    def tables(self) -> dict[str, list[Any]]:
        """Each env's object, or one for all, by the name of its attribute."""
        return {name: entry.values for name, entry in self._tables.items()}

    def add_state(self, name: str, values: list[Any]) -> None:
        """Follow the values of a `StateView`."""
        self._states[name] = _Entry(values, _contents_of(values))

    @property
    def shared_tables(self) -> dict[str, list[Any]]:
        """Those of the `tables` of which one object may be in several places."""
        places = Counter(id(x) for values in self.tables.values() for x in values)
        return {
            name: values
            for name, values in self.tables.items()
            if len(values) == 1 or any(places[id(x)] > 1 for x in values)
        }

    @property
    def share_parts(self) -> bool:
        """Whether any of the `tables` has a row, or memory, that is in another place too."""
        whole = list({id(x): x for values in self.tables.values() for x in values}.values())
        graph = ObjectGraph([whole], lambda _: False)
        return sum(map(len, graph.children.values())) >= len(graph.objects)

    def add_table(self, name: str, values: list[Any], is_written: bool = True) -> None:
        """Follow the values of another attribute, which the columns have if it `is_written`."""
        each = list({id(value): index for index, value in enumerate(values)}.values())
        values = values[:1] if len(each) == 1 else values
        places = each if len(each) < len(values) else None
        self._tables[name] = _Entry(
            values, _contents_of(values, places) if is_written else None, places
        )

    def forget(self, name: str) -> None:
        """Stop following an attribute."""
        self._states.pop(name, None)
        self._tables.pop(name, None)

    def forget_states(self) -> None:
        """Stop following the states."""
        self._states.clear()

    def write_edits(self, write: Callable[[str, list[Any]], None]) -> None:
        """Call `write` with the name and the values of each attribute that has been edited."""
        for name, entry in [*self._tables.items(), *self._states.items()]:
            if (
                entry.is_held
                and (contents := _contents_of(entry.values, entry.places)) != entry.contents
            ):
                write(name, entry.values)
                entry.contents = contents

    def renew_states(self, read: Callable[[str], list[Any]], reset: Any = None) -> None:
        """Replace the objects of the envs that have been `reset`, or changed in another way."""
        for name, values in self.states.items():
            are_new = [False] * len(values) if reset is None else reset
            each = zip(values, read(name), are_new, strict=True)
            self.add_state(
                name, [y if is_new or not same_data(x, y) else x for x, y, is_new in each]
            )

    def note_step(self) -> None:
        """Forget the states, and from time to time look for tables that nobody can edit now."""
        self._states.clear()
        if not self._steps % _STEPS_BETWEEN_CHECKS:
            for entry in self._tables.values():
                entry.is_held = entry.is_held and is_held_elsewhere(entry.values, lambda _: False)
        self._steps += 1
