"""NumPy's PCG64 generator in compiled code: its seeding, and the draws that rules may make."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, overload_method, register_model
from numba.np.random import distributions, generator_core, random_methods

from gymcore_compiler._numba.cache import compile_cached
from gymcore_compiler.batch.columns.plan import GENERATOR_WORDS

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_WORD, _WIDE = ir.IntType(64), ir.IntType(128)
_INLINE = {"forceinline": True}


class LaneGeneratorType(types.Type):  # type: ignore[misc]
    """The type of `rng` in compiled rules: a pointer to one lane's words."""

    def __init__(self) -> None:
        super().__init__(name="Generator")


_generator = LaneGeneratorType()


@register_model(LaneGeneratorType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lane_type: Any) -> None:
        super().__init__(manager, lane_type, _WORD.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def lane_generator(typing: Any, generators: Any, lane: Any) -> Any:
    """Return the generator in row `lane` of `generators`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(generators)(context, builder, args[0])
        width = builder.extract_value(array.shape, 1)
        return builder.gep(array.data, [builder.mul(args[1], width)])

    return _generator(generators, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, rng: Any) -> Any:
    """Start to load a generator into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        small, pointer = cgutils.int32_t, cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, small, small, small])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for word in (0, GENERATOR_WORDS - 1):  # it may lie across two cache lines
            address = builder.bitcast(builder.gep(args[0], [_WORD(word)]), pointer)
            builder.call(
                hint, [address, small(1), small(3), small(1)]
            )  # to write, to keep, as data
        return context.get_dummy_value()

    return types.none(rng), emit


def _load_wide(builder: Any, words: Any, first: int) -> Any:
    low, high = (builder.load(builder.gep(words, [_WORD(first + k)])) for k in (0, 1))
    return builder.or_(builder.zext(low, _WIDE), builder.shl(builder.zext(high, _WIDE), _WIDE(64)))


def _emit_next(builder: Any, words: Any) -> Any:
    product = builder.mul(_load_wide(builder, words, 0), _WIDE(_MULTIPLIER))
    state = builder.add(product, _load_wide(builder, words, 2))
    low, high = builder.trunc(state, _WORD), builder.trunc(builder.lshr(state, _WIDE(64)), _WORD)
    builder.store(low, words)
    builder.store(high, builder.gep(words, [_WORD(1)]))
    mixed, turn = builder.xor(high, low), builder.lshr(high, _WORD(58))
    back = builder.and_(builder.neg(turn), _WORD(63))
    return builder.or_(builder.lshr(mixed, turn), builder.shl(mixed, back))


@intrinsic  # type: ignore[untyped-decorator]
def _next_64(typing: Any, rng: Any) -> Any:
    return types.uint64(rng), lambda context, builder, signature, args: _emit_next(builder, args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _words(typing: Any, rng: Any) -> Any:
    return types.CPointer(types.uint64)(rng), lambda context, builder, signature, args: args[0]


def _draw_64(bitgen: Any) -> Any:
    return _next_64(bitgen)


def _draw_32(bitgen: Any) -> Any:
    # One 64-bit draw serves two. The spare half waits in word 4, with bit 32 set.
    words = _words(bitgen)
    if words[4] >> np.uint64(32):
        words[4] &= np.uint64(0xFFFFFFFF)
        return np.uint32(words[4])
    both = _next_64(bitgen)
    words[4] = (both >> np.uint64(32)) | np.uint64(1 << 32)
    return np.uint32(both)


def _draw_fraction(bitgen: Any) -> Any:
    return np.int64(_next_64(bitgen) >> np.uint64(11)) * 2.0**-53


def _overload_for_lanes(source: Any, draw: Any) -> None:
    @overload(source, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
    def _(bitgen: Any) -> Any:
        return draw if bitgen is _generator else None


# With these three sources of bits, numba's ports of NumPy's samplers work on a lane.
_overload_for_lanes(generator_core.next_uint64, _draw_64)
_overload_for_lanes(generator_core.next_uint32, _draw_32)
_overload_for_lanes(generator_core.next_double, _draw_fraction)


def _method(draw: Any) -> Any:
    choose = functools.wraps(draw)(lambda *args, **kwargs: draw)
    overload_method(LaneGeneratorType, draw.__name__, jit_options=_INLINE, strict=False)(choose)
    return draw


@_method
def random(rng: Any) -> Any:
    """Draw as `Generator.random` does."""
    return generator_core.next_double(rng)


@_method
def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    """Draw as `Generator.uniform` does."""
    width = float(high) - float(low)
    if not 0 <= width < np.inf:
        raise ValueError("uniform: expected finite bounds with low <= high")
    return low + width * generator_core.next_double(rng)


@_method
def normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    """Draw as `Generator.normal` does."""
    if scale < 0:
        raise ValueError("normal: expected a scale of at least 0")
    return loc + scale * distributions.random_standard_normal(rng)


@_method
def integers(rng: Any, low: Any, high: Any = None, endpoint: Any = False) -> Any:
    """Draw as `Generator.integers` does."""
    if high is None:
        first, last = np.int64(0), np.int64(low)
    else:
        first, last = np.int64(low), np.int64(high)
    if last < first or (last == first and not endpoint):
        raise ValueError("integers: expected low < high")
    span = np.uint64(last) - np.uint64(first) - np.uint64(not endpoint)
    if span == 0:
        offset = np.uint64(0)
    elif span < np.uint64(0xFFFFFFFF):
        offset = np.uint64(random_methods.buffered_bounded_lemire_uint32(rng, span))
    elif span == np.uint64(0xFFFFFFFF):
        offset = np.uint64(generator_core.next_uint32(rng))
    elif span == np.uint64(0xFFFFFFFFFFFFFFFF):
        offset = generator_core.next_uint64(rng)
    else:
        offset = np.uint64(random_methods.bounded_lemire_uint64(rng, span))
    return first + np.int64(offset)


@overload_method(LaneGeneratorType, "choice", jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _choice(rng: Any, a: Any) -> Any:
    if isinstance(a, types.Integer):
        return lambda rng, a: rng.integers(a)
    return lambda rng, a: a[rng.integers(len(a))]


@functools.cache
def seeder() -> Any:
    """Return `seed_lanes`, compiled."""
    signature = types.uint64[:, ::1], types.uint64[:, ::1], types.boolean[::1]
    return compile_cached(seed_lanes, signature, "", nogil=True, no_cfunc_wrapper=True)


def seed_lanes(generators: Any, seeds: Any, chosen: Any) -> None:
    """Seed the `chosen` lanes as `PCG64(seed)` would. `seeds` has each one's two 64-bit words."""
    # This is NumPy's SeedSequence for up to 128 bits of entropy, in 32-bit arithmetic.
    low_32, half = np.uint64(0xFFFFFFFF), np.uint64(16)
    pool, drawn = np.empty(4, np.uint64), np.empty(8, np.uint64)
    for lane in range(len(chosen)):
        if not chosen[lane]:
            continue
        factor = np.uint64(0x43B0D7E5)
        for k in range(4):
            word = ((seeds[lane, k // 2] >> np.uint64(k % 2 * 32)) & low_32) ^ factor
            factor = (factor * np.uint64(0x931E8875)) & low_32
            word = (word * factor) & low_32
            pool[k] = word ^ (word >> half)
        for source in range(4):
            for target in range(4):
                if source != target:
                    word = pool[source] ^ factor
                    factor = (factor * np.uint64(0x931E8875)) & low_32
                    word = (word * factor) & low_32
                    word ^= word >> half
                    word = np.uint64(0xCA01F9DD) * pool[target] - np.uint64(0x4973F715) * word
                    word &= low_32
                    pool[target] = word ^ (word >> half)
        factor = np.uint64(0x8B51F9DD)
        for k in range(8):
            word = pool[k % 4] ^ factor
            factor = (factor * np.uint64(0x58F38DED)) & low_32
            word = (word * factor) & low_32
            drawn[k] = word ^ (word >> half)
        for k in range(4):
            pool[k] = drawn[2 * k] | (drawn[2 * k + 1] << np.uint64(32))
        # PCG starts at increment + seed and takes one step. Of each pair, the high word is first.
        one = np.uint64(1)
        low, high = (pool[3] << one) | one, (pool[2] << one) | (pool[3] >> np.uint64(63))
        generators[lane, 2], generators[lane, 3], generators[lane, 4] = low, high, 0
        generators[lane, 0] = low + pool[1]
        generators[lane, 1] = high + pool[0] + np.uint64(generators[lane, 0] < low)
        _next_64(lane_generator(generators, lane))
