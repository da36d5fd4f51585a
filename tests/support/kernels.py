"""Plain functions of one object, compiled without an env around them, and compared with Python."""

import contextlib
import dataclasses
import enum
import io
import logging
import math
import warnings
from collections import deque

import numpy as np

from gymcore.error import CompileError
from gymcore_compiler.backend import machine
from gymcore_compiler.compilation import Job
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations import storage
from gymcore_compiler.frontend.program import Options
from gymcore_compiler.frontend.values import const, runtime
from gymcore_compiler.runtime import heap, memory
from gymcore_compiler.runtime.metadata import Kernel
from gymcore_compiler.runtime.objects import Authors
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.runner import Runner
from gymcore_compiler.translation import translate


class Box:
    """A function's arguments and its result."""

    def __init__(self, **values):
        vars(self).update(values)


class Compiled(Job):
    """`function(box)`, for boxes whose types are those of the `samples`."""

    arguments, inlines_all = "i", False

    def __init__(self, function, samples, is_optimised=True):
        self.name, self.authors, self._fingerprint = "it", Authors(None), None
        self._function, self._samples = function, samples
        program = self._translate()
        code = machine.compile_module(self._lower(program), is_optimised)
        self.kernel = Kernel(machine.load(*code), program.metadata(), "")

    def write(self):
        table = TypeTable(self.authors)
        table.compares_arrays = True  # as for a class
        self._type = table.join_all(map(table.type_of, self._samples))

        def main(b, slot):
            b.call(self._function, storage.load(b, self._type, slot.word, memory.ENV))
            b.emit(heap.release_arena(slot.word))
            return runtime(const(0))

        self._program = translate(table, self.arguments, main, Options())
        return self._program

    @property
    def calls_python(self):
        """Whether it hands a call to Python, other than where the library asks for that."""
        return any(getattr(text, "reason", None) for _, text in self._program.comments.values())

    def __call__(self, box):
        runner = Runner(self.kernel, self._type, [box])
        try:
            runner.run(runner.memory.slots.ctypes.data)
        finally:
            runner.make_deferred_calls()
        Reader(runner.memory, in_place=True).value(self._type, [int(runner.memory.slots[0, 0])])


class _Records(logging.Handler):
    def emit(self, record):
        print(record.levelname, record.getMessage())


def outcome(function, box, settings=None):
    """Return all that can be seen of `function(box)`, and its error.

    `settings` are those of `np.errstate`. Without them, warnings are left out.
    """
    error, handler = None, _Records()
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(record=True, action="always") as warned,
        np.errstate(**settings or {}),
    ):
        logging.root.addHandler(handler)
        try:
            function(box)
        except Exception as raised:
            error = raised
        finally:
            logging.root.removeHandler(handler)
    seen = {"printed": printed.getvalue()}
    if error is None:
        describe = Description()
        seen |= {name: describe(value) for name, value in sorted(vars(box).items())}
        if settings is not None:
            seen["warned"] = sorted({each.category.__name__ for each in warned})
    return seen, error


class Description:
    """Turns values into plain data, with their types, their bits and what they share."""

    def __init__(self):
        self._objects, self._arrays = {}, []

    def __call__(self, value):
        name = type(value).__name__.replace("longlong", "int64")
        if isinstance(value, float | np.floating):
            return name, "nan" if math.isnan(value) else float(value).hex()
        if isinstance(value, int | str | bytes | range | slice | np.generic | enum.Enum | None):
            return name, repr(value.item() if isinstance(value, np.generic) else value)
        if isinstance(value, type | np.dtype) or callable(value):
            return getattr(value, "__name__", str(value) if isinstance(value, np.dtype) else name)
        if isinstance(value, tuple):
            return name, [self(each) for each in value]
        if id(value) in self._objects:
            return "the same as", self._objects[id(value)][0]
        if not isinstance(value, frozenset):
            self._objects[id(value)] = len(self._objects), value
        return name, self._contents(value)

    def _contents(self, value):
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, np.random.Generator):
            state = value.bit_generator.state
            return state["state"], state["has_uint32"] and state["uinteger"]
        if isinstance(value, set | frozenset):
            return sorted(map(self, value), key=repr)
        if isinstance(value, dict):
            return [(self(key), self(item)) for key, item in value.items()]
        if isinstance(value, list | deque) or type(value).__name__.startswith("dict_"):
            return [self(each) for each in value], getattr(value, "maxlen", None)
        if dataclasses.is_dataclass(value):
            return [self(getattr(value, each.name, None)) for each in dataclasses.fields(value)]
        return [(name, self(each)) for name, each in sorted(getattr(value, "__dict__", {}).items())]

    def _array(self, array):
        items = repr(array.tolist())
        if not array.size:  # which has no memory to share, and no order
            return "array", str(array.dtype), array.shape
        shared = [index for index, each in enumerate(self._arrays) if np.shares_memory(array, each)]
        self._arrays.append(array)
        strides = [step for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
        facts = {"strides": strides, "shares with": shared, "writeable": array.flags.writeable}
        return "array", str(array.dtype), array.shape, items, facts


def is_refusal(error):
    """Tell whether compiled code has met one of its own limits, and said so."""
    return isinstance(error, CompileError) or (
        isinstance(error, OverflowError) and "compiled code" in str(error)
    )


def find_difference(ours, theirs):
    """Return how a compiled `outcome` differs from Python's, or None if it is the same."""
    (found, raised), (expected, wanted) = ours, theirs
    if (raised is None) != (wanted is None) or not isinstance(raised, type(wanted)):
        ours, theirs = raised or found.get("result"), wanted or expected.get("result")
        return f"compiled: {ours!r}\nPython: {theirs!r}"
    for name in dict.fromkeys([*expected, *found]):
        if found.get(name) != expected.get(name):
            return f"{name} compiled: {found.get(name)}\n{name} in Python: {expected.get(name)}"
    return None
