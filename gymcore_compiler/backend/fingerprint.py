"""The cache's key for a translation, found without translating.

It is a hash of all that can be reached from an env: code, globals, classes and types. The same
walk numbers the objects that it meets, so that stored tables can refer to those of another process.
"""

import builtins
import dataclasses
import functools
import gc
import hashlib
import logging
import sys
from collections import deque
from collections.abc import Iterable
from enum import Enum, Flag, auto
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, UnionType
from typing import Any

import numpy as np

from gymcore._internal.bytecode import with_nested
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import (
    MISSING,
    UNKEYED,
    Authors,
    constant_text,
    is_space_class,
)

_SINGLETONS = MISSING, types.NEVER, *types.DICT_VIEWS
_TEXTS = frozenset({type(None), bool, str, bytes, type(...), range})
_NUMBERS = frozenset({int, float, complex})
# The attributes that say all about an object of each of these classes.
_PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    dataclasses.Field: ("name", "default", "default_factory", "init"),
    slice: ("start", "stop", "step"),
    UnionType: ("__args__",),
    logging.Logger: ("name",),
}
_CODE_PARTS = (
    *("code", "exceptiontable", "flags", "argcount", "posonlyargcount", "kwonlyargcount"),
    *(
        "names",
        "varnames",
        "cellvars",
        "freevars",
        "qualname",
        "filename",
        "firstlineno",
        "linetable",
    ),
)
# Beyond these, to translate is quicker.
_MOST_OBJECTS, _MOST_BYTES = 100_000, 2**20


class _Use(Enum):
    """What becomes of the numbers in a value."""

    CONSTANT = auto()  # compiled in, unless they are in a container or in an object's fields
    ALL_CONSTANT = auto()
    MEMORY = auto()  # read at run time, so that only their types matter


class TooLarge(Exception):
    """There is too much to walk."""


def is_core(module: str | None) -> bool:
    """Tell whether a module is gymcore's or the compiler's, whose source is checked otherwise."""
    return (module or "").partition(".")[0] in ("gymcore", "gymcore_compiler")


class Fingerprint:
    """A walk from some `constants`, and from `objects` that are to lie in a kernel's memory.

    Raises:
        TooLarge: They lead to too many objects.
    """

    def __init__(self, authors: Authors, constants: Any, objects: Any) -> None:
        self._authors = authors
        #: What the walk has met, in an order that equal walks share.
        self.objects: list[Any] = list(_SINGLETONS)
        self._numbers = {id(each): number for number, each in enumerate(self.objects)}
        self._visited: set[tuple[int, Any]] = set()
        self._opaque: set[int] = set()
        self._facts: list[Any] = []
        self._values: list[Any] = []
        try:
            self._visit(constants, _Use.ALL_CONSTANT)
            self._visit(objects, _Use.MEMORY)
        except RecursionError:
            raise TooLarge from None
        #: Equal keys have equal translations.
        self.key = digest_of(self._facts)
        #: This also differs with the numbers that lie in memory.
        self.key_with_values = digest_of(self.key, self._values)

    def number_of(self, thing: Any) -> int | None:
        """Return an object's place in `objects`, if it is there."""
        return self._numbers.get(id(thing))

    def covers(self, thing: Any) -> bool:
        """Tell whether the key would change with all that a translation can learn of an object."""
        if id(thing) in self._numbers:
            return id(thing) not in self._opaque
        if type(thing) in _TEXTS:
            return True
        owner = thing if isinstance(thing, type | FunctionType) else type(thing)
        module = thing.__name__ if isinstance(thing, ModuleType) else owner.__module__
        if is_core(module):
            return True
        is_named = callable(thing) or isinstance(thing, ModuleType | Enum)
        is_fixed = is_named or (str(module).startswith("numpy") and owner is not np.ndarray)
        return is_fixed and not self._authors.wrote(module)

    def _meet(self, thing: Any) -> int:
        number = self._numbers.setdefault(id(thing), len(self.objects))
        if number == len(self.objects):
            self.objects.append(thing)
        self._facts.append(number)
        return number

    def _visit(self, value: Any, use: _Use) -> None:
        cls, facts = type(value), self._facts
        if len(facts) + len(self._values) > _MOST_OBJECTS:
            raise TooLarge
        if cls in _TEXTS:
            facts.append(value)
        elif cls in _NUMBERS or (cls.__module__ == "numpy" and isinstance(value, np.generic)):
            facts.append(cls.__name__)
            (self._values if use is _Use.MEMORY else facts).append(_plain(value))
        elif cls is tuple:
            self._visit_items(value, use)
        else:
            self._meet(value)
            is_code = isinstance(value, type | FunctionType | ModuleType)
            if (key := (id(value), is_code or use)) not in self._visited:
                self._visited.add(key)
                self._look_into(value, use)

    def _visit_items(self, items: Iterable[Any], use: _Use) -> None:
        self._facts.append("(")
        for item in items:
            self._visit(item, use)
        self._facts.append(")")

    def _visit_attributes(self, attributes: Iterable[tuple[Any, Any]], use: _Use) -> None:
        self._visit_items([pair for pair in attributes if pair[0] not in UNKEYED], use)

    def _look_into(self, value: Any, use: _Use) -> None:
        cls, inside = type(value), use if use is _Use.ALL_CONSTANT else _Use.MEMORY
        if cls is FunctionType:
            return self._look_into_function(value)
        if isinstance(value, type):
            return self._look_into_class(value)
        self._visit(cls, use)
        if isinstance(value, ModuleType):
            self._facts.append(value.__name__)
        elif isinstance(value, Enum) or is_space_class(cls):
            self._visit_attributes(_attributes(value), _Use.ALL_CONSTANT)
        elif cls is np.ndarray:
            self._look_into_array(value, inside)
        elif isinstance(value, dict):
            self._visit(getattr(value, "default_factory", None), _Use.CONSTANT)
            self._visit_items(() if "__builtins__" in value else list(value.items()), inside)
        elif isinstance(value, tuple):
            self._visit_items(value, use)
            self._visit_attributes(_attributes(value), use)
        elif cls in types.DICT_VIEWS:
            self._visit_items(gc.get_referents(value), use)
        elif cls in (list, deque):
            self._visit_items(value, inside)
        elif cls in (set, frozenset):
            self._visit_items(sorted(value, key=_rank), inside)
        elif cls in _PARTS:
            parts = [getattr(value, name) for name in _PARTS[cls]]
            self._visit_items(parts, _Use.CONSTANT if cls is MethodType else _Use.ALL_CONSTANT)
        elif cls is np.random.Generator:
            self._visit(type(value.bit_generator), use)
        elif isinstance(value, np.dtype):
            self._facts.append(value.str if value.names is None else str(value))
        elif cls in (np.finfo, np.iinfo):
            self._facts.append(value.dtype.str)
        elif cls is np.ufunc and id(getattr(np, value.__name__, None)) == id(value):
            self._facts.append(value.__name__)
        elif isinstance(value, PurePath) and cls.__module__.startswith("pathlib"):
            self._facts.append(str(value))
        elif self._authors.is_record_class(cls):
            self._visit_attributes(_attributes(value), inside)
        else:
            self._look_into_other(value)
        return None

    def _look_into_other(self, value: Any) -> None:
        """A library's function is known by its name. Of its other objects, only the class is."""
        own = dict(_attributes(value))
        if inner := [own[name] for name in ("py_func", "__wrapped__") if name in own]:
            self._visit_items(inner, _Use.CONSTANT)
        elif isinstance(value, BuiltinFunctionType) or hasattr(type(value), "__objclass__"):
            self._facts.append(value.__qualname__)
            self._visit(getattr(value, "__self__", None), _Use.ALL_CONSTANT)
        else:
            self._opaque.add(id(value))

    def _look_into_array(self, array: Any, use: _Use) -> None:
        self._facts += [array.dtype.descr, array.shape, array.strides]
        is_in_memory = use is _Use.MEMORY and types.is_supported(array.dtype)
        if array.nbytes <= _MOST_BYTES and not array.dtype.hasobject:
            contents = hashlib.sha256(array.tobytes()).digest()
            (self._values if is_in_memory else self._facts).append(contents)
        elif not is_in_memory:
            self._opaque.add(id(array))

    def _look_into_class(self, cls: type) -> None:
        self._facts += [cls.__module__, cls.__qualname__]
        if self._authors.wrote(cls.__module__):
            self._visit_items((type(cls), *cls.__bases__), _Use.CONSTANT)
            self._visit_attributes(vars(cls).items(), _Use.CONSTANT)
            if issubclass(cls, Enum) and not issubclass(cls, Flag):  # which adds to this
                self._visit_items(list(cls._value2member_map_.items()), _Use.CONSTANT)

    def _look_into_function(self, function: FunctionType) -> None:
        self._facts += [function.__module__, function.__qualname__]
        modules = function.__module__, function.__globals__.get("__name__")
        if not any(map(self._authors.wrote, filter(None, modules))):
            return
        code, names = _describe_code(function.__code__, function.__code__.co_filename)
        self._facts.append(code)
        cells, keywords = function.__closure__ or (), function.__kwdefaults__
        for holder in (function.__code__, function.__globals__, keywords or function, *cells):
            self._meet(holder)
        self._visit((function.__defaults__, tuple((keywords or {}).items())), _Use.CONSTANT)
        values = [cell.cell_contents if _is_filled(cell) else ... for cell in cells]
        if not is_core(function.__globals__.get("__name__")):
            values += [function.__globals__.get(x, vars(builtins).get(x, ...)) for x in names]
        self._visit_named(values, names, ())

    def _visit_named(self, values: list[Any], names: tuple[str, ...], outer: Any) -> None:
        """Visit what a function reads, and whatever in a module it may read by these names."""
        for value in values:
            self._visit(value, _Use.CONSTANT)
            is_module = isinstance(value, ModuleType) and value not in outer
            if is_module and self._authors.wrote(value.__name__):
                inner = [vars(value).get(name, ...) for name in names]
                self._visit_named(inner, names, (*outer, value))


def digest_of(*facts: object) -> str:
    """Return a hash of plain values."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


@functools.lru_cache(8192)
def _describe_code(code: CodeType, filename: str) -> tuple[str, tuple[str, ...]]:
    """Return a hash of a function's code, and the names in it."""
    names = {name for each in with_nested(code) for name in each.co_names}
    facts = [
        [
            *(getattr(each, f"co_{part}") for part in _CODE_PARTS),
            *map(constant_text, each.co_consts),
        ]
        for each in with_nested(code)
    ]
    return digest_of(facts), tuple(sorted(names))


def _attributes(value: Any) -> list[tuple[str, Any]]:
    """Return what is in an object's dict and its slots, without running any code of its own."""
    try:
        state: Any = object.__getstate__(value)
    except TypeError:
        return []
    parts = state if isinstance(state, tuple) else [state]
    return [pair for part in parts if part for pair in part.items()]


def _plain(number: Any) -> Any:
    """Return a number in a form whose text has all of it, under any print options."""
    return hex(number) if type(number) is int else np.asarray(number).tobytes()


def _is_filled(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _rank(item: Any) -> tuple[str, str]:
    """Order a set alike in every process, if its items are plain."""
    is_plain = type(item) in _TEXTS | _NUMBERS or isinstance(item, tuple | Enum)
    return type(item).__name__, repr(item) if is_plain else getattr(item, "__qualname__", "")


def module_namespace(thing: Any) -> str | None:
    """Return the name of the module whose globals these are, if they are."""
    name = thing.get("__name__") if type(thing) is dict else None
    is_namespace = isinstance(name, str) and getattr(sys.modules.get(name), "__dict__", 0) is thing
    return name if is_namespace else None
