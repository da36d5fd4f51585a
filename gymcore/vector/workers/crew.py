"""A batch's workers as a whole: setting them up, running a command, and replacing the lost."""

import math
import pickle
import socket
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

from gymcore import logger
from gymcore.core import Env
from gymcore.error import WorkerError
from gymcore.spaces import Space
from gymcore.vector.layout import Outline, share_out
from gymcore.vector.vector_env import AutoresetMode
from gymcore.vector.workers.area import IS_SUPPORTED, Area
from gymcore.vector.workers.channel import Kind
from gymcore.vector.workers.parcels import Failure, pack, pack_bequests
from gymcore.vector.workers.pool import Exchange, Pool, WorkerTimeout
from gymcore.vector.workers.recovery import Recovery, refuse_to_repeat

# A time-out that suits a step would not let Python start, or a constructor do its imports.
_START_SECONDS, _IMPORT_SECONDS = 60.0, 2.0


class Crew:
    """Workers that each hold a run of the batch's envs, in `blocks`."""

    def __init__(
        self,
        pool: Pool,
        env_fns: Sequence[Callable[[], Env]],
        num_workers: int,
        mode: AutoresetMode,
        recovery: Recovery,
        timeout: float | None,
    ) -> None:
        self.pool, self.recovery, self.timeout = pool, recovery, timeout
        self._env_fns, self._mode = env_fns, mode
        self.blocks = share_out(len(env_fns), num_workers)
        self.area: Area | None = None
        #: The error that every call raises, once a worker is lost for good.
        self.ruin: BaseException | None = None

    def build(self, places: Sequence[int] | None = None) -> list[Outline]:
        """Start workers, have them build their envs, and return the envs' outlines."""
        places = range(len(self.blocks)) if places is None else places
        is_forked = self.pool.context.get_start_method() == "fork"
        bequests, parcels = [] if is_forked else pack_bequests(), {}
        for place in places:
            envs = self.blocks[place]
            env_fns = list(self._env_fns[envs.start : envs.stop])
            # Sent as a message, not as an argument: `Process.start` could block on a large one.
            parcels[place] = (
                b"" if is_forked else pickle.dumps((bequests, _pack_fns(env_fns, envs)))
            )
            self.pool.start(place, envs, env_fns if is_forked else None)
        self._require(Kind.START, parcels, _START_SECONDS)
        orders = {place: pickle.dumps((self._mode, self.blocks[place].start)) for place in places}
        replies = self._require(Kind.BUILD, orders, _IMPORT_SECONDS)
        return [outline for place in places for outline in self.read(place, replies[place])]

    def attach(self, observation_space: Space, action_space: Space, share: bool) -> None:
        """Tell the workers the batch's spaces, and share memory with them if that can be had."""
        self._spaces = observation_space, action_space
        if share and IS_SUPPORTED:
            try:
                self.area = Area(*self._spaces, len(self._env_fns))
            except (OSError, MemoryError) as cause:
                logger.warn(
                    f"There is no room for shared memory ({cause}), so pipes carry the batch"
                )
        self._attach(dict.fromkeys(range(len(self.blocks))))

    def _attach(self, legacies: dict[int, Any]) -> None:
        facts = *self._spaces, len(self._env_fns), self.area is not None
        for place in legacies:
            with self.pool.handles[place].files as files, suppress(ConnectionError):
                if self.area is not None:
                    socket.send_fds(files, [b"."], [self.area.file])
        orders = {place: pack((*facts, legacy)) for place, legacy in legacies.items()}
        self._require(Kind.ATTACH, orders, _IMPORT_SECONDS)

    def _require(self, kind: Kind, bodies: dict[int, bytes], grace: float) -> dict[int, bytes]:
        """Run a command of the set-up, in which any loss is an error."""
        exchange = self.pool.begin(kind, bodies)
        seconds = math.inf if self.timeout is None else self.timeout + grace
        if not self.pool.wait(exchange, time.monotonic() + seconds):
            raise self._timed_out(min(exchange.waiting), seconds)
        if exchange.lost:
            raise exchange.lost[min(exchange.lost)]
        if exchange.failed:
            raise first_failure(exchange)
        return exchange.replies

    def _timed_out(self, place: int, seconds: float) -> WorkerTimeout:
        return WorkerTimeout(
            f"the {self.pool.handles[place]} did not answer in {seconds:g} seconds"
        )

    def finish(self, exchange: Exchange, timeout: float | None) -> None:
        """Wait for `exchange`. A worker that is lost is replaced and asked again, or raises."""
        seconds = self.timeout if timeout is None else timeout
        seconds = math.inf if seconds is None else seconds
        may_repeat, retried = exchange.kind in (Kind.STEP, Kind.RESET), set[int]()
        while True:
            deadline = time.monotonic() + seconds
            in_time = self.pool.wait(exchange, deadline, despite_loss=self.recovery.is_on)
            if in_time and not exchange.lost:
                return
            if not in_time:
                late = {
                    place: self._timed_out(place, seconds) for place in sorted(exchange.waiting)
                }
                if not self.recovery.is_on:
                    raise next(iter(late.values()))
                exchange.lost |= late
                exchange.waiting.clear()
            try:
                self._replace(exchange.lost)
            except BaseException as error:
                self.ruin = error
                raise
            if not may_repeat:
                refuse_to_repeat(exchange.lost, retried)
            retried.update(exchange.lost)
            exchange.queue.extend(exchange.lost)
            exchange.lost = {}
            self.pool.dispatch(exchange)

    def _replace(self, lost: dict[int, WorkerError]) -> None:
        for place in lost if self.recovery.is_on else ():
            self.pool.stop(place)  # all first: one that is only late must not write any more
        for place, cause in sorted(lost.items()):
            while True:
                legacy = self.recovery.allow(cause, self.blocks[place], self._spaces[0])
                try:
                    self.build([place])
                    self._attach({place: legacy})
                    break
                except WorkerError as again:
                    if again is not self.pool.handles[place].death and not isinstance(
                        again, WorkerTimeout
                    ):
                        raise
                    cause = again

    def read(self, place: int, reply: bytes) -> Any:
        """Unpickle a worker's reply."""
        try:
            return pickle.loads(reply)
        except Exception as cause:
            raise WorkerError(
                f"what the {self.pool.handles[place]} sent cannot be unpickled: {cause!r}"
            ) from cause

    def close(self, seconds: float) -> None:
        """End the workers. Raise what an env's `close` raised, and warn if one was cut short."""
        try:
            exchange, slow = self.pool.close(seconds)
        finally:
            if self.area is not None:
                self.area.close()
                self.area = None
        if exchange.failed:
            raise first_failure(exchange)
        if slow:
            logger.warn(
                f"The {slow[0]} was killed, as closing took over {seconds:g} seconds. "
                "Allow it longer with close(timeout=...)"
            )


def failures(exchange: Exchange) -> Iterable[Failure]:
    """Yield what the workers raised, in the order of their envs."""
    return (pickle.loads(body) for _, body in sorted(exchange.failed.items()))


def first_failure(exchange: Exchange) -> BaseException:
    """Return the exception that a loop over the envs would have met first."""
    return next(iter(failures(exchange))).rebuild()


def _pack_fns(env_fns: list[Callable[[], Env]], envs: range) -> bytes:
    try:
        return bytes(cloudpickle.dumps(env_fns))
    except Exception as error:
        error.add_note(f"The function of env {envs.start}, or one after it, cannot be pickled.")
        raise
