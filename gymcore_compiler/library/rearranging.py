"""Shapes, axes, and joining arrays."""

import operator
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import is_fixed, is_known
from gymcore_compiler.frontend.operations.arrays import (
    is_contiguous,
    is_evenly_spaced,
    last_stride,
    permute,
    with_shape,
)
from gymcore_compiler.frontend.operations.callbacks import in_numpy, reshape_in_numpy
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy, dtype_of
from gymcore_compiler.library.lists import sorted_order


@implements()
def read_axis(axis: Any, ndim: Any) -> Any:
    """Return an axis as one that counts from the first."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


@implements()
def read_axes(axes: Any, ndim: Any) -> Any:
    """Return an axis, or a tuple of different ones, as a tuple that counts from the first."""
    found = tuple(read_axis(each, ndim) for each in (axes if is_fixed(axes) else (axes,)))
    if True in tuple(each in found[:k] for k, each in enumerate(found)):
        raise ValueError("repeated axis")
    return found


@implements(np.atleast_1d)
def at_least_1d(a: Any) -> Any:
    a = as_numpy(a)
    return a if a.ndim else np.array([a])


@implements(np.atleast_2d)
def at_least_2d(a: Any) -> Any:
    a = np.atleast_1d(a)
    return a if a.ndim > 1 else a[None]


@implements(np.ravel, np.ndarray.ravel)
def ravel(a: Any) -> Any:
    a = np.ascontiguousarray(np.atleast_1d(a))
    return with_shape(a, (-1,))


@implements(np.ndarray.flatten)
def flatten(a: Any) -> Any:
    return with_shape(np.atleast_1d(a).copy(), (-1,))


@implements(np.ndarray.flat)
def flat(a: Any) -> Any:
    if not is_evenly_spaced(a):
        raise NotImplementedError("compiled code has no .flat of such a view: use ravel()")
    return with_shape(a, (-1,), last_stride(a))


@implements(np.reshape, np.ndarray.reshape)
def reshape(a: Any, *shape: Any) -> Any:
    a, lengths = np.atleast_1d(a), shape[0] if len(shape) == 1 else shape
    if is_contiguous(a) or is_evenly_spaced(a):
        return with_shape(a, lengths, 1 if is_contiguous(a) else last_stride(a))
    result = with_shape(a.copy(), lengths)
    if result.ndim == 1 and 1 not in a.shape:
        return result
    return reshape_in_numpy(a, result)  # which knows when it can be a view


@implements(np.transpose, np.ndarray.transpose, np.ndarray.T)
def transpose(a: Any, *order: Any, axes: Any = None) -> Any:
    a = as_numpy(a)
    if order:
        axes = order[0] if len(order) == 1 else order
    axes = tuple(range(a.ndim - 1, -1, -1)) if axes is None else axes
    return permute(a, axes if is_fixed(axes) else (axes,)) if a.ndim else a


@implements(np.swapaxes, np.ndarray.swapaxes)
def swap_axes(a: Any, axis1: Any, axis2: Any) -> Any:
    i, j = read_axis(axis1, a.ndim), read_axis(axis2, a.ndim)
    return permute(a, tuple(j if k == i else i if k == j else k for k in range(a.ndim)))


@implements(np.moveaxis)
def move_axis(a: Any, source: Any, destination: Any) -> Any:
    old, new = read_axis(source, a.ndim), read_axis(destination, a.ndim)
    others = tuple(k - (k > new) for k in range(a.ndim))
    return permute(
        a, tuple(old if k == new else others[k] + (others[k] >= old) for k in range(a.ndim))
    )


@implements(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    a = as_numpy(a)
    return np.moveaxis(a[None], 0, axis) if a.ndim else np.array([a])


@implements(np.squeeze, np.ndarray.squeeze)
def squeeze(a: Any, axis: Any = None) -> Any:
    a = as_numpy(a)
    if axis is not None:
        return np.moveaxis(a, axis, 0)[0]
    if not a.ndim:
        return a
    result = a[tuple(0 if is_known(n) and n == 1 else slice(None) for n in a.shape)]
    if 1 in result.shape:
        raise ValueError("squeeze() needs its axis in compiled code")
    return result


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = as_numpy(m)
    if axis is None:
        return m[(slice(None, None, -1),) * m.ndim]
    return np.swapaxes(np.swapaxes(m, axis, 0)[::-1], axis, 0)


@implements(np.fliplr)
def flip_columns(m: Any) -> Any:
    return as_numpy(m)[:, ::-1]


@implements(np.flipud)
def flip_rows(m: Any) -> Any:
    return as_numpy(m)[::-1]


@implements(np.rot90)
def rotate(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    m, (first, second), turns = as_numpy(m), axes, k % 4
    if turns == 1 or turns == 2:
        m = np.flip(m, second)
    if turns >= 2:
        m = np.flip(m, first)
    return np.swapaxes(m, first, second) if turns % 2 else m


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = as_numpy(a)
    if axis is None:
        return np.roll(a.ravel(), shift, 0).reshape(a.shape)
    if is_fixed(axis):
        shifts = shift if is_fixed(shift) else (shift,) * len(axis)
        return np.roll(np.roll(a, shifts[0], axis[0]), shifts[1:], axis[1:]) if axis else a
    if np.ndim(shift):
        return np.roll(a, np.sum(shift), axis)
    result = np.empty(a.shape, a.dtype)
    source, target = np.swapaxes(a, axis, 0), np.swapaxes(result, axis, 0)
    cut = len(source) - shift % max(len(source), 1)
    target[: len(source) - cut], target[len(source) - cut :] = source[cut:], source[:cut]
    return result


@implements(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Any:
    dtype = dtype_of(arrays) if dtype is None else dtype
    if axis is None:
        return _join(tuple(np.ravel(each) for each in arrays), 0, dtype)
    return _join(arrays, axis, dtype)


@implements()
def _join(arrays: Any, axis: Any, dtype: Any) -> Any:
    parts = tuple(as_numpy(each, dtype) for each in arrays)
    shape, length = parts[0].shape, 0
    axis = read_axis(axis, len(shape))
    for part in parts:
        length += part.shape[axis]
    result = np.empty(tuple(length if k == axis else n for k, n in enumerate(shape)), dtype)
    target, start = np.swapaxes(result, axis, 0), 0
    for part in parts:
        source = np.swapaxes(part, axis, 0)
        if source.shape[1:] != target.shape[1:]:
            raise ValueError("the arrays to join must agree in all their other axes")
        target[start : start + len(source)] = source
        start += len(source)
    return result


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Any:
    return np.concatenate(tuple(np.expand_dims(each, axis) for each in arrays), axis, dtype=dtype)


@implements(np.vstack)
def stack_rows(tup: Any, *, dtype: Any = None) -> Any:
    return np.concatenate(tuple(np.atleast_2d(each) for each in tup), dtype=dtype)


@implements(np.hstack)
def stack_across(tup: Any, *, dtype: Any = None) -> Any:
    parts = tuple(np.atleast_1d(each) for each in tup)
    return np.concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@implements(np.column_stack)
def stack_columns(tup: Any) -> Any:
    return np.concatenate(tuple(x if np.ndim(x) > 1 else np.atleast_2d(x).T for x in tup), 1)


@implements(np.dstack)
def stack_deep(tup: Any) -> Any:
    return np.concatenate(
        tuple(x if np.ndim(x) > 2 else np.atleast_2d(x)[..., None] for x in tup), 2
    )


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((as_numpy(arr), as_numpy(values)), axis)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    rows = np.ravel(arr) if axis is None else np.swapaxes(arr, axis, 0)
    if np.ndim(obj) or np.ndim(values) >= max(rows.ndim, 2):
        unsupported("np.insert takes one index, and one row or a list of numbers")
    new = np.empty((np.size(values) if rows.ndim == 1 else 1, *rows.shape[1:]), rows.dtype)
    new[:] = values
    result = np.concatenate((rows[:obj], new, rows[obj:]))
    return result if axis is None else np.swapaxes(result, axis, 0)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    rows = np.ravel(arr) if axis is None else np.swapaxes(arr, axis, 0)
    is_kept = np.ones(len(rows), bool)
    is_kept[obj] = False
    return rows[is_kept] if axis is None else np.swapaxes(rows[is_kept], axis, 0)


@implements(np.take, np.ndarray.take)
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    if np.size(indices) and as_numpy(indices).dtype.kind == "f":
        raise TypeError("the indices of take() must be integers")
    a, at = as_numpy(a), as_numpy(indices, int)  # an index takes a tuple or a mask otherwise
    return a.ravel()[at] if axis is None else a[(*(slice(None),) * (axis % a.ndim), at)]


@implements(np.repeat, np.ndarray.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = np.atleast_1d(a)
    counts = np.full(a.size if axis is None else a.shape[axis], repeats, int)
    chosen = [index for index, count in enumerate(counts) for _ in range(count)]
    return np.take(a, np.array(chosen), axis)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    a, counts = np.atleast_1d(A), reps if is_fixed(reps) else (reps,)
    a = a[(None,) * (len(counts) - a.ndim)]
    counts = (1,) * (a.ndim - len(counts)) + counts
    result = np.empty(
        tuple((a.shape if k % 2 else counts)[k // 2] for k in range(2 * a.ndim)), a.dtype
    )
    result[:] = a[(None, slice(None)) * a.ndim]
    return result.reshape(tuple(n * a.shape[k] for k, n in enumerate(counts)))


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    return np.full(shape, array)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    a = as_numpy(array)
    if mode not in ("constant", "edge", "wrap") or np.ndim(constant_values):
        unsupported('np.pad has the modes "constant" with one value, "edge" and "wrap"')
    widths = np.full((a.ndim, 2), pad_width, int)
    shape = tuple(n + int(widths[k].sum()) for k, n in enumerate(a.shape))
    if mode == "constant":
        result = np.full(shape, constant_values, a.dtype)
        result[tuple(slice(widths[k, 0], widths[k, 0] + n) for k, n in enumerate(a.shape))] = a
        return result
    sources = tuple(np.arange(n) - widths[k, 0] for k, n in enumerate(shape))
    chosen = tuple(
        i % a.shape[k] if mode == "wrap" else np.clip(i, 0, a.shape[k] - 1)
        for k, i in enumerate(sources)
    )
    return a[tuple(i[(..., *(None,) * (a.ndim - 1 - k))] for k, i in enumerate(chosen))]


@implements(np.diff)
def difference(a: Any, *, axis: Any = -1) -> Any:
    rows = np.swapaxes(as_numpy(a), axis, 0)
    return np.swapaxes(
        rows[1:] != rows[:-1] if rows.dtype == bool else rows[1:] - rows[:-1], axis, 0
    )


@implements(np.argsort, np.ndarray.argsort)
def argsort(a: Any, *, kind: Any = None) -> Any:
    if np.ndim(a) != 1:
        unsupported("compiled code sorts only arrays of one axis")
    a = as_numpy(a)
    order = np.array(sorted_order(a, False))
    ranked = a[order]
    # NumPy's quick sort leaves equal items in an order of its own, and a NaN goes last.
    is_plain = np.all(ranked[:-1] <= ranked[1:] if kind == "stable" else ranked[:-1] < ranked[1:])
    return order if is_plain else in_numpy(np.argsort, a, kind=kind)


@implements(np.sort)
def sort(a: Any) -> Any:
    if np.ndim(a) != 1:
        unsupported("compiled code sorts only arrays of one axis")
    return as_numpy(a)[np.argsort(a, kind="stable")]


@implements(np.ndarray.sort)
def sort_in_place(a: Any) -> None:
    a[:] = np.sort(a)


@implements(np.isin)
def is_in(element: Any, test_elements: Any, *, invert: Any = False) -> Any:
    a, pool = as_numpy(element), np.ravel(test_elements)
    if a.size * len(pool) > 50_000:  # where NumPy's sorting beats a search
        return in_numpy(np.isin, a, pool, invert=invert)
    found = np.array([(item in pool) != invert for item in np.ravel(a)], bool)
    return found.reshape(a.shape) if a.ndim else found[0]


@implements(np.setdiff1d)
def set_difference(ar1: Any, ar2: Any) -> Any:
    distinct = np.unique(ar1)
    return distinct[np.isin(distinct, ar2, invert=True)]


@implements(np.flatnonzero)
def flat_nonzero(a: Any) -> Any:
    flat = np.ravel(a)
    result, found = np.empty(len(flat) + 1, int), 0
    for index, value in enumerate(flat):
        result[found] = index
        found += bool(value)
    return result[:found]


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any) -> Any:
    flat = as_numpy(indices, int)
    if len(shape) == 1:
        if np.any(flat < 0) or np.any(flat >= shape[0]):
            raise ValueError("the index is out of bounds for the shape")
        return (flat,)
    return (*np.unravel_index(flat // shape[-1], shape[:-1]), flat % shape[-1])


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    last = as_numpy(multi_index[len(dims) - 1], int)
    if np.any(last < 0) or np.any(last >= dims[-1]):
        raise ValueError("the index is out of bounds for the shape")
    return (
        last if len(dims) == 1 else np.ravel_multi_index(multi_index, dims[:-1]) * dims[-1] + last
    )


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    a = as_numpy(a)
    places = np.flatnonzero(a)
    result = np.empty((len(places), a.ndim), int)
    for row, place in enumerate(places):
        for axis in range(a.ndim - 1, 0, -1):
            place, result[row, axis] = divmod(place, a.shape[axis])
        result[row, 0] = place
    return result


@implements(np.nonzero, np.ndarray.nonzero)
def nonzero(a: Any) -> Any:
    if np.ndim(a) == 1:
        return (np.flatnonzero(a),)
    places = np.argwhere(a)
    return tuple(places[:, axis] for axis in range(np.ndim(a)))
