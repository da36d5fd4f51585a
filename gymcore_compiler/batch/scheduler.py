"""How many threads a compiled batch uses, and running its kernel on them."""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from gymcore.vector.arguments import read_workers
from gymcore.vector.threads import raise_if_cancelled, split_across_threads

#: What a step returns for a bad action, in the place of the number of envs that have ended.
REFUSED = -1
# Spans begin at multiples of this. The envs in the scalar tail of a vectorised loop, which may
# round in their own way, are then the same for any number of threads.
_ALIGNMENT = 64
# Waking a thread takes tens of microseconds, so it must get at least this much work.
_SHARE_SECONDS = 50e-6
_WAKING_SECONDS = 35e-6
_TIMED_STEPS = 4
# A thread's share is cut into at most this many spans, of at least this many envs.
_MOST_SPANS, _SPAN_ENVS = 8, 4096


class Scheduler:
    """Runs kernels, called as `(start, stop, *arguments)`, on `num_threads`.

    For "auto", the time of the first steps decides their number.
    """

    def __init__(self, num_threads: Any, count: int) -> None:
        self._count, self._blocks = count, max(count // _ALIGNMENT, 1)
        wanted = "auto" if num_threads is None else num_threads
        self._most = read_workers(wanted, self._blocks, "num_threads")
        self._untimed = _TIMED_STEPS if wanted == "auto" and self._most > 1 else 0
        self._seconds = math.inf
        self._use(1 if self._untimed else self._most)
        #: Whether `step` would only call the kernel once, which a caller can do more quickly.
        self.is_serial = self._most == 1

    def _use(self, threads: int) -> None:
        """Cut the envs into spans. The first is longer, as the calling thread starts sooner."""
        self.threads, blocks = threads, self._blocks
        spans = threads * max(1, min(_MOST_SPANS, self._count // threads // _SPAN_ENVS))
        lead = min(int(blocks * _WAKING_SECONDS / self._seconds), blocks - spans)
        edges = [_ALIGNMENT * (lead + (blocks - lead) * span // spans) for span in range(1, spans)]
        self._spans = list(itertools.pairwise([0, *edges, self._count]))

    def run(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Run `kernel` on all envs, and return the sum of its results."""
        if self.threads == 1:
            return kernel(0, self._count, *arguments)
        spans = deque(self._spans)

        def work(thread: int, _: int) -> int:
            # Each takes what is left from its own end, so a slow or late thread does less.
            take, total = spans.pop if thread else spans.popleft, 0
            while True:
                try:
                    first, last = take()
                except IndexError:
                    return total
                total += kernel(first, last, *arguments)
                raise_if_cancelled()

        return sum(split_across_threads(work, self.threads, self.threads))

    def step(self, kernel: Callable[..., int], check: Callable[..., int], *arguments: Any) -> int:
        """Run a step. `check` refuses the same actions as `kernel`, before any thread starts."""
        if self.threads > 1 and check(0, self._count, *arguments) == REFUSED:
            return REFUSED
        start = time.perf_counter()
        num_ended = self.run(kernel, *arguments)
        if self._untimed and num_ended != REFUSED:
            self._seconds = min(self._seconds, time.perf_counter() - start)
            self._untimed -= 1
            if not self._untimed:
                self._use(max(1, min(self._most, int(self._seconds / _SHARE_SECONDS))))
                self.is_serial = self.threads == 1
        return num_ended
