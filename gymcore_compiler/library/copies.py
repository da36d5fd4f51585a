"""Copies of containers and objects, and those of dataclasses and named tuples in other forms."""

import copy
import dataclasses
import logging
import re
import sys
from collections import Counter, defaultdict, deque
from decimal import Decimal
from enum import Enum
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    NoneType,
)
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything
from gymcore_compiler.frontend.operations import (
    arrays,
    assumptions,
    iteration,
    provided,
    records,
    sequences,
    special_methods,
)
from gymcore_compiler.frontend.operations.classes import is_object
from gymcore_compiler.frontend.operations.deferred import (
    is_text,
    shows_fields,
    shows_objects,
)
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported, wrong_type
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_tuple,
    known,
    pack,
    unpack,
)
from gymcore_compiler.library import lists
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Reducer
from gymcore_compiler.runtime.objects import DICT_KIND, Source, is_named_tuple

# A class that defines one of these decides itself what a copy is.
_OWN_WAYS = "__copy__ __deepcopy__ __reduce__ __reduce_ex__ __getstate__ __setstate__ __new__"
_OWN_WAYS += " __getattr__ __getnewargs_ex__"
_OWN_WAYS_OF_TUPLES = "__copy__ __deepcopy__ __reduce__ __reduce_ex__ __init__ __getnewargs_ex__"
_ATOMS = type, BuiltinFunctionType, np.ufunc, EllipsisType, NoneType
_VALUES = {bool, int, float, complex, str, bytes, Decimal, re.Pattern, type(NotImplemented)}
_VALUES |= {FunctionType, MethodDescriptorType, property, special_methods.CACHED, type(np.sum)}
_MODULES_OF_VALUES = "datetime", "fractions", "ipaddress", "pathlib", "uuid"
_COPYING = "__copy__", "__deepcopy__"
_COPIES_FACTORIES = sys.version_info >= (3, 12)


@implements(copy.copy)
def shallow_copy(x: Anything) -> Any:
    if isinstance(x, list | dict | set | deque):
        return x.copy()
    if isinstance(x, np.ndarray):
        return np.copy(x)
    if isinstance(x, np.random.Generator):
        unsupported("compiled code cannot copy a generator")
    return _copy_record(x) if is_object(x) else _as_its_own_copy(x)


@operation()
def _as_its_own_copy(b: Builder, value: Value) -> Value:
    """Return a value that cannot change, and refuse any other."""
    cls = value.type.cls
    if cls in types.DICT_VIEWS:
        raise WrongType("a dict's view cannot be copied")
    if isinstance(value.type, types.Const) or types.is_stored(value.type):
        cls = cls.of if types.is_stored(value.type) else cls
        is_fixed = _is_atom(cls, known(value))
    elif isinstance(cls, type):
        is_fixed = issubclass(cls, tuple | frozenset | range | slice | MethodType)
        is_fixed &= not (cls is slice and "p" in types.words_of(value.type))
        is_fixed = is_fixed or is_number(value) or types.is_record(cls)
    else:
        is_fixed = isinstance(cls, Source) or is_text(value)
    if not is_fixed or (is_tuple(value) and _copies_itself(b, cls, _OWN_WAYS_OF_TUPLES)):
        raise Unsupported(f"compiled code cannot copy {types.describe_type(value.type)}")
    return value


def _is_atom(cls: type, value: Any) -> bool:
    """Tell whether a foreign object cannot change, or else is its own copy."""
    if cls in (logging.Logger, logging.RootLogger):  # which is looked up by its name
        loggers = logging.root, *logging.root.manager.loggerDict.values()
        return any(each is value for each in loggers)
    if issubclass(cls, Enum):
        return all(getattr(cls, x, None) is getattr(Enum, x, None) for x in _COPYING)
    package = cls.__module__.partition(".")[0]
    is_numpys = package == "numpy" and issubclass(cls, np.generic | np.dtype) and cls is not np.void
    return is_numpys or cls in _VALUES or issubclass(cls, _ATOMS) or package in _MODULES_OF_VALUES


@implements(copy.deepcopy)
def deep_copy(x: Anything) -> Any:
    return np.copy(x) if isinstance(x, np.ndarray) else _deep_copy(x, [])


@implements()
def _deep_copy(value: Any, copies: Any) -> Any:
    """`copies` has what has been copied so far, so that the result shares what `value` does."""
    if _is_foreign(value):
        return _as_its_own_copy(value)
    if isinstance(value, tuple):
        items = tuple(_deep_copy(item, copies) for item in _as_its_own_copy(value))
        return items if type(value) is tuple else type(value)(*items)
    if _is_partial(value):
        unsupported("compiled code cannot make a deep copy of a partial function or the like")
    if isinstance(value, MethodType):
        unsupported("compiled code cannot make a deep copy of a method that an object has stored")
    if not (
        is_object(value) or isinstance(value, list | dict | set | frozenset | deque | np.ndarray)
    ):
        return copy.copy(value)
    identity = _identity(value)
    for original, block in copies:
        if original == identity:
            return _copy_at(value, block)
    if isinstance(value, np.ndarray):
        copies.append((identity, _block(result := np.copy(value))))
    elif isinstance(value, dict) or is_object(value):
        _refuse_cycle(result := _copy_record(value))
        copies.append((identity, _block(result)))
        _change_fields(result, _deep_copy, copies, True)
    else:
        copies.append((identity, _block(result := _empty_like(value))))
        for index in range(len(value)):
            lists.append(result, _deep_copy(sequences.stored_item(value, index), copies))
    return result


@operation()
def _is_foreign(b: Builder, value: Value) -> Value:
    return const(isinstance(value.type, types.Const) or types.is_stored(value.type))


def _has_foreign(kind: Any) -> bool:
    """Tell whether a value may be, or a tuple hold, an object that compiled code only passes on."""
    if isinstance(kind, types.Const) or types.is_stored(kind):
        cls = kind.cls.of if types.is_stored(kind) else kind.cls
        return cls not in (str, NoneType) and not types.number_type(known(Value(kind)))
    return any(map(_has_foreign, getattr(kind, "variants", getattr(kind, "items", ()))))


@operation()
def _is_partial(b: Builder, value: Value) -> Value:
    return const(isinstance(value.type.cls, Source) and value.type.cls.is_library)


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
    """Return an object's address, or a hash of an array's words.

    It is older than the loops that copy it, so they do not move it.
    """
    arrays.require_identity(b, value)
    identity, *others = value.words
    for word in others:
        identity = b.let(ir.multiply(identity, 6364136223846793005) + word)
    return Value(types.INT, (identity,))


@operation()
def _block(b: Builder, value: Value) -> Value:
    """Return a pointer to a value's block, which follows when that moves."""
    return Value(b.table.reference(object), value.words[:1])


@operation()
def _copy_at(b: Builder, value: Value, block: Value) -> Value:
    if not isinstance(value.type, types.Array):
        return Value(value.type, block.words)
    return arrays.View.of(b.call(np.copy, value))._replace(block=block.word).value()


@operation()
def _empty_like(b: Builder, items: Value) -> Value:
    bound = sequences.bound_of(b, items).word
    result = sequences.build(b, items.type.cls, [], bound, site=("copy", items.type))
    return result._replace(type=b.table.join(items.type, result.type))


def _has_slots(cls: Any) -> bool:
    """Python restores those by `setattr`."""
    return any(vars(each).get("__slots__") for each in cls.__mro__)


def _copies_itself(b: Builder, cls: Any, names: str) -> bool:
    arguments = getattr(cls, "__getnewargs__", None)  # which each named tuple is given
    is_own = getattr(arguments, "__module__", "collections") != "collections"
    is_own |= is_named_tuple(cls) and "_tuple_new" not in getattr(cls.__new__, "__globals__", ())
    is_registered = assumptions.note_assumption(b, Reducer(cls), "reducer") is not None
    return special_methods.has_written(b, cls, names) or is_own or is_registered


@operation()
def _copy_record(b: Builder, value: Value) -> Value:
    """Copy a dict or an object, with the attributes that only Python uses."""
    if (cls := value.type.cls) is not dict and _copies_itself(
        b, cls, _OWN_WAYS + " __setattr__" * _has_slots(cls)
    ):
        raise Unsupported(f"compiled code cannot copy {cls.__name__} objects: build one")
    result = _copy_fields(b, value)
    if cls is not dict and not result.type.fields.keys().isdisjoint(_OWN_WAYS.split()):
        raise Unsupported(f"compiled code cannot copy a {cls.__name__} that has its own way")
    return result


def _copy_fields(b: Builder, value: Value) -> Value:
    kind = value.type
    if kind.cls is not dict:
        records.include_all_attributes(b, kind)
    result = records.new_record(b, kind.cls, ("copy", kind))
    kind = b.table.join(kind, result.type)
    b.emit(ir.copy_bytes(result.word, value.word, 8 * types.field_offsets(kind)[1]))
    return result._replace(type=kind)


@operation()
def _change_fields(
    b: Builder, owner: Value, function: Value, argument: Value, with_foreign: Value
) -> Value:
    """Replace each field with a pointer, or a foreign object, by `function(field, argument)`."""

    def change(key: Any) -> Value:
        changed = b.call(function, records.read_field(b, owner, key), argument)
        return records.set_field(b, owner, key, changed)

    for key, kind in list(owner.type.fields.items()):
        if "p" in types.words_of(kind) or (known(with_foreign) and _has_foreign(kind)):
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
def as_dict(obj: Anything) -> Any:
    return wrong_type(obj) if _field_names(obj) is None else _as_plain(obj, True)


@implements(dataclasses.astuple)
def as_tuple(obj: Anything) -> Any:
    return wrong_type(obj) if _field_names(obj) is None else _as_plain(obj, False)


@implements()
def _as_plain(value: Any, has_names: Any) -> Any:
    if (names := _field_names(value)) is not None:
        items = tuple(_as_plain(getattr(value, name), has_names) for name in names)
        return _named(names, items) if has_names else items
    if isinstance(value, tuple):
        items = tuple(_as_plain(item, has_names) for item in value)
        return items if type(value) is tuple else type(value)(*items)
    if isinstance(value, list):
        return [_as_plain(item, has_names) for item in value]
    if not isinstance(value, dict):
        return copy.deepcopy(value)
    if records.dict_class(value) is Counter:
        beyond_limit("asdict() and astuple() count the pairs of a Counter, and do not copy it")
    if records.dict_class(value) is defaultdict and not _COPIES_FACTORIES:
        raise TypeError("asdict() and astuple() take a defaultdict only from Python 3.12 on")
    result: Any = {}
    if records.has_named(value, DICT_KIND):
        records.set_named(result, DICT_KIND, records.get_named(value, DICT_KIND))
    for key in value:
        _add_plain(result, value, key, has_names)
    return result


@implements()
def _add_plain(result: Any, mapping: Any, key: Any, has_names: Any) -> None:
    result[_as_plain(key, has_names)] = _as_plain(mapping[key], has_names)


@implements(provided.copy_for_text)
def for_text(value: Any, reads_attributes: Any, is_deep: Any) -> Any:
    return _map_leaves(value, lambda leaf: _object_for_text(leaf, reads_attributes, is_deep))


@operation()
def _object_for_text(b: Builder, value: Value, reads_attributes: Value, is_deep: Value) -> Value:
    cls = value.type.cls
    if cls in types.DICT_VIEWS:
        return pack([b.call(for_text, unpack(value)[0], reads_attributes, is_deep)], cls)
    if not (known(is_object(b, value)) and (known(reads_attributes) or shows_fields(cls))):
        return value
    is_read = known(reads_attributes) or shows_objects(b, value.type)
    change = _whole_object if known(is_deep) and is_read else _unchanged
    b.call(_change_fields, result := _copy_fields(b, value), _map_leaves, change, False)
    return result


@operation()
def _whole_object(b: Builder, value: Value) -> Value:
    if value.type in types.parts_of(value.type):  # which the next pass over the program refuses
        return value
    return b.call(_object_for_text, value, True, True)


@operation()
def _unchanged(b: Builder, value: Value) -> Value:
    return value
