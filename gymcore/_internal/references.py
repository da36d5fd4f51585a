"""Telling from reference counts whether anything else holds an object, and so could change it.

Nothing else tells it: a list or a dict takes no weak reference, and `gc.get_referrers` searches
the whole heap. A count that is too high costs a copy or a fast path, and never changes a result.
"""

import gc
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from enum import Enum
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from weakref import ReferenceType

import numpy as np

from gymcore._internal.attributes import attributes_of

_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_CONTAINERS = frozenset({dict, list, set})
_FIXED = np.number, np.bool_, Enum, type, ModuleType, np.dtype, np.ufunc, PurePath


def _references_to_result(call: Callable[[], Any]) -> int:
    result = call()
    return sys.getrefcount(result)


#: `sys.getrefcount` of a local variable that nothing else refers to. It varies between Pythons.
UNSHARED = min(_references_to_result(object), 2)  # a debugger may hold one more just now


def is_immutable(value: Any) -> bool:
    """Tell whether neither `value` nor any data inside it can be edited. Code counts as such."""
    kind = type(value)
    if kind in _SCALARS or isinstance(value, _FIXED) or kind is ReferenceType:
        return True
    if isinstance(value, str | bytes):
        return not kind.__dictoffset__
    if isinstance(value, tuple | frozenset | FunctionType):
        return _ends_in_immutables(value, _items)
    if kind is np.ndarray:  # one with memory of its own can be unlocked
        is_locked = not (value.flags.writeable or value.dtype.hasobject)
        return is_locked and value.base is not None and is_immutable(value.base)
    return kind is BuiltinFunctionType and is_immutable(value.__self__)


def is_read_only(value: Any) -> bool:
    """Do `is_immutable`, but trust frozen dataclasses and locked arrays to stay as they are."""
    return _ends_in_immutables(value, _read_only_parts)


def is_plain_object(value: Any) -> bool:
    """Tell whether an object has nothing but attributes, unlike a subclass of `list`."""
    cls: Any = type(value)
    return cls.__new__ is object.__new__


def _items(value: Any) -> Iterable[Any] | None:
    """Return what is in a tuple, a frozenset or a function, with any attributes that it can get."""
    if type(value) is FunctionType:
        defaults = *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()
        is_made = "<locals>" in value.__code__.co_qualname
        own = [vars(value)] if is_made else []
        return [*(value.__closure__ or ()), *(x for x in defaults if type(x) is not object), *own]
    if not isinstance(value, tuple | frozenset):
        return None
    return [*value, vars(value)] if type(value).__dictoffset__ else value


def _read_only_parts(value: Any) -> Iterable[Any] | None:
    if type(value) is np.ndarray and not (value.flags.writeable or value.dtype.hasobject):
        return [value.base]
    if getattr(vars(type(value)).get("__dataclass_params__"), "frozen", False):
        return attributes_of(value, everything=True).values() if is_plain_object(value) else None
    return _items(value)


def _ends_in_immutables(outermost: Any, parts_of: Callable[[Any], Iterable[Any] | None]) -> bool:
    """Such values may form a long chain, and share their parts."""
    waiting, seen = [outermost], set[int]()
    while waiting:
        if type(value := waiting.pop()) in _SCALARS or id(value) in seen:
            continue
        seen.add(id(value))
        if (parts := parts_of(value)) is not None:
            waiting += parts
        elif not is_immutable(value):
            return False
    return True


def referents(value: Any) -> Iterable[Any]:
    """Return the objects that `value` refers to, once for each reference."""
    if type(value) in _CONTAINERS:
        return gc.get_referents(value)
    if isinstance(value, np.ndarray):
        return [value.base, *(value.flat if value.dtype == object and value.base is None else ())]
    if isinstance(value, np.random.Generator):
        return [value.bit_generator]
    if isinstance(value, np.random.BitGenerator | np.random.RandomState):
        return ()
    if type(value) is FunctionType:
        return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, vars(value)]
    return gc.get_referents(value)


class ObjectGraph:
    """The editable objects that some roots lead to, and the references between them.

    Args:
        roots: An entry for each reference that the caller knows of, apart from this list.
        is_ignored: Tells of an object that it does not matter who holds it or what is inside it.
        parts_of: Returns those of an object's references that are to be followed.
    """

    def __init__(
        self,
        roots: list[Any],
        is_ignored: Callable[[Any], bool],
        parts_of: Callable[[Any], Iterable[Any]] = referents,
    ) -> None:
        self.objects: dict[int, Any] = {}
        self._roots, self._is_ignored = roots, is_ignored
        #: By id, the ids of the objects that each refers to.
        self.children: dict[int, list[int]] = {}
        # A root is referred to by the list as well.
        self._known = Counter(2 * self._add(roots))
        waiting = list(self.objects)
        while waiting:
            if (key := waiting.pop()) not in self.children:
                children = self.children[key] = self._add(parts_of(self.objects[key]))
                self._known.update(children)
                waiting += children

    def _add(self, values: Iterable[Any]) -> list[int]:
        keys = []
        for value in values:
            if type(value) in _SCALARS:
                continue
            is_fixed = type(value) not in _CONTAINERS and is_immutable(value)
            if not is_fixed and (id(value) in self.objects or not self._is_ignored(value)):
                self.objects[id(value)] = value
                keys.append(id(value))
        return keys

    def outside_references(self) -> dict[int, int]:
        """Return by id the number of other references to each object that has any."""
        [own] = map(sys.getrefcount, {0: object()}.values())  # what counting itself adds
        counts = zip(self.objects, map(sys.getrefcount, self.objects.values()), strict=True)
        return {key: more for key, count in counts if (more := count - own - self._known[key]) > 0}
