"""The order in which NumPy's loops take the axes of an array."""

import itertools

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime import types


@operation()
def is_in_c_order(b: Builder, array: Value) -> Value:
    """Tell whether NumPy's loops take an array's axes as they come, and not sorted by stride."""
    view = View.of(array)
    axes = [
        (n, b.let(ir.select(ir.less(s, 0), -s, s)))
        for n, s in zip(view.shape, view.strides, strict=True)
        if n != 1
    ]
    holds = (
        ir.greater_equal(outer, inner) | ir.equal(outer, 0) | ir.equal(m, 1) | ir.equal(n, 1)
        for (m, outer), (n, inner) in itertools.combinations(axes, 2)
    )
    return b.scalar(types.BOOL, scalars.both(*holds))
