"""Finding the places of numbers among sorted ones, and counting them."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from gymcore_compiler.frontend.forms import ArrayLike, Bool, Count, Form, Number, accepts
from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy

#: Above this many items, checking their order costs more than a call of NumPy.
_LONG = 4096
Bins: TypeAlias = Annotated[
    Any, Form("an array of integers", lambda kind: accepts(ArrayLike, kind), is_small=True)
]


def _probe_interpolation() -> bool:
    places = np.arange(64) / 64 + 1 / 199
    return bool(np.all(np.interp(places, (0, 1), (0.1, 0.8)) == (0.8 - 0.1) * places + 0.1))


_ROUNDS_EACH_STEP = _probe_interpolation()  # and has not fused the product and the sum, as on ARM


def _is_before(x: Any, y: Any) -> Any:
    return bool(x < y or (y != y and x == x))  # a NaN sorts last


def find_place(row: Any, value: Any, is_right: Any) -> Any:
    """Do `np.searchsorted` for one value."""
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


def _result_for(values: Any, dtype: Any) -> Any:
    """Return a result to fill, which is in C's order however the values lie."""
    return np.empty(values.shape, dtype) if values.ndim else dtype(0)


def _fill(result: Any, rule: Any, values: Any) -> Any:
    return map_items(rule, values, out=result) if values.ndim else rule(values)


@implements()
def _search(row: Any, values: Any, is_right: Any, function: Any, option: Any) -> Any:
    if row.ndim != 1 or np.uint64 in (row.dtype, values.dtype):
        unsupported("compiled code searches only one axis, and no uint64")
    result = _result_for(values, np.int64)
    if _is_sorted(row):  # or else the result depends on NumPy's version
        return _fill(result, lambda value: find_place(row, value, is_right), values)
    arguments = (values, row) if function is np.digitize else (row, values)
    return in_numpy_like(result, function, *arguments, option)


@implements(np.searchsorted, np.ndarray.searchsorted)
def search_sorted(a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left") -> Any:
    return _search(as_numpy(a), as_numpy(v), side == "right", np.searchsorted, side)


@implements(np.digitize)
def digitize(x: ArrayLike, bins: ArrayLike, right: Bool = False) -> Any:
    return _search(as_numpy(bins), as_numpy(x), not right, np.digitize, right)


def _interpolate(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    if not xp[0] <= x <= xp[-1]:
        return np.float64(left if x < xp[0] else right if x > xp[-1] else np.nan)
    k = find_place(xp, x, True) - 1
    if xp[k] == x:
        return fp[k]
    with np.errstate(all="ignore"):
        return (fp[k + 1] - fp[k]) / (xp[k + 1] - xp[k]) * (x - xp[k]) + fp[k]


@implements(np.interp)
def interpolate(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Number | None = None,
    right: Number | None = None,
) -> Any:
    x, xp, fp = as_numpy(x, float), as_numpy(xp, float), as_numpy(fp, float)
    if xp.ndim != 1 or fp.ndim != 1:
        unsupported("np.interp takes tables of one axis")
    result = _result_for(x, np.float64)
    if _ROUNDS_EACH_STEP and 0 < len(xp) == len(fp) and _is_sorted(xp):
        first, last = (
            float(fp[0] if left is None else left),
            float(fp[-1] if right is None else right),
        )
        result = _fill(result, lambda each: _interpolate(each, xp, fp, first, last), x)
        if not np.any(np.isnan(result)):  # for which NumPy has further rules
            return result
    return in_numpy_like(result, np.interp, x, xp, fp, left, right)


@implements(np.bincount)
def count_each(x: Bins, /, weights: ArrayLike | None = None, minlength: Count = 0) -> Any:
    return _count_each(as_numpy(x), weights, int(minlength))


@implements()
def _count_each(x: Any, weights: Any, minlength: Any) -> Any:
    if x.ndim != 1 or x.dtype.kind == "f" or x.dtype == np.uint64:
        unsupported("np.bincount takes one axis of integers")
    if weights is not None and np.ndim(weights) != 1:
        unsupported("np.bincount takes one axis of weights")
    if not len(x):  # which gives integers, whatever the weights
        return np.zeros(minlength, int)
    if minlength < 0 or x.min() < 0 or (weights is not None and len(weights) != len(x)):
        raise ValueError("np.bincount takes no negative numbers, and one weight for each")
    counts = np.zeros(max(int(x.max()) + 1, minlength), int if weights is None else float)
    shares = None if weights is None else as_numpy(weights, float)
    for index, item in enumerate(x):
        with np.errstate(all="ignore"):
            counts[int(item)] += 1 if shares is None else shares[index]
    return counts
