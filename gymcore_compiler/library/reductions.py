"""Sums, extremes and the like, in the order in which NumPy computes them."""

from typing import Any

import numpy as np

from gymcore_compiler.frontend.forms import ArrayLike, Count, Counts, DType, Flag
from gymcore_compiler.frontend.operations.array_likes import is_fixed, is_known
from gymcore_compiler.frontend.operations.broadcasting import result_dtype
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy

_BLOCK = 128


def _reduce(a: Any, axis: Any, keepdims: Any, reduce: Any, across: Any = None) -> Any:
    """Apply `reduce` to rows of one axis, or `across` to those that are not the array's last."""
    a = np.atleast_1d(a)
    if axis is None or (a.ndim == 1 and not is_fixed(axis)):
        result = reduce(a if a.ndim == 1 else a.ravel())
        return np.full((1,) * a.ndim, result) if keepdims else result
    axes = tuple(each % a.ndim for each in (axis if is_fixed(axis) else (axis,)))
    kept = tuple(k for k in range(a.ndim) if k not in axes)
    if not kept:
        return _reduce(a, None, keepdims, reduce)
    if across is not None and a.ndim - 1 in kept:
        reduce = across
    moved = a.transpose(kept + axes)
    result = _reduce_rows(moved, moved.shape[: len(kept)], reduce)
    return (
        result.reshape(tuple(1 if k in axes else n for k, n in enumerate(a.shape)))
        if keepdims
        else result
    )


def _reduce_rows(a: Any, shape: Any, reduce: Any) -> Any:
    result = np.empty(shape, result_dtype(reduce, a.ravel()))
    flat = result.ravel()
    rows = a if a.ndim == 2 else a.ravel().reshape(len(flat), -1)
    for index in range(len(flat)):
        flat[index] = reduce(rows[index])
    return result


def _zero(row: Any) -> Any:
    """Integers are summed in 64 bits."""
    if row.dtype.kind == "u":
        return np.uint64(0)
    return row.dtype.type(0) if row.dtype.kind == "f" else np.int64(0)


def _sum_in_order(row: Any) -> Any:
    total = _zero(row)
    for item in row:
        total += item
    return total


def _sum_block(row: Any) -> Any:
    if len(row) < 8:
        return _sum_in_order(row)
    whole = len(row) - len(row) % 8
    s = tuple(row[k] for k in range(8))
    for start in range(8, whole, 8):
        s = tuple(s[k] + row[start + k] for k in range(8))
    total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
    for index in range(whole, len(row)):
        total += row[index]
    return total


def _sum(row: Any) -> Any:
    if row.dtype.kind != "f" or (is_known(len(row)) and len(row) < 8):
        return _sum_in_order(row)
    return _sum_block(row) if len(row) <= _BLOCK else _sum_in_halves(row)


def _sum_in_halves(row: Any) -> Any:
    # Each level has the length of a second half that is still to come, and the first half's sum.
    lengths, sums = np.empty(64, int), np.empty(64, row.dtype)
    start, length, depth = 0, len(row), 0
    while True:
        while length > _BLOCK:
            half = length // 2 - length // 2 % 8
            lengths[depth], length, depth = length - half, half, depth + 1
        total = _sum_block(row[start : start + length])
        start += length
        while depth and not lengths[depth - 1]:
            depth -= 1
            total = sums[depth] + total
        if not depth:
            return total
        sums[depth - 1], length, lengths[depth - 1] = total, int(lengths[depth - 1]), 0


@implements(np.sum, np.ndarray.sum)
def total(
    a: ArrayLike,
    axis: Count | Counts | None = None,
    dtype: DType | None = None,
    *,
    keepdims: Flag = False,
) -> Any:
    return as_numpy(_reduce(as_numpy(a, dtype), axis, keepdims, _sum, _sum_in_order), dtype)


@implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None) -> Any:
    return np.sum(as_numpy(a, bool), axis)


def _product(row: Any) -> Any:
    product = _zero(row) + 1
    for item in row:
        product *= item
    return product


@implements(np.prod, np.ndarray.prod)
def product(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _reduce(a, axis, keepdims, _product)


@implements(np.mean, np.ndarray.mean)
def mean(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = as_numpy(a)
    a = a if a.dtype.kind == "f" else a.astype(float)
    sums = np.sum(a, axis, keepdims=keepdims)
    return sums / (a.size // max(sums.size, 1))


@implements(np.average)
def average(a: Any, *, weights: Any = None) -> Any:
    return np.mean(a) if weights is None else np.sum(np.multiply(a, weights)) / np.sum(weights)


@implements(np.var, np.ndarray.var)
def variance(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    gaps = as_numpy(a) - np.mean(a, axis, keepdims=True)
    sums = np.sum(gaps * gaps, axis, keepdims=keepdims)
    return sums / max(gaps.size // max(sums.size, 1) - ddof, 0)


@implements(np.std, np.ndarray.std)
def deviation(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


def _best(row: Any, is_largest: Any) -> Any:
    if len(row) == 0:
        raise ValueError("an empty array has no smallest or largest item")
    best = 0
    for index, item in enumerate(row):
        if item != item:
            return np.int64(index)
        if item > row[best] if is_largest else item < row[best]:
            best = index
    return np.int64(best)


@implements(np.argmax, np.ndarray.argmax)
def argmax(a: Any, axis: Any = None) -> Any:
    return _reduce(a, axis, False, lambda row: _best(row, True))


@implements(np.argmin, np.ndarray.argmin)
def argmin(a: Any, axis: Any = None) -> Any:
    return _reduce(a, axis, False, lambda row: _best(row, False))


@implements(np.max, np.amax, np.ndarray.max)
def largest(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _reduce(a, axis, keepdims, lambda row: row[_best(row, True)])


@implements(np.min, np.amin, np.ndarray.min)
def smallest(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _reduce(a, axis, keepdims, lambda row: row[_best(row, False)])


@implements(np.ptp)
def spread(a: Any, axis: Any = None) -> Any:
    return np.max(a, axis) - np.min(a, axis)


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0) -> Any:
    if np.ndim(y) != 1 or (x is not None and np.ndim(x) != 1) or np.ndim(dx) != 0:
        unsupported("compiled code integrates only arrays of one axis, with a single dx")
    y = as_numpy(y)
    widths = dx if x is None else np.diff(x)
    return np.sum(widths * (y[1:] + y[:-1]) / 2.0)


@implements(np.any, np.ndarray.any)
def is_any(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _reduce(a, axis, keepdims, lambda row: np.bool_(any(row)))


@implements(np.all, np.ndarray.all)
def are_all(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _reduce(a, axis, keepdims, lambda row: np.bool_(all(row)))


def _accumulate(a: Any, axis: Any, combine: Any) -> Any:
    a = np.ravel(a) if axis is None else as_numpy(a)
    result = a.astype(type(_zero(a)))
    rows = result if axis is None else np.swapaxes(result, axis, 0)
    for index in range(1, len(rows)):
        rows[index] = combine(rows[index - 1], rows[index])
    return result


@implements(np.cumsum, np.ndarray.cumsum)
def running_sum(a: Any, axis: Any = None) -> Any:
    return _accumulate(a, axis, np.add)


@implements(np.cumprod, np.ndarray.cumprod)
def running_product(a: Any, axis: Any = None) -> Any:
    return _accumulate(a, axis, np.multiply)
