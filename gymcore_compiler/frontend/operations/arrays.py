"""The words of an array, and making new ones."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.forms import Count, Counts, DType
from gymcore_compiler.frontend.operations import effects, memory_order, scalars
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    const,
    is_size,
    is_tuple,
    pack,
    require_known,
    unpack,
)
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.callbacks import ReadOnlyError
from gymcore_compiler.runtime.types import INT, Array, known_shape

SHARED = (
    "compiled code cannot change what is global, read-only or shared between envs: "
    "give each env a copy"
)
#: Among an array's `tables`, this says that Python has a view of a foreign object in its place.
FOREIGN = "<foreign>"
FOREIGN_WRITE = (
    "compiled code cannot write into a buffer, a masked array or the like: keep a plain array"
)
Shape: TypeAlias = Count | Counts


class View(NamedTuple):
    """The words of an array, by name. A length that is known is a literal."""

    dtype: np.dtype[Any]
    block: Any
    offset: Any
    shape: list[Any]
    strides: list[Any]
    tables: frozenset[str] = frozenset()
    is_read_only: bool = False
    is_inline: bool = False
    identity: Any = 0

    @classmethod
    def of(cls, array: Value) -> "View":
        """Take an array apart."""
        if not isinstance(kind := array.type, Array):
            raise WrongType(f"expected an array, found {types.describe_type(kind)}")
        block, offset, *rest, identity = array.words
        shape = [word if n is None else n for n, word in zip(kind.shape, rest, strict=False)]
        facts = kind.tables, kind.is_read_only, kind.is_inline
        return cls(kind.dtype, block, offset, shape, rest[len(shape) :], *facts, identity)

    def value(self) -> Value:
        """Put it together again."""
        shape = known_shape(word if is_size(word) else None for word in self.shape)
        return Value(
            Array(self.dtype, shape, self.tables, self.is_read_only, self.is_inline),
            (self.block, self.offset, *self.shape, *self.strides, self.identity),
        )

    @property
    def address(self) -> Any:
        """The expression for its first item's address."""
        assert not self.is_inline
        return self.block + self.offset

    def moved(self, b: Builder, position: Any, is_seen: bool = True) -> "View":
        """Return a new view, this many items further on. One that no code sees has no identity."""
        self.require_memory(b)
        offset = b.let(self.offset + position * self.dtype.itemsize)
        return self._replace(offset=offset, identity=_new_identity(b) if is_seen else 0)

    def load(self, b: Builder, position: ir.Word) -> Value:
        """Read the item that lies this many items from the first."""
        if self.is_inline:
            code = ir.from_bits(self.offset) if self.dtype.kind == "f" else self.offset
        else:
            code = ir.LOADS[self.dtype.str[1:]](self.address, position)
            if self.dtype.kind == "b":  # a view of other bytes may have more than 1
                code = scalars.is_true(code)
        return b.scalar(types.scalar_of(self.dtype), code)

    def store(self, b: Builder, position: ir.Word, value: Value, is_checked: bool = False) -> None:
        """Write an item."""
        word = scalars.cast(b, value, types.scalar_of(self.dtype), is_checked).word
        b.emit(ir.STORES[self.dtype.str[1:]](self.address, position, word))

    def require_memory(self, b: Builder) -> None:
        """If it is inline, have the program translated again without such arrays."""
        if self.is_inline:
            b.table.has_changed |= b.table.inlines_numbers
            b.table.inlines_numbers = False
            b.refuse("an array without axes has no memory")

    def require_writable(self, b: Builder) -> None:
        """Refuse to change an array that is not this env's own."""
        self.require_memory(b)
        b.check(not self.is_read_only, ValueError, "the array is read-only")
        b.table.written_tables |= self.tables
        b.require(FOREIGN not in self.tables, FOREIGN_WRITE)
        if self.block in b.global_words:
            raise Unsupported(SHARED)
        effects.note_store(b, self.block)
        if self.block in b.new_blocks:  # a check in a loop would keep it from being vectorised
            return
        is_writable = ir.not_equal(self.block, memory.READ_ONLY)
        b.emit(ir.check(is_writable, b.program.error(ReadOnlyError, SHARED)))  # in any program

    def is_contiguous(self, b: Builder) -> Condition:
        """Return the condition that its items lie one after another, in C's order."""
        return self.has_strides(c_strides(b, self.shape))

    def has_strides(self, wanted: Iterable[ir.Word]) -> Condition:
        """Return the condition that it has these strides, on the axes where that matters."""
        axes = zip(self.shape, self.strides, wanted, strict=True)
        return scalars.both(
            *(ir.equal(s, w) | ir.equal(n, 1) for n, s, w in axes if s != w and n != 1)
        )

    def may_overlap(self, other: "View") -> Condition:
        """Return a condition that holds if two arrays have memory in common."""
        if self.is_inline or other.is_inline:
            return False
        (low, high), (start, end) = self._bounds(), other._bounds()
        return ir.less(low, end) & ir.less(start, high)

    def _bounds(self) -> tuple[Any, Any]:
        size = self.dtype.itemsize
        low, high = self.address, self.address + size
        for length, stride in zip(self.shape, self.strides, strict=True):
            reach = (length - 1) * stride * size
            low += ir.select(ir.less(reach, 0), reach, 0)
            high += ir.select(ir.less(reach, 0), 0, reach)
        return low, high


def _new_identity(b: Builder) -> ir.Word:
    if not b.table.compares_arrays:  # a store would keep the rules of dynamics from vectorising
        return 0
    identity = b.let(ir.load(ir.STATE, memory.LAST_VIEW) + 1)
    b.emit(ir.store(ir.STATE, memory.LAST_VIEW, identity))
    return identity  # type: ignore[no-any-return]


def require_identity(b: Builder, value: Value) -> None:
    """Prepare to ask which object a value is. That is its words, as for any other object."""
    require_memory(b, value)
    if isinstance(value.type, Array):
        b.table.has_changed |= not b.table.compares_arrays
        b.table.compares_arrays = True


def product(b: Builder, *factors: Any) -> Any:
    """Return the word for a product of integers, which wraps around."""
    number = math.prod(each for each in factors if isinstance(each, int))
    number = (number + 2**63) % 2**64 - 2**63
    others = [each for each in factors if not isinstance(each, int)]
    return b.let(math.prod(others, start=1) * number) if number else 0


def c_strides(b: Builder, shape: Sequence[ir.Word]) -> list[Any]:
    """Return the strides of a new array."""
    return [product(b, *shape[axis + 1 :]) for axis in range(len(shape))]


def integer(word: Any) -> Value:
    """Return a word as an integer, which is known if it is a small literal."""
    is_known = is_size(word) and known_shape([word]) != (None,)
    return const(word) if is_known else Value(INT, (word,))


def integers(words: Iterable[Any]) -> Value:
    """Return words as a tuple of integers."""
    return pack(Value(INT, (each,)) for each in words)


@contextmanager
def each_place(
    b: Builder, shape: list[Any], *strides: list[Any], is_parallel: bool = False
) -> Iterator[list[Any]]:
    """Write the body of loops over a shape. It gets the position for each list of strides."""
    with ExitStack() as stack:
        counters = [stack.enter_context(b.count(0, n, is_parallel)) for n in shape]
        yield [
            sum(n * step for n, step in zip(counters, each, strict=True) if step != 0)
            for each in strides
        ]


def strides_like(
    b: Builder, shape: list[Any], like: Sequence[View], is_ufunc: bool = True
) -> list[Any]:
    """Return the strides of a ufunc's result, or else of a copy in NumPy's order "K"."""
    like = [each for each in like if sum(n != 1 for n in each.shape) > 1]
    is_plain = scalars.both(*(each.is_contiguous(b) for each in like))
    if len(shape) > memory_order.MOST_AXES:
        b.require(is_plain, memory_order.TOO_MANY_AXES)
        is_plain = True

    def by_votes() -> Value:
        votes = (memory_order.votes_of(b, v.shape, v.strides, len(shape), is_ufunc) for v in like)
        joined = functools.reduce(ir.bitwise_or, votes)
        return integers(memory_order.strides_by(b, joined, shape, is_ufunc))

    return list(b.choose(is_plain, lambda: integers(c_strides(b, shape)), by_votes).words)


def check_size(b: Builder, shape: list[Any], itemsize: int) -> None:
    """Raise unless the bytes of an array can be counted in a word, also if it were not empty."""
    fixed = math.prod(max(n, 1) for n in shape if isinstance(n, int)) * itemsize
    others = [n for n in shape if not isinstance(n, int)]
    if len(others) == 1 and fixed < 2**63:
        fits = ir.less_equal(others[0], (2**63 - 1) // fixed)
    else:
        size: Any = float(fixed)
        for length in others:
            size = ir.multiply(ir.to_float(ir.select(ir.less(length, 1), 1, length)), size)
        fits = ir.less(size, 2.0**63)
    b.check(fits, ValueError, "the array is too big")


def allocate(b: Builder, dtype: Any, shape: list[Any], like: Sequence[View] = ()) -> View:
    """Return a new array, whose items are not set. It lies as a ufunc's result of those `like`."""
    check_size(b, shape, dtype.itemsize)  # as the lengths may be those of a broadcast view
    size = product(b, *shape, dtype.itemsize)
    b.check(ir.less(size, 2**62), *memory.ERRORS[memory.NO_MEMORY])
    b.new_blocks.add(block := b.let(heap.allocate((size + 7) >> 3, 0)))
    return View(dtype, block, 0, shape, strides_like(b, shape, like))


def read_dtype(dtype: Value) -> np.dtype[Any]:
    """Return the dtype that an argument names."""
    return scalars.require_dtype(require_known(dtype, "a dtype")).dtype


def read_lengths(b: Builder, shape: Value) -> list[Any]:
    """Return the words of a tuple of integers, or of a single one."""
    return [scalars.index_word(b, each) for each in (unpack(shape) if is_tuple(shape) else [shape])]


def read_shape(b: Builder, shape: Value, itemsize: int) -> list[Any]:
    """Return the lengths of a new array, or raise."""
    lengths = read_lengths(b, shape)
    is_sound = (n >= 0 if isinstance(n, int) else ir.greater_equal(n, 0) for n in lengths)
    b.check(scalars.both(*is_sound), ValueError, "negative dimensions are not allowed")
    check_size(b, lengths, itemsize)
    return lengths


@operation(np.empty)
def empty(b: Builder, shape: Shape, dtype: DType | None = NONE) -> Value:
    """Do `np.empty`."""
    kind = read_dtype(const(dtype))
    return allocate(b, kind, read_shape(b, shape, kind.itemsize)).value()


@operation(np.zeros)
def zeros(b: Builder, shape: Shape, dtype: DType | None = NONE) -> Value:
    """Do `np.zeros`."""
    result: Value = empty(b, shape, dtype)
    view = View.of(result)
    b.emit(ir.clear_bytes(view.block, product(b, *view.shape, view.dtype.itemsize)))
    return result


@operation()
def empty_like(b: Builder, array: Value, dtype: Value) -> Value:
    """Return a new array with the shape of another, and with its order of axes in memory."""
    view = View.of(array)
    strides = strides_like(b, view.shape, [view], is_ufunc=False)
    return allocate(b, read_dtype(dtype), view.shape)._replace(strides=strides).value()


@operation()
def order_votes(b: Builder, array: Value) -> Value:
    """Return an array's votes on the order of axes, for `empty_by_votes`. Join several by `|`."""
    view = View.of(array)
    b.require(len(view.shape) <= memory_order.MOST_AXES, memory_order.TOO_MANY_AXES)
    return Value(INT, (memory_order.votes_of(b, view.shape, view.strides, len(view.shape), False),))


@operation()
def empty_by_votes(b: Builder, shape: Value, dtype: Value, votes: Value) -> Value:
    """Return a new array that lies as `np.concatenate` would have it."""
    view = View.of(empty(b, shape, dtype))
    if len(view.shape) > memory_order.MOST_AXES:
        return view.value()
    strides = b.choose(
        scalars.truth(b, votes),
        lambda: integers(memory_order.strides_by(b, votes.word, view.shape, False)),
        lambda: integers(view.strides),
    )
    return view._replace(strides=list(strides.words)).value()


@operation()
def without_axes(b: Builder, number: Value) -> Value:
    """Return an array without axes that has one of NumPy's numbers."""
    dtype = types.widened(number.type).dtype
    if not b.table.inlines_numbers:
        (view := allocate(b, dtype, [])).store(b, 0, number)
        return view.value()
    word = scalars.cast(b, number, types.scalar_of(dtype)).word
    bits = b.let(ir.bits_of(word)) if dtype.kind == "f" else word
    return View(dtype, memory.EXTERNAL, bits, [], [], is_inline=True).value()


def _has_no_axes(kind: Any) -> bool:
    return isinstance(kind, Array) and not kind.shape


@operation(splits=False)
def number_of(b: Builder, value: Value) -> Value:
    """Return the item of an array without axes, and anything else as it is."""
    if not any(map(_has_no_axes, types.variants_of(value.type))):
        return value
    return b.each_variant(value, lambda x: View.of(x).load(b, 0) if _has_no_axes(x.type) else x)


def require_memory(b: Builder, value: Value) -> None:
    """Do `View.require_memory` for all the arrays that a value may be or hold."""
    kinds, seen = [value.type], set()
    while kinds:
        if isinstance(kind := kinds.pop(), Array):
            View.of(b.fresh(kind)).require_memory(b)
        elif kind not in seen and b.table.inlines_numbers:
            seen.add(kind)
            kinds += [*getattr(kind, "variants", ()), *getattr(kind, "items", ())]
            kinds += getattr(kind, "fields", {}).values()
