"""A batch whose envs run in worker processes."""

import multiprocessing
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore._internal.checks import require_integer
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType
from gymcore.error import InvalidValue
from gymcore.spaces import Space
from gymcore.spaces.batched_values import leaves
from gymcore.spaces.space import ArraySpace
from gymcore.utils.overrides import refuse_assignments
from gymcore.vector import arguments, layout
from gymcore.vector.distributed import results
from gymcore.vector.distributed.base import INTERRUPTED, AsyncState
from gymcore.vector.distributed.env import DistributedVectorEnv
from gymcore.vector.distributed.local.supervisor import LocalSupervisor
from gymcore.vector.distributed.recovery import Recovery
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.vector_env import AutoresetMode, BatchResult

__all__ = ["AsyncState", "AsyncVectorEnv"]

_STEP_ASYNC, _STEP_WAIT = DistributedVectorEnv.step_async, DistributedVectorEnv.step_wait
refuse_assignments(__name__, "_async_worker", advice="put its logic into a wrapper around each env")


class AsyncVectorEnv(DistributedVectorEnv[ObsType, ActType]):
    """Steps its sub-environments in parallel, in worker processes.

    The results are those of `SyncVectorEnv`.

    Args:
        env_fns: A function for each sub-environment, which builds it.
        shared_memory: Whether results travel through shared memory, in place of being pickled.
        copy: Whether each call returns new arrays of observations, in place of reusing the same
            ones.
        context: A multiprocessing start method, such as `"spawn"`.
        daemon: Whether the workers are daemon processes, which cannot start processes of their own.
        worker: Must be None. Gymnasium's custom workers are not supported.
        observation_mode: `"same"` if all observation spaces are equal, `"different"` if their
            bounds differ, or a pair of the batched space and a single env's.
        autoreset_mode: When a sub-environment whose episode has ended is reset.
        max_concurrency: The most workers that run at once.
        num_workers: The number of processes, by default one for each sub-environment. `"auto"` is
            one for each usable core, which is much faster for envs that neither wait on I/O nor
            share global state.
        timeout: The most seconds that any call but `close` may take, or None for no limit.
        on_failure: What happens when a worker dies or times out. `"raise"` raises `WorkerError`,
            and `"restart"` replaces the worker.
        max_restarts: The most workers to replace in all, or None for no limit.
        batch_size: Turns on first-ready stepping, in which `recv` returns this many
            sub-environments.

    Raises:
        WorkerError: A worker dies or times out, here or in a later call.
    """

    snapshot_keys = []
    _supervisor: LocalSupervisor
    # The shared arrays of spaces that are one array, which take a shorter way.
    _plain_actions: Array | None = None
    _plain_observations: Array | None = None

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
        batch_size: int | None = None,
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
        self.batch_size = arguments.read_batch_size(batch_size, count)
        observation_mode = layout.read_observation_mode(observation_mode)
        self.shared_memory, self.copy = shared_memory, copy
        self.context, self.daemon = context, daemon
        self.observation_mode, self.max_concurrency = observation_mode, max_concurrency
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        shares = layout.share_out(count, arguments.read_workers(num_workers, count))
        recovery = Recovery(count, on_failure, max_restarts)
        seconds = arguments.read_timeout(timeout)
        is_named = not isinstance(context, multiprocessing.context.BaseContext)
        starter = multiprocessing.get_context(context) if is_named else context
        local = self.env_fns, self.autoreset_mode, starter, daemon, shared_memory
        supervisor = LocalSupervisor(*local, shares, recovery, seconds, max_concurrency)
        self._start(supervisor, observation_mode)
        if supervisor.buffers is not None and isinstance(self.single_action_space, ArraySpace):
            [self._plain_actions] = supervisor.buffers.actions(None)
        if supervisor.buffers is not None and isinstance(self.single_observation_space, ArraySpace):
            [self._plain_observations] = supervisor.buffers.observations
        if self.batch_size is not None and (buffers := supervisor.buffers) is not None:
            shared = [*buffers.observations, *buffers.numbers]
            self._start_first_ready(lambda _: b"", self._plain_actions, shared)
        elif self.batch_size is not None:
            self._start_first_ready(lambda actions: pack(("step", actions)))

    @property
    def processes(self) -> list[multiprocessing.Process]:
        """The workers' processes, in the order of their envs."""
        return [worker.process for worker in self._supervisor.hosts.workers]

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step all envs at once."""
        try:
            if (
                getattr(self.step_async, "__func__", None) is not _STEP_ASYNC
                or getattr(self.step_wait, "__func__", None) is not _STEP_WAIT
            ):  # the short way below would skip an override
                return super().step(actions)
            self._check_step(actions)
            messages, supervisor = self._step_messages(actions), self._supervisor
            self._earlier_failure, self._status.failure = None, INTERRUPTED
            is_shared = messages is supervisor.empty_messages
            call = supervisor.step_promptly() if is_shared else supervisor.send(messages)
            if call is not None:
                return self._finish_step(*self._collect(call, None))
            self._note_observations(self._join_observations([]))
            return self._finish_step([], {} if self._merges_infos() else self._add_infos([]))
        except Exception as error:
            self._raise_if_closed(error)
            raise

    def _step_messages(self, actions: Any) -> dict[int, bytes]:
        """Put the actions into shared memory if they are arrays."""
        supervisor = self._supervisor
        plain = self._plain_actions if type(actions) is np.ndarray else None
        if plain is not None and actions.dtype == plain.dtype and actions.shape == plain.shape:
            plain[...] = actions
            return supervisor.empty_messages
        space, buffers = self.single_action_space, supervisor.buffers
        if not isinstance(space, ArraySpace):
            layout.split_actions(self, actions)  # refuses a wrong structure
        parts = [part for _, part in leaves(space, actions)]
        if buffers is None or (form := buffers.write_actions(parts)) is None:
            return super()._step_messages(actions)
        is_usual = form == buffers.usual_form
        return supervisor.empty_messages if is_usual else supervisor.to_all("step_shared", form)

    def _join_observations(self, each: list[Any]) -> Any:
        """With `copy=False`, the result is views of the shared memory."""
        if (plain := self._plain_observations) is not None:
            return plain.copy() if self.copy else plain
        buffers = self._supervisor.buffers
        shared = () if buffers is None else buffers.observations
        arrays = (array.copy() if self.copy and array is not None else array for array in shared)
        return results.join_observations(self.single_observation_space, each, arrays)

    def _join_numbers(self, each: list[Any]) -> list[Array]:
        if (buffers := self._supervisor.buffers) is None:
            return super()._join_numbers(each)
        rewards, terminated, truncated = buffers.numbers
        return [rewards.copy(), terminated.copy(), truncated.copy()]

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Let the sub-environments close, and end the workers.

        Args:
            timeout: The most seconds to wait. By default there is no limit, except for a worker
                that is stuck in a call.
            terminate: Whether to kill the workers at once.
        """
        try:
            super().close_extras(timeout, terminate)
        finally:
            if self.closed:  # these keep the shared file open
                self._plain_actions = self._plain_observations = self._first_ready = None
