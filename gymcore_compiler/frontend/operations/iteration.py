"""Everything that has a length, or that a loop can run over."""

import inspect
import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, scalars, storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.sequences import build, is_list, read_item
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_size,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import arithmetic, memory, types
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import INT, Array, Const, Reference, Union

_MOST_UNROLLED = 16


@operation(len)
def length(b: Builder, value: Value) -> Value:
    """Do `len(value)`."""
    kind = value.type
    if is_list(value):
        return storage.load(b, INT, value.word, memory.LENGTH)
    if isinstance(kind, Array):
        return arrays.integer(arrays.View.of(value).shape[0])
    if is_tuple(value):
        return const(len(kind.items))
    if known(value) is not MISSING and hasattr(known(value), "__len__"):
        return const(len(known(value)))
    if kind.cls is range:
        start, stop, step = (runtime(each).word for each in unpack(value))
        count = b.let(stop - start if step == 1 else -arithmetic.floor_divide(start - stop, step))
        return b.scalar(INT, ir.select(ir.greater(count, 0), count, 0))
    if kind.cls is enumerate:
        return b.call(len, unpack(value)[0])
    if kind.cls in types.DICT_VIEWS:
        return b.call(len, unpack(value)[-1])
    if kind.cls is reversed:
        return unpack(value)[1]
    if kind.cls is zip:
        return b.call(min, pack([b.call(len, each) for each in unpack(value)]))
    if isinstance(kind, Reference) and hasattr(kind.cls, "__len__"):
        return b.call(kind.cls.__len__, value)
    raise WrongType(f"{types.describe_type(kind)} has no len()")


def yields_items(value: Value) -> bool:
    """Tell whether a value is an object whose `__iter__` is a generator."""
    method = getattr(value.type.cls, "__iter__", None)
    return isinstance(value.type, Reference) and inspect.isgeneratorfunction(method)


@operation(iter)
def iterate(b: Builder, value: Value) -> Value:
    """Return what a loop runs over: something with a length, and an `item_at` each position."""
    kind = value.type
    if kind.cls in types.SETS:
        raise Unsupported("a set's order is not known in compiled code: use sorted(), or a list")
    if kind.cls is dict:
        return b.call(dict.__iter__, value)
    if kind.cls in types.DICT_VIEWS:
        mapping = unpack(value)[0]
        return value if len(kind.items) > 1 else pack([mapping, b.call(iter, mapping)], kind.cls)
    if isinstance(kind, Const) and kind.value is not None:
        if isinstance(kind.value, str | type):
            return const(tuple(kind.value))  # type: ignore[arg-type]
        raise Unsupported(f"compiled code cannot loop over {types.describe_type(kind)}")
    if (
        is_list(value)
        or is_tuple(value)
        or kind.cls in (np.ndarray, range, enumerate, zip, reversed)
    ):
        return value
    if yields_items(value):
        return b.run_ahead(lambda: b.call(list, b.call(kind.cls.__iter__, value)))
    if isinstance(kind, Reference):
        raise Unsupported(f"compiled code cannot loop over {types.describe_type(kind)}")
    raise WrongType(f"{types.describe_type(kind)} is not iterable")


@operation()
def item_at(b: Builder, items: Value, position: Value) -> Value:
    """Return the item at a position that is known to be in range."""
    kind, word = items.type, scalars.index_word(b, position)
    if is_list(items):
        return read_item(b, items, word)
    if is_tuple(items):
        return _select(b, unpack(items), position)
    if isinstance(kind, Array):
        return b.call(operator.getitem, items, position)
    parts = unpack(items)
    if kind.cls is range:
        return b.call(operator.add, parts[0], b.call(operator.mul, position, parts[2]))
    if kind.cls is enumerate:
        return pack([b.call(operator.add, position, parts[1]), b.call(item_at, parts[0], position)])
    if kind.cls is zip:
        return pack([b.call(item_at, each, position) for each in parts])
    if kind.cls is reversed:
        return b.call(item_at, *_from_the_end(b, items, position))
    key = b.call(item_at, parts[1], position)
    if kind.cls is types.DICT_VIEWS[0]:
        return key
    value = b.call(operator.getitem, parts[0], key)  # only now, as the loop may have changed it
    return value if kind.cls is types.DICT_VIEWS[1] else pack([key, value])


def _from_the_end(b: Builder, items: Value, position: Value) -> tuple[Value, Value]:
    inner, size = unpack(items)
    return inner, b.call(operator.sub, b.call(operator.sub, size, position), 1)


@operation()
def has_item(b: Builder, items: Value, position: Value) -> Value:
    """Tell whether a loop goes on. It may have changed the length of a list that it runs over."""
    if items.type.cls in (enumerate, zip):
        parts = unpack(items)[: 1 if items.type.cls is enumerate else None]
        holds = scalars.both(*(scalars.truth(b, b.call(has_item, x, position)) for x in parts))
        return b.scalar(types.BOOL, holds)
    goes_on = ir.less(runtime(position).word, runtime(b.call(len, items)).word)
    if items.type.cls is reversed and is_list(unpack(items)[0]):
        is_there = scalars.truth(b, b.call(has_item, *_from_the_end(b, items, position)))
        return b.scalar(types.BOOL, scalars.both(goes_on, is_there))
    return b.scalar(types.BOOL, goes_on)


def _select(b: Builder, items: list[Value], position: Value) -> Value:
    if isinstance(position.type, Const):
        return items[int(position.type.value)]
    if not items:
        raise Unreachable
    kind = b.table.join_all(each.type for each in items)
    *others, last = (b.convert(each, kind).words for each in items)
    words = list(last)
    for index, each in enumerate(others):
        is_it = b.let(ir.equal(position.word, index))
        for column in range(len(words)):
            if each[column] != words[column]:
                words[column] = b.let(ir.select(is_it, each[column], words[column]))
    return Value(kind, tuple(words))


def get(b: Builder, items: Value, key: Value) -> Value:
    """Do `items[key]` for an integer."""
    if items.type.cls in types.SETS:
        raise WrongType("a set has no indices")
    key, size = scalars.index(b, key), length(b, items)
    if isinstance(key.type, Const) and isinstance(size.type, Const):
        b.check(-size.type.value <= key.type.value < size.type.value, *memory.ERRORS[memory.BOUNDS])
        return b.call(item_at, items, key.type.value % size.type.value)
    position = b.scalar(INT, b.position(runtime(key).word, runtime(size).word))
    return b.call(item_at, items, position)


def items_if_fixed(b: Builder, value: Value) -> list[Value] | None:
    """Return the items of something whose length is known, and is small."""
    size = b.call(len, items := b.call(iter, value))
    if not isinstance(size.type, Const) or (
        size.type.value > _MOST_UNROLLED and not is_tuple(items)
    ):
        return None
    return [b.call(item_at, items, index) for index in range(size.type.value)]


def fixed_items(b: Builder, value: Value) -> list[Value]:
    """Return the items of something whose length must be known."""
    if (items := items_if_fixed(b, value)) is None:
        raise Unsupported("`*` needs a tuple here, whose length is known: write the items out")
    return items


def split(b: Builder, value: Value, count: int, star: int | None) -> list[Value]:
    """Return the values for an assignment to `count` targets, of which one may have a star."""
    if isinstance(value.type, Union):
        key = split, count, star
        return unpack(b.distribute(key, [value], lambda b, each: pack(split(b, each, count, star))))
    size = runtime(b.call(len, items := b.call(iter, value))).word
    fits: Any = ir.equal(size, count) if star is None else ir.greater_equal(size, count - 1)
    if is_size(size):
        fits = size == count if star is None else size >= count - 1
    b.check(fits, ValueError, f"expected {count} values to unpack")
    if star is None:
        return [b.call(item_at, items, index) for index in range(count)]
    rest = b.call(operator.getitem, b.call(list, items), slice(star, star + 1 - count or None))
    return [
        rest if i == star else get(b, items, const(i - count * (i > star))) for i in range(count)
    ]


@operation(tuple)
def to_tuple(b: Builder, value: Value = const(())) -> Value:  # noqa: B008
    """Do `tuple(value)`."""
    if (items := items_if_fixed(b, value)) is not None:
        return pack(items)
    b.call(list.extend, result := build(b, tuple, []), value)
    return result


@operation(range, splits=False)
def to_range(b: Builder, *bounds: Value) -> Value:
    """Do `range(...)`."""
    given = [scalars.index(b, each) for each in bounds]
    start, stop, step = [const(0)] * (len(given) == 1) + given + [const(1)] * (len(given) < 3)
    b.check(scalars.truth(b, step), ValueError, "the step of a range must not be zero")
    return pack([start, stop, step], range)


@operation(slice, splits=False)
def to_slice(b: Builder, *bounds: Value) -> Value:
    """Do `slice(...)`."""
    given = [NONE] * (len(bounds) == 1) + list(bounds) + [NONE] * (len(bounds) < 3)
    return pack([each if each == NONE else scalars.index(b, each) for each in given], slice)


@operation(enumerate, splits=False)
def to_enumerate(b: Builder, items: Value, start: Value = const(0)) -> Value:  # noqa: B008
    """Do `enumerate(items)`."""
    return pack([b.call(iter, items), scalars.index(b, start)], enumerate)


@operation(zip, splits=False)
def to_zip(b: Builder, *iterables: Value, strict: Value = NONE) -> Value:
    """Do `zip(...)`."""
    parts = [b.call(iter, each) for each in iterables]
    for other in parts[1:] if scalars.truth(b, strict) is not False else ():
        is_as_long = scalars.truth(
            b, b.call(operator.eq, *(b.call(len, x) for x in (parts[0], other)))
        )
        b.check(is_as_long, ValueError, "the arguments of zip() differ in length")
    return pack(parts, zip)


@operation(reversed, splits=False)
def to_reversed(b: Builder, items: Value) -> Value:
    """Do `reversed(items)`."""
    return pack([inner := b.call(iter, items), b.call(len, inner)], reversed)
