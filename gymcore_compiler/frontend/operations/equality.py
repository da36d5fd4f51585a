"""How containers compare their items, and how dicts and sets compare their keys."""

import dataclasses
import functools
import operator
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unreachable
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import (
    callbacks,
    deferred,
    effects,
    hashes,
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
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.deferred import Call, have_one_hash
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import BOOL, FLOAT, INT, Array, Const, Reference, Scalar, Union

CHANGED_HASH = "an object has changed its hash while it is in a set, or a dict's key"
# Above an object's count lie a bit that says whether its mark has ever changed, and that mark.
_IS_REMARKED = records.COUNT_BITS + 1
_MARK_BITS = ~(records.COUNT_BITS | _IS_REMARKED)
_TWO_NANS = (
    "a container compares two NaNs, and compiled code cannot tell whether they are one object"
)


def same_long_key(stored: Any, key: Any) -> Any:
    """Do `same_key` for tuples whose length is not known. The library implements it."""


def require_hashable_items(items: Any) -> Any:
    """Do `require_hashable` for each item of such a tuple. The library implements it."""


def _are_numbers(value: Value, kinds: str) -> bool:
    variants = map(types.widened, types.variants_of(value.type))
    return all(isinstance(each, Scalar) and each.dtype.kind in kinds for each in variants)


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
    if stored.type.cls is key.type.cls and _has_lasting_hash(b, stored):
        is_same = b.call(operator.is_, stored, key)
        with b.when(is_same.word):
            _require_same_hash(b, stored, hashes.of_key(b, stored))
        return is_same
    pair = [hashes.as_number(stored), hashes.as_number(key)]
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
    if any(hashes.is_by_identity(each) for each in pair):
        is_alike = stored.type.cls is key.type.cls
        return b.call(operator.is_, stored, key) if is_alike else const(False)

    def compare() -> Value:
        with effects.forbidden(b):  # which could change the container that is being searched
            return b.call(same_or_equal, stored, key)

    first, second = (hashes.of_key(b, each) for each in pair)
    if None in (first, second):
        is_equal = scalars.truth(b, compare())
        return b.choose(is_equal, lambda: _hash_in_python(b, stored, key), lambda: const(False))
    if _has_lasting_hash(b, stored):
        _require_same_hash(b, stored, first)
    agree = scalars.truth(b, _equal(b, first, second))
    return b.choose(agree, compare, lambda: const(False))


def _hash_in_python(b: Builder, stored: Value, key: Value) -> Value:
    call = pack([stored, key], Call(have_one_hash))
    is_alike = isinstance(stored.type, Reference) and stored.type == key.type
    return b.choose(
        is_alike and scalars.all_equal(stored.words, key.words),
        lambda: const(True),
        lambda: callbacks.call_python(b, call, BOOL),
    )


def _has_own_hash(b: Builder, value: Value) -> bool:
    return special_methods.is_object(b, value) and not hashes.is_by_identity(value)


def _has_lasting_hash(b: Builder, value: Value) -> bool:
    """Tell whether a value is an object whose hash changes only with its attributes."""
    return _has_own_hash(b, value) and hashes.is_lasting(b, value)


def _hash_mark(b: Builder, code: Value) -> Any:
    return b.let((hashes.shortened(runtime(code).word) | 2) & 0x7FFFFFFE) * 2**32


def _require_same_hash(b: Builder, key: Value, code: Value) -> None:
    """Python keeps the hash that a key had. One that came from there gets its mark now."""
    mark, head = b.let(_hash_mark(b, code)), b.let(ir.load(key.word, 0))
    with b.when(ir.less_equal(head, records.COUNT_BITS)):
        b.emit(ir.store(key.word, 0, head | mark))
    b.require(ir.equal(ir.load(key.word, 0) & _MARK_BITS, mark), CHANGED_HASH)


@operation(splits=False)
def note_key(b: Builder, key: Value) -> Value:
    """Have the objects in a new key remember their hashes."""
    if "p" not in types.words_of(key.type):
        return NONE
    if isinstance(key.type, Union):
        return b.distribute(note_key, [key], note_key)
    for each in unpack(key) if is_tuple(key) else ():
        note_key(b, each)
    code: Any = hashes.of_key(b, key) if _has_own_hash(b, key) else None  # which may raise
    if _has_lasting_hash(b, key):
        mark, head = b.let(_hash_mark(b, code)), b.let(ir.load(key.word, 0))
        is_another = ir.not_equal(head & _MARK_BITS, 0) & ir.not_equal(head & _MARK_BITS, mark)
        b.emit(ir.store(key.word, 0, head & ~_MARK_BITS | mark | is_another * _IS_REMARKED))
    return NONE


@operation(splits=False)
def later_mark(b: Builder, key: Value) -> Value:
    """Return the sum of the marks of those objects in a key that have had another before.

    An object has one mark, but may still be in a container under an earlier hash. So a container
    keeps the sum of these numbers as its keys had them when they came: see `count_key`.
    """
    if "p" not in types.words_of(key.type):
        return const(0)
    if isinstance(key.type, Union):
        return b.distribute(later_mark, [key], later_mark)
    if is_tuple(key):
        marks: list[Value] = [later_mark(b, each) for each in unpack(key)]
        return functools.reduce(functools.partial(b.call, operator.add), marks)
    if not _has_lasting_hash(b, key):
        return const(0)
    head = b.let(ir.load(key.word, 0))
    return b.scalar(INT, ir.select(ir.not_equal(head & _IS_REMARKED, 0), head >> 32, 0))


@operation(splits=False)
def count_key(b: Builder, items: Value, key: Value, sign: Value) -> Value:
    """Note that a set, or a dict's list of entries, has gained or lost a key."""
    if (mark := later_mark(b, key)) != const(0):
        total = ir.load(items.word, memory.BOUND) + runtime(mark).word * known(sign)
        b.emit(ir.store(items.word, memory.BOUND, total))
    return NONE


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
            hashes.hashed_fields(b, key)
    if is_always_hashable(key.type):
        return NONE
    if isinstance(key.type, Union):
        return b.distribute(require_hashable, [key], require_hashable)
    hashes.require_method(key)
    if isinstance(key.type, Reference) and key.type.cls is tuple:
        return b.call(require_hashable_items, key)
    parts = hashes.hashed_fields(b, key) if isinstance(key.type, Reference) else key
    if parts is not None and is_tuple(parts) and parts.type.cls.__hash__ is tuple.__hash__:
        for each in unpack(parts):
            b.outline(require_hashable, [each], require_hashable)
    return NONE
