"""Compiling a batch again: saying why, and not for each new value of a number."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gymcore import logger
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Change, Key
from gymcore_compiler.runtime.deferred import LogLevel
from gymcore_compiler.runtime.metadata import NotCompiled

T = TypeVar("T")


def announce(message: str) -> None:
    """Warn of something that changes no result. So it is only shown, even if warnings raise."""
    try:
        logger.warn("%s", message)
    except UserWarning as warning:
        warnings.showwarning(warning, UserWarning, __file__, 0)


def reason_for(error: Exception) -> str:
    """Return what a refusal says, without its advice to use the sync backend."""
    return str(error).partition("\nTo run it uncompiled")[0]


class Recompiles:
    """What one batch has learnt from the changes to its env's code and globals."""

    def __init__(self) -> None:
        #: Why the next kernel is needed.
        self.cause: str | None = None
        self._announced: set[str] = set()
        # Each key has its namespace, whose id must not be used again.
        self._varying: dict[Key, Any] = {}
        self._new: dict[Key, Any] = {}
        self._needed_known: dict[Key, Any] = {}

    @property
    def varying(self) -> frozenset[Key]:
        """The numbers that the latest kernel reads at run time."""
        return frozenset(self._varying)

    def note_changes(self, changes: Sequence[Change]) -> None:
        """Have the next kernel read the numbers among these at run time."""
        self.cause = f"{changes[0]} has changed"
        for change in changes:
            key, is_number = (id(change.namespace), change.name), types.number_type(change.value)
            is_level = isinstance(change.namespace, LogLevel)  # which leaves calls out
            if is_number and not is_level and key not in self._needed_known:
                self._new = self._new | {key: change.namespace}

    def compile(self, build: Callable[[frozenset[Key]], T]) -> T:
        """Return `build(varying)`, with as many numbers varying as the code allows."""
        wanted = self._varying | self._new
        *choices, last = dict.fromkeys(map(frozenset, (wanted, self._varying, ())))
        for varying in (*choices, last):
            try:
                result = build(varying)
                break
            except NotCompiled:
                if varying is last:
                    raise
        self._needed_known = self._needed_known | {k: wanted[k] for k in wanted.keys() - varying}
        self._varying, self._new = {key: wanted[key] for key in varying}, {}
        return result

    def note_kernel(self, name: str, is_new: bool, otherwise: str) -> None:
        """Announce a kernel that replaces another, once for each cause."""
        cause, self.cause = self.cause or otherwise, None
        if is_new and cause not in self._announced:
            self._announced.add(cause)
            announce(f"{name} has been compiled again, because {cause}")
