"""What NumPy does in a way that depends on the CPU or on its version, found out by asking it."""

import functools
import math
import operator
import warnings
from typing import Any, NamedTuple

import numpy as np

# Long enough for both the vectorised part of a loop and its tail.
_LENGTH = 67


@functools.cache
def choice_among_zeros(ufunc: Any, dtype: np.dtype[Any]) -> tuple[bool, bool]:
    """Tell whether `ufunc(0.0, -0.0)` is the first operand, and whether `ufunc(-0.0, 0.0)` is."""
    plus, minus = dtype.type(0.0), dtype.type(-0.0)
    return not np.signbit(ufunc(plus, minus)), bool(np.signbit(ufunc(minus, plus)))


class BufferSize:
    """The setting of `np.setbufsize`, as a kernel's assumptions read it."""

    __name__ = "NumPy's buffer size"
    USUAL = 8192

    @property
    def is_usual(self) -> bool:
        """Whether it is the default."""
        return np.getbufsize() == self.USUAL


BUFFER_SIZE = BufferSize()


class Truncation(NamedTuple):
    """How a cast treats the floats that a dtype of integers does not hold."""

    #: Strictly between these, it drops the fraction and wraps around.
    low: float
    high: float
    #: Its results for a NaN, below those and above, if each is one number with a warning.
    others: tuple[int, int, int] | None


def _cast(value: float, source: Any, target: Any) -> tuple[int, bool] | None:
    """Return a result and whether it is invalid, if those do not depend on the array's length."""
    outcomes = set()
    for length in (1, _LENGTH):
        with warnings.catch_warnings(record=True, action="always") as seen, np.errstate(all="warn"):
            results = np.full(length, value, source).astype(target).tolist()
        outcomes |= {(each, bool(seen)) for each in results}
    return outcomes.pop() if len(outcomes) == 1 else None


@functools.cache
def truncation(source: np.dtype[Any], target: np.dtype[Any]) -> Truncation:
    """Return how floats are cast to integers."""
    low, high = int(np.iinfo(target).min), min(int(np.iinfo(target).max), 2**63 - 1)
    # x86 converts to 32 bits, and then drops those that the dtype has no room for.
    samples = (-(2**31), -70_000, -300, -1, 300, 70_000, 2**31 - 128)
    wraps = all(
        _cast(x, source, target) == (int(np.int64(x).astype(target)), False) for x in samples
    )
    if wraps := wraps and target != np.uint64:
        low, high = min(low, -(2**31)), max(high, 2**31 - 1)
    sides = [math.nan], [2.0 * low - 2, -1e30, -math.inf], [high + 1.0, 1e30, math.inf]
    outcomes = [{_cast(x, source, target) for x in side} for side in sides]
    found = [x[0] for each in outcomes for x in each if len(each) == 1 and x and x[1]]
    is_regular = len(found) == len(sides) and max(found) < 2**63
    below = min(low - 1.0, math.nextafter(low, -math.inf))
    return Truncation(below, high + 1.0, (found[0], found[1], found[2]) if is_regular else None)


class _Spy(np.ndarray[Any, Any]):
    def __array_ufunc__(self, ufunc: Any, *args: Any, **kwargs: Any) -> Any:
        return ufunc


@functools.cache
def power_shortcuts(dtype: np.dtype[Any], cls: type) -> dict[float, Any]:
    """Return the exponents of a class for which `array ** exponent` calls another ufunc."""
    spy, kind = np.ones(1, dtype).view(_Spy), np.dtype(cls).kind
    exponents = {"f": (2, 0.5, -1, 1, 0), "i": (2, -1, 1, 0), "u": (2, 1, 0), "b": (1, 0)}[kind]
    found = {each: spy ** cls(each) for each in exponents}
    return {exponent: each for exponent, each in found.items() if each is not np.power}


@functools.cache
def dot_reports_errors() -> bool:
    """Tell whether `np.dot` heeds `np.errstate`, which it does not in older NumPys."""
    with warnings.catch_warnings(record=True, action="always") as seen, np.errstate(all="warn"):
        np.dot(np.full(2, 1e300), np.full(2, 1e300))
    return bool(seen)


@functools.cache
def convolve_fuses() -> bool:
    """Tell whether NumPy's C compiler has fused the products and sums of a short convolution."""
    near_one = 1 + 2.0**-30
    return bool(np.convolve([-1.0, near_one], [near_one, 1.0], "valid") != near_one * near_one - 1)


def _takes(function: Any, value: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            function(value)
    except (TypeError, ValueError):
        return False
    return True


@functools.cache
def arrays_convert_to_numbers() -> bool:
    """Tell whether `float` takes an array with axes and one item, as older NumPys let it."""
    return _takes(float, np.ones(1))


@functools.cache
def bools_are_indices() -> bool:
    """Tell whether Python takes NumPy's bool for an integer, as older NumPys let it."""
    return _takes(operator.index, np.True_)


@functools.cache
def empty_arrays_are_false() -> bool:
    """Tell whether `bool` takes an array without items, as older NumPys let it."""
    return _takes(bool, np.ones(0))


#: The operators that may write into a temporary operand, and the fewest bytes of such an operand.
REUSING: dict[Any, str] = {operator.add: "+", operator.sub: "-", operator.mul: "*"}
REUSING |= {operator.truediv: "/", operator.floordiv: "//", operator.mod: "%", operator.pow: "**"}
REUSING |= {operator.and_: "&", operator.or_: "|", operator.xor: "^"}
REUSING |= {operator.lshift: "<<", operator.rshift: ">>"}
LEAST_REUSED = 1 << 18


@functools.cache
def reuses_operand(op: Any, dtypes: tuple[np.dtype[Any], np.dtype[Any]], side: int) -> bool:
    """Tell whether an operator's result lies as its first or second operand, if that is new."""
    shape = 2, LEAST_REUSED // 2 // dtypes[side].itemsize
    names = {
        "new": lambda: np.ones(shape, dtypes[side], "F"),
        "held": np.ones(shape, dtypes[1 - side]),
    }
    # NumPy asks who calls it, so this must be the operator itself.
    text = f"held {REUSING[op]} new()" if side else f"new() {REUSING[op]} held"
    try:
        return bool(eval(text, names).flags.f_contiguous)
    except TypeError:
        return False
