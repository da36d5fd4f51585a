"""The calls that go to all of a batch's workers at once: reset, step, call and snapshots."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar

from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import (
    InvalidAction,
    InvalidValue,
    ResetNeeded,
    SnapshotError,
)
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import stack_values
from gymcore.utils.data import copy_arrays
from gymcore.vector import arguments, layout
from gymcore.vector.distributed import results
from gymcore.vector.distributed.base import (
    IDLE,
    INTERRUPTED,
    STEPPING,
    AsyncState,
    reports_closing,
)
from gymcore.vector.distributed.first_ready_env import FirstReadyVectorEnv
from gymcore.vector.distributed.parameters import MethodCall, set_attribute
from gymcore.vector.distributed.supervisor import PendingCall
from gymcore.vector.vector_env import BatchResult


class DistributedVectorEnv(FirstReadyVectorEnv[ObsType, ActType]):
    """The caller's side of a batch of workers. A subclass says how actions travel."""

    snapshot_keys = []
    # `snapshot_keys` does not see what a decorated method assigns.
    snapshot_skips: ClassVar[tuple[str, ...]] = ("_method_call", "_request")

    def _begin(self, state: AsyncState, messages: dict[int, bytes]) -> None:
        """Send a reset or a step."""
        self._earlier_failure, self._status.failure = self._status.failure, INTERRUPTED
        self._pending, self._state = self._supervisor.send(messages), state

    def _end(self, state: AsyncState, timeout: Any) -> tuple[PendingCall, float | None]:
        self._check_state(state.value, state)
        seconds, self._state = arguments.read_timeout(timeout), IDLE
        return self._pending, seconds

    def _collect(
        self, call: PendingCall, timeout: float | None, reset: Iterable[int] | None = None
    ) -> tuple[list[Any], dict[str, Any]]:
        """Finish a step, or a `reset` of those workers. Return their results, and the infos."""
        supervisor, status = self._supervisor, self._status
        try:
            supervisor.raise_failure(supervisor.receive(call, timeout, may_repeat=True))
            each = [call.results[index] for index in range(self.num_workers)]
            if self._merges_infos():
                infos = results.join_infos(each, supervisor.shares)
            else:
                infos = self._add_infos(each)
            self._note_observations(self._join_observations(each))
        except BaseException as error:
            is_refusal = reset is not None or isinstance(error, InvalidAction | ResetNeeded)
            if is_refusal and call.was_refused_by(call.messages if reset is None else reset):
                status.failure = self._earlier_failure
            else:
                status.note_failure(error)
            raise
        return each, infos

    def _add_infos(self, each: list[Any]) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        for index, info in enumerate(results.split_infos(each, self._supervisor.shares)):
            infos = self._add_info(infos, info, index)
        return infos

    def _note_observations(self, observations: Any) -> None:
        self.observations = observations
        if self._recovery.is_enabled:
            self._recovery.note_batch(copy.deepcopy(observations))

    def _join_observations(self, each: list[Any]) -> Any:
        return results.join_observations(self.single_observation_space, each, iter(()))

    def _join_numbers(self, each: list[Any]) -> list[Array]:
        return results.join_numbers(each)

    def _step_messages(self, actions: Any) -> dict[int, bytes]:
        """Return each worker's message for a step, or raise `InvalidAction`."""
        # Copies, as one array that is the action of several envs would still be one in the worker.
        each = copy_arrays(layout.split_actions(self, actions), "C")
        return self._supervisor.to_each(each, "step")

    @reports_closing
    def reset_async(self, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset, whose results `reset_wait` returns.

        Args:
            seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list with a
                seed or None for each.
            options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                only those that it marks.

        Raises:
            AlreadyPendingCallError: Another call has not been waited for.
        """
        self._check_state("reset")
        self._request = arguments.read_reset(self.num_envs, seed, options)
        self._status.check_reset(self._request.mask)
        if self._request.mask is not None:  # its result has a row for every env
            self._refuse_busy("reset", range(self.num_envs))
        self._finish_steps("reset")
        self._begin(AsyncState.WAITING_RESET, self._supervisor.to_all("reset", self._request))

    @reports_closing
    def reset_wait(self, timeout: float | None = None) -> tuple[ObsType, dict[str, Any]]:
        """Return the results of `reset_async`.

        Args:
            timeout: The most seconds to wait.

        Raises:
            NoAsyncCallError: No such call has been begun.
        """
        call, seconds = self._end(AsyncState.WAITING_RESET, timeout)
        mask, shares = self._request.mask, enumerate(self._supervisor.shares)
        reached = [i for i, envs in shares if mask is None or mask[envs.start : envs.stop].any()]
        _, infos = self._collect(call, seconds, reached)
        if self._recovery.is_enabled:
            self._recovery.note_reset(self._request, self._indices_of(mask))
        if self._first_ready is not None:
            self._first_ready.clear()
        self._status.note_reset(mask)
        return self.observations, infos

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        self.reset_async(seed=seed, options=options)
        return self.reset_wait()

    def _check_step(self, actions: Any) -> None:
        self._check_state("step")
        self._status.check_step(needs_reset=False)
        if self._first_ready is not None and self._first_ready.busy:
            self._refuse_busy("step", range(self.num_envs))
        if self._strict_actions:
            check_action(self.single_action_space, actions, self.num_envs)

    @reports_closing
    def step_async(self, actions: ActType) -> None:
        """Begin a step, whose results `step_wait` returns. Refused actions reach no env.

        Args:
            actions: A row for each sub-environment.

        Raises:
            AlreadyPendingCallError: Another call has not been waited for.
        """
        self._check_step(actions)
        self._begin(STEPPING, self._step_messages(actions))

    @reports_closing
    def step_wait(self, timeout: float | None = None) -> BatchResult[ObsType, Array]:
        """Return the results of `step_async`.

        Args:
            timeout: The most seconds to wait.

        Raises:
            NoAsyncCallError: No such call has been begun.
        """
        return self._finish_step(*self._collect(*self._end(STEPPING, timeout)))

    def _finish_step(self, each: list[Any], infos: dict[str, Any]) -> BatchResult[Any, Array]:
        rewards, terminated, truncated = self._join_numbers(each)
        status = self._status
        if self._shaped is not None:
            rewards = self._do_or_require_reset(self._shaped.deliver, rewards, infos)
        if status.is_disabled:
            status.ended = terminated | truncated
        if self._recovery.is_enabled:
            self._recovery.report(infos)
        status.started, status.failure = True, None
        return self.observations, rewards, terminated, truncated, infos

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step all envs at once."""
        self.step_async(actions)
        return self.step_wait()

    def _run(self, messages: dict[int, bytes]) -> PendingCall:
        """Run a command that changes no episode."""
        call = self._supervisor.receive(self._supervisor.send(messages))
        self._supervisor.raise_failure(call)
        return call

    @reports_closing
    def call_async(self, name: str, /, *args: Any, **kwargs: Any) -> None:
        """Begin calling a method of each env, or reading an attribute.

        Args:
            name: The name of the method or the attribute.
            *args: The method's positional arguments.
            **kwargs: Its keyword arguments.
        """
        self._finish_steps("call")
        if name in ("reset", "step", "close"):
            raise InvalidValue(f"call({name!r}) would bypass the batch: use its {name}()")
        self._method_call = MethodCall(self._supervisor, name, args, kwargs)
        self._pending = self._method_call.pending
        self._state = AsyncState.WAITING_CALL

    @reports_closing
    def call_wait(self, timeout: float | None = None) -> tuple[Any, ...]:
        """Return the results of `call_async`.

        Args:
            timeout: The most seconds to wait.

        Raises:
            NoAsyncCallError: No such call has been begun.
        """
        _, seconds = self._end(AsyncState.WAITING_CALL, timeout)
        return self._method_call.finish(seconds)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env and return the results, or return a copy of an attribute."""
        self.call_async(name, *args, **kwargs)
        return self.call_wait()

    @reports_closing
    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        self._finish_steps("set_attr")
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        set_attribute(self._supervisor, name, each)

    def _note_checkpoints(self, loads: dict[int, bytes]) -> None:
        for index, message in loads.items() if self._recovery.is_enabled else ():
            self._recovery.journals[index].note_checkpoint(message)

    @reports_closing
    def get_snapshot_state(self) -> dict[str, Any]:
        """Return a snapshot of each env, with its last observation and any pending autoreset."""
        self._finish_steps("snapshot")
        envs = self._run(self._supervisor.to_all("save")).joined()
        progress: dict[str, Any] = {"started": self._status.started}
        progress["interruption"] = self._status.failure
        if self._recovery.is_enabled:
            progress["recovery"] = self._recovery.get_state()
            # So that a later restart gives the same here as in a batch that restores this.
            self._note_checkpoints(self._supervisor.to_each(envs, "load"))
        if self._first_ready is not None and self._first_ready.busy and not self._status.failure:
            # A batch that cannot return those results must not step past them.
            progress["interruption"] = "it had results for recv(), which needs a batch_size"
            progress["ready"] = self._first_ready.get_state()
        return super().get_snapshot_state() | {"envs": envs, "progress": progress}

    @reports_closing
    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the state of any batch of single envs, whatever its workers were."""
        self._finish_steps("restore")
        envs, progress = state.pop("envs"), state.pop("progress")
        if len(envs) != self.num_envs:
            raise SnapshotError(f"the snapshot's envs: expected {self.num_envs}, found {len(envs)}")
        self._run(self._supervisor.to_each(envs, "check_fit"))
        self._status.failure = "restore() failed"
        self._recovery.note_batch(None)
        self._note_checkpoints(self._run(self._supervisor.to_each(envs, "load")).messages)
        queue = self._first_ready
        ready = None if queue is None else progress.get("ready")
        failure = None if ready else progress["interruption"]
        if progress["started"] and not failure:
            last = (record["observation"] for record in envs)
            self._note_observations(stack_values(self._space_of_results(), last))
        if queue is not None:
            queue.set_state(ready, self.observations)
        self._recovery.set_state(progress.get("recovery"))
        ended = [record["ended"] for record in envs]
        self._status.restore(progress["started"], failure, ended)
        super().set_snapshot_state(state)
