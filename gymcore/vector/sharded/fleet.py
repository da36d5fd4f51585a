"""A batch's shards as a whole: building them, running a command, and replacing the lost."""

import itertools
import os
import pickle
import time
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from gymcore import logger
from gymcore.error import WorkerError
from gymcore.spaces import Space
from gymcore.vector.layout import Outline, name_worker, share_out
from gymcore.vector.sharded.engine import BatchFn
from gymcore.vector.sharded.hosts import Hosts
from gymcore.vector.workers.parcels import Failure, pack, pack_bequests
from gymcore.vector.workers.pool import WorkerTimeout
from gymcore.vector.workers.recovery import Legacy, Recovery, refuse_to_repeat

# A time-out that suits a step would not let a new process do its imports, or compile.
_BUILD_SECONDS = 60.0


@dataclass
class Round:
    """A command to some shards, and what has come of it. Each dict is by the shards' places."""

    messages: dict[int, bytes]
    results: dict[int, Any] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    lost: dict[int, WorkerError] = field(default_factory=dict)
    #: What the batch's state goes back to, if every shard refuses the command.
    interruption_before: str | None = None

    def waiting(self) -> list[int]:
        """Return the places that nothing has come from."""
        return sorted(self.messages.keys() - {*self.results, *self.failures, *self.lost})

    def in_order(self) -> list[Any]:
        """Return the results in the order of their envs."""
        return [self.results[place] for place in sorted(self.results)]


class Fleet:
    """Shards that each hold a run of the batch's envs, in `shares`."""

    #: One env's observation space, which the batch sets once the envs are built.
    observation_space: Space

    def __init__(
        self,
        hosts: Hosts,
        num_envs: int,
        num_workers: int,
        recovery: Recovery,
        timeout: float | None,
    ) -> None:
        self.hosts, self.recovery, self.timeout = hosts, recovery, timeout
        self.shares = share_out(num_envs, num_workers)
        #: The error that every call raises, once a shard is lost for good.
        self.ruin: BaseException | None = None
        self.owner = os.getpid()
        # The shards that can be expected to answer: built, and neither lost nor late.
        self._well: set[int] = set()

    def build(self, batch_fn: BatchFn, options: dict[str, Any]) -> list[Outline]:
        """Start every shard, and return the outlines of the envs. Here any loss is an error."""
        try:
            packed = cloudpickle.dumps(batch_fn)
        except Exception as error:
            error.add_note("The env, its arguments and its wrappers must be pickled for workers.")
            raise
        self._recipe, self._options = (pack_bequests(), packed), options
        building = self._build(dict.fromkeys(range(len(self.shares))))
        if building.lost:
            raise building.lost[min(building.lost)]
        return list(itertools.chain(*building.in_order()))

    def _build(self, legacies: dict[int, Legacy | None]) -> Round:
        self.hosts.start(list(legacies))
        building = self.begin(
            {
                place: ("build", *self._recipe, self.shares[place], self._options, legacy)
                for place, legacy in legacies.items()
            }
        )
        self._wait(building, None if self.timeout is None else self.timeout + _BUILD_SECONDS)
        self.raise_failure(building)
        return building

    def begin(self, commands: dict[int, tuple[Any, ...]]) -> Round:
        """Send these shards their commands. None is sent unless all can be pickled."""
        return self.send({place: pack(command) for place, command in commands.items()})

    def send(self, messages: dict[int, bytes]) -> Round:
        """Send these shards their pickled commands."""
        self.hosts.send(messages)
        return Round(messages)

    def finish(self, round: Round, timeout: float | None = None, may_repeat: bool = False) -> Round:
        """Wait for the answers. A shard that is lost is replaced and asked again, or raises.

        A step or a reset `may_repeat` for as long as there are restarts left.
        """
        seconds, retried = self.timeout if timeout is None else timeout, set[int]()
        while True:
            self._wait(round, seconds, despite_loss=self.recovery.is_on)
            if not round.lost:
                return round
            lost, round.lost = dict(sorted(round.lost.items())), {}
            dead = [cause for cause in lost.values() if not isinstance(cause, WorkerTimeout)]
            if not self.recovery.is_on and not dead:
                raise lost[min(lost)]  # it may yet answer, and then a reset revives the batch
            try:
                self._replace(lost)
            except BaseException as error:
                self.ruin = error
                raise
            if not may_repeat:
                refuse_to_repeat(lost, retried)
            retried.update(lost)
            self.hosts.send({place: round.messages[place] for place in lost})

    def _wait(self, round: Round, seconds: float | None, despite_loss: bool = True) -> None:
        deadline = None if seconds is None else time.monotonic() + seconds
        while (waiting := round.waiting()) and (despite_loss or not round.lost):
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            answers = self.hosts.receive(waiting, left)
            for place, answer in answers.items():
                self._note(round, place, answer)
            for place in () if answers or left != 0 else waiting:
                self._well.discard(place)
                round.lost[place] = WorkerTimeout(
                    f"the {self._name(place)} did not answer in {seconds:g} seconds"
                )

    def _note(self, round: Round, place: int, answer: bytes | WorkerError) -> None:
        if isinstance(answer, WorkerError):
            self._well.discard(place)
            round.lost[place] = WorkerError(f"the {self._name(place)} was lost: {answer}")
            round.lost[place].__cause__ = answer.__cause__
            return
        self._well.add(place)
        try:
            result = pickle.loads(answer)
        except Exception as cause:
            raise WorkerError(
                f"what the {self._name(place)} sent cannot be unpickled: {cause!r}"
            ) from cause
        (round.failures if isinstance(result, Failure) else round.results)[place] = result

    def _replace(self, lost: dict[int, WorkerError]) -> None:
        # All at once, as a node takes many shards with it.
        while lost:
            legacies: dict[int, Legacy | None] = {}
            for place, cause in lost.items():
                self.hosts.stop(place)
                envs = self.shares[place]
                legacies[place] = self.recovery.allow(cause, envs, self.observation_space)
            lost = self._build(legacies).lost

    def raise_failure(self, round: Round) -> None:
        """Raise the exception, if any, that a loop over the envs would have met first."""
        if round.failures:
            place = min(round.failures)
            error = round.failures[place].rebuild()
            error.add_note(f"It came from the {self._name(place)}.")
            raise error

    def _name(self, place: int) -> str:
        return f"{name_worker(self.shares[place])} ({self.hosts.describe(place)})"

    def close(self, seconds: float) -> None:
        """End the shards. Raise what an env's `close` raised, and warn if one was cut short."""
        with ExitStack() as stack:
            stack.callback(self.hosts.close)
            for place in range(len(self.shares)):
                stack.callback(self.hosts.stop, place)
            if seconds:
                self._close_envs(set(self._well), seconds)

    def _close_envs(self, places: Collection[int], seconds: float) -> None:
        closing = self.begin(dict.fromkeys(places, ("close",)))
        self._wait(closing, seconds)
        self.raise_failure(closing)
        if slow := [p for p, cause in closing.lost.items() if isinstance(cause, WorkerTimeout)]:
            logger.warn(
                f"The {self._name(slow[0])} was killed, as closing took over {seconds:g} "
                "seconds. Allow it longer with close(timeout=...)"
            )
