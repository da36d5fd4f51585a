"""What the caller has changed in one worker's envs, as commands that a replacement runs again.

A method may write a file, or depend on the episode. So it is not called again, and its effect is
kept as the values that it assigned, or else as a checkpoint: a snapshot of the envs. Setters are
called again too, as they may reach what no snapshot holds, such as a simulator or a global.
"""

import pickle
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

from gymcore.vector.block import EnvBlock
from gymcore.vector.distributed.changes import Change, assign

#: The limits on the setter calls that no checkpoint replaces.
MAX_CALLS, MAX_BYTES = 1000, 2**26
_CHECKPOINT = "checkpoint"


class Entry(NamedTuple):
    """A pickled call of one of `EnvBlock`'s methods, or of `assign`."""

    message: bytes
    #: True for a setter whose effect a snapshot holds too, and which a new env may refuse.
    may_fail: bool = False

    def run(self, block: EnvBlock) -> None:
        """Make the call."""
        method, *arguments = pickle.loads(self.message)
        with suppress(*[Exception] * self.may_fail):
            if method == "assign":
                assign(block, *arguments)
            else:
                getattr(block, method)(*arguments[:3])  # without a call's `is_watched`


class Journal:
    """Each entry replaces the earlier one with its key, and goes to the end."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, Entry] = {}
        # The name in each entry whose key is its whole message, and those messages' total size.
        self._distinct: dict[bytes, str] = {}
        self._size = 0
        self._kept_setters = set[str]()
        # What the entries lack. The next checkpoint supplies the first, and nothing the second.
        self._gap: str | None = None
        self._overflow: str | None = None

    @property
    def entries(self) -> list[Entry]:
        """The commands, in their order."""
        return list(self._entries.values())

    @property
    def gap(self) -> str | None:
        """Why the entries would not give new envs the parameters of the old ones, if so."""
        return self._overflow or self._gap

    def _add(self, key: Hashable, entry: Entry) -> None:
        self._entries.pop(key, None)
        self._entries[key] = entry

    def note_attribute(self, name: str, message: bytes) -> None:
        """Note a `set_attr`."""
        if name not in ("np_random", "state"):  # these belong to the episode that will be lost
            self._add(("set_attr", name), Entry(message))

    def note_checkpoint(self, message: bytes) -> None:
        """Note the envs' whole state, as a `load`."""
        self._add(_CHECKPOINT, Entry(message))
        self._gap = None

    def note_unanswered(self, name: str) -> None:
        """Note a `call` that was begun, and whose outcome will never be known."""
        self._gap = f"call({name!r}) was interrupted, so its effect is unknown"

    def note_call(
        self, name: str, first: Any, message: bytes, change: Change, results: list[Any] | None
    ) -> None:
        """Note a call with the `first` argument, whose `results` are None if it raised."""
        is_setter = results is not None and (name.startswith("set_") or name == "sum_info")
        if is_setter:
            self._note_setter(name, first, message, change)
        if change.checkpoint is not None:
            self.note_checkpoint(change.checkpoint)
        elif change.assignments is not None:
            for place, assignment in change.assignments.items():
                self._add(place, Entry(assignment))
        elif change.obstacle is not None and not is_setter:
            # A method that returns nothing is called for its effect, which may be out of sight.
            is_command = results is not None and all(each is None for each in results)
            if change.is_visible or (is_command and not name.startswith("get_")):
                self._gap = (
                    f"call({name!r}) may have changed them, and they have no snapshot. Use "
                    f'set_attr or a method whose name begins with "set_", or mend this: '
                    f"{change.obstacle}"
                )

    def _note_setter(self, name: str, first: Any, message: bytes, change: Change) -> None:
        entry = Entry(message, may_fail=change.obstacle is None)
        is_kept = change.checkpoint is not None or change.assignments is not None
        if is_kept:
            self._kept_setters.add(name)
        if name == "set_wrapper_attr" and isinstance(first, str):
            self._add((name, first), entry)
        elif is_kept and change.is_visible:
            self._add((name,), entry)
        else:
            self._add(message, entry)
            self._size += 0 if self._distinct.pop(message, None) else len(message)
            self._distinct[message] = name
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        while len(self._distinct) > MAX_CALLS or (self._size > MAX_BYTES and self._distinct):
            name = self._distinct.pop(message := next(iter(self._distinct)))
            entry = self._entries.pop(message)
            self._size -= len(message)
            if not entry.may_fail or name not in self._kept_setters:
                self._overflow = (
                    f"no snapshot holds the effect of call({name!r}), and such calls are kept only "
                    f"up to {MAX_CALLS} different ones or {MAX_BYTES >> 20} MB. Use set_attr"
                )
