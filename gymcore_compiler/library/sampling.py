"""The distributions of NumPy's `Generator`. As there, all parameters are checked before a draw."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from gymcore_compiler.frontend.forms import ArrayLike, Bool, DType, Rng
from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.callbacks import in_numpy_like
from gymcore_compiler.frontend.operations.draws import draw
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.choosing import Size
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.library.reductions import FloatDType

_LARGEST_MEAN = 2.0**63 - 10 * math.sqrt(2.0**63)  # of a Poisson distribution


def _probe_uniform() -> bool:
    drawn, fractions = np.random.default_rng(0).uniform(0.1, 0.8, 64), np.random.default_rng(0)
    return bool(np.all(drawn == 0.1 + (0.8 - 0.1) * fractions.random(64)))


_ROUNDS_EACH_STEP = _probe_uniform()  # and has not fused the product and the sum, as on ARM


@implements()
def _floats(parameter: Any) -> Any:
    return as_numpy(parameter, float) if np.ndim(parameter) else float(parameter)


def _holds(test: Any, *values: Any) -> Any:
    """Tell whether a test of numbers holds for all the items."""
    result = map_items(test, *values)
    return np.all(result) if np.ndim(result) else result


def _require(test: Any, parameter: Any) -> None:
    if not _holds(test, parameter):
        raise ValueError("a parameter of the distribution is out of its range")


def _is_not_negative(x: Any) -> Any:
    """NumPy lets a NaN pass, but not -0.0."""
    return math.copysign(1.0, x) > 0 or math.isnan(x)


def _common_shape(first: Any = 0, second: Any = 0) -> Any:
    """Return the shape that two parameters broadcast to, if they do."""
    one, other = np.shape(first), np.shape(second)
    one, other = (1,) * (len(other) - len(one)) + one, (1,) * (len(one) - len(other)) + other
    return tuple(n if other[k] == 1 else other[k] for k, n in enumerate(one))


def _sample(rng: Any, one: Any, size: Any, dtype: Any, *parameters: Any) -> Any:
    """Call `one(rng, *numbers)` for each item, in C's order."""
    shape = _common_shape(*parameters)
    if size is None and not shape:
        return one(rng, *parameters)
    result = np.empty(shape if size is None else size, dtype)
    if result.ndim < len(shape):
        raise ValueError("the size has fewer axes than the parameters")
    return map_items(one, rng, *parameters, out=result)


def _fraction(rng: Any) -> Any:
    return draw(rng, "fraction")


def _fraction32(rng: Any) -> Any:
    return (draw(rng, "32_bits") >> 8) * 2.0**-24


@implements(Generator.random)
def random(rng: Rng, /, size: Size = None, dtype: FloatDType = np.float64) -> Any:
    return _sample(rng, _fraction if np.dtype(dtype).itemsize == 8 else _fraction32, size, dtype)


def _uniform(rng: Any, low: Any, width: Any) -> Any:
    if _ROUNDS_EACH_STEP:  # which saves two calls for each number of many a reset
        return float(low) + float(width) * _fraction(rng)
    return draw(rng, "uniform", low, width)


@implements(Generator.uniform)
def uniform(rng: Rng, /, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Any:
    low = _floats(low)
    width = _floats(high) - low
    if not _holds(math.isfinite, width):
        raise OverflowError("high - low is not finite")
    _require(_is_not_negative, width)
    return _sample(rng, _uniform, size, float, low, width)


@implements(Generator.standard_normal)
def standard_normal(rng: Rng, /, size: Size = None, dtype: FloatDType = np.float64) -> Any:
    if np.dtype(dtype).itemsize == 8:
        return _sample(rng, lambda rng: draw(rng, "standard_normal"), size, dtype)
    return _sample(rng, lambda rng: draw(rng, "standard_normal32"), size, dtype)


@implements(Generator.normal)
def normal(rng: Rng, /, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Any:
    loc, scale = _floats(loc), _floats(scale)
    _require(_is_not_negative, scale)
    return _sample(rng, lambda rng, x, y: draw(rng, "normal", x, y), size, float, loc, scale)


@implements(Generator.lognormal)
def lognormal(rng: Rng, /, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Any:
    mean, sigma = _floats(mean), _floats(sigma)
    _require(_is_not_negative, sigma)
    return _sample(rng, lambda rng, x, y: draw(rng, "lognormal", x, y), size, float, mean, sigma)


@implements(Generator.exponential)
def exponential(rng: Rng, /, scale: ArrayLike = 1.0, size: Size = None) -> Any:
    _require(_is_not_negative, scale := _floats(scale))
    return _sample(rng, lambda rng, x: draw(rng, "exponential", x), size, float, scale)


@implements(Generator.gamma)
def gamma(rng: Rng, /, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Any:
    _require(_is_not_negative, shape := _floats(shape))
    _require(_is_not_negative, scale := _floats(scale))
    return _sample(rng, lambda rng, x, y: draw(rng, "gamma", x, y), size, float, shape, scale)


@implements(Generator.beta)
def beta(rng: Rng, /, a: ArrayLike, b: ArrayLike, size: Size = None) -> Any:
    _require(lambda x: not x <= 0, a := _floats(a))
    _require(lambda x: not x <= 0, b := _floats(b))
    return _sample(rng, lambda rng, x, y: draw(rng, "beta", x, y), size, float, a, b)


@implements(Generator.poisson)
def poisson(rng: Rng, /, lam: ArrayLike = 1.0, size: Size = None) -> Any:
    _require(lambda x: 0 <= float(x) <= _LARGEST_MEAN, lam := _floats(lam))
    return _sample(rng, _poisson, size, int, lam)


def _poisson(rng: Any, mean: Any) -> Any:
    """A small mean takes Knuth's method, as in NumPy, which is a third quicker written out."""
    if not 0 < mean < 10:
        return draw(rng, "poisson", mean)
    count, product, bound = 0, rng.random(), math.exp(-mean)
    while product > bound:
        count, product = count + 1, product * rng.random()
    return count


@implements(Generator.geometric)
def geometric(rng: Rng, /, p: ArrayLike, size: Size = None) -> Any:
    _require(lambda x: 0 < float(x) <= 1, p := _floats(p))
    return _sample(rng, lambda rng, x: draw(rng, "geometric", x), size, int, p)


@implements()
def _integers(parameter: Any) -> Any:
    """NumPy truncates a single float. What it does with an array of them depends on the method."""
    if not np.ndim(parameter):
        return int(parameter)
    if not np.can_cast(as_numpy(parameter).dtype, np.int64):
        unsupported("an array of bounds or counts must have integers, and no uint64")
    return as_numpy(parameter, int)


@implements(Generator.binomial)
def binomial(rng: Rng, /, n: ArrayLike, p: ArrayLike, size: Size = None) -> Any:
    if isinstance(n, np.ndarray | np.generic) and not np.can_cast(n.dtype, np.int64):
        unsupported("the number of trials must be an integer, and no uint64")
    _require(lambda x: x >= 0, n := _integers(n))
    _require(lambda x: 0 <= float(x) <= 1, p := _floats(p))
    return _sample(rng, lambda rng, x, y: draw(rng, "binomial", x, y), size, int, n, p)


@implements(Generator.integers)
def integers(
    rng: Rng,
    /,
    low: ArrayLike,
    high: ArrayLike | None = None,
    size: Size = None,
    dtype: DType = np.int64,
    endpoint: Bool = False,
) -> Any:
    if np.dtype(dtype).kind == "f":
        raise TypeError("integers() has no dtype of floats")
    if high is None:
        low, high = 0, low
    if np.ndim(low) or np.ndim(high):
        return _between_arrays(rng, _integers(low), _integers(high), size, dtype, endpoint)
    result = None if size is None else np.empty(size, dtype)
    if result is not None and not result.size:  # whose bounds NumPy does not look at
        return result
    low, high = int(low), int(high)
    if not _is_range(low, high, dtype, endpoint):
        raise ValueError(f"low >= high, or one of them is out of bounds for {np.dtype(dtype)}")
    last = high - (not endpoint)
    if np.dtype(dtype).itemsize < 4:
        filled = np.empty(1, dtype) if result is None else result
        _fill_narrow(rng, np.ravel(filled), low, last - low + 1)
        number = filled[0] if result is None else result
    else:
        number = map_items(_between, rng, low, last, out=result)
    if result is not None:
        return result
    return dtype(number) if dtype is int or dtype is bool else np.dtype(dtype).type(number)


def _between(rng: Any, low: Any, last: Any) -> Any:
    return draw(rng, "integer", low, last)


def _is_range(low: Any, high: Any, dtype: Any, endpoint: Any) -> Any:
    if not (low <= high if endpoint else low < high):
        return False
    if np.dtype(dtype).itemsize == 8:
        return np.dtype(dtype).kind == "i" or low >= 0
    least = 0 if np.dtype(dtype).kind == "b" else np.iinfo(dtype).min
    most = 1 if np.dtype(dtype).kind == "b" else np.iinfo(dtype).max
    return low >= least and high - (not endpoint) <= most


def _between_arrays(rng: Any, low: Any, high: Any, size: Any, dtype: Any, endpoint: Any) -> Any:
    shape = _common_shape(low, high)
    result = np.empty(shape if size is None else size, dtype)
    if result.size and 0 in shape:  # where NumPy reads beyond their end
        beyond_limit("integers() has no bounds for the numbers that it is to draw")
    # NumPy has rules of its own for no items, and for a size that the bounds do not fill.
    is_plain = result.size > 0 and result.ndim >= len(shape)
    is_plain = is_plain and False not in tuple(
        n in (1, result.shape[k - len(shape)]) for k, n in enumerate(shape)
    )
    if np.dtype(dtype).itemsize < 4 or is_rare(
        not (
            is_plain and _holds(lambda x, y: _is_range(int(x), int(y), dtype, endpoint), low, high)
        )
    ):
        return in_numpy_like(result, Generator.integers, rng, low, high, size, dtype, endpoint)
    return map_items(
        lambda rng, x, y: _between(rng, x, int(y) - (not endpoint)), rng, low, high, out=result
    )


def _fill_narrow(rng: Any, row: Any, low: int, span: int) -> None:
    """One draw of 32 bits serves several numbers, each by Lemire's method."""
    bits = 1 if row.dtype.kind == "b" else 8 * row.dtype.itemsize
    mask, spare, left = (1 << bits) - 1, 0, 0
    for index in range(len(row)):
        scaled = 0
        while span > 1:
            if not left:
                spare, left = draw(rng, "32_bits"), 32
            scaled, spare, left = (spare & mask) * span, spare >> bits, left - bits
            if scaled & mask >= (mask + 1) % span:
                break
        row[index] = low + (scaled >> bits)
