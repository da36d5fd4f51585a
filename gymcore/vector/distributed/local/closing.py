"""Waiting for local workers to close their envs.

This reads no socket that a call uses. So it may run in another thread or in a signal handler, in
the middle of any call, and also in the middle of itself.
"""

import math
import time
from collections.abc import Iterable

from gymcore.vector.distributed.local.process import WorkerProcess

_POLL_SECONDS = 0.02
#: A worker that has been told to give up its call has this long to begin closing.
ABANDON_SECONDS = 0.7
#: A worker whose envs have closed has this long to exit, which a thread of theirs can prevent.
EXIT_SECONDS = 3.0


def wait_for_exit(
    workers: Iterable[WorkerProcess], grace: dict[WorkerProcess, float], timeout: float
) -> None:
    """Wait until these workers, which have been asked to close, have ended, or for `timeout`.

    One that has not begun to close after its `grace` period is told to give up its call, and if it
    does not, it is killed. Without a `timeout`, so is one that has closed its envs and stays.
    """
    running, began, abandoned = list(workers), time.monotonic(), dict[WorkerProcess, float]()
    closed: dict[WorkerProcess, float] = {}
    while running := [worker for worker in running if worker.poll_closing()]:
        if (elapsed := time.monotonic() - began) >= timeout:
            return
        for worker in running:
            has_closed = timeout == math.inf and worker.closing_outcome()
            if has_closed and elapsed > closed.setdefault(worker, elapsed) + EXIT_SECONDS:
                worker.kill()
            if worker.is_closing or elapsed < grace.get(worker, math.inf):
                continue
            if worker not in abandoned:
                abandoned[worker] = elapsed
                worker.abandon_call()
            elif elapsed > abandoned[worker] + ABANDON_SECONDS:
                worker.kill()
        running[0].process.join(min(_POLL_SECONDS, timeout - elapsed))
