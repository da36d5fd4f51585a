"""One loop over the items of arrays that broadcast together."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import scalars
from gymcore_compiler.frontend.operations.arrays import View, allocate, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, is_size, runtime
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import Source
from gymcore_compiler.runtime.types import Array


@operation(splits=False)
def result_dtype(b: Builder, function: Value, *args: Value) -> Value:
    """Return the dtype of what a call would give, without making it."""
    with b.block():
        return const(b.call(function, *args).type.dtype)


@operation()
def map_items(b: Builder, function: Value, *operands: Value, out: Value = NONE) -> Value:
    """Call a function of single numbers for each item of arrays that broadcast together."""
    # The function goes as an operand, for the variables that it has captured.
    return elementwise(b, function.type, Builder.call, (function, *operands), out)


def elementwise(
    b: Builder,
    key: Hashable,
    compute: Callable[..., Value],
    operands: Sequence[Value],
    out: Value = NONE,
    may_overlap: bool = True,
) -> Value:
    """Return the array of `compute(builder, *items)`, which is `out` if there is one."""
    if out == NONE and not any(isinstance(each.type, Array) for each in operands):
        return compute(b, *operands)

    def body(b: Builder, out: Value, *operands: Value) -> Value:
        views = {i: View.of(x) for i, x in enumerate(operands) if isinstance(x.type, Array)}
        if out == NONE:
            items = [
                b.fresh(types.scalar_of(x.type.dtype)) if i in views else x
                for i, x in enumerate(operands)
            ]
            with b.block():
                dtype = types.widened(compute(b, *items).type).dtype
            like = list(views.values())
            target = allocate(b, dtype, _common_shape(b, like), like)
        else:
            (target := View.of(out)).require_writable(b)
            views = {
                i: _apart_from(b, view, target) if may_overlap else view
                for i, view in views.items()
            }

        def loop(shape: list[Any], strides: dict[Any, list[Any]]) -> Value:
            with ExitStack() as stack:
                counters = [stack.enter_context(b.count(0, length)) for length in shape]
                at = {
                    i: sum(n * s for n, s in zip(counters, each, strict=True) if s != 0)
                    for i, each in strides.items()
                }
                items = [
                    views[i].load(b, at[i]) if i in views else x for i, x in enumerate(operands)
                ]
                target.store(b, at[None], compute(b, *items))
            return NONE

        strides: dict[Any, list[Any]] = {
            i: _broadcast(b, view, target.shape) for i, view in views.items()
        }
        strides[None] = target.strides
        is_flat: Condition = False
        if len(target.shape) > 1 and all(len(v.shape) == len(target.shape) for v in views.values()):
            everything = (target._replace(strides=each) for each in strides.values())
            is_flat = scalars.both(*(view.is_contiguous(b) for view in everything))
        b.choose(
            is_flat,
            lambda: loop([product(b, *target.shape)], {i: [1] for i in strides}),
            lambda: loop(target.shape, strides),
        )
        return target.value() if out == NONE else NONE

    given = [each if isinstance(each.type, Array) else runtime(each) for each in operands]
    result = b.outline(key, [out, *given], body, _name_of(key))
    return result if out == NONE else out


def _name_of(key: Any) -> str:
    """Name a loop over items after its function, or for a lambda after the one around that."""
    if isinstance(key, types.Const):
        key = key.value
    elif isinstance(source := getattr(key, "cls", None), Source):
        key = source.function
    key = key[0] if type(key) is tuple else key
    name = key if isinstance(key, str) else getattr(key, "__name__", "each").strip("_")
    return f"copy_as_{name}" if isinstance(key, type) else name


def _common_shape(b: Builder, views: list[View]) -> list[Any]:
    shape = []
    for axis in range(-max(len(view.shape) for view in views), 0):
        lengths = [v.shape[axis] for v in views if len(v.shape) >= -axis and v.shape[axis] != 1]
        length, *others = sorted(lengths, key=is_size, reverse=True) or [1]
        for other in () if is_size(length) else others:
            length = b.let(ir.select(ir.equal(length, 1), other, length))
        shape.append(length)
    return shape


def _broadcast(b: Builder, view: View, shape: list[Any]) -> list[Any]:
    """Return the strides with which an array is read in this shape."""
    strides, extra = [], len(view.shape) - len(shape)
    for length, stride, wanted in zip(
        view.shape[::-1], view.strides[::-1], shape[::-1] + [1] * extra, strict=False
    ):
        if length not in (1, wanted):
            is_same = ir.equal(length, wanted)
            b.check(is_same | ir.equal(length, 1), ValueError, "shapes do not broadcast")
            stride = stride if is_size(length) else b.let(ir.select(is_same, stride, 0))
        strides.append(0 if length == 1 else stride)
    return (strides + [0] * -extra)[: len(shape)][::-1]


def _apart_from(b: Builder, view: View, target: View) -> View:
    """NumPy acts as if an input were copied first, where it overlaps the output."""
    is_same = len(view.shape) == len(target.shape) and scalars.all_equal(
        view.value().words, target.value().words
    )
    overlaps = scalars.both(ir.equal(view.block, target.block), scalars.negate(is_same))
    overlaps = view.dtype == target.dtype and overlaps
    return View.of(b.choose(overlaps, lambda: b.call(np.copy, view.value()), view.value))
