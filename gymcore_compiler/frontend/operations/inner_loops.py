"""Running NumPy's own inner loops over arrays.

A loop picks its way, and so its last bits, by the steps that it is given. Where those would depend
on how NumPy buffers its operands, the whole call goes to NumPy.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import broadcasting, callbacks, floating_errors, scalars
from gymcore_compiler.frontend.operations.arrays import View, allocate, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, known, pack, runtime, unpack
from gymcore_compiler.runtime import numpy_loops
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.types import BOOL, INT, Array


def _same(b: Builder, item: Value) -> Value:
    return item


def _copy(b: Builder, source: Value, target: Value) -> Value:
    return broadcasting.elementwise(b, "convert", _same, [source], target, may_overlap=False)


def apply_loop(
    b: Builder, ufunc: Any, dtypes: tuple[Any, ...], operands: Sequence[Value], out: Value
) -> Value:
    """Apply a ufunc to arrays, and to numbers that have their `dtypes` already."""
    if out != NONE and out.type.dtype != dtypes[-1]:
        (target := View.of(out)).require_writable(b)
        exact = allocate(b, dtypes[-1], target.shape).value()
        return _copy(b, apply_loop(b, ufunc, dtypes, operands, exact), out)

    def body(b: Builder, out: Value, *operands: Value) -> Value:
        given = {i: View.of(x) for i, x in enumerate(operands) if isinstance(x.type, Array)}
        if out == NONE:
            like = list(given.values())
            target = allocate(b, dtypes[-1], broadcasting.common_shape(b, like), like)
        else:
            (target := View.of(out)).require_writable(b)
        views = {i: broadcasting.broadcast(b, view, target.shape) for i, view in given.items()}
        odd = _odd_steps(b, ufunc, views, target)
        # NumPy passes on the step of a single item, and a loop may go by its sign.
        odd += [ir.less(x.strides[0], 0) for x in given.values() if x.shape == [1]]
        if out != NONE:
            odd += [broadcasting.overlaps_partly(b, each, target) for each in given.values()]
            is_row = len(target.shape) == 1
            is_plain = ir.greater(target.strides[0], 0) if is_row else target.is_contiguous(b)
            odd += [scalars.negate(is_plain)]

        def in_python() -> Value:
            call = pack([ufunc, target.value(), *operands], Call(numpy_loops.call_ufunc))
            callbacks.call_python(b, call, INT)
            return NONE

        def directly() -> Value:
            rows = [
                _row(b, views[i], dtype, target) if i in views else _repeated(b, each)
                for i, (each, dtype) in enumerate(zip(operands, dtypes, strict=False))
            ]
            rows += [_row(b, target, target.dtype, target)]
            loop, size = (
                numpy_loops.on_arrays(ufunc, dtypes, 1, len(rows)),
                product(b, *target.shape),
            )
            b.charge(size, 16)
            with b.when(size):
                call = loop(*(x for x, _ in rows), size, *(step for _, step in rows))
                errors = _run(b, call, may_repeat=out == NONE).word
                floating_errors.note(b, ufunc.__name__, ir.not_equal(errors, 0), errors)
            return NONE

        b.choose(
            ir.rarely(functools.reduce(ir.bitwise_or, odd, 0)) if odd else False,
            in_python,
            directly,
        )
        return target.value() if out == NONE else NONE

    result = b.outline((apply_loop, ufunc, dtypes), [out, *operands], body, ufunc.__name__)
    return result if out == NONE else out


def _run(b: Builder, call: Any, may_repeat: bool) -> Value:
    """Call a loop, and return its errors. Reading the flags takes as long as a short loop."""

    def with_clear_flags() -> Value:
        b.code += [ir.take_errors(), call]
        return b.scalar(INT, ir.take_errors())

    if not may_repeat:
        return with_clear_flags()
    b.emit(call)
    return b.choose(ir.rarely(ir.take_errors()), with_clear_flags, lambda: Value(INT, (0,)))


def _odd_steps(b: Builder, ufunc: Any, views: dict[int, View], target: View) -> list[Condition]:
    # The loop of `power` has short cuts for an exponent whose step is 0.
    exponent = views.get(1) if ufunc is np.power else None
    odd = [ir.equal(product(b, *target.shape), 1)] if exponent else []
    if len(target.shape) < 2:
        return odd
    odd += [ir.less(stride, 0) for view in views.values() for stride in view.strides]
    if exponent:
        axes = zip(target.shape, target.strides, exponent.strides, strict=True)
        odd += [ir.greater(n, 1) & ir.equal(own, 1) & ir.equal(step, 0) for n, own, step in axes]
    return odd


def _repeated(b: Builder, number: Value) -> tuple[Any, Any]:
    cell = allocate(b, number.type.dtype, [1])
    cell.store(b, 0, number)
    return cell.address, 0


def _row(b: Builder, view: View, dtype: Any, target: View) -> tuple[Any, Any]:
    """Return where an operand's items begin in the order of the target's, and their step."""
    if len(view.shape) == 1 and view.dtype == dtype:
        return view.address, product(b, view.strides[0], dtype.itemsize)

    def copied() -> Value:
        copy = allocate(b, dtype, view.shape)
        copy = copy._replace(strides=target.strides) if len(view.shape) > 1 else copy
        _copy(b, view.value(), copy.value())
        return b.scalar(INT, copy.address)

    is_ready = view.dtype == dtype and view.has_strides(target.strides)
    address = b.choose(is_ready, lambda: b.scalar(INT, view.address), copied).word
    if len(view.shape) == 1:
        return address, ir.select(view.strides[0], dtype.itemsize, 0)
    return address, dtype.itemsize


@operation()
def runs_forward(b: Builder, array: Value) -> Value:
    """Tell whether all of an array's strides are positive."""
    return b.scalar(BOOL, scalars.both(*(ir.greater(x, 0) for x in View.of(array).strides)))


@operation()
def run_core_loop(b: Builder, ufunc: Value, lengths: Value, *operands: Value) -> Value:
    """Run a generalised ufunc's loop once, and return the floating-point errors that it has met.

    Each array, of which the last is the result, has just its core axes, or one item if it has none.
    """
    views, sizes = list(map(View.of, operands)), [each.word for each in unpack(runtime(lengths))]
    cores = known(ufunc).signature.replace("->", ",")[1:-1].split("),(")
    steps = [
        ir.select(ir.equal(length, 1), 0, product(b, stride, view.dtype.itemsize))
        for view, core in zip(views, cores, strict=True)
        for length, stride in zip(view.shape, view.strides, strict=True)
        if core
    ]
    steps, dtypes = [0] * len(views) + steps, tuple(each.dtype for each in views)
    if not numpy_loops.has_loop(known(ufunc), dtypes):  # as when the variants of unions are mixed
        raise WrongType(f"{known(ufunc).__name__} has no loop for these dtypes")
    b.charge(product(b, *sizes), 1)
    loop = numpy_loops.on_arrays(known(ufunc), dtypes, 1 + len(sizes), len(steps))
    call = loop(*(each.address for each in views), 1, *sizes, *steps)
    if dtypes[0].kind == "f":
        return _run(b, call, may_repeat=True)
    b.emit(call)
    return Value(INT, (0,))
