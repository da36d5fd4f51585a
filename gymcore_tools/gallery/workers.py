"""Recording previews in worker processes, where an env may crash or hang and opens no window."""

import math
import multiprocessing
import os
import pickle
import socket
import sys
import time
import warnings
from collections import Counter, deque
from collections.abc import Generator, Mapping
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Any

import cloudpickle

from gymcore.vector.cores import usable_cores
from gymcore.vector.distributed.local import parent_death
from gymcore.vector.distributed.local.process import describe_exit
from gymcore_tools.display.summary import error_text
from gymcore_tools.gallery.preview import Preview, Request, record

_MAX_WORKERS = 8
_START_SECONDS = 60
#: After this many time-outs in a row, a plugin's other envs are not tried.
_MAX_TIMEOUTS = 3
_HEADLESS = {
    "SDL_VIDEODRIVER": "offscreen",  # some envs draw nothing under "dummy"
    "SDL_AUDIODRIVER": "dummy",
    "MPLBACKEND": "Agg",
    "QT_QPA_PLATFORM": "offscreen",
}
_STARTED, _FINISHED = "started", "finished"

#: A plugin's name and an env's id.
Key = tuple[str, str]


def record_all(
    requests: Mapping[Key, Request], timeout: float
) -> Generator[tuple[str, Preview], None, None]:
    """Yield each id with its preview, in any order. Each env may take `timeout` seconds."""
    pending, timeouts = deque(requests), Counter[str]()
    workers: list[_Worker] = []
    most = min(usable_cores(), _MAX_WORKERS)
    try:
        while pending or any(worker.key for worker in workers):
            idle = next((worker for worker in workers if worker.key is None), None)
            if pending and (idle or len(workers) < most):
                plugin, env_id = key = pending.popleft()
                if timeouts[plugin] >= _MAX_TIMEOUTS:
                    cause = f"{_MAX_TIMEOUTS} envs of its plugin in a row had timed out"
                    yield env_id, Preview(error=f"It was not tried, because {cause}.")
                    continue
                if idle is None:
                    workers.append(idle := _Worker(timeout))
                idle.submit(key, requests[key])
                continue
            busy = {worker: worker.key for worker in workers if worker.key}
            # A worker's own child may keep the pipe open, so a crash is also found by polling.
            wait([worker.connection for worker in busy], 0.2)
            for worker, (plugin, env_id) in busy.items():
                if not worker.is_finished():
                    continue
                if timeouts[plugin] < _MAX_TIMEOUTS:
                    timeouts[plugin] = timeouts[plugin] + 1 if worker.has_timed_out else 0
                worker.key = None
                if worker.is_lost:
                    worker.kill()
                    workers.remove(worker)
                yield env_id, worker.preview
    finally:
        for worker in workers:
            worker.kill()


class _Worker:
    """The parent's side of a process that records one env after another."""

    def __init__(self, timeout: float) -> None:
        context = multiprocessing.get_context("spawn")  # OpenGL does not survive a fork
        self.connection, their_connection = context.Pipe()
        self._alive_socket, their_socket = socket.socketpair()
        self._process = context.Process(target=_serve, args=(their_connection, their_socket))
        with their_connection, their_socket:
            self._process.start()
        self.key: Key | None = None
        self.preview, self.is_lost, self.has_timed_out = Preview(), False, False
        self._timeout = timeout
        self._allow(math.inf)

    def submit(self, key: Key, request: Request) -> None:
        self.key, self.preview = key, Preview()
        self._allow(_START_SECONDS)
        try:
            self.connection.send_bytes(cloudpickle.dumps(request))
        except Exception as error:
            self._fail(error_text(error))

    def is_finished(self) -> bool:
        """Take in what the process has sent, and tell whether `preview` is final."""
        is_alive = self._process.is_alive()
        try:
            while not self.is_lost and self.connection.poll():
                if (message := self.connection.recv()) == _FINISHED:
                    return True
                if message == _STARTED:
                    self._allow(self._timeout)
                else:
                    self.preview = message
        except (EOFError, OSError):
            is_alive = False
        if self.is_lost:
            return True
        if not is_alive:
            self._process.join(1)
            self._fail(f"Its process {describe_exit(self._process.exitcode)}.")
        elif time.monotonic() > self._deadline:
            self.has_timed_out = True
            self._fail(f"It timed out after {self._allowed:g} s.")
        return self.is_lost

    def _allow(self, seconds: float) -> None:
        self._allowed, self._deadline = seconds, time.monotonic() + seconds

    def _fail(self, error: str) -> None:
        self.preview, self.is_lost = replace(self.preview, error=error), True

    def kill(self) -> None:
        self._process.kill()
        self._process.join(1)
        self.connection.close()
        self._alive_socket.close()


def _serve(connection: Any, parent: socket.socket) -> None:
    parent_death.exit_with_parent(parent)
    os.environ.update(_HEADLESS)
    if sys.platform == "linux":  # no toolkit finds a screen, and OpenGL goes through EGL
        os.environ.pop("DISPLAY", None)
        os.environ.pop("WAYLAND_DISPLAY", None)
        if os.environ.get("MUJOCO_GL", "").strip().lower() in ("glfw", "glx"):
            del os.environ["MUJOCO_GL"]
    silence = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(silence, descriptor)
    warnings.simplefilter("ignore")
    while True:
        request, preview = connection.recv_bytes(), Preview()
        connection.send(_STARTED)
        try:
            for preview in record(pickle.loads(request)):
                connection.send(preview)
        except Exception as error:
            connection.send(replace(preview, error=error_text(error)))
        connection.send(_FINISHED)
