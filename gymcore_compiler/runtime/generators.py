"""NumPy's PCG64 generator in compiled code. Its distributions are NumPy's own C functions.

A generator is five words: its state and its increment, each with the low word first, and then the
half of a draw that is waiting, with bit 32 set if there is one.
"""

from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.ir import STATE, less_unsigned, load, shift_right_unsigned, store
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.routines import Float, Int, routine

WORDS = 5
_FACTOR_HIGH, _FACTOR_LOW = 0x2360ED051FC65DA4, 0x4385DF649FCCF645
_LOW_32, _EPSILON = 0xFFFFFFFF, 2.0**-53


def words_of(generator: Any) -> tuple[int, ...]:
    """Return the state of one of Python's generators, as unsigned words."""
    saved = generator.bit_generator.state
    state, increment = (divmod(saved["state"][key], 2**64)[::-1] for key in ("state", "inc"))
    return *state, *increment, saved["has_uint32"] << 32 | saved["uinteger"]


def set_words(generator: np.random.Generator, words: list[int]) -> np.random.Generator:
    """Put one of Python's generators into the state that some words hold, and return it."""
    low, high, increment_low, increment_high, spare = (word % 2**64 for word in words)
    generator.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": high << 64 | low, "inc": increment_high << 64 | increment_low},
        "has_uint32": spare >> 32,
        "uinteger": spare & _LOW_32,
    }
    return generator


@routine(inline=True)
def draw_64_bits(generator: Int) -> Int:
    """Draw a word."""
    low, high = load(generator, 0), load(generator, 1)
    high = ir.multiply_high(low, _FACTOR_LOW) + low * _FACTOR_HIGH + high * _FACTOR_LOW
    low = low * _FACTOR_LOW + load(generator, 2)
    high += load(generator, 3) + less_unsigned(low, load(generator, 2))
    store(generator, 0, low)
    store(generator, 1, high)
    mixed, rotation = high ^ low, shift_right_unsigned(high, 58)
    return shift_right_unsigned(mixed, rotation) | (mixed << -rotation)


@routine(inline=True)
def draw_32_bits(generator: Int) -> Int:
    """Draw half a word."""
    spare = load(generator, 4)
    if spare >> 32:
        store(generator, 4, spare & _LOW_32)
        return spare & _LOW_32
    both = draw_64_bits(generator)
    store(generator, 4, shift_right_unsigned(both, 32) | (1 << 32))
    return both & _LOW_32


@routine(inline=True)
def draw_fraction(generator: Int) -> Float:
    """Draw from 0 up to 1."""
    return ir.to_float(shift_right_unsigned(draw_64_bits(generator), 11)) * _EPSILON


@routine(inline=True)
def _as_bitgen(generator: Int) -> Int:
    """Return the `bitgen_t` through which NumPy's samplers draw from a generator."""
    store(STATE, m.BITGEN, generator)
    store(STATE, m.BITGEN + 1, ir.AddressOf(draw_64_bits.function))
    store(STATE, m.BITGEN + 2, ir.AddressOf(draw_32_bits.function))
    store(STATE, m.BITGEN + 3, ir.AddressOf(draw_fraction.function))
    return STATE + 8 * m.BITGEN


def _sampler(name: str, parameters: str, result: str) -> Any:
    function = ir.Instruction(f"random_{name}", f"i{parameters}", result, ir.Effect.WRITES, "numpy")
    return lambda generator, *given: function(_as_bitgen(generator), *given)


_bounded, _binomial = _sampler("bounded_uint64", "iiii", "i"), _sampler("binomial", "fii", "i")


@routine(inline=True)
def draw_integer(generator: Int, low: Int, high: Int) -> Int:
    """Draw from `low` to `high`, both included."""
    span = high - low
    if not less_unsigned(span - 1, _LOW_32 - 1):
        return _bounded(generator, low, span, 0, 0)
    # Lemire's method, as in NumPy. Such a draw is all that many a step does, so it makes no call.
    scaled = draw_32_bits(generator) * (span + 1)
    if scaled & _LOW_32 <= span:
        threshold = _LOW_32 - span - ir.quotient(_LOW_32 - span, span + 1) * (span + 1)
        while scaled & _LOW_32 < threshold:
            scaled = draw_32_bits(generator) * (span + 1)
    return low + shift_right_unsigned(scaled, 32)


#: The functions that take a generator and a distribution's parameters, and draw one number.
DRAWS: dict[str, Any] = {
    "32_bits": draw_32_bits,
    "fraction": draw_fraction,
    "integer": draw_integer,
    "standard_normal": _sampler("standard_normal", "", "f"),
    "standard_normal32": _sampler("standard_normal_f", "", "s"),
    "uniform": _sampler("uniform", "ff", "f"),
    "normal": _sampler("normal", "ff", "f"),
    "lognormal": _sampler("lognormal", "ff", "f"),
    "exponential": _sampler("exponential", "f", "f"),
    "gamma": _sampler("gamma", "ff", "f"),
    "beta": _sampler("beta", "ff", "f"),
    "poisson": _sampler("poisson", "f", "i"),
    "geometric": _sampler("geometric", "f", "i"),
    "binomial": lambda generator, n, p: _binomial(generator, p, n, STATE + 8 * m.BINOMIAL),
}


@routine(inline=True)
def _hash(word: Int, factor: Int, growth: Int) -> Int:
    word = ((word ^ factor) * factor * growth) & _LOW_32
    return word ^ (word >> 16)


@routine(inline=True)
def _seed(generator: Int, seed: Int) -> None:
    """Do NumPy's `SeedSequence` for two words of entropy. The generator's words are its pool."""
    factor = 0x43B0D7E5
    for k in range(4):
        store(generator, k, _hash(shift_right_unsigned(load(seed, k >> 1), 32 * k), factor, _MIX))
        factor *= _MIX
    for source in range(4):
        for target in range(4):
            if source != target:
                word = 0xCA01F9DD * load(generator, target)
                word = (word - 0x4973F715 * _hash(load(generator, source), factor, _MIX)) & _LOW_32
                store(generator, target, word ^ (word >> 16))
                factor *= _MIX
    factor, high, low, increment_high, increment_low = 0x8B51F9DD, 0, 0, 0, 0
    for k in range(4):
        word = _hash(load(generator, (2 * k) & 3), factor, _DRAW)
        word |= _hash(load(generator, (2 * k + 1) & 3), factor * _DRAW, _DRAW) << 32
        factor *= _DRAW * _DRAW
        high, low, increment_high, increment_low = low, increment_high, increment_low, word
    # PCG starts at its increment plus the seed, and takes one step.
    increment_high = (increment_high << 1) | (increment_low < 0)
    increment_low = (increment_low << 1) | 1
    store(generator, 0, increment_low + low)
    store(generator, 1, increment_high + high + less_unsigned(increment_low + low, low))
    store(generator, 2, increment_low)
    store(generator, 3, increment_high)
    store(generator, 4, 0)
    draw_64_bits(generator)


_MIX, _DRAW = 0x931E8875, 0x58F38DED
_load_flag = ir.LOADS["b1"]


@routine()
def seed_generators(generators: Int, seeds: Int, chosen: Int) -> Int:
    """Seed the `chosen` rows of an array as `PCG64(seed)` would. A seed is a row of two words."""
    for row in range(load(load(chosen, m.ARRAY_SHAPE), 0)):
        if _load_flag(load(chosen, m.ARRAY_DATA), row):
            generator = load(generators, m.ARRAY_DATA) + 8 * WORDS * row
            _seed(generator, load(seeds, m.ARRAY_DATA) + 16 * row)
    return 0
