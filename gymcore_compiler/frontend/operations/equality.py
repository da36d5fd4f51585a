"""How containers compare their items, and how dicts and sets compare their keys."""

import dataclasses
import operator
import sys
import zlib
from enum import Enum
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import Anything
from gymcore_compiler.frontend.operations import (
    callbacks,
    deferred,
    records,
    scalars,
    special_methods,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import Call, have_one_hash
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import BOOL, FLOAT, INT, Array, Const, Reference, Scalar, Union

_TWO_NANS = (
    "a container compares two NaNs, and compiled code cannot tell whether they are one object"
)
#: On the program's stack while the hash of a key is translated.
_HASHING = object()


def same_long_key(stored: Any, key: Any) -> Any:
    """Do `same_key` for tuples whose length is not known. The library implements it."""


def require_hashable_items(items: Any) -> Any:
    """Do `require_hashable` for each item of such a tuple. The library implements it."""


def _are_numbers(value: Value, kinds: str) -> bool:
    variants = map(types.widened, types.variants_of(value.type))
    return all(isinstance(each, Scalar) and each.dtype.kind in kinds for each in variants)


def _as_number(value: Value) -> Value:
    is_member = isinstance(known(value), Enum) and isinstance(known(value), float)
    return const(float(known(value))) if is_member else scalars.as_number(value)


def _equal(b: Builder, first: Value, second: Value) -> Value:
    return b.scalar(BOOL, scalars.truth(b, b.call(operator.eq, first, second)))


def _refuse_two_nans(b: Builder, first: Value, second: Value) -> None:
    if not (_are_numbers(first, "f") and first.type.cls is second.type.cls):
        return
    is_sound = [
        bool(known(x) == known(x)) if isinstance(x.type, Const) else ir.equal(x.word, x.word)
        for x in (first, second)
    ]
    b.require(scalars.negate(scalars.both(*map(scalars.negate, is_sound))), _TWO_NANS)


@operation(splits=False)
def same_or_equal(b: Builder, first: Value, second: Value) -> Value:
    """Do `first is second or bool(first == second)`. The container's item comes first."""
    if _are_numbers(first, "biu") or _are_numbers(second, "biu"):
        return _equal(b, first, second)
    if isinstance(first.type, Union) or isinstance(second.type, Union):
        return b.distribute(same_or_equal, [first, second], same_or_equal)
    _refuse_two_nans(b, first, second)
    if isinstance(first.type, Const) and first.type == second.type:
        return const(True)
    # What cannot change equals itself, as its items are compared in the same way.
    cls = first.type.cls
    has_identity = isinstance(first.type, Reference | Array) and cls not in (tuple, frozenset)
    if has_identity and cls is second.type.cls:
        is_same = scalars.truth(b, b.call(operator.is_, first, second))
        return b.choose(is_same, lambda: const(True), lambda: _equal(b, first, second))
    return _equal(b, first, second)


def _has_own_equality(b: Builder, value: Value) -> bool:
    """Tell whether a value's class, which is then the author's, says itself what it equals."""
    cls = value.type.cls
    if is_tuple(value):
        return cls.__eq__ is not tuple.__eq__ or cls.__hash__ is not tuple.__hash__
    is_object = isinstance(value.type, Reference) and b.table.is_record_class(cls)
    return is_object and cls.__eq__ is not object.__eq__


@operation(splits=False)
def same_key(b: Builder, stored: Value, key: Value) -> Value:
    """Tell whether a dict or a set takes two values for one, which needs equal hashes too."""
    if _are_numbers(stored, "biu") and _are_numbers(key, "biu"):
        return _equal(b, stored, key)
    if isinstance(stored.type, Union) or isinstance(key.type, Union):
        return b.distribute(same_key, [stored, key], same_key)
    if _has_own_equality(b, stored) or _has_own_equality(b, key):
        return _same_object_key(b, stored, key)
    pair = [_as_number(stored), _as_number(key)]
    if all(map(is_number, pair)):  # exactly, though NumPy would round one to the other's dtype
        _refuse_two_nans(b, stored, key)
        return _equal(
            b, *(scalars.cast(b, x, FLOAT if _are_numbers(x, "f") else INT) for x in pair)
        )
    if is_tuple(stored) and is_tuple(key):
        return b.scalar(BOOL, _same_parts(b, unpack(stored), unpack(key)))
    if all(is_tuple(each) or each.type.cls is tuple for each in pair):
        return b.call(same_long_key, stored, key)
    if all(known(each) is not MISSING for each in pair):
        return const(known(key) in {known(stored)})
    if any(is_number(each) or is_tuple(each) or each.type.cls is tuple for each in pair):
        deferred.refuse_foreign(*pair)  # such as a Fraction, which has an integer's hash
        return const(False)
    return b.call(same_or_equal, stored, key)


def _same_parts(b: Builder, first: list[Value], second: list[Value]) -> Condition:
    if len(first) != len(second):
        return False
    pairs = zip(first, second, strict=True)
    return scalars.both(*(scalars.truth(b, b.call(same_key, *pair)) for pair in pairs))


def _same_object_key(b: Builder, stored: Value, key: Value) -> Value:
    pair = stored, key
    if any(_hashes_identity(each) for each in pair):
        is_alike = stored.type.cls is key.type.cls
        return b.call(operator.is_, stored, key) if is_alike else const(False)
    first, second = (_try_hash(b, each) for each in pair)
    if None in (first, second):
        is_equal = scalars.truth(b, b.call(same_or_equal, stored, key))
        return b.choose(is_equal, lambda: _hash_in_python(b, stored, key), lambda: const(False))
    if _has_lasting_hash(stored):
        _require_same_hash(b, stored, first)
    agree = scalars.truth(b, _equal(b, first, second))
    return b.choose(agree, lambda: b.call(same_or_equal, stored, key), lambda: const(False))


def _hash_in_python(b: Builder, stored: Value, key: Value) -> Value:
    call = pack([stored, key], Call(have_one_hash))
    is_alike = isinstance(stored.type, Reference) and stored.type == key.type
    return b.choose(
        is_alike and scalars.all_equal(stored.words, key.words),
        lambda: const(True),
        lambda: callbacks.call_python(b, call, BOOL),
    )


def _has_lasting_hash(value: Value) -> bool:
    """Tell whether a value is an object whose hash depends on no address, which may change."""
    kinds = value.type, *deferred.parts_of(value.type)
    is_object = isinstance(value.type, Reference) and value.type.cls not in types.SEQUENCES
    return is_object and not any(_hashes_identity(Value(each)) for each in kinds)


def _hash_mark(b: Builder, code: Value) -> Any:
    return b.let((runtime(_mixed(b, [runtime(code).word])).word | 1) & 0x7FFFFFFF) * 2**32


def _require_same_hash(b: Builder, key: Value, code: Value) -> None:
    """Python keeps the hash that a key had. One that came from there gets its mark now."""
    mark, head = b.let(_hash_mark(b, code)), b.let(ir.load(key.word, 0))
    with b.when(ir.less_equal(head, records.COUNT_BITS)):
        b.emit(ir.store(key.word, 0, head | mark))
    is_same = ir.equal(ir.load(key.word, 0) & ~records.COUNT_BITS, mark)
    b.require(is_same, "an object has changed its hash while it is in a set, or a dict's key")


@operation(splits=False)
def note_key(b: Builder, key: Value) -> Value:
    """Have the objects in a new key remember their hashes."""
    if "p" not in types.words_of(key.type):
        return NONE
    if isinstance(key.type, Union):
        return b.distribute(note_key, [key], note_key)
    for each in unpack(key) if is_tuple(key) else ():
        note_key(b, each)
    is_marked = _has_lasting_hash(key) and _has_own_equality(b, key)
    if is_marked and (code := _try_hash(b, key)) is not None:
        count = ir.load(key.word, 0) & records.COUNT_BITS
        b.emit(ir.store(key.word, 0, count | _hash_mark(b, code)))
    return NONE


def _hashes_identity(value: Value) -> bool:
    if not isinstance(value.type, Reference):
        return False
    method = value.type.cls.__hash__
    names = set(getattr(getattr(method, "__code__", None), "co_names", ()))
    inherits = getattr(value.type.cls.__base__, "__hash__", None) is object.__hash__
    ways = [{"id"}, {"id", "hash"}, {"object", "__hash__"}, *[{"super", "__hash__"}] * inherits]
    return method is object.__hash__ or names in ways


def _try_hash(b: Builder, value: Value) -> Any:
    code, variables, length = b.code, b.variables, len(b.code)
    b.program.stack.append(_HASHING)
    try:
        return b.call(hash, value)
    except Unsupported:
        b.variables, code[length:] = variables, []
        return None
    finally:
        b.program.stack.pop()


def _hashed_fields(b: Builder, value: Value) -> Value | None:
    """Return the fields of an object whose `__hash__` the decorator `dataclass` has written."""
    owner = next(cls for cls in value.type.cls.__mro__ if "__hash__" in vars(cls))
    code = getattr(owner.__hash__, "__code__", None)
    if not (dataclasses.is_dataclass(owner) and code and code.co_filename == "<string>"):
        return None
    fields = [f for f in dataclasses.fields(owner) if (f.compare if f.hash is None else f.hash)]
    return pack([b.call(getattr, value, each.name) for each in fields])


def _hash_of_integer(b: Builder, word: Any) -> Value:
    modulus = sys.hash_info.modulus
    rest = b.let(ir.subtract(word, ir.quotient(word, modulus) * modulus))
    return b.scalar(INT, ir.select(ir.equal(rest, -1), -2, rest))


@operation(hash)
def hash_of(b: Builder, value: Anything, /) -> Value:
    """Do `hash(value)`. Only an integer's is Python's, so the others serve only to compare keys."""
    value = _as_number(value)
    if _are_numbers(value, "biu"):
        return _hash_of_integer(b, scalars.cast(b, value, INT).word)
    if _HASHING not in b.program.stack:
        raise Unsupported("compiled code has hash() only for integers, and in a key's __hash__")
    _require_hash_method(value)
    if is_number(value):
        word = runtime(value).word
        is_whole = ir.equal(ir.trunc(word), word) & ir.less(ir.fabs(word), 2.0**63)
        return b.choose(
            is_whole,
            lambda: _hash_of_integer(b, b.let(ir.to_int(word))),
            lambda: _mixed(b, [ir.bits_of(word)]),
        )
    if isinstance(value.type, Reference) and (fields := _hashed_fields(b, value)) is not None:
        return b.call(hash, fields)
    if isinstance(value.type, Const) and isinstance(
        fixed := known(value), str | type | Enum | None
    ):
        text = str.__str__(fixed) if isinstance(fixed, str) else getattr(fixed, "_name_", fixed)
        return const(zlib.crc32(ascii(text).encode()))  # unlike Python's, the same in each process
    if isinstance(value.type, Reference) and _hashes_identity(value):
        return _mixed(b, [value.word])
    if (method := special_methods.find(b, value, "__hash__")) is not None:
        return b.call(hash, scalars.index(b, b.call(method, value)))
    if is_tuple(value):
        return _mixed(b, [runtime(b.call(hash, each)).word for each in unpack(value)])
    raise Unsupported(f"compiled code has no hash of {types.describe_type(value.type)}")


def _mixed(b: Builder, words: list[Any]) -> Value:
    """Return 32 bits, which leave room for what a `__hash__` goes on to compute."""
    state: Any = len(words)
    for word in words:
        state = b.let(ir.multiply(ir.add(state, word), 6364136223846793005))
        state = b.let(state ^ ir.shift_right_unsigned(state, 29))
    return b.scalar(INT, ir.bitwise_and(state, 0xFFFFFFFF))


def _require_hash_method(value: Value) -> None:
    if isinstance(value.type.cls, type) and value.type.cls.__hash__ is None:
        raise WrongType(f"unhashable type: {value.type.cls.__name__!r}")


def is_always_hashable(kind: Any, outer: tuple[Any, ...] = ()) -> bool:
    """Tell whether the type alone shows that a value can be a key."""
    if isinstance(kind, Union):
        return all(is_always_hashable(each, outer) for each in kind.variants)
    if isinstance(kind.cls, type) and kind.cls.__hash__ is None:
        return False
    if kind in outer or isinstance(kind, Const):
        return True
    has_parts = kind.cls is tuple or dataclasses.is_dataclass(kind.cls)
    parts = kind.fields.values() if isinstance(kind, Reference) and has_parts else ()
    return all(is_always_hashable(x, (*outer, kind)) for x in getattr(kind, "items", parts))


@operation(splits=False)
def require_hashable(b: Builder, key: Value) -> Value:
    """Raise Python's `TypeError` unless a dict or a set takes the value as a key."""
    if key.type is types.NEVER:
        raise Unreachable
    if isinstance(key.type, Reference) and key.type.cls.__hash__ is not None:
        with b.block():  # which makes them fields of the type
            _hashed_fields(b, key)
    if is_always_hashable(key.type):
        return NONE
    if isinstance(key.type, Union):
        return b.distribute(require_hashable, [key], require_hashable)
    _require_hash_method(key)
    if isinstance(key.type, Reference) and key.type.cls is tuple:
        return b.call(require_hashable_items, key)
    parts = _hashed_fields(b, key) if isinstance(key.type, Reference) else key
    if parts is not None and is_tuple(parts) and parts.type.cls.__hash__ is tuple.__hash__:
        for each in unpack(parts):
            b.outline(require_hashable, [each], require_hashable)
    return NONE
