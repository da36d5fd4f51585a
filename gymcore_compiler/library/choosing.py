"""The methods of NumPy's `Generator` that choose and shuffle items."""

from collections import deque
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.random import Generator

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import (
    AnyArray,
    Anything,
    Array,
    Bool,
    Count,
    Counts,
    Deque,
    List,
    Nested,
    Rng,
)
from gymcore_compiler.frontend.operations.draws import draw, require_writable
from gymcore_compiler.frontend.operations.object_items import (
    as_numpy_text,
    categories_in,
    category_of,
)
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.library.rearranging import read_axis
from gymcore_compiler.library.searching import find_place

Size: TypeAlias = Count | Counts | None
Items: TypeAlias = Annotated[
    Any,
    forms.tuples("a tuple", Anything),
    forms.containers("a list", (list, tuple, deque)),
]
#: How far the sum of probabilities may be from 1.
_TOLERANCE, _TOLERANCE_32 = (np.sqrt(np.finfo(each).eps) for each in (np.float64, np.float32))


def _masked_up_to(rng: Any, last: int) -> Any:
    """No array of compiled code is so long that NumPy would draw 64 bits."""
    mask = last
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    while (value := draw(rng, "32_bits") & mask) > last:
        pass
    return value


def _shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = _masked_up_to(rng, i)
        if isinstance(x, np.ndarray) and x.ndim > 1:
            x[j], x[i] = x[i], x[j].copy()
        else:
            x[j], x[i] = x[i], x[j]


@implements(Generator.shuffle)
def shuffle(rng: Rng, /, x: Array | List | Deque, axis: Anything = 0) -> None:
    if not isinstance(x, np.ndarray):
        if axis != 0:
            raise NotImplementedError("shuffle() takes an axis only for an array")
        _shuffle(rng, x)
        return
    require_writable(x)
    rows = np.swapaxes(x, 0, read_axis(axis, x.ndim))
    if rows.size:
        _shuffle(rng, rows)


@implements(Generator.permutation)
def permutation(rng: Rng, /, x: Count | AnyArray | Nested) -> Any:
    if isinstance(x, np.ndarray) and not x.ndim:
        raise np.exceptions.AxisError(0, 0)
    if isinstance(x, np.uint64):
        unsupported("np.arange makes floats of a uint64")
    if isinstance(x, np.ndarray) and x.ndim == 1 and not len(x):
        return x
    if np.ndim(x) > 1:
        _shuffle(rng, order := np.arange(len(x)))
        return as_numpy(x)[order]
    result = np.array(x) if np.ndim(x) else np.arange(int(x))
    _shuffle(rng, result)
    return result


@implements(Generator.choice)
def choice(
    rng: Rng,
    /,
    a: Count | Array | Nested | Items,
    size: Size = None,
    replace: Bool = True,
    p: Array | Nested | None = None,
    axis: Literal[0] = 0,
    shuffle: Bool = True,
) -> Any:
    if isinstance(a, int | np.integer):
        return _choose(rng, int(a), size, replace, p, shuffle)
    held = () if isinstance(a, np.ndarray | range) else categories_in(a)
    if "unknown" in held or ("text" in held and ("number" in held or "sequence" in held)):
        unsupported("compiled code cannot make one array of these items: choose an index")
    if "object" not in held and "text" not in held:
        return _choose_rows(rng, as_numpy(a), size, replace, p, shuffle)
    # A type may allow for an object, such as None before the first reset, that is not there now.
    has_objects = len(held) == 1 and "object" in held
    if len(held) > 1 and "object" in held:
        has_objects = _has_objects(a)
    if not has_objects and "text" not in held:
        return _choose_rows(rng, as_numpy(a), size, replace, p, shuffle)
    if size is None and "sequence" not in held:
        item = a[_choose(rng, len(a), None, replace, p, shuffle)]
        return item if has_objects else _as_text(item)
    if "number" not in held and "sequence" not in held:
        unsupported("compiled code has no arrays of text or objects: choose indices")
    return beyond_limit("compiled code has no arrays of objects")


@implements()
def _as_text(item: Any) -> Any:
    return as_numpy_text(item) if isinstance(item, str) else item


def _has_objects(items: Any) -> Any:
    if isinstance(items, tuple):
        return "object" in tuple(category_of(each) for each in items)
    return any(category_of(each) == "object" for each in items)


@implements()
def _choose_rows(rng: Any, rows: Any, size: Any, replace: Any, p: Any, shuffle: Any) -> Any:
    chosen = rows[_choose(rng, len(rows), size, replace, p, shuffle)]
    if rows.ndim == 1:
        return chosen if size is None else np.asarray(chosen)
    return chosen.copy() if size is None else np.ascontiguousarray(chosen)


def _choose(rng: Any, count: Any, size: Any, replace: Any, p: Any, shuffle: Any) -> Any:
    """Return an index, or an array of them."""
    if size is None and p is None:  # which is the same draw with or without replacement
        if count <= 0:
            raise ValueError("there are no items to choose from")
        return draw(rng, "integer", 0, count - 1)
    chosen = np.empty(1 if size is None else size, int)
    flat = np.ravel(chosen)
    if len(flat) > (max(count, 0) if replace and count <= 0 else len(flat) if replace else count):
        raise ValueError("there are too few items to choose from")
    if p is not None:
        _choose_by_weight(rng, flat, _read_weights(p, count), replace)
    elif replace:
        flat[:] = rng.integers(count, size=len(flat))
    else:
        _choose_distinct(rng, flat, count, shuffle)
    return int(flat[0]) if size is None else chosen


def _read_weights(p: Any, count: Any) -> Any:
    if np.ndim(p) != 1:
        raise ValueError("p must have one axis")
    weights, total, error = np.array(p, float), 0.0, 0.0
    for weight in weights:  # Kahan's sum
        if weight < 0:
            raise ValueError("a probability is negative")
        term = float(weight) - error
        total, error = total + term, ((total + term) - total) - term
    is_narrow = isinstance(p, np.ndarray) and p.dtype == np.float32
    with np.errstate(all="ignore"):
        is_whole = abs(total - 1) <= (_TOLERANCE_32 if is_narrow else _TOLERANCE)
    if len(weights) != count or not is_whole:
        raise ValueError("p must have a probability for each item, and sum to 1")
    return weights


def _choose_by_weight(rng: Any, chosen: Any, weights: Any, replace: Any) -> None:
    if not replace and np.count_nonzero(weights) < len(chosen):
        raise ValueError("there are too few items to choose from")
    found = 0
    while found < len(chosen):
        limits = np.cumsum(weights)
        limits /= limits[-1]
        for _ in range(len(chosen) - found):
            index = find_place(limits, draw(rng, "fraction"), True)
            if replace or weights[index]:
                chosen[found], found = index, found + 1
            if not replace:
                weights[index] = 0


def _choose_distinct(rng: Any, chosen: Any, count: int, shuffle: Any) -> None:
    size = len(chosen)
    if count > 10_000 and size > count // (50 if shuffle else 20):
        everything = np.arange(count)
        _shuffle_tail(rng, everything, max(count - size, 1))
        chosen[:] = everything[count - size :]
        return
    slots = 4
    while slots < 2 * size:
        slots *= 2
    taken = np.full(slots, -1)
    for index in range(size):  # Floyd's method
        value = draw(rng, "integer", 0, last := count - size + index)
        if not _add(taken, value):
            _add(taken, value := last)
        chosen[index] = value
    if shuffle:
        _shuffle_tail(rng, chosen, 1)


def _add(table: Any, value: int) -> bool:
    """Put a number into a hash table, and tell whether it is new."""
    slot = value & (len(table) - 1)
    while table[slot] >= 0:
        if table[slot] == value:
            return False
        slot = (slot + 1) & (len(table) - 1)
    table[slot] = value
    return True


def _shuffle_tail(rng: Any, items: Any, first: int) -> None:
    for i in range(len(items) - 1, first - 1, -1):
        j = draw(rng, "integer", 0, i)
        items[i], items[j] = items[j], items[i]
