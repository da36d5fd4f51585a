"""Sums, extremes and the like, in the order in which NumPy computes them.

That order follows the strides, and so does the layout of a result. Arrays of two axes are handled
either way round. One of more axes goes to NumPy where that matters, unless it is in C's order.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend.forms import (
    ArrayLike,
    Count,
    Counts,
    DType,
    Flag,
    Form,
    Number,
    accepts,
)
from gymcore_compiler.frontend.operations.array_likes import is_fixed, is_known
from gymcore_compiler.frontend.operations.broadcasting import map_items, result_dtype
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.loop_order import is_in_c_order
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.views import is_contiguous, permute, with_shape
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.library.rearranging import read_axis
from gymcore_compiler.library.summation import (
    BUFFER,
    require_usual_buffer,
    sum_in_order,
    sum_in_runs,
    sum_pairwise,
)


def _is_float_dtype(kind: Any) -> bool:
    return accepts(DType, kind) and np.dtype(kind.value).kind == "f"


Axes: TypeAlias = Count | Counts | None
FloatDType: TypeAlias = Annotated[
    Any, Form("float32 or float64", _is_float_dtype, (float, np.float64, np.float32, "float32"))
]
_COUNT = type(np.count_nonzero(1))  # Python's integer up to NumPy 2.2
_TINY_32 = float(np.finfo(np.float32).tiny)


def _reduced_axes(a: Any, axis: Any) -> Any:
    """Return the axes that a reduction takes away, in order."""
    if axis is None:
        return tuple(range(a.ndim))
    if not a.ndim or (is_fixed(axis) and not axis):
        unsupported("compiled code reduces at least one axis")
    if not is_fixed(axis):
        return (read_axis(axis, a.ndim),)
    if False in tuple(is_known(each) for each in axis):
        unsupported("a tuple of axes must be written in the code")
    given = tuple(read_axis(each, a.ndim) for each in axis)
    axes = tuple(k for k in range(a.ndim) if k in given)
    if len(axes) < len(given):
        raise ValueError("duplicate value in 'axis'")
    return axes


def _kept_axes(a: Any, axes: Any) -> Any:
    if len(axes) == 1:  # which may be known only at run time
        return tuple(k + (k >= axes[0]) for k in range(a.ndim - 1))
    return tuple(k for k in range(a.ndim) if k not in axes)


def _length(a: Any, axes: Any) -> Any:
    """Return the number of items along these axes."""
    return a.shape[axes[0]] * _length(a, axes[1:]) if axes else 1


def _reduce(a: Any, axes: Any, keepdims: Any, rule: Any) -> Any:
    """Apply `rule` to the rows that run along these axes."""
    if len(axes) == a.ndim:
        result = rule(a if a.ndim == 1 else _as_one_row(a))
        return np.full((1,) * a.ndim, result) if keepdims and a.ndim else result
    kept = _kept_axes(a, axes)
    rows = permute(a, kept + axes)
    shape = rows.shape[: len(kept)]
    if a.ndim > 2:
        rows = with_shape(np.ravel(rows), (_length(a, kept), _length(a, axes)))
    result = _reduce_rows(rows, rule)
    if keepdims:
        shape = tuple(1 if k in axes else n for k, n in enumerate(a.shape))
    return result if len(shape) == 1 else with_shape(result, shape)


def _as_one_row(a: Any) -> Any:
    if a.ndim != 2:
        return np.ravel(a)
    return with_shape(np.ravel(a if is_in_c_order(a) else permute(a, (1, 0))), (a.size,))


def _reduce_rows(rows: Any, rule: Any) -> Any:
    result = np.empty(len(rows), result_dtype(rule, with_shape(rows, (-1,))))
    for index in range(len(rows)):
        result[index] = rule(rows[index])
    return result


def _is_for_numpy(a: Any, axes: Any, does_order_matter: Any = False) -> Any:
    """Tell whether a rare layout decides the result's own, or its bits."""
    return a.ndim > 2 and (does_order_matter or a.ndim - len(axes) > 1) and not is_in_c_order(a)


def _zero(a: Any, dtype: Any) -> Any:
    """Return the zero of a sum's type. By default, integers are summed in 64 bits."""
    if dtype is not None:
        if a.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
            unsupported("compiled code does not reduce floats as integers")
        return np.dtype(dtype).type(0)
    if a.dtype.kind == "u":
        return np.uint64(0)
    return a.dtype.type(0) if a.dtype.kind == "f" else np.int64(0)


def _inner_length(a: Any, axes: Any, last: Any) -> Any:
    """Return the number of reduced items that lie inside each kept axis, up to the axis `last`."""
    if last < 0 or (last not in axes and a.shape[last] > 1):
        return 1
    return a.shape[last] * _inner_length(a, axes, last - 1)


def _is_finite(sums: Any) -> Any:
    return _are_finite(with_shape(sums, (-1,))) if sums.ndim else math.isfinite(sums)


def _are_finite(row: Any) -> bool:
    return all(math.isfinite(each) for each in row)


def _may_underflow(a: Any, dtype: Any) -> Any:
    if a.dtype.kind != "f" or a.dtype.itemsize <= dtype.itemsize:
        return False
    return any(0 < abs(each) < _TINY_32 for each in np.ravel(a))


@implements()
def _sum(a: Any, axis: Any, dtype: Any, keepdims: Any) -> Any:
    axes, zero = _reduced_axes(a, axis), _zero(a, dtype)
    is_float = zero.dtype.kind == "f"
    if not is_float or len(axes) == a.ndim:
        result = _reduce(a, axes, keepdims, lambda row: sum_pairwise(row, zero))
    elif a.ndim == 2:
        is_inner = a.shape[1 - axes[0]] == 1 or is_in_c_order(a) == (axes[0] == 1)
        result = _reduce(
            a,
            axes,
            keepdims,
            lambda row: sum_pairwise(row, zero) if is_inner else sum_in_order(row, zero),
        )
    else:
        length = _inner_length(a, axes, a.ndim - 1)
        result = _reduce(a, axes, keepdims, lambda row: sum_in_runs(row, zero, length))
    # Where NumPy's buffers end in a long view depends on its version.
    if is_float and len(axes) > 1:
        require_usual_buffer(a.size)
    is_long = is_float and len(axes) > 1 and _length(a, axes) > BUFFER
    may_warn = is_float and (not _is_finite(result) or _may_underflow(a, zero.dtype))
    if is_rare(may_warn or _is_for_numpy(a, axes, is_float) or (is_long and not is_contiguous(a))):
        return in_numpy_like(result, np.sum, a, axis, dtype, keepdims=keepdims)
    return result


@implements(np.sum, np.ndarray.sum)
def total(
    a: ArrayLike, axis: Axes = None, dtype: DType | None = None, *, keepdims: Flag = False
) -> Any:
    return _sum(as_numpy(a), axis, dtype, keepdims)


def _count_true(row: Any) -> Any:
    count = np.int64(0)
    for item in row:
        count = np.add(count, item != 0)
    return count


@implements()
def _exactly(a: Any, axis: Any, keepdims: Any, rule: Any, function: Any) -> Any:
    """Do a reduction whose result does not depend on the order of the items."""
    result = _reduce(a, axes := _reduced_axes(a, axis), keepdims, rule)
    if is_rare(_is_for_numpy(a, axes)):
        return in_numpy_like(result, function, a, axis, keepdims=keepdims)
    return result


@implements(np.count_nonzero)
def count_nonzero(a: ArrayLike, axis: Axes = None) -> Any:
    count = _exactly(as_numpy(a), axis, False, _count_true, np.count_nonzero)
    return _COUNT(count) if axis is None else count


@implements(np.any, np.ndarray.any)
def is_any(a: ArrayLike, axis: Axes = None, *, keepdims: Flag = False) -> Any:
    return _exactly(as_numpy(a), axis, keepdims, lambda row: np.bool_(any(row)), np.any)


@implements(np.all, np.ndarray.all)
def are_all(a: ArrayLike, axis: Axes = None, *, keepdims: Flag = False) -> Any:
    return _exactly(as_numpy(a), axis, keepdims, lambda row: np.bool_(all(row)), np.all)


def _multiply_row(row: Any, one: Any) -> Any:
    product = one
    for item in row:
        product = np.multiply(product, type(one)(item))
    return product


@implements()
def _product(a: Any, axis: Any, dtype: Any, keepdims: Any) -> Any:
    axes, one = _reduced_axes(a, axis), type(_zero(a, dtype))(1)
    result = _reduce(a, axes, keepdims, lambda row: _multiply_row(row, one))
    if is_rare(_is_for_numpy(a, axes, one.dtype.kind == "f")):
        return in_numpy_like(result, np.prod, a, axis, dtype, keepdims=keepdims)
    return result


@implements(np.prod, np.ndarray.prod)
def product(
    a: ArrayLike, axis: Axes = None, dtype: DType | None = None, *, keepdims: Flag = False
) -> Any:
    return _product(as_numpy(a), axis, dtype, keepdims)


@implements()
def _divided_sum(a: Any, axis: Any, dtype: Any, keepdims: Any, divisor: Any) -> Any:
    """NumPy divides in 64 bits, whatever the dtype."""
    sums = _sum(a, axis, float if dtype is None and a.dtype.kind != "f" else dtype, keepdims)
    return map_items(lambda each, n: type(each)(np.float64(each) / n), sums, divisor)


@implements()
def _mean(a: Any, axis: Any, dtype: Any, keepdims: Any) -> Any:
    count = _length(a, _reduced_axes(a, axis))
    result = _divided_sum(a, axis, dtype, keepdims, max(count, 1))
    if is_rare(count == 0):  # of which NumPy warns
        return in_numpy_like(result, np.mean, a, axis, dtype, keepdims=keepdims)
    return result


@implements(np.mean, np.ndarray.mean)
def mean(
    a: ArrayLike, axis: Axes = None, dtype: FloatDType | None = None, *, keepdims: Flag = False
) -> Any:
    return _mean(as_numpy(a), axis, dtype, keepdims)


@implements()
def _weighted_mean(a: Any, weights: Any) -> Any:
    if a.shape != weights.shape:
        raise TypeError("an axis must be given when the shapes of a and weights differ")
    dtype = np.promote_types(a.dtype, weights.dtype) if a.dtype.kind == "f" else np.dtype(float)
    scale = np.sum(weights, dtype=dtype)
    if scale == 0:
        raise ZeroDivisionError("the weights sum to zero")
    return np.sum(map_items(lambda x, w: dtype.type(x) * dtype.type(w), a, weights)) / scale


@implements(np.average)
def average(a: ArrayLike, *, weights: ArrayLike | None = None) -> Any:
    return np.mean(a) if weights is None else _weighted_mean(as_numpy(a), as_numpy(weights))


@implements()
def _variance(a: Any, axis: Any, dtype: Any, ddof: Any, keepdims: Any) -> Any:
    count = _length(a, axes := _reduced_axes(a, axis))
    is_sound = count > 0 and count > float(ddof)  # or else NumPy warns
    centre = _divided_sum(a, axis, dtype, len(axes) < a.ndim, max(count, 1))
    squares = map_items(lambda x, m: np.square(x - m), a, centre)
    result = _divided_sum(squares, axis, dtype, keepdims, count - float(ddof) if is_sound else 1.0)
    if is_rare(not is_sound):
        return in_numpy_like(result, np.var, a, axis, dtype, ddof=ddof, keepdims=keepdims)
    return result


@implements(np.var, np.ndarray.var)
def variance(
    a: ArrayLike,
    axis: Axes = None,
    dtype: FloatDType | None = None,
    *,
    ddof: Number = 0,
    keepdims: Flag = False,
) -> Any:
    return _variance(as_numpy(a), axis, dtype, ddof, keepdims)


@implements(np.std, np.ndarray.std)
def deviation(
    a: ArrayLike,
    axis: Axes = None,
    dtype: FloatDType | None = None,
    *,
    ddof: Number = 0,
    keepdims: Flag = False,
) -> Any:
    return np.sqrt(_variance(as_numpy(a), axis, dtype, ddof, keepdims))


def _best(row: Any, is_largest: Any) -> Any:
    best = 0
    for index, item in enumerate(row):
        if item != item:
            return np.int64(index)
        if item > row[best] if is_largest else item < row[best]:
            best = index
    return np.int64(best)


def _require_items(a: Any, axes: Any) -> None:
    if not _length(a, axes):
        raise ValueError("an empty array has no smallest or largest item")


@implements()
def _find_best(a: Any, axis: Any, rule: Any) -> Any:
    a = np.ravel(a) if axis is None and a.ndim > 1 else a  # an index counts in C's order
    _require_items(a, axes := _reduced_axes(a, axis))
    return _reduce(a, axes, False, rule)


@implements(np.argmax, np.ndarray.argmax)
def argmax(a: ArrayLike, axis: Count | None = None) -> Any:
    return _find_best(as_numpy(a), axis, lambda row: _best(row, True))


@implements(np.argmin, np.ndarray.argmin)
def argmin(a: ArrayLike, axis: Count | None = None) -> Any:
    return _find_best(as_numpy(a), axis, lambda row: _best(row, False))


def _best_item(row: Any, is_largest: Any) -> Any:
    best, has_nan = row[0], False
    for item in row:
        best = item if (item > best if is_largest else item < best) else best
        has_nan |= bool(item != item)
    return type(best)(np.nan) if row.dtype.kind == "f" and has_nan else best


def _has_both_zeros(a: Any) -> bool:
    has_positive = has_negative = False
    for item in a if a.ndim == 1 else np.ravel(a):
        if item == 0:
            is_negative = math.copysign(1.0, item) < 0
            has_positive, has_negative = (
                has_positive or not is_negative,
                has_negative or is_negative,
            )
    return has_positive and has_negative


@implements()
def _extreme(a: Any, axis: Any, keepdims: Any, is_largest: Any) -> Any:
    _require_items(a, axes := _reduced_axes(a, axis))
    if is_largest:
        result = _reduce(a, axes, keepdims, lambda row: _best_item(row, True))
    else:
        result = _reduce(a, axes, keepdims, lambda row: _best_item(row, False))
    # Which of two zeros wins depends on the CPU's vector instructions.
    has_zero = a.dtype.kind == "f" and not (np.all(result) if result.ndim else result)
    if is_rare(_is_for_numpy(a, axes) or (has_zero and _has_both_zeros(a))):
        return in_numpy_like(result, np.max if is_largest else np.min, a, axis, keepdims=keepdims)
    return result


@implements(np.max, np.amax, np.ndarray.max)
def largest(a: ArrayLike, axis: Axes = None, *, keepdims: Flag = False) -> Any:
    return _extreme(as_numpy(a), axis, keepdims, True)


@implements(np.min, np.amin, np.ndarray.min)
def smallest(a: ArrayLike, axis: Axes = None, *, keepdims: Flag = False) -> Any:
    return _extreme(as_numpy(a), axis, keepdims, False)


@implements(np.ptp)
def spread(a: ArrayLike, axis: Axes = None) -> Any:
    return np.subtract(np.max(a, axis), np.min(a, axis))


@implements(np.trapezoid)
def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: Number = 1.0) -> Any:
    if np.ndim(y) != 1 or (x is not None and np.ndim(x) != 1):
        unsupported("compiled code integrates only arrays of one axis")
    y = as_numpy(y)
    widths = dx if x is None else np.diff(x)
    return np.sum(widths * (y[1:] + y[:-1]) / 2.0)


@implements()
def _accumulate(a: Any, axis: Any, dtype: Any, combine: Any) -> Any:
    if axis is not None and not a.ndim:
        unsupported("a number has no axis")
    cast = type(_zero(a, dtype))
    result = map_items(cast, np.ravel(a) if axis is None else a)
    rows = result if axis is None else np.swapaxes(result, axis, 0)
    for index in range(1, len(rows)):
        rows[index] = combine(rows[index - 1], rows[index])
    return result


@implements(np.cumsum, np.ndarray.cumsum)
def running_sum(a: ArrayLike, axis: Count | None = None, dtype: DType | None = None) -> Any:
    return _accumulate(as_numpy(a), axis, dtype, np.add)


@implements(np.cumprod, np.ndarray.cumprod)
def running_product(a: ArrayLike, axis: Count | None = None, dtype: DType | None = None) -> Any:
    return _accumulate(as_numpy(a), axis, dtype, np.multiply)
