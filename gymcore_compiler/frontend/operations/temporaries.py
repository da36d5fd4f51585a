"""An operator of NumPy's writes its result into a large operand that nothing else refers to.

The result then lies in memory as that operand did, which shows if the other one lies otherwise.
"""

from functools import partial
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import arrays, assignment, scalars
from gymcore_compiler.frontend.operations.arrays import View, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, known
from gymcore_compiler.runtime import numpy_behaviour, types

_UNSURE = (
    "NumPy may reuse a large operand here, and keep its order in memory, which the other one does "
    "not have: call the ufunc, such as np.add"
)


def _may_be_large(kind: Any) -> bool:
    is_table = isinstance(kind, types.Array) and len(kind.shape) > 1
    return is_table and (None in kind.shape or len(kind.shape) > 4)


def may_matter(op: Any, *operands: Value) -> bool:
    """Tell whether the types leave it open that reusing an operand would change a result."""
    are_large = (any(map(_may_be_large, types.variants_of(x.type))) for x in operands)
    return op in numpy_behaviour.REUSING and all(are_large)


def apply(b: Builder, op: Any, operands: list[Value], are_new: tuple[bool | None, ...]) -> Value:
    """Apply an operator. Each operand is sure to be a temporary or not, or None leaves it open."""

    def body(b: Builder, result: Value, first: Value, second: Value) -> Value:
        kinds = result.type, first.type, second.type
        if not all(_may_be_large(x) and len(x.shape) == len(result.type.shape) for x in kinds):
            return result
        view, pair = View.of(result), (first, second)
        size = product(b, *view.shape, view.dtype.itemsize)
        is_large = ir.greater_equal(size, numpy_behaviour.LEAST_REUSED)
        is_due = scalars.both(is_large, scalars.all_equal(*(View.of(x).shape for x in pair)))
        dtypes, is_open = (first.type.dtype, second.type.dtype), False
        for side, (operand, is_new) in enumerate(zip(pair, are_new, strict=True)):
            if is_new is False or not numpy_behaviour.reuses_operand(op, dtypes, side):
                continue
            own = View.of(operand)
            owns_memory: Condition = True
            if is_new is None:  # a view has no memory of its own to give
                arrays.require_identity(b, operand)
                owns_memory = ir.less_equal(own.identity, 0)
                is_open = owns_memory | is_open
            if (is_alike := own.has_strides(view.strides)) is not True:
                differs = scalars.both(is_due, owns_memory, scalars.negate(is_alike))
                b.require(scalars.negate(scalars.both(differs, is_open)), _UNSURE)
                if is_new:
                    return b.choose(
                        ir.rarely(differs), partial(_like, b, view, own), lambda: result
                    )
            if is_new:
                break
        return result

    result = b.call(op, *operands)
    if not may_matter(op, result, *operands) or all(each is False for each in are_new):
        return result
    return b.distribute((apply, op, are_new), [result, *operands], body)


def _like(b: Builder, result: View, operand: View) -> Value:
    copy = arrays.allocate(b, result.dtype, result.shape)._replace(strides=operand.strides)
    return b.call(assignment.fill_new, copy.value(), result.value())


@operation(splits=False)
def apply_to_any(b: Builder, op: Value, /, *operands: Value) -> Value:
    """Apply an operator for a function in C, whose operands may be temporaries."""
    return apply(b, known(op), list(operands), (None, None))
