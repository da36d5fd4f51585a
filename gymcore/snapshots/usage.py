"""Which of the objects in a stack its own code changes, and which it only borrows.

An env's arguments and closures lead to both: a simulator that it steps, and the user's config.
This follows the calls from the layers' methods and callables, by name. It can miss a write, so
"read, and not written" is a reason to refuse a restore, and never one to drop state.
"""

import inspect
import random
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np

from gymcore._internal.attributes import assigned_by, attributes_of, cached_by_class
from gymcore._internal.base import EnvBase
from gymcore.snapshots import in_place, kinds
from gymcore.snapshots.effects import ANYTHING, MUTATORS, SELF, effects_of, inside
from gymcore.spaces import Space

_CHANGED_BY_USE = np.random.Generator, np.random.RandomState, random.Random, defaultdict
_NOT_ENTERED = Space, type, ModuleType, EnvBase
_LOOK_UPS = frozenset({"get_attr", "get_wrapper_attr", "has_wrapper_attr"})
_CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__new__", "__setstate__", "__del__"})
# Syntax calls these, and may do so on any object that the code reads.
_IMPLICIT = ("__call__", "__next__", "__iter__", "__getitem__", "__getattr__", "__enter__")
_LIBRARIES = frozenset({"numpy", "scipy", "pandas", "torch", "jax", *sys.stdlib_module_names})


@cached_by_class
def _methods_of(cls: type) -> dict[str, list[FunctionType]]:
    """Return by name each version of the class's methods and properties."""
    found = defaultdict(list)
    for base in cls.__mro__:
        is_skipped = kinds.is_ours(base) and issubclass(cls, EnvBase)
        for name, member in () if is_skipped else vars(base).items():
            for each in (member.fget, member.fset) if isinstance(member, property) else (member,):
                if isinstance(each, FunctionType) and name not in _CONSTRUCTORS:
                    inner = inspect.unwrap(each)
                    found[name].append(inner if isinstance(inner, FunctionType) else each)
    return dict(found)


@cached_by_class
def _declared_state(cls: type) -> frozenset[str]:
    """Return the attributes that the class lists as state, or that gymcore's own code assigns."""
    listed = (vars(base).get("snapshot_keys") or () for base in cls.__mro__)
    return frozenset().union(*listed, *map(assigned_by, filter(kinds.is_ours, cls.__mro__)))


def _own_name(cls: type) -> str:
    return f"${id(cls)}"


class Usage:
    """What the code of some layers does with the objects that they lead to."""

    def __init__(self, layers: Iterable[Any]) -> None:
        self._objects: dict[int, Any] = {}
        self._names: dict[int, set[str]] = defaultdict(set)
        self._children: dict[int, set[int]] = defaultdict(set)
        self._state = set[int]()
        self._reads, self._writes = set[str](), set[str]()
        self._uses, self._passes = set[tuple[str, str]](), set[tuple[str, str]]()
        self._updates, self._aliases = set[str](), set[tuple[str, str]]()
        self._followed: set[tuple[Any, Any]] = set()
        self._layers = set(map(id, layers := list(layers)))
        self._name_objects(layers)
        for layer in layers:
            for versions in _methods_of(type(layer)).values():
                self._follow(versions, type(layer))
            for name, value in attributes_of(layer).items():
                if name in _declared_state(type(layer)) and not callable(value):
                    self._declare(value)
        while self._follow_calls():
            pass

    def _declare(self, value: Any) -> None:
        """Take an object, and all that is inside it, as state."""
        waiting = [id(value)]
        while waiting:
            if (key := waiting.pop()) not in self._state and key not in self._layers:
                self._state.add(key)
                waiting += self._children.get(key, ())

    def _name_objects(self, layers: list[Any]) -> None:
        waiting = deque((layer, "") for layer in layers)
        while waiting:
            value, name = waiting.popleft()
            if type(value) in kinds.LEAVES or name in self._names.get(id(value), ()):
                continue
            is_new = id(value) not in self._objects
            self._objects[id(value)] = value
            self._names[id(value)] |= {name, _own_name(type(value))}
            [item] = inside(frozenset([name]))
            found: list[tuple[Any, str]] = []
            if isinstance(value, dict | list | tuple | set | deque):
                found += ((x, item) for x in (value.values() if isinstance(value, dict) else value))
                found.append((getattr(value, "default_factory", None), item))
            elif isinstance(value, np.ndarray | np.void):
                found += ((part, item) for part in (value.flat if value.dtype == object else ()))
                found += (value.base, name), (getattr(value, "_mask", None), name)
            found += self._parts(value) if is_new else ()
            found = [pair for pair in found if type(pair[0]) not in kinds.LEAVES]
            self._children[id(value)].update(id(part) for part, _ in found)
            waiting += found

    def _parts(self, value: Any) -> Iterator[tuple[Any, str]]:
        if type(value) is partial:
            name = getattr(value.func, "__name__", "")
            yield value.func, "func"
            yield from ((each, f"{name}${index}") for index, each in enumerate(value.args))
            yield from ((each, key) for key, each in value.keywords.items())
        elif type(value) is FunctionType:
            code, variables = value.__code__, in_place.variables_of(value)
            defaults = code.co_varnames[: code.co_argcount][::-1], (value.__defaults__ or ())[::-1]
            yield from zip(defaults[1], defaults[0], strict=False)
            yield from ((each, key.rpartition(".")[2]) for key, each in variables.items())
        elif isinstance(value, kinds.METHODS):
            yield value.__self__, f"${id(value)}"
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            yield from zip(value, value._fields, strict=False)
        elif id(value) in self._layers or not isinstance(value, _NOT_ENTERED):
            yield from ((each, key) for key, each in attributes_of(value).items())

    def _follow(self, functions: Iterable[FunctionType], cls: type | None) -> None:
        """Add the effects of some functions, or of some methods of `cls`."""
        for function in functions:
            if (function.__code__, cls) in self._followed:
                continue
            self._followed.add((function.__code__, cls))
            effects = effects_of(function.__code__, cls is not None)
            own = {SELF: _own_name(cls), f"{SELF}[]": f"{_own_name(cls)}[]"} if cls else {}
            self._reads |= effects.reads
            self._writes |= {own.get(name, name) for name in effects.writes}
            self._updates |= effects.updates
            self._aliases |= effects.aliases
            self._uses |= {(own.get(name, name), each) for name, each in effects.uses}
            self._passes |= {(each, own.get(name, name)) for each, name in effects.passes}
            scope = function.__globals__
            found = [scope.get(name) for name in effects.reads]
            found += [
                vars(scope[name]).get(each)
                for name, each in effects.uses
                if inspect.ismodule(scope.get(name))
            ]
            self._follow(filter(_is_users_function, found), None)

    def _follow_calls(self) -> bool:
        """Follow the calls that are known so far, and tell whether that has shown any more."""
        before = self._progress()
        for parameter, name in self._passes:
            self._updates |= {name} if parameter in self._updates else set()
        for parameter, name in self._passes | self._aliases:
            [items] = inside(frozenset([name]))
            for old, new in (parameter, name), (f"{parameter}[]", items):
                self._writes |= {new} if old in self._writes else set()
                self._uses |= {(new, each) for holder, each in self._uses if holder == old}
        self._attributes: dict[str, set[str]] = defaultdict(set)
        for name, each in self._uses:
            self._attributes[name].add(each)
        for key, value in self._objects.items():
            if type(value) in in_place.CONTAINERS or key in self._layers or not self.is_read(value):
                continue
            if type(value) is partial:
                self._reads |= {name for _, name in self._parts(value)}
            elif type(value) is FunctionType:
                self._follow([value], None)
                code = value.__code__  # a call names it by where it is kept
                self._passes |= {
                    (f"{code.co_name}${index}", f"{name}${index}")
                    for name in self._names[key]
                    for index in range(code.co_argcount)
                    if name != code.co_name
                }
            elif isinstance(value, kinds.METHODS):
                self._uses.add((f"${key}", getattr(value, "__name__", "")))
                self._reads.add(f"${key}")
                self._writes |= {f"${key}"} if getattr(value, "__name__", "") in MUTATORS else set()
                if isinstance(function := getattr(value, "__func__", None), FunctionType):
                    self._follow([function], type(value.__self__))
            elif not isinstance(value, EnvBase | Space):
                methods = _methods_of(type(value))
                for name in (*self._used_on(value), *_IMPLICIT):
                    self._follow(methods.get(name, ()), type(value))
        return before != self._progress()

    def _progress(self) -> int:
        found = self._followed, self._reads, self._uses, self._writes, self._updates, self._passes
        return sum(len(each) for each in found)

    def _used_on(self, value: Any) -> set[str]:
        names = (*self._names.get(id(value), ()), ANYTHING, f"{ANYTHING}[]")
        return set[str]().union(*(self._attributes.get(name, ()) for name in names))

    def _key(self, value: Any) -> int:
        """A view that was made just now, as of a masked array's data, goes by its base."""
        while (
            id(value) not in self._objects and type(value) is np.ndarray and value.base is not None
        ):
            value = value.base
        return id(value)

    def knows(self, value: Any) -> bool:
        """Tell whether the layers lead to an object."""
        return id(value) in self._objects

    def is_read(self, value: Any) -> bool:
        """Tell whether the code may reach an object. It may, if that is in no known place."""
        names = self._names.get(key := self._key(value))
        if not names or key in self._state or callable(value):  # which anybody may call
            return True
        return any(name.removesuffix("[]") in self._reads for name in names)

    def is_written(self, value: Any) -> bool:
        """Tell whether the code is seen to change an object."""
        if (key := self._key(value)) in self._state:
            return True
        names = self._names.get(key, set())
        if isinstance(value, _CHANGED_BY_USE):
            return self.is_read(value)
        if isinstance(value, EnvBase):
            is_passed = any(name in names for _, name in self._passes)
            used = self._used_on(value) - _LOOK_UPS
            # Any env that is stepped under a name that no layer has could be this one.
            own = set[str]().union(*(self._names[layer] for layer in self._layers), ["env"])
            moves = any(x in ("reset", "step") and name not in own for name, x in self._uses)
            if (
                is_passed
                or moves
                or any(callable(getattr(type(value), name, None)) for name in used)
            ):
                return True
        if isinstance(value, np.ndarray):  # whose items are views
            names = names | inside(frozenset(names))
        return not (self._writes.isdisjoint(names) and self._updates.isdisjoint(names))


def _is_users_function(value: Any) -> TypeGuard[FunctionType]:
    return type(value) is FunctionType and str(value.__module__).partition(".")[0] not in _LIBRARIES
