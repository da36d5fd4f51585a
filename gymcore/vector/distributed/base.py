"""A batch's workers from start to close, and whether they can take a call now."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from multiprocessing.util import Finalize
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from gymcore._internal.rewards import shape_of
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import (
    AlreadyPendingCallError,
    ClosedEnvironmentError,
    NoAsyncCallError,
    WorkerError,
)
from gymcore.spaces.batched_values import create_empty_array
from gymcore.utils.overrides import refuse_overrides
from gymcore.vector import arguments, layout
from gymcore.vector.block import SNAPSHOT_KIND
from gymcore.vector.distributed.supervisor import PendingCall, Supervisor
from gymcore.vector.status import BatchStatus
from gymcore.vector.vector_env import ADD_INFO, AutoresetMode, Backend

#: Until its results have been delivered, a call counts as failed, for this reason.
INTERRUPTED = "it was interrupted"


class AsyncState(Enum):
    """The call that has been begun and not yet waited for."""

    DEFAULT = "default"
    WAITING_RESET = "reset"
    WAITING_STEP = "step"
    WAITING_CALL = "call"


# Looking up a member of an enum is slow enough to show in a light step.
IDLE, STEPPING = AsyncState.DEFAULT, AsyncState.WAITING_STEP
_Method = TypeVar("_Method", bound=Callable[..., Any])


def reports_closing(method: _Method) -> _Method:
    """Have a call say so if it fails because a thread or a signal handler has closed the batch."""

    @functools.wraps(method)
    def call(self: "WorkerVectorEnv[Any, Any]", /, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except Exception as error:
            self._raise_if_closed(error)
            raise

    return cast(_Method, call)


class WorkerVectorEnv(Backend[ObsType, ActType]):
    """Starts and closes the workers. Subclasses add the calls."""

    snapshot_keys = []
    _snapshot_kind = SNAPSHOT_KIND
    autoreset_mode: AutoresetMode
    #: The call that has been begun, if `_state` says that there is one.
    _pending: PendingCall

    def _start(self, supervisor: Supervisor, observation_mode: Any) -> None:
        """Start the workers, or close them and raise."""
        self._supervisor, self._recovery, self._state = supervisor, supervisor.recovery, IDLE
        self.num_workers = len(supervisor.shares)
        # This runs when the batch is collected, and at exit before multiprocessing ends its
        # processes, or waits for ever on one that is no daemon.
        self._finalizer = Finalize(self, supervisor.end_workers, (None,), exitpriority=10)
        try:
            self._refuse_unused_overrides()
            self._descriptions = descriptions = supervisor.start()
            self._observation_mode = observation_mode
            alike = _with_common_spaces(descriptions, observation_mode)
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
        refuse_overrides(self, WorkerVectorEnv, *names, advice=advice)

    @property
    def restarts(self) -> int:
        """How many workers have been replaced."""
        return self._recovery.restarts

    def _assert_is_running(self) -> None:
        if self.closed:
            raise ClosedEnvironmentError(f"{self} has been closed")

    def _raise_if_closed(self, error: Exception) -> None:
        if self._supervisor.is_closed and not isinstance(error, ClosedEnvironmentError):
            raise ClosedEnvironmentError(f"{self} has been closed") from error

    def _check_state(self, call: str, state: AsyncState = IDLE) -> None:
        """Raise unless the batch works, and is idle or waits for the call that `state` names."""
        self._assert_is_running()
        if hasattr(self, "_poll_pipe_envs") or hasattr(self, "_raise_if_errors"):
            self._refuse_unused_overrides()
        if (error := self._supervisor.fatal_error) is not None:
            raise WorkerError(f"this batch can only be closed, because {error}") from error
        if self._supervisor.owner != os.getpid():
            raise WorkerError("a batch's workers answer only the process that made it, not a fork")
        if self._state is not state:
            if state is not IDLE:
                raise NoAsyncCallError(f"{call}_wait() needs a {call}_async() first", call)
            pending = self._state.value
            raise AlreadyPendingCallError(f"{call} cannot begin before {pending}_wait()", pending)

    def _do_or_require_reset(self, work: Callable[..., Any], *args: Any) -> Any:
        """Do `work`. If that stops half-way, the batch needs a reset."""
        self._status.failure = INTERRUPTED
        try:
            result = work(*args)
        except BaseException as error:
            self._status.note_failure(error)
            raise
        self._status.failure = None
        return result

    def _indices_of(self, mask: Array | None) -> list[int]:
        return list(range(self.num_envs) if mask is None else np.flatnonzero(mask).tolist())

    def _merges_infos(self) -> bool:
        """Tell whether infos may be merged all at once, as nobody has overridden `_add_info`."""
        return getattr(self._add_info, "__func__", None) is ADD_INFO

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
        state, self._state = self._state, IDLE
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


def _with_common_spaces(
    descriptions: list[layout.EnvDescription], observation_mode: Any
) -> list[layout.EnvDescription]:
    """Give all envs the first one's spaces, which leaves comparing them to `_check_spaces`."""
    first = descriptions[0]
    common: dict[str, Any] = {"action_space": first.action_space}
    if observation_mode != "different":
        common["observation_space"] = first.observation_space
    return [each._replace(**common) for each in descriptions]
