"""Globals and class attributes, which a kernel takes as they are now."""

import math
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    storage,
)
from gymcore_compiler.frontend.values import (
    Value,
    const,
    pack,
)
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.metadata import look_up
from gymcore_compiler.runtime.objects import MISSING
from gymcore_compiler.runtime.types import Const, Tuple

IMMUTABLE = str, np.dtype, np.finfo, np.iinfo, np.ufunc


def lift(b: Builder, value: Any) -> Value:
    """Return one of Python's objects. A list, an array or the like is read where it lies."""
    if types.number_type(value) is not None or type(value) in (range, slice, FunctionType):
        return const(value)
    kind = b.table.type_of(value)
    if type(value) is MethodType:
        return pack([value.__func__, lift(b, value.__self__)], MethodType)
    if isinstance(kind, Tuple):
        return pack([lift(b, each) for each in value], kind.cls)
    if isinstance(kind, Const):
        return Value(kind)
    program = b.program
    if id(value) not in program.constant_offsets:
        program.constants.append((value, kind))
        program.constant_offsets[id(value)] = program.constant_words
        program.constant_words += len(types.words_of(kind))
    table = b.let(ir.load(ir.STATE, memory.CONSTANTS))
    result = storage.load(b, kind, table, program.constant_offsets[id(value)])
    b.global_words.add(result.words[0])
    return result


def note_assumption(b: Builder, namespace: Any, name: str) -> Any:
    """Return what a name is bound to, or `MISSING`, and have a change compile the kernel again."""
    value = look_up(namespace, name)
    is_fixed = namespace is np or namespace is math or isinstance(namespace, IMMUTABLE)
    if not is_fixed and value is look_up(namespace, name):
        b.program.assumptions.add(namespace, name, value)
    return value


def assume(b: Builder, namespace: Any, name: str) -> Value:
    """Return a global or the like as it is now. The batch is compiled again if it changes."""
    value = note_assumption(b, namespace, name)
    b.check(value is not MISSING, AttributeError, f"there is no attribute {name!r}")
    return lift(b, value)
