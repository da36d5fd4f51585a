"""Building shards on a plugin's hosts, and closing them."""

import math
import pickle
import time
from contextlib import ExitStack
from typing import Any

import cloudpickle

from gymcore.error import WorkerError
from gymcore.vector.distributed.hosts import Hosts
from gymcore.vector.distributed.recovery import RestartState
from gymcore.vector.distributed.serialization import Failure, pack, pack_initializers
from gymcore.vector.distributed.sharded.guarded_hosts import WAIT_SECONDS, GuardedHosts
from gymcore.vector.distributed.sharded.runner import BatchFn
from gymcore.vector.distributed.supervisor import Supervisor
from gymcore.vector.layout import EnvDescription

# A time-out that suits a step would not let a new process do its imports, or compile.
_BUILD_SECONDS = 60.0


class ShardSupervisor(Supervisor):
    """Has each worker build its envs with `batch_fn`. `common` is as for the base."""

    hosts: GuardedHosts
    _grace_seconds = 5.0

    def __init__(
        self, batch_fn: BatchFn, options: dict[str, Any], hosts: Hosts, *common: Any
    ) -> None:
        super().__init__(GuardedHosts(hosts), *common)
        try:
            self._build_arguments = pack_initializers(), cloudpickle.dumps(batch_fn), options
        except Exception as error:
            error.add_note("The env, its arguments and its wrappers must be pickled for workers.")
            raise
        # The workers that have been asked whether they are free, and those that are closing. A
        # signal handler that closes in the middle of closing carries on from these.
        self._asked, self._closing = set[int](), set[int]()

    def _build(self, states: dict[int, RestartState | None]) -> list[EnvDescription]:
        commands = {i: ("build", *self._build_arguments, self.shares[i], states[i]) for i in states}
        return self._set_up(commands, _BUILD_SECONDS)

    def end_workers(self, timeout: float | None) -> None:
        """Let the envs close, and stop the workers."""
        hosts, limit = self.hosts, math.inf if timeout is None else timeout
        self.is_closed = hosts.is_closed = True
        with ExitStack() as stack:
            has_lock = hosts.lock.acquire(timeout=-1 if timeout is None else limit + WAIT_SECONDS)
            if has_lock:
                stack.callback(hosts.lock.release)
            for index in range(len(self.shares)):
                stack.callback(hosts.inner.stop, index)
            for workers in (self._alive, self._asked, self._closing):
                stack.callback(workers.clear)
            if has_lock and limit:
                self._close_envs(limit)

    def _close_envs(self, timeout: float) -> None:
        hosts, began = self.hosts, time.monotonic()
        asked, closing, failures = self._asked, self._closing, dict[int, Failure]()
        # Only the answer to an earlier question tells a worker that is stuck from one that closes.
        fresh, busy = self._alive - asked - closing, set(self._busy)
        asked |= fresh
        hosts.use(hosts.inner.send, dict.fromkeys(fresh, pack(("ping",))))
        while (asked or closing) and (left := began + timeout - time.monotonic()) > 0:
            answers = hosts.use(hosts.inner.receive_any, asked | closing, min(left, WAIT_SECONDS))
            for index, answer in answers.items():
                if index in asked and not isinstance(answer, WorkerError):
                    asked.discard(index)
                    closing.add(index)
                    hosts.use(hosts.inner.send, {index: pack(("close",))})
                    continue
                if index in closing and isinstance(answer, WorkerError):
                    self._warn_of_loss(index, answer)
                elif index in closing and (failure := pickle.loads(answer)) is not None:
                    failures[index] = failure
                for workers in (self._alive, asked, closing):
                    workers.discard(index)
            if timeout == math.inf and not answers:
                elapsed = time.monotonic() - began
                for index in [i for i in asked if elapsed > self._grace_period(i in busy)]:
                    self._alive.discard(index)
                    asked.discard(index)
                    if index not in busy:
                        self._warn_of_loss(index, "it did not answer")
        self._raise_first(failures)
        if slow := closing | (asked - busy):
            self._warn_of_timeout(min(slow), timeout)
