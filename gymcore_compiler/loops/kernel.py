"""Calling one of the core's loops on Python's arrays, where they lie."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations import arrays, scalars
from gymcore_compiler.frontend.program import Options, Program
from gymcore_compiler.frontend.values import NONE, Value, const, pack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.translation import translate


def translate_loop(
    authors: Authors, arguments: str, function: Callable[..., Any], kinds: tuple[Any, ...]
) -> Program:
    """Translate a loop for the `kinds` that `LoopJob` describes."""

    def main(b: Builder, *given: Value) -> Value:
        result = b.call(function, *(_argument(b, *pair) for pair in zip(kinds, given, strict=True)))
        b.emit(heap.clear_arena())
        return scalars.cast(b, const(0) if result == NONE else result, types.INT)

    return translate(TypeTable(authors), arguments, main, Options(is_checked=False))


def _argument(b: Builder, kind: Any, given: Value) -> Value:
    if type(kind) is not tuple:
        return scalars.cast(b, given, types.number_type(kind()) or types.INT)
    if not isinstance(kind[0], np.dtype):
        items = (ir.load(given.word, memory.TUPLE_ITEMS + k) for k in range(len(kind)))
        pairs = zip(kind, items, strict=True)
        return pack([_argument(b, each, b.scalar(types.INT, item)) for each, item in pairs])
    dtype, ndim, is_contiguous, is_writeable = kind
    data, lengths, steps = (
        b.let(ir.load(given.word, word))
        for word in (memory.ARRAY_DATA, memory.ARRAY_SHAPE, memory.ARRAY_STRIDES)
    )
    shape = [b.let(ir.load(lengths, axis)) for axis in range(ndim)]
    if is_contiguous:
        strides = arrays.c_strides(b, shape)
    else:
        strides = [b.let(ir.quotient(ir.load(steps, axis), dtype.itemsize)) for axis in range(ndim)]
    block = memory.EXTERNAL if is_writeable else memory.READ_ONLY
    dtype = scalars.require_dtype(dtype).dtype
    return arrays.View(dtype, block, b.let(data - block), shape, strides).value()
