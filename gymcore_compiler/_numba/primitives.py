"""Small compiled operations: exact arithmetic, string parameters, and stores that lose nothing."""

import math
import operator
import os
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload, register_model

from gymcore.dynamics import arithmetic
from gymcore_compiler.batch.columns.plan import to_word

_WORD, _DOUBLE = ir.IntType(64), ir.DoubleType()
_INLINE = {"forceinline": True}


def _bitcast(source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(lambda typing, value: (target(source), emit))


float_of_word = _bitcast(types.int64, types.float64)
word_of_float = _bitcast(types.float64, types.int64)
#: Takes whatever an array of floats would, such as a bool.
as_float = _bitcast(types.float64, types.float64)


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(typing: Any, array: Any) -> Any:
    """Return the array without an owner, so that counting its references compiles to nothing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), emit


@intrinsic  # type: ignore[untyped-decorator]
def with_shape(typing: Any, array: Any, row: Any) -> Any:
    """Return an array whose rows have the shape `row`, which the compiler now knows."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        for axis in range(1, array.ndim):
            view.shape = builder.insert_value(
                view.shape, builder.extract_value(args[1], axis - 1), axis
            )
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array, row), emit


@intrinsic  # type: ignore[untyped-decorator]
def new_flag(typing: Any) -> Any:
    """Return a pointer to a zero on the stack."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, _WORD(0))

    return types.CPointer(types.int64)(), emit


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def new_list(typing: Any, size: Any) -> Any:
    """Return a pointer to room on the stack for `size` lanes' numbers. `size` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, cgutils.int32_t, size=size.literal_value)

    return types.CPointer(types.int32)(size), emit


@intrinsic  # type: ignore[untyped-decorator]
def assume(typing: Any, condition: Any) -> Any:
    """Tell the compiler that `condition` holds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.assume(args[0])
        return context.get_dummy_value()

    return types.none(types.boolean), emit


@intrinsic  # type: ignore[untyped-decorator]
def choose(typing: Any, condition: Any, first: Any, second: Any) -> Any:
    """Return `first if condition else second`, in the type of `second`, without a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    kind = types.unliteral(second)
    return kind(types.boolean, kind, kind), emit


@intrinsic  # type: ignore[untyped-decorator]
def optimization_barrier(typing: Any, word: Any) -> Any:
    """Return an integer, whose value the optimiser then does not know."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", args, False)

    return types.int64(types.int64), emit


def _barrier(pinned: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.bitcast(args[0], _WORD)
        copied = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [word], pinned)
        return builder.bitcast(copied, _DOUBLE)

    return intrinsic(lambda typing, x: (types.float64(types.float64), emit))


# Both return their argument. The optimiser can see through neither, and cannot move the second.
_opaque, _pinned = _barrier(pinned=False), _barrier(pinned=True)


@intrinsic  # type: ignore[untyped-decorator]
def _fma(typing: Any, x: Any, y: Any, z: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args)

    return types.float64(types.float64, types.float64, types.float64), emit


def _glibc_version() -> tuple[int, ...]:
    try:
        version = (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
        return tuple(map(int, version.split(".")[:2]))
    except (AttributeError, OSError, ValueError):
        return ()


_GLIBC = _glibc_version()
# From 2.28, glibc's `pow` is within 0.52 ulp. From 2.36, its `sincos` equals its `sin` and `cos`.
_SQUARE_SHORTCUT = _GLIBC >= (2, 28)
_SINCOS_AGREES = _GLIBC >= (2, 36)


# These use NumPy's names for the C functions, because `math`'s are linked to them.
def _sin(x: Any) -> Any:
    return np.sin(np.float64(x) if _SINCOS_AGREES else _opaque(x))


def _cos(x: Any) -> Any:
    return np.cos(np.float64(x))


def _pinned_sin(x: Any) -> Any:
    return _pinned(np.sin(np.float64(x) if _SINCOS_AGREES else _opaque(x)))


def _pinned_cos(x: Any) -> Any:
    return _pinned(np.cos(np.float64(x)))


def _power(x: Any, y: Any) -> Any:
    x = np.float64(x)
    if _SQUARE_SHORTCUT and y == 2:
        # Unless the exact square is within 0.02 ulp of a tie, `pow` must round it as `*` does.
        square = x * x
        binade = float_of_word((word_of_float(square) - 1) & 0x7FF0000000000000)
        if abs(_fma(x, x, -square)) < binade * (0.48 * 2.0**-52) and 1e-280 < square < 1e280:
            return square
    return np.power(_opaque(x), _opaque(y))  # or a constant would make it `exp2`, say


def _power32(x: Any, y: Any) -> Any:
    return np.float64(np.power(np.float32(_opaque(x)), np.float32(_opaque(y))))


def _round32(x: Any) -> Any:
    return np.float64(np.float32(x))


def _float(x: Any) -> Any:
    return np.float64(x)


def python_round(number: Any, ndigits: Any = None) -> Any:
    """Return `round(number, ndigits)`."""
    return round(number, ndigits)


@overload(python_round, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _python_round(number: Any, ndigits: Any = None) -> Any:
    if not isinstance(ndigits, types.Integer):
        return lambda number, ndigits=None: round(number)
    if number != types.float64:
        return lambda number, ndigits=None: round(number, ndigits)

    def round_float(number: Any, ndigits: Any = None) -> Any:
        if not 0 <= ndigits <= 22:  # beyond these, the scale is not exact
            return round(number, ndigits)
        scale = 10.0**ndigits
        scaled = number * scale
        if not abs(scaled) < 2.0**53:
            return number
        nearest, error = np.rint(scaled), _fma(number, scale, -scaled)
        if abs(scaled - nearest) == 0.5 and error != 0:  # only the product's rounding made a tie
            nearest = math.copysign(scaled + math.copysign(0.5, error), number)
        return nearest / scale

    return round_float


#: numba's own `float` refuses a bool and leaves a float32 narrow, and its `round` rounds twice.
BUILTIN_REPLACEMENTS = {"float": _float, "round": python_round}
#: What compiled code calls in the place of an interpreted function.
REPLACEMENTS: dict[Any, Any] = {
    arithmetic.power: _power,
    arithmetic.power32: _power32,
    arithmetic.round32: _round32,
    math.pow: _power,
    math.sin: _sin,
    math.cos: _cos,
}
#: For a loop that is not vectorised. LLVM merges a sine and a cosine of one angle into a quicker
#: `sincos`, but only if they stay side by side.
SCALAR_REPLACEMENTS = REPLACEMENTS | {math.sin: _pinned_sin, math.cos: _pinned_cos}


class _WordType(types.Type):  # type: ignore[misc]
    """A string parameter, as its hash. Anything but comparing it with literals fails to compile."""

    def __init__(self) -> None:
        super().__init__(name="str parameter")


_word = _WordType()


@register_model(_WordType)
class _WordModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, word_type: Any) -> None:
        super().__init__(manager, word_type, _WORD)


string_of_word = _bitcast(types.int64, _word)
_word_of_string = _bitcast(_word, types.int64)


def _code(text: Any) -> int | None:
    return to_word(str, text.literal_value) if isinstance(text, types.StringLiteral) else None


def _compare_words(comparison: Any) -> None:
    def choose(first: Any, second: Any) -> Any:
        if first is _word and (code := _code(second)) is not None:
            return lambda first, second: comparison(_word_of_string(first), code)
        if second is _word and (code := _code(first)) is not None:
            return lambda first, second: comparison(_word_of_string(second), code)
        if _word in (first, second) and not isinstance(first, types.BaseTuple):
            raise TypingError("a str parameter can only be compared with a literal, by == or !=")
        return None

    overload(comparison, prefer_literal=True, jit_options=_INLINE, strict=False)(choose)


_compare_words(operator.eq)
_compare_words(operator.ne)


def whole(number: Any) -> Any:
    """Return an integer or a bool as it is. In compiled code, a float does not compile."""
    return number


@overload(whole, jit_options=_INLINE, strict=False)  # type: ignore[untyped-decorator]
def _whole(number: Any) -> Any:
    if not isinstance(number, types.Integer | types.Boolean):
        raise TypingError(
            f"expected an integer, found {number}. A state entry or an info field keeps the type "
            "it has after a reset, and an observation that of its space"
        )
    return lambda number: number


def within(number: Any, low: int, high: int) -> Any:
    """Return an integer that is about to be stored in a narrow type, if it fits."""
    if not low <= whole(number) <= high:
        raise OverflowError("a state entry, an observation or an info field does not fit its type")
    return number


def require_shape(array: Any, shape: tuple[int, ...]) -> None:
    """Refuse an array that would not fill its place in the outputs."""
    if array.shape != shape:
        raise ValueError("an observation or an info field changed its shape")


def copy_into(target: Any, source: Any, exactly: bool) -> None:
    """Copy an array. This compiles in a fraction of the time that slice assignment takes."""
    require_shape(source, target.shape)
    into, given, fits = target.flat, np.ascontiguousarray(source).flat, True
    for index in range(source.size):  # flat, and never left early, so that it is vectorised
        into[index] = given[index]
        fits &= into[index] == given[index]
    if exactly and not fits:
        raise OverflowError("an observation or an info field does not fit its type")
