"""The methods of NumPy's `Generator`, each with the same stream."""

from typing import Any

import numpy as np
from numpy.random import Generator

from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.draws import draw
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy


def _sample(rng: Any, one: Any, size: Any, dtype: Any, *parameters: Any) -> Any:
    """Call `one(rng, *numbers)` for each item, in C's order."""
    given = tuple(as_numpy(each) for each in parameters)
    out = None if size is None else np.empty(size, dtype)
    return map_items(one, rng, *given, out=out)


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("a parameter of the distribution is out of its range")


def _fraction(rng: Any) -> Any:
    return draw(rng, "fraction")


def _fraction32(rng: Any) -> Any:
    return (draw(rng, "32_bits") >> 8) * 2.0**-24


@implements(Generator.random)
def random(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    return _sample(
        rng, _fraction if np.dtype(dtype) == np.dtype(float) else _fraction32, size, dtype
    )


def _uniform(rng: Any, low: Any, high: Any) -> Any:
    width = float(high) - float(low)
    _require(0 <= width < np.inf)
    return float(low) + width * _fraction(rng)


@implements(Generator.uniform)
def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return _sample(rng, _uniform, size, float, low, high)


def _normal(rng: Any, loc: Any, scale: Any) -> Any:
    _require(not scale < 0)
    return float(loc) + float(scale) * draw(rng, "standard_normal")


@implements(Generator.normal)
def normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _sample(rng, _normal, size, float, loc, scale)


@implements(Generator.standard_normal)
def standard_normal(rng: Any, size: Any = None, dtype: Any = np.float64) -> Any:
    if np.dtype(dtype) != np.dtype(float):
        unsupported("draw float64 numbers, and convert them with astype")
    return rng.normal(size=size)


@implements(Generator.lognormal)
def lognormal(rng: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return _sample(
        rng, lambda rng, m, s: float(np.exp(_normal(rng, m, s))), size, float, mean, sigma
    )


def _exponential(rng: Any, scale: Any) -> Any:
    _require(not scale < 0)
    return float(scale) * draw(rng, "standard_exponential")


@implements(Generator.exponential)
def exponential(rng: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _sample(rng, _exponential, size, float, scale)


def _gamma(rng: Any, shape: Any, scale: Any) -> Any:
    _require(shape >= 0 and scale >= 0)
    return float(scale) * draw(rng, "standard_gamma", float(shape))


@implements(Generator.gamma)
def gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _sample(rng, _gamma, size, float, shape, scale)


def _beta(rng: Any, a: Any, b: Any) -> Any:
    _require(a > 0 and b > 0)
    return draw(rng, "beta", float(a), float(b))


@implements(Generator.beta)
def beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    return _sample(rng, _beta, size, float, a, b)


def _poisson(rng: Any, lam: Any) -> Any:
    _require(0 <= lam < 1e18)
    return draw(rng, "poisson", float(lam))


@implements(Generator.poisson)
def poisson(rng: Any, lam: Any = 1.0, size: Any = None) -> Any:
    return _sample(rng, _poisson, size, int, lam)


def _binomial(rng: Any, n: Any, p: Any) -> Any:
    _require(n >= 0 and 0 <= p <= 1)
    return draw(rng, "binomial", int(n), float(p))


@implements(Generator.binomial)
def binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
    return _sample(rng, _binomial, size, int, n, p)


def _geometric(rng: Any, p: Any) -> Any:
    _require(0 < p <= 1)
    return draw(rng, "geometric", float(p))


@implements(Generator.geometric)
def geometric(rng: Any, p: Any, size: Any = None) -> Any:
    return _sample(rng, _geometric, size, int, p)


def _up_to(rng: Any, last: Any) -> Any:
    return draw(rng, "integer", 0, int(last))


def _between(rng: Any, low: Any, last: Any) -> Any:
    if last < low:
        raise ValueError("low >= high")
    return np.int64(draw(rng, "integer", int(low), int(last)))


@implements(Generator.integers)
def integers(
    rng: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: Any = False,
) -> Any:
    if high is None:
        low, high = 0, low
    last = as_numpy(high, int) - (not endpoint)
    if np.dtype(dtype).itemsize < 4:
        return _narrow_integers(rng, int(low), int(last), size, np.dtype(dtype))
    result = _sample(rng, _between, size, int, low, last)
    return int(result) if dtype is int and not np.ndim(result) else as_numpy(result, dtype)


def _narrow_integers(rng: Any, low: int, last: int, size: Any, dtype: Any) -> Any:
    """One draw of 32 bits serves several numbers, each by Lemire's method."""
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    result, span, mask = (
        np.empty(1 if size is None else size, dtype),
        last - low + 1,
        (1 << bits) - 1,
    )
    _require(0 < span <= mask + 1)
    flat, spare, left = result.ravel(), 0, 0
    for index in range(len(flat)):
        scaled = 0
        while span > 1:
            if not left:
                spare, left = draw(rng, "32_bits"), 32
            scaled, spare, left = (spare & mask) * span, spare >> bits, left - bits
            if scaled & mask >= (mask + 1) % span:
                break
        flat[index] = low + (scaled >> bits)
    return flat[0] if size is None else result


def _masked_up_to(rng: Any, last: int) -> Any:
    mask = last
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    while (value := draw(rng, "32_bits") & mask) > last:
        pass
    return value


@implements(Generator.shuffle)
def shuffle(rng: Any, x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = _masked_up_to(rng, i)
        if isinstance(x, np.ndarray):
            x[i], x[j] = x[j].copy(), x[i].copy()
        else:
            x[i], x[j] = x[j], x[i]


@implements(Generator.permutation)
def permutation(rng: Any, x: Any) -> Any:
    result = np.array(x) if np.ndim(x) else np.arange(x)
    rng.shuffle(result)
    return result


@implements(Generator.choice)
def choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    is_count = isinstance(a, int | np.integer)
    count = int(a) if is_count else len(a)
    chosen = np.empty(1 if size is None else size, int)
    flat = chosen.ravel()
    if len(flat) > (count if not replace or count <= 0 else len(flat)):
        raise ValueError("there are too few items to choose from")
    if p is not None:
        _choose_by_weight(rng, flat, np.array(p, float), count, replace)
    elif replace:
        flat[:] = rng.integers(count, size=len(flat))
    else:
        _choose_distinct(rng, flat, count)
    if is_count:
        return int(flat[0]) if size is None else chosen
    if size is None and isinstance(a, list | tuple) and not isinstance(a[0], _NUMERIC):
        return a[flat[0]]
    return as_numpy(a)[flat[0] if size is None else chosen]


_NUMERIC = int, float, np.generic, np.ndarray, list, tuple


def _choose_by_weight(rng: Any, chosen: Any, weights: Any, count: int, replace: Any) -> None:
    if len(weights) != count or np.any(weights < 0) or not abs(weights.sum() - 1) < 4e-4:
        raise ValueError("p must have a probability for each item, and sum to 1")
    if not replace and np.count_nonzero(weights) < len(chosen):
        raise ValueError("there are too few items to choose from")
    found = 0
    while found < len(chosen):
        limits = np.cumsum(weights)
        limits /= limits[-1]
        for fraction in rng.random(len(chosen) - found):
            index = 0
            while limits[index] <= fraction:
                index += 1
            if replace or weights[index]:
                chosen[found], found = index, found + 1
            if not replace:
                weights[index] = 0


def _choose_distinct(rng: Any, chosen: Any, count: int) -> None:
    size = len(chosen)
    if count > 10_000 and size > count // 50:
        everything = np.arange(count)
        _shuffle_tail(rng, everything, max(count - size, 1))
        chosen[:] = everything[count - size :]
        return
    for index in range(size):  # Floyd's method
        value = _up_to(rng, count - size + index)
        chosen[index] = count - size + index if value in chosen[:index] else value
    _shuffle_tail(rng, chosen, 1)


def _shuffle_tail(rng: Any, items: Any, first: int) -> None:
    for i in range(len(items) - 1, first - 1, -1):
        j = _up_to(rng, i)
        items[i], items[j] = items[j], items[i]
