"""Arithmetic that gives the same bits interpreted and compiled, where the usual spelling won't."""

import math
import struct

from numpy import float32

_float32 = struct.Struct("=f")
_pack, _unpack = _float32.pack, _float32.unpack


def round32(x: float) -> float:
    """Round `x` to the nearest float32, and return that as an ordinary float.

    Args:
        x: The number.
    """
    try:
        rounded: float = _unpack(_pack(x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)
    return rounded


def power(x: float, y: float) -> float:
    """Return `x ** y` from the C library, as a float even for integers.

    Args:
        x: The base.
        y: The exponent.
    """
    return math.pow(x, y)


def power32(x: float, y: float) -> float:
    """Return `x ** y` as NumPy computes it for float32 scalars.

    Args:
        x: The base.
        y: The exponent.
    """
    return float(float32(x) ** y)


def clip(x: float, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to `x`.

    Args:
        x: The number.
        low: The lower bound.
        high: The upper bound.
    """
    return low if x < low else high if x > high else x


def wrap_around(x: float, low: float, high: float) -> float:
    """Return `x`, such as an angle, moved into a range by whole multiples of its width.

    Args:
        x: The number.
        low: The lower bound.
        high: The upper bound.

    Raises:
        ValueError: `low` is not below `high`.
    """
    width = high - low
    if not width > 0:
        raise ValueError("wrap_around: expected low < high")
    if abs(x - low) > 1000 * width:  # a diverged state would take too long, one width at a time
        return low + (x - low) % width
    while x > high:
        x -= width
    while x < low:
        x += width
    return x
