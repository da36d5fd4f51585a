"""One small pool of threads, for batches whose work releases the GIL."""

import contextvars
import itertools
import math
import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
# Shares that end this soon are left to finish, so that only a long one stops half done.
_GRACE_SECONDS = 0.2
# On Windows, Ctrl-C does not end the wait for a lock.
_WAIT_SECONDS = 0.1


class _Cancelled(BaseException):
    pass


class _Call:
    """What the parts of one call share."""

    deadline = math.inf

    def cancel(self) -> None:
        self.deadline = min(self.deadline, time.monotonic() + _GRACE_SECONDS)


_current: contextvars.ContextVar[_Call] = contextvars.ContextVar("call")


def raise_if_cancelled() -> None:
    """End a long share of `split_across_threads` whose caller was interrupted or has failed."""
    call = _current.get(None)
    if call is not None and call.deadline < math.inf and time.monotonic() > call.deadline:
        raise _Cancelled


class _Part:
    """One share of a call. Whichever thread gets to it first runs it."""

    __slots__ = ("claim", "context", "done", "error", "is_done", "result", "span", "work")

    def __init__(self, work: Callable[[int, int], Any], span: tuple[int, int]) -> None:
        self.work, self.span, self.context = work, span, contextvars.copy_context()
        # Re-entrant, so that a caller who is interrupted never waits for a part that it claimed.
        self.claim, self.done = threading.RLock(), threading.Lock()
        self.done.acquire()
        self.is_done = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        if self.claim.acquire(blocking=False):
            try:
                self.result = self.context.run(self.work, *self.span)
            except _Cancelled:
                pass
            except BaseException as error:
                self.error = error
            finally:
                self.is_done = True
                self.done.release()


class _Pool:
    def __init__(self) -> None:
        self.parts: SimpleQueue[_Part] = SimpleQueue()
        self.size, self._growing = 0, threading.Lock()

    def grow(self, size: int) -> None:
        with self._growing:
            while self.size < size:
                try:
                    threading.Thread(target=self._serve, name="gymcore", daemon=True).start()
                except RuntimeError:  # no more threads are to be had, so callers do the rest
                    return
                self.size += 1

    def _serve(self) -> None:
        while True:
            self.parts.get().run()


_pool = _Pool()


def _start_afresh() -> None:
    global _pool
    _pool = _Pool()  # threads do not survive a fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def split_across_threads(work: Callable[[int, int], T], count: int, num_threads: int) -> list[T]:
    """Divide `range(count)` evenly among threads, and run the parts at once.

    The calling thread takes part. No share is still running when this returns or raises, and the
    error is that of the first share that failed. Each runs in a copy of the caller's context. Any
    number of threads may call it, forks too.

    Args:
        work: Is called as `work(start, stop)` for each part.
        count: The number of items.
        num_threads: The most threads to use.

    Returns:
        The result of each part, in order.
    """
    shares = min(num_threads, count)
    if shares <= 1:
        return [work(0, count)]
    pool = _pool
    if pool.size < shares - 1:
        pool.grow(shares - 1)
    edges = [count * share // shares for share in range(shares + 1)]
    token = _current.set(call := _Call())
    try:
        parts = [_Part(work, span) for span in itertools.pairwise(edges)]
    finally:
        _current.reset(token)
    try:
        for part in parts[1 : pool.size + 1]:
            pool.parts.put(part)
        for part in parts:
            part.run()
            if part.error is not None:
                call.cancel()
    except BaseException:
        call.cancel()
        raise
    finally:
        _join(parts, call)
    for part in parts:
        if part.error is not None:
            raise part.error
    return [part.result for part in parts]


def _join(parts: list[_Part], call: _Call) -> None:
    """Wait for the parts that have begun, even through Ctrl-C: they write to the batch's arrays."""
    interrupt = None
    for part in parts:
        while True:
            try:
                while not (part.is_done or part.claim.acquire(blocking=False)):
                    part.done.acquire(timeout=_WAIT_SECONDS)
                break
            except BaseException as error:  # of a signal's handler
                interrupt = error
                call.cancel()
    if interrupt is not None:
        raise interrupt
