"""Machine code and its tables on disk.

An entry is one file: a checksum of its name and its contents, and then those contents. What it
holds is run, so it is read only if nobody else can have written it.
"""

import functools
import hashlib
import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from gymcore import logger
from gymcore._internal.files import write_atomically

#: Beyond this, the entries that were used longest ago are deleted.
MAX_BYTES = 256 * 2**20
_SUFFIX, _BLOCK_BYTES = ".kernel", 4096
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# What this process has stored, for which it then needs no folder.
_stored: dict[str, bytes] = {}


def read(key: str) -> bytes | None:
    """Return an entry's contents, or None if it is missing, damaged or not to be trusted."""
    if key in _stored:
        return _stored[key]
    if (path := _path(key)) is None:
        return None
    try:
        with open(path, "rb") as file:
            status, entry = os.fstat(file.fileno()), file.read()
    except OSError:
        return None
    checksum, contents = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    if not _is_private(path, status) or checksum != _checksum(key, contents):
        return None
    with suppress(OSError):  # many disks do not note when a file is read
        os.utime(path, ns=(time.time_ns(), status.st_mtime_ns))
    return contents


def write(key: str, contents: bytes) -> None:
    """Store an entry. A disk that is full or read-only is done without."""
    _stored[key] = contents
    if (path := _path(key)) is not None:
        with suppress(OSError):
            path.unlink(missing_ok=True)  # which may be a link
            write_atomically(
                str(path), lambda file: file.write(_checksum(key, contents) + contents)
            )
            path.chmod(0o644)
            _prune(path.parent)


def _checksum(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()


def _path(key: str) -> Path | None:
    folder = Path(
        os.environ.get("GYMCORE_CACHE_DIR") or platformdirs.user_cache_dir("gymcore", False)
    )
    try:
        folder = Path(os.path.expanduser(folder)).absolute()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        is_private = _is_private(folder, folder.stat())
    except OSError:
        return None
    if not is_private:
        _warn_of(folder)
    return folder / f"{key}{_SUFFIX}" if is_private else None


def _is_private(path: Path, status: os.stat_result) -> bool:
    if sys.platform == "win32":  # where the mode says nothing, and a profile is its user's alone
        return path.resolve().is_relative_to(Path.home().resolve())
    is_ours = status.st_uid in (os.geteuid(), 0)
    return is_ours and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@functools.cache
def _warn_of(folder: Path) -> None:
    logger.warn(
        "%s",
        f"Compiled code is not cached, because other users may be able to write to {folder}. Make "
        "it yours alone, or set GYMCORE_CACHE_DIR to a folder that is",
    )


def _prune(folder: Path) -> None:
    entries = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # another process may be pruning too
            status = path.stat()
            entries.append((status.st_atime_ns, max(status.st_size, _BLOCK_BYTES), path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > MAX_BYTES:
            path.unlink(missing_ok=True)
