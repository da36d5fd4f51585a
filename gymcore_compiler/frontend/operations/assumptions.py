"""Globals and class attributes, which a kernel takes as they are now."""

import dataclasses
import math
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.inference import OF_SPACE
from gymcore_compiler.frontend.operations import storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, pack
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.assumptions import Hashed, Sized, Variable, look_up
from gymcore_compiler.runtime.numpy_behaviour import BUFFER_SIZE
from gymcore_compiler.runtime.objects import MISSING, is_space_class, parts_of_tuple
from gymcore_compiler.runtime.types import Const, Tuple

IMMUTABLE = str, np.dtype, np.finfo, np.iinfo, np.ufunc


def lift(b: Builder, value: Any) -> Value:
    """Return one of Python's objects. A list, an array or the like is read where it lies."""
    if types.number_type(value) is not None or type(value) in (range, slice, FunctionType):
        return const(value)
    if is_space_class(type(value)):  # which, unlike an env's, stands for no other
        b.table.constants_met[id(value)] = value
        b.table.global_spaces.add(Const(value))
        b.table.classes.setdefault(note_assumption(b, value, "__class__"))
        return const(value)
    kind = b.table.type_of(value)
    if type(value) is MethodType:
        return pack([value.__func__, lift(b, value.__self__)], MethodType)
    if isinstance(kind, Tuple):
        if isinstance(value, tuple) and type(value).__dictoffset__:
            note_items(b, vars(value))
        return pack([lift(b, each) for each in parts_of_tuple(value)], kind.cls)
    if isinstance(kind, Const):
        return Value(kind)
    offsets = b.program.constant_offsets
    if id(value) not in offsets:
        offsets[id(value)] = _add_constant(b, value, kind)
    result = _load_constant(b, kind, offsets[id(value)])
    b.global_words.add(result.words[0])
    return result


def _add_constant(b: Builder, value: Any, kind: Any) -> int:
    program, offset = b.program, b.program.constant_words
    program.constants.append((value, kind))
    program.constant_words += len(types.words_of(kind))
    return offset


def _load_constant(b: Builder, kind: Any, offset: int) -> Value:
    return storage.load(b, kind, b.let(ir.load(ir.STATE, memory.CONSTANTS)), offset)


def read_variable(b: Builder, namespace: Any, name: str) -> Value | None:
    """Return a number that has changed before as it is at run time, or None for any other name."""
    if (key := (id(namespace), name)) not in b.table.varying:
        return None
    value, variables = look_up(namespace, name), b.program.variables
    if (kind := types.number_type(value)) is None:
        return None
    if key not in variables:
        variables[key] = Variable(namespace, name, kind, _add_constant(b, value, kind))
    return _load_constant(b, kind, variables[key].offset)


def read_hash(b: Builder, value: Any) -> Value:
    """Return the hash that a string or the like has in the process that runs the kernel."""
    variables = b.program.variables
    if (key := (id(value), "__hash__")) not in variables:
        offset = _add_constant(b, 0, types.INT)
        variables[key] = Variable(Hashed(value), "hash", types.INT, offset)
    return _load_constant(b, types.INT, variables[key].offset)


def note_assumption(b: Builder, namespace: Any, name: str) -> Any:
    """Return what a name is bound to, or `MISSING`, and have a change compile the kernel again."""
    value = look_up(namespace, name)
    is_fixed = namespace is np or namespace is math or isinstance(namespace, IMMUTABLE)
    is_fixed &= not (isinstance(namespace, str) and hasattr(namespace, "__dict__"))
    if not is_fixed and value is look_up(namespace, name):
        b.program.assumptions.add(namespace, name, value)
    return value


def note_patchable(b: Builder, owner: Value, name: str) -> None:
    """Follow a name of `math` or NumPy that the author reads. The library's are taken as fixed."""
    module = owner.type.value if isinstance(owner.type, Const) else None
    if (module is np or module is math) and name in vars(module):
        b.program.assumptions.add(module, name, vars(module)[name])


@operation()
def has_usual_buffer(b: Builder) -> Value:
    """Tell whether NumPy's buffers have their default size, and compile again if that changes."""
    return const(note_assumption(b, BUFFER_SIZE, "is_usual"))


def note_items(b: Builder, arguments: dict[str, Any] | None) -> None:
    """Have an edit to some keyword arguments, which are compiled in, compile the kernel again."""
    if arguments is not None:
        b.program.assumptions.add(Sized(arguments), "length", len(arguments))
    for name, value in (arguments or {}).items():
        b.program.assumptions.add(arguments, name, value)


def assume(b: Builder, namespace: Any, name: str) -> Value:
    """Return a global or the like as it is now. The batch is compiled again if it changes."""
    if (number := read_variable(b, namespace, name)) is not None:
        return number
    value = note_assumption(b, namespace, name)
    b.check(value is not MISSING, AttributeError, f"there is no attribute {name!r}")
    return lift(b, value)


def as_part_of(b: Builder, space: Any, part: Value) -> Value:
    """Mark what has been read from a space, if that stands for each env's own."""
    if not b.table.is_own_space(space) or (kind := part.type).cls is MethodType:
        return part
    if isinstance(kind, types.Array):
        return part._replace(type=dataclasses.replace(kind, tables=kind.tables | {OF_SPACE}))
    b.table.space_parts += (kind, *types.parts_of(kind))
    return part
