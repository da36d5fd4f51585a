"""Copies of containers and objects, and those of dataclasses and named tuples in other forms."""

import copy
import dataclasses
from collections import deque
from types import MethodType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, iteration, provided, records, sequences
from gymcore_compiler.frontend.operations.attributes import is_object
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, unpack
from gymcore_compiler.runtime import types

# A class that defines one of these decides itself what a copy is.
_OWN_WAYS = "__copy__ __deepcopy__ __reduce__ __reduce_ex__ __getstate__ __setstate__ __new__"


@implements(copy.copy)
def shallow_copy(value: Any) -> Any:
    if isinstance(value, list | dict | set | deque | np.ndarray):
        return value.copy()
    if isinstance(value, np.random.Generator):
        unsupported("compiled code cannot copy a generator")
    return _copy_record(value) if is_object(value) else value


@implements(copy.deepcopy)
def deep_copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else _deep_copy(value, [])


@implements()
def _deep_copy(value: Any, copies: Any) -> Any:
    """`copies` has what has been copied so far, so that the result shares what `value` does."""
    if isinstance(value, tuple):
        items = tuple(_deep_copy(item, copies) for item in value)
        return items if type(value) is tuple else type(value)(*items)
    if isinstance(value, MethodType):
        unsupported("compiled code cannot make a deep copy of a method that an object has stored")
    if not (is_object(value) or isinstance(value, list | dict | set | deque | np.ndarray)):
        return copy.copy(value)
    identity = _identity(value)
    for original, block in copies:
        if original == identity:
            return _copy_at(value, block)
    if isinstance(value, np.ndarray):
        result = value.copy()
    elif isinstance(value, dict) or is_object(value):
        _refuse_cycle(result := _copy_record(value))
        _change_fields(result, _deep_copy, copies)
    else:
        result = _empty_like(value)
        for index in range(len(value)):
            list.append(result, _deep_copy(iteration.item_at(value, index), copies))
    copies.append((identity, _block(result)))
    return result


@operation()
def _refuse_cycle(b: Builder, value: Value) -> Value:
    pending, seen = list(value.type.fields.values()), set[Any]()
    while pending:
        if (kind := pending.pop()) == value.type:
            raise Unsupported("compiled code cannot deep-copy objects that hold others like them")
        if kind not in seen:
            seen.add(kind)
            pending += getattr(kind, "fields", {}).values()
            pending += (*getattr(kind, "variants", ()), *getattr(kind, "items", ()))
    return NONE


@operation()
def _identity(b: Builder, value: Value) -> Value:
    """Return an object's address, or a hash of where and how an array lies."""
    identity, *others = value.words
    for word in others:
        identity = b.let(ir.multiply(identity, 6364136223846793005) + word)
    return Value(types.INT, (identity,))


@operation()
def _block(b: Builder, value: Value) -> Value:
    return Value(types.INT, value.words[:1])


@operation()
def _copy_at(b: Builder, value: Value, block: Value) -> Value:
    if not isinstance(value.type, types.Array):
        return Value(value.type, block.words)
    shape = arrays.View.of(value).shape
    return arrays.View(value.type.dtype, block.word, 0, shape, arrays.c_strides(b, shape)).value()


@operation()
def _empty_like(b: Builder, items: Value) -> Value:
    bound = sequences.bound_of(b, items).word
    result = sequences.build(b, items.type.cls, [], bound, site=("copy", items.type))
    return result._replace(type=b.table.join(items.type, result.type))


def _defines(cls: Any, names: str) -> bool:
    return any(hasattr(getattr(cls, name, None), "__code__") for name in names.split())


@operation()
def _copy_record(b: Builder, value: Value) -> Value:
    """Copy a dict or an object, with the attributes that only Python uses."""
    kind = value.type
    if kind.cls is not dict:
        if _defines(kind.cls, _OWN_WAYS):
            raise Unsupported(f"compiled code cannot copy {kind.cls.__name__} objects: build one")
        for instance in list(kind.instances.values()):
            state: Any = object.__getstate__(instance)  # its dict, or that and its slots
            for part in state if isinstance(state, tuple) else [state]:
                for name in part or ():
                    b.table.field(kind, name)
    result = records.new_record(b, kind.cls, ("copy", kind))
    kind = b.table.join(kind, result.type)
    b.emit(ir.copy_bytes(result.word, value.word, 8 * types.field_offsets(kind)[1]))
    return result._replace(type=kind)


@operation()
def _change_fields(b: Builder, owner: Value, function: Value, argument: Value) -> Value:
    """Replace each field that holds a pointer with `function(field, argument)`."""

    def change(key: Any) -> Value:
        changed = b.call(function, records.read_field(b, owner, key), argument)
        return records.set_field(b, owner, key, changed)

    for key, kind in list(owner.type.fields.items()):
        if "p" in types.words_of(kind):
            b.choose(records.is_set(b, owner, key), lambda key=key: change(key), lambda: NONE)  # type: ignore[misc]
    return NONE


@operation()
def _field_names(b: Builder, value: Value) -> Value:
    """Return the fields of a dataclass's instance, or None for anything else."""
    cls = value.type.cls
    is_one = isinstance(cls, type) and dataclasses.is_dataclass(cls)
    return pack(each.name for each in dataclasses.fields(cls)) if is_one else const(None)


@operation()
def _named(b: Builder, names: Value, values: Value) -> Value:
    pairs = zip(names.type.items, iteration.fixed_items(b, values), strict=True)
    return records.new_dict(b, {name.value: value for name, value in pairs})


@implements()
def _map_leaves(value: Any, change: Any) -> Any:
    """Copy nested containers and arrays, with `change(leaf)` for everything else in them."""
    if isinstance(value, tuple):
        items = tuple(_map_leaves(item, change) for item in value)
        return items if type(value) is tuple else type(value)(*items)
    if isinstance(value, dict):
        result = value.copy()
        for key in value:
            result[key] = _map_leaves(value[key], change)
        return result
    if isinstance(value, list):
        return [_map_leaves(item, change) for item in value]
    if isinstance(value, deque):
        return deque([_map_leaves(item, change) for item in value], value.maxlen)
    return value.copy() if isinstance(value, set | np.ndarray) else change(value)


@implements(dataclasses.asdict)
def as_dict(obj: Any) -> Any:
    if (names := _field_names(obj)) is None:
        return copy.deepcopy(obj)
    return _named(names, tuple(_map_leaves(getattr(obj, name), as_dict) for name in names))


@implements(dataclasses.astuple)
def as_tuple(obj: Any) -> Any:
    if (names := _field_names(obj)) is None:
        return copy.deepcopy(obj)
    return tuple(_map_leaves(getattr(obj, name), as_tuple) for name in names)


@implements(provided.copy_for_text)
def for_text(value: Any) -> Any:
    return _map_leaves(value, _object_for_text)


@operation()
def _object_for_text(b: Builder, value: Value) -> Value:
    cls = value.type.cls
    if cls in types.DICT_VIEWS:
        return pack([b.call(for_text, unpack(value)[0])], cls)
    shows_fields = known(is_object(b, value)) and _defines(cls, "__repr__ __str__ __format__")
    if not shows_fields or _defines(cls, _OWN_WAYS):
        return value
    # The objects that it refers to stay as they are, as they may refer back to it.
    b.call(_change_fields, result := b.call(_copy_record, value), _map_leaves, _unchanged)
    return result


@operation()
def _unchanged(b: Builder, value: Value) -> Value:
    return value
