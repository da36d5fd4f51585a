"""Calling a kernel from any number of threads, and raising its errors as Python's."""

import ctypes
import weakref
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore.vector.block import blame_env
from gymcore.vector.threads import raise_if_cancelled
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.callbacks import Callbacks
from gymcore_compiler.runtime.deferred import caller_at
from gymcore_compiler.runtime.env_memory import EnvMemory, free
from gymcore_compiler.runtime.metadata import Kernel
from gymcore_compiler.runtime.reader import Reader
from gymcore_compiler.runtime.writer import read_words


class Thread(NamedTuple):
    """What one call of a kernel needs for itself."""

    address: int
    state: Array
    arena: Array
    callbacks: Callbacks


class Runner:
    """A kernel, with the globals and any envs of `objects` in its memory.

    Raises:
        TypeMismatch: One of those is not of the type that the kernel was written for.
    """

    def __init__(self, kernel: Kernel, env_type: Any = None, objects: Any = ()) -> None:
        self.kernel, self._function = kernel, kernel.function
        self.memory = EnvMemory(kernel.metadata, env_type, objects)
        self._buffers = np.zeros(len(kernel.metadata.buffers), np.int64)
        self._idle: list[Thread] = []

    def _new_thread(self) -> Thread:
        state, arena = np.zeros(memory.STATE_WORDS, np.int64), np.empty(memory.ARENA_BYTES // 8)
        state[[memory.TOP, memory.ARENA]] = arena.ctypes.data
        state[memory.LIMIT] = arena.ctypes.data + arena.nbytes
        tables = self.memory.layouts, self.memory.constants, self._buffers
        state[[memory.LAYOUTS, memory.CONSTANTS, memory.BUFFERS]] = [t.ctypes.data for t in tables]
        callbacks = Callbacks(self.memory, state)
        state[[memory.LINE, memory.ENV_INDEX]], state[memory.CALLBACK] = -1, callbacks.address
        state[memory.CALLER_LINE] = -1
        state[memory.LAST_VIEW] = state.ctypes.data << 15  # far from any other thread's
        state[memory.ON_POLL] = id(raise_if_cancelled)
        weakref.finalize(callbacks, _free_spare_blocks, state).atexit = False
        return Thread(state.ctypes.data, state, arena, callbacks)

    def run(self, *arguments: Any) -> int:
        """Call the kernel."""
        try:
            thread = self._idle.pop()
        except IndexError:
            thread = self._new_thread()
        try:
            return self._function(thread[0], *arguments)
        except BaseException as raised:
            raise self._explain(thread, raised) from None
        finally:
            self._idle.append(thread)

    def _explain(self, thread: Thread, raised: BaseException) -> BaseException:
        state = thread.state
        for note in _take_chain(state, memory.HIDDEN):
            _, items, length = read_words(note, 3)
            ctypes.c_int64.from_address(items + 8 * memory.LENGTH).value = length
        index, line = state[[memory.ENV_INDEX, memory.LINE]].tolist()
        try:
            error = self._read_error(thread) if isinstance(raised, memory.Stop) else raised
        finally:
            state[memory.DEPTH], state[memory.LINE] = 0, -1
            (type(self) if index >= 0 else Runner)._recover(self, thread)  # no env may have begun
        if line >= 0:
            error.add_note(f"In compiled code:\n{list(self.kernel.metadata.lines)[line]}")
        if index >= 0:
            blame_env(error, index)
        return error

    def _read_error(self, thread: Thread) -> Any:
        if (state := thread.state)[memory.ERROR] == memory.RAISED_IN_PYTHON:
            # Ctrl-C can come before the callback is ready for it, and is then lost.
            outcome = [each for each in thread.callbacks.outcome if isinstance(each, BaseException)]
            thread.callbacks.outcome.clear()
            return outcome[0] if outcome else KeyboardInterrupt()
        cls, detail = list(self.kernel.metadata.errors)[state[memory.ERROR]]
        if cls is not None:
            return cls(detail)
        words = read_words(int(state[memory.ERROR_VALUE]), len(types.words_of(detail)))
        if (index := int(state[memory.ENV_INDEX])) in range(len(self.memory.originals)):
            [error] = Reader(self.memory, in_place=True).update(index, (detail, words))
        else:
            error = Reader(self.memory, in_place=False).value(detail, words)
        return error() if isinstance(error, type) else error

    def _recover(self, thread: Thread) -> None:
        """Make a thread ready for its next call, after an error."""
        state = thread.state
        for chunk in _take_chain(state, memory.CHUNKS):
            free(chunk)
        state[memory.EXTRA_BYTES], state[memory.TOP] = 0, state[memory.ARENA]
        state[memory.LIMIT] = state[memory.ARENA] + memory.ARENA_BYTES

    def make_deferred_calls(self, drops: bool = False) -> None:
        """Print, warn and log as the envs have asked to, in their order, unless it `drops` that."""
        events = [block for each in self._idle for block in _take_chain(each.state, memory.EVENTS)]
        events.reverse()  # into the order in which they were made
        kinds, reader = list(self.kernel.metadata.events), Reader(self.memory, in_place=False)
        lines = list(self.kernel.metadata.lines) if events else []
        try:
            for block in () if drops else sorted(events, key=lambda x: read_words(x, 2)[1]):
                _, _, number, line = read_words(block, 4)
                kind: Any = kinds[number]
                arguments = reader.at(types.Tuple(kind.items), block + 32)
                kind.cls.made_by(caller_at(lines[line] if line >= 0 else None), arguments)
        finally:
            for block in events:
                free(block)


def _free_spare_blocks(state: Array) -> None:
    for size in np.flatnonzero(state[memory.SPARE :][: memory.SPARE_SIZES]).tolist():
        for block in _take_chain(state, memory.SPARE + size):
            free(block)


def _take_chain(state: Array, word: int) -> list[int]:
    """Remove from a thread's state some blocks, of which each begins with the next's address."""
    blocks, block, state[word] = [], int(state[word]), 0
    while block:
        blocks.append(block)
        block = read_words(block, 1)[0]
    return blocks
