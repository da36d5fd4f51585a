"""Reading and writing the items that arrays of indices choose."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, assignment, scalars, views
from gymcore_compiler.frontend.operations.arrays import View, each_place, product
from gymcore_compiler.frontend.operations.broadcasting import common_shape
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, runtime
from gymcore_compiler.runtime.types import INT, Array


class Selection(NamedTuple):
    """An array, and arrays of indices for some of its axes."""

    view: View
    indices: dict[int, Value]
    #: How many of the other axes come before those of the indices, in the result.
    place: int

    def _outline(self, b: Builder, body: Callable[..., Value], *extra: Value) -> Value:
        """Call a function that does `body(builder, selection, *extra)`."""
        axes = tuple(self.indices)

        def write(b: Builder, array: Value, *given: Value) -> Value:
            indices = dict(zip(axes, given, strict=False))
            return body(b, Selection(View.of(array), indices, self.place), *given[len(axes) :])

        given = [self.view.value(), *self.indices.values(), *extra]
        return b.outline((body, axes, self.place), given, write, body.__name__.strip("_"))

    @property
    def rest(self) -> View:
        """The axes that are taken whole."""
        axes = [k for k in range(len(self.view.shape)) if k not in self.indices]
        shape, strides = ([each[k] for k in axes] for each in (self.view.shape, self.view.strides))
        return self.view._replace(shape=shape, strides=strides)

    def arranged(self, chosen: list[Any], rest: list[Any]) -> list[Any]:
        """Put facts about the axes of the indices, and about the others, in the result's order."""
        return [*rest[: self.place], *chosen, *rest[self.place :]]

    def spread(self, b: Builder) -> tuple[list[Any], list[list[Any]]]:
        """Return the shape that the indices have together, and the strides of each in it."""
        indices = list(map(View.of, self.indices.values()))
        shape = common_shape(b, indices)
        return shape, [views.stretch(b, each, shape, IndexError) for each in indices]

    def locate(self, b: Builder, places: list[Any]) -> Any:
        """Return how far on the item is that the indices at these places choose, or raise."""
        position: Any = 0
        for (axis, index), at in zip(self.indices.items(), places, strict=True):
            word = b.position(View.of(index).load(b, at).word, self.view.shape[axis])
            position += word * self.view.strides[axis]
        return b.let(position)

    def gather(self, b: Builder) -> Value:
        """Return the chosen items as a new array."""
        return self._outline(b, _gather)

    def scatter(self, b: Builder, source: Value, in_python: Callable[[], Value]) -> Value:
        """Write a number or an array of the right dtype to the chosen items."""
        if not isinstance(source.type, Array):
            return self._outline(b, _scatter, runtime(source))

        def write() -> Value:
            return self._outline(b, _scatter, assignment.apart_from(b, source, self.view))

        # The last of several values for one item stays, and NumPy may go in the order of memory.
        indices = list(map(View.of, self.indices.values()))
        if len(indices) == len(indices[0].shape) == 1:
            return write()
        is_plain = scalars.both(
            *(each.is_contiguous(b) for each in indices if len(each.shape) > 1),
            *(ir.greater_equal(each.strides[0], 0) for each in indices if len(each.shape) == 1),
        )
        return b.choose(
            is_plain is not True and ir.rarely(scalars.negate(is_plain)), in_python, write
        )


@operation()
def count_true(b: Builder, array: Value) -> Value:
    """Return the number of an array's items that are not zero."""
    view, count = View.of(array), b.variable()
    b.emit(ir.Assign((count,), (0,)))
    with each_place(b, view.shape, view.strides) as [at]:
        b.emit(ir.Assign((count,), (count + scalars.truth(b, view.load(b, at)),)))
    return b.scalar(INT, ir.add(count, 0))


@operation()
def fill_places(b: Builder, table: Value, array: Value) -> Value:
    """Write the indices of those items into a table that has a row for each, and return that."""
    rows, view, row = View.of(table), View.of(array), b.variable()
    units = np.eye(len(view.shape), dtype=int).tolist()
    b.emit(ir.Assign((row,), (0,)))
    with each_place(b, view.shape, view.strides, *units) as (at, *indices):
        is_true = scalars.truth(b, view.load(b, at))
        with b.when(is_true):
            for axis, index in enumerate(indices):
                place = row * rows.strides[0] + product(b, axis, rows.strides[1])
                rows.store(b, place, Value(INT, (index,)))
            b.emit(ir.Assign((row,), (row + 1,)))
    return table


def _gather(b: Builder, chosen: Selection) -> Value:
    rest, (shape, strides) = chosen.rest, chosen.spread(b)
    # NumPy keeps each choice together in memory, wherever its axes then go. Single items
    # lie as their indices do.
    size, indices = product(b, *rest.shape), list(map(View.of, chosen.indices.values()))
    outer = list(
        b.choose(
            size == 1 if isinstance(size, int) or len(shape) == 1 else ir.equal(size, 1),
            lambda: arrays.integers(arrays.strides_like(b, shape, indices)),
            lambda: arrays.integers(product(b, n, size) for n in arrays.c_strides(b, shape)),
        ).words
    )
    inner = arrays.strides_like(b, rest.shape, [rest], is_ufunc=False)
    result = arrays.allocate(b, rest.dtype, chosen.arranged(shape, rest.shape))
    with each_place(b, shape, outer, *strides) as (start, *places):
        position = chosen.locate(b, places)
        with each_place(b, rest.shape, inner, rest.strides) as (there, here):
            result.store(b, start + there, rest.load(b, position + here))
    return result._replace(strides=chosen.arranged(outer, inner)).value()


def _scatter(b: Builder, chosen: Selection, source: Value) -> Value:
    rest, (shape, strides) = chosen.rest, chosen.spread(b)
    view = View.of(source) if isinstance(source.type, Array) else None
    whole, last = chosen.arranged(shape, rest.shape), chosen.place + len(shape)
    if view is not None and (extra := len(view.shape) - len(whole)) > 0:
        size = product(b, *view.shape)
        view = view._replace(shape=view.shape[extra:], strides=view.strides[extra:])
        b.check(ir.equal(size, product(b, *view.shape)), ValueError, "shapes do not broadcast")
    steps = [0] * len(whole) if view is None else views.stretch(b, view, whole)
    # All are found first: a bad index changes nothing, and the indices may be among the items.
    positions = arrays.allocate(b, INT.dtype, shape)
    with each_place(b, shape, positions.strides, *strides) as (at, *places):
        positions.store(b, at, Value(INT, (chosen.locate(b, places),)))
    with each_place(b, shape, positions.strides, steps[chosen.place : last]) as (at, start):
        position = positions.load(b, at).word
        inner = steps[: chosen.place] + steps[last:]
        with each_place(b, rest.shape, rest.strides, inner) as (there, here):
            rest.store(b, position + there, source if view is None else view.load(b, start + here))
    return NONE
