"""Making arrays, converting them, and NumPy's functions of single items that are no ufuncs."""

import math
from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import (
    fill_from_tuple,
    is_fixed,
    possible_dtypes,
)
from gymcore_compiler.frontend.operations.arrays import is_contiguous
from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements


def _same(item: Any) -> Any:
    return item


@implements(splits=False)
def dtype_of(value: Any) -> Any:
    """Return the dtype of `np.array(value)`, which may depend on what its items are at run time."""
    dtypes = possible_dtypes(value)
    return dtypes[0] if len(dtypes) == 1 else _find_dtype(value)


@implements()
def _find_dtype(value: Any) -> Any:
    dtypes = possible_dtypes(value)
    if len(dtypes) == 1 or len(value) == 0:
        return dtypes[0]
    dtype = dtype_of(value[0])
    for item in value:
        dtype = np.promote_types(dtype, dtype_of(item))
    return dtype


@implements(np.array)
def array(object: Any, dtype: Any = None, *, copy: Any = True, ndmin: Any = 0) -> Any:
    if ndmin:
        unsupported("instead of ndmin, use np.atleast_1d or np.atleast_2d")
    if not copy:
        return as_numpy(object, dtype)
    return _build(object, dtype_of(object) if dtype is None else np.dtype(dtype))


@implements()
def _build(value: Any, dtype: Any) -> Any:
    shape = np.shape(value)
    if not shape:
        return dtype.type(value)
    if isinstance(value, np.ndarray):
        return map_items(dtype.type, value)
    result = np.empty(shape, dtype)
    if is_fixed(value):
        fill_from_tuple(result, value)
    else:
        _fill_rows(result, value)
    return result


def _fill_rows(result: Any, rows: Any) -> None:
    for index, row in enumerate(rows):
        if np.shape(row) != result.shape[1:]:
            raise ValueError("the rows of an array must have one shape")
        result[index] = row


@implements(np.asarray, np.asanyarray)
def as_array(a: Any, dtype: Any = None) -> Any:
    if isinstance(a, np.ndarray) and (dtype is None or a.dtype == np.dtype(dtype)):
        return a
    return np.array(a, dtype)


@implements()
def as_numpy(a: Any, dtype: Any = None) -> Any:
    """Do `np.asarray`, but give one of NumPy's numbers in place of an array without axes."""
    return np.asarray(a, dtype)


@implements(np.fromiter)
def from_items(iter: Any, dtype: Any) -> Any:
    return np.array(list(iter), dtype)


@implements(np.ascontiguousarray)
def as_contiguous(a: Any, dtype: Any = None) -> Any:
    a = as_numpy(a, dtype)
    return a if is_contiguous(a) else a.copy()


@implements(np.copy)
def copy_array(a: Any) -> Any:
    return np.array(a)


@implements(np.ndarray.copy)
def copy_method(a: Any) -> Any:
    if a.ndim < 2:
        return np.array(a)
    result = np.empty(a.shape, a.dtype)
    np.copyto(result, a)
    return result


@implements(np.ndarray.astype, np.astype)
def as_type(a: Any, dtype: Any, *, copy: Any = True) -> Any:
    return np.array(a, dtype, copy=copy)


@implements(np.copyto, np.ndarray.fill)
def copy_to(dst: Any, src: Any) -> None:
    map_items(_same, src if isinstance(src, np.ndarray) else np.array(src, dst.dtype), out=dst)


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = np.empty(shape, dtype_of(fill_value) if dtype is None else dtype)
    np.copyto(result, fill_value)
    return result


@implements(np.ones)
def ones(shape: Any, dtype: Any = float) -> Any:
    return np.full(shape, 1, float if dtype is None else dtype)


@implements(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    dtype = dtype_of(a) if dtype is None else dtype
    return np.full(np.shape(a), fill_value, dtype) if np.shape(a) else np.array(fill_value, dtype)


@implements(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 0, dtype)


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 1, dtype)


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    result = np.zeros((N, N if M is None else M), dtype)
    for row in range(max(-k, 0), min(N, result.shape[1] - k)):
        result[row, row + k] = 1
    return result


@implements(np.identity)
def identity(n: Any, dtype: Any = float) -> Any:
    return np.eye(n, dtype=dtype)


@implements(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    is_whole = not isinstance(start + stop + step, float | np.floating)
    length = len(range(start, stop, step)) if is_whole else math.ceil((stop - start) / step)
    result = np.empty(max(length, 0), (int if is_whole else float) if dtype is None else dtype)
    if len(result):
        result[0] = start
    if len(result) > 1:
        result[1] = start + step
    for index in range(2, len(result)):
        result[index] = result[0] + index * (result[1] - result[0])
    return result


@implements(np.linspace)
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None) -> Any:
    if isinstance(start + stop, np.float32 | np.ndarray):
        unsupported("np.linspace takes only 64-bit numbers")
    gaps = max(num - 1 if endpoint else num, 1)
    result = np.arange(num) * ((float(stop) - float(start)) / gaps) + float(start)
    if endpoint and num > 1:
        result[-1] = stop
    if dtype is not None and np.dtype(dtype).kind != "f":
        result = np.floor(result)
    return as_numpy(result, dtype)


@implements(np.ndarray.item)
def item(a: Any, *index: Any) -> Any:
    if len(index) == 1 and isinstance(index[0], tuple):
        return item(a, *index[0])
    if len(index) == 1:
        a = np.ravel(a)[index[0]]
    elif len(index) > 1:
        if len(index) != a.ndim:
            raise ValueError("item() takes one index, or one for each axis")
        a = a[index]
    elif isinstance(a, np.ndarray):
        if a.size != 1:
            raise ValueError("an array that is used as a number or a bool must have one item")
        a = a[(0,) * a.ndim]
    return bool(a) if a.dtype.kind == "b" else float(a) if a.dtype.kind == "f" else int(a)


@implements(np.ndarray.tolist)
def to_list(a: Any) -> Any:
    return [each.tolist() for each in a] if isinstance(a, np.ndarray) else a.item()


@implements(np.ndim)
def dimensions(a: Any) -> Any:
    return len(np.shape(a))


@implements(np.size)
def size(a: Any) -> Any:
    return as_numpy(a).size


@implements(np.ndarray.itemsize)
def item_size(a: Any) -> Any:
    return a.dtype.itemsize


@implements(np.ndarray.nbytes)
def size_in_bytes(a: Any) -> Any:
    return a.size * a.dtype.itemsize


@implements(np.isscalar)
def is_scalar(element: Any) -> Any:
    return isinstance(element, int | float | np.generic)


def operand(value: Any) -> Any:
    """Return a value as a ufunc takes it: Python's numbers do not decide the result's dtype."""
    return value if type(value) in (bool, int, float) else as_numpy(value)


def _clip(x: Any, low: Any, high: Any) -> Any:
    if type(low) in (int, float):  # which yields to the dtypes of both the others
        x = type(np.maximum(x, high))(x)
    return np.minimum(np.maximum(x, low), high)


@implements(np.clip, np.ndarray.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    a, low, high = as_numpy(a), min if a_min is None else a_min, max if a_max is None else a_max
    if low is None or high is None:
        return np.minimum(a, high, out=out) if low is None else np.maximum(a, low, out=out)
    if a.dtype.kind in "iu" and type(low) is int and low < np.iinfo(a.dtype).min:
        low = np.iinfo(a.dtype).min
    if a.dtype.kind in "iu" and type(high) is int and high > np.iinfo(a.dtype).max:
        high = np.iinfo(a.dtype).max
    return map_items(_clip, a, operand(low), operand(high), out=out)


def _choose(condition: Any, x: Any, y: Any) -> Any:
    common = type(np.maximum(x, y))
    return common(x) if condition else common(y)


@implements(np.where)
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None:
        return np.nonzero(condition)
    return map_items(_choose, as_numpy(condition), operand(x), operand(y))


@implements(np.round, np.around, np.ndarray.round)
def round_array(a: Any, decimals: Any = 0) -> Any:
    a = as_numpy(a)
    if a.dtype.kind != "f" and decimals >= 0:
        return a.copy()
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    return as_numpy(rounded, a.dtype)


@implements(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = as_numpy(x)
    if x.dtype.kind != "f":
        return x.copy()
    largest = float(np.finfo(x.dtype).max)
    x = np.where(x == np.inf, largest if posinf is None else posinf, x)
    return np.where(x != x, nan, np.where(x == -np.inf, -largest if neginf is None else neginf, x))


@implements(np.isclose)
def is_close(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    a, b = operand(a), operand(b) * 1.0
    return ((np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b)) | (a == b)


@implements(np.allclose)
def are_close(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return bool(np.all(np.isclose(a, b, rtol, atol)))


@implements(np.array_equal)
def are_equal(a1: Any, a2: Any) -> Any:
    if a1 is None or a2 is None:
        return a1 is a2
    first, second = as_numpy(a1), as_numpy(a2)
    return first.shape == second.shape and _have_same_items(np.ravel(first), np.ravel(second))


def _have_same_items(first: Any, second: Any) -> bool:
    return all(first[index] == second[index] for index in range(len(first)))
