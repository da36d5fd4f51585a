"""Reading and writing the items of arrays, and the bounds of slices."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import (
    arrays,
    assignment,
    callbacks,
    effects,
    iteration,
    scalars,
    selection,
)
from gymcore_compiler.frontend.operations.array_likes import as_numpy, depth_of, fill_from
from gymcore_compiler.frontend.operations.arrays import View, product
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
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import INT, Array, Const, Reference, Union

_EVERYTHING, _GAP = const(slice(None)), const(...)
_NOT_INTEGERS = "an index must have integers or bools"


@operation()
def slice_range(b: Builder, bounds: Value, length: Value) -> Value:
    """Return the first index, the step and the number of items of a slice."""
    with effects.forbidden(b):  # as the length has been read
        start, stop, step = (x if x == NONE else scalars.index(b, x) for x in unpack(bounds))
    if MISSING not in (facts := list(map(known, (length, start, stop, step)))) and facts[3] != 0:
        chosen = range(facts[0])[slice(*facts[1:])]
        return pack([chosen.start, chosen.step, len(chosen)])
    size = runtime(length).word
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


def _is_integer(kind: Any) -> bool:
    return forms.accepts(forms.Integer, kind)


def _may_be_array_like(kind: Any) -> bool:
    """Tell whether NumPy might make an array of an object, in a way that compiled code does not."""
    is_plain = kind.cls in (str, dict, *types.SEQUENCES) or forms.accepts(forms.ArrayLike, kind)
    return not is_plain and types.defines(kind.cls, "__array__", "__getitem__")


def _has_bool(key: Value) -> bool:
    """Tell whether an index has a single bool, which adds an axis."""
    kinds = [types.widened(each.type) for each in (unpack(key) if is_tuple(key) else [key])]
    return any(getattr(x, "dtype", None) == np.bool_ and not depth_of(x) for x in kinds)


def _with_key(b: Builder, view: View, key: Value, use: Callable[[list[Value]], Value]) -> Value:
    """Return `use(parts)`, where a part is an integer, a slice, an array, None or `...`."""
    if key.type.cls is tuple and not is_tuple(key):
        length, rank = runtime(b.call(len, key)).word, len(view.shape)
        # Only these each use up an axis, so that more of them are surely an error.
        items = types.variants_of(key.type.fields.get(types.ITEM, types.NEVER))
        fits = (
            ir.greater_equal if all(_is_integer(x) or x.cls is slice for x in items) else ir.equal
        )
        b.require(fits(length, rank), "a tuple of unknown length must have an item for each axis")
        b.check(ir.equal(length, rank), IndexError, "too many indices for the array")
        key = pack(iteration.split(b, key, rank, None))

    def go_on(done: list[Value], rest: list[Value]) -> Value:
        if not rest:
            return use(done)
        part = _read_part(b, rest[0])
        return b.each_variant(part, lambda each: go_on([*done, each], rest[1:]))

    return go_on([], unpack(key) if is_tuple(key) else [key])


def _read_part(b: Builder, part: Value) -> Value:
    kind = part.type
    if _is_integer(kind):
        return b.call(operator.index, part)
    if isinstance(kind, Union):

        def read(each: Value) -> Value:
            b.require(each != NONE, "an index that is an integer at other times must not be None")
            return _read_part(b, each)

        return b.each_variant(part, read)
    if kind.cls is slice or part in (NONE, _GAP):
        return part
    b.require(not _has_bool(pack([part])), "an index must not be a bool only at times")
    if _may_be_array_like(kind):
        raise Unsupported(f"compiled code cannot index an array with {types.describe_type(kind)}")
    b.check(forms.accepts(forms.Nested, kind) or isinstance(kind, Array), IndexError, _NOT_INTEGERS)
    if isinstance(kind, Array):
        b.check(kind.dtype.kind != "f", IndexError, _NOT_INTEGERS)
        return part
    if depth_of(kind) > 1 and not is_tuple(part):
        b.require(scalars.truth(b, part), "a list of rows that is an index must not be empty")

    def convert(array: Value) -> Value:
        if array.type.dtype.kind != "f":
            return array
        b.check(ir.equal(product(b, *View.of(array).shape), 0), IndexError, _NOT_INTEGERS)
        return b.call(as_numpy, array, int)

    return b.each_variant(b.call(as_numpy, part), convert)


def _rank_of_mask(part: Value) -> int:
    return len(part.type.shape) if isinstance(part.type, Array) and part.type.dtype == bool else 0


def _expand(b: Builder, view: View, parts: list[Value]) -> list[Value]:
    """Return an integer, a slice or an integer array for each axis. None and `...` use none."""
    used = sum(_rank_of_mask(each) or each not in (NONE, _GAP) for each in parts)
    b.check(parts.count(_GAP) < 2, IndexError, "an index can have only one ellipsis")
    b.check(used <= len(view.shape), IndexError, "too many indices for the array")
    gap = parts.index(_GAP) if _GAP in parts else len(parts)
    expanded: list[Value] = []
    for part in (*parts[:gap], *[_EVERYTHING] * (len(view.shape) - used), *parts[gap:]):
        if not _rank_of_mask(part):
            expanded.append(arrays.number_of(b, part))
            continue
        lengths = view.shape[sum(each not in (NONE, _GAP) for each in expanded) :]
        for own, wanted in zip(View.of(part).shape, lengths, strict=False):
            fits = ir.equal(own, wanted) | ir.equal(own, 0)
            b.check(fits, IndexError, "the mask's shape is not the array's")
        expanded += unpack(b.call(np.nonzero, part))
    return expanded


def _basic(b: Builder, view: View, parts: list[Value]) -> tuple[View, Any]:
    """Return the axes that are left by integers and slices, and how far on their first item is."""
    axes, shape, strides, terms = iter(zip(view.shape, view.strides, strict=True)), [], [], []
    for part in (each for each in parts if each != _GAP):
        length, stride = (1, 0) if part == NONE else next(axes)
        if part.type.cls is slice:
            bounds = unpack(slice_range(b, part, arrays.integer(length)))
            first, step, length = (runtime(each).word for each in bounds)
            terms.append(product(b, first, stride))
            if not (isinstance(step, int) and abs(step) < 2**16):  # so that no stride overflows
                step = b.let(ir.select(ir.greater(length, 1), step, 1))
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


def _select(b: Builder, view: View, parts: list[Value]) -> selection.Selection:
    """Return what an index with arrays chooses."""
    places = [k for k, x in enumerate(parts) if x not in (NONE, _GAP) and x.type.cls is not slice]
    kept = [_EVERYTHING if isinstance(each.type, Array) else each for each in parts]
    view, position = _basic(b, view, kept)
    left = [x for x in parts if x == NONE or x.type.cls is slice or isinstance(x.type, Array)]
    indices = {axis: x for axis, x in enumerate(left) if isinstance(x.type, Array)}
    # NumPy puts the chosen axes where they were if they are neighbours, and first otherwise.
    place = min(indices) if places[-1] - places[0] < len(places) else 0
    return selection.Selection(view.moved(b, position), indices, place)


def _has_array(parts: list[Value]) -> bool:
    return any(isinstance(each.type, Array) for each in parts)


def get_from_flat(owner: Any, key: Any) -> Any:
    """Do `owner[key]` for an array's `flat`. The library implements it."""


def set_in_flat(owner: Any, key: Any, value: Any) -> None:
    """Do `owner[key] = value` for an array's `flat`. The library implements it."""


def get_from_array(b: Builder, array: Value, key: Value) -> Value:
    """Do `array[key]`, also for its `flat`."""
    if array.type.cls is np.flatiter:
        return b.call(get_from_flat, array, key)
    whole = View.of(array)
    if _has_bool(key):
        why = "an index has a bool, which adds an axis"
        return callbacks.hand_over(b, why, operator.getitem, [array, key], {})

    def read(given: list[Value]) -> Value:
        if _has_array(parts := _expand(b, whole, given)):
            return _select(b, whole, parts).gather(b)
        view, position = _basic(b, whole, parts)
        if not (view.shape or _GAP in parts):
            return view.load(b, position)
        result = view.moved(b, position).value()
        return b.call(assignment.copy_of, result, view.dtype) if _has_array(given) else result

    return _with_key(b, whole, key, read)


def _converts_itself(kind: Any) -> bool:
    has_method = types.defines(kind.cls, "__float__", "__int__", "__index__")
    return isinstance(kind, Reference) and has_method and not _may_be_array_like(kind)


def _is_item(kind: Any) -> bool:
    """Tell whether all of a type's values are single numbers, or may convert themselves to one."""
    return all(
        _converts_itself(each)
        or (isinstance(each, Array) and not each.shape)
        or forms.accepts(forms.Number | None, each)
        for each in types.variants_of(kind)
    )


def set_in_array(b: Builder, array: Value, key: Value, value: Value) -> Value:
    """Do `array[key] = value`, also for its `flat`."""
    if array.type.cls is np.flatiter:
        return b.call(set_in_flat, array, key, value)
    if isinstance(value.type, Union) and not _is_item(value.type):
        return b.each_variant(value, lambda each: set_in_array(b, array, key, each))
    (whole := View.of(array)).require_writable(b)

    def in_python() -> Value:
        return b.call(callbacks.in_numpy_like, None, operator.setitem, array, key, value)

    def write(given: list[Value]) -> Value:
        parts, rank = _expand(b, whole, given), depth_of(value.type)
        if _has_array(parts):
            is_mask = len(given) == 1 and _rank_of_mask(given[0]) == len(whole.shape)
            b.check(rank < 2 or not is_mask, TypeError, "a mask takes values of one axis at most")
            return b.choose(
                is_mask and _changes_mask(b, whole, View.of(given[0])),
                in_python,
                lambda: b.each_variant(
                    _converted(b, value, whole.dtype),
                    lambda each: _select(b, whole, parts).scatter(b, each, in_python),
                ),
            )
        view, position = _basic(b, whole, parts)
        if not view.shape and _is_item(value.type):
            view.store(b, position, assignment.as_item(b, value, view.dtype))
            return NONE
        if not view.shape or (rank > len(view.shape) and not isinstance(value.type, Array)):
            return in_python()  # which mostly raises
        return _assign(b, view.moved(b, position), value)

    if _has_bool(key) or not (_is_item(value.type) or forms.accepts(forms.ArrayLike, value.type)):
        return in_python()
    return _with_key(b, whole, key, write)


def _changes_mask(b: Builder, target: View, mask: View) -> Condition:
    """Return a condition that holds if NumPy may write to a part of the mask before reading it."""
    if target.dtype.itemsize > 1:
        return False
    places = ([each.address, *each.strides] for each in (target, mask))
    if (overlaps := mask.may_overlap(target)) is False:
        return False
    condition = scalars.both(overlaps, scalars.negate(scalars.all_equal(*places)))
    return condition is not False and ir.rarely(condition)


def _assign(b: Builder, view: View, value: Value) -> Value:
    """Do `view[...] = value`."""
    if _is_item(value.type):
        return b.call(assignment.assign, view.value(), assignment.as_item(b, value, view.dtype))
    if isinstance(value.type, Array):
        return b.call(assignment.assign, view.value(), value)
    # NumPy writes a sequence that fits part by part, also if later ones are views of the target,
    # and until one of them is an error.
    length = runtime(b.call(len, value)).word
    fits = len(view.shape) == depth_of(value.type) == 1 and (
        length == view.shape[0] or ir.equal(length, view.shape[0])
    )
    if len(view.shape) == depth_of(value.type) > 1:
        shape = b.call(np.shape, value)
        fits = scalars.truth(b, b.call(operator.eq, shape, pack(map(arrays.integer, view.shape))))
    return b.choose(
        fits,
        lambda: fill_from(b, view, value, may_overlap=True),
        lambda: b.call(assignment.assign, view.value(), _converted(b, value, view.dtype)),
    )


def _converted(b: Builder, value: Value, dtype: np.dtype[Any]) -> Value:
    """Do `as_numpy(value, dtype)` for what is about to be stored."""
    if isinstance(value.type, Union):
        return b.each_variant(value, lambda each: _converted(b, each, dtype))
    if _is_item(value.type) and not is_number(value):
        return assignment.as_item(b, value, dtype)
    if depth_of(value.type) > 1 and isinstance(value.type, Reference):
        return b.choose(
            scalars.truth(b, value),
            lambda: b.call(as_numpy, value, dtype),
            lambda: b.call(np.empty, 0, dtype),
        )
    return b.call(as_numpy, value, dtype)
