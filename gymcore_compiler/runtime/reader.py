"""Python's objects from what a kernel has left in memory."""

import ctypes
import math
import struct
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import MemberDescriptorType, MethodType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gymcore.error import DynamicsError
from gymcore_compiler.runtime import dict_order, generators, memory, types
from gymcore_compiler.runtime.env_memory import EnvMemory
from gymcore_compiler.runtime.objects import (
    DICT_KIND,
    ENTRIES,
    FACTORIES,
    Source,
    Suspended,
    is_refilled,
)
from gymcore_compiler.runtime.types import ITEM, Const, Reference, Scalar, Tuple, Union
from gymcore_compiler.runtime.writer import read_words

_to_bytes, _to_float = struct.Struct("=q").pack, struct.Struct("=d").unpack


def is_readable(cls: Any) -> bool:
    """Tell whether Python can be given a `Tuple` of this class, to keep."""
    if isinstance(cls, Source):
        return not cls.is_nested
    is_iterator = isinstance(cls, Suspended) or (
        isinstance(cls, type) and issubclass(cls, Iterator)
    )
    is_ours = str(getattr(cls, "__module__", "")).startswith("gymcore_compiler.")
    return not (is_iterator or cls is super or (is_ours and getattr(cls, "is_temporary", False)))


class _SharesItsBlock(Exception):
    """An array was taken for all of its block, and another reaches into the block's last word."""


class Reader:
    """Reads values, and keeps what they share. An object that came from Python is `in_place`.

    Otherwise everything that compiled code can change is a copy.
    """

    def __init__(self, envs: EnvMemory, in_place: bool, env: int | None = None) -> None:
        self._envs, self._in_place, self._env = envs, in_place, env
        self._guesses_sizes = True
        #: The objects with attributes that it has met, and that came from Python.
        self.originals: list[tuple[Reference, Any]] = []
        self._forget()

    def _forget(self) -> None:
        self._objects: dict[int, Any] = {}
        self._blocks: dict[int, Any] = {}
        self._arrays: dict[tuple[int, ...], Any] = {}
        self._locked: dict[int, tuple[Any, Any]] = {}
        #: The objects yet to fill. A chain of any length is read without recursion that way.
        self._pending: list[tuple[Reference, int, Any, bool]] = []
        #: The sets and the dicts with their contents, which are hashed only when they are whole.
        self._unhashed: list[tuple[Any, Any]] = []

    def at(self, kind: Any, address: int) -> Any:
        """Return the value that lies at an address."""
        return self.value(kind, read_words(address, len(types.words_of(kind))))

    def value(self, kind: Any, words: list[int]) -> Any:
        """Return the value that some words stand for."""
        return self._read([(kind, words)])[0]

    def update(self, env: int, *more: tuple[Any, list[int]]) -> list[Any]:
        """Bring up to date all that came from Python with an env, and return some `more` values."""
        self._env = env
        originals = ((kind, [address]) for kind, address in self._envs.originals[env])
        return self._read([*more, *originals])[: len(more)]

    def _read(self, values: list[tuple[Any, list[int]]]) -> list[Any]:
        try:
            return self._whole(values)
        except _SharesItsBlock:
            self._guesses_sizes = False
            self._forget()
            return self._whole(values)

    def _whole(self, values: Iterable[tuple[Any, list[int]]]) -> list[Any]:
        """Return values in which nothing is left to fill."""
        pending, unhashed = len(self._pending), len(self._unhashed)
        results = [self._value(kind, words) for kind, words in values]
        while len(self._pending) > pending:
            kind, address, target, is_new = self._pending.pop()
            if kind.cls in types.SEQUENCES:
                self._fill_sequence(kind, address, target, is_new)
            else:
                self._fill_record(kind, address, target, is_new)
        while len(self._unhashed) > unhashed:
            _refill(*self._unhashed.pop())
        return results

    def _value(self, kind: Any, words: list[int]) -> Any:
        if isinstance(kind, Scalar):
            return kind.cls(
                _to_float(_to_bytes(words[0]))[0] if kind.dtype.kind == "f" else words[0]
            )
        if isinstance(kind, Const):
            return self._envs.own_spaces.get((self._env, id(kind.value)), kind.value)
        if isinstance(kind, Union):
            variant, positions = self._envs.variants_by_tag(kind)[words[0]]
            return self._value(variant, [words[i] for i in positions])
        if isinstance(kind, Reference):
            if words[0] not in self._objects:
                self._objects[words[0]] = self._object(kind, words[0])
            return self._objects[words[0]]
        if not isinstance(kind, Tuple):
            array = self.array(kind.dtype, words)
            if kind.is_read_only and array.flags.writeable:
                array = self._locked.setdefault(id(array), (array, self._view_of(array)))[1]
                array.flags.writeable = False
            return array
        return self._envs.stored[words[0]] if types.is_stored(kind) else self._tuple(kind, words)

    def _view_of(self, array: Any) -> Any:
        return array.view()

    def _tuple(self, kind: Tuple, words: list[int]) -> Any:
        rest, cls = iter(words), kind.cls
        parts = [(each, [next(rest) for _ in types.words_of(each)]) for each in kind.items]
        is_call = not isinstance(cls, type | Source)  # which looks at its arguments at once
        items = self._whole(parts) if is_call else [self._value(*part) for part in parts]
        if isinstance(cls, Source):
            own, other = (self._envs.functions.get((x, cls, *words)) for x in (self._env, None))
            if (function := own or other) is None:
                raise DynamicsError("a function made in compiled code cannot be read from Python")
            return function
        if cls in types.DICT_VIEWS:
            return getattr(items[0], cls.__name__.removeprefix("dict_"))()
        if types.is_record(cls):
            record = object.__new__(cls)
            for name, item in zip(types.field_names(cls), items, strict=True):
                object.__setattr__(record, name, item)
            return record
        if cls is MethodType:
            return items[0].__get__(items[1])
        return tuple.__new__(cls, items) if not is_call and issubclass(cls, tuple) else cls(*items)

    def array(self, dtype: np.dtype[Any], words: list[int]) -> Any:
        """Return the array that some words stand for."""
        block, offset, *rest = words
        if (key := (dtype.num, block + offset, *rest)) not in self._arrays:
            axes = len(rest) // 2
            shape, strides = rest[:axes], [stride * dtype.itemsize for stride in rest[axes:-1]]
            array = self._envs.arrays.get(key) if block <= memory.READ_ONLY else None
            if array is None and 0 in shape:
                array = np.empty(shape, dtype)
                if block == memory.READ_ONLY and self._in_place:
                    array.flags.writeable = not self._envs.is_locked(block + offset)
            elif block > memory.READ_ONLY:
                array = self._own_array(dtype, block, offset, shape, strides)
            else:
                array = self._view(dtype, block, offset, shape, strides) if array is None else array
                array = array if self._in_place else array.copy("K")
            self._arrays[key] = array
        return self._arrays[key]

    def _own_array(self, dtype: Any, block: int, offset: int, shape: Any, strides: Any) -> Any:
        if block not in self._blocks:
            size = 8 * read_words(block + 8 * memory.SIZE, 1)[0]  # which is rounded up
            spare = size - math.prod(shape) * dtype.itemsize
            may_be_whole = not offset and 0 <= spare < (8 if self._guesses_sizes else 1)
            for order in ("C", "F") if may_be_whole else ():
                if list((whole := np.empty(shape, dtype, order)).strides) == strides:
                    ctypes.memmove(whole.ctypes.data, block, whole.nbytes)
                    return self._blocks.setdefault(block, whole)
            self._blocks[block] = np.frombuffer(ctypes.string_at(block, size), dtype).copy()
        base = self._blocks[block]
        reach = sum((n - 1) * max(stride, 0) for n, stride in zip(shape, strides, strict=True))
        if offset + reach + dtype.itemsize > base.nbytes:
            raise _SharesItsBlock
        return np.ndarray(shape, dtype, base.reshape(-1, order="A"), offset, strides)

    def _view(self, dtype: Any, block: int, offset: int, shape: Any, strides: Any) -> Any:
        """Return a view that compiled code has taken of one of Python's arrays."""
        root, start = self._envs.find_root(address := block + offset)
        is_locked = block == memory.READ_ONLY and not self._envs.is_shared(root)
        facts = {"version": 3, "typestr": dtype.str, "shape": tuple(shape)}
        facts |= {"data": (address, not root.flags.writeable), "strides": tuple(strides)}
        view = np.asarray(SimpleNamespace(__array_interface__=facts, base=root))
        if root.flags.forc and byte_bounds(view)[1] <= start + root.nbytes:
            flat = np.asarray(root).reshape(-1, order="A")
            with suppress(ValueError):  # the root is of a dtype that has no buffer
                view = np.ndarray(shape, dtype, flat, address - start, strides)
        if is_locked:
            view.flags.writeable = False
        return view

    def _object(self, kind: Reference, address: int) -> Any:
        """Return the object for a block. `_whole` goes on to fill it, if it can be changed."""
        original, cls = self._envs.objects.get(address), kind.cls
        facts = self._envs.facts_of(kind)
        if original is not None and not (cls is dict or cls in types.SEQUENCES):
            self.originals.append((kind, original))
        if original is not None and (self._envs.is_shared(original) or not facts.may_change):
            return original
        if cls is np.random.Generator:
            generator = original or np.random.default_rng(0)  # in columns, it has no object
            return generators.set_words(generator, read_words(address, generators.WORDS))
        is_container = cls is dict or cls in types.SEQUENCES
        target = original if self._in_place or not is_container else None
        if cls in (tuple, frozenset):
            if target is not None:
                return target
            items = self._items(kind, address)
            if cls is frozenset and _hashes_fields(kind.fields.get(ITEM, types.NEVER)):
                return cls(self._whole(items))
            return cls([self._value(*item) for item in items])
        if is_new := target is None:
            target = self._blank(kind, address)
        self._pending.append((kind, address, target, is_new))
        return target

    def _blank(self, kind: Reference, address: int) -> Any:
        cls, offsets = kind.cls, self._envs.facts_of(kind).offsets
        if cls is deque:
            [bound] = read_words(address + 8 * memory.BOUND, 1)
            return deque(maxlen=None if bound < 0 else bound)
        if cls is dict and DICT_KIND in offsets:
            field = kind.fields[DICT_KIND]
            is_set, *words = read_words(
                address + 8 * offsets[DICT_KIND], 1 + len(types.words_of(field))
            )
            cls = self._value(field, words) if is_set else dict
            return defaultdict(cls) if is_set and cls in FACTORIES else cls()
        is_built_in = cls in (dict, list, set, SimpleNamespace)
        return cls() if is_built_in else object.__new__(cls)  # whose `__new__` has been called

    def _fill_record(self, kind: Reference, address: int, target: Any, is_new: bool) -> None:
        *_, offsets, size = self._envs.facts_of(kind)
        words, fields = read_words(address, size), kind.fields

        def field(key: Any) -> Any:
            start = offsets[key] + 1
            return self._value(fields[key], words[start : start + len(types.words_of(fields[key]))])

        keys = sorted((k for k in offsets if words[offsets[k]]), key=lambda k: words[offsets[k]])
        if kind.cls is dict:
            placed = {k: (words[offsets[k]], field(k)) for k in keys if k is not DICT_KIND}
            if is_new or is_refilled(kind):
                self._unhashed.append((target, placed))
            return
        assigned = kind.root.assigned
        for key in keys:
            if is_new or key in assigned:
                if type(getattr(kind.cls, key, None)) is MemberDescriptorType:
                    object.__setattr__(target, key, field(key))
                else:  # and not through a property that the class has been given since
                    vars(target)[key] = field(key)
            else:  # for what is inside it
                field(key)

    def _items(self, kind: Reference, address: int) -> Iterator[tuple[Any, list[int]]]:
        length, capacity, _, start, first, *_ = read_words(address, memory.LIST_WORDS)
        item = kind.fields.get(ITEM, types.NEVER)
        size = len(types.words_of(item))
        ends = (first, min(length, capacity - first)), (0, first + length - capacity)
        runs = [read_words(start + 8 * size * at, n * size) for at, n in ends if n * size > 0]
        words = [word for run in runs for word in run]
        return ((item, words[i * size : (i + 1) * size]) for i in range(length))

    def _fill_sequence(self, kind: Reference, address: int, target: Any, is_new: bool) -> None:
        items = [self._value(*item) for item in self._items(kind, address)]
        if not (is_new or is_refilled(kind)):  # only what is inside its items has
            return
        if kind.cls is set:
            self._unhashed.append((target, items))
        else:
            target.clear()
            target.extend(items)


def _hashes_fields(kind: Any) -> bool:
    """Tell whether the hash of such a value may depend on an object's attributes."""
    if isinstance(kind, Union | Tuple):
        return any(map(_hashes_fields, kind.variants if isinstance(kind, Union) else kind.items))
    return isinstance(kind, Reference) and kind.cls.__hash__ is not object.__hash__


def _refill(target: Any, contents: Any) -> None:
    """Give a set its items, or a dict its fields, each of which comes after its place."""
    target.clear()
    if isinstance(target, set):
        target.update(contents)
        return
    first, entries = contents.pop(ENTRIES, (0, []))
    places = contents.pop(dict_order.PLACES, (0, []))[1]
    named = ((place, (key, value)) for key, (place, value) in contents.items())
    for key, value in dict_order.in_order(named, entries, first, places):
        target[key] = value
