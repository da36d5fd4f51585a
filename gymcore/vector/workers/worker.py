"""A worker process: it runs one block of envs, and answers its parent's commands."""

import os
import pickle
import signal
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore._typing import Array
from gymcore.error import WorkerError
from gymcore.spaces import Space
from gymcore.spaces.batched_values import assemble, create_empty_array, leaves, unstack
from gymcore.spaces.space import ArraySpace
from gymcore.vector import layout
from gymcore.vector.block import BlockStep, EnvBlock, Infos
from gymcore.vector.workers import lifeline
from gymcore.vector.workers.area import Area
from gymcore.vector.workers.channel import Channel, Kind, Watch
from gymcore.vector.workers.parcels import Failure, accept_bequests, pack, pack_data

# Waking a sleeping process takes longer than a light step, so a worker stays awake this long.
_SPIN_SECONDS = 300e-6
_DONE, _CLOSE = int(Kind.DONE), int(Kind.CLOSE)
_PLAIN_REWARDS = frozenset({float, np.float64, np.float32})


def main(
    commands: socket.socket, parent: socket.socket, files: socket.socket, env_fns: Any, spins: bool
) -> None:
    """Serve until told to close. `env_fns` is a list, or None if it will come by message."""
    # Ctrl-C reaches the whole process group, and is the parent's to report. A handler, unlike
    # SIG_IGN, is not inherited by programs that the envs run.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a forked worker has the parent's handler
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    lifeline.hold(parent)
    commands.setblocking(True)
    channel, worker = Channel(commands), Worker(env_fns, files)
    watch = Watch()
    watch.add(commands.fileno())
    spins = spins and hasattr(os, "sched_yield")
    with suppress(EOFError, ConnectionError):
        while True:
            for kind, serial, body in channel.receive():
                try:
                    outcome, reply = _DONE, worker.handlers[kind](body)
                except SystemExit:
                    raise
                except BaseException as error:
                    outcome, reply = Kind.FAILED, pickle.dumps(Failure.of(error, worker.progress))
                channel.reply(outcome, serial, reply)
                if kind == _CLOSE:
                    return
            if spins:
                until = time.perf_counter() + _SPIN_SECONDS
                os.sched_yield()  # at once, as the parent may be waiting for this core
                while not watch.wait(0) and time.perf_counter() < until:
                    os.sched_yield()


class Worker:
    """The handlers of the commands. Each takes a message's body, and returns the reply's."""

    def __init__(self, env_fns: Any, files: socket.socket) -> None:
        self._env_fns, self._files = env_fns, files
        self._block: Any = None
        self._undo: Callable[[], None] = lambda: None
        self.handlers: dict[int, Callable[[bytes], bytes]] = {
            Kind.START: self._start,
            Kind.BUILD: self._build,
            Kind.ATTACH: self._attach,
            Kind.RESET: self._reset,
            Kind.STEP: self._step,
            Kind.CALL: self._call,
            Kind.SET: self._set,
            Kind.UNDO: self._take_back,
            Kind.SAVE: self._save,
            Kind.FIT: self._check_fit,
            Kind.LOAD: self._load,
            Kind.CLOSE: self._close,
        }

    @property
    def progress(self) -> int:
        """How many envs the latest reset or step has changed."""
        return 0 if self._block is None else int(self._block.progress)

    def _start(self, body: bytes) -> bytes:
        if self._env_fns is None:
            bequests, env_fns = pickle.loads(body)
            accept_bequests(bequests)
            self._env_fns = pickle.loads(env_fns)
        return b""

    def _build(self, body: bytes) -> bytes:
        mode, first = pickle.loads(body)
        self._block = EnvBlock(self._env_fns, mode, first)
        self._rows = slice(first, first + len(self._env_fns))
        return self._pack_each("spaces or metadata", list(map(layout.Outline.of, self._block.envs)))

    def _attach(self, body: bytes) -> bytes:
        self._space, self._action_space, num_envs, is_shared, legacy = pickle.loads(body)
        self._area: Area | None = None
        self._shared: list[Array | None] = [None for _ in leaves(self._space)]
        if is_shared:
            [file] = socket.recv_fds(self._files, 1, 1)[1]
            self._area = area = Area(self._space, self._action_space, num_envs, file)
            area.close()
            rows = self._rows
            self._shared = [None if each is None else each[rows] for each in area.observations]
            results = area.rewards, area.terminated, area.truncated
            self._results = [each[rows].data.cast("B") for each in results]
            self._pack_rewards = struct.Struct(f"{len(self._env_fns)}d").pack
        self._files.close()
        self._is_all_shared = all(each is not None for each in self._shared)
        self._out = _destination(self._space, self._shared, len(self._env_fns))
        self._has_plain_actions = isinstance(self._action_space, ArraySpace)
        self._usual_actions = None
        if self._area is not None and self._has_plain_actions:
            self._usual_actions = self._area.actions(None)[0][self._rows]
        if legacy is not None:
            legacy.pass_to(self._block)
        return b""

    def _reset(self, body: bytes) -> bytes:
        return self._report(self._block.reset(pickle.loads(body)), None)

    def _step(self, body: bytes) -> bytes:
        # Actions are copied out of the shared memory, because an env may keep its action.
        usual = self._usual_actions
        actions = self._read_actions(body) if body or usual is None else usual.copy()
        result: BlockStep = self._block.step(actions)
        if self._area is None:
            return self._report(result.infos, layout.stack_numbers(result, self._block.first))
        rewards, terminated, truncated = self._results
        if _PLAIN_REWARDS.issuperset(map(type, result.rewards)):
            rewards[:] = self._pack_rewards(*result.rewards)
        else:
            rewards[:] = layout.stack_rewards(result.rewards, self._block.first).tobytes()
        terminated[:], truncated[:] = result.terminated, result.truncated
        return self._report(result.infos, None)

    def _read_actions(self, body: bytes) -> Any:
        form, actions = pickle.loads(body) if body else (None, None)
        if actions is not None:
            return actions
        assert self._area is not None
        parts = (part[self._rows].copy() for part in self._area.actions(form))
        if self._has_plain_actions:
            return next(parts)
        return unstack(self._action_space, assemble(self._action_space, parts))

    def _report(self, infos: Infos, numbers: Any) -> bytes:
        """Write the observations, and return whatever has to go by message."""
        observations, first = self._block.observations, self._block.first
        layout.stack_observations(self._space, observations, self._out, first)
        if self._is_all_shared and not infos and numbers is None:
            return b""
        sent = []
        if not self._is_all_shared:
            each = ([part for _, part in leaves(self._space, value)] for value in observations)
            columns = zip(self._shared, zip(*each, strict=True), strict=True)
            sent = [column for shared, column in columns if shared is None]
        try:
            return pack_data((infos, sent, numbers))
        except Exception:
            for index, info in infos:
                _require_picklable(pack_data, info, f"the info of env {index}")
            for index, value in enumerate(observations, first):
                _require_picklable(pack_data, value, f"the observation of env {index}")
            raise

    def _pack_each(self, what: str, values: list[Any]) -> bytes:
        try:
            return pack(values)
        except Exception:
            for index, value in enumerate(values, self._block.first):
                _require_picklable(pack, value, f"the {what} of env {index}")
            raise

    def _call(self, body: bytes) -> bytes:
        name, args, kwargs = pickle.loads(body)
        return self._pack_each(repr(name), self._block.call(name, args, kwargs))

    def _set(self, body: bytes) -> bytes:
        self._undo = lambda: None
        self._undo = self._block.set_attr(*pickle.loads(body))
        return b""

    def _take_back(self, body: bytes) -> bytes:
        self._undo()
        return b""

    def _save(self, body: bytes) -> bytes:
        return self._pack_each("snapshot", self._block.save())

    def _check_fit(self, body: bytes) -> bytes:
        self._block.check_fit(pickle.loads(body)[0])
        return b""

    def _load(self, body: bytes) -> bytes:
        records, has_observations = pickle.loads(body)
        self._block.load(records)
        return self._report([], None) if has_observations else b""

    def _close(self, body: bytes) -> bytes:
        if self._block is not None:
            self._block.close()
        return b""


def _destination(space: Space, shared: list[Array | None], count: int) -> Any:
    """Return a batch to stack into: the shared arrays, and for other leaves a scratch one."""
    pairs = zip(leaves(space), shared, strict=True)
    return assemble(
        space, (create_empty_array(s, count) if a is None else a for (s, _), a in pairs)
    )


def _require_picklable(dump: Callable[[Any], bytes], value: Any, what: str) -> None:
    try:
        dump(value)
    except Exception as cause:
        raise WorkerError(f"{what} cannot be pickled, to leave its worker: {cause}") from cause
