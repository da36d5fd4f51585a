"""The arithmetic that is no single instruction: exact, and then as `precision="fast"` has it."""

import math

from gymcore_compiler import ir
from gymcore_compiler.ir import bits_of, copysign, fabs, floor, from_bits, quotient
from gymcore_compiler.runtime import c_library
from gymcore_compiler.runtime.routines import Float, Int, routine

_fmod, _pow = ir.MATH["fmod"], ir.MATH["pow"]
_NEAR_A_TIE = 0.48 * 2.0**-52
_DIGITS, _BEYOND_INTEGERS = 62, 2.0**63
_LAST_DIGIT = 2.0 ** (1 - _DIGITS)


@routine(inline=True)
def floor_divide(x: Int, y: Int) -> Int:
    """Return `x // y`, or as in NumPy 0 for a divisor of 0."""
    whole = quotient(x, y)
    return whole - ((whole * y != x) & ((x ^ y) < 0) & (y != 0))


@routine(inline=True)
def remainder(x: Int, y: Int) -> Int:
    """Return C's remainder, which has the sign of `x`, or as in NumPy 0 for a divisor of 0."""
    return x - quotient(x, y) * y if y != 0 else 0


@routine(inline=True)
def modulo(x: Int, y: Int) -> Int:
    """Return `x % y`."""
    rest = remainder(x, y)
    return rest + y if (rest != 0) & ((rest ^ y) < 0) else rest


@routine()
def integer_power(x: Int, y: Int) -> Int:
    """Return `x ** y` for a `y` that is not negative."""
    result = 1
    while y > 0:
        result, x, y = result * x if y & 1 else result, x * x, y >> 1
    return result


@routine(inline=False)
def true_divide(x: Int, y: Int) -> Float:
    """Return `x / y` rounded once, by long division, for a `y` that is not 0."""
    top, bottom = -x if x < 0 else x, -y if y < 0 else y
    scale = -_LAST_DIGIT if (x ^ y) < 0 else _LAST_DIGIT
    while top > 0:
        top, scale = top << 1, scale * 0.5
    while bottom > 0:
        bottom, scale = bottom << 1, scale * 2
    digits, carry = 0, 0
    for _ in range(_DIGITS):
        fits = carry | (not ir.less_unsigned(top, bottom))
        top = top - bottom if fits else top
        digits, carry, top = 2 * digits + fits, top < 0, top << 1
    return ir.to_float(digits | carry | (top != 0)) * scale


@routine(inline=False)
def difference(x: Int, y: Float) -> Float:
    """Return a float that has the sign of the exact `x - y`."""
    if ir.to_float(x) != y:
        return ir.to_float(x) - y
    if y >= _BEYOND_INTEGERS:
        return -1.0
    return ir.to_float(x - ir.truncate(y))


@routine(inline=True)
def float_modulo(x: Float, y: Float) -> Float:
    """Return `x % y`."""
    rest = _fmod(x, y)
    if rest == 0:
        return copysign(0.0, y)
    return rest + y if (y < 0) != (rest < 0) else rest


@routine()
def float_floor_divide(x: Float, y: Float) -> Float:
    """Return `x // y`, which is worked out from the exact remainder."""
    if y == 0:
        return x / y
    rest = _fmod(x, y)
    ratio = (x - rest) / y - (1.0 if (rest != 0) & ((y < 0) != (rest < 0)) else 0.0)
    if ratio == 0:
        return copysign(0.0, x / y)
    whole = floor(ratio)
    return whole + 1 if ratio - whole > 0.5 else whole


@routine(inline=True)
def power(x: Float, y: Float) -> Float:
    """Return the C library's `pow(x, y)`."""
    if c_library.POW_IS_WITHIN_052_ULP & (y == 2):
        # Unless the exact square is within 0.02 ulp of a tie, `pow` must round it as `*` does.
        square = x * x
        binade = from_bits((bits_of(square) - 1) & 0x7FF0000000000000)
        is_clear = fabs(ir.fma(x, x, -square)) < binade * _NEAR_A_TIE
        if is_clear & (square > 1e-280) & (square < 1e280):
            return square
    return _pow(x, y)


# These make no calls, so that a loop around them can be vectorised.

_FUSED = ir.Rounding.FUSED
# Pi in two parts, of which the first is short enough to multiply without rounding.
_PI_HIGH = round(math.pi * 2**24) / 2**24
_PI_LOW = math.pi - _PI_HIGH + math.sin(math.pi)
# Adding this rounds to an integer, which is then in the lowest bits.
_ROUNDER = 1.5 * 2**52


def _taylor_series(square: Float, first_power: int) -> Float:
    """Return the series of `sin(x) / x` or `cos(x)`. Within pi / 2 of zero, it is good to 1e-11."""
    powers = range(first_power, 17, 2)
    *terms, total = [(-1) ** k / math.factorial(power) for k, power in enumerate(powers)]
    for term in reversed(terms):
        total = square * total + term
    return total


@routine(inline=True, rounding=_FUSED)
def _fast_sine(x: Float, is_cosine: Int) -> Float:
    shifted = x * (1.0 / math.pi) + _ROUNDER
    multiple = shifted - _ROUNDER
    rest = x - multiple * _PI_HIGH - multiple * _PI_LOW
    square = rest * rest
    size = _taylor_series(square, 0) if is_cosine else rest * _taylor_series(square, 1)
    return from_bits(bits_of(size) ^ (bits_of(shifted) << 63))


@routine(inline=True, rounding=_FUSED)
def _fast_power(x: Float, y: Float) -> Float:
    if y == 2:
        return x * x
    return _pow(x, y)


@routine(inline=True, rounding=_FUSED)
def _fast_modulo(x: Float, y: Float) -> Float:
    multiple = floor(x / y)
    rest = x if multiple == 0 else x - multiple * y  # also for an infinite y
    return rest + y if rest * y < 0 else rest  # the quotient may have been rounded up


#: What takes the place of each of these in fast precision.
FAST = {
    ir.MATH["sin"]: lambda x: _fast_sine(x, 0),
    ir.MATH["cos"]: lambda x: _fast_sine(x, 1),
    power: _fast_power,
    ir.powf: _fast_power,
    float_modulo: _fast_modulo,
}
