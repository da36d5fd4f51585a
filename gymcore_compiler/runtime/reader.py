"""Python's objects from what a kernel has left in memory."""

import ctypes
import struct
from collections import defaultdict, deque
from types import MethodType
from typing import Any

import numpy as np

from gymcore.error import DynamicsError
from gymcore_compiler.runtime import generators, memory, types
from gymcore_compiler.runtime.objects import DICT_KIND, ENTRIES, FACTORIES, Source
from gymcore_compiler.runtime.types import ITEM, Const, Reference, Scalar, Tuple, Union
from gymcore_compiler.runtime.writer import EnvMemory, read_words

_to_bytes, _to_float = struct.Struct("=q").pack, struct.Struct("=d").unpack


class Reader:
    """Reads values, and keeps what they share. An object that came from Python is `in_place`.

    Otherwise everything that compiled code can change is a copy.
    """

    def __init__(self, envs: EnvMemory, in_place: bool) -> None:
        self._envs, self._in_place = envs, in_place
        self._objects: dict[int, Any] = {}
        self._blocks: dict[int, Any] = {}
        self._arrays: dict[tuple[int, ...], Any] = {}

    def at(self, kind: Any, address: int) -> Any:
        """Return the value that lies at an address."""
        return self.value(kind, read_words(address, len(types.words_of(kind))))

    def value(self, kind: Any, words: list[int]) -> Any:
        """Return the value that some words stand for."""
        if isinstance(kind, Scalar):
            return kind.cls(
                _to_float(_to_bytes(words[0]))[0] if kind.dtype.kind == "f" else words[0]
            )
        if isinstance(kind, Const):
            return kind.value
        if isinstance(kind, Union):
            variant, positions = self._envs.variants_by_tag(kind)[words[0]]
            return self.value(variant, [words[i] for i in positions])
        if isinstance(kind, Reference):
            return (
                self._objects[words[0]]
                if words[0] in self._objects
                else self._object(kind, words[0])
            )
        if not isinstance(kind, Tuple):
            return self._array(kind.dtype, words)
        if kind == types.STORED_TEXT:
            return self._envs.texts[words[0]]
        rest = iter(words)
        items = [
            self.value(each, [next(rest) for _ in types.words_of(each)]) for each in kind.items
        ]
        if (function := self._envs.functions.get((kind.cls, *words))) is not None:
            return function
        if kind.cls in types.DICT_VIEWS:
            return getattr(items[0], kind.cls.__name__.removeprefix("dict_"))()
        if types.is_record(kind.cls):
            record = object.__new__(kind.cls)
            for name, item in zip(types.field_names(kind.cls), items, strict=True):
                object.__setattr__(record, name, item)
            return record
        if isinstance(kind.cls, Source):
            raise DynamicsError("a function made in compiled code cannot be read from Python")
        if kind.cls is MethodType:
            return items[0].__get__(items[1])
        return tuple(items) if kind.cls is tuple else kind.cls(*items)

    def _array(self, dtype: np.dtype[Any], words: list[int]) -> Any:
        block, offset, *rest = words
        if (key := (dtype.num, block + offset, *rest)) not in self._arrays:
            shape, strides = (
                rest[: len(rest) // 2],
                [s * dtype.itemsize for s in rest[len(rest) // 2 :]],
            )
            array: Any
            if 0 in shape:
                array = np.empty(shape, dtype)
            elif block > memory.READ_ONLY:
                array = self._own_array(dtype, block, offset, shape, strides)
            else:
                array = self._envs.arrays.get(key)
                array = (
                    self._view(dtype, block + offset, shape, strides) if array is None else array
                )
                array = array if self._in_place else array.copy()
            self._arrays[key] = array
        return self._arrays[key]

    def _own_array(self, dtype: Any, block: int, offset: int, shape: Any, strides: Any) -> Any:
        if block not in self._blocks:
            size = 8 * read_words(block + 8 * memory.SIZE, 1)[0]
            whole = np.empty(shape, dtype)
            if not offset and list(whole.strides) == strides and size - whole.nbytes < 8:
                ctypes.memmove(whole.ctypes.data, block, whole.nbytes)
                return self._blocks.setdefault(block, whole)
            self._blocks[block] = np.frombuffer(ctypes.string_at(block, size), np.uint8).copy()
        return np.ndarray(shape, dtype, self._blocks[block], offset, strides)

    def _view(self, dtype: Any, address: int, shape: Any, strides: Any) -> Any:
        """Return a view that compiled code has taken of one of Python's arrays."""
        root, start = self._envs.find_root(address)
        if root.flags.forc:
            return np.ndarray(shape, dtype, root.reshape(-1, order="A"), address - start, strides)
        facts = {"data": (address, False), "shape": tuple(shape), "strides": tuple(strides)}
        interface = root.__array_interface__ | facts
        return np.asarray(type("View", (), {"__array_interface__": interface, "base": root})())

    def _object(self, kind: Reference, address: int) -> Any:
        original, cls = self._envs.objects.get(address), kind.cls
        is_shared = read_words(address + 8 * memory.MARK, 1) == [memory.SHARED]
        if original is not None and (is_shared or not self._envs.facts_of(kind)[0]):
            return original
        is_container = cls is dict or cls in types.SEQUENCES
        target = original if self._in_place or not is_container else None
        if cls in types.SEQUENCES:
            return self._sequence(kind, address, target)
        if cls is np.random.Generator:
            generator = original or np.random.default_rng(0)  # in columns, it has no object
            return generators.set_words(generator, read_words(address, generators.WORDS))
        return self._record(kind, address, target)

    def _record(self, kind: Reference, address: int, target: Any) -> Any:
        offsets, size = types.field_offsets(kind)
        words, is_new = read_words(address, size), target is None

        def field(key: Any) -> Any:
            return self.at(kind.fields[key], address + 8 * (offsets[key] + 1))

        keys = sorted((k for k in offsets if words[offsets[k]]), key=lambda k: words[offsets[k]])
        if is_new and any(key is DICT_KIND for key in keys):
            target = defaultdict(cls) if (cls := field(DICT_KIND)) in FACTORIES else cls()
        target = self._objects[address] = kind.cls.__new__(kind.cls) if target is None else target
        fields = {key: field(key) for key in keys if key is not DICT_KIND}
        if kind.cls is dict:
            target.clear()
        for key, value in fields.items():
            if kind.cls is dict:
                for name, item in value if key is ENTRIES else [(key, value)]:
                    target[name] = item
            elif is_new or key in kind.root.assigned:
                object.__setattr__(target, key, value)
        return target

    def _sequence(self, kind: Reference, address: int, target: Any) -> Any:
        length, capacity, bound, start, first = read_words(address, memory.LIST_WORDS)
        item = kind.fields.get(ITEM, types.NEVER)
        size = len(types.words_of(item))
        ends = (first, min(length, capacity - first)), (0, first + length - capacity)
        runs = [read_words(start + 8 * size * at, n * size) for at, n in ends if n * size > 0]
        words = [word for run in runs for word in run]
        is_mutable = kind.cls not in (tuple, frozenset)
        if is_mutable:
            blank = deque(maxlen=None if bound < 0 else bound) if kind.cls is deque else kind.cls()
            target = self._objects[address] = blank if target is None else target
        items = [self.value(item, words[i * size : (i + 1) * size]) for i in range(length)]
        if not is_mutable:
            return self._objects.setdefault(address, kind.cls(items) if target is None else target)
        target.clear()
        (target.update if kind.cls is set else target.extend)(items)
        return target
