"""Setting up local workers: their imports, their envs, and the memory that they share."""

import math
import socket
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle

from gymcore import logger
from gymcore.core import Env
from gymcore.error import WorkerError
from gymcore.spaces import Space
from gymcore.vector.cores import usable_cores
from gymcore.vector.distributed.local.closing import wait_for_exit
from gymcore.vector.distributed.local.hosts import LocalHosts
from gymcore.vector.distributed.local.process import WorkerProcess, describe_exit
from gymcore.vector.distributed.local.shared_buffers import IS_SUPPORTED, SharedBuffers
from gymcore.vector.distributed.recovery import RestartState
from gymcore.vector.distributed.serialization import Failure, pack_initializers
from gymcore.vector.distributed.supervisor import PendingCall, Supervisor
from gymcore.vector.layout import EnvDescription, name_worker
from gymcore.vector.vector_env import AutoresetMode

# A time-out that suits a step would not let Python start, or a constructor do its imports.
_START_SECONDS, _IMPORT_SECONDS = 60.0, 2.0
_MAIN_GUARD = (
    "With the start method {!r}, each worker first imports your script. If that builds a batch as "
    'it is imported, move the code under `if __name__ == "__main__":`.'
)


class LocalSupervisor(Supervisor):
    """Runs `env_fns` in processes of the multiprocessing `context`. `common` is as for the base."""

    hosts: LocalHosts
    _grace_seconds = 2.0

    def __init__(
        self,
        env_fns: list[Callable[[], Env]],
        mode: AutoresetMode,
        context: Any,
        daemon: bool,
        shares_memory: bool,
        *common: Any,
    ) -> None:
        super().__init__(LocalHosts(self._launch), *common)
        self._env_fns = [env_fns[envs.start : envs.stop] for envs in self.shares]
        self._mode, self._context, self._daemon = mode, context, daemon
        self._is_forked = context.get_start_method() == "fork"
        self._shares_memory = shares_memory and IS_SUPPORTED
        self.buffers: SharedBuffers | None = None
        #: The message for a step whose actions lie in the buffers, for each worker.
        self.empty_messages = dict.fromkeys(range(len(self.shares)), b"")
        # Workers that have been replaced, and may still be closing their envs.
        self._replaced: list[WorkerProcess] = []
        self._has_reported = False

    def _launch(self, index: int) -> WorkerProcess:
        # Others get their functions by message: `Process.start` could block on a large argument.
        env_fns = self._env_fns[index] if self._is_forked else None
        name, spins = (
            f"gymcore {name_worker(self.shares[index])}",
            len(self.shares) <= usable_cores(),
        )
        try:
            return WorkerProcess(self._context, name, env_fns, self._daemon, spins)
        except (ConnectionError, EOFError) as error:  # the fork server imports the script too
            error.add_note(_MAIN_GUARD.format(self._context.get_start_method()))
            raise

    def _build(self, states: dict[int, RestartState | None]) -> list[EnvDescription]:
        if not self._is_forked:
            initializers = pack_initializers()
            commands = {i: ("prepare", initializers, self._pack_env_fns(i)) for i in states}
            try:
                self._set_up(commands, _START_SECONDS)
            except WorkerError as error:
                if "exited with status 1" in str(error):
                    error.add_note(_MAIN_GUARD.format(self._context.get_start_method()))
                raise
        builds = {i: ("build", self._mode, self.shares[i]) for i in states}
        descriptions = self._set_up(builds, _IMPORT_SECONDS)
        if any(states.values()):
            self._attach(states)
        return descriptions

    def _pack_env_fns(self, index: int) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self._env_fns[index]))
        except Exception as error:
            first = self.shares[index].start
            error.add_note(f"The function of env {first}, or one after it, cannot be pickled.")
            raise

    def set_spaces(
        self, observation_space: Space, action_space: Space, reward_shape: tuple[int, ...]
    ) -> None:
        """Tell the workers the batch's spaces, and share memory with them if that can be had."""
        super().set_spaces(observation_space, action_space, reward_shape)
        self._layout = observation_space, action_space, reward_shape, self.shares[-1].stop
        try:
            self.buffers = SharedBuffers(*self._layout) if self._shares_memory else None
        except (OSError, MemoryError) as cause:
            logger.warn(f"There is no room for shared memory ({cause}), so pipes are used instead")
        self._attach(dict.fromkeys(range(len(self.shares))))

    def _attach(self, states: dict[int, RestartState | None]) -> None:
        for index in states:
            if self.buffers is not None:
                with suppress(ConnectionError):
                    socket.send_fds(self.hosts.workers[index].control, [b"."], [self.buffers.file])
        is_shared = self.buffers is not None
        commands = {i: ("attach", *self._layout, is_shared, states[i]) for i in states}
        self._set_up(commands, _IMPORT_SECONDS)

    def step_promptly(self) -> PendingCall | None:
        """Send `empty_messages`, and return None if all the results are in the buffers at once."""
        if not (self.hosts.is_idle and self._max_concurrency >= len(self.shares)):
            return self.send(self.empty_messages)
        if not (late := self.hosts.exchange_empty()):
            return None
        call = PendingCall(self.empty_messages)
        call.queued.clear()
        call.waiting, call.results = set(late), dict.fromkeys(call.messages.keys() - late)
        self._busy.update(late)
        return call

    def _discard(self, workers: Collection[int]) -> None:
        """Let workers that are only late close their envs, beside the batch if that takes long."""
        leaving = [self.hosts.workers[index] for index in workers]
        self._replaced += leaving
        for worker in leaving:
            self.hosts.forget(worker)
            worker.ask_to_close()
        wait_for_exit(leaving, dict.fromkeys(leaving, 0), self._grace_seconds)
        for worker in list(self._replaced):
            if not (worker.poll_closing() and worker.is_closing):
                worker.kill()
                self._replaced.remove(worker)
                _warn_of_failure(worker)

    def end_workers(self, timeout: float | None) -> None:
        """Let the envs close, end the workers, and give up the shared file."""
        self.is_closed = True
        workers, replaced = list(self.hosts.workers), list(self._replaced)
        # Read first, as a call that is under way takes the request to close for a loss.
        busy = {worker for worker in workers if worker.awaited is not None}
        grace = {worker: self._grace_period(worker in busy) for worker in workers}
        with ExitStack() as stack:
            stack.callback(self._release_buffers)
            for worker in workers + replaced:
                stack.callback(worker.kill)
            if timeout == 0:
                self._has_reported = True
                return
            for worker in workers:
                worker.ask_to_close()
            if timeout is None:
                wait_for_exit(workers + replaced, grace, math.inf)
            else:
                wait_for_exit(workers + replaced, {}, timeout)
        if not self._has_reported:
            self._has_reported = True
            self._report_closing(workers, busy, timeout)
            for worker in replaced:
                _warn_of_failure(worker)

    def _report_closing(
        self, workers: list[WorkerProcess], busy: set[WorkerProcess], timeout: float | None
    ) -> None:
        outcomes = dict(enumerate(worker.closing_outcome() for worker in workers))
        self._raise_first({i: each for i, each in outcomes.items() if isinstance(each, Failure)})
        for index, worker in enumerate(workers):
            if worker.was_killed and (worker.is_closing or worker not in busy):
                if timeout is not None:
                    return self._warn_of_timeout(index, timeout)
                if outcomes[index]:
                    return logger.warn(
                        f"The {self._name(index)} was killed, as it had closed its envs and did "
                        "not exit. If an env starts a thread, have its close() join that"
                    )
                return self._warn_of_loss(index, "it did not answer")
            if worker.is_closing and not (outcomes[index] or worker.was_stuck):
                return self._warn_of_loss(index, f"it {describe_exit(worker.process.exitcode)}")
        return None

    def _release_buffers(self) -> None:
        buffers, self.buffers = self.buffers, None
        if buffers is not None:
            buffers.close()


def _warn_of_failure(worker: WorkerProcess) -> None:
    if isinstance(failure := worker.closing_outcome(), Failure):
        logger.warn(f"An env of a replaced worker failed to close:\n{failure.trace}")
