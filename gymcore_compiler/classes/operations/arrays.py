"""Making arrays, and views of them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.errors import Unsupported, WrongType
from gymcore_compiler.classes.inference import known_shape
from gymcore_compiler.classes.operations import scalars
from gymcore_compiler.classes.operations.registry import operation
from gymcore_compiler.classes.translation.builder import Builder, Condition
from gymcore_compiler.classes.translation.program import Value
from gymcore_compiler.classes.translation.values import (
    NONE,
    const,
    is_number,
    is_tuple,
    require_known,
    runtime,
    unpack,
)
from gymcore_compiler.classes.types import BOOL, INT, Array, Const

SHARED = (
    "compiled code cannot change what is global, read-only or shared between envs: "
    "give each env a copy"
)


class View(NamedTuple):
    """The words of an array, by name. A length that is known is a literal."""

    dtype: np.dtype[Any]
    block: str
    offset: str
    shape: list[str]
    strides: list[str]
    tables: frozenset[str] = frozenset()

    @classmethod
    def of(cls, array: Value) -> "View":
        """Take an array apart."""
        if not isinstance(kind := array.type, Array):
            raise WrongType(f"expected an array, found {types.describe_type(kind)}")
        block, offset, *rest = array.words
        shape = [word if n is None else str(n) for n, word in zip(kind.shape, rest, strict=False)]
        return cls(kind.dtype, block, offset, shape, rest[len(shape) :], kind.tables)

    def value(self) -> Value:
        """Put it together again."""
        shape = known_shape(int(word) if word.isdigit() else None for word in self.shape)
        return Value(
            Array(self.dtype, shape, self.tables),
            (self.block, self.offset, *self.shape, *self.strides),
        )

    @property
    def address(self) -> str:
        """The expression for its first item's address."""
        return self.block if self.offset == "0" else f"{self.block} + {self.offset}"

    def load(self, b: Builder, position: str) -> Value:
        """Read the item that lies this many items from the first."""
        code = f"load_{self.dtype.str[1:]}({self.address}, {position})"
        return b.scalar(types.scalar_of(self.dtype), code)

    def store(self, b: Builder, position: str, value: Value, is_checked: bool = False) -> None:
        """Write an item."""
        word = scalars.cast(b, value, types.scalar_of(self.dtype), is_checked).word
        b.emit(f"store_{self.dtype.str[1:]}({self.address}, {position}, {word})")

    def require_writable(self, b: Builder) -> None:
        """Refuse to change an array that is not this env's own."""
        b.table.written_tables |= self.tables
        if self.block in b.global_words:
            raise Unsupported(SHARED)
        b.check(f"{self.block} != {memory.READ_ONLY}", ValueError, SHARED)

    def is_contiguous(self, b: Builder) -> Condition:
        """Return the condition that its items lie one after another, in C's order."""
        wanted = zip(self.shape, self.strides, c_strides(b, self.shape), strict=True)
        return scalars.both(
            *(f"({s} == {w}) | ({n} == 1)" for n, s, w in wanted if s != w and n != "1")
        )


def product(b: Builder, *factors: str) -> str:
    """Return the word for a product of integers."""
    number = math.prod(int(each) for each in factors if each.isdigit())
    others = [each for each in factors if not each.isdigit()]
    return (
        b.let(" * ".join(others + [str(number)] * (number != 1 or not others))) if number else "0"
    )


def c_strides(b: Builder, shape: Sequence[str]) -> list[str]:
    """Return the strides of a new array."""
    return [product(b, *shape[axis + 1 :]) for axis in range(len(shape))]


def integer(word: str) -> Value:
    """Return a word as an integer, which is known if it is a small literal."""
    is_known = word.isdigit() and known_shape([int(word)]) != (None,)
    return const(int(word)) if is_known else Value(INT, (word,))


def allocate(b: Builder, dtype: Any, shape: list[str]) -> View:
    """Return a new array, whose items are not set."""
    words = f"({product(b, *shape, str(dtype.itemsize))} + 7) >> 3"
    return View(dtype, b.let(f"allocate(c, {words}, 0)"), "0", shape, c_strides(b, shape))


def read_dtype(dtype: Value) -> np.dtype[Any]:
    """Return the dtype that an argument names."""
    return scalars.require_dtype(require_known(dtype, "a dtype")).dtype


def _read_shape(b: Builder, shape: Value) -> list[str]:
    if not (is_tuple(shape) or is_number(scalars.as_number(shape))):
        raise Unsupported("the number of an array's axes must be written in the code: use a tuple")
    return [scalars.index_word(b, each) for each in (unpack(shape) if is_tuple(shape) else [shape])]


@operation(np.empty)
def empty(b: Builder, shape: Value, dtype: Value = NONE) -> Value:
    """Do `np.empty`."""
    if not (lengths := _read_shape(b, shape)):
        raise Unsupported("compiled code has no arrays without axes: use a number")
    size = " * ".join(f"to_float({n})" for n in lengths)
    if conditions := [f"{n} >= 0" for n in lengths if not n.isdigit()]:
        b.check(scalars.both(*conditions), ValueError, "negative dimensions are not allowed")
        b.check(f"{size} < {memory.MAX_STEP_BYTES}", *memory.ERRORS[memory.NO_MEMORY])
    return allocate(b, read_dtype(dtype), lengths).value()


@operation(np.zeros)
def zeros(b: Builder, shape: Value, dtype: Value = NONE) -> Value:
    """Do `np.zeros`."""
    result: Value = empty(b, shape, dtype)
    view = View.of(result)
    b.emit(f"clear_bytes({view.block}, {product(b, *view.shape, str(view.dtype.itemsize))})")
    return result


@operation()
def is_contiguous(b: Builder, array: Value) -> Value:
    """Tell whether an array's items lie one after another."""
    return b.scalar(BOOL, View.of(array).is_contiguous(b))


@operation()
def is_evenly_spaced(b: Builder, array: Value) -> Value:
    """Tell whether all of an array's items lie one stride apart, in C's order."""
    view = View.of(array)
    wanted = (product(b, each, view.strides[-1]) for each in c_strides(b, view.shape))
    axes = zip(view.shape[:-1], view.strides, wanted, strict=False)
    return b.scalar(
        BOOL, scalars.both(*(f"({s} == {w}) | ({n} == 1)" for n, s, w in axes if s != w))
    )


@operation()
def with_shape(b: Builder, array: Value, shape: Value, step: Value = const(1)) -> Value:  # noqa: B008
    """View an array whose items are `step` apart in another shape, where a length may be -1."""
    view, lengths = View.of(array), _read_shape(b, shape)
    size = product(b, *view.shape)
    for axis, length in enumerate(lengths):
        if not length.isdigit():
            others = product(b, *lengths[:axis], *lengths[axis + 1 :])
            rest = size if others == "1" else f"{size} // {others}"
            if size.isdigit() and others.isdigit() and others != "0":
                rest = str(int(size) // int(others))
            is_free = length == "(-1)"
            lengths[axis] = b.let(
                rest if is_free else f"select_i({length} == -1, {rest}, {length})"
            )
    fits = [f"{n} >= 0" for n in lengths if not n.isdigit()]
    total = product(b, *lengths)
    b.check(
        scalars.both(total == size or f"{total} == {size}", *fits), ValueError, "cannot reshape"
    )
    strides = [product(b, each, runtime(step).word) for each in c_strides(b, lengths)]
    return view._replace(shape=lengths, strides=strides).value()


@operation()
def last_stride(b: Builder, array: Value) -> Value:
    """Return how many items apart those of an array's last axis lie."""
    return Value(INT, (View.of(array).strides[-1],))


@operation()
def permute(b: Builder, array: Value, axes: Value) -> Value:
    """View an array with its axes in another order."""
    view = View.of(array)

    def pick(words: list[str], axis: Value) -> str:
        if isinstance(axis.type, Const):
            return words[int(axis.type.value)]
        position, word = (
            b.let(f"position(c, {scalars.index_word(b, axis)}, {len(words)})"),
            words[-1],
        )
        for index, each in enumerate(words[:-1]):
            word = b.let(f"select_i({position} == {index}, {each}, {word})")
        return word

    shape, strides = ([pick(w, axis) for axis in unpack(axes)] for w in (view.shape, view.strides))
    return view._replace(shape=shape, strides=strides).value()
