"""The built-in functions that look at a value's class."""

import functools
import operator
import typing
from abc import ABCMeta
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from types import FunctionType, GeneratorType, UnionType
from typing import Annotated, Any, TypeAlias

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Form
from gymcore_compiler.frontend.operations import (
    assumptions,
    deferred,
    iteration,
    records,
    special_methods,
)
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const, is_number, known, pack, require_known
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.assumptions import Subclass
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.objects import Source
from gymcore_compiler.runtime.types import Const

_CONTAINERS = *types.SEQUENCES, dict, np.random.Generator
_DICTS = dict, Counter, OrderedDict, defaultdict
UNSURE = "the state is a {} only at times: have `initial` and `transition` return one class"
_MADE = functools.partial, operator.itemgetter, operator.attrgetter


def _is_class(kind: Any) -> bool:
    return isinstance(kind, Const) and isinstance(kind.value, type)


def _is_classes(kind: Any) -> bool:
    if isinstance(kind, types.Tuple):
        return kind.cls is tuple and all(map(_is_classes, kind.items))
    is_union = isinstance(kind, Const) and typing.get_origin(kind.value) in (
        UnionType,
        typing.Union,
    )
    return is_union or _is_class(kind)


Class: TypeAlias = Annotated[Any, Form("a class", _is_class)]
Object: TypeAlias = Annotated[
    Any,
    Form(
        "an object of the author's",
        lambda kind: isinstance(kind, types.Reference) and kind.cls not in _CONTAINERS,
    ),
]
Classes: TypeAlias = Annotated[
    Any, Form("one class or several", _is_classes, (float, dict, Counter, (tuple, str), int | list))
]


@operation()
def is_object(b: Builder, value: Value) -> Value:
    """Tell whether a value is an instance of one of the author's classes."""
    return const(special_methods.is_object(b, value))


@operation(super)
def to_super(b: Builder, start: Class, owner: Anything, /) -> Value:
    """Do `super(cls, self)`."""
    cls = known(owner) if _is_class(owner.type) else owner.type.cls
    if not (isinstance(cls, type) and issubclass(cls, known(start))):
        raise WrongType("super() needs an instance of its class")
    return pack([start, owner], super)


@operation(type)
def type_of(b: Builder, value: Anything, /) -> Value:
    """Do `type(value)`."""
    kind = value.type
    if types.is_stored(kind):
        return const(kind.cls.of)
    if deferred.is_text(value) and not isinstance(kind, Const):
        return const(str)
    if iteration.is_iterator(value):
        raise Unsupported("compiled code cannot tell an iterator's class")
    if kind.cls is dict:
        return b.call(records.dict_class, value)
    if isinstance(kind.cls, Source) and kind.cls.is_library:
        raise Unsupported("compiled code cannot tell the class of a partial function or the like")
    if isinstance(kind.cls, Call):
        return const(kind.cls.function)
    return const(FunctionType if isinstance(kind.cls, Source) else kind.cls)


def _leaves(classes: Any) -> Iterator[type]:
    for each in classes if type(classes) is tuple else typing.get_args(classes) or ():
        yield from _leaves(each)
    if isinstance(classes, type):
        yield classes


def note_registered(b: Builder, cls: Any, classes: Any) -> None:
    """Have the kernel compiled again if `ABC.register` makes `cls` a subclass of one of these."""
    for each in (x for x in _leaves(classes) if isinstance(x, ABCMeta) and isinstance(cls, type)):
        modules = (x.__module__ for x in (each, cls))
        if any(b.table.is_authors(x) and not x.startswith("gymcore.") for x in modules):
            assumptions.note_assumption(b, Subclass(cls, each), "is_subclass")


@operation(isinstance)
def is_instance(b: Builder, value: Anything, classes: Classes, /) -> Value:
    """Do `isinstance(value, classes)`."""
    wanted = require_known(classes, "a class")
    for cls in _leaves(wanted):
        if cls in b.table.unsure_classes:
            raise Unsupported(UNSURE.format(cls.__name__))
        looks_inside = getattr(type(cls).__instancecheck__, "__module__", "abc") != "abc"
        looks_inside &= not (cls.__module__ == "typing" and is_number(value))  # as SupportsIndex
        is_iterators = iteration.is_iterator(value) and cls is not Iterator
        if looks_inside or (is_iterators and issubclass(cls, Iterator)):
            raise Unsupported(f"compiled code cannot tell what is an instance of {cls.__name__}")
    if iteration.is_iterator(value):
        return const(issubclass(GeneratorType, wanted))
    is_made = isinstance(value.type.cls, Source) and value.type.cls.is_library
    if is_made and any(issubclass(x, wanted) != issubclass(FunctionType, wanted) for x in _MADE):
        raise Unsupported("compiled code cannot tell the class of a partial function or the like")
    if isinstance(value.type.cls, Source):
        return const(issubclass(FunctionType, wanted))
    if value.type.cls is dict and len({issubclass(cls, wanted) for cls in _DICTS}) == 1:
        return const(issubclass(dict, wanted))

    def answer(cls: Value) -> Value:
        note_registered(b, known(cls), wanted)
        if issubclass(known(cls), wanted):
            return const(True)
        if any("__class__" in vars(x) for x in known(cls).__mro__ if x is not object):
            raise Unsupported(f"{known(cls).__name__} has a __class__ of its own")
        return const(False)

    return b.each_variant(type_of(b, value), answer)


@operation(callable)
def is_callable(b: Builder, value: Anything, /) -> Value:
    """Do `callable(value)`."""
    if isinstance(value.type.cls, Source) or iteration.is_iterator(value):
        return const(isinstance(value.type.cls, Source))
    if special_methods.has_own_class(b, value):
        special_methods.look_up(b, value.type.cls.__mro__, "__call__")
    return b.each_variant(
        b.call(type, value), lambda cls: const(types.defines(known(cls), "__call__"))
    )
