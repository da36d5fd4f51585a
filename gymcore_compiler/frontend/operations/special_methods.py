"""The special methods of the author's classes, which count for named tuples and enums too."""

import functools
import gc
import operator
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MappingProxyType,
    MethodDescriptorType,
    ModuleType,
    NoneType,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from gymcore._internal.old_api import AttributeHint
from gymcore_compiler.errors import Unreachable, Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import effects
from gymcore_compiler.frontend.source import source_of
from gymcore_compiler.frontend.values import Value, const, known, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.class_watch import IMMUTABLE_TYPE
from gymcore_compiler.runtime.objects import (
    MISSING,
    UNKEYED,
    is_generated,
    is_named_tuple,
    is_space_class,
)
from gymcore_compiler.runtime.types import Const, Reference, Scalar, Tuple, Union, describe_type
from gymcore_compiler.runtime.watch import WholeSpace

DECLINED = const(NotImplemented)
CACHED: Any = type(functools.cache(abs))
_BUILT_IN = BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType
_NO_OPERATORS = "__new__", "__init__", "__call__", "__prepare__", "__repr__", "__str__"
_LIBRARIES = "gymcore", "gymnasium", "gym"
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
        if is_own := is_named_tuple(kind.cls) or types.is_record(kind.cls):
            b.table.classes.setdefault(kind.cls)
        return is_own
    return is_object(b, value) or (isinstance(kind, Const) and isinstance(kind.value, Enum))


def has_written_operators(cls: type, names: Container[str] | None = None) -> bool:
    """Tell whether a class has some special methods, or any, from others than the libraries."""
    usual = {*sys.stdlib_module_names, *_LIBRARIES}
    return any(
        name in ("__getattribute__", "__getattr__")
        or (name.startswith("__") and name not in _NO_OPERATORS if names is None else name in names)
        for base in cls.__mro__
        if not (base.__flags__ & IMMUTABLE_TYPE or base.__module__.partition(".")[0] in usual)
        for name, each in vars(base).items()
        if callable(each)
    )


def has_own_operators(value: Any, names: Container[str] | None = None) -> bool:
    """Tell whether an author has given special methods to a class's metaclass, or to a string."""
    return isinstance(value, type | str) and has_written_operators(type(value), names)


def note_whole_space(b: Builder, space: Any) -> None:
    """Have the kernel compiled again if anything in a space changes."""
    if id(space) not in b.program.whole_spaces:
        b.program.whole_spaces.add(id(space))
        b.program.assumptions.add(WholeSpace(space), "contents", True)


def is_unchanging(b: Builder, value: Value, names: Container[str] | None = None) -> bool:
    """Tell whether a value is known, and its special methods, or these, always give the same."""
    kind = value.type
    if isinstance(kind, Tuple) and known(value) is not MISSING:
        return not has_own_class(b, value) and all(
            is_unchanging(b, x, names) for x in unpack(value)
        )
    if not isinstance(kind, Const):
        return False
    if isinstance(kind.value, type) and has_own_operators(kind.value, names):
        return False
    if kind.cls is MappingProxyType:
        enums = {type(each) for each in kind.value.values() if isinstance(each, Enum)}
        return any(cls._member_map_ is gc.get_referents(kind.value)[0] for cls in enums)
    if is_space_class(kind.cls):
        note_whole_space(b, kind.value)
        return not has_written_operators(kind.cls, names)
    is_described = isinstance(kind.value, np.dtype | np.generic | type)
    return kind.cls in _UNCHANGING or is_described or isinstance(kind.value, Enum | PurePath)


def peek(classes: tuple[type, ...], name: str) -> Any:
    """Return what the first of some classes defines under a name, or `MISSING`."""
    found = (vars(cls)[name] for cls in classes if name in vars(cls))
    return next((each for each in found if not isinstance(each, AttributeHint)), MISSING)


def look_up(b: Builder, classes: tuple[type, ...], name: str) -> Any:
    """Do `peek`, and have a change of the answer compile the kernel again."""
    if name in UNKEYED and name != "_np_random_seed":
        raise Unsupported(f"compiled code cannot read a class's {name}: keep it under another name")
    b.program.assumptions.add_look_up(classes, name)
    return peek(classes, name)


def has_written(b: Builder, cls: type, names: str) -> bool:
    """Tell whether a class has one of some methods from elsewhere than Python's own types."""
    found = (look_up(b, cls.__mro__, name) for name in names.split())
    return any(each is not MISSING and not isinstance(each, _BUILT_IN) for each in found)


def look_up_unless_number(b: Builder, cls: type, name: str) -> Any:
    """Do `look_up`, but leave a number to whatever reads it, as it may be a varying one."""
    found = peek(cls.__mro__, name)
    return found if types.number_type(found) is not None else look_up(b, cls.__mro__, name)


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
    is_opaque = isinstance(kind, Const) and not is_unchanging(b, value, ("__bool__", "__len__"))
    is_opaque |= types.is_stored(kind)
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
