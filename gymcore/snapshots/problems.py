"""What stops a pass. `snapshot` and `restore` turn each into a `SnapshotError`."""

from typing import Any

from gymcore._checks import describe


class Uncapturable(Exception):
    """A value is no plain data. `path` grows as this passes out through its containers."""

    def __init__(self, value: Any) -> None:
        self.kind, self.path = type(value), ""
        #: The class whose attribute the path starts at.
        self.owner: type | None = None


class Misfit(Exception):
    """The target cannot take the snapshot. `path` grows as this passes out through attributes."""

    path = ""


def lacking(what: str, now: Any) -> Misfit:
    """Return the complaint that the target has `now` where it needs `what`."""
    return Misfit(
        f"the snapshot's env had {what} here, and this has {describe(now)}. Build it the same "
        "way, and reset() it first if that is what creates the object"
    )
