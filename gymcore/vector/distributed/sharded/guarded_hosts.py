"""Sharing a plugin's hosts between a call and a `close` that comes meanwhile."""

import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gymcore.error import ClosedEnvironmentError, WorkerError
from gymcore.vector.distributed.hosts import Hosts

#: No wait is longer, so that a thread that wants to close soon gets the lock.
WAIT_SECONDS = 0.25


class GuardedHosts(Hosts):
    """Passes calls on to `inner`, from one thread at a time, and refuses them once it `is_closed`.

    Whoever closes the workers holds the `lock`, and uses `inner` directly.
    """

    def __init__(self, inner: Hosts) -> None:
        self.inner, self.lock, self.is_closed = inner, threading.RLock(), False
        self._depth, self._is_release_due, self._is_released = 0, False, False

    def use(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a method of `inner`, during which a signal handler cannot close it."""
        self._depth += 1
        try:
            return method(*arguments)
        finally:
            self._depth -= 1
            if self._is_release_due:
                self.close()

    def _use_unless_closed(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if not self.is_closed:  # before the lock too, which closing holds for long
            with self.lock:
                if not self.is_closed:
                    return self.use(method, *arguments)
        raise ClosedEnvironmentError("the workers have been closed")

    def room(self) -> int:
        """Ask the inner hosts."""
        return self.inner.room()

    def start(self, places: Collection[int]) -> None:
        """Start these processes."""
        self._use_unless_closed(self.inner.start, places)

    def send(self, messages: Mapping[int, bytes]) -> None:
        """Send these messages."""
        self._use_unless_closed(self.inner.send, messages)

    def receive(
        self, places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        """Wait a short while for all of these processes."""
        return self._receive(self.inner.receive, places, timeout)

    def receive_any(
        self, places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        """Wait a short while for any of these processes."""
        return self._receive(self.inner.receive_any, places, timeout)

    def _receive(
        self, method: Callable[..., Any], places: Collection[int], timeout: float | None
    ) -> dict[int, bytes | WorkerError]:
        seconds = WAIT_SECONDS if timeout is None else min(timeout, WAIT_SECONDS)
        answers: dict[int, bytes | WorkerError] = self._use_unless_closed(method, places, seconds)
        return answers

    def stop(self, place: int) -> None:
        """End a process."""
        self._use_unless_closed(self.inner.stop, place)

    def describe(self, place: int) -> str:
        """Name a process."""
        return self.inner.describe(place)

    def close(self) -> None:
        """Close the inner hosts, once, as soon as no call of theirs is under way."""
        self._is_release_due = True
        if not (self._depth or self._is_released):
            self._is_released = True
            self.inner.close()
