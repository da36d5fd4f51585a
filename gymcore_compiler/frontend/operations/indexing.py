"""Reading and writing the items of arrays, and the bounds of slices."""

import functools
import operator
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    arrays,
    iteration,
    scalars,
)
from gymcore_compiler.frontend.operations.arrays import View, product
from gymcore_compiler.frontend.operations.broadcasting import elementwise
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_size,
    is_tuple,
    known,
    pack,
    runtime,
    unpack,
)
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import INT, Array, Const, Union

_EVERYTHING = const(slice(None))


@operation()
def slice_range(b: Builder, bounds: Value, length: Value) -> Value:
    """Return the first index, the step and the number of items of a slice."""
    if known(bounds) is not MISSING and known(length) is not MISSING:
        chosen = range(known(length))[known(bounds)]
        return pack([chosen.start, chosen.step, len(chosen)])
    (start, stop, step), size = unpack(bounds), runtime(length).word
    stride = 1 if step == NONE else runtime(step).word
    is_backward = isinstance(step.type, Const) and step != NONE and step.type.value < 0
    if step != NONE and not isinstance(step.type, Const):
        b.check(ir.not_equal(stride, 0), ValueError, "a slice's step cannot be zero")
        back, forth = (
            functools.partial(_slice_range, b, start, stop, stride, size, x) for x in (True, False)
        )
        return b.choose(ir.less(stride, 0), back, forth)
    b.check(stride != 0, ValueError, "a slice's step cannot be zero")
    return _slice_range(b, start, stop, stride, size, is_backward)


def _slice_range(
    b: Builder, start: Value, stop: Value, stride: Any, size: Any, is_backward: bool
) -> Value:
    low, high = (-1, b.let(ir.subtract(size, 1))) if is_backward else (0, size)

    def clamp(bound: Value, default: Any) -> Any:
        if bound == NONE:
            return default
        word = runtime(bound).word
        if not is_size(word):
            word = b.let(ir.select(ir.less(word, 0), word + size, word))
            word = b.let(ir.select(ir.less(word, low), low, word))
        return b.let(ir.select(ir.greater(word, high), high, word))

    first, last = (
        clamp(start, high if is_backward else low),
        clamp(stop, low if is_backward else high),
    )
    count = size
    if (start, stop) != (NONE, NONE) or stride not in (1, -1):
        span = b.let(ir.subtract(first, last) if is_backward else ir.subtract(last, first))
        rounded = (
            span if stride == 1 else ir.quotient(span - 1, -stride if is_backward else stride) + 1
        )
        count = b.let(ir.select(ir.greater(span, 0), rounded, 0))
    return pack([Value(INT, (first,)), Value(INT, (stride,)), arrays.integer(count)])


def _read_index(b: Builder, view: View, key: Value) -> list[Value]:
    """Return an integer, a slice or an integer array for each axis, and None for each new one."""
    if key.type.cls is tuple and not is_tuple(key):
        key = pack(iteration.split(b, key, len(view.shape), None))
    parts: list[Value] = []
    for part in unpack(key) if is_tuple(key) else [key]:
        if part.type.cls is slice or known(part) is None or known(part) is Ellipsis:
            parts.append(part)
        elif isinstance(part.type, Union | Const) or is_number(part):
            if part.type.cls is bool:
                raise Unsupported("a bool as an array's index adds an axis: use int()")
            parts.append(scalars.index(b, part))
        else:
            parts.append(b.call(np.asarray, part))
    used = [
        len(p.type.shape) if isinstance(p.type, Array) and p.type.dtype == bool else p != NONE
        for p in parts
        if known(p) is not Ellipsis
    ]
    b.check(sum(used) <= len(view.shape), IndexError, "too many indices for the array")
    gap = parts.index(const(...)) if const(...) in parts else len(parts)
    parts[gap : gap + 1] = [_EVERYTHING] * (len(view.shape) - sum(used))
    expanded: list[Value] = []
    for part in parts:
        if isinstance(part.type, Union) or (
            isinstance(part.type, Array) and part.type.dtype.kind == "f"
        ):
            raise WrongType("an array that is used as an index must have integers or bools")
        if isinstance(part.type, Array) and part.type.dtype == bool:
            lengths = view.shape[sum(each != NONE for each in expanded) :]
            same = scalars.all_equal(View.of(part).shape, lengths)
            b.check(same, IndexError, "the mask's shape is not the array's")
            expanded += unpack(b.call(np.nonzero, part))
        else:
            expanded.append(part)
    return expanded


def _basic(b: Builder, view: View, parts: list[Value]) -> tuple[View, Any]:
    """Return the axes that are left by integers and slices, and how far on their first item is."""
    axes, shape, strides, terms = iter(zip(view.shape, view.strides, strict=True)), [], [], []
    for part in parts:
        length, stride = (1, 0) if part == NONE else next(axes)
        if part.type.cls is slice:
            bounds = unpack(slice_range(b, part, arrays.integer(length)))
            first, step, length = (runtime(each).word for each in bounds)
            terms.append(product(b, first, stride))
            stride = product(b, step, stride)
        elif part != NONE:
            word = runtime(part).word
            if not (is_size(word) and is_size(length) and word < length):
                word = b.position(word, length)
            terms.append(product(b, word, stride))
            continue
        shape.append(length)
        strides.append(stride)
    return view._replace(shape=shape, strides=strides), sum(terms)


def _moved(b: Builder, view: View, position: Any) -> Value:
    return view._replace(offset=b.let(view.offset + position * view.dtype.itemsize)).value()


def _positions(b: Builder, view: View, parts: list[Value]) -> tuple[Value, Value]:
    """Return a view, and the position in it of each item that arrays of indices choose."""
    is_chosen = [part != NONE and part.type.cls is not slice for part in parts]
    kept = [_EVERYTHING if chosen else part for chosen, part in zip(is_chosen, parts, strict=True)]
    view = View.of(_moved(b, *_basic(b, view, kept)))
    axes = [axis for axis, chosen in enumerate(is_chosen) if chosen]
    others = [axis for axis, chosen in enumerate(is_chosen) if not chosen]

    def locate(b: Builder, *given: Value) -> Value:
        words = iter(each.word for each in given)
        axes = zip(words, words, words, strict=True)
        return b.scalar(INT, sum(b.position(i, n) * s for i, n, s in axes))

    facts = [(parts[a], Value(INT, (view.shape[a],)), Value(INT, (view.strides[a],))) for a in axes]
    positions = elementwise(b, "locate", locate, [each for fact in facts for each in fact])
    # NumPy puts the chosen axes where they were if they are neighbours, and first otherwise.
    depth, before = len(positions.type.shape), axes[0] if axes[-1] - axes[0] < len(axes) else 0
    positions = b.call(operator.getitem, positions, pack([..., *[None] * (len(others) - before)]))
    for order, axis in enumerate(others):
        steps = b.call(
            operator.mul,
            b.call(np.arange, Value(INT, (view.shape[axis],))),
            Value(INT, (view.strides[axis],)),
        )
        after = len(others) - order - 1 + depth * (order < before)
        positions = b.call(
            operator.add, positions, b.call(operator.getitem, steps, pack([..., *[None] * after]))
        )
    return view.value(), positions


def _as_numbers(array: Value) -> list[Value]:
    return [Value(INT, (word,)) for word in array.words[:2]]


def get_from_array(b: Builder, array: Value, key: Value) -> Value:
    """Do `array[key]`."""
    view = View.of(array)
    parts = _read_index(b, view, key)
    if not any(isinstance(part.type, Array) for part in parts):
        view, position = _basic(b, view, parts)
        return _moved(b, view, position) if view.shape else view.load(b, position)

    def gather(b: Builder, position: Value, block: Value, offset: Value) -> Value:
        return view._replace(block=block.word, offset=offset.word).load(b, position.word)

    array, positions = _positions(b, view, parts)
    return elementwise(b, ("gather", view.dtype), gather, [positions, *_as_numbers(array)])


def _store_item(b: Builder, view: View, position: Any, value: Value) -> Value:
    """NumPy refuses a number that does not fit, unless it is its own and the dtype is unsigned."""
    if view.dtype.kind == "u" and isinstance(value.type, Union):
        return b.each_variant(value, lambda each: _store_item(b, view, position, each))
    is_checked = view.dtype.kind != "u" or value.type.cls in (int, float)
    view.store(b, position, value, is_checked)
    return NONE


def set_in_array(b: Builder, array: Value, key: Value, value: Value) -> None:
    """Do `array[key] = value`."""
    view = View.of(array)
    view.require_writable(b)
    parts = _read_index(b, view, key)
    if not any(isinstance(part.type, Array) for part in parts):
        view, position = _basic(b, view, parts)
        if view.shape:
            b.call(np.copyto, _moved(b, view, position), value)
        else:
            _store_item(b, view, position, value)
        return

    def scatter(b: Builder, position: Value, item: Value, block: Value, offset: Value) -> Value:
        view._replace(block=block.word, offset=offset.word).store(b, position.word, item)
        return position

    array, positions = _positions(b, view, parts)
    operands = [positions, b.call(np.array, value, view.dtype), *_as_numbers(array)]
    elementwise(b, ("scatter", view.dtype), scatter, operands, positions)
