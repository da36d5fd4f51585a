"""The shapes, dtypes and items of the values that can become arrays, such as nested lists."""

import itertools
import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.operations.arrays import View, integer, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_tuple,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import ITEM, Array, Const, Tuple


@operation(np.shape)
def shape_of(b: Builder, value: Value) -> Value:
    """Return the shape of an array, or of the one that nested lists would make."""
    kind = value.type
    if isinstance(kind, Array):
        return pack(map(integer, View.of(value).shape))
    if is_number(scalars.as_number(value)):
        return pack([])
    if not (is_tuple(value) or kind.cls in (*types.SEQUENCES, range)) or kind.cls in types.SETS:
        raise WrongType(f"expected numbers, found {types.describe_type(kind)}")
    length, depth = b.call(len, value), _depth(kind)
    if depth == 1:
        return pack([length])
    inner = b.choose(
        scalars.truth(b, length),
        lambda: b.call(np.shape, b.call(operator.getitem, value, 0)),
        lambda: pack([0] * (depth - 1)),
    )
    return b.call(operator.add, pack([length]), inner)


def _parts(kind: Any) -> tuple[Any, ...]:
    if isinstance(kind, Tuple):
        return kind.items
    return (kind.fields[ITEM],) if ITEM in getattr(kind, "fields", ()) else ()


def _depth(kind: Any) -> int:
    if isinstance(kind, types.Union):
        return max(map(_depth, kind.variants), default=0)
    if isinstance(kind, Array):
        return len(kind.shape)
    is_nested = isinstance(kind, Tuple | types.Reference)
    return 1 + max(map(_depth, _parts(kind)), default=0) if is_nested else 0


def _dtypes(kind: Any) -> list[np.dtype[Any]]:
    """Return the dtypes that an array of such a value may have."""
    if isinstance(kind, types.Union):
        return list(dict.fromkeys(each for variant in kind.variants for each in _dtypes(variant)))
    if isinstance(kind, Const):
        kind = runtime(scalars.as_number(Value(kind))).type
        if isinstance(kind, Const) and kind.value is not None:
            raise Unsupported(f"compiled code has no arrays of {types.describe_type(kind)}")
    if isinstance(kind, Array | types.Scalar):
        return [kind.dtype]
    parts = list(filter(None, map(_dtypes, _parts(kind))))
    if not parts:
        return [] if isinstance(kind, Const) else [np.dtype(float)]
    found = parts[0]
    for other in parts[1:] if isinstance(kind, Tuple) else parts * 2:
        pairs = itertools.product(found, other)
        found = list(dict.fromkeys(np.promote_types(*pair) for pair in pairs))
    return found


@operation(splits=False)
def possible_dtypes(b: Builder, value: Value) -> Value:
    """Return the dtypes that `np.array(value)` may have."""
    if not (dtypes := _dtypes(value.type)):
        raise WrongType("expected numbers, found None")
    return pack(dtypes)


@operation(splits=False)
def is_fixed(b: Builder, value: Value) -> Value:
    """Tell whether a value is a tuple whose length is known."""
    return const(is_tuple(value))


@operation()
def is_known(b: Builder, value: Value) -> Value:
    """Tell whether a number is known while translating."""
    return const(isinstance(value.type, Const))


@operation()
def fill_from_tuple(b: Builder, array: Value, items: Value) -> Value:
    """Write each item of a tuple into an array that has its shape."""
    view = View.of(array)
    length = len(items.type.items)
    b.check(view.shape[0] == length or ir.equal(view.shape[0], length), ValueError, "ragged rows")
    for index, item in enumerate(unpack(items)):
        position = product(b, index, view.strides[0])
        if len(view.shape) == 1:
            view.store(b, position, item, is_checked=item.type.cls is int)
            continue
        offset = b.let(view.offset + product(b, position, view.dtype.itemsize))
        row = View(view.dtype, view.block, offset, view.shape[1:], view.strides[1:]).value()
        b.call(fill_from_tuple if is_tuple(item) else np.copyto, row, item)
    return NONE
