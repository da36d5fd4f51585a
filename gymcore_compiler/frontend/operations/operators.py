"""Operators, for whatever their operands are."""

import operator
from types import UnionType
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import deferred, provided, scalars, ufuncs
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
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import (
    BOOL,
    Array,
    Const,
    Reference,
    Union,
    describe_type,
)


def _is_container(value: Value) -> bool:
    return is_tuple(value) or value.type.cls in (*types.SEQUENCES, range)


def apply(b: Builder, op: Any, *operands: Value) -> Value:
    """Apply an operator."""
    values = list(map(scalars.as_number, operands))
    kinds = [each.type for each in values]
    if any(isinstance(kind, Union) for kind in kinds):
        if (result := ufuncs.apply_to_unions(b, op, values)) is not None:
            return result
        given = values if op is operator.pow else list(map(runtime, values))
        return b.distribute(op, given, lambda b, *each: apply(b, op, *each))
    if all(known(value) is not MISSING for value in values):
        return _fold(b, op, list(map(known, values)))
    is_numeric = all(is_number(v) or isinstance(v.type, Array) or _is_container(v) for v in values)
    has_array = any(isinstance(kind, Array) for kind in kinds)
    if all(map(is_number, values)) or (is_numeric and has_array):
        return ufuncs.apply_operator(b, op, values)
    return _apply_to_others(b, op, values)


def _fold(b: Builder, op: Any, operands: list[Any]) -> Value:
    try:
        with np.errstate(all="ignore"):
            result = op(*operands)
    except Exception as error:
        b.fail(type(error), str(error))
    if isinstance(result, np.ndarray):  # of a NumPy number and a tuple
        return ufuncs.apply_operator(b, op, list(map(const, operands)))
    if not isinstance(result, str | tuple | int | float | np.generic | UnionType):
        raise Unsupported(f"compiled code cannot compute with {describe_type(Const(result))}")
    return const(result)


def _apply_to_others(b: Builder, op: Any, values: list[Value]) -> Value:
    first, name = values[0], op.__name__.rstrip("_")
    for method, operands in ((f"__{name}__", values), (f"__r{name}__", values[::-1])):
        kind = operands[0].type
        if isinstance(kind, Reference) and b.table.is_record_class(kind.cls):
            function = getattr(kind.cls, method, None)
            if getattr(function, "__code__", None) and function.__code__.co_filename[0] != "<":  # type: ignore[union-attr]
                return b.call(function, *operands)
    if deferred.is_text(first) and op in (operator.mod, operator.add, operator.mul):
        return deferred.defer(b, op, values)
    if NONE not in values:
        deferred.refuse_foreign(*values)
    if len(values) == 1:
        raise WrongType(f"bad operand for {name}: {describe_type(first.type)}")
    second = values[1]
    if op is operator.add and is_tuple(first) and is_tuple(second):
        return pack([*unpack(first), *unpack(second)])
    if op is operator.mul and is_tuple(first) and isinstance(second.type, Const):
        return pack(unpack(first) * second.type.value)
    if op in (operator.eq, operator.ne) and is_tuple(first) and is_tuple(second):
        pairs = list(zip(unpack(first), unpack(second), strict=False))
        same = [scalars.truth(b, apply(b, operator.eq, *pair)) for pair in pairs]
        holds = scalars.both(len(first.type.items) == len(second.type.items), *same)
        return b.scalar(BOOL, holds if op is operator.eq else scalars.negate(holds))
    has_numpys = any(is_number(v) and not types.widened(v.type).is_python for v in values)
    if has_numpys and any(map(_is_container, values)) and op is not operator.mul:
        return ufuncs.apply_operator(b, op, values)
    return b.call(provided.apply_operator, op, first, second)


def _define_operator(op: Any) -> None:
    @operation(op, splits=False)
    def compute(b: Builder, *operands: Value) -> Value:
        return apply(b, op, *operands)

    name = f"i{op.__name__.rstrip('_')}"
    if name != "iabs" and hasattr(operator, name):
        operation(getattr(operator, name), splits=False)(
            lambda b, target, value: _apply_in_place(b, op, f"__{name}__", target, value)
        )


def _apply_in_place(b: Builder, op: Any, method: str, target: Value, value: Value) -> Value:
    kind = target.type
    if isinstance(kind, Union) and any(isinstance(v, Array | Reference) for v in kind.variants):
        return b.distribute(
            method, [target, value], lambda b, *v: _apply_in_place(b, op, method, *v)
        )
    if isinstance(kind, Array):
        return ufuncs.apply_in_place(b, op, target, value)
    if isinstance(kind, Reference) and hasattr(kind.cls, method):
        return b.call(getattr(kind.cls, method), target, value)
    return apply(b, op, target, value)


for _op in ufuncs.OF_OPERATOR:
    _define_operator(_op)


@operation(operator.is_, splits=False)
def is_same(b: Builder, first: Value, second: Value) -> Value:
    """Do `first is second`."""
    if isinstance(first.type, Const) and not isinstance(second.type, Const):
        first, second = second, first
    kind, other = first.type, second.type
    if isinstance(kind, Union) and isinstance(other, Const) and not is_number(second):
        return b.scalar(BOOL, other in kind.variants and b.is_variant(first, other))
    if isinstance(kind, Union) or isinstance(other, Union):
        return b.distribute(is_same, [first, second], is_same)
    if isinstance(kind, Const) or kind.cls is not other.cls:
        return const(kind == other)
    if kind == BOOL or isinstance(kind, Reference | Array):
        return b.scalar(BOOL, scalars.all_equal(first.words, runtime(second).words))
    raise Unsupported(f"`is` is not reliable for {describe_type(kind)}: use ==")
