"""Creating a file without destroying an earlier one of that name."""

import itertools
import os
from pathlib import Path
from typing import IO

__all__ = ["open_new"]


def open_new(path: str | os.PathLike[str]) -> IO[bytes]:
    """Open a new file for writing bytes, and keep any earlier file under another name.

    An earlier `video.mp4` becomes `video.1.mp4`, or has the next number that is free. Any number
    of threads and processes may ask for one path at once, and each gets a file of its own.

    Args:
        path: The file's name.
    """
    target = Path(path)
    while True:
        try:
            return open(target, "xb")
        except FileExistsError:
            if target.is_dir():
                raise
        spare = _open_numbered(target)
        spare.close()
        try:
            os.replace(target, spare.name)
        except FileNotFoundError:  # another writer has just moved it
            os.unlink(spare.name)
        except PermissionError:  # Windows cannot rename a file that is open
            return open(spare.name, "wb")


def _open_numbered(target: Path) -> IO[bytes]:
    for number in itertools.count(1):
        try:
            return open(target.with_name(f"{target.stem}.{number}{target.suffix}"), "xb")
        except FileExistsError:
            continue
    raise AssertionError
