"""NumPy's functions of single items that are no ufuncs."""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import (
    ABSENT,
    AnyArray,
    ArrayLike,
    Count,
    Form,
    Number,
    accepts,
)
from gymcore_compiler.frontend.operations.array_likes import as_numpy, is_regular
from gymcore_compiler.frontend.operations.arrays import without_axes
from gymcore_compiler.frontend.operations.assignment import fill_new
from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.callbacks import in_numpy, in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.views import is_contiguous, is_fortran
from gymcore_compiler.frontend.values import Value, const
from gymcore_compiler.library.rearranging import NumPys, empty_in_order
from gymcore_compiler.runtime.types import widened

_BYTES = np.zeros(1, np.uint8)
# What NumPy's versions differ in.
_CLIP_DROPS_BOUNDS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
_CLIP_KEEPS_TIES = bool(np.signbit(np.clip(-0.0, 0.0, 1.0)))
_ROUND_COPIES_INTEGERS = np.round(_BYTES) is not _BYTES

Bound: TypeAlias = Annotated[Any, Form("a bound", lambda x: accepts(ArrayLike | None, x))]
Tolerance: TypeAlias = Number | AnyArray
#: A number that takes the dtype of an array of floats.
Weak: TypeAlias = Annotated[
    Any, Form("a number of Python's", lambda x: x.cls in (int, float) and accepts(Number, x))
]


@implements()
def holds(dtype: Any, value: Any) -> Any:
    """Tell whether a value is anything but an integer of Python's that is beyond a dtype."""
    if type(value) is not int or dtype.kind not in "iu" or dtype == np.dtype(np.int64):
        return True
    return (
        value >= 0 if dtype.itemsize == 8 else np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    )


@implements()
def _operand(value: Any) -> Any:
    """Return a value as a ufunc takes it: Python's numbers do not decide the result's dtype."""
    return value if type(value) in (bool, int, float) else as_numpy(value)


@operation()
def _common_class(b: Builder, *operands: Value) -> Value:
    """Return the class of NumPy's numbers that some operands are promoted to."""
    kinds = [widened(each.type) for each in operands]
    return const(
        np.result_type(*(x.cls() if x.cls in (int, float) else x.dtype for x in kinds)).type
    )


@implements(np.clip)
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = ABSENT,
    a_max: ArrayLike | None = ABSENT,
    out: AnyArray | None = None,
    *,
    min: Bound = ABSENT,
    max: Bound = ABSENT,
) -> Any:
    if a_min is not ABSENT and a_max is not ABSENT and min is ABSENT and max is ABSENT:
        return _clip(as_numpy(a), a_min, a_max, out)
    if a_min is not ABSENT or a_max is not ABSENT or not _CLIP_DROPS_BOUNDS:
        unsupported("np.clip takes a_min and a_max")
    return _clip(as_numpy(a), None if min is ABSENT else min, None if max is ABSENT else max, out)


@implements(np.ndarray.clip)
def clip_method(
    a: NumPys,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: AnyArray | None = None,
) -> Any:
    return _clip(as_numpy(a), min, max, out)


@implements()
def _clip(a: Any, low: Any, high: Any, out: Any) -> Any:
    if low is None and high is None:
        unsupported("np.clip takes a bound")
    if _CLIP_DROPS_BOUNDS and not holds(a.dtype, low) and low < 0:
        low = np.iinfo(a.dtype).min
    if _CLIP_DROPS_BOUNDS and a.dtype.itemsize < 8 and not holds(a.dtype, high) and high > 0:
        high = np.iinfo(a.dtype).max
    if low is None or high is None:
        return np.minimum(a, high, out=out) if low is None else np.maximum(a, low, out=out)
    return _clip_both(a, _operand(low), _operand(high), out)


@implements()
def _clip_both(a: Any, low: Any, high: Any, out: Any) -> Any:
    cls = _common_class(a, low, high)
    if out is not None and not np.can_cast(cls, out.dtype, "same_kind"):
        unsupported("the result cannot be cast to the output")
    if cls is not np.float32 and cls is not np.float64:
        return map_items(_clip_item, a, _cast(cls, low), _cast(cls, high), cls, False, out=out)
    # Which of two zeros it gives depends on whether the bounds are the same all along an axis.
    keeps_ties = _CLIP_KEEPS_TIES and np.size(low) == 1 and np.size(high) == 1
    low, high = _cast(cls, low), _cast(cls, high)
    if (low.ndim or high.ndim) and is_rare(_may_tie(a, low, high)):
        if out is not None:
            in_numpy_like(out, np.clip, a, low, high, out)
            return out
        result = map_items(_clip_item, a, low, high, cls, keeps_ties)
        return fill_new(result, in_numpy_like(result, np.clip, a, low, high))
    return map_items(_clip_item, a, low, high, cls, keeps_ties, out=out)


def _may_tie(a: Any, low: Any, high: Any) -> Any:
    """Tell whether two zeros may meet where NumPy's buffers decide if the bounds stay the same."""
    if _varies_with(a, low) or _varies_with(a, high) or (np.all(low) and np.all(high)):
        return False
    return _has_negative_zero(a) or _has_negative_zero(low) or _has_negative_zero(high)


def _varies_with(a: Any, bound: Any) -> Any:
    if not 0 < bound.ndim <= a.ndim or not (is_contiguous(a) and is_contiguous(bound)):
        return False
    return bound.shape[-1] == a.shape[-1] > 1


def _has_negative_zero(a: Any) -> bool:
    return any(each == 0 and math.copysign(1.0, each) < 0 for each in np.ravel(a))


def _cast(cls: Any, value: Any) -> Any:
    return value if isinstance(value, np.ndarray) else cls(value)


def _clip_item(x: Any, low: Any, high: Any, cls: Any, keeps_ties: Any) -> Any:
    x, low, high = cls(x), cls(low), cls(high)
    x = x if (x > low) | (x != x) | ((x == low) & keeps_ties) else low
    return x if (x < high) | (x != x) | ((x == high) & keeps_ties) else high


def _choose(condition: Any, x: Any, y: Any, cls: Any) -> Any:
    return cls(x) if condition else cls(y)


@implements(np.where)
def where(condition: ArrayLike, x: ArrayLike = ABSENT, y: ArrayLike = ABSENT, /) -> Any:
    if x is ABSENT:
        return np.nonzero(condition)
    if y is ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    return _where(as_numpy(condition), _operand(x), _operand(y))


@implements()
def _where(condition: Any, x: Any, y: Any) -> Any:
    cls = _common_class(x, y)
    result = map_items(_choose, condition, _as_choice(cls, x), _as_choice(cls, y), cls)
    return result if isinstance(result, np.ndarray) else without_axes(result)


def _as_choice(cls: Any, value: Any) -> Any:
    if is_rare(not holds(np.dtype(cls), value)):
        return in_numpy(np.where, (True,), value, cls(0))[0]
    return value if isinstance(value, np.ndarray) else cls(as_numpy(value))


@implements(np.round, np.around)
def round_array(a: ArrayLike, decimals: Count = 0) -> Any:
    return _round(as_numpy(a), int(decimals))


@implements(np.ndarray.round)
def round_method(a: NumPys, /, decimals: Count = 0) -> Any:
    return _round(as_numpy(a), int(decimals))


@implements()
def _round(a: Any, decimals: Any) -> Any:
    if a.dtype.kind == "b":
        unsupported("NumPy rounds bools to float16")
    if a.dtype.kind != "f" and decimals >= 0:
        return np.copy(a) if _ROUND_COPIES_INTEGERS and a.ndim else a
    if decimals == 0 and a.dtype.kind == "f":
        return np.rint(a)
    if is_rare(abs(decimals) > 22):  # where no float is the power of ten
        return in_numpy(np.round, a, decimals)
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    if a.ndim < 2:
        return as_numpy(rounded, a.dtype)
    return fill_new(empty_in_order(a.shape, a.dtype, is_fortran(a)), rounded)


def _replace_odd(x: Any, nan: Any, largest: Any, least: Any) -> Any:
    return nan if x != x else largest if x == np.inf else least if x == -np.inf else x


@implements(np.nan_to_num)
def nan_to_num(
    x: ArrayLike, *, nan: Weak = 0.0, posinf: Weak | None = None, neginf: Weak | None = None
) -> Any:
    return _without_odd(as_numpy(np.array(x)), nan, posinf, neginf)


@implements()
def _without_odd(x: Any, nan: Any, largest: Any, least: Any) -> Any:
    if x.dtype.kind != "f":
        return x
    cls, limit = x.dtype.type, float(np.finfo(x.dtype).max)
    largest, least = limit if largest is None else largest, -limit if least is None else least
    return map_items(_replace_odd, x, cls(nan), cls(largest), cls(least))


@implements(np.isclose)
def is_close(a: ArrayLike, b: ArrayLike, rtol: Tolerance = 1e-5, atol: Tolerance = 1e-8) -> Any:
    a, b = _operand(a), _operand(b) * 1.0
    with np.errstate(invalid="ignore"):
        is_near = np.less_equal(abs(a - b), atol + rtol * abs(b))
    return (is_near & np.isfinite(b)) | (a == b)


@implements(np.allclose)
def are_close(a: ArrayLike, b: ArrayLike, rtol: Tolerance = 1e-5, atol: Tolerance = 1e-8) -> Any:
    return bool(np.all(np.isclose(a, b, rtol, atol)))


@implements(np.array_equal)
def are_equal(a1: ArrayLike | None, a2: ArrayLike | None) -> Any:
    if a1 is None or a2 is None:
        return a1 is a2
    return is_regular(a1) and is_regular(a2) and _are_equal(as_numpy(a1), as_numpy(a2))


@implements()
def _are_equal(first: Any, second: Any) -> Any:
    if first.ndim != second.ndim or first.shape != second.shape:
        return False
    return _have_same_items(np.ravel(first), np.ravel(second))


def _have_same_items(first: Any, second: Any) -> bool:
    return all(first[index] == second[index] for index in range(len(first)))
