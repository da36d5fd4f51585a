"""Calling a kernel on envs in memory, and what comes back beside the arrays: errors and infos."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore.vector.block import blame_env
from gymcore.vector.infos import add_info, add_infos
from gymcore_compiler.classes import memory
from gymcore_compiler.classes.callbacks import Callbacks
from gymcore_compiler.classes.compiler import Kernel
from gymcore_compiler.classes.library.kernel import RECOVER
from gymcore_compiler.classes.memory import Stop
from gymcore_compiler.classes.operations.buffers import InfoColumn
from gymcore_compiler.classes.reader import Reader
from gymcore_compiler.classes.types import Const
from gymcore_compiler.classes.writer import EnvMemory, free, read_words


class Infos:
    """The infos of one call: columns that the kernel fills, and the dicts that fit none."""

    def __init__(self, count: int, columns: Sequence[InfoColumn], shapes: dict[Any, Any]) -> None:
        self._count, self._columns = count, columns
        self.arrays: dict[Hashable, Array] = {}
        self.rows: dict[int, dict[str, Any]] = {}
        for column in columns:
            self.arrays[column] = np.zeros(count, bool)
            if isinstance(column.form, tuple):
                dtype, ndim = column.form
                self.arrays[column, "values"] = np.zeros(
                    (count, *shapes.get(column, (0,) * ndim)), dtype
                )

    def forget(self, envs: Array) -> None:
        """Drop the infos of the envs that a mask marks."""
        for array in self.arrays.values():
            array[envs] = 0
        self.rows = {index: info for index, info in self.rows.items() if not envs[index]}

    def batched(self, chosen: Array | None = None) -> dict[str, Any]:
        """Return the batch's infos, or a copy of those of some envs."""
        infos: dict[str, Any] = {}
        for column in self._columns:
            mask = self.arrays[column] if chosen is None else self.arrays[column] & chosen
            if not np.count_nonzero(mask):
                continue
            values: Any = {} if column.form is dict else self.arrays.get((column, "values"))
            if isinstance(column.form, Const):
                values = np.full(self._count, None, object)
                values[mask] = [column.form.value]
            *outer, key = column.path
            if chosen is None and not outer and key not in infos:
                infos[key], infos[f"_{key}"] = values, mask
                continue
            for key in reversed(column.path):
                values = {key: values, f"_{key}": mask}
            add_infos(infos, values, np.arange(self._count), self._count)
        for index, info in sorted(self.rows.items()):
            if chosen is None or chosen[index]:
                add_info(infos, info, index, self._count)
        return infos


class _Thread(NamedTuple):
    """What one call of the kernel needs for itself."""

    address: int
    state: Array
    arena: Array
    callbacks: Callbacks


class Runner:
    """A kernel, with some envs in its memory. Any number of threads may `run` different envs."""

    def __init__(self, kernel: Kernel, envs: Sequence[Any]) -> None:
        self.kernel, program = kernel, kernel.program
        self.memory = EnvMemory(program, kernel.interface.env_type, envs)
        self._count, self._keys = len(envs), list(program.buffers)
        self._table = np.zeros(len(self._keys), np.int64)
        self._idle: list[_Thread] = []
        self._columns: dict[str | None, list[InfoColumn]] = {}
        for key in self._keys:
            if isinstance(key, InfoColumn):
                self._columns.setdefault(key.method, []).append(key)
        #: The shape of the arrays in each column of infos, as last seen.
        self.shapes: dict[InfoColumn, tuple[int, ...]] = {}
        self._leftover = program.table.reference(dict, "leftover")

    def new_infos(self, method: str | None = None) -> Infos:
        """Return empty infos, or room for the results of a method."""
        return Infos(self._count, self._columns.get(method, ()), self.shapes)

    def bind(self, arrays: dict[Hashable, Array]) -> None:
        """Give the next calls their arrays, which must be contiguous. No other may be used."""
        self._arrays = arrays | {"slots": self.memory.slots}
        self._table[:] = [id(self._arrays.get(key)) for key in self._keys]

    def _new_thread(self) -> _Thread:
        state, arena = np.zeros(memory.STATE_WORDS, np.int64), np.empty(memory.ARENA_BYTES // 8)
        state[[memory.TOP, memory.ARENA]] = arena.ctypes.data
        state[memory.LIMIT] = arena.ctypes.data + arena.nbytes
        tables = self.memory.layouts, self.memory.constants, self._table
        state[[memory.LAYOUTS, memory.CONSTANTS, memory.BUFFERS]] = [t.ctypes.data for t in tables]
        callbacks = Callbacks(self.memory, state)
        state[memory.LINE], state[memory.CALLBACK] = -1, callbacks.address
        return _Thread(state.ctypes.data, state, arena, callbacks)

    def run(self, first: int, last: int, command: int, step_limit: int = 0) -> int:
        """Run a command on a range of envs."""
        try:
            address, state, *_ = thread = self._idle.pop()
        except IndexError:
            address, state, *_ = thread = self._new_thread()
        try:
            return self.kernel.function(address, command, first, last, step_limit)
        except BaseException as raised:
            index = int(state[memory.ENV_INDEX])
            try:
                error = self._read_error(thread) if isinstance(raised, Stop) else raised
            finally:
                # It may have stopped before it could remember a store, so all is looked into.
                state[memory.DEPTH], state[memory.REMEMBERED] = 0, 1
                self.memory.slots[index, memory.BUDGET] = -1
                self.kernel.function(address, RECOVER, index, index + 1, 0)
            if state[memory.LINE] >= 0:
                error.add_note(
                    f"In compiled code:\n{list(self.kernel.program.lines)[state[memory.LINE]]}"
                )
            blame_env(error, index)
            raise error from None
        finally:
            self._idle.append(thread)

    def _read_error(self, thread: _Thread) -> Any:
        if (state := thread.state)[memory.ERROR] == memory.RAISED_IN_PYTHON:
            # Ctrl-C can come before the callback is ready for it, and is then lost.
            outcome = [each for each in thread.callbacks.outcome if isinstance(each, BaseException)]
            thread.callbacks.outcome.clear()
            return outcome[0] if outcome else KeyboardInterrupt()
        cls, detail = list(self.kernel.program.errors)[state[memory.ERROR]]
        if cls is not None:
            return cls(detail)
        error = Reader(self.memory, in_place=False).at(detail, int(state[memory.ERROR_VALUE]))
        return error() if isinstance(error, type) else error

    def finish(self, infos: Infos, method: str | None = None) -> None:
        """Read what fitted no column of the infos, and make the calls that the envs put off."""
        if self._leftover.fields:
            blocks = self.memory.slots[:, memory.LEFTOVER]
            for index in np.flatnonzero(blocks).tolist():
                values = Reader(self.memory, in_place=False).value(
                    self._leftover, [int(blocks[index])]
                )
                blocks[index] = 0
                for path, value in values.items():
                    self._note_leftover(infos.rows.setdefault(index, {}), path, value, method)
        if self.kernel.program.events:
            self._make_calls()

    def _note_leftover(
        self, info: dict[Any, Any], path: Any, value: Any, method: str | None
    ) -> None:
        if isinstance(value, np.ndarray):
            self.shapes[InfoColumn(method, path, (value.dtype, value.ndim))] = value.shape
        for key in path[:-1]:
            info = info.setdefault(key, {})
        info.update({path[-1]: value} if path else value)

    def _make_calls(self) -> None:
        events = []
        for _, state, *_ in self._idle:
            block, state[memory.EVENTS] = int(state[memory.EVENTS]), 0
            while block:
                events.append(block)
                block = read_words(block, 1)[0]
        events.reverse()  # into the order in which they were made
        kinds, reader = list(self.kernel.program.events), Reader(self.memory, in_place=False)
        try:
            for block in sorted(events, key=lambda block: read_words(block, 2)[1]):
                reader.at(kinds[read_words(block, 3)[2]], block + 24)
        finally:
            for block in events:
                free(block)
