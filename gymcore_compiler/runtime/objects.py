"""Python's objects as compiled code sees them: their fields, and whose code is translated."""

import argparse
import ast
import functools
import gc
import inspect
import sys
import weakref
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore_compiler.runtime import dict_order, types
from gymcore_compiler.runtime.comparing import are_alike

#: The field of a dict that has the list of its other keys, each with its value.
ENTRIES = ...
#: The field that has the class of a `Counter` or an `OrderedDict`, or a `defaultdict`'s factory.
DICT_KIND = NotImplemented
MISSING = object()
FACTORIES = (int, float, bool, list, set, dict)
_PLAIN = type(None), bool, int, float, str
#: The attributes of a space that only its samples and snapshots depend on.
DRAWS = "_np_random", "_np_random_seed", "_promised_seed", "_signature"
FunctionNode = ast.FunctionDef | ast.Lambda
#: The classes of the parameters of those `Dynamics` that are compiled as a class.
PARAMETER_RECORDS: weakref.WeakSet[type] = weakref.WeakSet()

#: What Python adds to a class as it is used, or what compiled code does not read of one. The
#: cache's key leaves these out.
UNKEYED = frozenset({"__doc__", "__annotations__", "__slotnames__", "_np_random_seed"})
UNKEYED |= {"__annotate_func__", "__annotations_cache__", "_value2member_map_", "_inverted_"}


def across_bridges(value: Any) -> Any:
    """Return the other library's env for a bridge, and anything else as it is."""
    while hasattr(type(value), "gymcore_compilation_target"):
        value = value.gymcore_compilation_target()
    return value


def attribute_names(instance: Any) -> set[str]:
    """Return the names in an object's dict, and those of its slots that are set."""
    state: Any = object.__getstate__(instance)
    return {
        name for part in (state if isinstance(state, tuple) else [state]) for name in part or ()
    }


class AttributeReader:
    """Reads the attributes of objects that do not change meanwhile, as compiled code sees them."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[Any, Any]] = {}

    def __call__(self, instance: Any, name: str) -> Any:
        """Return what the instance itself holds under `name`, or `MISSING`."""
        slot = getattr(type(instance), name, None)
        if isinstance(slot, MemberDescriptorType):
            value = getattr(instance, name, MISSING)
        else:
            value = across_bridges(getattr(instance, "__dict__", {}).get(name, MISSING))
        is_table = hasattr(value, "__array__") and not isinstance(value, np.ndarray | np.generic)
        if not (is_table and type(instance) in PARAMETER_RECORDS):
            return value
        # Envs with equal tables share one. An array would not keep the classes of the items.
        if name not in self._tables or (self._tables[name][0] == value) is not True:
            to_lists = getattr(value, "tolist", None)
            self._tables[name] = value, _as_rows(to_lists()) if to_lists else np.asarray(value)
        return self._tables[name][1]


class Rows(list[Any]):
    """A list that has been made for a kernel, and that nothing in Python can edit."""


def _as_rows(part: Any) -> Any:
    return Rows(map(_as_rows, part)) if type(part) is list else part


def container_class(value: Any) -> Any:
    """Return the class that compiled code keeps a value as."""
    if (cls := type(value)) is Rows:
        return list
    has_plain_factory = cls is defaultdict and value.default_factory in FACTORIES
    is_plain = cls in (Counter, OrderedDict) and not vars(value)
    return dict if is_plain or has_plain_factory else cls


def is_refilled(kind: types.Reference) -> bool:
    """Tell whether this is a container whose own items compiled code may add, remove or replace."""
    if kind.cls is not dict:
        return kind.cls in types.SEQUENCES and kind.root.is_changed
    fields = (kind.fields.get(key, types.NEVER) for key in (ENTRIES, dict_order.PLACES))
    lists = (each for field in fields for each in types.variants_of(field))
    return kind.root.is_changed or any(each.root.is_changed for each in lists)


def split_dict(value: dict[Any, Any]) -> dict[Any, Any]:
    """Return a dict's fields."""
    fields: dict[Any, Any] = {}
    if type(value) is not dict:
        fields[DICT_KIND] = getattr(value, "default_factory", type(value))
    for key, item in value.items():
        if types.is_named_key(key):
            fields[key] = item
        else:
            (entries := fields.setdefault(ENTRIES, [])).append((key, item))
            dict_order.note_entry(fields, entries)
    return fields


def is_named_tuple(cls: Any) -> bool:
    """Tell whether this is the class of a named tuple."""
    if not (isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return False
    methods = (vars(each).get("_asdict") for each in cls.__mro__)
    return any(getattr(each, "__module__", None) == "collections" for each in methods)


def is_generated(function: Any) -> bool:
    """Tell whether `dataclass` has written a function."""
    return inspect.isfunction(function) and "__create_fn__." in function.__code__.co_qualname


def is_space_class(cls: type) -> bool:
    """Tell whether this is a class of spaces, of any library."""
    return hasattr(cls, "is_np_flattenable")


class Authors:
    """Whose code is translated: gymcore's, these classes' packages', and what is not installed.

    With None, it is all code but Python's and NumPy's.
    """

    def __init__(self, classes: Iterable[type] | None) -> None:
        bases = [base for cls in classes or () for base in cls.__mro__]
        self._packages = {base.__module__.partition(".")[0] for base in bases}
        self._packages |= {"gymcore", "gymcore_compiler"}
        self._is_everyone = classes is None
        self._answers: dict[str | None, bool] = {}

    def wrote(self, module: str | None) -> bool:
        """Tell whether a module's code is to be translated."""
        if module not in self._answers:
            self._answers[module] = self._wrote((module or "").partition(".")[0])
        return self._answers[module]

    def _wrote(self, package: str) -> bool:
        if package != "__main__" and (package in sys.stdlib_module_names or package == "numpy"):
            return False
        if package == "numba" or package.startswith("_cython"):  # the classes of compiled functions
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_installed = "site-packages" in file or "dist-packages" in file
        return self._is_everyone or package in self._packages or not is_installed

    def is_record_class(self, cls: type) -> bool:
        """Tell whether the class's instances are objects with fields."""
        if cls is SimpleNamespace or issubclass(cls, argparse.Namespace):
            return True
        is_special = issubclass(cls, Enum | BaseException | type) or is_space_class(cls)
        bases = (base for base in cls.__mro__[:-1] if base.__module__ not in ("typing", "abc"))
        return cls is not object and not is_special and all(self.wrote(b.__module__) for b in bases)


@dataclass(frozen=True)
class Source:
    """A function to translate. One that is nested in another has that one's `function`."""

    node: FunctionNode
    function: FunctionType
    #: The variables of the enclosing function that it reads, which its value carries.
    captured: tuple[str, ...] = ()
    signature: inspect.Signature = field(default_factory=inspect.Signature, compare=False)
    is_nested: bool = False
    #: If it has been made from a generator's body, the variables that were the generator's own.
    generators_own: frozenset[str] | None = None

    @property
    def name(self) -> str:
        """Its name."""
        return getattr(self.node, "name", "function")

    @property
    def is_library(self) -> bool:
        """Whether it is the compiler's own."""
        return str(self.function.__globals__.get("__name__")).startswith("gymcore_compiler.")


@dataclass(frozen=True)
class Suspended:
    """The class of a tuple of arguments, which stands for a generator that has not started."""

    source: Source
    names: tuple[str, ...]


def constant_text(constant: Any) -> str:
    """Return one of a code object's constants as a text that is the same in every process."""
    if isinstance(constant, tuple | frozenset):
        items = list(map(constant_text, constant))
        return f"{type(constant).__name__}{sorted(items) if type(constant) is frozenset else items}"
    if isinstance(constant, CodeType):
        return "code"
    return hex(constant) if type(constant) is int else repr(constant)


def code_key(function: Any) -> Hashable:
    """Return what functions share that differ at most in the variables that they have captured."""
    defaults = function.__defaults__ or ()
    if function.__kwdefaults__ or not all(type(each) in _PLAIN for each in defaults):
        return id(function)
    code = function.__code__
    return code, code.co_filename, id(function.__globals__), *map(types.Const, defaults)


def is_same_space(first: Any, second: Any) -> bool:
    """Tell whether one space can stand for another. `==` overlooks much of what they hold."""
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if type(first) is np.ndarray:
        forms = first.dtype == second.dtype and (first.shape, first.strides) == (
            second.shape,
            second.strides,
        )
        return bool(forms and first.tobytes() == second.tobytes())
    if is_space_class(type(first)) and hasattr(first, "__dict__"):
        own, other = (
            {k: x for k, x in attributes_of(each, everything=True).items() if k not in DRAWS}
            for each in (first, second)
        )
        return all(
            is_same_space(own[name], other[name]) for name in own.keys() & other.keys()
        ) and all(
            isinstance(getattr(type(first), name, None), functools.cached_property)
            for name in own.keys() ^ other.keys()
        )
    if isinstance(first, frozenset) and all(type(each) is str for each in first):
        return bool(first == second)
    if isinstance(first, dict):
        first, second = list(first.items()), list(second.items())
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(is_same_space, first, second))
    return types.Const(first) == types.Const(second) or (
        are_alike(first, second) and (first == second) is True
    )


def parts_of_tuple(value: Any) -> list[Any]:
    """Return the items of an object whose type is a `Tuple`."""
    if type(value) is FunctionType:
        return [cell.cell_contents for cell in value.__closure__ or ()]
    if type(value) is MethodType:
        return [value.__func__, value.__self__]
    if type(value) in types.DICT_VIEWS:
        return gc.get_referents(value)
    if type(value) in (range, slice):
        return [value.start, value.stop, value.step]
    return list(tuple.__iter__(value))
