"""The parent's side of one worker process: starting it, and ending it."""

import os
import pickle
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gymcore.error import WorkerError
from gymcore.vector.distributed.local import termination, worker
from gymcore.vector.distributed.local.channel import Channel, Poller, keep_private
from gymcore.vector.distributed.serialization import Failure
from gymcore.vector.utils.misc import clear_mpi_env_vars

_KILL_SECONDS = 0.7
# Windows reports a crash as an exit status, which is known only in hexadecimal.
_FIRST_WINDOWS_ERROR = 0xC0000000
_WINDOWS_ERRORS = {0xC0000005: "an access violation", 0xC00000FD: "a stack overflow"}
#: Three sockets, and multiprocessing's two pipes.
DESCRIPTORS = 5


class WorkerProcess:
    """A process that runs `worker.main`, and the sockets to it."""

    def __init__(self, context: Any, name: str, env_fns: Any, daemon: bool, spins: bool) -> None:
        pairs: list[tuple[socket.socket, socket.socket]] = []
        try:
            for _ in range(3):
                pairs.append(socket.socketpair())
                keep_private(pairs[-1][0])
            (commands, self._alive_socket, self.control), theirs = zip(*pairs, strict=True)
            self.process = context.Process(
                target=worker.main, args=(*theirs, env_fns, spins), name=name, daemon=daemon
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
        self.control.setblocking(False)
        self.channel, self.number = Channel(commands), commands.fileno()
        self.poller = Poller(self.number)
        #: The serial number of the answer that is awaited from it, if any.
        self.awaited: int | None = None
        self.death: WorkerError | None = None
        # What has come over `control`: a byte as closing begins, and then its pickled outcome.
        self._report = bytearray()
        self.was_stuck = self.was_killed = self._is_asked_to_close = False

    def note_death(self) -> WorkerError:
        """Return the error that says how the worker ended."""
        if self.death is None:
            self.process.join(0 if self._is_asked_to_close else 0.5)
            self.death = WorkerError(f"it {describe_exit(self.process.exitcode)}")
        return self.death

    def ask_to_close(self) -> None:
        """Have the worker close its envs and end, once it has finished any call."""
        self._is_asked_to_close = True
        with suppress(OSError):
            self.channel.socket.shutdown(socket.SHUT_RDWR)

    def abandon_call(self) -> None:
        """Have the worker give up the call that it is stuck in, if it still runs Python."""
        self.was_stuck = self.awaited is not None
        if termination.ABANDON is not None and self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, termination.ABANDON)

    def poll_closing(self) -> bool:
        """Read what the worker has said about closing, and tell whether it is still running."""
        is_running, known = self.process.is_alive(), -1
        with suppress(OSError):
            while known < (known := len(self._report)):
                # One chain of built-in calls, which no signal handler can come between.
                any(map(self._report.extend, map(self.control.recv, (1 << 16,))))
        return is_running and not self.was_killed

    @property
    def is_closing(self) -> bool:
        """Whether the worker had begun to close its envs, as of `poll_closing`."""
        return bool(self._report)

    def closing_outcome(self) -> Failure | bool:
        """Return what an env's `close` raised, or else whether all of them have returned."""
        try:
            return pickle.loads(self._report[1:]) or True
        except (EOFError, pickle.UnpicklingError):
            return False

    def kill(self) -> None:
        """End the process if it has not ended, and give up its descriptors."""
        self.was_killed |= self.process.is_alive()
        self.process.kill()
        for connection in (self.channel.socket, self._alive_socket, self.control):
            connection.close()
        self.process.join(_KILL_SECONDS)
        if self.process.exitcode is not None:
            with suppress(AttributeError):  # `Process.close` would also hide the exit code
                self.process._popen.close()


def describe_exit(code: int | None) -> str:
    """Say how a process with this exit code ended, as in "exited with status 1"."""
    if code is None:
        return "closed its connection"
    if code < 0:
        names = {each.value: each.name for each in signal.Signals}
        return f"was killed by {names.get(-code, f'signal {-code}')}"
    if code >= _FIRST_WINDOWS_ERROR:
        return f"crashed with {_WINDOWS_ERRORS.get(code, 'an error')} (status 0x{code:X})"
    return f"exited with status {code}"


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
