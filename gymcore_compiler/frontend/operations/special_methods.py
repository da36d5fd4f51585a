"""The special methods of the author's classes, which count for named tuples and enums too."""

import functools
import gc
import itertools
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from types import EllipsisType, FunctionType, MappingProxyType, ModuleType, NoneType, UnionType
from typing import Any

import numpy as np

from gymcore._internal.old_api import AttributeHint
from gymcore_compiler.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import effects
from gymcore_compiler.frontend.source import source_of
from gymcore_compiler.frontend.values import Value, const, known, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Absent
from gymcore_compiler.runtime.metadata import ClassBody
from gymcore_compiler.runtime.objects import MISSING, is_generated, is_named_tuple, is_space_class
from gymcore_compiler.runtime.types import Const, Reference, Scalar, Tuple, Union, describe_type

DECLINED = const(NotImplemented)
CACHED: Any = type(functools.cache(abs))
_UNCHANGING = (
    *(bool, int, float, complex, str, bytes, NoneType, EllipsisType, type(NotImplemented)),
    *(Fraction, Decimal, UnionType, FunctionType, ModuleType, object),
)
_CONVERSIONS: dict[Any, tuple[str, ...]] = {
    bool: ("__bool__",),
    int: ("__int__", "__index__"),
    float: ("__float__", "__index__"),
    operator.index: ("__index__",),
}


def is_object(b: Builder, value: Value) -> bool:
    """Tell whether a value is an instance of one of the author's classes, with attributes."""
    return isinstance(value.type, Reference) and b.table.is_record_class(value.type.cls)


def has_own_class(b: Builder, value: Value) -> bool:
    """Tell whether the author may have given a value's class methods."""
    kind = value.type
    if isinstance(kind, Tuple):
        return is_named_tuple(kind.cls) or types.is_record(kind.cls)
    return is_object(b, value) or (isinstance(kind, Const) and isinstance(kind.value, Enum))


def is_unchanging(b: Builder, value: Value) -> bool:
    """Tell whether a value is known, and Python's operations on it always give the same."""
    kind = value.type
    if isinstance(kind, Tuple) and known(value) is not MISSING:
        return not has_own_class(b, value) and all(is_unchanging(b, x) for x in unpack(value))
    if not isinstance(kind, Const):
        return False
    if kind.cls is MappingProxyType:
        enums = {type(each) for each in kind.value.values() if isinstance(each, Enum)}
        return any(cls._member_map_ is gc.get_referents(kind.value)[0] for cls in enums)
    is_described = is_space_class(kind.cls) or isinstance(kind.value, np.dtype | np.generic | type)
    return kind.cls in _UNCHANGING or is_described or isinstance(kind.value, Enum | PurePath)


def peek(classes: tuple[type, ...], name: str) -> Any:
    """Return what the first of some classes defines under a name, or `MISSING`."""
    found = (vars(cls)[name] for cls in classes if name in vars(cls))
    return next((each for each in found if not isinstance(each, AttributeHint)), MISSING)


def look_up(b: Builder, classes: tuple[type, ...], name: str) -> Any:
    """Do `peek`, and have a change of the answer compile the kernel again."""
    is_covered = False
    for cls in classes:
        if b.table.is_authors(cls.__module__) and (name in vars(cls) or cls is classes[0]):
            is_computed = hasattr(type(vars(cls).get(name)), "__get__")
            is_plain = not is_computed or isinstance(vars(cls)[name], FunctionType | property)
            watched = cls if is_plain else ClassBody(cls)
            if (found := getattr(watched, name, MISSING)) is getattr(watched, name, MISSING):
                b.program.assumptions.add(watched, name, found)
                # Watching a class shows a new attribute of any that it inherits from.
                is_covered |= watched is cls and cls.__mro__ == classes
    if not is_covered:
        note_absent(b, itertools.takewhile(lambda cls: name not in vars(cls), classes), name)
    return peek(classes, name)


def note_absent(b: Builder, classes: Iterable[type], name: str) -> None:
    """Have the kernel compiled again if one of these classes gains a name."""
    if own := tuple(cls for cls in classes if b.table.is_authors(cls.__module__)):
        absent = b.program.absent.setdefault(own, Absent(own))
        b.program.assumptions.add(absent, "attributes", True)
        absent.names.add(name)


def has_written(b: Builder, cls: type, names: str) -> bool:
    """Tell whether a class has one of some methods in Python, and compile again if it gains one."""
    for name in names.split():
        found = getattr(cls, name, MISSING)
        if found is MISSING or found is not getattr(cls, name):
            note_absent(b, [each for each in cls.__mro__ if name not in vars(each)], name)
        elif b.table.is_authors(cls.__module__):  # a step checks this much faster
            b.program.assumptions.add(cls, name, found)
    return any(hasattr(getattr(cls, name, None), "__code__") for name in names.split())


def look_up_rare(b: Builder, cls: type, name: str) -> Any:
    """Do `look_up` for a name that a class mostly lacks, such as that of an object's attribute."""
    if any(name in vars(each) for each in cls.__mro__):
        is_number = types.number_type(found := peek(cls.__mro__, name)) is not None
        return found if is_number else look_up(b, cls.__mro__, name)  # a number may be varying
    note_absent(b, cls.__mro__, name)
    return MISSING


def find(b: Builder, value: Value, name: str) -> Any:
    """Return the special method that the author has given a value's class, or None."""
    if not has_own_class(b, value):
        return None
    classes = value.type.cls.__mro__
    method = look_up(b, classes, name)
    home = next((cls for cls in classes if name in vars(cls)), object)
    if home is object or not (is_object(b, value) or b.table.is_authors(home.__module__)):
        return None
    if method is None:
        raise WrongType(f"{describe_type(value.type)} has turned off {name}")
    is_enums = isinstance(value.type, Const) and getattr(method, "__module__", "enum") == "enum"
    if is_enums:  # which copies some of its own methods into each class
        return None
    if not isinstance(method, FunctionType | CACHED):
        raise Unsupported(f"compiled code cannot use {home.__name__}.{name}: define it with `def`")
    return method


def refuse_plain_effects(b: Builder, value: Value, name: str) -> None:
    """Refuse a special method whose own lines show an effect."""
    for kind in types.variants_of(value.type):
        method = find(b, Value(kind), name)
        is_written = isinstance(method, FunctionType) and not is_generated(method)
        if is_written and effects.changes_state(source_of(method).node):
            raise Unsupported(f"{method.__qualname__} must have no effects here")


def require_no_effects(b: Builder, value: Value, *names: str) -> None:
    """Refuse effects in the first method that is there. Python may run it more than once."""

    def try_out(each: Value) -> Value:
        for name in [name for name in names if find(b, each, name)][:1]:
            refuse_plain_effects(b, each, name)
            b.call(find(b, each, name), each)
        return const(None)

    if any(find(b, Value(x), name) for x in types.variants_of(value.type) for name in names):
        with b.block() as code, suppress(Unreachable), effects.forbidden(b):
            b.each_variant(value, try_out)
        if effects.has_stores(code):
            b.emit(code)


def unless_declined(b: Builder, result: Value, otherwise: Callable[[], Value]) -> Value:
    """Return a method's result, or `otherwise()` where that is `NotImplemented`."""
    kinds = types.variants_of(result.type)
    if DECLINED.type not in kinds:
        return result
    if len(kinds) == 1:
        return otherwise()
    rest = tuple(each for each in kinds if each != DECLINED.type)
    given = b.as_variant(result, rest[0]) if len(rest) == 1 else Value(Union(rest), result.words)
    return b.choose(b.is_variant(result, DECLINED.type), otherwise, lambda: given)


def _require_class(b: Builder, name: str, cls: type, result: Value) -> Value:
    if not (isinstance(types.widened(result.type), Scalar) and issubclass(result.type.cls, cls)):
        raise WrongType(f"{name} must return a {cls.__name__}, not {describe_type(result.type)}")
    return b.call(cls, result)


def convert(b: Builder, value: Value, to: Any) -> Value | None:
    """Do `to(value)` by an object's own method, or return None if it has none.

    `to` is `bool`, `int`, `float` or `operator.index`.
    """
    kind = value.type
    is_opaque = types.is_stored(kind) or (isinstance(kind, Const) and not is_unchanging(b, value))
    own = kind.cls.of if types.is_stored(kind) else kind.cls
    if is_opaque and to is bool and types.defines(own, "__bool__", "__len__"):
        raise Unsupported(f"compiled code cannot use {describe_type(kind)}")
    for name in _CONVERSIONS[to]:
        if (method := find(b, value, name)) is not None:
            cls = {"__bool__": bool, "__float__": float}.get(name, int)
            result = b.each_variant(
                b.call(method, value), functools.partial(_require_class, b, name, cls)
            )
            return b.call(float, result) if to is float else result
    if to is bool and not types.defines(kind.cls, "__bool__") and find(b, value, "__len__"):
        return b.call(bool, b.call(len, value))
    return None
