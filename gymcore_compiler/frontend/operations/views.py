"""Views of an array in another shape, or with other strides."""

from typing import Any

from numpy.exceptions import AxisError

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, scalars
from gymcore_compiler.frontend.operations.arrays import View, c_strides, product
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, is_size, pack, unpack
from gymcore_compiler.runtime import memory
from gymcore_compiler.runtime.types import BOOL, Array


@operation()
def is_contiguous(b: Builder, array: Value) -> Value:
    """Tell whether an array's items lie one after another."""
    return b.scalar(BOOL, View.of(array).is_contiguous(b))


@operation()
def may_overlap(b: Builder, array: Value, other: Value) -> Value:
    """Tell whether a value is an array that may share memory with the first."""
    is_array = isinstance(other.type, Array)
    return b.scalar(BOOL, is_array and View.of(array).may_overlap(View.of(other)))


@operation()
def has_empty_block(b: Builder, array: Value) -> Value:
    """Tell whether an array is one that compiled code has made without items, or a view of such."""
    block = View.of(array).block
    return b.choose(
        ir.greater(block, memory.READ_ONLY),
        lambda: b.scalar(BOOL, ir.equal(ir.load(block, memory.SIZE), 0)),
        lambda: b.scalar(BOOL, False),
    )


@operation()
def is_fortran(b: Builder, array: Value) -> Value:
    """Tell whether an array's items lie one after another in Fortran's order, and not in C's."""
    view = View.of(array)
    if len(view.shape) < 2:
        return const(False)
    is_reversed = view.has_strides(c_strides(b, view.shape[::-1])[::-1])
    return b.scalar(BOOL, scalars.both(is_reversed, scalars.negate(view.is_contiguous(b))))


@operation()
def with_shape(b: Builder, array: Value, shape: Value) -> Value:
    """View a contiguous array in another shape. One length may be negative."""
    view, given = View.of(array).moved(b, 0), arrays.read_lengths(b, shape)
    size = product(b, *view.shape)
    lengths = [size] if given == [-1] else _fit(b, given, size, view.dtype.itemsize)
    return view._replace(shape=lengths, strides=c_strides(b, lengths)).value()


@operation()
def try_shape(b: Builder, array: Value, shape: Value) -> Value:
    """Return whether any array can be viewed in a shape, and a view that is sound only if so.

    Its items are in runs that are evenly spaced. No new axis may reach from one into the next.
    """
    old, new = View.of(array), View.of(with_shape(b, array, shape))
    strides, conditions, inside, expected = new.strides, [], 1, 1
    for length, stride in zip(old.shape[::-1], old.strides[::-1], strict=True):
        begins_run = b.let(ir.not_equal(length, 1) & ir.not_equal(stride, expected))
        is_inside_axis = scalars.both(*(ir.not_equal(each, inside) for each in new.strides))
        conditions.append(scalars.negate(scalars.both(begins_run, is_inside_axis)))
        strides = [
            b.let(
                ir.select(
                    begins_run & ir.greater_equal(n, inside), ir.quotient(n, inside) * stride, s
                )
            )
            for n, s in zip(new.strides, strides, strict=True)
        ]
        expected = b.let(ir.select(ir.equal(length, 1), expected, product(b, stride, length)))
        inside = product(b, inside, length)
    return pack([b.scalar(BOOL, scalars.both(*conditions)), new._replace(strides=strides).value()])


def _fit(b: Builder, given: list[Any], size: Any, itemsize: int) -> list[Any]:
    """Return the lengths with what is left of `size` for a negative one, or raise."""

    def either(length: Any, otherwise: Any) -> Any:
        if isinstance(length, int):
            return length if length >= 0 else otherwise
        return b.let(ir.select(ir.less(length, 0), otherwise, length))

    stated = [either(each, 1) for each in given]
    arrays.check_size(b, stated, itemsize)
    count = sum(int(n < 0) if isinstance(n, int) else ir.less(n, 0) for n in given)
    total, rest = product(b, *stated), size
    if count != 0:
        is_sound = ir.equal(count, 0) | (ir.equal(count, 1) & ir.not_equal(total, 0))
        b.check(is_sound, ValueError, "cannot tell the unknown length of a new shape")
        is_known = is_size(size) and is_size(total) and total
        rest = size // total if is_known else b.let(ir.quotient(size, total))
    lengths = [either(each, rest) for each in given]
    b.check(ir.equal(product(b, *lengths), size), ValueError, "cannot reshape")
    return lengths


@operation()
def permute(b: Builder, array: Value, axes: Value) -> Value:
    """View an array with its axes in another order. Raise unless a tuple has each of them once."""
    view, order = View.of(array).moved(b, 0), list[Any]()
    count = len(view.shape)
    b.check(len(axes.type.items) == count, ValueError, "axes don't match the array")
    for axis in (scalars.index_word(b, each) for each in unpack(axes)):
        if isinstance(axis, int):
            b.check(-count <= axis < count, AxisError, "an axis is out of bounds")
            order.append(axis % count)
        else:
            b.check(
                ir.less_unsigned(axis + count, 2 * count), AxisError, "an axis is out of bounds"
            )
            order.append(b.let(ir.select(ir.less(axis, 0), axis + count, axis)))
        for other in order[:-1]:
            is_new = other != order[-1] and ir.not_equal(other, order[-1])
            b.check(is_new, ValueError, "repeated axis")

    def pick(words: list[Any], axis: Any) -> Any:
        if isinstance(axis, int):
            return words[axis]
        word = words[-1]
        for index, each in enumerate(words[:-1]):
            word = b.let(ir.select(ir.equal(axis, index), each, word))
        return word

    shape, strides = ([pick(w, axis) for axis in order] for w in (view.shape, view.strides))
    return view._replace(shape=shape, strides=strides).value()


def stretch(b: Builder, view: View, shape: list[Any], error: Any = ValueError) -> list[Any]:
    """Return the strides with which an array is read in a shape, or raise.

    Any axes that it has more must have the length 1.
    """
    extra, strides = len(view.shape) - len(shape), []
    axes = zip([1] * -extra + view.shape, [0] * -extra + view.strides, strict=True)
    for (length, stride), wanted in zip(axes, [1] * extra + shape, strict=True):
        if length not in (1, wanted):
            is_same = ir.equal(length, wanted)
            b.check(is_same | ir.equal(length, 1), error, "shapes do not broadcast")
            stride = stride if is_size(length) else b.let(ir.select(is_same, stride, 0))
        strides.append(0 if length == 1 else stride)
    return strides[max(extra, 0) :]


@operation()
def broadcast(b: Builder, array: Value, shape: Value) -> Value:
    """Do `np.broadcast_to` for an array."""
    view = View.of(array).moved(b, 0)
    lengths = arrays.read_shape(b, shape, view.dtype.itemsize)
    b.check(len(view.shape) <= len(lengths), ValueError, "the array has more axes than the shape")
    return view._replace(
        shape=lengths, strides=stretch(b, view, lengths), is_read_only=True
    ).value()


@operation()
def read_only(b: Builder, array: Value) -> Value:
    """Return a view of a whole array that cannot be written to."""
    return View.of(array).moved(b, 0)._replace(is_read_only=True).value()
