"""Reading, writing, deleting and finding items, of whatever has them."""

import functools
import operator
from collections import deque
from collections.abc import Callable
from enum import Enum
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    callbacks,
    deferred,
    indexing,
    iteration,
    provided,
    scalars,
    sequences,
)
from gymcore_compiler.frontend.operations.equality import same_or_equal
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.special_methods import (
    find,
    has_own_operators,
    is_unchanging,
)
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    is_number,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING, is_space_class
from gymcore_compiler.runtime.types import BOOL, INT, Array, Const, Scalar, Tuple, Union

_Slice: TypeAlias = Annotated[Any, forms.Form("a slice", lambda kind: kind.cls is slice)]
#: These functions have a case for each kind of value, and refuse what is left.
Owner: TypeAlias = (
    forms.Array | forms.List | forms.Deque | forms.Dict | forms.Nested | forms.Anything
)
Key: TypeAlias = forms.Count | forms.Counts | _Slice | forms.Anything

_INDEXING = "__getitem__", "__class_getitem__"


def _is_integer(value: Value) -> bool:
    kinds = types.variants_of(runtime(scalars.as_number(value)).type)
    return all(isinstance(kind, Scalar) and kind.dtype.kind in "iu" for kind in kinds)


def _needs_split(owner: Value, key: Value) -> bool:
    return isinstance(owner.type, Union) or (isinstance(key.type, Union) and not _is_integer(key))


def _with_indices(
    b: Builder, key: Value, use: Callable[[Value], Value], in_slice: bool = False
) -> Value:
    """Do `use(key)` for a sequence's key, in which slices have only None and Python's integers."""
    kind = key.type
    # An array takes a union of None and numbers as it is, which spares its result a union.
    is_plain = not in_slice and all(
        x == types.NONE or isinstance(x, Scalar) for x in types.variants_of(kind)
    )
    if isinstance(kind, Union) and not (is_plain or _is_integer(key)):
        return b.each_variant(key, lambda each: _with_indices(b, each, use, in_slice))
    if (in_slice and key != NONE) or find(b, key, "__index__"):
        return use(scalars.index(b, key))
    if not (isinstance(kind, Tuple) and kind.cls in (slice, tuple)):
        return use(key)
    parts = unpack(key)

    def go_on(*done: Value) -> Value:
        if len(done) == len(parts):
            return use(pack(done, kind.cls))
        return _with_indices(
            b, parts[len(done)], functools.partial(go_on, *done), kind.cls is slice
        )

    return go_on()


def _is_array(value: Value) -> bool:
    return isinstance(value.type, Array) or value.type.cls is np.flatiter


def _is_sequence(value: Value) -> bool:
    return is_tuple(value) or value.type.cls in (list, tuple, deque, range)


@operation(operator.getitem, splits=False)
def get_item(b: Builder, owner: Owner, key: Key, /) -> Value:
    """Do `owner[key]`."""
    kind = owner.type
    if _needs_split(owner, key):
        return b.distribute(operator.getitem, [owner, key], get_item)
    if (method := find(b, owner, "__getitem__")) is not None:
        return b.call(method, owner, key)
    if is_number(owner) and issubclass(kind.cls, np.generic):
        return b.call(get_item, b.call(np.asarray, owner), key)
    if _is_array(owner):
        return _with_indices(b, key, lambda key: indexing.get_from_array(b, owner, key))
    if any(known(owner) is each for each in (np.r_, np.c_, np.mgrid, np.ogrid)):
        why = "it has no compiled form"
        return callbacks.hand_over(b, why, known(owner).__getitem__, [key], {})
    is_table = isinstance(kind, Const) and (
        is_space_class(kind.cls) or isinstance(kind.value, str | type)
    )
    is_text = isinstance(known(owner), str) and not has_own_operators(known(owner), _INDEXING)
    if is_table and not (is_text or is_unchanging(b, owner, _INDEXING)):
        raise Unsupported(f"compiled code cannot index {types.describe_type(kind)}")
    if is_table and known(key) is not MISSING:
        return _get_known(b, kind.value, known(key))
    if is_table and isinstance(kind.value, str) and key.type.cls is not slice:
        return b.call(operator.getitem, tuple(str.__iter__(kind.value)), key)
    if _is_sequence(owner):
        return _with_indices(b, key, lambda key: _get_from_sequence(b, owner, key))
    return b.call(_method(owner, "__getitem__"), owner, key)


def _get_known(b: Builder, table: Any, key: Any) -> Value:
    if (
        isinstance(table, type)
        and not issubclass(table, Enum)
        and b.table.is_authors(table.__module__)
    ):
        raise Unsupported(f"compiled code cannot index the class {table.__name__}")
    try:
        item = assumptions.lift(b, table[key])
    except (LookupError, TypeError) as error:
        b.fail(type(error), str(error))
    return assumptions.as_part_of(b, table, item) if is_space_class(type(table)) else item


def _get_from_sequence(b: Builder, owner: Value, key: Value) -> Value:
    if key.type.cls is not slice:
        return iteration.get(b, owner, key)
    if owner.type.cls is deque:
        raise WrongType("a deque has no slices")
    if is_tuple(owner) and known(key) is not MISSING and known(key).step != 0:
        return pack(unpack(owner)[known(key)])
    return b.call(list.__getitem__, pack(unpack(owner)) if is_tuple(owner) else owner, key)


def _method(owner: Value, name: str) -> Any:
    cls = owner.type.cls
    if cls in (dict, list, deque):
        return getattr(cls, name)
    deferred.refuse_foreign(owner)
    if types.defines(cls, name) or (name == "__getitem__" and deferred.is_text(owner)):
        raise Unsupported(f"compiled code cannot look into {types.describe_type(owner.type)}")
    raise WrongType(f"{types.describe_type(owner.type)} has no {name}")


@operation(operator.setitem, splits=False)
def set_item(
    b: Builder, owner: Owner, key: Key, value: forms.ArrayLike | forms.Anything, /
) -> Value:
    """Do `owner[key] = value`."""
    if _needs_split(owner, key):
        return b.distribute(operator.setitem, [owner, key, runtime(value)], set_item)

    def put(key: Value) -> Value:
        if _is_array(owner):
            indexing.set_in_array(b, owner, key, value)
        elif key.type.cls is slice and owner.type.cls is list:
            b.call(list.__setitem__, owner, key, value)
        else:
            position = b.position(scalars.index_word(b, key), b.call(len, owner).word)
            sequences.put(b, owner, Value(INT, (position,)), value)
        return NONE

    if owner.type.cls in (list, deque) or _is_array(owner):
        return _with_indices(b, key, put)
    b.call(find(b, owner, "__setitem__") or _method(owner, "__setitem__"), owner, key, value)
    return NONE


@operation(operator.delitem)
def delete_item(b: Builder, owner: Owner, key: Key, /) -> Value:
    """Do `del owner[key]`."""
    method = find(b, owner, "__delitem__") or _method(owner, "__delitem__")
    if owner.type.cls in (list, deque):
        _with_indices(b, key, lambda key: b.call(method, owner, key))
    else:
        b.call(method, owner, key)
    return NONE


@operation(operator.contains, splits=False)
def contains(b: Builder, container: Owner | forms.Set, item: Key, /) -> Value:
    """Do `item in container`."""
    kind = container.type
    if isinstance(kind, Union) or (isinstance(item.type, Union) and isinstance(kind, Const)):
        return b.distribute(operator.contains, [container, item], contains)
    if (method := find(b, container, "__contains__")) is not None:
        return b.call(bool, b.call(method, container, item))
    if isinstance(kind, Const) and is_space_class(kind.cls):
        return b.call(provided.space_contains, container, item)
    if isinstance(kind, Const) and types.defines(kind.cls, "__contains__"):
        if not (is_unchanging(b, container) and is_unchanging(b, item)):
            raise Unsupported(f"compiled code cannot look into {types.describe_type(kind)}")
        try:
            return b.scalar(BOOL, known(item) in kind.value)
        except TypeError as error:
            raise WrongType(str(error)) from None
    if isinstance(kind, Array):
        return b.call(bool, b.call(np.any, b.call(operator.eq, container, item)))
    if is_tuple(container):
        found = iteration.any_of(
            b, unpack(container), lambda each: scalars.truth(b, b.call(same_or_equal, each, item))
        )
        return b.scalar(BOOL, found)
    if kind.cls is dict:
        return b.call(dict.__contains__, container, item)
    if kind.cls in (*types.SEQUENCES, *types.DICT_VIEWS, range):
        return b.call(list.__contains__, container, item)
    return b.call(provided.is_among, b.call(iter, container), item)
