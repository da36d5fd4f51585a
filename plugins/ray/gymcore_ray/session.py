"""The connection to Ray: the user's if there is one, and otherwise one that batches share."""

import os
import signal
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gymcore.utils.extras import require

_USAGE_REPORTING = "RAY_USAGE_STATS_ENABLED"
# Ray takes SIGBREAK, on Windows, in place of SIGTERM.
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGBREAK") if hasattr(signal, name)]
_lock = threading.Lock()
# The connection that was made here, if any, and the sessions that are still using it.
_ours: tuple[str, str] | None = None
_sharers: "weakref.WeakSet[Session]" = weakref.WeakSet()


class Session:
    """One batch's use of Ray."""

    def __init__(self) -> None:
        global _ours
        self.ray = ray = require("ray")
        with _lock:
            if not ray.is_initialized():
                _connect(ray)
                _ours = _connection(ray)
                _sharers.clear()
            self._connection = _connection(ray)
            if self._connection == _ours:
                _sharers.add(self)

    @property
    def is_alive(self) -> bool:
        """Whether the connection still stands. If not, any call into Ray would start another."""
        return self._connection == _connection(self.ray)

    def close(self) -> None:
        """Shut Ray down, if it was started here and no other batch is using it."""
        with _lock:
            if self in _sharers:
                _sharers.remove(self)
                if not _sharers and self.is_alive:
                    with _signal_handlers_kept():
                        self.ray.shutdown(wait_for_processes=True)


def _connection(ray: Any) -> tuple[str, str] | None:
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


@contextmanager
def _signal_handlers_kept() -> Iterator[None]:
    """Ray sets handlers of its own as it starts, and the default ones as it shuts down."""
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    try:
        yield
    finally:
        # Python lets only this thread set a handler, and cannot set one that came from C.
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                if handler is not None:
                    signal.signal(number, handler)


def _connect(ray: Any) -> None:
    # `ray job submit` sets the variable. Given no address at all, Ray would join whichever cluster
    # was last started on this machine.
    address = os.environ.get("RAY_ADDRESS") or "local"
    before, os.environ[_USAGE_REPORTING] = os.environ.get(_USAGE_REPORTING), "0"
    try:
        with _signal_handlers_kept():
            ray.init(address, include_dashboard=False)
    finally:
        if before is None:
            del os.environ[_USAGE_REPORTING]
        else:
            os.environ[_USAGE_REPORTING] = before
