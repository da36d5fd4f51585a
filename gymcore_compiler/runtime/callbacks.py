"""Python's side of the calls that a kernel hands back to NumPy.

A result's words take the place of the arguments'. If it has arrays or lists, two words follow: the
address and the size of their new memory, which the kernel then copies into one block.
"""

import ctypes
import itertools
import operator
import re
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from gymcore.error import DynamicsError
from gymcore_compiler.runtime import floating_errors, generators, memory, types
from gymcore_compiler.runtime.deferred import Call, Caller, caller_at
from gymcore_compiler.runtime.env_memory import EnvMemory
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.types import Array, Reference, Scalar, Tuple, Union
from gymcore_compiler.runtime.writer import number_word, root_of

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
#: The block of an array that lies in a result's new memory.
NEW = -1
# For new arrays. These are far from any address, and from those that compiled code gives.
_identities = itertools.count(-(2**62))


class ReadOnlyError(DynamicsError, ValueError):
    """Compiled code was to change an array that is read-only, or else that envs share."""


class _Unexpected(Exception):
    """A result is not of the type that the kernel was written for."""


@dataclass(frozen=True)
class ListOf:
    """The class of a tuple that stands for a list: where its items' words lie, and their count."""

    item: Any


def has_memory(kind: Any) -> bool:
    """Tell whether a result of this type may have arrays or lists."""
    if isinstance(kind, Array) or isinstance(kind.cls, ListOf):
        return True
    return any(map(has_memory, getattr(kind, "variants", getattr(kind, "items", ()))))


def read_flat(array: Any, key: Any) -> Any:
    """Return `array.flat[key]`."""
    return array.flat[key]


def write_flat(array: Any, key: Any, value: Any) -> None:
    """Do `array.flat[key] = value`."""
    array.flat[key] = value


class _Arguments(Reader):
    """Reads arrays where they lie, so that NumPy can change them, or return views of them."""

    def __init__(self, envs: EnvMemory) -> None:
        super().__init__(envs, in_place=False)
        #: Each with its words.
        self.arrays: list[tuple[Any, list[int]]] = []
        self.generators: list[tuple[Any, int]] = []
        self.lists: list[Any] = []

    def _tuple(self, kind: Tuple, words: list[int]) -> Any:
        """Take a short way for the usual arguments, as this is most of what a call costs."""
        if kind.cls is not tuple:
            return super()._tuple(kind, words)
        items, start = [], 0
        for each in kind.items:
            end = start + len(types.words_of(each))
            items.append(self._value(each, words[start:end]))
            start = end
        return tuple(items)

    def array(self, dtype: np.dtype[Any], words: list[int]) -> Any:
        if (key := (dtype.num, *words)) in self._arrays:
            return self._arrays[key]
        block, offset, *rest, _ = words
        axes, size = len(rest) // 2, dtype.itemsize
        facts = {
            "version": 3,
            "data": (block + offset, block == memory.READ_ONLY),
            "typestr": dtype.str,
            "shape": tuple(rest[:axes]),
            "strides": tuple([each * size for each in rest[axes:]]),
        }
        array = self._arrays[key] = np.asarray(SimpleNamespace(__array_interface__=facts))
        self.arrays.append((array, words))
        return array

    def _view_of(self, array: Any) -> Any:
        return array  # which has been made for this call

    def _object(self, kind: Reference, address: int) -> Any:
        value = super()._object(kind, address)
        if kind.cls is np.random.Generator:
            self.generators.append((value, address))
        elif kind.cls in (list, deque):
            self.lists.append(value)
        return value


class Callbacks:
    """Serves one thread's calls. `address` is that of a C function of a call's number and block."""

    def __init__(self, envs: EnvMemory, state: Any) -> None:
        calls = [(call.cls, Tuple(call.items), kind) for call, kind in envs.metadata.callbacks]
        lines = [*envs.metadata.lines, None]
        #: The latest call's result, which the kernel has yet to copy, or its exception.
        self.outcome = outcome = list[Any]()

        def serve(number: int, block: int) -> int:
            try:
                caller = caller_at(lines[state[memory.CALLER_LINE]])
                if settings := int(state[memory.ERROR_SETTINGS]):
                    with np.errstate(**floating_errors.settings_of(settings)):
                        outcome[:] = [_call(envs, *calls[number], block, caller)]
                else:
                    outcome[:] = [_call(envs, *calls[number], block, caller)]
                state[memory.IS_ANSWERED] = 1
            except BaseException as error:
                outcome[:] = [error]
            return 0

        self._function = _CALLBACK(serve)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value or 0


def _call(envs: EnvMemory, call: Call, given: Tuple, kind: Any, block: int, caller: Caller) -> Any:
    """Make a call and write its result. Return what must live until the kernel has read that."""
    if call.keeps_arguments:
        key = call(*Reader(envs, in_place=False).at(given, block))
        return _write(block, np.array([key], np.int64))
    reader, name = _Arguments(envs), getattr(call.function, "__name__", "a function")
    arguments = reader.at(given, block)
    before = list(map(list, reader.lists))
    try:
        if call.function is floating_errors.handle:
            arguments = *arguments, caller
        result = call.made_by(caller, arguments)
    except Exception as error:
        is_locked = any(words[0] == memory.READ_ONLY for _, words in reader.arrays)
        if is_locked and re.search("read-?only", str(error)):
            raise ReadOnlyError(f"{name}() has written into an array that envs share") from error
        raise
    finally:
        for generator, address in reader.generators:
            _write(address, np.array(generators.words_of(generator), np.uint64))
    for old, new in zip(before, reader.lists, strict=True):
        if len(old) != len(new) or not all(map(operator.is_, old, new)):
            raise _refusal(f"{name}() has changed a list, of which compiled code gives it a copy")
    answer = _Answer(envs, reader.arrays)
    try:
        words = answer.words(result, kind)
    except _Unexpected:
        found = f"a {result.ndim}-D {result.dtype} array" if type(result) is np.ndarray else result
        expected = types.describe_type(kind) or "an exception"
        raise _refusal(
            f"{name}() has returned {found}, and compiled code expects {expected}"
        ) from None
    if has_memory(kind):
        words += answer.join()
    _write(block, np.array(words, np.int64))
    return result, answer


def _origin_of(array: Any) -> Any:
    while (base := getattr(array, "base", None)) is not None and type(base) is not SimpleNamespace:
        array = base
    return array


def _refusal(problem: str) -> DynamicsError:
    return DynamicsError(f'{problem}. To run it uncompiled, use vectorization_mode="sync".')


def _write(address: int, words: Any) -> None:
    ctypes.memmove(address, words.tobytes(), words.nbytes)


class _Answer:
    """Turns a result into words, and gathers the memory of what is new in it."""

    def __init__(self, envs: EnvMemory, arguments: list[tuple[Any, list[int]]]) -> None:
        self._known = {id(array): words for array, words in arguments}
        self._envs, self._arguments, self._size = envs, arguments, 0
        #: By its id, each array that owns new memory, with that memory's bounds and new offset.
        self._roots: dict[int, tuple[Any, int, int, int]] = {}

    def words(self, value: Any, kind: Any) -> list[int]:
        """Return the words of a value, or raise `_Unexpected`."""
        if isinstance(kind, Array) and type(value) is np.ndarray:
            return self._array(value, kind)
        if isinstance(kind, Union):
            return self._variant(value, kind)
        if isinstance(kind, Scalar) and types.number_type(value) == kind:
            if -(2**63) <= (word := number_word(value, kind)) < 2**63:
                return [word]
            raise _refusal("an integer has outgrown the 64 bits that it has in compiled code")
        if isinstance(kind.cls, ListOf) and type(value) is list:
            items = np.array(
                [x for each in value for x in self.words(each, kind.cls.item)], np.int64
            )
            return [self._place(items, items.ctypes.data), len(value)]
        if isinstance(kind, Tuple) and type(value) is kind.cls and len(value) == len(kind.items):
            return [
                word for pair in zip(value, kind.items, strict=True) for word in self.words(*pair)
            ]
        if value is None and kind == types.NONE:
            return []
        raise _Unexpected

    def _variant(self, value: Any, kind: Union) -> list[int]:
        for tag, (variant, positions) in self._envs.variants_by_tag(kind).items():
            try:
                placed = dict(zip(positions, self.words(value, variant), strict=True))
            except _Unexpected:
                continue
            return [tag, *(placed.get(k, 0) for k in range(1, len(types.words_of(kind))))]
        raise _Unexpected

    def _array(self, array: Any, kind: Array) -> list[int]:
        fits = (array.dtype, array.ndim) == (kind.dtype, len(kind.shape))
        if not (fits and all(a in (None, b) for a, b in zip(kind.shape, array.shape, strict=True))):
            raise _Unexpected
        address, is_read_only = array.__array_interface__["data"]
        owners = (words[0] for each, words in self._arguments if np.may_share_memory(array, each))
        block = NEW if array.flags.owndata else next(owners, NEW)
        if block == NEW and array.size and any(_origin_of(array) is x for x, _ in self._arguments):
            raise _Unexpected  # it lies outside its argument, as `as_strided` allows
        may_differ = block == memory.READ_ONLY or not array.size
        if is_read_only != kind.is_read_only and not (is_read_only and may_differ):
            raise _Unexpected
        if any(stride % array.itemsize for stride in array.strides):
            raise _Unexpected
        offset = self._place(array, address) if block == NEW else address - block
        strides = (each // array.itemsize for each in array.strides)
        words = [block, offset, *array.shape, *strides, next(_identities)]
        return self._known.setdefault(id(array), words)

    def _place(self, array: Any, address: int) -> int:
        """Return where an array will begin in the new memory. Views of one array stay that."""
        if not array.size:
            return 0
        if id(root := root_of(array)) not in self._roots:
            is_whole = root is array and array.flags.forc
            low, high = (address, address + array.nbytes) if is_whole else byte_bounds(root)
            self._roots[id(root)] = root, low, high, self._size
            self._size += (high - low + 7) // 8 * 8
        _, low, _, start = self._roots[id(root)]
        return start + address - low

    def join(self) -> list[int]:
        """Return the address and the size of all the new memory, in one piece."""
        if len(self._roots) == 1:
            [(_, low, high, _)] = self._roots.values()
            return [low, high - low]
        self._joined = np.empty(self._size, np.uint8)
        for _, low, high, start in self._roots.values():
            ctypes.memmove(self._joined.ctypes.data + start, low, high - low)
        return [self._joined.ctypes.data, self._size]
