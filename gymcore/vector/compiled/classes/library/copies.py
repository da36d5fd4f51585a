"""Copies of containers and objects, and those of dataclasses and named tuples in other forms."""

import copy
import dataclasses
from collections import deque
from typing import Any

import numpy as np

from gymcore.vector.compiled.classes import types
from gymcore.vector.compiled.classes.errors import Unsupported
from gymcore.vector.compiled.classes.operations import arrays, records, sequences
from gymcore.vector.compiled.classes.operations.attributes import is_object, unsupported
from gymcore.vector.compiled.classes.operations.registry import implements, operation
from gymcore.vector.compiled.classes.translation.builder import Builder
from gymcore.vector.compiled.classes.translation.program import Value
from gymcore.vector.compiled.classes.translation.values import NONE, const, pack

# A class that defines one of these decides itself what a copy is.
_OWN_WAYS = "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__setstate__", "__new__"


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
    if not (is_object(value) or isinstance(value, list | dict | set | deque | np.ndarray)):
        return copy.copy(value)
    identity = _identity(value)
    for original, block in copies:
        if original == identity:
            return _copy_at(value, block)
    if isinstance(value, np.ndarray):
        result = value.copy()
    elif isinstance(value, dict) or is_object(value):
        _change_fields(result := _copy_record(value), _deep_copy, copies)
    else:
        result = _empty_like(value)
        for index in range(len(value)):
            list.append(result, _deep_copy(sequences.item_at(value, index), copies))
    copies.append((identity, _block(result)))
    return result


@operation()
def _identity(b: Builder, value: Value) -> Value:
    """Return an object's address, or a hash of where and how an array lies."""
    identity, *others = value.words
    for word in others:
        identity = b.let(f"{identity} * 6364136223846793005 + {word}")
    return Value(types.INT, (identity,))


@operation()
def _block(b: Builder, value: Value) -> Value:
    return Value(types.INT, value.words[:1])


@operation()
def _copy_at(b: Builder, value: Value, block: Value) -> Value:
    if not isinstance(value.type, types.Array):
        return Value(value.type, block.words)
    shape = arrays.View.of(value).shape
    return arrays.View(value.type.dtype, block.word, "0", shape, arrays.c_strides(b, shape)).value()


@operation()
def _empty_like(b: Builder, items: Value) -> Value:
    bound = sequences.bound_of(b, items).word
    result = sequences.build(b, items.type.cls, [], bound, site=("copy", items.type))
    return result._replace(type=b.table.join(items.type, result.type))


@operation()
def _copy_record(b: Builder, value: Value) -> Value:
    """Copy a dict or an object, with the attributes that only Python uses."""
    kind = value.type
    if kind.cls is not dict:
        if any(hasattr(getattr(kind.cls, name, None), "__code__") for name in _OWN_WAYS):
            raise Unsupported(f"compiled code cannot copy {kind.cls.__name__} objects: build one")
        for instance in list(kind.instances.values()):
            state: Any = object.__getstate__(instance)  # its dict, or that and its slots
            for part in state if isinstance(state, tuple) else [state]:
                for name in part or ():
                    b.table.field(kind, name)
    result = records.new_record(b, kind.cls, ("copy", kind))
    kind = b.table.join(kind, result.type)
    b.emit(f"copy_bytes({result.word}, {value.word}, {8 * types.field_offsets(kind)[1]})")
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
    pairs = zip(names.type.items, sequences.fixed_items(b, values), strict=True)
    return records.new_dict(b, {name.value: value for name, value in pairs})


@implements()
def _plain(value: Any, has_names: Any) -> Any:
    """Return a deep copy in which each dataclass is a dict or a tuple."""
    if (names := _field_names(value)) is not None:
        parts = tuple(_plain(getattr(value, name), has_names) for name in names)
        return _named(names, parts) if has_names else parts
    if isinstance(value, tuple):
        items = tuple(_plain(item, has_names) for item in value)
        return items if type(value) is tuple else type(value)(*items)
    if isinstance(value, list):
        return [_plain(item, has_names) for item in value]
    if isinstance(value, dict):
        result = value.copy()
        for key in value:
            result[key] = _plain(value[key], has_names)
        return result
    return copy.deepcopy(value)


@implements(dataclasses.asdict)
def as_dict(obj: Any) -> Any:
    return _plain(obj, True)


@implements(dataclasses.astuple)
def as_tuple(obj: Any) -> Any:
    return _plain(obj, False)
