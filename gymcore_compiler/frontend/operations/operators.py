"""Operators, for whatever their operands are."""

import ast
import functools
import operator
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, Flag, IntFlag
from types import UnionType
from typing import Any, TypeAlias

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import AnyArray, Anything, Nested, Number, is_fixed_tuple
from gymcore_compiler.frontend.operations import (
    array_likes,
    arrays,
    deferred,
    iteration,
    provided,
    scalars,
    special_methods,
    ufuncs,
)
from gymcore_compiler.frontend.operations.equality import same_or_equal
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.special_methods import find, is_object, unless_declined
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
from gymcore_compiler.runtime.objects import DICT_KIND, Source, is_space_class
from gymcore_compiler.runtime.types import BOOL, Const, Reference, Union, describe_type

#: `apply` has a case for each kind of value, and refuses what is left.
Operand: TypeAlias = Number | AnyArray | Nested | Anything
_MIRRORED: dict[Any, Any] = {operator.lt: operator.gt, operator.le: operator.ge}
_MIRRORED |= {second: first for first, second in _MIRRORED.items()}
_EQUALITY = operator.eq, operator.ne
_MIRRORED |= {op: op for op in _EQUALITY}
# The packages whose classes equal only their like.
_PLAINLY_EQUAL = {*sys.stdlib_module_names, "gymcore", "gymnasium"} - {"unittest"}
_BITWISE = operator.and_, operator.or_, operator.xor
_UNARY = operator.neg, operator.pos, operator.invert, abs


def _name(op: Any, prefix: str = "") -> str:
    return f"__{prefix}{op.__name__.rstrip('_')}__"


def _is_sequence(value: Value) -> bool:
    is_listed = value.type.cls in (*types.SEQUENCES, range) and value.type.cls not in types.SETS
    return is_tuple(value) or is_listed


def _is_container(value: Value) -> bool:
    return _is_sequence(value) or value.type.cls in (dict, *types.SETS, *types.DICT_VIEWS)


def _is_numpys(value: Value) -> bool:
    kind = value.type
    return isinstance(kind, types.Array) or (is_number(value) and issubclass(kind.cls, np.generic))


def apply(b: Builder, op: Any, *operands: Value) -> Value:
    """Apply an operator."""
    has_methods = any(special_methods.has_own_class(b, each) for each in operands)
    if any(isinstance(each.type, Union) for each in operands):
        if not has_methods and (result := ufuncs.apply_to_unions(b, op, [*operands])) is not None:
            return result
        given = operands if op is operator.pow else list(map(runtime, operands))
        return b.distribute(op, given, lambda b, *each: apply(b, op, *each))
    if has_methods and len(operands) == 2:
        return apply_by_methods(b, op, *operands, lambda: _apply_built_in(b, op, *operands))
    if (method := find(b, operands[0], _name(op))) is not None:
        return b.call(method, *operands)
    return _apply_built_in(b, op, *operands)


def _bound(b: Builder, owner: Value, name: str, other: Value) -> Callable[[], Value] | None:
    """Return the call of one of the author's methods. Without its own, `!=` negates `==`."""
    if (method := find(b, owner, name)) is not None:
        return lambda: b.call(method, owner, other)
    is_derived = name == "__ne__" and owner.type.cls.__ne__ is object.__ne__
    if not (is_derived and (equals := find(b, owner, "__eq__"))):
        return None

    def negated(result: Value) -> Value:
        is_declined = result == special_methods.DECLINED
        return result if is_declined else b.scalar(BOOL, scalars.negate(scalars.truth(b, result)))

    return lambda: b.each_variant(b.call(equals, owner, other), negated)


def apply_by_methods(
    b: Builder, op: Any, first: Value, second: Value, built_in: Callable[[], Value]
) -> Value:
    """Give each operand its turn, in Python's order. `built_in` serves those without a method."""
    reflected = _name(_MIRRORED[op]) if op in _MIRRORED else _name(op, "r")
    left, right = first.type.cls, second.type.cls
    turns = [(first, _name(op), second)]
    if op in _MIRRORED or left is not right:
        turns.append((second, reflected, first))
    is_subclass = isinstance(right, type) and left in right.__mro__[1:]
    if is_subclass and (
        op in _MIRRORED or getattr(left, reflected, None) is not getattr(right, reflected, None)
    ):
        turns.reverse()
    calls = [_bound(b, *turn) for turn in turns]

    def take_turn(index: int) -> Value:
        if index == len(turns):
            # Joining and repeating a sequence come last.
            is_due = op is operator.mul or (op is operator.add and calls[0] is None)
            others = (turn[0] for turn, call in zip(turns, calls, strict=True) if call is None)
            is_sequences = is_due and any(map(_is_sequence, others))
            return built_in() if is_sequences else _by_identity(b, op, first, second)
        (owner, _, other), call = turns[index], calls[index]
        if call is not None:
            return unless_declined(b, call(), lambda: take_turn(index + 1))
        if _is_numpys(owner) and not (is_tuple(other) or is_number(scalars.as_number(other))):
            cls = other.type.cls
            has_priority = getattr(cls, "__array_priority__", 0) > 0 and owner is first
            if getattr(cls, "__array_ufunc__", None if has_priority else 0) is None:
                return take_turn(index + 1)
            return _through_numpy(b, op, first, second)
        return built_in() if _takes(op, owner, other) else take_turn(index + 1)

    return take_turn(0) if any(calls) else built_in()


def _takes(op: Any, owner: Value, other: Value) -> bool:
    """Tell whether one of Python's or NumPy's own classes has a result for another operand."""
    if _is_numpys(owner) or (deferred.is_text(owner) and op is operator.mod):
        return True
    left, right = (
        each.type.cls if isinstance(each.type.cls, type) else str for each in (owner, other)
    )
    if issubclass(left, int | float):
        return issubclass(right, int) or (issubclass(left, float) and issubclass(right, float))
    return op in _MIRRORED and any(
        issubclass(left, base) and issubclass(right, base) for base in (tuple, str)
    )


def _through_numpy(b: Builder, op: Any, first: Value, second: Value) -> Value:
    """NumPy makes Python's number of its own, and then applies the operator to an object."""
    numpys, other = (first, second) if _is_numpys(first) else (second, first)
    protocols = "__array__", "__array_ufunc__", "__array_priority__", "__array_wrap__", "__len__"
    is_plain = not types.defines(other.type.cls, *protocols)
    if not (is_number(numpys) and is_plain) or op not in ufuncs.OF_OPERATOR:
        raise Unsupported(
            f"NumPy would make an array of {describe_type(other.type)} here: convert one operand"
        )
    item = b.call(np.ndarray.item, numpys)
    return apply(b, op, *((item, other) if numpys is first else (other, item)))


def _by_identity(b: Builder, op: Any, *operands: Value) -> Value:
    """Do what Python does once each operand has declined."""
    if op not in _EQUALITY:
        names = " and ".join(describe_type(each.type) for each in operands)
        raise WrongType(f"{_name(op).strip('_')} does not take {names}")
    holds = scalars.truth(b, is_same(b, *operands))
    return b.scalar(BOOL, holds if op is operator.eq else scalars.negate(holds))


def _apply_built_in(b: Builder, op: Any, *operands: Value) -> Value:
    if all(special_methods.is_unchanging(b, each) for each in operands):
        if (result := _fold(b, op, list(map(known, operands)))) is not None:
            return result
    elif op in _BITWISE and any(isinstance(known(each), Flag) for each in operands):
        is_number_for_numpy = any(isinstance(known(each), IntFlag) for each in operands)
        if not (is_number_for_numpy and any(map(_is_numpys, operands))):
            return _combine_flag(b, op, operands)
    has_numpys = any(map(_is_numpys, operands))
    values = [_as_number(each, has_numpys) for each in operands]
    if has_numpys and any(is_tuple(each) and not is_fixed_tuple(each.type) for each in values):
        raise Unsupported("NumPy would use a named tuple's own ways to give its items")
    values = [pack(unpack(each)) if is_tuple(each) else each for each in values]
    if has_numpys and any(is_object(b, each) for each in values):
        return _through_numpy(b, op, *values)
    has_array = any(isinstance(each.type, types.Array) for each in values)
    is_numeric = all(is_number(each) or _is_numpys(each) or _is_sequence(each) for each in values)
    is_repeated = op is operator.mul and not has_array and range not in (x.type.cls for x in values)
    if op is operator.matmul and has_numpys and not has_array:  # NumPy's numbers have no `@`
        return _by_identity(b, op, *values)
    if all(map(is_number, values)) or (is_numeric and has_numpys and not is_repeated):
        return array_likes.split_on_empty(b, values, lambda x: ufuncs.apply_operator(b, op, x))
    if (text := deferred.apply_operator(b, op, values)) is not None:
        return text
    if NONE not in values:
        deferred.refuse_foreign(*values)
    elif op in _EQUALITY:
        deferred.refuse_foreign(*(each for each in values if _may_equal_none(each)))
    if has_numpys and not is_numeric:
        return _beside_numpy(b, op, *values)
    if len(values) == 1 and values[0].type.cls is dict:
        raise Unsupported("compiled code has no arithmetic of whole Counters: use each count")
    if len(values) == 2 and all(map(is_tuple, values)) and op in (operator.add, *_EQUALITY):
        return _apply_to_tuples(b, op, *values)
    if op is operator.mul and is_tuple(values[0]) and isinstance(known(values[1]), int):
        return pack(unpack(values[0]) * known(values[1]))
    if len(values) == 2 and any(map(_is_container, values)):
        return b.call(provided.apply_operator, op, *values)
    return _by_identity(b, op, *values)


def _may_equal_none(value: Value) -> bool:
    """Tell whether a foreign object may answer `== None` otherwise than by its identity."""
    if isinstance(value.type, Const):
        with suppress(Exception):
            return not all(op(known(value), None) is (op is operator.ne) for op in _EQUALITY)
        return True
    classes = value.type.cls.of.__mro__ if types.is_stored(value.type) else ()
    homes = (x for x in classes if {"__eq__", "__ne__"} & vars(x).keys())
    return any(x.__module__.partition(".")[0] not in _PLAINLY_EQUAL for x in homes)


def _combine_flag(b: Builder, op: Any, operands: tuple[Value, ...]) -> Value:
    """Combine an `IntFlag` with an integer. Each member that can result has a branch."""
    flag, other = operands if isinstance(known(operands[0]), Flag) else operands[::-1]
    cls = flag.type.cls
    bits = known(flag).value if op is operator.and_ else functools.reduce(operator.or_, cls, 0)
    if not (
        issubclass(cls, IntFlag)
        and other.type.cls is int
        and bits >= 0
        and int(bits).bit_count() <= 5
    ):
        raise Unsupported("compiled code combines this Flag only with another: use its .value")
    word = runtime(apply(b, op, const(int(known(flag))), other)).word
    b.require(ir.equal(word & ~int(bits), 0), f"an integer has a bit that {cls.__name__} lacks")
    numbers = [0]
    for bit in (1 << n for n in range(int(bits).bit_length()) if int(bits) >> n & 1):
        numbers += [each | bit for each in numbers]
    return b.branch([(ir.equal(word, n), functools.partial(const, cls(n))) for n in numbers])


def _as_number(value: Value, is_for_numpy: bool) -> Value:
    """Most versions of NumPy take a member of an `IntEnum` for an int64, and not for Python's."""
    number = scalars.as_number(value)
    if number == value or not is_for_numpy:
        return number
    is_weak = np.add(np.zeros(1, np.float32), known(value)).dtype == np.float32
    return number if is_weak else const(np.int64(known(number)))


def _beside_numpy(b: Builder, op: Any, first: Value, second: Value) -> Value:
    """Apply an operator to one of NumPy's values and something that holds no numbers."""
    numpys, other = (first, second) if _is_numpys(first) else (second, first)
    if other == NONE and op not in _EQUALITY:
        return _by_identity(b, op, first, second)
    if not (op in _EQUALITY and special_methods.is_unchanging(b, other)):
        raise Unsupported(f"compiled code cannot hand {describe_type(other.type)} to NumPy")
    if isinstance(numpys.type, types.Array):
        answer = op is operator.ne
        return (
            b.call(np.full_like, numpys, answer, bool)
            if numpys.type.shape
            else const(np.bool_(answer))
        )
    example = numpys.type.cls(0)
    return const(op(example, known(other)) if numpys is first else op(known(other), example))


def _apply_to_tuples(b: Builder, op: Any, first: Value, second: Value) -> Value:
    if op is operator.add:
        return pack([*unpack(first), *unpack(second)])
    pairs = zip(unpack(first), unpack(second), strict=False)
    differs = iteration.any_of(
        b, [*pairs], lambda pair: scalars.negate(scalars.truth(b, b.call(same_or_equal, *pair)))
    )
    holds = scalars.both(len(first.type.items) == len(second.type.items), scalars.negate(differs))
    return b.scalar(BOOL, holds if op is operator.eq else scalars.negate(holds))


def _fold(b: Builder, op: Any, operands: list[Any]) -> Value | None:
    """Compute with constants. Return None for numbers that must warn or be refused at run time."""
    try:
        with np.errstate(all="raise"):
            result = op(*operands)
    except FloatingPointError:
        return None
    except TypeError as error:
        raise WrongType(str(error)) from None
    except (ArithmeticError, ValueError) as error:
        b.fail(type(error), str(error))
    if isinstance(result, np.ndarray | complex):
        return None
    if not isinstance(result, str | tuple | int | float | np.generic | Enum | UnionType):
        raise Unsupported(f"compiled code cannot compute with {describe_type(Const(result))}")
    return const(result)


def _apply_in_place(b: Builder, op: Any, target: Value, value: Value) -> Value:
    kind, name = target.type, _name(op, "i")
    may_have_method = isinstance(kind, Union) and not all(
        isinstance(each, types.Scalar) or each == types.NONE for each in kind.variants
    )
    is_mutable = isinstance(kind, types.Array | Reference)
    if may_have_method or (is_mutable and isinstance(value.type, Union)):
        return b.distribute(name, [target, value], lambda b, *given: _apply_in_place(b, op, *given))
    if (method := find(b, target, name)) is not None:
        result = b.call(method, target, value)
        return unless_declined(b, result, lambda: apply(b, op, target, value))
    if isinstance(kind, types.Array):
        if is_object(b, value):
            return _through_numpy(b, op, target, value)
        given = [_as_number(value, True)]
        return array_likes.split_on_empty(
            b, given, lambda x: ufuncs.apply_in_place(b, op, target, *x)
        )
    if kind.cls is dict and DICT_KIND in kind.fields and name in vars(Counter):

        def by_class(cls: Value) -> Value:
            if known(cls) is Counter:
                return b.call(provided.update_counts, target, op, value)
            if op is operator.or_:
                return b.call(dict.__ior__, target, value)
            return (_by_identity if value.type.cls is dict else apply)(b, op, target, value)

        return b.each_variant(b.call(type, target), by_class)
    if isinstance(kind, Reference) and types.defines(kind.cls, name):

        def built_in() -> Value:
            return b.call(getattr(kind.cls, name), target, value)

        if kind.cls is dict or (kind.cls is set and value.type.cls in types.SETS):
            return built_in()
        # The other operand's arithmetic comes before a sequence's joining and repeating.
        if (reflected := _bound(b, value, _name(op, "r"), target)) is not None:
            return unless_declined(b, reflected(), built_in)
        is_numpys_turn = _is_numpys(value) and not (op is operator.mul and is_number(value))
        if kind.cls is not set and not is_numpys_turn:
            return built_in()
    return apply(b, op, target, value)


def _define_operator(op: Any) -> None:
    def unary(b: Builder, a: Operand, /) -> Value:
        return apply(b, op, a)

    def binary(b: Builder, first: Operand, second: Operand, /) -> Value:
        return apply(b, op, first, second)

    def in_place(b: Builder, target: Operand, value: Operand, /) -> Value:
        return _apply_in_place(b, op, target, value)

    operation(op, splits=False)(unary if op in _UNARY else binary)
    if op not in _UNARY and op not in _MIRRORED:
        operation(getattr(operator, _name(op, "i")), splits=False)(in_place)


for _op in ufuncs.OF_OPERATOR:
    _define_operator(_op)


@operation(operator.is_, splits=False)
def is_same(b: Builder, first: Anything, second: Anything, /) -> Value:
    """Do `first is second`."""
    if isinstance(first.type, Const) and not isinstance(second.type, Const):
        first, second = second, first
    kind, other = first.type, second.type
    if any(is_space_class(x.cls) and x.cls is other.cls for x in types.variants_of(kind)):
        raise Unsupported("compiled code cannot tell one space from another with `is`: use ==")
    is_singleton = not (is_number(second) or other.cls is str)
    is_singleton &= not any(
        types.is_stored(x) and x.cls.of is other.cls for x in types.variants_of(kind)
    )
    if isinstance(kind, Union) and isinstance(other, Const) and is_singleton:
        return b.scalar(BOOL, other in kind.variants and b.is_variant(first, other))
    if isinstance(kind, Union) or isinstance(other, Union):
        return b.distribute((is_same, _is_written_out(b)), [first, second], is_same)
    classes = {_class_of(first), _class_of(second)}
    if len(classes) > 1 or (isinstance(kind, Const) and kind != other):
        return const(False)
    if isinstance(kind, Const) and (is_singleton or kind.cls in (bool, np.bool_)):
        return const(True)
    if isinstance(kind, types.Array) and types.family(kind) != types.family(other):
        return const(False)
    arrays.require_identity(b, first)
    if any(map(b.table.is_part_of_space, (kind, other))):
        b.table.shows_space_parts = True
    is_unique = isinstance(kind, Reference | types.Array) or (
        types.is_stored(kind) and kind == other
    )
    if b.table.has_copies and _is_written_out(b) and isinstance(kind, Reference | types.Array):
        are_shared = scalars.both(*(_is_shared(each) for each in (first, second)))
        is_unsure = scalars.both(
            are_shared, scalars.negate(scalars.all_equal(first.words, second.words))
        )
        b.require(
            scalars.negate(is_unsure), "compiled dynamics cannot tell two tables apart with `is`"
        )
    if kind.cls in (bool, np.bool_) or (is_unique and kind.cls not in (tuple, frozenset)):
        return b.scalar(BOOL, scalars.all_equal(first.words, runtime(second).words))
    raise Unsupported(f"`is` is not reliable for {describe_type(kind)}: use ==")


def _is_written_out(b: Builder) -> bool:
    """Tell whether the code has this `is`, and a container does not only try it before `==`."""
    node = next((each for each in reversed(b.program.stack) if isinstance(each, ast.AST)), None)
    return isinstance(node, ast.Compare) and any(
        isinstance(x, ast.Is | ast.IsNot) for x in node.ops
    )


def _is_shared(value: Value) -> Any:
    if isinstance(value.type, types.Array):
        return ir.equal(value.words[0], memory.READ_ONLY)
    return ir.equal(ir.load(value.word, memory.MARK), memory.SHARED)


def _class_of(value: Value) -> Any:
    kind = value.type
    if isinstance(kind.cls, Source):
        return type(_class_of)
    return str if deferred.is_text(value) else kind.cls.of if types.is_stored(kind) else kind.cls
