"""A batch's workers as a whole: starting them, running a command, and replacing the lost."""

import math
import os
import pickle
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from multiprocessing import TimeoutError as ProcessTimeout
from typing import Any, ClassVar, NoReturn

from gymcore import logger
from gymcore.error import ClosedEnvironmentError, WorkerError
from gymcore.spaces import Space
from gymcore.vector.distributed.hosts import Hosts
from gymcore.vector.distributed.recovery import Recovery, RestartState
from gymcore.vector.distributed.serialization import Failure, pack
from gymcore.vector.layout import EnvDescription, name_worker

# Once one worker has reported an error, the others have this long to report theirs.
_STRAGGLER_SECONDS = 1.0
# An answer can be stuck in a full socket while the caller is elsewhere, so a worker whose time ran
# out meanwhile is still waited for this long.
_OVERDUE_SECONDS = 1.0


class WorkerTimeout(WorkerError, ProcessTimeout, TimeoutError):
    """A worker did not answer in time. Catch it as `TimeoutError`, or as multiprocessing's."""


class PendingCall:
    """A message for each of some workers, and what has come of it, by the workers' indices."""

    __slots__ = ("failures", "lost", "messages", "queued", "results", "sent_at", "waiting")

    def __init__(self, messages: dict[int, bytes]) -> None:
        self.messages = messages
        #: The workers that have not been sent theirs yet, and those that owe an answer.
        self.queued, self.waiting = deque(messages), set[int]()
        self.sent_at: dict[int, float] = {}
        self.results: dict[int, Any] = {}
        self.failures: dict[int, Failure] = {}
        self.lost: dict[int, WorkerError] = {}

    def joined(self) -> list[Any]:
        """Join the lists that the workers returned, in the order of their envs."""
        return [each for index in sorted(self.results) for each in self.results[index]]

    def was_refused_by(self, workers: Iterable[int]) -> bool:
        """Tell whether each of these failed at its first env, as a bad option makes them."""
        return all(i in self.failures and not self.failures[i].progress for i in workers)


class Supervisor:
    """Workers that each hold the envs in one of `shares`. A subclass sets them up and ends them."""

    #: How much longer than ever before a worker may take over a step, when it is to close.
    _grace_seconds: ClassVar[float]

    def __init__(
        self,
        hosts: Hosts,
        shares: list[range],
        recovery: Recovery,
        timeout: float | None,
        max_concurrency: int | None = None,
    ) -> None:
        self.hosts, self.shares, self.recovery = hosts, shares, recovery
        self._timeout = math.inf if timeout is None else timeout
        self._max_concurrency = max_concurrency or len(shares)
        self.owner = os.getpid()
        #: The error that every call raises, once a worker is lost for good.
        self.fatal_error: BaseException | None = None
        #: Set first when closing begins, which may be during a call, in a thread or a handler.
        self.is_closed = False
        #: Whether a `call` has begun and has not been given up. Closing waits for it.
        self.is_calling = False
        self._longest_step = 0.0
        self._alive, self._busy = set[int](), set[int]()
        # The workers that have been lost during the latest restart. None before the first.
        self._lost_in_restart: dict[int, WorkerError] | None = None

    def start(self) -> list[EnvDescription]:
        """Start every worker, and return a description of each env. Here any loss is an error."""
        return self._start(dict.fromkeys(range(len(self.shares))))

    def _start(self, states: dict[int, RestartState | None]) -> list[EnvDescription]:
        self.hosts.start(list(states))
        if self.is_closed:  # too early to have seen these
            self._discard(states)
            self._refuse_closed()
        self._alive.update(states)
        return self._build(states)

    def _build(self, states: dict[int, RestartState | None]) -> list[EnvDescription]:
        """Have these new workers build their envs, through `_set_up`."""
        raise NotImplementedError

    def set_spaces(
        self, observation_space: Space, action_space: Space, reward_shape: tuple[int, ...]
    ) -> None:
        """Learn one env's spaces, once the batch has found that its envs go together."""
        self._observation_space, self.reward_shape = observation_space, reward_shape

    def _set_up(self, commands: dict[int, tuple[Any, ...]], grace: float) -> list[Any]:
        """Run a command on new workers, with `grace` more seconds than a step has."""
        lost = self._lost_in_restart
        call = self.send({i: pack(each) for i, each in commands.items() if i not in (lost or ())})
        self._wait(call, self._timeout + grace, despite_loss=lost is not None)
        if lost is not None:
            lost |= call.lost
        elif call.lost:
            raise call.lost[min(call.lost)]
        self.raise_failure(call)
        return call.joined()

    def to_all(self, *command: Any) -> dict[int, bytes]:
        """Return the same message for each worker."""
        return dict.fromkeys(range(len(self.shares)), pack(command))

    def to_each(self, values: Sequence[Any], *command: Any) -> dict[int, bytes]:
        """Return a message for each worker, whose last argument is its envs' share of `values`."""
        shares = enumerate(self.shares)
        return {index: pack((*command, values[envs.start : envs.stop])) for index, envs in shares}

    def send(self, messages: dict[int, bytes], call: PendingCall | None = None) -> PendingCall:
        """Send these workers their messages, without waiting, perhaps as more of a `call`."""
        if call is None:
            call = PendingCall(messages)
        else:
            call.messages |= messages
            call.queued.extend(messages)
        self._dispatch(call)
        return call

    def _dispatch(self, call: PendingCall) -> None:
        room = min(len(call.queued), self._max_concurrency - len(call.waiting))
        workers = [call.queued.popleft() for _ in range(room)]
        call.waiting.update(workers)
        call.sent_at |= dict.fromkeys(workers, time.monotonic())
        self._busy.update(workers)
        self.hosts.send({index: call.messages[index] for index in workers})

    def receive(
        self,
        call: PendingCall,
        timeout: float | None = None,
        *,
        count: int | None = None,
        may_repeat: bool = False,
    ) -> PendingCall:
        """Wait for the first `count` answers, or all. A lost worker is replaced, or raises.

        With a `count`, which may be 0, each worker's time runs from when it was sent its message.
        A replacement is asked again. Only a call that `may_repeat`, a step or a reset, goes on
        after a hang or a second crash: any other would use up every restart.
        """
        seconds, retried = self._timeout if timeout is None else timeout, set[int]()
        while True:
            waited = self._wait(call, seconds, self.recovery.is_enabled, count)
            if not call.lost:
                if may_repeat and waited > self._longest_step:
                    self._longest_step = waited
                return call
            lost, call.lost = dict(sorted(call.lost.items())), {}
            if not self.recovery.is_enabled and self._alive >= lost.keys():
                raise lost[min(lost)]  # it is only late, and a reset may yet revive the batch
            try:
                self._replace(lost)
            except BaseException as error:
                self.fatal_error = error
                raise
            for index, cause in lost.items():
                if not may_repeat and (index in retried or isinstance(cause, WorkerTimeout)):
                    raise cause
            retried.update(lost)
            call.queued.extend(lost)
            self._dispatch(call)

    def _wait(
        self, call: PendingCall, seconds: float, despite_loss: bool, count: int | None = None
    ) -> float:
        """Note answers until enough are in, or late and in `call.lost`. Return the time taken."""
        receive = self.hosts.receive if count is None else self.hosts.receive_any
        began = time.monotonic()
        deadline, straggler_deadline, is_overdue = began + seconds, math.inf, False
        while call.waiting and (despite_loss or not call.lost):
            now = time.monotonic()
            if count is not None and seconds < math.inf:
                due = min(map(call.sent_at.__getitem__, call.waiting)) + seconds
                deadline, is_overdue = max(due, began + min(seconds, _OVERDUE_SECONDS)), due <= now
            left = max(min(deadline, straggler_deadline) - now, 0)
            has_enough = count is not None and len(call.results) >= count and not is_overdue
            wait = 0 if has_enough else left
            answers = receive(call.waiting, None if wait == math.inf else wait)
            if self.is_closed:
                self._refuse_closed()
            for index, answer in answers.items():
                self._note_answer(call, index, answer)
            if not answers and not left:
                late = [
                    i for i in call.waiting if count is None or call.sent_at[i] + seconds <= now
                ]
                for index in late if deadline <= straggler_deadline else ():
                    text = f"the {self._name(index)} did not answer in {seconds:g} seconds"
                    call.lost[index] = WorkerTimeout(text)
                call.waiting.difference_update(late)
            elif call.queued:
                self._dispatch(call)
            if count is not None and (
                call.lost or call.failures or (len(call.results) >= count and not is_overdue)
            ):
                break
            if call.failures and not despite_loss:
                straggler_deadline = min(straggler_deadline, time.monotonic() + _STRAGGLER_SECONDS)
        return time.monotonic() - began

    def _refuse_closed(self) -> NoReturn:
        raise ClosedEnvironmentError("the workers have been closed")

    def _note_answer(self, call: PendingCall, index: int, answer: bytes | WorkerError) -> None:
        call.waiting.remove(index)
        self._busy.discard(index)
        if isinstance(answer, WorkerError):
            self._alive.discard(index)
            call.lost[index] = WorkerError(f"the {self._name(index)} was lost: {answer}")
            call.lost[index].__cause__ = answer.__cause__
        else:
            self.unpack(call, index, answer)

    def unpack(self, call: PendingCall, index: int, answer: bytes) -> None:
        """Enter a worker's answer among the results of `call`, or its failures."""
        try:
            result: Any = pickle.loads(answer) if answer else None
        except Exception as cause:
            raise WorkerError(
                f"what the {self._name(index)} sent cannot be unpickled: {cause!r}"
            ) from cause
        (call.failures if type(result) is Failure else call.results)[index] = result

    def _replace(self, lost: dict[int, WorkerError]) -> None:
        """Replace them all at once, as a node takes many workers with it."""
        while lost:
            self._alive.difference_update(lost)
            self._discard(lost)  # all first: one that is only late must not write any more
            states: dict[int, RestartState | None] = {
                i: self.recovery.plan_restart(cause, i, self.shares[i], self._observation_space)
                for i, cause in sorted(lost.items())
            }
            self._lost_in_restart = lost = {}
            self._start(states)

    def _discard(self, workers: Collection[int]) -> None:
        """End these workers' part in the batch."""
        for index in workers:
            self.hosts.stop(index)

    def raise_failure(self, call: PendingCall) -> None:
        """Raise the exception, if any, that a loop over the envs would have met first."""
        if call.failures:
            self._raise_first(call.failures)

    def _raise_first(self, failures: dict[int, Failure]) -> None:
        for index in sorted(failures):
            error = failures[index].rebuild()
            error.add_note(f"It came from the {self._name(index)}.")
            raise error

    def _name(self, index: int) -> str:
        return f"{name_worker(self.shares[index])} ({self.hosts.describe(index)})"

    def drain(self, call: PendingCall) -> None:
        """Let every worker finish a `call` that nobody will wait for, even one that is queued."""
        with suppress(Exception):  # nobody wants its results
            self._wait(call, self._timeout, despite_loss=True)
        self.is_calling = False

    def close(self, timeout: float | None) -> None:
        """End the workers, and release the hosts."""
        try:
            self.end_workers(timeout)
        finally:
            self.hosts.close()

    def end_workers(self, timeout: float | None) -> None:
        """Let the envs close and stop the workers. Raise what an env's `close` raised.

        Without a `timeout`, only a worker that is stuck is cut short. Any thread or
        signal handler may call this, at any moment and any number of times.
        """
        raise NotImplementedError

    def _grace_period(self, is_busy: bool) -> float:
        """Return the seconds after which a worker that has not begun to close counts as stuck."""
        if is_busy and self.is_calling:
            return self._timeout
        if is_busy:
            return self._grace_seconds + self._longest_step
        return 3 * self._grace_seconds  # it is frozen, or more likely its machine is overloaded

    def _warn_of_timeout(self, index: int, seconds: float) -> None:
        logger.warn(
            f"The {self._name(index)} was killed, as closing took over {seconds:g} seconds. "
            "Allow it longer with close(timeout=...), or give no timeout"
        )

    def _warn_of_loss(self, index: int, cause: object) -> None:
        logger.warn(f"The {self._name(index)} was lost before it had closed its envs: {cause}")
