"""Python's side of the calls that a kernel hands back to NumPy."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from gymcore.error import DynamicsError
from gymcore_compiler.runtime import generators, memory, types
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.types import Array, Reference, Scalar, Tuple
from gymcore_compiler.runtime.writer import EnvMemory, number_word, read_words

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class _Arguments(Reader):
    """Reads arrays where they lie, so that NumPy can change them, or return views of them."""

    def __init__(self, envs: EnvMemory) -> None:
        super().__init__(envs, in_place=False)
        self.arrays: list[tuple[Any, int]] = []
        self.generators: list[tuple[Any, int]] = []

    def _array(self, dtype: np.dtype[Any], words: list[int]) -> Any:
        block, offset, *rest = words
        shape, strides = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        facts = {"data": (block + offset, block == memory.READ_ONLY), "typestr": dtype.str}
        facts |= {"shape": tuple(shape), "strides": tuple(s * dtype.itemsize for s in strides)}
        array = np.asarray(SimpleNamespace(__array_interface__={"version": 3, **facts}))
        self.arrays.append((array, block))
        return array

    def _object(self, kind: Reference, address: int) -> Any:
        value = super()._object(kind, address)
        if kind.cls is np.random.Generator:
            self.generators.append((value, address))
        return value


class Callbacks:
    """Serves one thread's calls. `address` is that of a C function of a call's number and block."""

    def __init__(self, envs: EnvMemory, state: Any) -> None:
        calls = list(envs.metadata.callbacks)
        #: The latest call's result, which the kernel has yet to copy, or its exception.
        self.outcome = outcome = list[Any]()

        def serve(number: int, block: int) -> int:
            try:
                outcome[:] = [_call(envs, *calls[number], block)]
                state[memory.IS_ANSWERED] = 1
            except BaseException as error:
                outcome[:] = [error]
            return 0

        self._function = _CALLBACK(serve)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value or 0


def _call(envs: EnvMemory, call: Tuple, kind: Any, block: int) -> Any:
    if call.cls.keeps_arguments:
        return _write(block, np.array([Reader(envs, in_place=False).at(call, block)], np.int64))
    reader = _Arguments(envs)
    result = reader.value(call, read_words(block, len(types.words_of(call))))
    for generator, address in reader.generators:
        _write(address, np.array(generators.words_of(generator), np.uint64))
    try:
        _write(block, np.array(_words(result, kind, reader.arrays), np.int64))
    except ValueError:
        name = getattr(call.cls.function, "__name__", "function")
        raise DynamicsError(
            f"NumPy's {name} has returned another type than compiled code expects, which is "
            f'{types.describe_type(kind)}. To run it uncompiled, use vectorization_mode="sync".'
        ) from None
    return result


def _write(address: int, words: Any) -> None:
    ctypes.memmove(address, words.tobytes(), words.nbytes)


def _words(value: Any, kind: Any, arguments: list[tuple[Any, int]]) -> list[int]:
    """Return a result's words. A new array has -1 for its block. Another type is a `ValueError`."""
    if isinstance(kind, Tuple) and isinstance(value, tuple | list):
        pairs = zip(value, kind.items, strict=True)
        return [word for item, each in pairs for word in _words(item, each, arguments)]
    if isinstance(kind, Scalar) and not np.ndim(value) and np.asarray(value).dtype == kind.dtype:
        return [number_word(value, kind)]
    if isinstance(kind, Array) and (value.dtype, value.ndim) == (kind.dtype, len(kind.shape)):
        block = next((block for each, block in arguments if np.may_share_memory(value, each)), -1)
        address, strides = value.__array_interface__["data"][0], value.strides
        return [
            block,
            address - max(block, 0),
            *value.shape,
            *(s // value.itemsize for s in strides),
        ]
    if value is None and kind == types.NONE:
        return []
    raise ValueError
