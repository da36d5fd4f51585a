"""Shapes and axes."""

import operator
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import AnyArray, Array, ArrayLike, Count, Counts, Form
from gymcore_compiler.frontend.operations.array_likes import as_numpy, is_fixed, is_known
from gymcore_compiler.frontend.operations.arrays import Shape, empty_like
from gymcore_compiler.frontend.operations.assignment import copy_in_c_order, fill_new
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.views import (
    broadcast,
    is_contiguous,
    permute,
    try_shape,
    with_shape,
)


def _is_numpys_number(kind: Any) -> bool:
    return forms.accepts(forms.Number, kind) and issubclass(kind.cls, np.generic)


#: What has the methods of an array.
NumPys: TypeAlias = AnyArray | Annotated[Any, Form("a number of NumPy's", _is_numpys_number)]
_IS_VECTOR = forms.arrays("", "iu", [1]).accepts
#: Counts whose number may be known only at run time.
ManyCounts: TypeAlias = (
    Counts
    | Annotated[Any, Form("a vector of integers", _IS_VECTOR, is_small=True)]
    | Annotated[Any, forms.containers("a list of integers", (list, tuple), Count)]
)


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


@implements()
def empty_in_order(shape: Any, dtype: Any, is_fortran: Any) -> Any:
    """Return a new array in Fortran's order, or else in C's."""
    return np.empty(shape[::-1], dtype).T if is_fortran else np.empty(shape, dtype)


@implements()
def _like(a: Any, result: Any) -> Any:
    """The methods of NumPy's numbers return numbers, and not arrays without axes."""
    return as_numpy(result) if isinstance(a, np.generic) else result


@implements(np.atleast_1d)
def at_least_1d(a: ArrayLike, /) -> Any:
    if isinstance(a, np.ndarray):
        return a if a.ndim else a[None]
    return as_numpy((a,)) if isinstance(a, int | float | np.generic) else as_numpy(a)


@implements(np.atleast_2d)
def at_least_2d(a: ArrayLike, /) -> Any:
    return with_rank(np.atleast_1d(a), 2)


@implements()
def with_rank(a: Any, ndim: Any) -> Any:
    """Return an array with new axes in front, until it has `ndim`."""
    return a if a.ndim >= ndim else a[(None,) * (ndim - a.ndim)]


@implements(np.ravel)
def ravel(a: ArrayLike) -> Any:
    return with_shape(np.ascontiguousarray(a), (-1,))


@implements(np.ndarray.ravel)
def ravel_method(a: NumPys, /) -> Any:
    return ravel(a)


@implements(np.ndarray.flatten)
def flatten(a: NumPys, /) -> Any:
    return with_shape(copy_in_c_order(np.atleast_1d(a)), (-1,))


@implements(np.reshape)
def reshape(a: ArrayLike, shape: Shape, /) -> Any:
    return _like(a, _reshape(np.asarray(a), shape))


@implements(np.ndarray.reshape)
def reshape_method(a: NumPys, first: Shape, /, *others: Count) -> Any:
    if others and is_fixed(first):
        raise TypeError("a length must be an integer")
    return reshape(a, (first, *others) if others else first)


@implements()
def _reshape(a: Any, shape: Any) -> Any:
    return with_shape(a, shape) if is_contiguous(a) else _reshape_scattered(a, shape)


@implements()
def _reshape_scattered(a: Any, shape: Any) -> Any:
    is_view, view = try_shape(a, shape)
    return view if is_view else with_shape(copy_in_c_order(a), shape)


@implements(np.transpose)
def transpose(a: ArrayLike, axes: Shape | None = None) -> Any:
    if axes is None and isinstance(a, np.generic):
        return a
    return _like(a, _transpose(np.asarray(a), axes))


@implements(np.ndarray.transpose)
def transpose_method(a: NumPys, /, *axes: Shape | None) -> Any:
    if len(axes) > 1 and True in tuple(each is None or is_fixed(each) for each in axes):
        unsupported("an axis must be an integer")
    return transpose(a, axes if len(axes) > 1 else axes[0] if axes else None)


@implements(np.ndarray.T)
def transposed(a: NumPys, /) -> Any:
    return transpose(a)


@implements()
def _transpose(a: Any, axes: Any) -> Any:
    if axes is None:
        return permute(a, tuple(range(a.ndim - 1, -1, -1)))
    return permute(a, axes if is_fixed(axes) else (axes,))


@implements(np.swapaxes)
def swap_axes(a: ArrayLike, axis1: Count, axis2: Count) -> Any:
    return _swap(as_numpy(a), axis1, axis2)


@implements(np.ndarray.swapaxes)
def swap_axes_method(a: NumPys, axis1: Count, axis2: Count, /) -> Any:
    return _swap(a, axis1, axis2)


@implements()
def _swap(a: Any, axis1: Any, axis2: Any) -> Any:
    i, j = read_axis(axis1, a.ndim), read_axis(axis2, a.ndim)
    if a.ndim < 2:
        return a[...]
    return permute(a, tuple(j if k == i else i if k == j else k for k in range(a.ndim)))


@implements(np.moveaxis)
def move_axis(a: Array, source: Count, destination: Count) -> Any:
    old, new = read_axis(source, a.ndim), read_axis(destination, a.ndim)
    if a.ndim < 2:
        return a[...]
    others = tuple(k - (k > new) for k in range(a.ndim))
    return permute(
        a, tuple(old if k == new else others[k] + (others[k] >= old) for k in range(a.ndim))
    )


@implements(np.expand_dims)
def expand_dims(a: ArrayLike, axis: Count) -> Any:
    return move_axis(a[None] if isinstance(a, np.ndarray) else as_numpy((a,)), 0, axis)


@implements(np.squeeze)
def squeeze(a: ArrayLike, axis: Count | None = None) -> Any:
    if axis is None and isinstance(a, np.generic):
        return a
    return _squeeze(np.asarray(a), axis)


@implements(np.ndarray.squeeze)
def squeeze_method(a: NumPys, /, axis: Count | None = None) -> Any:
    return squeeze(a, axis)


@implements()
def _squeeze(a: Any, axis: Any) -> Any:
    if axis is not None:
        if not a.ndim:
            unsupported("NumPy has its own rule for the axes of a single number")
        rows = move_axis(a, axis, 0)
        if len(rows) != 1:
            raise ValueError("cannot squeeze out an axis whose length is not 1")
        return rows[0, ...]
    keys = tuple(0 if is_known(n) and n == 1 else slice(None) for n in a.shape)
    result = a[(*keys, ...)] if True in tuple(isinstance(key, int) for key in keys) else a
    if 1 in result.shape:
        beyond_limit("squeeze() needs its axis in compiled code, where that is not always as long")
    return result


@implements(np.flip)
def flip(m: ArrayLike, axis: Shape | None = None) -> Any:
    return _flip(m[...] if isinstance(m, np.ndarray) and m.ndim else as_numpy(m), axis)


@implements()
def _flip(m: Any, axis: Any) -> Any:
    axes = tuple(range(m.ndim)) if axis is None else read_axes(axis, m.ndim)
    if not axes:
        return m
    if axis is None:
        return m[(slice(None, None, -1),) * m.ndim]
    return _flip(_swap(_swap(m, axes[0], 0)[::-1], axes[0], 0), axes[1:])


@implements(np.fliplr)
def flip_columns(m: ArrayLike) -> Any:
    if np.ndim(m) < 2:
        raise ValueError("the array must have two axes or more")
    return as_numpy(m)[:, ::-1]


@implements(np.flipud)
def flip_rows(m: ArrayLike) -> Any:
    if np.ndim(m) < 1:
        raise ValueError("the array must have an axis")
    return as_numpy(m)[::-1]


@implements(np.rot90)
def rotate(m: ArrayLike, k: Count = 1, axes: Counts = (0, 1)) -> Any:
    m, (first, second), turns = as_numpy(m)[...], read_axes(axes, np.ndim(m)), k % 4
    if turns == 1 or turns == 2:
        m = _flip(m, second)
    if turns >= 2:
        m = _flip(m, first)
    return _swap(m, first, second) if turns % 2 else m


@implements(np.roll)
def roll(a: ArrayLike, shift: Count | ManyCounts, axis: Shape | None = None) -> Any:
    return _roll(np.asarray(a), shift, axis)


@implements()
def _roll(a: Any, shift: Any, axis: Any) -> Any:
    if axis is None:
        return with_shape(_roll(np.ravel(a), shift, 0), a.shape)
    axes = tuple(read_axis(each, a.ndim) for each in (axis if is_fixed(axis) else (axis,)))
    if not np.ndim(shift):
        return _roll_each(a, (int(shift),) * len(axes), axes)
    if len(axes) == 1:
        return _roll_each(a, (sum([int(each) for each in shift]),), axes)
    if len(shift) != 1 and len(shift) != len(axes):
        raise ValueError("the shifts and the axes do not broadcast")
    return _roll_each(a, tuple(int(shift[k % len(shift)]) for k in range(len(axes))), axes)


@implements()
def _roll_each(a: Any, shifts: Any, axes: Any) -> Any:
    if not axes:
        return np.copy(a)
    result = empty_like(a, a.dtype)
    source, target = _swap(a, axes[0], 0), _swap(result, axes[0], 0)
    moved = shifts[0] % max(len(source), 1)
    fill_new(target[:moved], source[len(source) - moved :])
    fill_new(target[moved:], source[: len(source) - moved])
    return _roll_each(result, shifts[1:], axes[1:]) if len(axes) > 1 else result


@implements(np.broadcast_to)
def broadcast_to(array: ArrayLike, shape: Shape) -> Any:
    return broadcast(np.asarray(array), shape)


@implements(np.diff)
def difference(a: ArrayLike, *, axis: Count = -1) -> Any:
    return _difference(as_numpy(a), axis)


@implements()
def _difference(a: Any, axis: Any) -> Any:
    rows = _swap(a, axis, 0)
    later, earlier = _swap(rows[1:], axis, 0), _swap(rows[:-1], axis, 0)
    return later != earlier if a.dtype.kind == "b" else later - earlier
