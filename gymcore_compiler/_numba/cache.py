"""Compiled functions on disk.

numba's own cache needs a source file, notices no edit in another one, and hands a damaged entry to
LLVM, which crashes. Here an entry is one file: a checksum, and then numba's form of the code.
"""

import functools
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from gymcore.version import __version__

_PACKAGE = Path(__file__).parents[2]
_SOURCES = ("gymcore_compiler/**/*.py", "gymcore/dynamics/*.py")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# numba's settings that change the code it makes, besides those that choose the CPU.
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML")


def compile_cached(
    function: Any, signature: tuple[Any, ...], digest: str | None, **options: Any
) -> Callable[..., Any]:
    """Return `njit_cached(...)` compiled for `signature`, and without the check of its types."""
    entry_point: Callable[..., Any] = njit_cached(function, digest, **options).compile(signature)
    return entry_point


def njit_cached(function: Any, digest: str | None, **options: Any) -> Any:
    """Return `numba.njit(function, **options)`, which keeps on disk what it compiles.

    `digest` must change with any code or constant from outside the compiled backend that the
    function reaches. With None, nothing is kept.
    """
    named = sorted((key, getattr(value, "__name__", value)) for key, value in options.items())
    identity = uuid.uuid4() if digest is None else digest
    key = _hash(_environment(), function.__qualname__, identity, named)
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    # Loading imports the function's module, and its name becomes a symbol of the whole process.
    copy.__module__, copy.__qualname__ = __name__, f"{copy.__name__}_{key}"
    dispatcher = numba.njit(copy, **options)
    if digest is not None:
        dispatcher._cache = _CheckedCache(copy.__name__.strip("<>"), key)
    return dispatcher


class _CheckedCache(caching.NullCache):  # type: ignore[misc]
    """Treats an entry that is damaged, or that does not load, as missing. numba then saves anew."""

    def __init__(self, name: str, key: str) -> None:
        self._name, self._key = name, key

    def _path(self, signature: Any, codegen: Any) -> Path:
        root = numba.config.CACHE_DIR
        folder = Path(root, "gymcore") if root else Path(user_cache_dir("gymcore", False))
        cpu = codegen.magic_tuple()
        return folder / f"{self._name}-{_hash(self._key, str(signature), cpu)}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        with suppress(Exception):  # unpickling can raise anything
            entry = path.read_bytes()
            checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, payload):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or result.lifted:  # it has this process's addresses
            return
        path = self._path(signature, result.codegen)
        temporary = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        with suppress(Exception):  # a read-only or full disk, or a type that does not pickle
            payload = serialize.dumps(result._reduce())
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                temporary.write_bytes(_checksum(path, payload) + payload)
                temporary.replace(path)  # so that no other process reads half of it
            finally:
                temporary.unlink(missing_ok=True)


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _hash(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


@functools.cache
def _environment() -> str:
    """Return a hash of the backend's source, and of the versions and settings that compile it."""
    files = sorted(path for pattern in _SOURCES for path in _PACKAGE.glob(pattern))
    source = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    versions = __version__, numba.__version__, llvmlite.__version__, np.__version__, sys.version
    return _hash(source, versions, [str(getattr(numba.config, name)) for name in _SETTINGS])
