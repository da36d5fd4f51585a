"""Processes on this machine as a batch's `Hosts`. Nothing here ever blocks on a worker."""

import errno
import itertools
import math
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from gymcore.error import WorkerError
from gymcore.vector.cores import usable_cores
from gymcore.vector.distributed.hosts import Hosts
from gymcore.vector.distributed.local.channel import Poller, frame
from gymcore.vector.distributed.local.process import DESCRIPTORS, WorkerProcess

# A process that an env forked in native code may keep a dead worker's socket open, so whether the
# workers are alive is also asked this often, even while others keep answering.
_ALIVE_CHECK_SECONDS = 0.25
_PROMPT_MILLISECONDS = 5


class LocalHosts(Hosts):
    """A process for each worker, which `launch(index)` starts."""

    def __init__(self, launch: Callable[[int], WorkerProcess]) -> None:
        self._launch = launch
        self.workers: list[WorkerProcess] = []
        self._by_socket: dict[int, int] = {}
        self._answers: dict[int, bytes | WorkerError] = {}
        self._poller, self._serials = Poller(), itertools.count()
        self._next_alive_check = 0.0
        #: Whether each worker is alive, and has answered all that it was sent.
        self.is_idle = False

    def room(self) -> int:
        """Count the cores."""
        return usable_cores()

    def start(self, places: Collection[int]) -> None:
        """Start these workers."""
        for index in sorted(places):
            try:
                worker = self._launch(index)
            except OSError as error:
                if error.errno != errno.EMFILE:
                    raise
                worker = self._launch_with_more_files(index, len(places))
            self.workers[index : index + 1] = [worker]
            self._by_socket[worker.number] = index
            self._poller.add(worker.number)

    def _launch_with_more_files(self, index: int, count: int) -> WorkerProcess:
        if sys.platform != "win32":
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = soft + DESCRIPTORS * count + 64  # some are left for the program itself
            with suppress(ValueError, OSError):
                most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
        try:
            return self._launch(index)
        except OSError as error:
            error.add_note(f'{count} workers need too many open files: pass num_workers="auto".')
            raise

    def send(self, messages: Mapping[int, bytes]) -> None:
        """Send each worker as much of its message as its socket takes. `receive` sends the rest."""
        self.is_idle, serial = False, next(self._serials) % 2**32
        for index, message in messages.items():
            worker = self.workers[index]
            self._answers.pop(index, None)
            worker.awaited = serial
            try:
                if worker.death is None:
                    worker.channel.send(frame(serial, message))
                    if worker.channel.outbox:
                        self._poller.add(worker.number, writing=True)
                    continue
            except OSError:
                pass
            self._lose(index)

    def _lose(self, index: int) -> None:
        worker = self.workers[index]
        self.forget(worker)
        death = worker.note_death()
        if worker.awaited is not None:  # or else the next message will meet its loss
            self._answers[index] = death

    def forget(self, worker: WorkerProcess) -> None:
        """Stop listening to a worker."""
        if worker.channel.socket.fileno() >= 0:  # or else another socket may have its number now
            self._poller.remove(worker.number)
            self._by_socket.pop(worker.number, None)

    def receive(
        self, places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        """Return as soon as any of these workers has answered."""
        answers, workers = self._answers, self.workers
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not (ready := [index for index in answers if index in places]):
            left = deadline - time.monotonic()
            is_quiet = not self._read(min(max(left, 0), _ALIVE_CHECK_SECONDS))
            if (is_quiet and left > 0) or time.monotonic() >= self._next_alive_check:
                self._next_alive_check = time.monotonic() + _ALIVE_CHECK_SECONDS
                if dead := [index for index in places if not workers[index].process.is_alive()]:
                    self._read(0)  # it may have answered just before
                    for index in dead:
                        self._lose(index)
            elif is_quiet:
                return {}
        if len(ready) == len(places):
            is_whole = len(self._by_socket) == len(workers)
            self.is_idle = is_whole and all(worker.awaited is None for worker in workers)
        return {index: answers.pop(index) for index in ready}

    receive_any = receive

    def _read(self, seconds: float) -> bool:
        """Serve the sockets that become ready in that time, and tell whether there were any."""
        events = self._poller.wait(seconds * 1000)
        for number, _ in events:
            index = self._by_socket[number]
            worker = self.workers[index]
            try:
                if worker.channel.outbox:
                    worker.channel.flush()
                    self._poller.add(number, writing=bool(worker.channel.outbox))
                for serial, body in worker.channel.receive():
                    if serial == worker.awaited:  # or else it answers a call that was given up
                        worker.awaited, self._answers[index] = None, body
            except (EOFError, OSError):
                self._lose(index)
        return bool(events)

    def exchange_empty(self) -> list[int]:
        """Send all the empty message, and return those that do not promptly answer with the same.

        A light step is mostly overhead, and this way has a third less. It needs `is_idle`.
        """
        self.is_idle, serial = False, next(self._serials) % 2**32
        workers, message = self.workers, frame(serial)
        for worker in workers:
            worker.awaited = serial
            worker.channel.send_now(message)
        # One at a time: waking up for each early answer would take a core from a busy worker.
        # Once the last has answered, most others have too, so those are read without asking first.
        is_done: bool | None = None
        for worker in reversed(workers):
            is_done = is_done and worker.channel.take(message)
            if is_done is None and worker.poller.wait(_PROMPT_MILLISECONDS):
                is_done = worker.channel.take(message)
            if not is_done:
                return [index for index, each in enumerate(workers) if each.awaited is not None]
            worker.awaited = None
        self.is_idle = True
        return []

    def stop(self, place: int) -> None:
        """Kill a worker."""
        if place < len(self.workers):
            self.forget(self.workers[place])
            self.workers[place].kill()

    def describe(self, place: int) -> str:
        """Name a worker's process."""
        return f"pid {self.workers[place].process.pid}"
