"""Replacing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO


def write_atomically(path: str, write: Callable[[IO[bytes]], object]) -> None:
    """Let `write` fill a new file beside `path`, and rename that once it is safely on disk."""
    target = Path(os.path.realpath(path))  # a link stays a link
    partial = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(OSError):
                shutil.copymode(target, partial)
            write(file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError) and error.errno:
            raise type(error)(error.errno, error.strerror, path) from None
        raise
    with suppress(OSError):  # not every system can do this, which makes the new name last
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
