"""What the caller has changed in one worker's envs, as commands that a replacement runs again.

A method may write a file, or depend on the episode. So it is not called again, and its effect is
kept as the values that it assigned, or else as a checkpoint: a snapshot of the envs.
"""

import pickle
from collections.abc import Hashable
from typing import Any

from gymcore.vector.block import EnvBlock
from gymcore.vector.distributed.changes import Change, assign

_CHECKPOINT = "checkpoint"


def replay(message: bytes, block: EnvBlock) -> None:
    """Run an entry of a journal, which is a pickled call of a method of `block`, or of `assign`."""
    method, *arguments = pickle.loads(message)
    if method == "assign":
        assign(block, *arguments)
    else:
        getattr(block, method)(*arguments[:3])  # without a call's `is_watched`


class Journal:
    """Each entry replaces the earlier one with its key, and goes to the end."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, bytes] = {}
        # What the entries lack. The next checkpoint supplies the first, and nothing the second.
        self._missing: str | None = None
        self._missing_for_good: str | None = None

    @property
    def entries(self) -> list[bytes]:
        """The commands, in their order."""
        return list(self._entries.values())

    @property
    def missing(self) -> str | None:
        """Why the entries would not give new envs the parameters of the old ones, if so."""
        return self._missing_for_good or self._missing

    def _add(self, key: Hashable, entry: bytes) -> None:
        self._entries.pop(key, None)
        self._entries[key] = entry

    def note_attribute(self, name: str, message: bytes) -> None:
        """Note a `set_attr`."""
        if name not in ("np_random", "state"):  # these belong to the episode that will be lost
            self._add(("set_attr", name), message)

    def note_checkpoint(self, message: bytes) -> None:
        """Note the envs' whole state, as a `load`."""
        self._add(_CHECKPOINT, message)
        self._missing = None

    def note_unanswered(self, name: str) -> None:
        """Note a `call` that was begun, and whose outcome will never be known."""
        self._missing = f"call({name!r}) was interrupted, so its effect is unknown"

    def note_call(
        self, name: str, first: Any, message: bytes, change: Change, results: list[Any] | None
    ) -> None:
        """Note a call with the `first` argument, whose `results` are None if it raised."""
        # Only these two, which are gymcore's own, are known to be safe to call again.
        if results is not None and name == "set_wrapper_attr":
            return self.note_attribute(str(first), message)
        if results is not None and name == "sum_info":
            return self._add((name, str(first)), message)
        if change.checkpoint is not None:
            self.note_checkpoint(change.checkpoint)
        for place, assignment in (change.assignments or {}).items():
            self._add(place, assignment)
        is_getter = name.startswith("get_")
        if change.variable is not None and not is_getter:  # which may fill a cache
            self._missing_for_good = (
                f"call({name!r}) has changed {change.variable}, which is outside them. Keep that "
                "in an attribute of each env, or use set_attr with a property"
            )
        # A method that returns nothing is called for its effect, which may be out of sight.
        is_command = results is not None and all(each is None for each in results)
        may_have_changed = (is_command and not is_getter) or name.startswith("set_")
        if change.obstacle is not None and (change.is_visible or may_have_changed):
            self._missing = (
                f"call({name!r}) may have changed them, and they have no snapshot. Use set_attr, "
                f"which also works with a property, or mend this: {change.obstacle}"
            )
