"""Putting Python's objects into memory, where a kernel finds them."""

import bisect
import copy
import ctypes
import functools
import struct
from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gymcore._internal.typing import Array
from gymcore_compiler.runtime import generators, memory, types
from gymcore_compiler.runtime.metadata import Metadata
from gymcore_compiler.runtime.objects import (
    MISSING,
    AttributeReader,
    Source,
    container_class,
    is_same_code,
    split_dict,
)
from gymcore_compiler.runtime.types import ITEM, NEVER, Const, Reference, Scalar, Tuple, Union

_CHUNK_WORDS = 1 << 15
_to_bytes, _to_word = struct.Struct("=d").pack, struct.Struct("=q").unpack
free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


class TypeMismatch(Exception):
    """An object is of no type that the kernel was written for."""


class _NewlyShared(Exception):
    pass


def read_words(address: int, count: int) -> list[int]:
    """Return the words at an address."""
    return memoryview(ctypes.string_at(address, 8 * count)).cast("q").tolist()


def root_of(array: Any) -> Any:
    """Return the array that this is a view of, or itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def may_change(kind: Any, visited: set[Any]) -> bool:
    """Tell whether compiled code can change what a value of this type refers to."""
    if isinstance(kind, Union | Tuple):
        parts = kind.variants if isinstance(kind, Union) else kind.items
        return any(may_change(each, visited) for each in parts)
    if not isinstance(kind, Reference) or kind in visited:
        return False
    visited.add(kind)
    return kind.root.is_changed or any(may_change(each, visited) for each in kind.fields.values())


class EnvMemory:
    """Some envs as a kernel has them. Arrays are not copied, and what envs share is there once."""

    def __init__(self, metadata: Metadata, env_type: Any, envs: Sequence[Any]) -> None:
        self.slots = np.zeros((len(envs), memory.SLOT_WORDS), np.int64)
        self.slots[:, memory.EPOCH] = memory.FIRST_EPOCH
        self.metadata, self._shared = metadata, set[int]()
        self._own_attribute = AttributeReader()
        self._facts: dict[Reference, tuple[bool, int, int]] = {}
        self._variants: dict[int, tuple[dict[int, Any], Union]] = {}
        while True:
            #: The object that each block came from, and each array by its place in memory.
            self.objects: dict[int, Any] = {}
            self.arrays: dict[tuple[int, ...], Any] = {}
            self.texts: list[str] = []
            #: What several envs have, and compiled code would refuse to change.
            self.contested: list[Any] = []
            self.functions: dict[tuple[Any, ...], Any] = {}
            self._blocks: dict[int, tuple[int, Any]] = {}
            self._owners: dict[int, Any] = {}
            self._chunks: list[Array] = []
            self._used = self._room = 0
            self._watched: list[Any] = []
            self._slotted: list[tuple[Any, list[str]]] = []
            try:
                self._write_all(env_type, envs)
                break
            except _NewlyShared:
                continue
        self.layouts = np.array(metadata.layouts, np.int64)
        self._copies = [copy.copy(each) for each in self._contents()]

    def _contents(self) -> list[Any]:
        slots = ([getattr(each, name, None) for name in names] for each, names in self._slotted)
        return [*self._watched, *slots]

    def is_outdated(self) -> bool:
        """Tell whether Python has since changed a list, a dict or an object that envs share."""
        try:
            return self._contents() != self._copies
        except ValueError:  # one array has replaced another
            return True

    def _write_all(self, env_type: Reference, envs: Sequence[Any]) -> None:
        self._owner: int | None = None
        words = [w for value, kind in self.metadata.constants for w in self._words(value, kind)]
        self.constants = np.array([*words, 0], np.int64)
        for self._owner, env in enumerate(envs):
            [self.slots[self._owner, memory.ENV]] = self._words(env, env_type)

    def release(self) -> None:
        """Let go of Python's objects at once, though a cycle may keep this memory for longer."""
        slots = self.slots
        vars(self).clear()
        self.slots = slots

    def __del__(self) -> None:
        for block in self.slots[:, memory.BLOCKS].tolist():
            while block:
                start, block = block - 8 * memory.HEADER, read_words(block + 8 * memory.NEXT, 1)[0]
                free(start)

    @functools.cached_property
    def _roots(self) -> list[tuple[int, Any]]:
        roots = {
            byte_bounds(root)[0]: root for root in map(root_of, self.arrays.values()) if root.size
        }
        return sorted(roots.items(), key=lambda pair: pair[0])

    def find_root(self, address: int) -> tuple[Any, int]:
        """Return the array of Python's that has an address, and where it begins."""
        start, root = self._roots[bisect.bisect(self._roots, address, key=lambda pair: pair[0]) - 1]
        return root, start

    def shared_objects(self) -> list[Any]:
        """Return what no env has for itself."""
        return [thing for owner, thing in self._owners.values() if owner is None]

    def _is_shared(self, thing: Any) -> bool:
        if self._owner is None or id(thing) in self._shared:
            self._owners.setdefault(id(thing), (None, thing))
            return True
        owner = self._owners.setdefault(id(thing), (self._owner, thing))[0]
        if owner not in (None, self._owner):
            self._shared.add(id(thing))
            raise _NewlyShared  # so that the env which had it first does not keep it as its own
        return owner is None

    def _words(self, value: Any, kind: Any) -> list[int]:
        if isinstance(kind, Union):
            variant = next((each for each in kind.variants if _matches(value, each)), None)
            if variant is None and type(value) is str and types.STORED_TEXT in kind.variants:
                self.texts.append(value)
                variant, value = types.STORED_TEXT, len(self.texts) - 1
            if variant is None:
                raise TypeMismatch
            words = [self.metadata.tag(variant)] + [0] * (len(types.words_of(kind)) - 1)
            for position, word in zip(
                types.variant_positions(kind, variant), self._words(value, variant), strict=True
            ):
                words[position] = word
            return words
        if kind == types.STORED_TEXT:
            return [value]
        if not _matches(value, kind):
            raise TypeMismatch
        if isinstance(kind, Scalar):
            return [number_word(value, kind)]
        if isinstance(kind, Tuple):
            pairs = zip(_items_of(value), kind.items, strict=True)
            words = [word for pair in pairs for word in self._words(*pair)]
            if type(value) is FunctionType:
                self.functions[kind.cls, *words] = value
            return words
        if isinstance(kind, Reference):
            return [self._block(value, kind)]
        return [] if isinstance(kind, Const) else self._array_words(value, kind)

    def _array_words(self, array: Any, kind: Any) -> list[int]:
        lengths = zip(kind.shape, array.shape, strict=True)
        if any(known not in (None, length) for known, length in lengths):
            raise TypeMismatch
        address, is_read_only = array.__array_interface__["data"]
        block = (
            memory.READ_ONLY if self._is_shared(root_of(array)) or is_read_only else memory.EXTERNAL
        )
        rest = [*array.shape, *(stride // array.itemsize for stride in array.strides)]
        self.arrays[array.dtype.num, address, *rest] = array
        return [block, address - block, *rest]

    def _allocate(self, size: int, layout: int, is_shared: bool) -> tuple[int, Array]:
        if self._used + memory.HEADER + size > self._room:
            self._used, self._room = 0, max(_CHUNK_WORDS, memory.HEADER + size)
            self._chunks.append(np.zeros(self._room, np.int64))
            self._base = self._chunks[-1].ctypes.data
        start, chunk = self._used + memory.HEADER, self._chunks[-1]
        mark = memory.SHARED if is_shared else memory.FIRST_EPOCH
        chunk[start - memory.ARENA_HEADER : start], self._used = (size, layout, mark), start + size
        return self._base + 8 * start, chunk[start : start + size]

    def variants_by_tag(self, union: Union) -> dict[int, tuple[Any, list[int]]]:
        """Return each variant of a union, with where its words lie."""
        if id(union) not in self._variants:  # to compare unions would take as long as this
            tag, positions = self.metadata.tag, types.variant_positions
            found = {tag(each): (each, positions(union, each)) for each in union.variants}
            self._variants[id(union)] = found, union
        return self._variants[id(union)][0]

    def facts_of(self, kind: Reference) -> tuple[bool, int, int]:
        """Return whether a type may change, and the layouts of its block and of its items."""
        if kind not in self._facts:
            changes, metadata = may_change(kind, set()), self.metadata
            is_traced = changes and kind.cls is not np.random.Generator
            layouts = (
                (metadata.layout_of(kind), metadata.item_layout(kind)) if is_traced else (0, 0)
            )
            self._facts[kind] = changes, *layouts
        return self._facts[kind]

    def _block(self, value: Any, kind: Reference) -> int:
        is_shared = self._is_shared(value)
        if id(value) in self._blocks:
            address, known = self._blocks[id(value)]
            if known == kind:
                return address
            if self.facts_of(kind)[0] or self.facts_of(known)[0]:
                raise TypeMismatch
        is_list, (changes, layout, item_layout) = kind.cls in types.SEQUENCES, self.facts_of(kind)
        is_generator = kind.cls is np.random.Generator
        size = (
            memory.LIST_WORDS
            if is_list
            else generators.WORDS
            if is_generator
            else types.field_offsets(kind)[1]
        )
        address, block = self._allocate(size, layout, is_shared)
        self._blocks[id(value)], self.objects[address] = (address, kind), value
        if is_shared and self._owner is not None and (changes or is_generator):
            self.contested.append(value)
        # With one env, there is no telling its own from what its constructor was given.
        if (is_shared or (len(self.slots) == 1 and not changes)) and not is_generator:
            if is_list or kind.cls is dict:
                self._watched.append(value)
            elif hasattr(value, "__slots__"):
                self._slotted.append((value, list(kind.fields)))
            else:
                self._watched.append(vars(value))
        owner, self._owner = self._owner, None if is_shared else self._owner
        if is_list:
            item = kind.fields.get(ITEM, NEVER)
            words = [word for each in value for word in self._words(each, item)]
            start, items = self._allocate(len(words), item_layout, is_shared)
            bound = getattr(value, "maxlen", None)
            items[:], block[:] = (
                words,
                (len(value), len(value), -1 if bound is None else bound, start, 0),
            )
        elif is_generator:
            block.view(np.uint64)[:] = generators.words_of(value)
        else:
            block[:] = self._field_words(value, kind)
        self._owner = owner
        return address

    def _field_words(self, value: Any, kind: Reference) -> list[int]:
        if kind.cls is dict:
            fields = split_dict(value)
            if not fields.keys() <= kind.fields.keys():
                raise TypeMismatch
        else:
            fields = {
                k: x for k in kind.fields if (x := self._own_attribute(value, k)) is not MISSING
            }
        order, words = {key: number for number, key in enumerate(fields, 1)}, [len(fields)]
        for key, field in kind.fields.items():
            if key in fields:
                words += order[key], *self._words(fields[key], field)
            else:
                words += [0] * (1 + len(types.words_of(field)))
        return words


def number_word(value: Any, kind: Scalar) -> int:
    """Return the word that stands for a number."""
    return int(_to_word(_to_bytes(value))[0] if kind.dtype.kind == "f" else value)


def _items_of(value: Any) -> Any:
    if type(value) is FunctionType:
        return [cell.cell_contents for cell in value.__closure__ or ()]
    if type(value) is MethodType:
        return value.__func__, value.__self__
    return (value.start, value.stop, value.step) if type(value) in (range, slice) else value


def _matches(value: Any, kind: Any) -> bool:
    """Tell whether an object is of a type's family."""
    cls = type(value)
    if isinstance(kind, Const):
        is_comparable = cls is kind.cls and (
            isinstance(value, str | np.dtype) or hasattr(cls, "contains")
        )
        return value is kind.value or (is_comparable and bool(value == kind.value))
    if isinstance(kind, Scalar):
        if cls is np.ndarray and not value.ndim:
            value = value[()]
        is_huge = cls in (int, np.uint64) and not -(2**63) <= int(value) < 2**63
        return (cls is kind.cls or types.number_type(value) == kind) and not is_huge
    if isinstance(kind.cls, Source):
        return (
            cls is FunctionType
            and is_same_code(value, kind.cls.function)
            and not kind.cls.is_nested
        )
    if isinstance(kind, Tuple):
        return cls is kind.cls and len(_items_of(value)) == len(kind.items)
    if isinstance(kind, Reference):
        is_sound = cls is not np.random.Generator or type(value.bit_generator) is np.random.PCG64
        return container_class(value) is kind.cls and is_sound
    is_alike = cls is np.ndarray and (value.dtype, value.ndim) == (kind.dtype, len(kind.shape))
    return is_alike and not any(stride % value.itemsize for stride in value.strides)
