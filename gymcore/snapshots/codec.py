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
#: The first item of the runs that say what an env shares with others.
SHARED_RUNS = "shared objects"
#: The nodes that envs of a batch may have in common.
TABLES = frozenset({"list", "tuple", "dict", "set", "frozenset", "deque", "dataclass", "instance"})
_LONG = 1024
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
    if type(value[0]) is str and value[0] == SHARED_RUNS:  # which an older reader would ignore
        return 3
    own = 1
    if type(value) is list and type(value[0]) is str:
        # Version 1 has methods only of objects that have been met.
        is_new_method = (
            value[0] == "method"
            and len(value) == 3
            and type(value[1]) is list
            and value[1][:1] != ["same"]
        )
        if value[0] in _VERSION_2_NODES or is_new_method:
            own = 2
    return max(own, *map(version_needed, value))


def _repeated(tree: Tree) -> set[int]:
    """Return the ids of the arrays, tables and long texts that several snapshots inside have."""
    seen, repeated, waiting = set[int](), set[int](), [tree._layers]
    while waiting:
        value: Any = waiting.pop()
        kind = type(value)
        is_table = kind is list and value and type(value[0]) is str and value[0] in TABLES
        if is_table or kind is np.ndarray or (kind in (bytes, str) and len(value) >= _LONG):
            (repeated if id(value) in seen else seen).add(id(value))
        if isinstance(value, Tree):
            waiting += value._layers, value._buffers
        elif kind in (list, tuple, dict) and id(value) not in repeated:
            waiting += value.values() if kind is dict else value
    return repeated


def _holds_a_snapshot(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_holds_a_snapshot, value.values() if type(value) is dict else value))
    return isinstance(value, Tree)


class Writer:
    """Turns a snapshot into JSON's types. What the snapshots inside it share is written once."""

    def __init__(self, tree: Tree) -> None:
        #: The bytes of each array.
        self.chunks: list[Any] = []
        self._repeated = _repeated(tree)
        self._numbers: dict[int, int] = {}
        self._used: set[int] = set()
        self._is_keeping, self._depth = False, 0
        self.json = self._convert(tree)
        self.version = 3 if self._numbers else version_needed(tree)

    def _convert(self, value: Any) -> Any:
        if isinstance(value, Tree):
            self._depth += 1
            converted = _to_json(value, self._convert, self.chunks)
            self._depth -= 1
            self._used.clear()
            return converted
        is_new = id(value) in self._repeated and id(value) not in self._used
        if self._is_keeping or self._depth < 2 or not is_new:
            return _to_json(value, self._convert, self.chunks)
        self._used.add(id(value))
        if id(value) in self._numbers:
            return {"$": ["again", self._numbers[id(value)]]}
        if _holds_a_snapshot(value):
            return self._convert(value)
        self._is_keeping, self._numbers[id(value)] = True, len(self._numbers)
        converted, self._is_keeping = self._convert(value), False
        return {"$": ["keep", converted]}


def _to_json(value: Any, convert: Callable[[Any], Any], chunks: list[Any]) -> Any:
    """Return `value` as JSON's types, and append each array's bytes to `chunks`."""
    kind = type(value)
    if (
        kind in _TEXT
        or (kind is int and abs(value) <= 2**53)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if kind is list or kind is tuple:
        return list(map(convert, value))
    if kind is dict:
        parts = {key: convert(part) for key, part in value.items()}
        return {"$": ["object", *map(list, parts.items())]} if "$" in parts else parts
    if isinstance(value, Tree):
        return {"$": ["snapshot", convert(value._layers), convert(value._buffers)]}
    if kind is bytes:
        chunks.append(value)
        return {"$": ["bytes", len(value)]}
    if kind in _NAMES:
        return {"$": [_NAMES[kind], *convert(_SIMPLE[_NAMES[kind]][1](value))]}
    array = np.asarray(value)
    order: Any = "C" if array.flags.c_contiguous else "F"
    chunks.append(array.ravel(order).view(np.uint8) if array.nbytes else b"")
    name = "array" if kind is np.ndarray else "scalar"
    return {"$": [name, dtype_to_descr(array.dtype), list(array.shape), order]}


class Reader:
    """The `object_hook` that undoes `Writer`.

    No byte is read twice, and no snapshot has a kept value twice, which bounds the memory.
    """

    def __init__(self, cls: type[Tree], data: bytes) -> None:
        self._cls = cls
        self._data, self.used = memoryview(data), 0
        self._kept: list[Any] = []
        self._ids: set[int] = set()
        self._repeated: set[int] = set()

    def __call__(self, parts: dict[str, Any]) -> Any:
        """Return the value that a JSON object stands for."""
        if "$" not in parts:
            return parts
        name, *arguments = parts["$"]
        if name == "object":
            return dict(arguments)
        if name == "snapshot":
            self._repeated.clear()
            return _snapshot(self._cls, *arguments)
        if name == "keep":
            return self._keep(*arguments)
        if name == "again":
            if arguments[0] in self._repeated or arguments[0] < 0:
                raise ValueError("a snapshot has a kept value twice")
            self._repeated.add(arguments[0])
            return self._kept[arguments[0]]
        if name == "bytes":
            return bytes(self._take(*arguments))
        if name in ("array", "scalar"):
            array = self._array(*arguments)
            return array if name == "array" else array.reshape(())[()]
        return _SIMPLE[name][2](*arguments)

    def _keep(self, value: Any) -> Any:
        waiting = [value]
        while waiting:
            if isinstance(part := waiting.pop(), Tree) or id(part) in self._ids:
                raise ValueError("a kept value has another inside it")
            if type(part) in (list, dict):
                waiting += part.values() if type(part) is dict else part
        self._kept.append(value)
        self._ids.add(id(value))
        return value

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
