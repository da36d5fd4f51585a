"""Arrays: making them, viewing them, and one loop over their items."""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from gymcore.vector.compiled.classes import memory, types
from gymcore.vector.compiled.classes.errors import Unsupported, WrongType
from gymcore.vector.compiled.classes.inference import known_shape
from gymcore.vector.compiled.classes.operations import scalars
from gymcore.vector.compiled.classes.operations.registry import operation
from gymcore.vector.compiled.classes.translation.builder import Builder, Condition
from gymcore.vector.compiled.classes.translation.program import Value
from gymcore.vector.compiled.classes.translation.values import (
    NONE,
    const,
    is_number,
    is_tuple,
    pack,
    require_known,
    runtime,
    unpack,
)
from gymcore.vector.compiled.classes.types import BOOL, INT, ITEM, Array, Const, Tuple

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


@operation(np.shape)
def shape_of(b: Builder, value: Value) -> Value:
    """Return the shape of an array, or of the one that nested lists would make."""
    kind = value.type
    if isinstance(kind, Array):
        return pack(map(integer, View.of(value).shape))
    if is_number(scalars.as_number(value)):
        return pack([])
    if not (is_tuple(value) or kind.cls in (*types.SEQUENCES, range)) or kind.cls is set:
        raise WrongType(f"expected numbers, found {types.describe_type(kind)}")
    length, depth = b.call(len, value), _depth(kind)
    if depth == 1:
        return pack([length])
    inner = b.choose(
        scalars.truth(b, length),
        lambda: b.call(np.shape, b.call(operator.getitem, value, 0)),
        lambda: pack([0] * (depth - 1)),
    )
    return b.call(operator.add, pack([length]), inner)


def _parts(kind: Any) -> tuple[Any, ...]:
    if isinstance(kind, Tuple):
        return kind.items
    return (kind.fields[ITEM],) if ITEM in getattr(kind, "fields", ()) else ()


def _depth(kind: Any) -> int:
    if isinstance(kind, types.Union):
        return max(map(_depth, kind.variants), default=0)
    if isinstance(kind, Array):
        return len(kind.shape)
    is_nested = isinstance(kind, Tuple | types.Reference)
    return 1 + max(map(_depth, _parts(kind)), default=0) if is_nested else 0


def _dtypes(kind: Any) -> list[np.dtype[Any]]:
    """Return the dtypes that an array of such a value may have."""
    if isinstance(kind, types.Union):
        return list(dict.fromkeys(each for variant in kind.variants for each in _dtypes(variant)))
    if isinstance(kind, Const):
        kind = runtime(scalars.as_number(Value(kind))).type
        if isinstance(kind, Const) and kind.value is not None:
            raise Unsupported(f"compiled code has no arrays of {types.describe_type(kind)}")
    if isinstance(kind, Array | types.Scalar):
        return [kind.dtype]
    parts = list(filter(None, map(_dtypes, _parts(kind))))
    if not parts:
        return [] if isinstance(kind, Const) else [np.dtype(float)]
    found = parts[0]
    for other in parts[1:] if isinstance(kind, Tuple) else parts * 2:
        pairs = itertools.product(found, other)
        found = list(dict.fromkeys(np.promote_types(*pair) for pair in pairs))
    return found


@operation(splits=False)
def possible_dtypes(b: Builder, value: Value) -> Value:
    """Return the dtypes that `np.array(value)` may have."""
    if not (dtypes := _dtypes(value.type)):
        raise WrongType("expected numbers, found None")
    return pack(dtypes)


@operation(splits=False)
def is_fixed(b: Builder, value: Value) -> Value:
    """Tell whether a value is a tuple whose length is known."""
    return const(is_tuple(value))


@operation()
def is_known(b: Builder, value: Value) -> Value:
    """Tell whether a number is known while translating."""
    return const(isinstance(value.type, Const))


@operation()
def fill_from_tuple(b: Builder, array: Value, items: Value) -> Value:
    """Write each item of a tuple into an array that has its shape."""
    view = View.of(array)
    length = len(items.type.items)
    b.check(
        view.shape[0] == str(length) or f"{view.shape[0]} == {length}", ValueError, "ragged rows"
    )
    for index, item in enumerate(unpack(items)):
        position = product(b, str(index), view.strides[0])
        if len(view.shape) == 1:
            view.store(b, position, item, is_checked=item.type.cls is int)
            continue
        offset = b.let(f"{view.offset} + {product(b, position, str(view.dtype.itemsize))}")
        row = View(view.dtype, view.block, offset, view.shape[1:], view.strides[1:]).value()
        b.call(fill_from_tuple if is_tuple(item) else np.copyto, row, item)
    return NONE


@operation(splits=False)
def result_dtype(b: Builder, function: Value, *args: Value) -> Value:
    """Return the dtype of what a call would give, without making it."""
    with b.block():
        return const(b.call(function, *args).type.dtype)


@operation()
def map_items(b: Builder, function: Value, *operands: Value, out: Value = NONE) -> Value:
    """Call a function of single numbers for each item of arrays that broadcast together."""
    return elementwise(b, function.type, lambda b, *items: b.call(function, *items), operands, out)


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
            target = allocate(b, dtype, _common_shape(b, list(views.values())))
        else:
            (target := View.of(out)).require_writable(b)
            views = {
                i: _apart_from(b, view, target) if may_overlap else view
                for i, view in views.items()
            }

        def loop(shape: list[str], strides: dict[Any, list[str]]) -> Value:
            with ExitStack() as stack:
                counters = [b.name() for _ in shape]
                for counter, length in zip(counters, shape, strict=True):
                    stack.enter_context(b.block(f"for {counter} in range({length}):"))
                at = {
                    i: " + ".join(
                        f"{n} * {s}" for n, s in zip(counters, each, strict=True) if s != "0"
                    )
                    or "0"
                    for i, each in strides.items()
                }
                items = [
                    views[i].load(b, at[i]) if i in views else x for i, x in enumerate(operands)
                ]
                target.store(b, at[None], compute(b, *items))
            return NONE

        strides: dict[Any, list[str]] = {
            i: _broadcast(b, view, target.shape) for i, view in views.items()
        }
        strides[None] = target.strides
        is_flat: Condition = False
        if len(target.shape) > 1 and all(len(v.shape) == len(target.shape) for v in views.values()):
            everything = (target._replace(strides=each) for each in strides.values())
            is_flat = scalars.both(*(view.is_contiguous(b) for view in everything))
        b.choose(
            is_flat,
            lambda: loop([product(b, *target.shape)], {i: ["1"] for i in strides}),
            lambda: loop(target.shape, strides),
        )
        return target.value() if out == NONE else NONE

    given = [each if isinstance(each.type, Array) else runtime(each) for each in operands]
    result = b.outline(key, [out, *given], body, getattr(key, "__name__", "each"))
    return result if out == NONE else out


def _common_shape(b: Builder, views: list[View]) -> list[str]:
    shape = []
    for axis in range(-max(len(view.shape) for view in views), 0):
        lengths = [v.shape[axis] for v in views if len(v.shape) >= -axis and v.shape[axis] != "1"]
        length, *others = sorted(lengths, key=str.isdigit, reverse=True) or ["1"]
        for other in () if length.isdigit() else others:
            length = b.let(f"select_i({length} == 1, {other}, {length})")
        shape.append(length)
    return shape


def _broadcast(b: Builder, view: View, shape: list[str]) -> list[str]:
    """Return the strides with which an array is read in this shape."""
    strides, extra = [], len(view.shape) - len(shape)
    for length, stride, wanted in zip(
        view.shape[::-1], view.strides[::-1], shape[::-1] + ["1"] * extra, strict=False
    ):
        if length not in ("1", wanted):
            b.check(
                f"({length} == {wanted}) | ({length} == 1)", ValueError, "shapes do not broadcast"
            )
            stride = (
                stride
                if length.isdigit()
                else b.let(f"select_i({length} == {wanted}, {stride}, 0)")
            )
        strides.append("0" if length == "1" else stride)
    return (strides + ["0"] * -extra)[: len(shape)][::-1]


def _apart_from(b: Builder, view: View, target: View) -> View:
    """NumPy acts as if an input were copied first, where it overlaps the output."""
    pairs = zip(view.value().words, target.value().words, strict=False)
    is_same = len(view.shape) == len(target.shape) and scalars.both(
        *(f"{x} == {y}" for x, y in pairs)
    )
    overlaps = scalars.both(f"{view.block} == {target.block}", scalars.negate(is_same))
    overlaps = view.dtype == target.dtype and overlaps
    return View.of(b.choose(overlaps, lambda: b.call(np.copy, view.value()), view.value))
