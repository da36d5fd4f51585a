"""Iterators: those of `itertools`, and NumPy's over indices. Also `functools` and `operator`.

Each is as lazy as Python's. So a function does at once what Python's does when it is called, and
returns a generator for the rest.
"""

import functools
import itertools
import operator
import typing
from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import (
    ABSENT,
    AnyArray,
    Anything,
    ArrayLike,
    Count,
    Function,
    Iterable,
    Number,
    TupleOfCounts,
    constants,
)
from gymcore_compiler.frontend.operations import iteration, provided
from gymcore_compiler.frontend.operations.attributes import Name
from gymcore_compiler.frontend.operations.classes import is_object
from gymcore_compiler.frontend.operations.equality import same_or_equal
from gymcore_compiler.frontend.operations.iteration import (
    has_item,
    is_generator,
    item_at,
    with_positions,
)
from gymcore_compiler.frontend.operations.records import names_of
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.sequences import add_place, put
from gymcore_compiler.frontend.values import Value, const

_Repeats: TypeAlias = Annotated[Any, constants(*range(9))]


@operation(splits=False)
def _is_shared_generator(b: Builder, items: Value) -> Value:
    return const(iteration.is_shared_generator(items.type))


@operation(splits=False)
def _shareable(b: Builder, value: Value) -> Value:
    return iteration.shareable(b, value)


@implements(provided.run_once)
def run_once(generator: Any, progress: Any) -> Any:
    if progress["position"] > 0:
        beyond_limit("compiled code cannot go on with a generator that a loop has left: use a list")
    if progress["position"] == 0:
        progress["position"] = 1
        yield from generator
        progress["position"] = -1


@implements(next)
def next_item(iterator: Iterable, default: Anything = ABSENT, /) -> Any:
    if is_object(iterator):
        unsupported("compiled code has no __next__: write a generator, or a plain method")
    if not isinstance(iterator, Iterator):
        raise TypeError("next() takes an iterator")
    if _is_shared_generator(iterator):
        unsupported("compiled code has next() only for a generator that is made there: use a list")
    for item in iterator:
        return item
    if default is ABSENT:
        raise StopIteration
    return default


@implements(provided.puller)
def puller(iterable: Any) -> Any:
    if is_generator(items := iter(iterable)):
        return provided.resumable(items)
    shared = _shareable(items)
    return lambda: _pull(shared)


def _pull(items: Any) -> Any:
    for item in items:
        return (item,)
    return None


@implements(provided.look_ahead)
def look_ahead(pull: Any, state: Any) -> Any:
    if state["row"] is None:
        state["row"] = pull()
    return state["row"] is not None


@implements(provided.collect)
def collect(result: Any, iterator: Any) -> Any:
    for item in iterator:
        put(result, add_place(result), item)
    return result


@implements(provided.is_among, splits=False)
def is_among(iterator: Any, value: Any) -> Any:
    return any(same_or_equal(item, value) for item in iterator)


@implements(provided.numbered)
def numbered(generator: Any, start: Any) -> Any:
    for item in generator:
        yield start, item
        start += 1


@implements(provided.map_rows)
def map_rows(function: Any, generator: Any) -> Any:
    for row in generator:
        yield _shareable(function(*row))


@implements(itertools.starmap)
def star_map(function: Function, iterable: Iterable, /) -> Any:
    return map_rows(function, iter(iterable))


@implements(filter)
def to_filter(function: Function | None, iterable: Iterable, /) -> Any:
    return _filter(function, iter(iterable))


def _filter(function: Any, items: Any) -> Any:
    for item in items:
        if item if function is None else function(item):
            yield item


def _take(sources: Any, index: int) -> Any:
    """Return an item of each iterator in turn, or the place of the first that has none."""
    if not sources:
        return ()
    if not has_item(sources[0], index):
        return 0
    item, rest = item_at(sources[0], index), _take(sources[1:], index)
    return (item, *rest) if isinstance(rest, tuple) else rest + 1


def _require_ended(sources: Any, index: int, ended: Any) -> None:
    """Do `zip`'s check, of the iterators after one that has ended at this place."""
    if ended or any(tuple(has_item(each, index) for each in sources)):
        raise ValueError("the arguments of zip() differ in length")


@implements(provided.zip_in_turn)
def zip_in_turn(before: Any, middle: Any, after: Any, strict: Any) -> Any:
    index, first = 0, _take(before, 0)
    if not isinstance(first, tuple):
        if strict:
            _require_ended((*before[1:], *after), 0, first or any(True for _ in middle))
        return
    for item in middle:
        if not isinstance(first, tuple):  # a strict zip has asked for one more item, and got it
            _require_ended((), index, True)
        if not isinstance(last := _take(after, index), tuple):
            if strict:
                _require_ended((), index, True)
            return
        yield *_as_row(first), item, *_as_row(last)
        index += 1
        first = _take(before, index)
        if not isinstance(first, tuple):
            if not strict:
                return
            _require_ended(before[1:], index, first)
    if strict:
        _require_ended(after, index, isinstance(first, tuple) and len(before) > 0)


@implements()
def _as_row(row: Any) -> Any:
    if not isinstance(row, tuple):
        raise AssertionError
    return row


@implements(provided.zip_of)
def zip_of(rows: Any, strict: Any = False) -> Any:
    return _zip_of([with_positions(iter(row)) for row in rows], strict)


def _zip_of(sources: Any, strict: Any) -> Any:
    index = 0
    while sources:
        row: Any = []
        for each in sources:
            if not has_item(each, index):
                if strict and (row or any(has_item(other, index) for other in sources)):
                    raise ValueError("the arguments of zip() differ in length")
                return
            row.append(item_at(each, index))
        yield tuple(row)
        index += 1


@implements(itertools.zip_longest)
def zip_longest(*iterables: Iterable, fillvalue: Anything = None) -> Any:
    return _zip_longest(tuple(with_positions(iter(each)) for each in iterables), fillvalue)


def _zip_longest(sources: Any, fillvalue: Any) -> Any:
    index, is_open = 0, [True] * len(sources)
    while sources:
        row = tuple(_item_or(x, index, is_open, k, fillvalue) for k, x in enumerate(sources))
        if not any(is_open):
            return
        yield row
        index += 1


def _item_or(source: Any, index: int, is_open: Any, place: int, default: Any) -> Any:
    is_open[place] = is_open[place] and has_item(source, index)
    return item_at(source, index) if is_open[place] else default


@implements(itertools.product)
def to_product(*iterables: Iterable, repeat: _Repeats = 1) -> Any:
    factors = tuple(tuple(each) for each in iterables * (repeat > 0)) * repeat
    if len(factors) == 2:
        return _pairs(*factors)
    return _triples(*factors) if len(factors) == 3 else product_of(factors)


def _pairs(first: Any, second: Any) -> Any:
    for x in first:
        for y in second:
            yield x, y


def _triples(first: Any, second: Any, third: Any) -> Any:
    for x in first:
        for y, z in _pairs(second, third):
            yield x, y, z


@implements(provided.product_of)
def product_of(factors: Any) -> Any:
    return _product(tuple(list(factor) for factor in factors))


def _product(pools: Any) -> Any:
    sizes, digits = [len(pool) for pool in pools], [0] * len(pools)
    has_more = 0 not in sizes
    while has_more:
        yield tuple(pool[digits[axis]] for axis, pool in enumerate(pools))
        has_more = _count_up(digits, sizes)


def _count_up(digits: Any, bases: Any) -> Any:
    """Go to the next number, of which there may be too many for one word, or return False."""
    for place in range(len(digits) - 1, -1, -1):
        digits[place] += 1
        if digits[place] < bases[place]:
            return True
        digits[place] = 0
    return False


@implements(itertools.combinations)
def combinations(iterable: Iterable, r: Count) -> Any:
    return _combinations(list(iterable), _count(r))


def _combinations(items: Any, r: Any) -> Any:
    chosen = list(range(r))
    while r <= len(items):
        yield tuple(items[chosen[place]] for place in range(r))
        place = r - 1
        while place >= 0 and chosen[place] == len(items) - r + place:
            place -= 1
        if place < 0:
            return
        chosen[place:] = range(chosen[place] + 1, chosen[place] + 1 + r - place)


@implements(itertools.permutations)
def permutations(iterable: Iterable, r: Count | None = None) -> Any:
    items = tuple(iterable)
    if not (r is None or isinstance(r, int)):
        raise TypeError("permutations() takes only Python's integers")
    return _permutations(items, len(items) if r is None else _count(r))


def _permutations(items: Any, size: Any) -> Any:
    has_more = size <= len(items)
    bases = [len(items) - place for place in range(size * has_more)]
    digits = [0] * len(bases)  # which say which of the remaining items comes next
    while has_more:
        rest = list(items)
        chosen = [rest.pop(digit) for digit in digits]
        yield tuple(chosen[place] for place in range(size))
        has_more = _count_up(digits, bases)


@implements()
def _count(number: Any) -> Any:
    if number < 0:
        raise ValueError("expected a count or an index from 0 up")
    return operator.index(number)


@implements(itertools.chain)
def chain(*iterables: Iterable) -> Any:
    if iterables:  # each may have a type of its own, and so needs its own loop
        yield from iterables[0]
        yield from chain(*iterables[1:]) if len(iterables) > 1 else ()


@implements(vars(itertools.chain)["from_iterable"])
def chain_of(iterables: Iterable, /) -> Any:
    """Do `itertools.chain(*iterables)`."""
    return _chain_of(iter(iterables))


def _chain_of(iterables: Any) -> Any:
    for items in iterables:
        yield from items


@implements(itertools.accumulate)
def accumulate(
    iterable: Iterable, func: Function | None = None, *, initial: Number | AnyArray | None = None
) -> Any:
    return _accumulate(iter(iterable), operator.add if func is None else func, initial)


def _accumulate(items: Any, function: Any, initial: Any) -> Any:
    has_total = initial is not None
    if has_total:
        yield (total := initial)
    for item in items:
        total, has_total = function(total, item) if has_total else item, True
        yield total


@implements(itertools.islice)
def slice_of(iterable: Iterable, /, *bounds: Count | None) -> Any:
    chosen = slice(*bounds)
    start, step = 0 if chosen.start is None else _count(chosen.start), chosen.step
    stop = -1 if chosen.stop is None else _count(chosen.stop)
    return _slice_of(iter(iterable), start, stop, 1 if step is None else 1 + _count(int(step) - 1))


def _slice_of(items: Any, start: int, stop: int, step: int) -> Any:
    last = -1 if stop < 0 else max(start, stop)  # as many as Python takes
    if last == 0:
        return
    for index, item in enumerate(items):
        if index >= start and (index - start) % step == 0:
            yield item
        if index + 1 == last:
            return


@implements(itertools.pairwise)
def pairwise(iterable: Iterable, /) -> Any:
    return _pairwise(iter(iterable))


def _pairwise(items: Any) -> Any:
    before: Any
    is_first = True
    for item in items:
        if not is_first:
            yield before, item  # noqa: F821
        before, is_first = item, False


@implements(np.ndindex)
def indices(*shape: Count | TupleOfCounts) -> Any:
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    if any(tuple(isinstance(length, tuple) for length in lengths)):
        raise TypeError("np.ndindex takes integers, or one tuple of them")
    ranges = tuple(range(_count(length)) for length in lengths)
    return _pairs(*ranges) if len(ranges) == 2 else product_of(ranges)


@implements(np.ndenumerate)
def enumerate_array(arr: ArrayLike) -> Any:
    return _enumerate_array(np.asarray(arr))


def _enumerate_array(array: Any) -> Any:
    for index in np.ndindex(array.shape):
        yield index, array[index]


@implements(functools.reduce)
def reduce(function: Function, iterable: Iterable, initial: Anything = ABSENT, /) -> Any:
    has_total = initial is not ABSENT
    if has_total:
        total = initial
    for item in iterable:
        total, has_total = function(total, item) if has_total else item, True
    if not has_total:
        raise TypeError("reduce() needs an item or an initial value")
    return total


@implements(functools.partial, splits=False)
def partial(function: Function, /, *first: Anything, **named: Anything) -> Any:
    def call(*rest: Any, **more: Any) -> Any:
        return function(*first, *rest, **(named | more if names_of(more) else named))

    return call


@implements(operator.itemgetter)
def item_getter(first: Count | Anything, /, *rest: Count | Anything) -> Any:
    return lambda items: tuple(items[key] for key in (first, *rest)) if rest else items[first]


@implements(operator.attrgetter)
def attribute_getter(first: Name, /, *rest: Name) -> Any:
    if any(tuple("." in name for name in (first, *rest))):
        unsupported("compiled code has attrgetter only for plain names: use a lambda")
    return lambda x: (
        tuple(getattr(x, name) for name in (first, *rest)) if rest else getattr(x, first)
    )


@implements(typing.cast, splits=False)
def cast(typ: Anything, val: Anything) -> Any:
    return val
