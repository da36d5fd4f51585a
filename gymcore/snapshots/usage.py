"""Which of the objects in a stack its own code changes, and which it only borrows.

An env's arguments and closures lead to both: a simulator that it steps, and the user's config.
This follows the calls from the layers' methods and callables, by name. It can miss a write, so
"read, and not written" is a reason to refuse a restore, and never one to drop state.

Comparing values would not do: that shows that an object has changed, but not who changed it.
"""

import gc
import inspect
import random
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, Generic

import numpy as np

from gymcore._internal.attributes import attributes_of, cached_by_class
from gymcore._internal.base import EnvBase
from gymcore._internal.bytecode import assigned_by
from gymcore.snapshots import in_place, kinds
from gymcore.snapshots.effects import ANYTHING, MUTATORS, SELF, effects_of, inside, key_name
from gymcore.spaces import Space

_CHANGED_BY_USE = np.random.Generator, np.random.RandomState, random.Random
_NOT_ENTERED = Space, type, ModuleType, EnvBase
_LOOK_UPS = frozenset({"get_attr", "get_wrapper_attr", "has_wrapper_attr"})
_CONSTRUCTORS = frozenset({"__init__", "__post_init__", "__new__", "__setstate__", "__del__"})
# Syntax calls these, and may do so on any object that the code reads.
_IMPLICIT = (
    *("__call__", "__next__", "__iter__", "__enter__"),
    *("__getitem__", "__getattr__", "__len__", "__contains__"),
)
_SETTERS = "__setitem__", "__delitem__", "__setattr__", "__iadd__"
_OF_EVERY_ENV = "env", "action_space", "observation_space"
_LARGEST_TABLE = 256
_LIBRARIES = frozenset({"numpy", "scipy", "pandas", "torch", "jax", *sys.stdlib_module_names})


def _with_decorated(function: Any) -> list[FunctionType]:
    """Return a function, and those that it has been put around."""
    found = [function] if isinstance(function, FunctionType) else []
    found += [x for x in [getattr(function, "__wrapped__", None)] if isinstance(x, FunctionType)]
    for each in found:  # which grows meanwhile
        parts = gc.get_referents(*each.__closure__ or ())
        found += [x for x in parts if isinstance(x, FunctionType) and x not in found]
    return found


@cached_by_class
def _methods_of(cls: type) -> dict[str, list[tuple[FunctionType, bool]]]:
    """Return by name each version of the class's methods, and whether that takes `self`."""
    found: dict[str, list[tuple[FunctionType, bool]]] = defaultdict(list)
    for base in cls.__mro__:
        is_skipped = issubclass(cls, EnvBase) and (kinds.is_ours(base) or base is Generic)
        for name, member in () if is_skipped else vars(base).items():
            parts = (member.fget, member.fset) if isinstance(member, property) else (member,)
            for each in parts if name not in _CONSTRUCTORS else ():
                functions = _with_decorated(getattr(each, "func", each))
                found[name] += [(x, not isinstance(each, staticmethod)) for x in functions]
    return dict(found)


@cached_by_class
def _declared_state(cls: type) -> frozenset[str]:
    """Return the attributes that the class lists as state, or that gymcore's own code assigns."""
    listed = (vars(base).get("snapshot_keys") or () for base in cls.__mro__)
    return frozenset().union(*listed, *map(assigned_by, filter(kinds.is_ours, cls.__mro__)))


def _own_name(cls: type | None) -> str:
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
        #: The classes whose instances the code may build for a while.
        self._classes: set[type] = set()
        self._reached: set[int] | None = None
        self._layers = set(map(id, layers := list(layers)))
        self._name_objects(layers)
        for layer in layers:
            self._follow_methods(type(layer), _methods_of(type(layer)))
            for name, value in attributes_of(layer).items():
                if name in _declared_state(type(layer)) and not callable(value):
                    self._state |= self._inside([id(value)])
        while self._follow_calls():
            pass

    def _inside(self, keys: list[int]) -> set[int]:
        """Return the ids of these objects, and of all that is inside them short of the layers."""
        found = set[int]()
        while keys:
            if (key := keys.pop()) not in found and key not in self._layers:
                found.add(key)
                keys += self._children.get(key, ())
        return found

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
                pairs = value.items() if isinstance(value, dict) and is_new else ()
                found += ((x, key_name(key)) for key, x in pairs if type(key) is str)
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
            for key, each in attributes_of(value).items():
                yield from ((each, key), (each, f"{_own_name(type(value))}.{key}"))

    def _follow_methods(self, cls: type, names: Iterable[str]) -> None:
        methods = _methods_of(cls)
        for name in names:
            for function, takes_self in methods.get(name, ()):
                self._follow(function, cls if takes_self else None)

    def _follow_as(self, function: FunctionType, names: Iterable[str]) -> None:
        """Follow a function that the code calls by where it is kept."""
        self._follow(function, None)
        code = function.__code__
        self._passes |= {
            (f"{code.co_name}${index}", f"{name}${index}")
            for name in names
            for index in range(code.co_argcount)
            if name != code.co_name
        }

    def _follow(self, function: FunctionType, cls: type | None) -> None:
        """Add the effects of a function, or of a method of `cls`."""
        if (function.__code__, cls) in self._followed:
            return
        self._followed.add((function.__code__, cls))
        effects, owner = effects_of(function.__code__, cls is not None), _own_name(cls)

        def own(name: str) -> str:
            return name.replace(SELF, owner)

        self._reads |= effects.reads
        self._writes.update(map(own, effects.writes))
        self._updates.update(map(own, effects.updates))
        self._aliases |= {(own(each), own(name)) for each, name in effects.aliases}
        self._uses |= {(own(name), each) for name, each in effects.uses}
        self._passes |= {(own(each), own(name)) for each, name in effects.passes}
        scope = function.__globals__
        for name in effects.reads & scope.keys():
            self._follow_global(name, scope[name])
        for name, each in effects.uses:
            if inspect.ismodule(found := scope.get(name)):
                self._follow_global(each, vars(found).get(each))

    def _follow_global(self, name: str, value: Any) -> None:
        """Follow a function, a table of them, or a class whose instances the code may build."""
        if type(value) in (dict, list, tuple) and len(value) <= _LARGEST_TABLE:
            for each in value.values() if type(value) is dict else value:
                if type(each) is FunctionType:
                    self._follow_global(f"{name}[]", each)
        elif str(getattr(value, "__module__", "")).partition(".")[0] in _LIBRARIES:
            return
        elif isinstance(value, type) and not issubclass(value, EnvBase | Space):
            self._classes.add(value)
        elif callable(value):
            for function in _with_decorated(value):
                self._follow_as(function, [name])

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
        for cls in self._classes - set(map(type, self._objects.values())):
            self._follow_methods(cls, self._reads & _methods_of(cls).keys())
            if isinstance(build := inspect.getattr_static(cls, "__init__"), FunctionType):
                self._follow(build, cls)
                indices = range(build.__code__.co_argcount)
                self._passes |= {(f"__init__${i}", f"{cls.__name__}${i}") for i in indices}
        for key, value in self._objects.items():
            if type(value) in in_place.CONTAINERS or key in self._layers or not self.is_read(value):
                continue
            if type(value) is partial:
                self._reads |= {name for _, name in self._parts(value)}
            elif type(value) is FunctionType:
                self._follow_as(value, self._names[key])
            elif isinstance(value, kinds.METHODS):
                self._uses.add((f"${key}", getattr(value, "__name__", "")))
                self._reads.add(f"${key}")
                self._writes |= {f"${key}"} if getattr(value, "__name__", "") in MUTATORS else set()
                if isinstance(function := getattr(value, "__func__", None), FunctionType):
                    self._follow(function, type(value.__self__))
            elif not isinstance(value, EnvBase | Space):
                setters = () if self._writes.isdisjoint(self._names[key]) else _SETTERS
                self._follow_methods(type(value), (*self._used_on(value), *_IMPLICIT, *setters))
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
        if isinstance(value, EnvBase) and not self._is_only_looked_at(value, names):
            return True
        if isinstance(value, np.ndarray):  # whose items are views
            names = names | inside(frozenset(names))
        return not (self._writes.isdisjoint(names) and self._updates.isdisjoint(names))

    def _is_only_looked_at(self, env: Any, names: set[str]) -> bool:
        """Tell whether the code only reads data of another env. In any doubt, it does more."""
        # An env that is stepped under a name that no layer has could be this one.
        own = set[str]().union(*(self._names[layer] for layer in self._layers))
        stepped = (name for name, each in self._uses if each in ("reset", "step"))
        if any(name not in own and name.rpartition(".")[2] != "env" for name in stepped):
            return False
        if any(name in names for _, name in self._passes):
            return False
        for name in self._used_on(env) - _LOOK_UPS:
            if hasattr(type(env), name) or name in _OF_EVERY_ENV:
                return False
            if not {name, f"{name}[]"}.isdisjoint({*self._writes, *self._updates}):
                return False
            part = vars(env).get(name)
            if any(callable(getattr(part, each, None)) for each in self._attributes.get(name, ())):
                return False
        return True

    def is_unused(self, value: Any) -> bool:
        """Tell whether no code so much as names an attribute of a layer that leads to an object."""
        if self._reached is None:
            layers = {_own_name(type(self._objects[key])) for key in self._layers}
            is_dynamic = "__dict__" in self._reads or any(
                each in ("getattr$0", "vars$0") and name in layers for each, name in self._passes
            )
            roots = [key for key, each in self._objects.items() if callable(each)]
            for key in self._layers:
                found = attributes_of(self._objects[key]).items()
                roots += [id(each) for name, each in found if is_dynamic or name in self._reads]
            self._reached = self._inside(roots)
        return self.knows(value) and not (id(value) in self._reached or id(value) in self._state)
