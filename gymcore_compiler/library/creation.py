"""Making arrays, and converting them."""

import math
import operator
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import (
    AnyArray,
    Anything,
    ArrayLike,
    Bool,
    Count,
    DType,
    Flag,
    Iterable,
    Number,
    TupleOfCounts,
)
from gymcore_compiler.frontend.operations.array_likes import as_numpy as as_numpy
from gymcore_compiler.frontend.operations.array_likes import dtype_of, is_known, shape_of
from gymcore_compiler.frontend.operations.arrays import Shape, empty_like, without_axes
from gymcore_compiler.frontend.operations.assignment import (
    assign,
    copy_in_c_order,
    copy_of,
    fill_new,
)
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.views import is_contiguous
from gymcore_compiler.library.itemwise import holds
from gymcore_compiler.library.rearranging import NumPys

Step: TypeAlias = Count | Annotated[Any, forms.numbers("a float", "f", is_small=True)]


@implements(np.array)
def array(object: ArrayLike, dtype: DType | None = None, *, copy: Flag | None = True) -> Any:
    if isinstance(object, np.ndarray):
        wanted = object.dtype if dtype is None else np.dtype(dtype)
        if not copy and wanted == object.dtype:
            return object
    if copy is False:
        raise ValueError("unable to avoid a copy while creating an array")
    if isinstance(object, np.ndarray) and object.ndim:
        return copy_of(object, wanted)
    return _as_array(as_numpy(object, dtype))


@implements()
def _as_array(value: Any) -> Any:
    return value if isinstance(value, np.ndarray) else without_axes(value)


@implements(np.asarray, np.asanyarray)
def as_array(a: ArrayLike, dtype: DType | None = None) -> Any:
    return array(a, dtype, copy=None)


@implements(np.fromiter)
def from_items(iter: Iterable, dtype: DType) -> Any:
    items = list(iter)
    if np.ndim(items) != 1:
        unsupported("np.fromiter takes only numbers")
    return np.array(items, dtype)


@implements(np.ascontiguousarray)
def as_contiguous(a: ArrayLike, dtype: DType | None = None) -> Any:
    return _as_contiguous(
        np.atleast_1d(a if isinstance(a, np.ndarray) else as_numpy(a, dtype)), dtype
    )


@implements()
def _as_contiguous(a: Any, dtype: Any) -> Any:
    if dtype is not None and np.dtype(dtype) != a.dtype:
        return fill_new(np.empty(a.shape, dtype), a)
    return a if is_contiguous(a) or not a.size else copy_in_c_order(a)


@implements(np.copy)
def copy_array(a: ArrayLike) -> Any:
    return copy_of(a, a.dtype) if isinstance(a, np.ndarray) else np.array(a)


@implements(np.ndarray.copy)
def copy_method(a: NumPys, /) -> Any:
    return copy_in_c_order(a) if isinstance(a, np.ndarray) else a


@implements(np.ndarray.astype)
def as_type(a: NumPys, /, dtype: DType, *, copy: Flag = True) -> Any:
    if not isinstance(a, np.ndarray):
        return as_numpy(a, dtype)
    return np.array(a, dtype) if copy else np.asarray(a, dtype)


@implements(np.astype)
def as_type_function(x: AnyArray, dtype: DType, /, *, copy: Flag = True) -> Any:
    return x.astype(dtype, copy=copy)


@implements(np.copyto)
def copy_to(dst: AnyArray, src: ArrayLike) -> None:
    if type(src) in (int, float):
        if (type(src) is float and dst.dtype.kind != "f") or dst.dtype.kind == "b":
            unsupported("the number cannot be cast safely")
        if is_rare(not holds(dst.dtype, src)):
            in_numpy(np.copyto, dst, src)
        else:
            dst[...] = src
    else:
        _copy_same_kind(dst, as_numpy(src))


@implements()
def _copy_same_kind(dst: Any, src: Any) -> None:
    if not np.can_cast(src.dtype, dst.dtype, "same_kind"):
        assign(dst, dst)  # which raises if it is read-only
        raise TypeError("cannot cast the items according to the rule 'same_kind'")
    assign(dst, src)


@implements(np.ndarray.fill)
def fill(a: AnyArray, value: Number, /) -> None:
    a[...] = value


def _full(result: Any, value: Any) -> Any:
    """NumPy casts what it fills with, but its versions differ on an integer that does not fit."""
    if is_rare(not holds(result.dtype, value)):
        return fill_new(result, in_numpy(np.full, 1, value, result.dtype)[0])
    is_weak = type(value) is int and result.dtype.kind == "f"
    return fill_new(result, as_numpy(value, result.dtype if is_weak else None))


@implements(np.full)
def full(shape: Shape, fill_value: ArrayLike, dtype: DType | None = None) -> Any:
    return _full(np.empty(shape, dtype_of(fill_value) if dtype is None else dtype), fill_value)


@implements(np.ones)
def ones(shape: Shape, dtype: DType | None = None) -> Any:
    return fill_new(np.empty(shape, dtype), True)


@implements(np.full_like)
def full_like(a: ArrayLike, fill_value: ArrayLike, dtype: DType | None = None) -> Any:
    if isinstance(a, np.ndarray):
        return _full(empty_like(a, a.dtype if dtype is None else dtype), fill_value)
    return full_like(np.asarray(a), fill_value, dtype)


@implements(np.zeros_like)
def zeros_like(a: ArrayLike, dtype: DType | None = None) -> Any:
    return full_like(a, False, dtype)


@implements(np.empty_like)
def unset_like(prototype: ArrayLike, /, dtype: DType | None = None) -> Any:
    return full_like(prototype, False, dtype)


@implements(np.ones_like)
def ones_like(a: ArrayLike, dtype: DType | None = None) -> Any:
    return full_like(a, True, dtype)


@implements(np.eye)
def eye(N: Count, M: Count | None = None, k: Count = 0, dtype: DType | None = None) -> Any:
    result, k = np.zeros((N, N if M is None else M), dtype), operator.index(k)
    for row in range(max(-k, 0), min(len(result), result.shape[1] - k)):
        result[row, row + k] = 1
    return result


@implements(np.identity)
def identity(n: Count, dtype: DType | None = None) -> Any:
    return np.eye(n, dtype=dtype)


@implements(np.arange)
def arange(
    start: Step, /, stop: Step | None = None, step: Step = 1, dtype: DType | None = None
) -> Any:
    if stop is None:
        return _count_up(0, start, step, dtype)
    return _count_up(start, stop, step, dtype)


def _count_up(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    given = dtype_of(start), dtype_of(stop), dtype_of(step)
    kind = np.result_type(int, *given) if dtype is None else np.dtype(dtype)
    if kind.kind == "b" or (dtype is not None and kind.kind == "u" and kind.itemsize == 8):
        unsupported("np.arange has no bools and no uint64")
    if given == (np.dtype(int),) * 3 and is_known(step) and step != 0:
        return _progression(len(range(start, stop, step)), start, step, kind)
    if is_rare(_overflows(start, stop) or _overflows(stop, start)):
        return in_numpy(np.arange, start, stop, step, kind)
    span = stop - start
    count = float(span / step)
    if is_rare(not abs(count) < 2.0**31 or (count == 0 and span != 0)):
        return in_numpy(np.arange, start, stop, step, kind)
    return _progression(max(math.ceil(count), 0), start, step, kind)


def _overflows(number: Any, other: Any) -> Any:
    """Tell whether one of Python's integers does not fit the dtype of one of NumPy's."""
    if type(number) is not int or not isinstance(other, np.integer):
        return False
    limits = np.iinfo(other.dtype)
    return number < limits.min or (other.dtype.itemsize < 8 and number > limits.max)


def _progression(length: Any, start: Any, step: Any, dtype: Any) -> Any:
    """NumPy stores two items, and goes on by their difference in the dtype."""
    result = np.empty(length, dtype)
    if length:
        result[0] = as_numpy(start).item()
    if length > 1:
        result[1] = as_numpy(start + step).item()
        first = result[0] if dtype.kind == "f" else np.int64(result[0])
        with np.errstate(all="ignore"):
            gap = result[1] - first
            for index in range(2, length):
                result[index] = dtype.type(first + index * gap)
    return result


@implements(np.linspace)
def linspace(
    start: Number,
    stop: Number,
    num: Count = 50,
    endpoint: Bool = True,
    *,
    dtype: DType | None = None,
) -> Any:
    if isinstance(start, np.float32) or isinstance(stop, np.float32):
        unsupported("np.linspace takes no float32 numbers")
    result, span = np.empty(num), np.float64(stop) - np.float64(start)
    gaps = max(len(result) - 1 if endpoint else len(result), 1)
    step = span / gaps
    for index in range(len(result)):
        result[index] = (index / gaps * span if step == 0 else index * step) + np.float64(start)
    if endpoint and len(result) > 1:
        result[-1] = stop
    if dtype is not None and np.dtype(dtype).kind in "iu":
        result = np.floor(result)
    return as_numpy(result, dtype)


@implements(np.ndarray.item)
def item(a: NumPys, /, *index: Count | TupleOfCounts) -> Any:
    if len(index) == 1 and isinstance(index[0], tuple):
        return _item(a, index[0])
    if True in tuple(isinstance(each, tuple) for each in index):
        unsupported("an index must be an integer")
    return _item(a, index)


@implements()
def _item(a: Any, index: Any) -> Any:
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
def to_list(a: NumPys, /) -> Any:
    return [each.tolist() for each in a] if a.ndim else a.item()


@implements(np.ndim)
def dimensions(a: ArrayLike | None) -> Any:
    return len(shape_of(a))


@implements(np.size)
def size(a: ArrayLike) -> Any:
    return as_numpy(a).size


@implements(np.ndarray.itemsize)
def item_size(a: NumPys, /) -> Any:
    return a.dtype.itemsize


@implements(np.ndarray.nbytes)
def size_in_bytes(a: NumPys, /) -> Any:
    return a.size * a.dtype.itemsize


@implements(np.isscalar)
def is_scalar(element: Anything) -> Any:
    return isinstance(element, int | float | np.generic) or type(element) in (str, bytes, complex)
