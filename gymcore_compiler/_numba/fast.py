"""What `precision="fast"` puts in the place of operations that keep LLVM from vectorising."""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from gymcore.dynamics import arithmetic
from gymcore_compiler._numba import primitives, semantics
from gymcore_compiler._numba.primitives import float_of_word, word_of_float

#: Not "nnan" or "ninf": a state may hold an infinity, and a NaN action must still be seen.
FASTMATH = {"contract", "arcp", "reassoc", "nsz", "afn"}
#: For this module's functions, whose order of operations matters.
OWN_FASTMATH = {"contract"}

# Pi in two parts, of which the first is short enough to multiply without rounding.
_PI_HIGH = round(math.pi * 2**24) / 2**24
_PI_LOW = math.pi - _PI_HIGH + math.sin(math.pi)
# Adding this rounds to an integer, which is then in the lowest bits.
_ROUNDER = 1.5 * 2**52
# Within a quarter turn of zero, these Taylor series are good to 1e-11.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(8)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(9)))


def _reduce(x: Any) -> Any:
    """Return what is left of `x` after whole half turns, and a sign bit if they are odd."""
    shifted = x * (1 / math.pi) + _ROUNDER
    turns = shifted - _ROUNDER
    return x - turns * _PI_HIGH - turns * _PI_LOW, word_of_float(shifted) << 63


def _series(terms: Any, square: Any) -> Any:
    total = terms[0]
    for k in range(1, len(terms)):
        total = total * square + terms[k]
    return total


def _sin(x: Any) -> Any:
    rest, sign = _reduce(np.float64(x))
    return float_of_word(word_of_float(rest * _series(_SINE, rest * rest)) ^ sign)


def _cos(x: Any) -> Any:
    rest, sign = _reduce(np.float64(x))
    return float_of_word(word_of_float(_series(_COSINE, rest * rest)) ^ sign)


def _power(x: Any, y: Any) -> Any:
    x = np.float64(x)
    return x * x if y == 2 else np.power(x, np.float64(y))


def _power32(x: Any, y: Any) -> Any:
    return np.float64(np.float32(_power(np.float32(x), y)))


def _wrap_around(x: Any, low: Any, high: Any) -> Any:
    return np.float64(x) if low <= x <= high else low + modulo(x - low, np.float64(high - low))


REPLACEMENTS: dict[Any, Any] = primitives.REPLACEMENTS | {
    arithmetic.power: _power,
    arithmetic.power32: _power32,
    arithmetic.wrap_around: _wrap_around,
    math.pow: _power,
    math.sin: _sin,
    math.cos: _cos,
}


def modulo(x: Any, y: Any) -> Any:
    """Return `x % y`. Compiled, that is for floats a product and not a call."""
    return x % y


@overload(modulo, jit_options={"forceinline": True, "fastmath": OWN_FASTMATH}, strict=False)  # type: ignore[untyped-decorator]
def _modulo(x: Any, y: Any) -> Any:
    are_numbers = isinstance(x, types.Number) and isinstance(y, types.Number)
    if not (are_numbers and types.float64 in (x, y)):
        return lambda x, y: x % y

    def by_floor(x: Any, y: Any) -> Any:
        turns = np.floor(x / y)
        rest = x if turns == 0 else x - turns * y  # also for an infinite y
        return rest + y if rest * y < 0 else rest  # the quotient may have been rounded up

    return by_floor


class Pipeline(semantics.Pipeline):
    """Also turns `%` into `modulo`, and lets LLVM make a product of a float's power."""

    operators = semantics.Pipeline.operators | {
        operator.mod: modulo,
        operator.pow: semantics.checked_power,
    }


class _FlaggingTable(types.Array):  # type: ignore[misc]
    """A table of one axis. A bad index sets a flag, as raising would keep the loop scalar."""

    def __init__(self, array: Any) -> None:
        name = f"flagging {array}"
        types.Array.__init__(self, array.dtype, 1, array.layout, True, name, array.aligned)


class _FlaggingSequence(_FlaggingTable, semantics.SequenceParameter):
    """The same for a list or a tuple."""


@register_model(_FlaggingSequence)
@register_model(_FlaggingTable)
class _UncountedModel(models.ArrayModel):  # type: ignore[misc]
    """Hides the array's owner, as counting references would put calls into the loop."""

    def traverse(self, builder: Any) -> list[Any]:
        return []

    def inner_models(self) -> list[Any]:
        return []


@intrinsic  # type: ignore[untyped-decorator]
def flagging(typing: Any, row: Any, flag: Any) -> Any:
    """Return `row`, which from now on sets `flag[0]` for an index that is out of range."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(row)(context, builder, args[0])
        view.parent = builder.bitcast(args[1], view.parent.type)  # which only Python would use
        return view._getvalue()

    kind = _FlaggingSequence if isinstance(row, semantics.SequenceParameter) else _FlaggingTable
    return kind(row)(row, flag), emit


@lower_builtin(operator.getitem, _FlaggingTable, types.Integer)  # type: ignore[untyped-decorator]
def _look_up(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    row, index_type = signature.args
    view = context.make_array(row)(context, builder, args[0])
    index = context.cast(builder, args[1], index_type, types.intp)
    [length] = cgutils.unpack_tuple(builder, view.shape, 1)
    index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, length), index)
    is_outside = builder.icmp_unsigned(">=", index, length)
    flag = builder.bitcast(view.parent, index.type.as_pointer())
    builder.store(builder.or_(builder.load(flag), builder.zext(is_outside, index.type)), flag)
    safe = builder.select(is_outside, index.type(0), index)
    pointer = cgutils.get_item_pointer(context, builder, row, view, [safe])
    return context.unpack_value(builder, row.dtype, pointer)
