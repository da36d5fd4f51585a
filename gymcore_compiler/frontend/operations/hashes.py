"""CPython's hashes. Those that come from an address are made up, and only compare keys."""

import dataclasses
import math
import sys
from enum import Enum
from typing import Any

from gymcore_compiler import ir, listing
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything
from gymcore_compiler.frontend.operations import assumptions, effects, scalars, special_methods
from gymcore_compiler.frontend.operations.catching import catch
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.program import Context
from gymcore_compiler.frontend.values import (
    Value,
    const,
    is_number,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.ir import multiply, shift_right_unsigned
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import is_generated
from gymcore_compiler.runtime.routines import Int, routine
from gymcore_compiler.runtime.types import INT, Const, Reference

_MODULUS = sys.hash_info.modulus
_BITS = _MODULUS.bit_length()
# Those of xxHash, which tuples use, as signed words.
_PRIME_1, _PRIME_2, _PRIME_5 = -7046029288634856825, -4417276706812531889, 2870177450012600261


def as_number(value: Value) -> Value:
    """Return a member of an enum of integers or floats as the number that it is."""
    is_member = isinstance(known(value), Enum) and isinstance(known(value), float)
    return const(float(known(value))) if is_member else scalars.as_number(value)


def is_by_identity(value: Value) -> bool:
    """Tell whether a value is an object that has no hash of its own."""
    return isinstance(value.type, Reference) and value.type.cls.__hash__ is object.__hash__


@routine()
def _of_address(block: Int) -> Int:
    return shift_right_unsigned(multiply(block, _PRIME_1), 32)


@operation()
def address_of(b: Builder, value: Value) -> Value:
    """Return what stands for `id(value)`, or `object.__hash__(value)`, in a key's hash."""
    has_identity = isinstance(value.type, Reference) and value.type.cls not in (tuple, frozenset)
    if not (has_identity and Context.HASHING in b.program.context):
        raise Unsupported(
            "compiled code has id(), and the hash of an address, only in a key's __hash__"
        )
    return b.scalar(INT, _of_address(value.word))


def is_lasting(b: Builder, key: Value) -> bool:
    """Tell whether compiled code has a key's hash, and that uses no address, which may change."""
    with b.block() as code:
        is_known = of_key(b, key) is not None
    return is_known and _of_address.function not in listing.callees(ir.Function("", (), code=code))


def hashed_fields(b: Builder, value: Value) -> Value | None:
    """Return the fields of an object whose `__hash__` the decorator `dataclass` has written."""
    owner = next(cls for cls in value.type.cls.__mro__ if "__hash__" in vars(cls))
    if not (dataclasses.is_dataclass(owner) and is_generated(owner.__hash__)):
        return None
    fields = [f for f in dataclasses.fields(owner) if (f.compare if f.hash is None else f.hash)]
    return pack([b.call(getattr, value, each.name) for each in fields])


def require_method(value: Value) -> None:
    """Raise Python's `TypeError` if a value's class has no hash."""
    if isinstance(value.type.cls, type) and value.type.cls.__hash__ is None:
        raise WrongType(f"unhashable type: {value.type.cls.__name__!r}")


def of_key(b: Builder, key: Value) -> Any:
    """Return what to compare with another key's, or None if only Python can compute it."""
    special_methods.refuse_plain_effects(b, key, "__hash__")
    code, variables, length = b.code, b.variables, len(b.code)
    try:
        with b.within(Context.HASHING), effects.forbidden(b):
            return b.outline(of_key, [key], _in_one_word, "hash")
    except Unsupported:
        b.variables, code[length:] = variables, []
        return None


def _in_one_word(b: Builder, key: Value) -> Value:
    """A `__hash__` that adds or multiplies hashes may overflow. It then gets short ones."""

    def try_short() -> Value:
        with b.within(Context.SHORT_HASHES):
            return b.call(hash, key)

    return catch(b, hash, [key], lambda b, each: b.call(hash, each), OverflowError, try_short)


def shortened(word: Any) -> Any:
    """Return 32 bits that depend on all of a word."""
    return ir.shift_right_unsigned(ir.multiply(word, _PRIME_1), 32)


@operation(hash)
def hash_of(b: Builder, value: Anything, /) -> Value:
    """Do `hash(value)`."""
    require_method(value)
    word = b.let(_hash_word(b, value))
    word = ir.select(ir.equal(word, -1), -2, word)
    return b.scalar(INT, shortened(word) if Context.SHORT_HASHES in b.program.context else word)


def _hash_word(b: Builder, value: Value) -> Any:
    if is_by_identity(value):
        return address_of(b, value).word
    if isinstance(value.type, Reference) and (fields := hashed_fields(b, value)) is not None:
        return b.call(hash, fields).word
    if (method := special_methods.find(b, value, "__hash__")) is not None:
        return scalars.index_word(b, b.call(method, value))
    if is_number(number := runtime(as_number(value))):
        if number.type.dtype.kind == "f":
            return _of_float(b, number.word)
        return _of_integer(b, number.word)
    if isinstance(value.type, Const) and isinstance(known(value), str | type | Enum | None):
        return assumptions.read_hash(b, known(value)).word
    if is_tuple(value):
        return _of_tuple(b, [b.call(hash, each).word for each in unpack(value)])
    raise Unsupported(f"compiled code has no hash of {types.describe_type(value.type)}")


def _of_integer(b: Builder, n: Any) -> Any:
    is_large = ir.less_unsigned(_MODULUS - 1, n)  # or negative
    rest = ir.subtract(n, ir.quotient(n, _MODULUS) * _MODULUS)
    return b.choose(is_large, lambda: b.scalar(INT, rest), lambda: b.scalar(INT, n)).word


def _of_float(b: Builder, x: Any) -> Any:
    """The modulus is one below a power of two, so the exponent rotates the mantissa's bits."""
    if Context.HASHING not in b.program.context:
        b.require(ir.equal(x, x), "the hash of a NaN is that of its address")
    bits = b.let(ir.bits_of(x))
    exponent = b.let(bits >> 52 & 0x7FF)
    is_normal = b.let(ir.not_equal(exponent, 0))
    mantissa = b.let(bits & (2**52 - 1) | is_normal << 52)
    power = b.let(ir.select(is_normal, exponent, 1) + -1075 % _BITS)
    turn = b.let(power - ir.quotient(power, _BITS) * _BITS)
    size = (mantissa << turn) & _MODULUS | mantissa >> (_BITS - turn)
    size = b.let(ir.select(ir.equal(ir.fabs(x), math.inf), sys.hash_info.inf, size))
    return ir.select(ir.less(bits, 0), -size, size)


def _of_tuple(b: Builder, words: list[Any]) -> Any:
    state: Any = _PRIME_5
    for word in words:
        state = b.let(ir.add(state, ir.multiply(word, _PRIME_2)))
        state = b.let((state << 31 | ir.shift_right_unsigned(state, 33)) * _PRIME_1)
    state = b.let(ir.add(state, len(words) ^ _PRIME_5 ^ 3527539))
    return ir.select(ir.equal(state, -1), 1546275796, state)
