"""One loop over the items of arrays that broadcast together."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from gymcore_compiler import ir, listing
from gymcore_compiler.frontend.builder import Builder, Condition
from gymcore_compiler.frontend.operations import floating_errors, scalars
from gymcore_compiler.frontend.operations.arrays import (
    View,
    allocate,
    c_strides,
    number_of,
    product,
)
from gymcore_compiler.frontend.operations.floating_errors import Gathering, Mode
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.operations.views import stretch
from gymcore_compiler.frontend.values import NONE, Value, const, is_size, runtime
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import Source
from gymcore_compiler.runtime.types import Array


@operation(splits=False)
def result_dtype(b: Builder, function: Value, *args: Value) -> Value:
    """Return the dtype of what a call would give, without making it."""
    with b.block():
        return const(types.widened(b.call(function, *args).type).dtype)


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
    is_suspect: Callable[[Any], Condition] | None = None,
) -> Value:
    """Return the array of `compute(builder, *items)`, which is `out` if there is one.

    The items of `out` are computed in C's order, and those of a new array as they lie in memory.
    If the key is a ufunc, `compute` may be repeated to find out about floating-point errors, and
    `is_suspect` tells from a result alone whether there may have been any.
    """
    operands = [number_of(b, each) for each in operands]
    if out == NONE and not any(isinstance(each.type, Array) for each in operands):
        return compute(b, *operands)
    is_silent = floating_errors.is_silent(b)

    def body(b: Builder, out: Value, *operands: Value) -> Value:
        views = {i: View.of(x) for i, x in enumerate(operands) if isinstance(x.type, Array)}
        items = [
            b.fresh(types.scalar_of(x.type.dtype)) if i in views else x
            for i, x in enumerate(operands)
        ]
        is_parallel = False
        if out == NONE:
            with b.block() as code:
                dtype = types.widened(compute(b, *items).type).dtype
            is_parallel = not listing.has_effects(ir.Function("", (), code=code))
            like = list(views.values())
            target = allocate(b, dtype, common_shape(b, like), like)
        else:
            (target := View.of(out)).require_writable(b)
            views = {
                i: _apart_from(b, view, target) if may_overlap else view
                for i, view in views.items()
            }
        views = {i: broadcast(b, view, target.shape) for i, view in views.items()}
        loops = _Loops(b, compute, operands, views, target, out == NONE, is_parallel, is_suspect)
        if isinstance(key, np.ufunc) and not is_silent:
            loops.write_and_report(key.__name__)
        elif (errors := loops.write(Mode.NOTHING if is_silent else Mode.ERRORS)).name:
            floating_errors.note(b, errors.name, ir.not_equal(errors.word, 0), errors.word)
        return target.value() if out == NONE else NONE

    given = [each if isinstance(each.type, Array) else runtime(each) for each in operands]
    result = b.outline((key, is_silent), [out, *given], body, _name_of(key))
    return result if out == NONE else out


class _Loops(NamedTuple):
    """Writes loops over the items of `target`, whose shape the `views` of the operands have too."""

    b: Builder
    compute: Callable[..., Value]
    operands: Sequence[Value]
    views: dict[int, View]
    target: View
    is_new: bool
    #: Unless LLVM is told this, it takes arrays that lie close together to overlap.
    is_parallel: bool
    is_suspect: Callable[[Any], Condition] | None

    def write_and_report(self, name: str) -> None:
        """Write the loop of a ufunc, which only a failed test makes look for errors."""
        b = self.b
        # The operands of a loop that works in place must be tested before it changes them.
        with b.block() as first:
            suspicion = self.write(Mode.SUSPICION, stores=self.is_new)
        if self.is_new or suspicion.name:
            b.emit(first)
        errors = b.choose(
            bool(suspicion.name) and ir.rarely(suspicion.word),
            lambda: self._find_errors(name),
            lambda: Value(types.INT, (0,)),
        ).word
        if not self.is_new:
            self.write(Mode.NOTHING)
        floating_errors.note(b, name, bool(suspicion.name) and ir.not_equal(errors, 0), errors)

    def _find_errors(self, name: str) -> Value:
        def body(b: Builder, target: Value, *operands: Value) -> Value:
            views = {i: View.of(operands[i]) for i in self.views}
            loops = self._replace(b=b, operands=operands, views=views, target=View.of(target))
            errors = floating_errors.new_gathering(b, Mode.ERRORS)
            loops._nest(errors, loops.target.shape, loops._strides(), stores=False)
            return Value(types.INT, (errors.word,))

        given = [
            self.views[i].value() if i in self.views else x for i, x in enumerate(self.operands)
        ]
        given.insert(0, self.target.value())
        kinds = [each.type for each in given]
        function = self.b.function_for((_Loops, name), kinds, body, f"errors_in_{name}")
        function.instructions.inline = False
        return self.b.call_function(function, given)

    def write(self, mode: Mode, stores: bool = True) -> Gathering:
        """Write the loops for any strides, and for the usual ones, which LLVM can vectorise."""
        b, target, strides = self.b, self.target, self._strides()
        gathering, size = floating_errors.new_gathering(b, mode), product(b, *target.shape)

        def nested(strides: dict[Any, list[Any]]) -> Value:
            is_long = len(target.shape) > 1 and None in target.value().type.shape
            if not (mode is Mode.SUSPICION and stores and is_long and self.is_suspect):
                return self._nest(gathering, target.shape, strides, stores)
            # Rows may be too short to vectorise, unlike a test of all the results afterwards.
            self._nest(floating_errors.new_gathering(b, Mode.NOTHING), target.shape, strides, True)
            with floating_errors.gather(b, gathering), b.count(0, size) as at:
                floating_errors.note(b, "results", self.is_suspect(target.load(b, at).word), 0)
            return NONE

        # LLVM finds the usual strides of one axis itself, unless a length of 1 could make them 0.
        if len(target.shape) < 2 and all(map(is_size, target.shape)):
            nested(strides)
        elif any(0 in each for each in strides.values()):
            usual = {i: _packed(b, target.shape, each) for i, each in strides.items()}
            holds = (target._replace(strides=x).has_strides(usual[i]) for i, x in strides.items())
            b.choose(scalars.both(*holds), lambda: nested(usual), lambda: nested(strides))
        else:
            are_alike = (each.has_strides(target.strides) for each in self.views.values())
            b.choose(
                scalars.both(self.is_new or target.is_contiguous(b), *are_alike),
                lambda: self._nest(gathering, [size], {i: [1] for i in strides}, stores),
                lambda: nested(strides),
            )
        return gathering

    def _strides(self) -> dict[Any, list[Any]]:
        return {i: view.strides for i, view in self.views.items()} | {None: self.target.strides}

    def _nest(
        self, gathering: Gathering, shape: list[Any], strides: dict[Any, list[Any]], stores: bool
    ) -> Value:
        b = self.b
        with floating_errors.gather(b, gathering), ExitStack() as stack:
            counters = [stack.enter_context(b.count(0, n, self.is_parallel)) for n in shape]
            at = {
                i: sum(n * s for n, s in zip(counters, each, strict=True) if s != 0)
                for i, each in strides.items()
            }
            items = [
                self.views[i].load(b, at[i]) if i in self.views else x
                for i, x in enumerate(self.operands)
            ]
            result = scalars.cast(b, self.compute(b, *items), types.scalar_of(self.target.dtype))
            if stores:
                self.target.store(b, at[None], result)
        return NONE


def _packed(b: Builder, shape: list[Any], strides: list[Any]) -> list[Any]:
    """Return the strides in C's order of an array that is repeated where these are 0."""
    own = c_strides(b, [1 if step == 0 else n for n, step in zip(shape, strides, strict=True)])
    return [0 if step == 0 else each for each, step in zip(own, strides, strict=True)]


def _name_of(key: Any) -> str:
    """Name a loop over items after its function, or for a lambda after the one around that."""
    if isinstance(key, types.Const):
        key = key.value
    elif isinstance(source := getattr(key, "cls", None), Source):
        key = source.function
    key = key[0] if type(key) is tuple else key
    name = key if isinstance(key, str) else getattr(key, "__name__", "each").strip("_")
    return f"copy_as_{name}" if isinstance(key, type) else name


def common_shape(b: Builder, views: list[View]) -> list[Any]:
    """Return the shape that some arrays have together, if they broadcast."""
    shape = []
    for axis in range(-max(len(view.shape) for view in views), 0):
        lengths = [v.shape[axis] for v in views if len(v.shape) >= -axis and v.shape[axis] != 1]
        length, *others = sorted(lengths, key=is_size, reverse=True) or [1]
        for other in () if is_size(length) else others:
            length = b.let(ir.select(ir.equal(length, 1), other, length))
        shape.append(length)
    return shape


def broadcast(b: Builder, view: View, shape: list[Any]) -> View:
    """Return an array as it is read in this shape, or raise."""
    return view._replace(shape=shape, strides=stretch(b, view, shape))


def overlaps_partly(b: Builder, view: View, target: View) -> Condition:
    """Return the condition that two arrays may share memory, other than item for item."""
    is_same = len(view.shape) == len(target.shape) and view.dtype == target.dtype
    words = ([each.address, *each.shape, *each.strides] for each in (view, target))
    is_same = is_same and scalars.all_equal(*words)
    return scalars.both(view.may_overlap(target), scalars.negate(is_same))


def _apart_from(b: Builder, view: View, target: View) -> View:
    """NumPy acts as if an input were copied first, where it overlaps the output."""
    view = view._replace(is_read_only=False)
    overlaps = overlaps_partly(b, view, target)
    return View.of(b.choose(overlaps, lambda: b.call(np.copy, view.value()), view.value))
