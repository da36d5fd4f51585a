"""Ufuncs, and the operators of numbers and arrays."""

import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.operations.broadcasting import elementwise
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    is_number,
    known,
    runtime,
)
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import (
    Array,
    Scalar,
    Union,
)

OF_OPERATOR: dict[Any, Any] = {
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


def apply_operator(b: Builder, op: Any, values: list[Value]) -> Value:
    """Apply an operator to numbers, or to NumPy's values and what NumPy can make arrays of."""
    ufunc, kinds = OF_OPERATOR[op], [each.type for each in values]
    if op is operator.matmul:
        return b.call(np.matmul, *values)
    if all(map(is_number, values)):
        is_python = all(kind.cls in (bool, int, float) for kind in kinds)
        return (scalars.apply_python if is_python else scalars.apply_ufunc)(b, ufunc, *values)
    is_power = op is operator.pow and kinds[1].cls in (int, float) and isinstance(kinds[0], Array)
    if is_power and kinds[0].dtype.kind == "f" and (shortcut := _POWERS.get(known(values[1]))):
        return call_ufunc(b, shortcut, values[0])
    return call_ufunc(b, ufunc, *values)


def apply_in_place(b: Builder, op: Any, array: Value, value: Value) -> Value:
    """Do `array += value`, or the like."""
    if op is operator.matmul:
        b.call(np.copyto, array, b.call(op, array, value))
        return array
    return b.call(OF_OPERATOR[op], array, scalars.as_number(value), out=array)


def apply_to_unions(b: Builder, op: Any, values: list[Value]) -> Value | None:
    """Apply an operator to numbers of several types without a branch, or else return None.

    Python's 64-bit numbers compute as NumPy's do, so only the result's tag depends on theirs.
    """
    ufunc, values = OF_OPERATOR[op], list(map(runtime, values))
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


def _define_ufunc(ufunc: Any) -> None:
    @operation(ufunc)
    def compute(b: Builder, *operands: Value, out: Value = NONE) -> Value:
        if len(operands) != ufunc.nin:
            raise Unsupported(f"give np.{ufunc.__name__} its output as out=")
        return call_ufunc(b, ufunc, *map(scalars.as_number, operands), out=out)


for _ufunc in scalars.UFUNCS:
    _define_ufunc(_ufunc)
