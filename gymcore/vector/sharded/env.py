"""The batch that the user of a sharded backend holds."""

import copy
import itertools
import os
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from gymcore._checks import require_integer
from gymcore._typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import (
    AlreadyPendingCallError,
    InvalidAction,
    NoAsyncCallError,
    ResetNeeded,
)
from gymcore.spaces import Space
from gymcore.spaces.batched_values import stack_values
from gymcore.vector import arguments, layout
from gymcore.vector.remote import INTERRUPTED, RemoteBackend
from gymcore.vector.sharded import joining
from gymcore.vector.sharded.engine import BatchFn
from gymcore.vector.sharded.fleet import Fleet, Round
from gymcore.vector.sharded.hosts import Hosts
from gymcore.vector.vector_env import AutoresetMode, BatchResult
from gymcore.vector.workers.parcels import pack
from gymcore.vector.workers.recovery import Recovery

_CLOSE_SECONDS = 5.0


class ShardedVectorEnv(RemoteBackend[ObsType, ActType]):
    """`num_envs` envs shared out among `num_workers` of the processes that `hosts` starts.

    Each process builds its share with `batch_fn(count, vectorization_mode, vector_kwargs)`, as in
    `functools.partial(gymcore.make_vec, spec)`, on at most `num_threads` threads, and gets one
    message a step. Results, snapshots, `timeout`, `on_failure` and `max_restarts` are those of
    `AsyncVectorEnv`. Returned arrays are always new, whatever `copy` is. The batch closes `hosts`,
    also if it fails to be built.
    """

    snapshot_skips: ClassVar[tuple[str, ...]] = ("_fleet", "_pending")

    def __init__(
        self,
        batch_fn: BatchFn,
        num_envs: int,
        hosts: Hosts,
        *,
        num_workers: int | str = "auto",
        num_threads: int = 1,
        timeout: float | None = None,
        on_failure: str = "raise",
        max_restarts: int | None = 100,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        observation_mode: str | tuple[Space, Space] = "same",
        copy: bool = True,
    ) -> None:
        try:
            count = require_integer("num_envs", num_envs, 1, arguments.MAX_ENVS)
            self.autoreset_mode = mode = AutoresetMode(autoreset_mode)
            layout.check_observation_mode(observation_mode)
            self._recovery = Recovery(count, on_failure, max_restarts)
            seconds = arguments.read_timeout(timeout)
            options = {
                "autoreset_mode": mode,
                "observation_mode": observation_mode,
                "num_threads": require_integer("num_threads", num_threads, 1),
            }
            is_auto = isinstance(num_workers, str) and num_workers == "auto"
            self.num_workers = arguments.read_workers(
                hosts.room() if is_auto else num_workers, count
            )
        except BaseException:
            hosts.close()
            raise
        self._fleet = Fleet(hosts, count, self.num_workers, self._recovery, seconds)
        try:
            outlines = self._fleet.build(batch_fn, options)
            layout.adopt(self, outlines, observation_mode, mode)
        except BaseException:
            with suppress(Exception):  # the first error is the one to report
                self.close()
            raise
        self._fleet.observation_space = self.single_observation_space
        self._strict_actions = all(outline.strict_actions for outline in outlines)
        self._ended = np.zeros(count, bool)
        self._pending: Round | None = None

    def local_backends(self) -> tuple[str, ...]:
        """Ask each worker for the name of the class of batch that steps its envs at present."""
        self._check_idle("local_backends")
        return tuple(self._gather("backend"))

    def _check_idle(self, call: str) -> None:
        self._check_open(self._fleet.ruin, self._fleet.owner)
        if self._pending is not None:
            raise AlreadyPendingCallError(f"{call} cannot begin before step_wait()", "step")

    def _to_all(self, *command: Any) -> dict[int, bytes]:
        return dict.fromkeys(range(self.num_workers), pack(command))

    def _shares_of(self, values: Any, *command: Any) -> dict[int, bytes]:
        shares = enumerate(self._fleet.shares)
        return {place: pack((*command, values[rows.start : rows.stop])) for place, rows in shares}

    def _gather(self, *command: Any) -> list[Any]:
        """Run a command that changes no episode, and join the lists that it returns."""
        round = self._fleet.finish(self._fleet.send(self._to_all(*command)))
        self._fleet.raise_failure(round)
        return list(itertools.chain(*round.in_order()))

    def _collect(
        self, round: Round, timeout: float | None = None, reached: Array | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Finish a step, or a reset of the envs `reached`, and return observations and infos."""
        fleet = self._fleet
        try:
            fleet.raise_failure(fleet.finish(round, timeout, may_repeat=True))
            parts = round.in_order()
            observations = joining.join_observations(self.single_observation_space, parts)
            infos = joining.join_infos(parts, fleet.shares)
        except BaseException as error:
            is_refusal = reached is not None or isinstance(error, InvalidAction | ResetNeeded)
            is_intact = is_refusal and self._changed_nothing(round, reached)
            self._interruption = round.interruption_before if is_intact else repr(error)
            raise
        if self._recovery.is_on:
            self._recovery.observations = copy.deepcopy(observations)
        self._has_observations, self._interruption = True, None
        return observations, infos

    def _changed_nothing(self, round: Round, reached: Array | None) -> bool:
        """Tell whether each shard refused the call at its first env, as a bad option makes them."""
        return all(
            place in round.failures and not round.failures[place].progress
            for place, rows in enumerate(self._fleet.shares)
            if reached is None or reached[rows.start : rows.stop].any()
        )

    def _begin(self, messages: dict[int, bytes]) -> Round:
        before, self._interruption = self._interruption, INTERRUPTED
        round = self._fleet.send(messages)
        round.interruption_before = before
        return round

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        request, chosen = self._read_reset(seed, options)
        results = self._collect(self._begin(self._to_all("reset", request)), reached=chosen)
        self._note_reset(request)
        return results

    def step_async(self, actions: ActType) -> None:
        """Begin a step. A batch that is refused reaches no env."""
        self._check_step(actions)
        shares = joining.split_actions(self, actions, self._fleet.shares, self._strict_actions)
        self._pending = self._begin({p: pack(("step", *share)) for p, share in enumerate(shares)})

    def step_wait(self, timeout: float | None = None) -> BatchResult[ObsType, Array]:
        """Return the results of `step_async`."""
        self._check_open(self._fleet.ruin, self._fleet.owner)
        if self._pending is None:
            raise NoAsyncCallError("step_wait() needs a step_async() first", "step")
        timeout = arguments.read_timeout(timeout)
        round, self._pending = self._pending, None
        observations, infos = self._collect(round, timeout)
        numbers = zip(*(part.numbers for part in round.in_order()), strict=True)
        rewards, terminated, truncated = map(np.concatenate, numbers)
        self._ended = terminated | truncated
        if self._recovery.is_on:
            self._recovery.report(infos)
        return observations, rewards, terminated, truncated, infos

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step all envs at once."""
        self.step_async(actions)
        return self.step_wait()

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return a copy of an attribute."""
        self._check_call(name)
        return tuple(self._gather("call", name, args, kwargs))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        self._check_idle("set_attr")
        fleet = self._fleet
        each = list(arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs)
        round = fleet.finish(fleet.send(self._shares_of(each, "set_attr", name)))
        if round.failures:
            fleet.finish(fleet.begin(dict.fromkeys(round.results, ("undo",))))
            fleet.raise_failure(round)
        if self._recovery.is_on:
            self._recovery.note_attribute(name, copy.deepcopy(each))

    def _save_envs(self) -> list[dict[str, Any]]:
        return self._gather("save")

    def _hand_out(self, records: list[dict[str, Any]], command: str) -> None:
        fleet = self._fleet
        fleet.raise_failure(fleet.finish(fleet.send(self._shares_of(records, command))))

    def _check_fit(self, records: list[dict[str, Any]]) -> None:
        self._hand_out(records, "check_fit")

    def _load_envs(self, records: list[dict[str, Any]], has_observations: bool) -> None:
        self._hand_out(records, "load")
        if self._recovery.is_on and has_observations:
            last = (record["observation"] for record in records)
            self._recovery.observations = stack_values(self.single_observation_space, last)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Give the envs five seconds to close, or `timeout`, or with `terminate` none."""
        seconds = arguments.read_timeout(timeout)
        self.closed = True
        if self._fleet.owner == os.getpid():
            self._fleet.close(0 if terminate else _CLOSE_SECONDS if seconds is None else seconds)
