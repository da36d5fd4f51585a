"""The value that `snapshot` returns."""

import os
from typing import IO, Any

from gymcore.snapshots import files
from gymcore.snapshots.identity import describe_stack
from gymcore.snapshots.tree import Tree
from gymcore.utils.pickling import pickled_as

_MAX_BYTES = 2**32


@pickled_as("gymcore:Snapshot")
class Snapshot(Tree):
    """An env's state at one moment. It never changes, so it can be restored any number of times.

    Get one from `snapshot`, `load` or `from_bytes`. It pickles, and is itself plain data.
    """

    __slots__ = ()

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the snapshot to a file.

        If writing to a path fails or is killed, an earlier file there stays whole.

        Args:
            path: A path, or an open binary file, which stays open.
        """
        files.save(self, path)

    @staticmethod
    def load(
        path: str | os.PathLike[str] | IO[bytes], *, max_bytes: int = _MAX_BYTES
    ) -> "Snapshot":
        """Return the snapshot in a file. Reading it imports nothing and runs no code from it.

        Args:
            path: A path, or an open binary file, whose remainder is read.
            max_bytes: The largest size that the snapshot may unpack to.

        Raises:
            SnapshotError: The file is damaged, too large, or of a newer format.
        """
        return files.load(Snapshot, path, max_bytes)

    def to_bytes(self) -> bytes:
        """Return what `save` would write, for a checkpoint that holds other things too."""
        return files.to_bytes(self)

    @staticmethod
    def from_bytes(
        data: bytes | bytearray | memoryview, *, max_bytes: int = _MAX_BYTES
    ) -> "Snapshot":
        """Return the snapshot in some bytes, with the same checks as `load`.

        Args:
            data: The result of `to_bytes`.
            max_bytes: The largest size that the snapshot may unpack to.

        Raises:
            SnapshotError: The data is damaged, too large, or of a newer format.
        """
        return files.from_bytes(Snapshot, data, max_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self._layers, self._buffers, None, self._is_from_file)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Snapshot":
        return self

    def __repr__(self) -> str:
        return f"<Snapshot of {describe_stack(self._layers)}>"
