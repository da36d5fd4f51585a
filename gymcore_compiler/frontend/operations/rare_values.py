"""Telling the rare arguments of a reduction or a draw, and having NumPy make such a call."""

import itertools

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.callbacks import call_python
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, known, pack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import Call


@operation()
def in_numpy_as(b: Builder, like: Value, function: Value, *args: Value, **keywords: Value) -> Value:
    """Do `in_numpy` for a call whose result has the type of `like`, with its known lengths."""
    call = pack([*args, *keywords.values()], Call(known(function), tuple(keywords)))
    return call_python(b, call, types.widened(like.type))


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
