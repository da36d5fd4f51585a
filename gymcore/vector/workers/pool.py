"""The worker processes: starting them, exchanging messages without ever hanging, ending them."""

import itertools
import math
import multiprocessing
import signal
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gymcore.error import WorkerError
from gymcore.vector.layout import name_worker
from gymcore.vector.utils.misc import clear_mpi_env_vars
from gymcore.vector.workers import worker
from gymcore.vector.workers.channel import Channel, Kind, Watch, bare, keep_private

# A process that an env forked in native code may keep a dead worker's socket open, so whether the
# workers are alive is also asked this often.
_PULSE_SECONDS = 0.25
# Once one worker has reported an error, the others have this long to report theirs.
_STRAGGLER_SECONDS = 1.0
_KILL_SECONDS = 0.7
_PROMPT_MILLISECONDS = 5
_DONE = int(Kind.DONE)


class WorkerTimeout(WorkerError, multiprocessing.TimeoutError, TimeoutError):
    """A worker did not answer in time. Catch it as `TimeoutError`, or as multiprocessing's."""


class Handle:
    """The parent's side of one worker."""

    def __init__(self, context: Any, envs: range, env_fns: Any, daemon: bool, spins: bool) -> None:
        self.envs = envs
        pairs: list[tuple[socket.socket, socket.socket]] = []
        try:
            for _ in range(3):
                pairs.append(socket.socketpair())
                keep_private(pairs[-1][0])
            (commands, self._lifeline, self.files), theirs = zip(*pairs, strict=True)
            self.process = context.Process(
                target=worker.main,
                args=(*theirs, env_fns, spins),
                name=f"gymcore {self}",
                daemon=daemon,
            )
            with clear_mpi_env_vars(), _interrupts_deferred(context):
                self.process.start()
        except BaseException:
            for ours, _ in pairs:
                ours.close()  # which ends the process, if it has started
            raise
        finally:
            for _, other in pairs:
                other.close()
        commands.setblocking(False)
        self.channel, self.number = Channel(commands), commands.fileno()
        #: The serial number of the reply that it owes, if any.
        self.owes: int | None = None
        self.death: WorkerError | None = None
        self.watch = Watch()
        self.watch.add(self.number)

    def __str__(self) -> str:
        return name_worker(self.envs)

    def note_death(self) -> WorkerError:
        """Return the error that says how the worker ended."""
        if self.death is None:
            self.process.join(0.5)
            code = self.process.exitcode
            how = "closed its connection" if code is None else f"exited with status {code}"
            if code is not None and code < 0:
                names = {each.value: each.name for each in signal.Signals}
                how = f"was killed by {names.get(-code, f'signal {-code}')}"
            self.death = WorkerError(f"the {self} {how}")
        return self.death

    def kill(self) -> None:
        """End the process if it has not ended, and give up the sockets."""
        self.process.kill()
        for connection in (self.channel.socket, self._lifeline, self.files):
            connection.close()


@contextmanager
def _interrupts_deferred(context: Any) -> Iterator[None]:
    """Have a new process start with Ctrl-C blocked, so that it prints no traceback of its own."""
    if not hasattr(signal, "pthread_sigmask") or context.get_start_method() == "forkserver":
        yield  # the fork server would keep the mask for everybody's processes
        return
    if context.get_start_method() == "spawn":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Exchange:
    """One command to several workers, and what has become of it."""

    __slots__ = ("bodies", "failed", "kind", "lost", "queue", "replies", "waiting")

    def __init__(self, kind: int, bodies: dict[int, bytes]) -> None:
        self.kind, self.bodies = kind, bodies
        #: The places of the workers that have not been sent it yet, and of those that have.
        self.queue: deque[int] = deque(bodies)
        self.waiting: set[int] = set()
        self.replies: dict[int, bytes] = {}
        #: The pickled `Failure` of each worker that raised, and the error of each that is gone.
        self.failed: dict[int, bytes] = {}
        self.lost: dict[int, WorkerError] = {}


class Pool:
    """Workers, each at a place. At most `max_concurrency` of them run a command at once."""

    def __init__(
        self, context: Any, daemon: bool, spins: bool, max_concurrency: int | None
    ) -> None:
        self.context, self._daemon, self._spins = context, daemon, spins
        self._most = max_concurrency or math.inf
        self.handles: list[Handle] = []
        self._places: dict[int, int] = {}
        self._watch, self._serials = Watch(), itertools.count()
        #: Whether all workers may run at once, and each has answered all that it was sent.
        self.is_settled = False

    def start(self, place: int, envs: range, env_fns: Any) -> None:
        """Start a worker at the next place, or instead of the one that is at `place`."""
        if place < len(self.handles):
            self.stop(place)
        handle = Handle(self.context, envs, env_fns, self._daemon, self._spins)
        self.handles[place : place + 1] = [handle]
        self._places[handle.number] = place
        self._watch.add(handle.number)

    def stop(self, place: int) -> None:
        """Kill the worker at `place`."""
        handle = self.handles[place]
        self._forget(handle)
        handle.kill()
        handle.process.join(_KILL_SECONDS)
        _release_pipes(handle.process)

    def _forget(self, handle: Handle) -> None:
        if handle.channel.socket.fileno() >= 0:  # or else another socket may have its number now
            self._watch.remove(handle.number)
            self._places.pop(handle.number, None)

    def begin(self, kind: int, bodies: dict[int, bytes]) -> Exchange:
        """Send a command to the workers at the places in `bodies`. This does not block."""
        exchange = Exchange(kind, bodies)
        self.dispatch(exchange)
        return exchange

    def dispatch(self, exchange: Exchange) -> None:
        """Send the command to as many of the queued workers as may run."""
        queue, waiting, serial = exchange.queue, exchange.waiting, next(self._serials) % 2**32
        self.is_settled = False
        while queue and len(waiting) < self._most:
            place = queue.popleft()
            handle = self.handles[place]
            channel = handle.channel
            if channel.torn and handle.death is None:
                handle.death = WorkerError(f"an interrupt cut a message of the {handle} in two")
            try:
                if handle.death is None:
                    handle.owes = serial
                    waiting.add(place)
                    channel.send(exchange.kind, serial, exchange.bodies[place])
                    if channel.outbox:
                        self._watch.add(handle.number, writing=True)
                    continue
            except OSError:
                pass
            self._lose(exchange, place)

    def _lose(self, exchange: Exchange, place: int) -> None:
        handle = self.handles[place]
        self._forget(handle)
        if place in exchange.bodies and place not in exchange.replies:
            exchange.waiting.discard(place)
            exchange.lost[place] = handle.note_death()
        else:  # it has done its part of this command, so the next one will meet its loss
            handle.note_death()

    def run_briefly(self, kind: int) -> Exchange | None:
        """Send a bare command to all workers, and return None if all promptly say just "done".

        Otherwise return the exchange as it stands, for `wait`. A light step is mostly overhead,
        and this way has a third less. It needs `is_settled`.
        """
        self.is_settled, handles, serial = False, self.handles, next(self._serials) % 2**32
        order, done = bare(kind, serial), bare(_DONE, serial)
        for handle in handles:
            handle.owes = serial
            handle.channel.post(order)
        # One at a time: waking up for each early reply would take a core from a busy worker.
        # Once the last has answered, most others have too, so those are read without asking first.
        is_done: bool | None = None
        for handle in reversed(handles):
            is_done = is_done and handle.channel.take(done)
            if is_done is None and handle.watch.wait(_PROMPT_MILLISECONDS):
                is_done = handle.channel.take(done)
            if not is_done:
                break
            handle.owes = None
        else:
            self.is_settled = True
            return None
        exchange = Exchange(kind, dict.fromkeys(range(len(handles)), b""))
        exchange.queue.clear()
        exchange.waiting = {place for place, each in enumerate(handles) if each.owes is not None}
        exchange.replies = dict.fromkeys(exchange.bodies.keys() - exchange.waiting, b"")
        return exchange

    def wait(self, exchange: Exchange, deadline: float, *, despite_loss: bool = False) -> bool:
        """Collect replies until all are in or a worker is lost. Return False at `deadline`."""
        handles, places, wait = self.handles, self._places, self._watch.wait
        waiting, now = exchange.waiting, time.monotonic()
        pulse, patience = now + _PULSE_SECONDS, math.inf
        while waiting and (despite_loss or not exchange.lost):
            for number, _ in wait(max(min(deadline, pulse) - now, 0) * 1000):
                place = places[number]
                handle = handles[place]
                channel = handle.channel
                try:
                    if channel.outbox:
                        channel.flush()
                        self._watch.add(number, writing=bool(channel.outbox))
                    messages = channel.receive()
                except (EOFError, OSError):
                    self._lose(exchange, place)
                    continue
                for kind, serial, body in messages:
                    if serial == handle.owes:  # or else it answers a call that was given up
                        handle.owes = None
                        if place in waiting:
                            waiting.remove(place)
                            (exchange.replies if kind == _DONE else exchange.failed)[place] = body
            if exchange.queue:
                self.dispatch(exchange)
            now = time.monotonic()
            if exchange.failed and not despite_loss:
                patience = min(patience, now + _STRAGGLER_SECONDS)
            if now >= pulse:
                pulse = now + _PULSE_SECONDS
                for place in [each for each in waiting if not handles[each].process.is_alive()]:
                    if exchange.kind != Kind.CLOSE:  # whose last reply may still be unread
                        self._lose(exchange, place)
                self.dispatch(exchange)
            if waiting and now >= min(deadline, patience):
                return now < deadline
        # `_places` lacks a worker that answered and then died.
        self.is_settled = len(exchange.replies) == len(places) == len(handles) <= self._most
        return True

    def close(self, seconds: float) -> tuple[Exchange, list[Handle]]:
        """Give the workers `seconds` to close their envs, and end them all.

        Also return those that were idle, and yet did not finish in time.
        """
        deadline, self._most = time.monotonic() + seconds, math.inf
        busy = {place for place, handle in enumerate(self.handles) if handle.owes is not None}
        exchange = Exchange(
            Kind.CLOSE, dict.fromkeys(range(len(self.handles)) if seconds else (), b"")
        )
        try:
            self.dispatch(exchange)
            self.wait(exchange, deadline, despite_loss=True)
            for handle in self.handles:
                handle.process.join(max(deadline - time.monotonic(), 0) * (handle.death is None))
        finally:
            for handle in self.handles:
                handle.kill()
            deadline = time.monotonic() + _KILL_SECONDS
            for handle in self.handles:
                handle.process.join(max(deadline - time.monotonic(), 0))
                _release_pipes(handle.process)
        return exchange, [self.handles[place] for place in sorted(exchange.waiting - busy)]


def _release_pipes(process: Any) -> None:
    """Free an ended process's descriptors now. `Process.close` would also hide its exit code."""
    if process.exitcode is not None:
        with suppress(AttributeError):
            process._popen.close()
