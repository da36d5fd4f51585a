"""A batch whose envs run in worker processes."""

import copy
import multiprocessing
import multiprocessing.util
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from gymcore._checks import require_integer
from gymcore._typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.error import (
    AlreadyPendingCallError,
    InvalidAction,
    InvalidValue,
    NoAsyncCallError,
    ResetNeeded,
)
from gymcore.spaces import Space
from gymcore.spaces.batched_values import create_empty_array
from gymcore.vector import arguments, layout
from gymcore.vector.cores import usable_cores
from gymcore.vector.remote import INTERRUPTED, RemoteBackend
from gymcore.vector.vector_env import AutoresetMode, BatchResult
from gymcore.vector.workers import crew
from gymcore.vector.workers.channel import Kind
from gymcore.vector.workers.parcels import pack
from gymcore.vector.workers.pool import Exchange, Pool
from gymcore.vector.workers.recovery import Recovery
from gymcore.vector.workers.transport import Transport

__all__ = ["AsyncState", "AsyncVectorEnv"]

_CLOSE_SECONDS = 2.0


class AsyncState(Enum):
    """The call that has been begun and not yet waited for."""

    DEFAULT = "default"
    WAITING_RESET = "reset"
    WAITING_STEP = "step"
    WAITING_CALL = "call"


# Looking up a member of an enum is slow enough to show in a light step.
_IDLE, _STEPPING, _CALLING = AsyncState.DEFAULT, AsyncState.WAITING_STEP, AsyncState.WAITING_CALL
_STEP, _DISABLED = int(Kind.STEP), AutoresetMode.DISABLED


class AsyncVectorEnv(RemoteBackend[ObsType, ActType]):
    """Any envs, each built by a function in `env_fns`, stepped in parallel by processes.

    The results are those of `SyncVectorEnv`. Each env has a process of its own, unless
    `num_workers` gives their number, or is `"auto"` for one on each usable core, which is much
    faster for envs that neither wait on I/O nor share global state.

    `timeout` bounds every call, in seconds. A worker that dies or times out raises `WorkerError`,
    or with `on_failure="restart"` is replaced, up to `max_restarts` times in all. `context` is a
    multiprocessing start method, and at most `max_concurrency` workers run at once.
    """

    snapshot_skips = (
        *("env_fns", "shared_memory", "copy", "context", "daemon", "observation_mode", "_crew"),
        *("max_concurrency", "observations", "_owner", "_state", "_finalizer", "_transport"),
        *("_everyone", "_before", "_exchange", "_request", "_reached"),
    )

    def __init__(
        self,
        env_fns: Iterable[Callable[[], Env]],
        shared_memory: bool = True,
        copy: bool = True,
        context: str | None = None,
        daemon: bool = True,
        worker: None = None,
        observation_mode: str | tuple[Space, Space] = "same",
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        max_concurrency: int | None = None,
        *,
        num_workers: int | str | None = None,
        timeout: float | None = None,
        on_failure: str = "raise",
        max_restarts: int | None = 100,
    ) -> None:
        if worker is not None:
            raise InvalidValue(
                "worker: a custom worker speaks Gymnasium's private protocol, which gymcore's "
                "workers do not. Put its logic into a wrapper around each env"
            )
        self.env_fns = list(env_fns)
        count = require_integer("num_envs", len(self.env_fns), 1, arguments.MAX_ENVS)
        if max_concurrency is not None:
            require_integer("max_concurrency", max_concurrency, 1)
        layout.check_observation_mode(observation_mode)
        self.shared_memory, self.copy = shared_memory, copy
        self.context, self.daemon = context, daemon
        self.observation_mode, self.max_concurrency = observation_mode, max_concurrency
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.num_workers = arguments.read_workers(num_workers, count)
        self._recovery = Recovery(count, on_failure, max_restarts)
        starter = (
            context
            if isinstance(context, multiprocessing.context.BaseContext)
            else multiprocessing.get_context(context)
        )
        pool = Pool(starter, daemon, self.num_workers <= usable_cores(), max_concurrency)
        self._crew = crew.Crew(
            pool,
            self.env_fns,
            self.num_workers,
            self.autoreset_mode,
            self._recovery,
            arguments.read_timeout(timeout),
        )
        self._owner, self._state = os.getpid(), AsyncState.DEFAULT
        # This runs when the batch is collected, and at exit before multiprocessing joins its
        # processes, which would wait for ever on a worker that is no daemon.
        self._finalizer = multiprocessing.util.Finalize(
            self, self._crew.close, (_CLOSE_SECONDS,), exitpriority=10
        )
        try:
            outlines = self._crew.build()
            layout.adopt(self, outlines, observation_mode, self.autoreset_mode)
            self._crew.attach(
                self.single_observation_space, self.single_action_space, shared_memory
            )
        except BaseException:
            with suppress(Exception):  # the first error is the one to report
                self.close()
            raise
        self._strict_actions = all(outline.strict_actions for outline in outlines)
        self._transport = Transport(self, self._crew)
        self._everyone = self._transport.everyone
        self._ended = np.zeros(count, bool)
        #: The latest observations. With `copy=False` they are views of the shared memory.
        self.observations: Any = create_empty_array(self.single_observation_space, count)

    @property
    def processes(self) -> list[multiprocessing.Process]:
        """The workers' processes, in the order of their envs."""
        return [handle.process for handle in self._crew.pool.handles]

    def _check_idle(self, call: str) -> None:
        self._check_open(self._crew.ruin, self._owner)
        if self._state is not _IDLE:
            pending = self._state.value
            raise AlreadyPendingCallError(f"{call} cannot begin before {pending}_wait()", pending)

    def _begin(self, state: AsyncState, kind: int, bodies: dict[int, bytes]) -> None:
        self._before = self._interruption
        if state is not _CALLING:
            self._interruption = INTERRUPTED
        self._exchange = self._crew.pool.begin(kind, bodies)
        self._state = state

    def _wait(self, state: AsyncState, timeout: float | None) -> Exchange:
        self._check_open(self._crew.ruin, self._owner)
        if self._state is not state:
            raise NoAsyncCallError(
                f"{state.value}_wait() needs a {state.value}_async() first", state.value
            )
        timeout = timeout if timeout is None else arguments.read_timeout(timeout)
        exchange, self._state = self._exchange, _IDLE
        try:
            self._crew.finish(exchange, timeout)
            if exchange.failed:
                raise crew.first_failure(exchange)
        except BaseException as error:
            if state is not _CALLING:
                self._interruption = (
                    self._before if self._changed_nothing(exchange, error) else repr(error)
                )
            raise
        return exchange

    def _changed_nothing(self, exchange: Exchange, error: BaseException) -> bool:
        """Tell whether each worker's first env refused the call, as a bad option makes them."""
        is_reset = exchange.kind == Kind.RESET
        if not is_reset and not isinstance(error, InvalidAction | ResetNeeded):
            return False
        reached = self._reached if is_reset else self._everyone.keys()
        return exchange.failed.keys() >= reached and not any(
            each.progress for each in crew.failures(exchange)
        )

    def reset_async(self, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset, of every env or of those in `options["reset_mask"]`."""
        request, chosen = self._read_reset(seed, options)
        self._request = request
        self._reached = {
            p for p, envs in enumerate(self._crew.blocks) if chosen[envs.start : envs.stop].any()
        }
        self._begin(
            AsyncState.WAITING_RESET, Kind.RESET, dict.fromkeys(self._everyone, pack(request))
        )

    def reset_wait(self, timeout: float | None = None) -> tuple[ObsType, dict[str, Any]]:
        """Return the results of `reset_async`."""
        observations, _, infos = self._collect(
            self._wait(AsyncState.WAITING_RESET, timeout).replies
        )
        self._note_reset(self._request)
        return observations, infos

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        self.reset_async(seed, options)
        return self.reset_wait()

    def step_async(self, actions: ActType) -> None:
        """Begin a step. A batch that is refused reaches no env."""
        self._check_step(actions)
        self._begin(_STEPPING, _STEP, self._transport.post(self, actions))

    def step_wait(self, timeout: float | None = None) -> BatchResult[ObsType, Array]:
        """Return the results of `step_async`."""
        return self._results(self._wait(_STEPPING, timeout).replies)

    def _results(self, bodies: dict[int, bytes]) -> BatchResult[Any, Any]:
        observations, numbers, infos = self._collect(bodies)
        if (area := self._crew.area) is None:
            rewards, terminated, truncated = map(np.concatenate, zip(*numbers, strict=True))
        else:
            rewards = area.rewards.copy()
            terminated, truncated = area.terminated.copy(), area.truncated.copy()
        if self.autoreset_mode is _DISABLED:
            self._ended = terminated | truncated
        if self._recovery.is_on:
            self._recovery.report(infos)
        self._interruption = None
        return observations, rewards, terminated, truncated, infos

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step all envs at once."""
        self._check_step(actions)
        orders, pool = self._transport.post(self, actions), self._crew.pool
        if orders is not self._everyone or not pool.is_settled:
            self._begin(_STEPPING, _STEP, orders)
            return self.step_wait()
        self._before, self._interruption = None, INTERRUPTED
        if (exchange := pool.run_briefly(_STEP)) is None:
            return self._results({})
        self._exchange, self._state = exchange, _STEPPING
        return self.step_wait()

    def _collect(self, bodies: dict[int, bytes]) -> tuple[Any, list[Any], dict[str, Any]]:
        """Return the observations, the rewards and flags that came by message, and the infos."""
        results = self._transport.collect(bodies, self.copy)
        self.observations, self._has_observations = results[0], True
        if self._recovery.is_on:
            self._recovery.observations = copy.deepcopy(self.observations)
        return results

    def call_async(self, name: str, /, *args: Any, **kwargs: Any) -> None:
        """Begin calling a method of each env, or reading an attribute."""
        self._check_call(name)
        self._begin(_CALLING, Kind.CALL, dict.fromkeys(self._everyone, pack((name, args, kwargs))))

    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        """Return the results of `call_async`."""
        return tuple(self._transport.gather(self._wait(_CALLING, timeout).replies))

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return a copy of an attribute."""
        self.call_async(name, *args, **kwargs)
        return self.call_wait()

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        self._check_idle("set_attr")
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        exchange = self._crew.pool.begin(Kind.SET, self._transport.shares(each, first=[name]))
        self._crew.finish(exchange, None)
        if exchange.failed:
            self._crew.finish(
                self._crew.pool.begin(Kind.UNDO, dict.fromkeys(exchange.replies, b"")), None
            )
            raise crew.first_failure(exchange)
        if self._recovery.is_on:
            self._recovery.note_attribute(name, copy.deepcopy(each))

    def _save_envs(self) -> list[dict[str, Any]]:
        self._begin(_CALLING, Kind.SAVE, self._everyone)
        return self._transport.gather(self._wait(_CALLING, None).replies)

    def _check_fit(self, records: list[dict[str, Any]]) -> None:
        self._begin(_CALLING, Kind.FIT, self._transport.shares(records))
        self._wait(_CALLING, None)

    def _load_envs(self, records: list[dict[str, Any]], has_observations: bool) -> None:
        self._begin(_CALLING, Kind.LOAD, self._transport.shares(records, has_observations))
        replies = self._wait(_CALLING, None).replies
        if has_observations:
            self._collect(replies)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Give the envs two seconds to close, or `timeout`, or with `terminate` none. Then kill."""
        seconds = arguments.read_timeout(timeout)
        self.closed = True
        vars(self).pop("_transport", None)  # its arrays keep the shared file open
        if self._owner == os.getpid() and self._finalizer.still_active():
            self._finalizer.cancel()
            self._crew.close(0 if terminate else _CLOSE_SECONDS if seconds is None else seconds)
