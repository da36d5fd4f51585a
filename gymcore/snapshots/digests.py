"""Checksums of objects that a snapshot cannot save, by which `restore` tells that one changed."""

import copyreg
import gc
import hashlib
import io
import warnings
from collections.abc import ItemsView, KeysView, ValuesView
from types import (
    CellType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    ModuleType,
)
from typing import Any

import numpy as np

from gymcore._internal.base import EnvBase
from gymcore.snapshots import kinds, views


def digest(value: Any, visited: dict[int, Any]) -> str | None:
    """Return a checksum of what pickling would see, or None if there is none.

    Equal objects have equal checksums in any process, which is not so for their pickles.
    `visited` receives each object that was reached, by its id.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return _checksum(value, {}, visited).hex()
    except Exception:  # a native object refuses in its own way
        return None


def _checksum(value: Any, known: dict[int, bytes], visited: dict[int, Any]) -> bytes:
    if type(value) in kinds.LEAVES:
        data = value if type(value) is bytes else repr(value).encode(errors="backslashreplace")
        return hashlib.sha256(data).digest()[:16]
    if id(value) not in known:
        known[id(value)], visited[id(value)] = b"cycle", value
        if isinstance(value, np.ndarray):
            root = views.root_of(value)
            visited[id(root)] = root
        parts = [_checksum(part, known, visited) for part in _parts(value)]
        if isinstance(value, set | frozenset):
            parts.sort()
        known[id(value)] = _checksum(type(value).__name__.encode() + b"".join(parts), {}, {})
    return known[id(value)]


def _parts(value: Any) -> Any:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return value
    if isinstance(value, KeysView | ValuesView | ItemsView):
        return list(value)
    if kind is dict or kind is MappingProxyType:
        return [part for item in value.items() for part in item]
    if kind is np.ndarray:
        data = value.tolist() if value.dtype.hasobject else value.tobytes()
        return str(value.dtype), value.shape, data
    if kind is bytearray or kind is memoryview:
        return bytes(value), getattr(value, "obj", None)
    if isinstance(value, io.IOBase):
        is_input = not value.closed and value.readable() and value.seekable()
        return [value.tell()] if is_input else []
    if isinstance(value, EnvBase | CodeType | property) or kinds.is_shared_service(value):
        return []
    if isinstance(value, type | FunctionType | ModuleType):
        return [value.__name__]
    if kind is GeneratorType or kind is CellType:
        frame = getattr(value, "gi_frame", None)
        parts = [each for each in gc.get_referents(value) if type(each) is not FrameType]
        return frame and frame.f_lasti, *parts
    if hasattr(kind, "__array__") and not isinstance(value, np.ndarray):
        # A tensor's pickle holds its address, and a data frame's its caches.
        return [np.asarray(value.detach().cpu() if hasattr(kind, "detach") else value)]
    # Stored checksums have a class's own name, and not the fixed one.
    reduce = None if kinds.has_fixed_name(kind) else copyreg.dispatch_table.get(kind)
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return *reduced[:3], *(list(items) for items in reduced[3:5] if items is not None)
