"""Operators and ufuncs, for whatever their operands are."""

import operator
from types import UnionType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import deferred, provided, scalars
from gymcore_compiler.frontend.operations.broadcasting import elementwise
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
    Scalar,
    Union,
    describe_type,
)

_UFUNCS: dict[Any, Any] = {
    **{operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply},
    **{operator.truediv: np.true_divide, operator.floordiv: np.floor_divide},
    **{operator.mod: np.remainder, operator.pow: np.power, operator.and_: np.bitwise_and},
    **{operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor, operator.matmul: np.matmul},
    **{operator.lshift: np.left_shift, operator.rshift: np.right_shift, abs: np.absolute},
    **{operator.neg: np.negative, operator.pos: np.positive, operator.invert: np.invert},
    **{operator.eq: np.equal, operator.ne: np.not_equal, operator.lt: np.less},
    **{operator.le: np.less_equal, operator.gt: np.greater, operator.ge: np.greater_equal},
}
# NumPy's arrays take these ways to a power, whose last bits differ from those of `pow`.
_POWERS = {2: np.square, 0.5: np.sqrt}
_WIDE = {np.int64: int, np.float64: float, int: int, float: float}


def _is_container(value: Value) -> bool:
    return is_tuple(value) or value.type.cls in (*types.SEQUENCES, range)


def apply(b: Builder, op: Any, *operands: Value) -> Value:
    """Apply an operator."""
    ufunc, values = _UFUNCS[op], list(map(scalars.as_number, operands))
    kinds = [each.type for each in values]
    if any(isinstance(kind, Union) for kind in kinds):
        if (result := _apply_to_wide(b, ufunc, values)) is not None:
            return result
        given = values if op is operator.pow else list(map(runtime, values))
        return b.distribute(op, given, lambda b, *each: apply(b, op, *each))
    if all(known(value) is not MISSING for value in values):
        return _fold(b, op, list(map(known, values)))
    if op is operator.matmul:
        return b.call(np.matmul, *values)
    if all(map(is_number, values)):
        is_python = all(kind.cls in (bool, int, float) for kind in kinds)
        return (scalars.apply_python if is_python else scalars.apply_ufunc)(b, ufunc, *values)
    is_numeric = all(is_number(v) or isinstance(v.type, Array) or _is_container(v) for v in values)
    if is_numeric and any(isinstance(kind, Array) for kind in kinds):
        is_power = (
            op is operator.pow and kinds[1].cls in (int, float) and kinds[0].dtype.kind == "f"
        )
        if is_power and (shortcut := _POWERS.get(known(values[1]))):
            return call_ufunc(b, shortcut, values[0])
        return call_ufunc(b, ufunc, *values)
    return _apply_to_others(b, op, values)


def _apply_to_wide(b: Builder, ufunc: Any, values: list[Value]) -> Value | None:
    """Python's 64-bit numbers compute as NumPy's do, so only the result's tag depends on theirs."""
    values = list(map(runtime, values))
    each = [{_WIDE.get(v.cls) for v in types.variants_of(value.type)} for value in values]
    is_simple = ufunc in (np.add, np.subtract, np.multiply, np.negative, np.absolute)
    if not (is_simple or ufunc in scalars.COMPARISONS) or any(
        len(c) > 1 or None in c for c in each
    ):
        return None
    plain = [Value(Scalar(cls), v.words[-1:]) for v, [cls] in zip(values, each, strict=True)]
    if any(not isinstance(v.type, Union) and not v.type.is_python for v in values):
        return scalars.apply_ufunc(
            b, ufunc, *(Value(types.scalar_of(v.type.cls), v.words) for v in plain)
        )
    result = scalars.apply_python(b, ufunc, *plain)
    numpys, tag = types.scalar_of(result.type.cls), b.program.tag
    pairs = zip(values, plain, strict=True)
    is_python = scalars.both(
        *(b.is_variant(v, p.type) for v, p in pairs if isinstance(v.type, Union))
    )
    chosen = b.let(ir.select(is_python, tag(result.type), tag(numpys)))
    return Value(Union((result.type, numpys)), (chosen, result.word))


def _fold(b: Builder, op: Any, operands: list[Any]) -> Value:
    try:
        with np.errstate(all="ignore"):
            result = op(*operands)
    except Exception as error:
        b.fail(type(error), str(error))
    if isinstance(result, np.ndarray):  # of a NumPy number and a tuple
        return call_ufunc(b, _UFUNCS[op], *map(const, operands))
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
        return call_ufunc(b, _UFUNCS[op], *values)
    return b.call(provided.apply_operator, op, first, second)


def call_ufunc(b: Builder, ufunc: Any, *operands: Value, out: Value = NONE) -> Value:
    """Call a ufunc of NumPy's."""
    values = [each if is_number(each) else b.call(np.asarray, each) for each in operands]
    if any(isinstance(each.type, Union) for each in values):
        return b.call(ufunc, *values, out=out)

    def compute(b: Builder, *items: Value) -> Value:
        result = scalars.apply_ufunc(b, ufunc, *items)
        if out != NONE and not np.can_cast(result.type.dtype, out.type.dtype, "same_kind"):
            raise WrongType(f"cannot write {result.type.dtype} results into {out.type.dtype}")
        return result

    return elementwise(b, ufunc, compute, values, out)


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
        if op is operator.matmul:
            b.call(np.copyto, target, apply(b, op, target, value))
            return target
        return b.call(_UFUNCS[op], target, scalars.as_number(value), out=target)
    if kind.cls is set and b.table.has_frozensets:  # which is stored as a set is
        raise Unsupported("beside a frozenset, write `a = a | b`, or call the set's own method")
    if isinstance(kind, Reference) and hasattr(kind.cls, method):
        return b.call(getattr(kind.cls, method), target, value)
    return apply(b, op, target, value)


def _define_ufunc(ufunc: Any) -> None:
    @operation(ufunc)
    def compute(b: Builder, *operands: Value, out: Value = NONE) -> Value:
        if len(operands) != ufunc.nin:
            raise Unsupported(f"give np.{ufunc.__name__} its output as out=")
        return call_ufunc(b, ufunc, *map(scalars.as_number, operands), out=out)


for _op in _UFUNCS:
    _define_operator(_op)
for _ufunc in scalars.UFUNCS:
    _define_ufunc(_ufunc)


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
