"""A snapshot's tree as strict JSON, with the bytes of its arrays set apart in their order."""

import datetime
import decimal
import fractions
import math
import pathlib
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from gymcore.snapshots.tree import Tree

PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, type(pathlib.Path()))
# The name in a file: the type, how to take a value apart, and how to put it together.
_SIMPLE: dict[str, tuple[type, Callable[[Any], Any], Callable[..., Any]]] = {
    "int": (int, lambda x: [hex(x)], lambda text: int(text, 16)),
    "float": (
        float,
        lambda x: [struct.pack(">d", x).hex()],
        lambda text: struct.unpack(">d", bytes.fromhex(text))[0],
    ),
    "complex": (complex, lambda x: [x.real, x.imag], complex),
    "range": (range, lambda x: [x.start, x.stop, x.step], range),
    "date": (datetime.date, lambda x: [x.year, x.month, x.day], datetime.date),
    "timedelta": (
        datetime.timedelta,
        lambda x: [x.days, x.seconds, x.microseconds],
        datetime.timedelta,
    ),
    "Decimal": (decimal.Decimal, lambda x: [str(x)], decimal.Decimal),
    "Fraction": (
        fractions.Fraction,
        lambda x: [x.numerator, x.denominator],
        lambda top, bottom: fractions.Fraction(top, bottom),
    ),
    **{
        "Path" if issubclass(kind, pathlib.Path) else kind.__name__: (
            kind,
            lambda x: [str(x)],
            kind,
        )
        for kind in PATHS
    },
}
_NAMES = {kind: name for name, (kind, _, _) in _SIMPLE.items()}
_TEXT = (type(None), bool, str)


_VERSION_2_NODES = frozenset(
    {"attributes", "bound", "buffer", "callable_container", "factory", "functools.partial"}
    | {"global", "hidden", "instance", "lambda", "masked_array", "object_view", "opaque"}
    | {"optional", "pinned", "row_view", "same_bits", "variable"}
)


def version_needed(value: Any) -> int:
    """Return the oldest version of the format that can hold `value`."""
    if isinstance(value, Tree):
        return version_needed(value._layers)
    if type(value) is dict:
        value = [None, *value.values()]
    if type(value) not in (list, tuple) or not value:
        return 1
    if type(value) is list and type(value[0]) is str:
        # Version 1 has methods only of objects that have been met.
        is_new_method = (
            value[0] == "method"
            and len(value) == 3
            and type(value[1]) is list
            and value[1][:1] != ["same"]
        )
        if value[0] in _VERSION_2_NODES or is_new_method:
            return 2
    return max(map(version_needed, value))


def to_json(value: Any, chunks: list[Any]) -> Any:
    """Return `value` as JSON's types, and append each array's bytes to `chunks`."""
    kind = type(value)
    if (
        kind in _TEXT
        or (kind is int and abs(value) <= 2**53)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if kind is list or kind is tuple:
        return [to_json(part, chunks) for part in value]
    if kind is dict:
        parts = {key: to_json(part, chunks) for key, part in value.items()}
        return {"$": ["object", *map(list, parts.items())]} if "$" in parts else parts
    if isinstance(value, Tree):
        return {"$": ["snapshot", to_json(value._layers, chunks), to_json(value._buffers, chunks)]}
    if kind is bytes:
        chunks.append(value)
        return {"$": ["bytes", len(value)]}
    if kind in _NAMES:
        return {"$": [_NAMES[kind], *to_json(_SIMPLE[_NAMES[kind]][1](value), chunks)]}
    array = np.asarray(value)
    order: Any = "C" if array.flags.c_contiguous else "F"
    chunks.append(array.ravel(order).view(np.uint8) if array.nbytes else b"")
    name = "array" if kind is np.ndarray else "scalar"
    return {"$": [name, dtype_to_descr(array.dtype), list(array.shape), order]}


class Reader:
    """The `object_hook` that undoes `to_json`. No byte is read twice, which bounds the memory."""

    def __init__(self, cls: type[Tree], data: bytes) -> None:
        self._cls = cls
        self._data, self.used = memoryview(data), 0

    def __call__(self, parts: dict[str, Any]) -> Any:
        """Return the value that a JSON object stands for."""
        if "$" not in parts:
            return parts
        name, *arguments = parts["$"]
        if name == "object":
            return dict(arguments)
        if name == "snapshot":
            return _snapshot(self._cls, *arguments)
        if name == "bytes":
            return bytes(self._take(*arguments))
        if name in ("array", "scalar"):
            array = self._array(*arguments)
            return array if name == "array" else array.reshape(())[()]
        return _SIMPLE[name][2](*arguments)

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._data) - self.used:
            raise ValueError("its arrays need more bytes than it has")
        self.used += size
        return self._data[self.used - size : self.used]

    def _array(self, description: Any, shape: list[int], order: Any) -> Any:
        dtype = descr_to_dtype(_with_tuples(description))
        if dtype.hasobject or not all(type(size) is int for size in shape):
            raise ValueError("an array holds objects, or has an invalid shape")
        if dtype.itemsize == 0 and math.prod(shape) > 1:
            raise ValueError("an array's items have no size")
        return np.ndarray(shape, dtype, self._take(math.prod(shape) * dtype.itemsize), order=order)


def _with_tuples(description: Any) -> Any:
    """JSON has made lists of the tuples in which NumPy describes a structured dtype's fields."""
    if isinstance(description, str):
        return description
    return [
        (name if isinstance(name, str) else tuple(name), _with_tuples(kind), *map(tuple, shape))
        for name, kind, *shape in description
    ]


def _snapshot(cls: type[Tree], layers: list[Any], buffers: list[Any]) -> Tree:
    parts = {"kind": str, "facts": dict, "spaces": dict, "state": dict}
    is_valid = all(type(layer[key]) is kind for layer in layers for key, kind in parts.items())
    if not (
        is_valid
        and all(type(each[1] if type(each) is list else each) is np.ndarray for each in buffers)
    ):
        raise ValueError("a layer or a buffer is malformed")
    snapshot = cls(layers, buffers, is_from_file=True)
    repr(snapshot)  # which fails for a stack that has no layer
    return snapshot
