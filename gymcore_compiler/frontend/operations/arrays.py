"""Making arrays, and views of them."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.exceptions import AxisError

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import memory_order, scalars
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_number,
    is_size,
    is_tuple,
    pack,
    require_known,
    runtime,
    unpack,
)
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.types import BOOL, INT, Array, known_shape

SHARED = (
    "compiled code cannot change what is global, read-only or shared between envs: "
    "give each env a copy"
)


class View(NamedTuple):
    """The words of an array, by name. A length that is known is a literal."""

    dtype: np.dtype[Any]
    block: Any
    offset: Any
    shape: list[Any]
    strides: list[Any]
    tables: frozenset[str] = frozenset()

    @classmethod
    def of(cls, array: Value) -> "View":
        """Take an array apart."""
        if not isinstance(kind := array.type, Array):
            raise WrongType(f"expected an array, found {types.describe_type(kind)}")
        block, offset, *rest = array.words
        shape = [word if n is None else n for n, word in zip(kind.shape, rest, strict=False)]
        return cls(kind.dtype, block, offset, shape, rest[len(shape) :], kind.tables)

    def value(self) -> Value:
        """Put it together again."""
        shape = known_shape(word if is_size(word) else None for word in self.shape)
        return Value(
            Array(self.dtype, shape, self.tables),
            (self.block, self.offset, *self.shape, *self.strides),
        )

    @property
    def address(self) -> Any:
        """The expression for its first item's address."""
        return self.block + self.offset

    def load(self, b: Builder, position: ir.Word) -> Value:
        """Read the item that lies this many items from the first."""
        code = ir.LOADS[self.dtype.str[1:]](self.address, position)
        return b.scalar(types.scalar_of(self.dtype), code)

    def store(self, b: Builder, position: ir.Word, value: Value, is_checked: bool = False) -> None:
        """Write an item."""
        word = scalars.cast(b, value, types.scalar_of(self.dtype), is_checked).word
        b.emit(ir.STORES[self.dtype.str[1:]](self.address, position, word))

    def require_writable(self, b: Builder) -> None:
        """Refuse to change an array that is not this env's own."""
        b.table.written_tables |= self.tables
        if self.block in b.global_words:
            raise Unsupported(SHARED)
        if self.block in b.new_blocks:  # a check in a loop would keep it from being vectorised
            return
        is_writable = ir.not_equal(self.block, memory.READ_ONLY)
        b.emit(ir.check(is_writable, b.program.error(ValueError, SHARED)))  # in any program

    def is_contiguous(self, b: Builder) -> Condition:
        """Return the condition that its items lie one after another, in C's order."""
        return self.has_strides(c_strides(b, self.shape))

    def has_strides(self, wanted: Iterable[ir.Word]) -> Condition:
        """Return the condition that it has these strides, on the axes where that matters."""
        axes = zip(self.shape, self.strides, wanted, strict=True)
        return scalars.both(
            *(ir.equal(s, w) | ir.equal(n, 1) for n, s, w in axes if s != w and n != 1)
        )


def product(b: Builder, *factors: Any) -> Any:
    """Return the word for a product of integers."""
    number = math.prod(each for each in factors if isinstance(each, int))
    others = [each for each in factors if not isinstance(each, int)]
    return b.let(math.prod(others, start=1) * number) if number else 0


def c_strides(b: Builder, shape: Sequence[ir.Word]) -> list[Any]:
    """Return the strides of a new array."""
    return [product(b, *shape[axis + 1 :]) for axis in range(len(shape))]


def integer(word: Any) -> Value:
    """Return a word as an integer, which is known if it is a small literal."""
    is_known = is_size(word) and known_shape([word]) != (None,)
    return const(word) if is_known else Value(INT, (word,))


def strides_like(
    b: Builder, shape: list[Any], like: Sequence[View], is_ufunc: bool = True
) -> list[Any]:
    """Return the strides of a ufunc's result, or else of a copy in NumPy's order "K"."""
    like = [each for each in like if sum(n != 1 for n in each.shape) > 1]
    is_plain = scalars.both(*(each.is_contiguous(b) for each in like))
    if len(shape) > memory_order.MOST_AXES:
        b.require(is_plain, "an array with so many axes must be in C's order in compiled code")
        is_plain = True

    def by_votes() -> Value:
        votes = (memory_order.votes_of(b, v.shape, v.strides, len(shape), is_ufunc) for v in like)
        joined = functools.reduce(ir.bitwise_or, votes)
        return integers(memory_order.strides_by(b, joined, shape, is_ufunc))

    return list(b.choose(is_plain, lambda: integers(c_strides(b, shape)), by_votes).words)


def integers(words: Iterable[Any]) -> Value:
    """Return words as a tuple of integers."""
    return pack(Value(INT, (each,)) for each in words)


def allocate(b: Builder, dtype: Any, shape: list[Any], like: Sequence[View] = ()) -> View:
    """Return a new array, whose items are not set. It lies as a ufunc's result of those `like`."""
    words = (product(b, *shape, dtype.itemsize) + 7) >> 3
    b.new_blocks.add(block := b.let(heap.allocate(words, 0)))
    return View(dtype, block, 0, shape, strides_like(b, shape, like))


def read_dtype(dtype: Value) -> np.dtype[Any]:
    """Return the dtype that an argument names."""
    return scalars.require_dtype(require_known(dtype, "a dtype")).dtype


def _read_shape(b: Builder, shape: Value) -> list[Any]:
    if not (is_tuple(shape) or is_number(scalars.as_number(shape))):
        raise Unsupported("the number of an array's axes must be written in the code: use a tuple")
    return [scalars.index_word(b, each) for each in (unpack(shape) if is_tuple(shape) else [shape])]


def _not_negative(lengths: list[Any]) -> list[Any]:
    return [ir.greater_equal(n, 0) for n in lengths if not is_size(n)]


@operation(np.empty)
def empty(b: Builder, shape: Value, dtype: Value = NONE) -> Value:
    """Do `np.empty`."""
    if not (lengths := _read_shape(b, shape)):
        raise Unsupported("compiled code has no arrays without axes: use a number")
    size = functools.reduce(ir.multiply, map(ir.to_float, lengths))
    if conditions := _not_negative(lengths):
        b.check(scalars.both(*conditions), ValueError, "negative dimensions are not allowed")
        b.check(ir.less(size, memory.MAX_STEP_BYTES), *memory.ERRORS[memory.NO_MEMORY])
    return allocate(b, read_dtype(dtype), lengths).value()


@operation(np.zeros)
def zeros(b: Builder, shape: Value, dtype: Value = NONE) -> Value:
    """Do `np.zeros`."""
    result: Value = empty(b, shape, dtype)
    view = View.of(result)
    b.emit(ir.clear_bytes(view.block, product(b, *view.shape, view.dtype.itemsize)))
    return result


@operation()
def is_contiguous(b: Builder, array: Value) -> Value:
    """Tell whether an array's items lie one after another."""
    return b.scalar(BOOL, View.of(array).is_contiguous(b))


@operation()
def is_evenly_spaced(b: Builder, array: Value) -> Value:
    """Tell whether all of an array's items lie one stride apart, in C's order."""
    view = View.of(array)
    wanted = [product(b, each, view.strides[-1]) for each in c_strides(b, view.shape)]
    return b.scalar(BOOL, view.has_strides(wanted))


@operation()
def with_shape(b: Builder, array: Value, shape: Value, step: Value = const(1)) -> Value:  # noqa: B008
    """View an array whose items are `step` apart in another shape, where a length may be -1."""
    view, lengths = View.of(array), _read_shape(b, shape)
    size = product(b, *view.shape)
    for axis, length in enumerate(lengths):
        if not is_size(length):
            others = product(b, *lengths[:axis], *lengths[axis + 1 :])
            rest = size if others == 1 else ir.quotient(size, others)
            if is_size(size) and is_size(others) and others:
                rest = size // others
            lengths[axis] = b.let(
                rest if length == -1 else ir.select(ir.equal(length, -1), rest, length)
            )
    total = product(b, *lengths)
    fits = scalars.both(total == size or ir.equal(total, size), *_not_negative(lengths))
    b.check(fits, ValueError, "cannot reshape")
    strides = [product(b, each, runtime(step).word) for each in c_strides(b, lengths)]
    return view._replace(shape=lengths, strides=strides).value()


@operation()
def last_stride(b: Builder, array: Value) -> Value:
    """Return how many items apart those of an array's last axis lie."""
    return Value(INT, (View.of(array).strides[-1],))


@operation()
def permute(b: Builder, array: Value, axes: Value) -> Value:
    """View an array with its axes in another order. Raise unless a tuple has each of them once."""
    view, order = View.of(array), list[Any]()
    count = len(view.shape)
    b.check(len(axes.type.items) == count, ValueError, "axes don't match the array")
    for axis in (scalars.index_word(b, each) for each in unpack(axes)):
        if isinstance(axis, int):
            b.check(-count <= axis < count, AxisError, "an axis is out of bounds")
            order.append(axis % count)
        else:
            fits = ir.less_unsigned(axis + count, 2 * count)
            b.check(fits, AxisError, "an axis is out of bounds")
            order.append(b.let(ir.select(ir.less(axis, 0), axis + count, axis)))
        for other in order[:-1]:
            b.check(
                other != order[-1] and ir.not_equal(other, order[-1]), ValueError, "repeated axis"
            )

    def pick(words: list[Any], axis: Any) -> Any:
        if isinstance(axis, int):
            return words[axis]
        word = words[-1]
        for index, each in enumerate(words[:-1]):
            word = b.let(ir.select(ir.equal(axis, index), each, word))
        return word

    shape, strides = ([pick(w, axis) for axis in order] for w in (view.shape, view.strides))
    return view._replace(shape=shape, strides=strides).value()
