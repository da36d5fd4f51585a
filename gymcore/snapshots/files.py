"""Snapshot files: a zip of JSON and raw bytes, written atomically and validated when read."""

import io
import json
import os
import struct
import zipfile
import zlib
from typing import IO, Any, TypeVar

from gymcore._internal.checks import describe, is_integer, require_integer, require_type
from gymcore._internal.files import write_atomically
from gymcore.error import InvalidType, SnapshotError
from gymcore.snapshots import codec
from gymcore.snapshots.tree import Tree

T = TypeVar("T", bound=Tree)
File = str | os.PathLike[str] | IO[bytes]
FORMAT, VERSION = "gymcore-snapshot", 3
_HEADER, _TREE, _DATA = "format.json", "state.json", "data.bin"
_MAX_HEADER_BYTES = 4096
_CHUNK_BYTES = 2**20
# Parsed JSON takes many times the room of its text, so it counts for more against the limit.
_TREE_WEIGHT = 8
_READ_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, OSError),
    *(ArithmeticError, AttributeError, LookupError, RuntimeError, SyntaxError, TypeError),
    *(ValueError, Warning),
)


def _require_binary(file: Any, method: str) -> None:
    if isinstance(file, io.TextIOBase):
        mode = f"{method[0]}b"
        raise InvalidType(f"path: expected a binary file, found a text file: open it with {mode!r}")
    if not hasattr(file, method):
        raise InvalidType(f"path: expected a path or a binary file, found {describe(file)}")


def to_bytes(snapshot: Tree) -> bytes:
    """Return the contents of a file."""
    buffer = io.BytesIO()
    _write(buffer, snapshot)
    return buffer.getvalue()


def save(snapshot: Tree, file: File) -> None:
    """Write to a path or to an open file."""
    if isinstance(file, str | bytes | os.PathLike):
        write_atomically(os.fsdecode(file), lambda opened: _write(opened, snapshot))
        return
    _require_binary(file, "write")
    # Not `zipfile` on the file itself: that seeks, which appending and compressed files mishandle.
    data = to_bytes(snapshot)
    written = file.write(data)
    while isinstance(file, io.RawIOBase) and written < len(data):  # which may take only a part
        written += file.write(memoryview(data)[written:])


def _write(file: IO[bytes], snapshot: Tree) -> None:
    writer = codec.Writer(snapshot)
    tree = json.dumps(writer.json, allow_nan=False, separators=(",", ":"))
    with zipfile.ZipFile(file, "w") as archive:
        header = json.dumps({"format": FORMAT, "version": writer.version})
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        archive.writestr(zipfile.ZipInfo(_TREE), tree, zipfile.ZIP_DEFLATED, 1)
        with archive.open(zipfile.ZipInfo(_DATA), "w", force_zip64=True) as data:
            for chunk in writer.chunks:
                data.write(chunk)


def load(cls: type[T], file: File, max_bytes: int) -> T:
    """Read a path or an open file. Whatever is wrong with its contents raises `SnapshotError`."""
    require_integer("max_bytes", max_bytes, 1)
    if isinstance(file, bytes) and 0 in file:  # so it is no path
        raise InvalidType("path: expected a path or a file, found bytes: use Snapshot.from_bytes")
    if isinstance(file, str | bytes | os.PathLike):
        with open(file, "rb") as opened:
            return _unzip(cls, opened, os.fsdecode(file), max_bytes)
    _require_binary(file, "read")
    name = name if isinstance(name := getattr(file, "name", None), str) and name else "the file"
    # A zip is read from its end, and a stream cannot seek.
    buffer = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        buffer.write(chunk)
        if buffer.tell() > max_bytes + _MAX_HEADER_BYTES:
            raise SnapshotError(
                f"{name} is over {max_bytes:,} bytes. If you trust it, raise max_bytes"
            )
    if not buffer.tell():
        raise SnapshotError(
            f"{name} has nothing left to read. If you have just written it, seek(0)"
        )
    return _unzip(cls, buffer, name, max_bytes)


def from_bytes(cls: type[T], data: bytes | bytearray | memoryview, max_bytes: int) -> T:
    """Read the contents of a file."""
    require_type("data", data, (bytes, bytearray, memoryview), "the bytes from to_bytes()")
    require_integer("max_bytes", max_bytes, 1)
    return _unzip(cls, io.BytesIO(data), "the data", max_bytes)


def _unzip(cls: type[T], file: IO[bytes], name: str, max_bytes: int) -> T:
    try:
        with zipfile.ZipFile(file) as archive:
            # `zipfile` skips what comes first, so it would silently read the last of several.
            if min((member.header_offset for member in archive.infolist()), default=0) > 0:
                raise ValueError("other data, or another snapshot, comes before it")
            return _read(cls, archive, max_bytes)
    except SnapshotError as error:
        raise SnapshotError(f"{name} {error}") from None
    except _READ_ERRORS as cause:
        raise SnapshotError(
            f"{name} is damaged, cut short or not a snapshot: {str(cause)[:200]}"
        ) from cause


def _read(cls: type[T], archive: zipfile.ZipFile, max_bytes: int) -> T:
    header = json.loads(_member(archive, _HEADER, _MAX_HEADER_BYTES))
    if header["format"] != FORMAT or not is_integer(version := header["version"]) or version < 1:
        raise ValueError(f"its header is {describe(header)}")
    if version > VERSION:
        raise SnapshotError(
            f"has format version {version}, and this gymcore reads up to {VERSION}: upgrade it"
        )
    size = archive.getinfo(_TREE).file_size * _TREE_WEIGHT + archive.getinfo(_DATA).file_size
    if size > max_bytes:
        raise SnapshotError(
            f"unpacks to {size:,} bytes, and the limit is {max_bytes:,}. If you trust it, raise "
            "max_bytes"
        )
    data = _member(archive, _DATA, max_bytes)
    reader = codec.Reader(cls, data)
    snapshot = json.loads(_member(archive, _TREE, max_bytes), object_hook=reader)
    if not isinstance(snapshot, cls) or reader.used != len(data):
        raise ValueError("its state and its data do not go together")
    return snapshot


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > limit:
        raise ValueError(f"{name} is too large")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way whose output cannot be bounded")
    with archive.open(entry) as member:
        # With a size, no more than that is unpacked, whatever the stream holds. The end of the
        # member is reached all the same, which is when its checksum is tested.
        return member.read(entry.file_size + 1)
