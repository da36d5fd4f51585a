"""Reading, writing and deleting items, of whatever has them."""

import operator
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    callbacks,
    indexing,
    iteration,
    scalars,
    sequences,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING, is_space_class
from gymcore_compiler.runtime.types import INT, Array, Const, Reference, Scalar, Union


def _is_integer(value: Value) -> bool:
    kinds = types.variants_of(runtime(scalars.as_number(value)).type)
    return all(isinstance(kind, Scalar) and kind.dtype.kind in "iu" for kind in kinds)


def _needs_split(owner: Value, key: Value) -> bool:
    return isinstance(owner.type, Union) or (isinstance(key.type, Union) and not _is_integer(key))


@operation(operator.getitem, splits=False)
def get_item(b: Builder, owner: Value, key: Value) -> Value:
    """Do `owner[key]`."""
    kind = owner.type
    if _needs_split(owner, key):
        return b.distribute(operator.getitem, [owner, key], get_item)
    if isinstance(kind, Array):
        return indexing.get_from_array(b, owner, key)
    if any(known(owner) is each for each in (np.r_, np.c_, np.mgrid, np.ogrid)):
        return callbacks.hand_over(
            b, "it has no compiled form", known(owner).__getitem__, [key], {}
        )
    is_fixed = isinstance(kind, Const) and known(key) is not MISSING
    if is_fixed and (is_space_class(kind.cls) or isinstance(kind.value, str | type)):
        return assumptions.lift(b, kind.value[known(key)])
    if isinstance(kind, Const) and isinstance(kind.value, str):
        return b.call(operator.getitem, tuple(kind.value), key)
    if is_tuple(owner) or kind.cls in (*types.SEQUENCES, range):
        if key.type.cls is not slice:
            return iteration.get(b, owner, key)
        if is_tuple(owner) and known(key) is not MISSING:
            return pack(unpack(owner)[known(key)])
        return b.call(list.__getitem__, owner, key)
    return b.call(_method(owner, "__getitem__"), owner, key)


def _method(owner: Value, name: str) -> Any:
    kind = owner.type
    if isinstance(kind, Reference) and hasattr(kind.cls, name):
        return getattr(kind.cls, name)
    if isinstance(kind, Const) and hasattr(kind.cls, name):
        raise Unsupported(f"compiled code cannot look into {types.describe_type(kind)}")
    raise WrongType(f"{types.describe_type(kind)} has no {name}")


@operation(operator.setitem, splits=False)
def set_item(b: Builder, owner: Value, key: Value, value: Value) -> Value:
    """Do `owner[key] = value`."""
    if _needs_split(owner, key):
        return b.distribute(operator.setitem, [owner, key, runtime(value)], set_item)
    if isinstance(owner.type, Array):
        indexing.set_in_array(b, owner, key, value)
    elif owner.type.cls in (list, types.SEQUENCES[-1]) and key.type.cls is not slice:
        position = b.position(scalars.index_word(b, key), b.call(len, owner).word)
        sequences.put(b, owner, Value(INT, (position,)), value)
    else:
        b.call(_method(owner, "__setitem__"), owner, key, value)
    return NONE


@operation(operator.delitem)
def delete_item(b: Builder, owner: Value, key: Value) -> Value:
    """Do `del owner[key]`."""
    return b.call(_method(owner, "__delitem__"), owner, key)
