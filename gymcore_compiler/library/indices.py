"""Choosing items by their indices, and finding indices."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import Array, ArrayLike, Count, Form, Nested
from gymcore_compiler.frontend.operations.array_likes import as_numpy, is_known
from gymcore_compiler.frontend.operations.assignment import fill_new
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.selection import count_true, fill_places
from gymcore_compiler.frontend.operations.views import is_fortran
from gymcore_compiler.library.rearranging import ManyCounts, NumPys, empty_in_order, read_axis

_IS_WHOLE = forms.arrays("", "biu", range(65)).accepts
Indices: TypeAlias = (
    Count | ManyCounts | Annotated[Any, Form("an array of integers", _IS_WHOLE, is_small=True)]
)
Slice: TypeAlias = Annotated[Any, Form("a slice", lambda kind: kind.cls is slice)]


@implements(np.take)
def take(a: ArrayLike, indices: Indices | Nested, axis: Count | None = None) -> Any:
    a = np.ravel(a) if axis is None else np.atleast_1d(a)
    axis = 0 if axis is None else read_axis(axis, a.ndim)
    return _take(a, as_numpy(indices, int), axis)  # an index takes a tuple or a mask otherwise


@implements(np.ndarray.take)
def take_method(a: NumPys, /, indices: Indices | Nested, axis: Count | None = None) -> Any:
    return take(a, indices, axis)


@implements()
def _take(a: Any, at: Any, axis: Any) -> Any:
    if a.ndim == 1:
        return np.ascontiguousarray(a[at]) if at.ndim else a[at]
    if not is_known(axis) and at.ndim > 1:
        unsupported("with indices of several axes, the axis must be written in the code")
    rows = np.moveaxis(a, axis, 0)
    if is_rare(a.size == 0):  # where NumPy does not look at all indices
        like = np.empty((int(at.size),) * (a.ndim - 1 + at.ndim), a.dtype)
        return in_numpy_like(like, np.take, a, at, axis)
    if at.ndim > 1:
        return np.ascontiguousarray(a[(*(slice(None),) * axis, at)])
    return np.ascontiguousarray(np.moveaxis(rows[at], 0, axis)) if at.ndim else rows[at].copy()


@implements(np.repeat)
def repeat(a: ArrayLike, repeats: Count | ManyCounts, axis: Count | None = None) -> Any:
    if axis is None:
        return _repeat(np.ravel(a), repeats, 0)
    return _repeat(np.atleast_1d(a), repeats, axis)


@implements(np.ndarray.repeat)
def repeat_method(a: NumPys, /, repeats: Count | ManyCounts, axis: Count | None = None) -> Any:
    return repeat(a, repeats, axis)


@implements()
def _repeat(a: Any, repeats: Any, axis: Any) -> Any:
    given, axis = as_numpy(repeats), read_axis(axis, a.ndim)
    if given.ndim and given.dtype == np.dtype(np.uint64):
        unsupported("NumPy does not cast such counts")
    counts, total = np.full(a.shape[axis], given, int), 0
    for count in counts:
        if count < 0:
            raise ValueError("a number of repeats must not be negative")
        total += int(count)
    chosen, total = np.empty(total, int), 0
    for index, count in enumerate(counts):
        for _ in range(count):
            chosen[total] = index
            total += 1
    return _take(a, chosen, axis)


@implements(np.delete)
def delete(
    arr: Nested | Array, obj: Count | ManyCounts | Array | Slice, axis: Count | None = None
) -> Any:
    which: Any = obj if isinstance(obj, slice) else as_numpy(obj)
    if not isinstance(obj, np.ndarray | slice) and which.dtype.kind == "f":
        which = as_numpy(which, int)  # as it is empty
    if axis is None:
        return _delete(np.ravel(arr), which, 0)
    return _delete(as_numpy(arr), which, axis)


@implements()
def _delete(a: Any, which: Any, axis: Any) -> Any:
    rows = np.moveaxis(a, axis, 0)
    is_mask = isinstance(which, np.ndarray | np.generic) and which.dtype.kind == "b"
    if is_mask and which.shape != (len(rows),):
        raise ValueError("a mask must be as long as the axis")
    is_kept = np.ones(len(rows), bool)
    is_kept[which] = False
    result = np.moveaxis(rows[is_kept], 0, axis)
    if a.ndim > 1 and (isinstance(which, slice) or (not is_mask and which.size == 1)):
        return fill_new(empty_in_order(result.shape, a.dtype, is_fortran(a)), result)
    return result


@implements(np.flatnonzero)
def flat_nonzero(a: ArrayLike) -> Any:
    flat = np.ravel(a)
    result, found = np.empty(len(flat) + 1, int), 0
    for index, value in enumerate(flat):
        result[found] = index
        found += bool(value)
    return result[:found]


def _unravel_into(table: Any, places: Any, shape: Any) -> Any:
    """Write the indices of each place into its row of a table."""
    for row, place in enumerate(places):
        rest = int(place)
        for axis in range(len(shape) - 1, 0, -1):
            rest, table[row, axis] = divmod(rest, shape[axis])
        table[row, 0] = rest
    return table


@implements(np.argwhere)
def argwhere(a: Nested | Array) -> Any:
    return _places(as_numpy(a), True)


@implements(np.nonzero)
def nonzero(a: Nested | Array) -> Any:
    if np.ndim(a) == 1:
        return (np.flatnonzero(a),)
    table = _places(as_numpy(a), False)
    return tuple(table[:, axis] for axis in range(np.ndim(a)))


@implements()
def _places(a: Any, is_fortran: Any) -> Any:
    return fill_places(empty_in_order((count_true(a), a.ndim), int, is_fortran), a)


@implements(np.ndarray.nonzero)
def nonzero_method(a: Array, /) -> Any:
    return nonzero(a)


def _read_dims(shape: Any) -> Any:
    if not is_known(len(shape)) or len(shape) == 0:
        unsupported("the number of axes must be written in the code")
    dims = tuple(int(each) for each in shape)
    if True in tuple(each < 0 for each in dims):
        raise ValueError("a length must not be negative")
    return dims


def _size(dims: Any) -> Any:
    return dims[0] * _size(dims[1:]) if dims else 1


@implements(np.unravel_index)
def unravel_index(indices: Indices, shape: ManyCounts) -> Any:
    given, dims = as_numpy(indices), _read_dims(shape)
    if given.dtype.kind == "f":
        raise TypeError("the indices must be integers")
    flat = as_numpy(given, int)
    if np.any(flat < 0) or np.any(flat >= _size(dims)):
        raise ValueError("the index is out of bounds for the shape")
    if not flat.ndim:
        return tuple(flat // _size(dims[k + 1 :]) % n for k, n in enumerate(dims))
    table = _unravel_into(np.empty((flat.size, len(dims)), int), np.ravel(flat), dims)
    return tuple(table[:, axis].reshape(flat.shape) for axis in range(len(dims)))


@implements(np.ravel_multi_index)
def ravel_multi_index(
    multi_index: Annotated[Any, forms.tuples("a tuple of indices", Indices)] | ManyCounts | Array,
    dims: ManyCounts,
) -> Any:
    lengths = _read_dims(dims)
    if len(multi_index) != len(lengths):
        raise ValueError("expected an index for each axis")
    return _ravel(tuple(_as_index(multi_index[k]) for k in range(len(lengths))), lengths)


@implements()
def _as_index(index: Any) -> Any:
    if as_numpy(index).dtype.kind == "f":
        raise TypeError("the indices must be integers")
    return as_numpy(index, int)


@implements()
def _ravel(indices: Any, dims: Any) -> Any:
    last = indices[-1]
    result = np.add(last, _ravel(indices[:-1], dims[:-1]) * dims[-1] if len(dims) > 1 else 0)
    if result.size and (np.any(last < 0) or np.any(last >= dims[-1])):
        raise ValueError("the index is out of bounds for the shape")
    return result
