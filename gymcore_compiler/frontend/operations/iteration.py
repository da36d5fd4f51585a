"""Everything that a loop can run over.

A loop asks `has_item` and then `item_at`, once for each position in turn. Only a generator is
different, as its body is written out around the loop's. So an iterator is a description that has no
state, which is right if it is used once. One that the author can use again is made `shareable`.
"""

import functools
import operator
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import Anything, Bool, Count, Flag, Function, Iterable
from gymcore_compiler.frontend.operations import (
    arrays,
    provided,
    records,
    scalars,
    sequences,
    special_methods,
    storage,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.sequences import is_list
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
from gymcore_compiler.runtime.objects import DICT_KIND, Suspended
from gymcore_compiler.runtime.types import BOOL, INT, Array, Const, Reference, Union, describe_type

_MOST_UNROLLED = 16
_EXHAUSTED = -1


class Iterator:
    """The class of a tuple that stands for an iterator. This one's item is a sequence."""

    is_temporary = True


class _DequeIterator(Iterator):
    """Its items are a deque, and its count of changes."""


class _DictIterator(Iterator):
    """Its items are a dict, a list of its keys, the view's class, and its count of insertions."""


class _Shared(Iterator):
    """Its items are an iterator, and a dict that has its position."""


class _Pulled(Iterator):
    """A generator for `has_item` and `item_at` alone. Its items are those of `look_ahead`."""


_ITERATORS: Any = Iterator, _DequeIterator, _DictIterator, _Shared, _Pulled
_ITERATORS += enumerate, zip, map, reversed


def _is_iterator(kind: Any) -> bool:
    return isinstance(kind, types.Tuple) and (
        kind.cls in _ITERATORS or isinstance(kind.cls, Suspended)
    )


def is_iterator(value: Value) -> bool:
    """Tell whether a value is an iterator or a generator."""
    return _is_iterator(value.type)


def has_generator(value: Value) -> bool:
    """Tell whether a value may be a generator, which has no positions."""
    return any(isinstance(each.cls, Suspended) for each in types.variants_of(value.type))


@operation(splits=False)
def is_generator(b: Builder, value: Value) -> Value:
    """Do `has_generator`."""
    return const(has_generator(value))


@operation()
def with_positions(b: Builder, iterator: Value) -> Value:
    """Return an iterator that `has_item` and `item_at` take."""
    if not has_generator(iterator):
        return iterator
    state = records.new_dict(b, {"row": NONE})
    return pack([b.call(provided.resumable, iterator), state], _Pulled)


@operation()
def is_in_any_order(b: Builder) -> Value:
    """Tell whether this code runs for each item of a set."""
    return const(b.is_in_any_order)


def _has_effects(kind: Any) -> bool:
    """Tell whether taking an iterator's item can be noticed."""
    if isinstance(kind, Union):
        return any(map(_has_effects, kind.variants))
    if kind.cls in (enumerate, zip):
        return any(map(_has_effects, kind.items))
    return _is_iterator(kind) and (kind.cls in (map, _Shared) or isinstance(kind.cls, Suspended))


def _runs_once(generator: Suspended) -> bool:
    return generator.source.is_library and generator.source.name == provided.run_once.__name__


def is_shared_generator(kind: Any) -> bool:
    """Tell whether a generator runs one that the author can use again."""
    if not isinstance(kind.cls, Suspended):
        return any(map(is_shared_generator, getattr(kind, "variants", getattr(kind, "items", ()))))
    return _runs_once(kind.cls) or any(map(is_shared_generator, kind.items))


def shareable(b: Builder, value: Value) -> Value:
    """Return a value as it is, but an iterator with the state that lets it be used again."""
    if not any(map(_is_iterator, types.variants_of(value.type))):
        return value
    if isinstance(value.type, Union):
        return b.each_variant(value, lambda each: shareable(b, each))
    cls = value.type.cls
    if cls is _Shared or (isinstance(cls, Suspended) and _runs_once(cls)):
        return value
    state = records.new_record(b, dict, site=_Shared)
    records.set_field(b, state, "position", const(0))
    if isinstance(cls, Suspended):
        return b.call(provided.run_once, value, state)
    return pack([value, state], _Shared)


@operation(len)
def length(b: Builder, value: Anything, /) -> Value:
    """Do `len(value)`."""
    kind = value.type
    if (method := special_methods.find(b, value, "__len__")) is not None:
        size = runtime(scalars.index(b, b.call(method, value)))
        b.check(ir.greater_equal(size.word, 0), ValueError, "__len__ must not be negative")
        return size
    if is_list(value):
        return storage.load(b, INT, value.word, memory.LENGTH)
    if isinstance(kind, Array) and kind.shape:
        return arrays.integer(arrays.View.of(value).shape[0])
    if is_tuple(value):
        return const(len(kind.items))
    has_length = types.defines(type(known(value)), "__len__")
    if has_length and special_methods.is_unchanging(b, value, ["__len__"]):
        return const(len(known(value)))
    if kind.cls is range:
        start, stop, step = (runtime(each).word for each in unpack(value))
        span = b.let(stop if start == 0 else ir.checked_subtract(stop, start))
        count = b.let(span if step == 1 else -arithmetic.floor_divide(-span, step))
        return b.scalar(INT, ir.select(ir.greater(count, 0), count, 0))
    if kind.cls in types.DICT_VIEWS:
        return b.call(len, unpack(value)[0])
    if kind.cls is dict:
        return b.call(dict.__len__, value)
    raise WrongType(f"{describe_type(kind)} has no len()")


def _count(b: Builder, items: Value) -> Value:
    """Return how many items there are to come, as far as a loop leaves them alone."""
    if isinstance(items.type, Union):
        return b.distribute(_count, [items], _count)
    if not is_iterator(items):
        return b.call(len, items)
    cls, parts = items.type.cls, unpack(items)
    if cls is zip:
        return b.call(min, pack([_count(b, each) for each in parts])) if parts else const(0)
    if cls is _Shared:
        return runtime(_count(b, parts[0]))
    return parts[1] if cls is reversed else _count(b, parts[cls is _DictIterator])


count_items = operation(splits=False)(_count)


@operation(iter)
def iterate(b: Builder, value: Iterable, /) -> Value:
    """Do `iter(value)`."""
    kind = value.type
    if is_iterator(value):
        return const(value)
    if (method := special_methods.find(b, value, "__iter__")) is not None:
        return b.each_variant(b.call(method, value), _require_iterator)
    if kind.cls in types.SETS:
        raise Unsupported("a set's order is not known in compiled code: use sorted(), or a list")
    if kind.cls is dict or kind.cls in types.DICT_VIEWS:
        mapping, view = (
            (value, types.DICT_VIEWS[0]) if kind.cls is dict else (*unpack(value), kind.cls)
        )
        return pack(
            [mapping, b.call(dict.__iter__, mapping), view, records.insertions(b, mapping)],
            _DictIterator,
        )
    if kind.cls is deque:
        return pack([value, sequences.changes(b, value)], _DequeIterator)
    if isinstance(kind, Const) and isinstance(kind.value, str | type(Enum)):
        if special_methods.has_own_operators(kind.value, ["__iter__"]):
            raise Unsupported(f"compiled code cannot loop over {describe_type(kind)}")
        return pack([tuple(kind.value)], Iterator)
    if is_tuple(value):
        return pack([pack(unpack(value))], Iterator)
    if is_list(value) or kind.cls is range:
        return pack([value], Iterator)
    if isinstance(kind, Array) and kind.shape:
        return pack([value], Iterator)
    if isinstance(kind, Const | Reference) and types.defines(kind.cls, "__iter__", "__getitem__"):
        raise Unsupported(f"compiled code cannot loop over {describe_type(kind)}")
    raise WrongType(f"{describe_type(kind)} is not iterable")


def _require_iterator(value: Value) -> Value:
    if types.defines(value.type.cls, "__next__") and not is_iterator(value):
        raise Unsupported("compiled code has no __next__: write __iter__ with `yield`")
    if not is_iterator(value):
        raise WrongType(f"__iter__ must return an iterator, not {describe_type(value.type)}")
    return value


@operation()
def item_at(b: Builder, items: Value, position: Value) -> Value:
    """Return the item at a position that is known to be in range."""
    cls = items.type.cls
    if is_list(items):
        return sequences.read_item(b, items, scalars.index_word(b, position))
    if is_tuple(items):
        return _select(b, unpack(items), position)
    if isinstance(items.type, Array):
        return b.call(operator.getitem, items, position)
    parts = unpack(items)
    if cls in (Iterator, _DequeIterator):
        return b.call(item_at, parts[0], position)
    if cls is range:
        return b.call(operator.add, parts[0], b.call(operator.mul, position, parts[2]))
    if cls is enumerate:
        return pack([b.call(operator.add, position, parts[1]), b.call(item_at, parts[0], position)])
    if cls is zip:
        return pack([b.call(item_at, each, position) for each in parts])
    if cls is map:
        with b.in_iterator():
            return shareable(b, b.call(parts[1], *unpack(b.call(item_at, parts[0], position))))
    if cls is reversed:
        return b.call(item_at, *_from_the_end(b, items, position))
    if cls is _Shared:
        position = records.read_field(b, parts[1], "position")
        records.set_field(b, parts[1], "position", b.scalar(INT, position.word + 1))
        return b.call(item_at, parts[0], position)
    if cls is _Pulled:
        row = records.read_field(b, parts[1], "row")
        records.set_field(b, parts[1], "row", NONE)
        return b.call(operator.getitem, row, 0)
    mapping, keys, view, _ = parts
    key = b.call(item_at, keys, position)
    if known(view) is types.DICT_VIEWS[0]:
        return key
    value = b.call(operator.getitem, mapping, key)  # only now, as the loop may have changed it
    return value if known(view) is types.DICT_VIEWS[1] else pack([key, value])


def _from_the_end(b: Builder, items: Value, position: Value) -> tuple[Value, Value]:
    inner, size = unpack(items)
    return inner, b.call(operator.sub, b.call(operator.sub, size, position), 1)


@operation()
def has_item(b: Builder, items: Value, position: Value) -> Value:
    """Tell whether a loop goes on. It may have changed what it runs over."""
    return b.scalar(BOOL, _has_item(b, items, position))


def _has_item(b: Builder, items: Value, position: Value) -> Condition:
    def holds(inner: Value, position: Value) -> Condition:
        return scalars.truth(b, b.call(has_item, inner, position))

    cls, word = items.type.cls, runtime(position).word
    if not is_iterator(items):
        return ir.less(word, runtime(b.call(len, items)).word)
    parts = unpack(items)
    if cls is zip:
        return bool(parts) and scalars.negate(
            any_of(b, parts, lambda each: scalars.negate(holds(each, position)))
        )
    if cls is reversed:
        is_there = ir.less(word, runtime(parts[1]).word)
        if parts[0].type.cls is Iterator and parts[0].type.items[0].cls is not list:
            return is_there
        inner = functools.partial(b.call, has_item, *_from_the_end(b, items, position))
        return scalars.truth(b, b.choose(is_there, inner, lambda: const(False)))
    if cls is _Shared:
        position = records.read_field(b, parts[1], "position")
        is_open = ir.not_equal(position.word, _EXHAUSTED)
        goes_on = b.choose(
            is_open, lambda: b.call(has_item, parts[0], position), lambda: const(False)
        )
        with b.when(ir.equal(runtime(goes_on).word, 0)):
            records.set_field(b, parts[1], "position", const(_EXHAUSTED))
        return scalars.truth(b, goes_on)
    if cls is _Pulled:
        return scalars.truth(b, b.call(provided.look_ahead, *parts))
    if cls is _DequeIterator:
        is_same = ir.equal(sequences.changes(b, parts[0]).word, parts[1].word)
        b.check(is_same, RuntimeError, "a deque has changed during a loop over it")
    if cls is _DictIterator:
        is_as_long = ir.equal(*(runtime(b.call(len, each)).word for each in parts[:2]))
        if DICT_KIND in parts[0].type.fields:  # an OrderedDict does not look after its last key
            is_ordered = b.call(operator.is_, records.dict_class(b, parts[0]), OrderedDict)
            is_last = scalars.both(
                scalars.truth(b, is_ordered), scalars.negate(holds(parts[1], position))
            )
            is_sound = scalars.negate(scalars.both(is_last, scalars.negate(is_as_long)))
            b.require(is_sound, "an OrderedDict has changed its size at the end of a loop over it")
        b.check(is_as_long, RuntimeError, "a dict has changed its size during a loop over it")
        is_same = ir.equal(records.insertions(b, parts[0]).word, parts[3].word)
        b.require(is_same, "a dict has changed its keys during a loop over it")
    return holds(parts[cls is _DictIterator], position)


def any_of(b: Builder, items: Sequence[Any], test: Callable[[Any], Condition]) -> Condition:
    """Return the condition that a test holds for some item. None is tried after that one."""
    if not items:
        return False
    if (first := test(items[0])) is True or len(items) == 1:
        return first
    if first is False:
        return any_of(b, items[1:], test)

    def rest() -> Value:
        return b.scalar(BOOL, any_of(b, items[1:], test))

    return scalars.truth(b, b.choose(first, lambda: const(True), rest))


def _select(b: Builder, items: list[Value], position: Value) -> Value:
    is_known = isinstance(position.type, Const)
    b.check(len(items) > (int(known(position)) if is_known else 0), *memory.ERRORS[memory.BOUNDS])
    if is_known:
        return items[int(position.type.value)]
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
    """Do `items[key]` for an integer and a sequence."""
    key = scalars.index(b, key)
    size = const(len(items.type.items)) if is_tuple(items) else length(b, items)
    if isinstance(key.type, Const) and isinstance(size.type, Const):
        b.check(-size.type.value <= key.type.value < size.type.value, *memory.ERRORS[memory.BOUNDS])
        return b.call(item_at, items, key.type.value % size.type.value)
    position = b.scalar(INT, b.position(runtime(key).word, runtime(size).word))
    return b.call(item_at, items, position)


def fixed_count(b: Builder, iterator: Value) -> int | None:
    """Return how many items an iterator has, if that is known, and is small or written out."""
    if has_generator(iterator) or isinstance(iterator.type, Union):
        return None
    count = known(_count(b, iterator))
    is_written_out = iterator.type.cls is Iterator and is_tuple(unpack(iterator)[0])
    return count if isinstance(count, int) and (count <= _MOST_UNROLLED or is_written_out) else None


def items_if_fixed(b: Builder, value: Value) -> list[Value] | None:
    """Return the items of something whose `fixed_count` is known, or else leave it alone."""
    if (count := fixed_count(b, items := b.call(iter, value))) is None:
        return None
    return [b.call(item_at, items, index) for index in range(count)]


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
    items = b.call(iter, value)
    if _has_effects(items.type) or isinstance(items.type, Union):
        fixed = items_if_fixed(b, items)
        items = b.call(iter, b.call(list, items) if fixed is None else pack(fixed))
    size = runtime(_count(b, items)).word
    fits: Any = ir.equal(size, count) if star is None else ir.greater_equal(size, count - 1)
    if is_size(size):
        fits = size == count if star is None else size >= count - 1
    b.check(fits, ValueError, f"expected {count} values to unpack")
    if star is None:
        return [b.call(item_at, items, index) for index in range(count)]
    rest = b.call(operator.getitem, b.call(list, items), slice(star, star + 1 - count or None))
    after = [b.call(operator.sub, _count(b, items), count - i) for i in range(star + 1, count)]
    found = [b.call(item_at, items, index) for index in (*range(star), *after)]
    return [*found[:star], rest, *found[star:]]


@operation(splits=False)
def ask_for_length(b: Builder, value: Value) -> Value:
    """Call an object's own `__len__`, as Python does before it fills a list or a tuple from it."""

    def ask(each: Value) -> Value:
        if special_methods.find(b, each, "__len__") is not None:
            b.call(len, each)
        return const(None)

    special_methods.require_no_effects(b, value, "__len__")
    is_asked = any(
        special_methods.find(b, Value(x), "__len__") for x in types.variants_of(value.type)
    )
    return b.each_variant(value, ask) if is_asked else const(None)


@operation(tuple)
def to_tuple(b: Builder, value: Iterable = const(()), /) -> Value:  # noqa: B008
    """Do `tuple(value)`."""
    if value.type.cls is tuple:
        return const(value)
    b.call(ask_for_length, value)
    if (fixed := items_if_fixed(b, items := b.call(iter, value))) is not None:
        return pack(fixed)
    return b.call(provided.collect, sequences.build(b, tuple, []), items)


@operation(range, splits=False)
def to_range(b: Builder, *bounds: Count | Bool) -> Value:
    """Do `range(...)`."""
    if not 1 <= len(bounds) <= 3:
        raise WrongType("range() takes from one to three arguments")
    given = [scalars.index(b, each) for each in bounds]
    start, stop, step = [const(0)] * (len(given) == 1) + given + [const(1)] * (len(given) < 3)
    b.check(scalars.truth(b, step), ValueError, "the step of a range must not be zero")
    return pack([start, stop, step], range)


@operation(slice, splits=False)
def to_slice(b: Builder, *bounds: Count | Anything) -> Value:
    """Do `slice(...)`."""
    if not 1 <= len(bounds) <= 3:
        raise WrongType("slice() takes from one to three arguments")
    return pack([NONE] * (len(bounds) == 1) + list(bounds) + [NONE] * (len(bounds) < 3), slice)


@operation(enumerate, splits=False)
def to_enumerate(b: Builder, iterable: Iterable, start: Count | Bool = const(0)) -> Value:  # noqa: B008
    """Do `enumerate(iterable)`."""
    first, items = scalars.index(b, start), b.call(iter, iterable)
    if has_generator(items):
        return b.call(provided.numbered, items, first)
    return pack([items, first], enumerate)


@operation(zip, splits=False)
def to_zip(b: Builder, *iterables: Iterable, strict: Flag = const(False)) -> Value:  # noqa: B008
    """Do `zip(...)`."""
    parts = [b.call(iter, each) for each in iterables]
    is_in_turn = len(parts) > 1 and (known(strict) or any(_has_effects(x.type) for x in parts))
    if not (is_in_turn or any(map(has_generator, parts))):
        return pack(parts, zip)
    at = next((index for index, each in enumerate(parts) if has_generator(each)), 0)
    after = pack([b.call(with_positions, each) for each in parts[at + 1 :]])
    return b.call(provided.zip_in_turn, pack(parts[:at]), parts[at], after, strict)


@operation(map, splits=False)
def to_map(b: Builder, function: Function, /, *iterables: Iterable) -> Value:
    """Do `map(function, ...)`."""
    if not iterables:
        raise WrongType("map() needs something to run over")
    if has_generator(rows := to_zip(b, *iterables)):
        return b.call(provided.map_rows, function, rows)
    return pack([rows, function], map)


@operation(reversed)
def to_reversed(b: Builder, items: Iterable, /) -> Value:
    """Do `reversed(items)`."""
    if (method := special_methods.find(b, items, "__reversed__")) is not None:
        return b.call(method, items)
    names = "__reversed__", "__getitem__", "__iter__", "__len__"
    is_own = special_methods.has_own_operators(known(items), names)
    if is_own or any(special_methods.find(b, items, name) for name in names):
        raise Unsupported(f"reversed() needs a __reversed__ of {describe_type(items.type)}")
    if is_iterator(items) or items.type.cls in types.SETS or special_methods.is_object(b, items):
        raise WrongType(f"{describe_type(items.type)} cannot be reversed")
    return pack([inner := b.call(iter, items), _count(b, inner)], reversed)
