"""Copying numbers into an array, and converting them as NumPy does."""

import math
import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import arrays, callbacks, floating_errors, scalars, views
from gymcore_compiler.frontend.operations.arrays import View, each_place, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, runtime
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import Array, Scalar, Union


def as_item(b: Builder, value: Value, dtype: np.dtype[Any]) -> Value:
    """Return what `array[index] = value` would store.

    NumPy refuses a number that does not fit, unless it is its own and the dtype is unsigned.
    """
    kind, target = value.type, types.scalar_of(dtype)
    if isinstance(kind, Union):
        is_alike = dtype.kind != "u" and all(isinstance(each, Scalar) for each in kind.variants)
        if not is_alike:
            return b.each_variant(value, lambda each: as_item(b, each, dtype))
    if isinstance(kind, Array):
        return scalars.cast(b, arrays.number_of(b, value), target)
    if value == NONE and dtype.kind in "fb":
        value = const(math.nan if dtype.kind == "f" else False)
    is_numpys = isinstance(kind.cls, type) and issubclass(kind.cls, np.generic)
    return scalars.cast(b, value, target, dtype.kind == "i" or not is_numpys)


def copy_items(b: Builder, target: View, source: Value) -> Value:
    """Cast a number or an array into an array that it does not overlap."""

    def body(b: Builder, into: Value, source: Value) -> Value:
        target = View.of(into)
        view = View.of(source) if isinstance(source.type, Array) else None

        def loop(shape: list[Any], *strides: list[Any]) -> Value:
            with each_place(b, shape, *strides, is_parallel=True) as at:
                target.store(b, at[0], source if view is None else view.load(b, at[1]))
            return NONE

        strides = [target.strides, *([views.stretch(b, view, target.shape)] if view else [])]
        is_flat = len(target.shape) > 1 and scalars.both(
            *(target._replace(strides=each).is_contiguous(b) for each in strides)
        )
        with floating_errors.reported_once(b):
            b.choose(
                is_flat,
                lambda: loop([product(b, *target.shape)], *[[1]] * len(strides)),
                lambda: loop(target.shape, *strides),
            )
        return NONE

    source = runtime(arrays.number_of(b, source))
    return b.outline(copy_items, [target.value(), source], body, f"copy_as_{target.dtype}")


def apart_from(b: Builder, source: Value, target: View) -> Value:
    """Return an array, or a copy of it if writing to the target might change it."""
    view = View.of(source)._replace(is_read_only=False)
    overlaps = view.may_overlap(target)
    return b.choose(overlaps, lambda: copy_of(b, source, const(view.dtype)), view.value)


def _overtakes(source: View, target: View) -> Condition:
    """Return a condition that holds if NumPy may read items that it has already written.

    It does not copy an overlapping source first if the target is a row that runs the same way.
    """
    if len(target.shape) != 1:
        return False
    step, own = source.strides[-1], target.strides[0]
    is_uneven = source.dtype != target.dtype or (
        step != own and ir.not_equal(step, own) & ir.greater(ir.multiply(step, own), 0)
    )
    condition = scalars.both(is_uneven, source.may_overlap(target))
    return condition is not False and ir.rarely(condition)


@operation()
def assign(b: Builder, array: Value, source: Value) -> Value:
    """Cast one of NumPy's numbers, or an array, into an array."""
    (target := View.of(array)).require_writable(b)
    source = arrays.number_of(b, source)
    if isinstance(source.type, Array):
        # `array[key] += 1` ends by assigning a view to itself.
        is_alike = (source.type.dtype, len(source.words)) == (target.dtype, len(array.words))
        is_same = is_alike and scalars.all_equal(source.words[:-1], array.words[:-1])
        view = View.of(source)._replace(tables=frozenset())  # which is only read
        given = None, operator.setitem, array, ..., view.value()
        b.branch(
            [
                (is_same, lambda: NONE),
                (_overtakes(view, target), lambda: b.call(callbacks.in_numpy_like, *given)),
                (True, lambda: copy_items(b, target, apart_from(b, source, target))),
            ]
        )
    else:
        copy_items(b, target, scalars.cast(b, source, types.scalar_of(target.dtype)))
    return NONE


@operation()
def fill_new(b: Builder, array: Value, source: Value) -> Value:
    """Do `assign` for an array that has just been made, and return that."""
    copy_items(b, View.of(array), source)
    return array


@operation()
def copy_of(b: Builder, array: Value, dtype: Value) -> Value:
    """Return a copy of an array whose axes lie in the same order."""

    def body(b: Builder, array: Value) -> Value:
        result: Value = fill_new(b, arrays.empty_like(b, array, dtype), array)
        return result

    return b.outline((copy_of, dtype.type), [array], body, "copy")


@operation()
def copy_in_c_order(b: Builder, array: Value) -> Value:
    """Do `array.copy()`."""
    view = View.of(array)
    copy_items(b, result := arrays.allocate(b, view.dtype, view.shape), array)
    return result.value()
