"""What every batch of workers does for its caller: the order of calls, and snapshots."""

import copy
import functools
import os
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from multiprocessing.util import Finalize
from typing import Any, ClassVar, NoReturn, TypeVar, cast

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.rewards import shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    InvalidAction,
    InvalidValue,
    NoAsyncCallError,
    ResetNeeded,
    SnapshotError,
    UnsupportedOverride,
    WorkerError,
)
from gymcore.spaces.actions import check_action
from gymcore.spaces.batched_values import create_empty_array, stack_values
from gymcore.spaces.space import ArraySpace
from gymcore.utils.data import copy_arrays
from gymcore.utils.overrides import refuse_overrides
from gymcore.vector import arguments, layout
from gymcore.vector.block import SNAPSHOT_KIND
from gymcore.vector.distributed import results
from gymcore.vector.distributed.first_ready import FirstReady
from gymcore.vector.distributed.parameters import MethodCall, set_attribute
from gymcore.vector.distributed.serialization import pack
from gymcore.vector.distributed.supervisor import PendingCall, Supervisor
from gymcore.vector.partial_batches import refuse_first_ready
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import ADD_INFO, AutoresetMode, Backend, BatchResult

#: Until its results have been delivered, a call counts as failed, for this reason.
INTERRUPTED = "it was interrupted"


class AsyncState(Enum):
    """The call that has been begun and not yet waited for."""

    DEFAULT = "default"
    WAITING_RESET = "reset"
    WAITING_STEP = "step"
    WAITING_CALL = "call"


# Looking up a member of an enum is slow enough to show in a light step.
_IDLE, _STEPPING = AsyncState.DEFAULT, AsyncState.WAITING_STEP
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _closable(method: _Method) -> _Method:
    """Have a call say so if it fails because a thread or a signal handler has closed the batch."""

    @functools.wraps(method)
    def call(self: "DistributedVectorEnv[Any, Any]", /, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except Exception as error:
            self._blame_closing(error)
            raise

    return cast(_Method, call)


class DistributedVectorEnv(Backend[ObsType, ActType]):
    """The caller's side of a batch of workers. A subclass says how actions travel."""

    snapshot_keys = []
    # `snapshot_keys` does not see what a decorated method assigns.
    snapshot_skips: ClassVar[tuple[str, ...]] = ("_method_call", "_request")
    _snapshot_kind = SNAPSHOT_KIND
    autoreset_mode: AutoresetMode
    #: How many envs `recv` returns.
    batch_size: int | None = None
    _first_ready: FirstReady | None = None

    def _start(self, supervisor: Supervisor, observation_mode: Any) -> None:
        """Start the workers, or close them and raise."""
        self._supervisor, self._recovery, self._state = supervisor, supervisor.recovery, _IDLE
        self.num_workers = len(supervisor.shares)
        # This runs when the batch is collected, and at exit before multiprocessing ends its
        # processes, or waits for ever on one that is no daemon.
        self._finalizer = Finalize(self, supervisor.end_workers, (None,), exitpriority=10)
        try:
            self._refuse_unused_overrides()
            self._descriptions = descriptions = supervisor.start()
            self._observation_mode = observation_mode
            alike = _made_alike(descriptions, observation_mode)
            layout.adopt(self, alike, observation_mode, self.autoreset_mode)
            self._check_spaces()
            spaces = self.single_observation_space, self.single_action_space
            supervisor.set_spaces(*spaces, shape_of(self.single_reward_space))
        except BaseException:
            with suppress(Exception):  # the first error is the one to report
                self.close()
            raise
        self._strict_actions = all(
            each.strict_actions and each.action_space == spaces[1] for each in descriptions
        )
        self._status = BatchStatus(self.num_envs, self.autoreset_mode)
        #: The latest observations.
        self.observations: Any = create_empty_array(self.single_observation_space, self.num_envs)

    def _check_spaces(self) -> None:
        """Raise unless the envs' spaces go together. Gymnasium's users override this."""
        layout.require_alike(self._descriptions, self._observation_mode)

    def _refuse_unused_overrides(self) -> None:
        advice = "the workers have no pipes to read. Override step_wait, reset_wait or call_wait"
        names = "_poll_pipe_envs", "_raise_if_errors"
        refuse_overrides(self, DistributedVectorEnv, *names, advice=advice)

    def _start_first_ready(
        self,
        step_message: Callable[[Array], bytes],
        actions: Array | None = None,
        shared: list[Array | None] | None = None,
    ) -> None:
        if actions is None and isinstance(self.single_action_space, ArraySpace):
            actions = create_empty_array(self.single_action_space, self.num_envs)
        space = self._space_of_results()
        self._first_ready = FirstReady(self._supervisor, space, actions, step_message, shared)

    @property
    def restarts(self) -> int:
        """How many workers have been replaced."""
        return self._recovery.restarts

    def _assert_is_running(self) -> None:
        if self.closed:
            raise ClosedEnvironmentError(f"{self} has been closed")

    def _blame_closing(self, error: Exception) -> None:
        if self._supervisor.is_closed and not isinstance(error, ClosedEnvironmentError):
            raise ClosedEnvironmentError(f"{self} has been closed") from error

    def _check_state(self, call: str, state: AsyncState = _IDLE) -> None:
        """Raise unless the batch works, and is idle or waits for the call that `state` names."""
        self._assert_is_running()
        if hasattr(self, "_poll_pipe_envs") or hasattr(self, "_raise_if_errors"):
            self._refuse_unused_overrides()
        if (error := self._supervisor.fatal_error) is not None:
            raise WorkerError(f"this batch can only be closed, because {error}") from error
        if self._supervisor.owner != os.getpid():
            raise WorkerError("a batch's workers answer only the process that made it, not a fork")
        if self._state is not state:
            if state is not _IDLE:
                raise NoAsyncCallError(f"{call}_wait() needs a {call}_async() first", call)
            pending = self._state.value
            raise AlreadyPendingCallError(f"{call} cannot begin before {pending}_wait()", pending)

    def _finish_steps(self, call: str) -> None:
        """Check the state, and wait for all that `send` has begun. `recv` still returns it."""
        self._check_state(call)
        if self._first_ready is not None and not self._status.failure:
            self._unless_interrupted(self._first_ready.wait)

    def _unless_interrupted(self, work: Callable[..., Any], *args: Any) -> Any:
        """Do `work`. If that stops half-way, the batch needs a reset."""
        self._status.failure = INTERRUPTED
        try:
            result = work(*args)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        self._status.failure = None
        return result

    def _refuse_busy(self, call: str, envs: Iterable[int]) -> None:
        if self._first_ready is not None and (busy := self._first_ready.busy.intersection(envs)):
            raise AlreadyPendingCallError(
                f"{call}: envs {describe(sorted(busy))} are busy until recv() has returned them",
                "send",
            )

    def _begin(self, state: AsyncState, messages: dict[int, bytes]) -> None:
        """Send a reset or a step."""
        self._earlier_failure, self._status.failure = self._status.failure, INTERRUPTED
        self._pending, self._state = self._supervisor.send(messages), state

    def _end(self, state: AsyncState, timeout: Any) -> tuple[PendingCall, float | None]:
        self._check_state(state.value, state)
        seconds, self._state = arguments.read_timeout(timeout), _IDLE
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

    def _merges_infos(self) -> bool:
        """Tell whether infos may be merged all at once, as nobody has overridden `_add_info`."""
        return getattr(self._add_info, "__func__", None) is ADD_INFO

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
        return self._supervisor.to_each(copy_arrays(layout.split_actions(self, actions)), "step")

    @_closable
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

    @_closable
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
            self._recovery.note_reset(self._request, self._chosen(mask))
        if self._first_ready is not None:
            self._first_ready.clear()
        self._status.note_reset(mask)
        return self.observations, infos

    def _chosen(self, mask: Array | None) -> list[int]:
        return list(range(self.num_envs) if mask is None else np.flatnonzero(mask).tolist())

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

    @_closable
    def step_async(self, actions: ActType) -> None:
        """Begin a step, whose results `step_wait` returns. Refused actions reach no env.

        Args:
            actions: A row for each sub-environment.

        Raises:
            AlreadyPendingCallError: Another call has not been waited for.
        """
        self._check_step(actions)
        self._begin(_STEPPING, self._step_messages(actions))

    @_closable
    def step_wait(self, timeout: float | None = None) -> BatchResult[ObsType, Array]:
        """Return the results of `step_async`.

        Args:
            timeout: The most seconds to wait.

        Raises:
            NoAsyncCallError: No such call has been begun.
        """
        return self._finish_step(*self._collect(*self._end(_STEPPING, timeout)))

    def _finish_step(self, each: list[Any], infos: dict[str, Any]) -> BatchResult[Any, Array]:
        rewards, terminated, truncated = self._join_numbers(each)
        status = self._status
        if self._shaped is not None:
            rewards = self._unless_interrupted(self._shaped.deliver, rewards, infos)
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

    def _check_first_ready(self, call: str, needs_reset: bool = True) -> FirstReady:
        self._check_state(call)
        if needs_reset and self._first_ready and (self._status.failure or not self._status.started):
            arguments.refuse_until_reset(self._status.failure)
        return self._first_ready or refuse_first_ready(self)

    @_closable
    def async_reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset of every env, or of those in `options["reset_mask"]`, for `recv`.

        Args:
            seed: An integer, which gives sub-environment `i` the seed `seed + i`, or a list with a
                seed or None for each.
            options: Passed to each sub-environment. A boolean array under `"reset_mask"` resets
                only those that it marks.
        """
        queue = self._check_first_ready("async_reset", needs_reset=False)
        request = arguments.read_reset(self.num_envs, seed, options)
        request = pickle.loads(pack(request))  # it may wait, while the caller changes its options
        self._status.check_reset(request.mask)
        envs = self._chosen(request.mask)
        if request.mask is None:
            self._finish_steps("async_reset")
            self._unless_interrupted(queue.restart, request)
        else:
            self._refuse_busy("async_reset", envs)
            self._unless_interrupted(queue.submit, envs, request)
        self._status.note_reset(request.mask)

    @_closable
    def send(self, actions: ActType, env_ids: Any) -> None:
        """Begin a step of some sub-environments. If one is refused, none of them steps.

        Args:
            actions: An action for each of `env_ids`.
            env_ids: The indices of the sub-environments, none of which may be busy.
        """
        queue = self._check_first_ready("send")
        envs = arguments.read_env_ids(self.num_envs, env_ids)
        self._refuse_busy("send", envs)
        if self._status.is_disabled and (ended := [i for i in envs if self._status.ended[i]]):
            raise ResetNeeded(
                f"the episodes of envs {describe(ended)} have ended, and autoreset is disabled: "
                'call async_reset(options={"reset_mask": mask}) for them'
            )
        if self._strict_actions and envs:
            check_action(self.single_action_space, actions, len(envs))
        if not queue.fits(actions, len(envs)):
            each = layout.split_actions(self, actions, len(envs))
            actions = copy_arrays(pickle.loads(pack(each)))
        self._unless_interrupted(queue.step, envs, actions)

    @_closable
    def recv(self) -> BatchResult[ObsType, Array]:
        """Return the results of the first `batch_size` envs to be ready, in `infos["env_id"]`."""
        queue, count = self._check_first_ready("recv"), self.batch_size or 0
        if not self._merges_infos():
            raise UnsupportedOverride(
                f"{type(self).__name__}._add_info is written for whole batches, and recv() returns "
                "partial ones: change the infos that recv() returns instead"
            )
        if len(queue.busy) < count:
            raise NoAsyncCallError(
                f"recv() would wait for ever: it returns {count} envs, and {len(queue.busy)} are "
                "busy. send() actions to more of them first",
                "recv",
            )
        result: BatchResult[ObsType, Array] = self._unless_interrupted(queue.take, count)
        if self._shaped is not None:
            observations, rewards, terminated, truncated, infos = result
            deliver = self._shaped.deliver
            rewards = self._unless_interrupted(deliver, rewards, infos, infos["env_id"])
            result = observations, rewards, terminated, truncated, infos
        if self._status.is_disabled:
            self._status.ended[result[4]["env_id"]] = result[2] | result[3]
        return result

    def _run(self, messages: dict[int, bytes]) -> PendingCall:
        """Run a command that changes no episode."""
        call = self._supervisor.receive(self._supervisor.send(messages))
        self._supervisor.raise_failure(call)
        return call

    @_closable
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

    @_closable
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

    @_closable
    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple gives each env its own value."""
        self._finish_steps("set_attr")
        each = arguments.read_values(self.num_envs, name, values) or [values] * self.num_envs
        set_attribute(self._supervisor, name, each)

    def _note_checkpoints(self, loads: dict[int, bytes]) -> None:
        for index, message in loads.items() if self._recovery.is_enabled else ():
            self._recovery.journals[index].note_checkpoint(message)

    @_closable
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

    @_closable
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

    def close(self, **kwargs: Any) -> None:
        """Close the envs. If another thread is doing so already, wait for it."""
        if not self.closed:
            super().close(**kwargs)
        elif hasattr(self, "_supervisor"):
            self._close_workers(**kwargs)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Let the sub-environments close, and then stop the workers.

        Args:
            timeout: The most seconds to wait. By default there is no limit, except for a worker
                that is stuck in a step or a reset.
            terminate: Whether to stop the workers at once.
        """
        self._close_workers(timeout, terminate)

    def _close_workers(self, timeout: Any = None, terminate: bool = False, **_: Any) -> None:
        seconds = arguments.read_timeout(timeout)
        self.closed = True
        if self._supervisor.owner != os.getpid():
            return
        state, self._state = self._state, _IDLE
        try:
            if state is AsyncState.WAITING_CALL and seconds is None and not terminate:
                terminate = True  # in case of Ctrl-C
                self._supervisor.drain(self._pending)
                terminate = False
        finally:
            try:
                self._supervisor.close(0 if terminate else seconds)
            finally:
                self._finalizer.cancel()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"the workers of {self} cannot be copied or pickled: build another batch, and use "
            "gymcore.snapshot and gymcore.restore"
        )


def _made_alike(
    descriptions: list[layout.EnvDescription], observation_mode: Any
) -> list[layout.EnvDescription]:
    """Give all envs the first one's spaces, which leaves comparing them to `_check_spaces`."""
    first = descriptions[0]
    common: dict[str, Any] = {"action_space": first.action_space}
    if observation_mode != "different":
        common["observation_space"] = first.observation_space
    return [each._replace(**common) for each in descriptions]
