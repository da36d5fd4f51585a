"""Finding the places of numbers among sorted ones, and counting them."""

from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy

#: Above this many items, checking their order costs more than a call of NumPy.
_LONG = 4096


def _is_before(x: Any, y: Any) -> Any:
    return bool(x < y or (y != y and x == x))  # a NaN sorts last


def _place(row: Any, value: Any, is_right: Any) -> Any:
    low, high = 0, len(row)
    while low < high:
        middle = (low + high) >> 1
        if not _is_before(value, row[middle]) if is_right else _is_before(row[middle], value):
            low = middle + 1
        else:
            high = middle
    return np.int64(low)


def _is_sorted(row: Any) -> bool:
    return len(row) <= _LONG and all(row[k] <= row[k + 1] for k in range(len(row) - 1))


@implements(np.searchsorted, np.ndarray.searchsorted)
def search_sorted(a: Any, v: Any, side: Any = "left") -> Any:
    row, values = as_numpy(a), as_numpy(v)
    if row.ndim != 1 or side not in ("left", "right") or np.uint64 in (row.dtype, values.dtype):
        unsupported('np.searchsorted takes one axis, and the side "left" or "right"')
    if not _is_sorted(row):  # where the result depends on NumPy's version
        return in_numpy(np.searchsorted, row, values, side)
    return map_items(lambda value: _place(row, value, side == "right"), values)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    values, edges = as_numpy(x), as_numpy(bins)
    if not _is_sorted(edges):
        return in_numpy(np.digitize, values, edges, right)
    return np.searchsorted(edges, values) if right else np.searchsorted(edges, values, "right")


def _interpolate(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    if not xp[0] <= x <= xp[-1]:
        return np.float64(left if x < xp[0] else right if x > xp[-1] else np.nan)
    k = _place(xp, x, True) - 1
    return fp[k] if xp[k] == x else (fp[k + 1] - fp[k]) / (xp[k + 1] - xp[k]) * (x - xp[k]) + fp[k]


@implements(np.interp)
def interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = as_numpy(x, float), as_numpy(xp, float), as_numpy(fp, float)
    if 0 < len(xp) == len(fp) and _is_sorted(xp):
        first, last = fp[0] if left is None else left, fp[-1] if right is None else right
        result = map_items(lambda each: _interpolate(each, xp, fp, first, last), x)
        if not np.any(np.isnan(result)):  # for which NumPy has further rules
            return result
    return in_numpy(np.interp, x, xp, fp, left, right)


@implements(np.bincount)
def count_each(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = as_numpy(x)
    if x.ndim != 1 or x.dtype.kind == "f" or x.dtype == np.uint64:
        unsupported("np.bincount takes one axis of integers")
    if not len(x):  # which gives integers, whatever the weights
        return np.zeros(minlength, int)
    if minlength < 0 or x.min() < 0 or (weights is not None and len(weights) != len(x)):
        raise ValueError("np.bincount takes no negative numbers, and one weight for each")
    counts = np.zeros(max(int(x.max()) + 1, minlength), int if weights is None else float)
    for index, item in enumerate(x):
        counts[int(item)] += 1 if weights is None else weights[index]
    return counts
