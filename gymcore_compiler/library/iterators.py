"""`itertools`, `functools` and `operator`, and NumPy's loops over indices."""

import functools
import itertools
import operator
import typing
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.iteration import has_item, item_at
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements

_ABSENT = object()


@implements(itertools.product)
def to_product(*iterables: Any, repeat: Any = 1) -> Any:
    factors = iterables * repeat
    if len(factors) == 2:
        return [(x, y) for x in factors[0] for y in factors[1]]
    if len(factors) == 3:
        return [(x, y, z) for x in factors[0] for y in factors[1] for z in factors[2]]
    return product_of(factors)


@implements(provided.product_of)
def product_of(factors: Any) -> Any:
    pools, total = tuple(list(factor) for factor in factors), 1
    strides = [1] * len(pools)
    for axis in range(len(pools) - 1, -1, -1):
        strides[axis], total = total, total * len(pools[axis])
    return [
        tuple(pool[number // strides[axis] % len(pool)] for axis, pool in enumerate(pools))
        for number in range(total)
    ]


@implements(itertools.combinations)
def combinations(iterable: Any, r: Any) -> Any:
    items, chosen = list(iterable), list(range(_count(r)))
    while r <= len(items):
        yield tuple(items[chosen[place]] for place in range(r))
        place = r - 1
        while place >= 0 and chosen[place] == len(items) - r + place:
            place -= 1
        if place < 0:
            return
        chosen[place:] = range(chosen[place] + 1, chosen[place] + 1 + r - place)


@implements(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Any:
    items, size = list(iterable), len(iterable) if r is None else _count(r)
    total = 1
    for place in range(size):
        total *= max(len(items) - place, 0)
    for number in range(total):  # whose digits say which of the remaining items comes next
        rest, chosen, weight = list(items), [], total
        for _ in range(size):
            weight //= len(rest)
            chosen.append(rest.pop(number // weight % len(rest)))
        yield tuple(chosen[place] for place in range(size))


@implements()
def _count(number: Any) -> Any:
    if number < 0:
        raise ValueError("expected a count or an index from 0 up")
    return number


@implements(itertools.chain)
def chain(*iterables: Any) -> Any:
    if iterables:  # each may have a type of its own, and so needs its own loop
        yield from iterables[0]
        yield from chain(*iterables[1:])


@implements(vars(itertools.chain)["from_iterable"])
def chain_of(iterables: Any) -> Any:
    """Do `itertools.chain(*iterables)`."""
    for items in iterables:
        yield from items


@implements(provided.zip_of)
def zip_of(rows: Any, strict: Any = False) -> Any:
    sources, index = [iter(row) for row in rows], 0
    while sources and all(has_item(each, index) for each in sources):
        yield tuple(item_at(each, index) for each in sources)
        index += 1
    if strict and any(has_item(each, index) for each in sources):
        raise ValueError("the arguments of zip() differ in length")


@implements(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    sources, index = tuple(iter(each) for each in iterables), 0
    while any(tuple(has_item(each, index) for each in sources)):
        yield tuple(item_at(x, index) if has_item(x, index) else fillvalue for x in sources)
        index += 1


@implements(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    total = initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is None else total + item if func is None else func(total, item)
        yield total


@implements(itertools.islice)
def slice_of(iterable: Any, *bounds: Any) -> Any:
    source, chosen = iter(iterable), slice(*bounds)
    index = 0 if chosen.start is None else _count(chosen.start)
    while (chosen.stop is None or index < _count(chosen.stop)) and has_item(source, index):
        yield item_at(source, index)
        index += 1 if chosen.step is None else 1 + _count(chosen.step - 1)


@implements(itertools.pairwise)
def pairwise(iterable: Any) -> Any:
    source, index = iter(iterable), 1
    if has_item(source, 0):
        first = item_at(source, 0)
        while has_item(source, index):
            yield first, (second := item_at(source, index))
            first, index = second, index + 1


@implements(np.ndindex)
def indices(*shape: Any) -> Any:
    lengths = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    yield from itertools.product(*tuple(range(_count(length)) for length in lengths))


@implements(np.ndenumerate)
def enumerate_array(arr: Any) -> Any:
    array = np.asarray(arr)
    for index in np.ndindex(array.shape):
        yield index, array[index]


@implements(functools.reduce)
def reduce(function: Any, iterable: Any, initial: Any = _ABSENT) -> Any:
    items = list(iterable)
    if initial is _ABSENT and not items:
        raise TypeError("reduce() needs an item or an initial value")
    total = items.pop(0) if initial is _ABSENT else initial
    for item in items:
        total = function(total, item)
    return total


@implements(functools.partial, splits=False)
def partial(function: Any, /, *first: Any, **named: Any) -> Any:
    return lambda *rest: function(*first, *rest, **named)


@implements(operator.itemgetter)
def item_getter(*keys: Any) -> Any:
    return lambda items: items[keys[0]] if len(keys) == 1 else tuple(items[key] for key in keys)


@implements(operator.attrgetter)
def attribute_getter(*names: Any) -> Any:
    if any(tuple("." in name for name in names)):
        unsupported("compiled code has attrgetter only for plain names: use a lambda")
    if len(names) == 1:
        return lambda owner: getattr(owner, names[0])
    return lambda owner: tuple(getattr(owner, name) for name in names)


@implements(typing.cast, splits=False)
def cast(typ: Any, val: Any) -> Any:
    return val
