"""Noticing that Python has edited an object of which a kernel's memory has a copy."""

import ctypes
import operator
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import chain, repeat
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable, is_plain_object
from gymcore._internal.typing import Array
from gymcore_compiler.ir import load
from gymcore_compiler.runtime import memory
from gymcore_compiler.runtime.objects import DRAWS, MISSING, attribute_names, is_space_class
from gymcore_compiler.runtime.routines import Int, routine

# Beyond so many items, it is quicker to compare all their addresses at once.
_FEW = 32


def _form_of(array: Array) -> tuple[Any, ...]:
    data = ctypes.c_int64.from_address(id(array) + 8 * memory.ARRAY_DATA).value
    return data, array.shape, array.strides, array.dtype, array.flags.writeable


def _addresses(items: tuple[Any, ...]) -> bytes:
    return ctypes.string_at(id(items) + tuple.__basicsize__, tuple.__itemsize__ * len(items))


def form_words(array: Array) -> Array:
    """Return the words that give an array's form, each after those that lead to it."""

    def word_at(address: int) -> int:
        return ctypes.c_int64.from_address(address).value

    # From its data on, the object has the number of axes, shape, strides, base, dtype and flags.
    addresses = [id(array) + 8 * (memory.ARRAY_DATA + k) for k in (0, 1, 2, 3, 5, 6)]
    for start in map(word_at, addresses[2:4]):
        addresses += range(start, start + 8 * array.ndim, 8)
    return np.array([(each, word_at(each)) for each in addresses], np.int64)


@routine()
def have_changed(rows: Int) -> Int:
    """Compare an array of the rows of `form_words` with what is there now."""
    data = load(rows, memory.ARRAY_DATA)
    for row in range(load(load(rows, memory.ARRAY_SHAPE), 0)):
        if load(load(data, 2 * row), 0) != load(data, 2 * row + 1):
            return 1
    return 0


class Watch:
    """Goes by identity, as `==` takes 1 for 1.0, and one array or object for another."""

    def __init__(self) -> None:
        self._containers: list[Any] = []
        self._owners: list[Any] = []
        self._names: list[str] = []
        self._known: set[tuple[int, str]] = set()
        self._arrays: list[Array] = []
        self._shaped: dict[int, Array] = {}

    def __bool__(self) -> bool:
        return bool(self._containers or self._owners or self._arrays or self._shaped)

    def add_container(self, container: Any) -> None:
        """Watch the items of a list, a set, a deque or a dict."""
        if type(container) is defaultdict:
            self.add_attribute(container, "default_factory")
        is_dict = isinstance(container, dict)
        self._containers += (container, container.values()) if is_dict else (container,)

    def add_attribute(self, owner: Any, name: str) -> None:
        """Watch an attribute that lies in no dict."""
        if (id(owner), name) not in self._known:
            self._known.add((id(owner), name))
            self._owners.append(owner)
            self._names.append(name)

    def add_object(self, instance: Any, names: Iterable[str]) -> None:
        """Watch an object's dict, and those of its slots that have these names."""
        self.add_attribute(instance, "__class__")
        if hasattr(instance, "__dict__"):
            self.add_attribute(instance, "__dict__")
            self.add_container(vars(instance))
        for name in names:
            if isinstance(getattr(type(instance), name, None), MemberDescriptorType):
                self.add_attribute(instance, name)

    def add_form(self, array: Array) -> None:
        """Watch the shape, the strides and the dtype of an array, but not its items."""
        self._shaped[id(array)] = array

    def add_space(self, space: Any, with_new_attributes: bool = True) -> None:
        """Watch a space or a part of one, and all that is inside it but for generators."""
        waiting, seen = [space], set[int]()
        while waiting:
            if id(part := waiting.pop()) in seen or is_immutable(part):
                continue
            seen.add(id(part))
            if isinstance(part, np.ndarray):
                self._arrays.append(part)
                self.add_form(part)
            elif isinstance(part, dict | list | set | deque):
                self.add_container(part)
                waiting += part.values() if isinstance(part, dict) else part
            elif isinstance(part, tuple | frozenset):
                waiting += part
            elif is_space_class(type(part)) and not with_new_attributes:
                for name in ("__class__", *(names := attribute_names(part).difference(DRAWS))):
                    self.add_attribute(part, name)
                waiting += (object.__getattribute__(part, name) for name in names)
            elif is_space_class(type(part)) or (
                is_plain_object(part) and not hasattr(type(part), "unwrapped")
            ):
                self.add_object(part, names := attribute_names(part))
                waiting += (object.__getattribute__(part, name) for name in names)
            elif type(part) is SimpleNamespace:
                waiting.append(vars(part))

    def _items(self) -> Iterable[Any]:
        items = chain.from_iterable(self._containers)
        if not self._owners:
            return items
        return chain(items, map(getattr, self._owners, self._names, repeat(MISSING)))

    def start(self) -> None:
        """Note what is there now. It is kept, so that nothing else can get its address."""
        self._lengths, self._kept = [*map(len, self._containers)], (*self._items(),)
        self._forms = [*map(_form_of, self._shaped.values())]
        self._contents = [each.tobytes() for each in self._arrays]
        self._addresses = _addresses(self._kept) if len(self._kept) > _FEW else None

    def as_words(self) -> list[Array] | None:
        """Return rows of an address and the word there, if these tell all. Those of dicts do not.

        They must be compared in order: a list's length and its block come before its items.
        """
        if self._owners or self._arrays or not all(type(each) is list for each in self._containers):
            return None
        rows = [form_words(each) for each in self._shaped.values()]
        for each in self._containers:
            header = id(each) + object.__basicsize__
            length, block = np.frombuffer(ctypes.string_at(header, 16), np.int64).tolist()
            addresses = [header, header + 8, *range(block, block + 8 * length, 8)]
            rows.append(np.array([addresses, [length, block, *map(id, each)]], np.int64).T)
        return rows

    def has_changed(self) -> bool:
        """Tell whether anything has been added, removed or replaced since `start`."""
        if self._shaped and [*map(_form_of, self._shaped.values())] != self._forms:
            return True
        if not (self._containers or self._owners or self._arrays):
            return False
        if [*map(len, self._containers)] != self._lengths:
            return True
        if self._arrays and [each.tobytes() for each in self._arrays] != self._contents:
            return True
        if self._addresses is None:
            return any(map(operator.is_not, self._items(), self._kept))
        return _addresses((*self._items(),)) != self._addresses


class WholeSpace:
    """A space with which the front end has computed, as for its length or one of its keys."""

    def __init__(self, space: Any) -> None:
        self._space, self._watch = space, Watch()
        self.__name__ = type(space).__name__
        self._watch.add_space(space, with_new_attributes=False)
        self._watch.start()

    @property
    def contents(self) -> bool:
        """Whether it is as it was."""
        return not self._watch.has_changed()

    def __reduce__(self) -> tuple[Any, ...]:
        return WholeSpace, (self._space,)
