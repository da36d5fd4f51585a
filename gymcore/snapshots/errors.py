"""What stops a pass. `snapshot` and `restore` turn each into a `SnapshotError`."""

from typing import Any

from gymcore._internal.checks import describe


class Uncapturable(Exception):
    """A value is no plain data. `path` grows as this passes out through its containers."""

    def __init__(self, value: Any, is_final: bool = False) -> None:
        #: The value, unless it has been tried as an object of no known kind too.
        self.value = None if is_final else value
        self.kind, self.path = type(value), ""
        #: The class whose attribute the path starts at.
        self.owner: type | None = None


class EngineInside(Exception):
    """An env uses an object in an argument or a closure, which can be neither saved nor checked."""

    def __init__(self, value: Any) -> None:
        self.kind = type(value)


class Mismatch(Exception):
    """The target cannot take the snapshot. `path` grows as this passes out through attributes."""

    path = ""


def missing_object(what: str, now: Any) -> Mismatch:
    """Return the error that the target has `now` where it needs `what`."""
    return Mismatch(
        f"the snapshot's env had {what} here, and this has {describe(now)}. Build it the same "
        "way, and reset() it first if that is what creates the object"
    )
