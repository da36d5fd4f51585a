"""Joining arrays, and making longer ones."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Array, ArrayLike, Count, DType, Nested, Number
from gymcore_compiler.frontend.operations.array_likes import (
    as_numpy,
    dtype_of,
    exact_array,
    is_fixed,
)
from gymcore_compiler.frontend.operations.arrays import Shape, empty_by_votes, order_votes
from gymcore_compiler.frontend.operations.assignment import fill_new
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.views import (
    has_empty_block,
    is_contiguous,
    is_fortran,
    with_shape,
)
from gymcore_compiler.frontend.values import Value, const, is_tuple
from gymcore_compiler.library.rearranging import ManyCounts, empty_in_order, read_axis, with_rank
from gymcore_compiler.runtime import types

_MOST_UNROLLED = 4
Parts: TypeAlias = Nested | Array
Widths: TypeAlias = (
    Count
    | ManyCounts
    | Annotated[Any, forms.tuples("a tuple of pairs", ManyCounts)]
    | Annotated[Any, forms.containers("a list of pairs", (list,), ManyCounts)]
)


@implements()
def _part(value: Any) -> Any:
    return value if isinstance(value, np.ndarray) else exact_array(value)


@implements(np.concatenate)
def concatenate(arrays: Parts, /, axis: Count | None = 0, *, dtype: DType | None = None) -> Any:
    if axis is None:
        return _join(tuple(_flattened(each) for each in arrays), 0, dtype)
    return _join(tuple(_part(each) for each in arrays), axis, dtype)


@implements()
def _flattened(value: Any) -> Any:
    if type(value) in (int, float):
        unsupported("the dtype that a number of Python's has there depends on NumPy's version")
    return np.ravel(_part(value))


@implements()
def _join(parts: Any, axis: Any, dtype: Any) -> Any:
    if len(parts) == 0:
        raise ValueError("need at least one array to join")
    rank = _rank(parts[0])
    return _join_as(parts, rank, axis, _common_dtype(parts) if dtype is None else np.dtype(dtype))


@implements()
def _rank(part: Any) -> Any:
    """Return an array's number of axes as a tuple, whose type tells it."""
    if not part.ndim:
        raise ValueError("arrays without axes cannot be joined")
    return (None,) * part.ndim


@operation()
def _common_dtype(b: Builder, parts: Value) -> Value:
    """Unlike `np.array`, this promotes all dtypes at once, where they are known."""
    kinds = parts.type.items if is_tuple(parts) else ()
    if kinds and all(isinstance(each, types.Array) for each in kinds):
        return const(np.result_type(*(each.dtype for each in kinds)))
    return b.call(dtype_of, parts)


@implements()
def _join_as(arrays: Any, rank: Any, axis: Any, dtype: Any) -> Any:
    axis, length, votes = read_axis(axis, len(rank)), 0, 0
    shapes = tuple(_shape_of(each, len(rank)) for each in arrays)
    for own in shapes:
        length += own[axis]
        if True in tuple(k != axis and n != shapes[0][k] for k, n in enumerate(own)):
            raise ValueError("the arrays to join must agree in all their other axes")
    if len(rank) > 1 and False in tuple(_is_plain(each) for each in arrays):
        for each in tuple(_votes(part, len(rank)) for part in arrays):
            votes |= each
    shape = tuple(length if k == axis else n for k, n in enumerate(shapes[0]))
    result, start = empty_by_votes(shape, dtype, votes), 0
    if (
        len(rank) > 1
        and votes
        and not is_contiguous(result)
        and True in tuple(_is_unsure(each) for each in arrays)
    ):
        beyond_limit("compiled code cannot tell the order in memory of a join with this empty view")
    target = np.swapaxes(result, axis, 0)
    if is_fixed(arrays) and len(arrays) <= _MOST_UNROLLED:
        _put_each(target, start, arrays, axis)
    else:
        for part in arrays:
            start = _put(target, start, part, axis)
    return result


def _put_each(target: Any, start: Any, parts: Any, axis: Any) -> None:
    if parts:
        _put_each(target, _put(target, start, parts[0], axis), parts[1:], axis)


@implements()
def _shape_of(part: Any, ndim: Any) -> Any:
    if part.ndim != ndim:
        raise ValueError("the arrays to join must have the same number of axes")
    return part.shape


@implements()
def _is_plain(part: Any) -> Any:
    return not part.ndim or is_contiguous(part)


@implements()
def _votes(part: Any, ndim: Any) -> Any:
    if part.ndim != ndim:
        return 0
    if part.size == 0 and is_contiguous(part):  # where NumPy's strides are 0, which keeps C's order
        return order_votes(np.empty(tuple(1 if n == 1 else 2 for n in part.shape)))
    return order_votes(part)


@implements()
def _is_unsure(part: Any) -> Any:
    """NumPy gives a new array without items the strides 0, but one that is reshaped others."""
    return not _is_plain(part) and has_empty_block(part)


@implements()
def _put(target: Any, start: Any, part: Any, axis: Any) -> Any:
    """Copy a part into the rows from `start` on, and return where they end."""
    _shape_of(part, target.ndim)
    if not np.can_cast(part.dtype, target.dtype, "same_kind"):
        raise TypeError("cannot cast an array according to the rule 'same_kind'")
    rows = np.swapaxes(part, axis, 0)
    fill_new(target[start : start + len(rows)], rows)
    return start + len(rows)


@implements(np.stack)
def stack(arrays: Parts, axis: Count = 0, *, dtype: DType | None = None) -> Any:
    return _join(tuple(np.expand_dims(_part(each), axis) for each in arrays), axis, dtype)


@implements(np.vstack)
def stack_rows(tup: Parts, *, dtype: DType | None = None) -> Any:
    return _join(tuple(np.atleast_2d(_part(each)) for each in tup), 0, dtype)


@implements(np.hstack)
def stack_across(tup: Parts, *, dtype: DType | None = None) -> Any:
    parts = tuple(np.atleast_1d(_part(each)) for each in tup)
    return _join(parts, 1 if len(parts) and parts[0].ndim > 1 else 0, dtype)


@implements()
def _as_columns(part: Any) -> Any:
    return part if part.ndim > 1 else np.atleast_1d(part)[:, None]


@implements(np.column_stack)
def stack_columns(tup: Parts) -> Any:
    return _join(tuple(_as_columns(_part(each)) for each in tup), 1, None)


@implements()
def _as_layers(part: Any) -> Any:
    return part if part.ndim > 2 else np.atleast_2d(part)[..., None]


@implements(np.dstack)
def stack_deep(tup: Parts) -> Any:
    return _join(tuple(_as_layers(_part(each)) for each in tup), 2, None)


@implements(np.append)
def append(arr: ArrayLike, values: ArrayLike, axis: Count | None = None) -> Any:
    return concatenate((as_numpy(arr), as_numpy(values)), axis)


@implements(np.insert)
def insert(arr: Parts, obj: Count, values: ArrayLike, axis: Count | None = None) -> Any:
    if axis is None:
        return _insert(np.ravel(arr), int(obj), values, 0)
    return _insert(as_numpy(arr), int(obj), values, axis)


@implements()
def _insert(a: Any, index: Any, values: Any, axis: Any) -> Any:
    if np.ndim(values) > a.ndim:
        unsupported("np.insert takes values with no more axes than the array")
    axis = read_axis(axis, a.ndim)
    rows = np.moveaxis(a, axis, 0)
    if not -len(rows) <= index <= len(rows):
        raise IndexError("the index is out of bounds for the axis")
    start, new = len(rows[:index]), with_rank(np.atleast_1d(as_numpy(values, a.dtype)), a.ndim)
    shape = tuple(n + len(new) if k == axis else n for k, n in enumerate(a.shape))
    result = empty_in_order(shape, a.dtype, is_fortran(a))
    target = np.moveaxis(result, axis, 0)
    fill_new(target[:start], rows[:start])
    fill_new(target[start : start + len(new)], new)
    fill_new(target[start + len(new) :], rows[start:])
    return result


@implements(np.tile)
def tile(A: ArrayLike, reps: Shape) -> Any:
    counts = tuple(int(each) for each in (reps if is_fixed(reps) else (reps,)))
    if not counts:
        return np.array(A)
    return _tile(with_rank(np.atleast_1d(A), len(counts)), counts)


@implements()
def _tile(a: Any, counts: Any) -> Any:
    counts = (1,) * (a.ndim - len(counts)) + counts
    if a.ndim > 1 and counts == (1,) * a.ndim:
        return np.copy(a)
    result = np.empty(tuple(n * a.shape[k] for k, n in enumerate(counts)), a.dtype)
    if result.size:
        pairs = tuple((a.shape if k % 2 else counts)[k // 2] for k in range(2 * a.ndim))
        fill_new(with_shape(result, pairs), a[(None, slice(None)) * a.ndim])
    return result


@implements(np.pad)
def pad(
    array: Parts,
    pad_width: Widths,
    mode: Literal["constant", "edge", "wrap"] = "constant",
    *,
    constant_values: Number = None,
) -> Any:
    if mode != "constant" and constant_values is not None:
        unsupported('only the mode "constant" takes constant_values')
    return _pad(as_numpy(array), as_numpy(pad_width), mode, constant_values)


@implements()
def _pad(a: Any, pad_width: Any, mode: Any, value: Any) -> Any:
    if pad_width.dtype.kind != "i":
        raise TypeError("the widths must be signed integers")
    widths = np.full((a.ndim, 2), pad_width, int)
    shape = tuple(n + _width(widths, k, 0) + _width(widths, k, 1) for k, n in enumerate(a.shape))
    result = empty_in_order(shape, a.dtype, is_fortran(a))
    if mode == "constant":
        result[...] = 0 if value is None else as_numpy(value)
        inside = tuple(slice(widths[k, 0], widths[k, 0] + n) for k, n in enumerate(a.shape))
        fill_new(result[inside], a)
        return result
    if is_rare(a.size == 0):
        return in_numpy_like(result, np.pad, a, pad_width, mode)
    sources = tuple(np.arange(n) - widths[k, 0] for k, n in enumerate(shape))
    chosen = tuple(
        i % a.shape[k] if mode == "wrap" else np.clip(i, 0, a.shape[k] - 1)
        for k, i in enumerate(sources)
    )
    mesh = tuple(i[(..., *(None,) * (a.ndim - 1 - k))] for k, i in enumerate(chosen))
    return fill_new(result, a[mesh])


def _width(widths: Any, axis: Any, side: Any) -> Any:
    if widths[axis, side] < 0:
        raise ValueError("a width must not be negative")
    return int(widths[axis, side])
