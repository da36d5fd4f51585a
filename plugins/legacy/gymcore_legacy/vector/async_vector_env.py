"""An old batch whose envs run in worker processes."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import gymcore
from gymcore.error import ClosedEnvironmentError
from gymcore.spaces import Space
from gymcore.utils.overrides import refuse_assignments, refuse_overrides
from gymcore.vector.async_vector_env import AsyncState
from gymcore_legacy.vector.adapter import AdaptedBatch, adapted

__all__ = ["AsyncState", "AsyncVectorEnv"]

_ADVICE = "the workers here have another protocol, so wrap the envs or the batch instead"

refuse_assignments(
    __name__,
    *("_worker", "_worker_shared_memory", "concatenate", "create_empty_array", "iterate"),
    *("create_shared_memory", "read_from_shared_memory", "write_to_shared_memory"),
    advice=_ADVICE,
)


class AsyncVectorEnv(AdaptedBatch):
    """Envs, each built by a function in `env_fns` and stepped by a process of its own.

    The spaces, if given, must equal the envs'. The other arguments are those of the core's.
    """

    def __init__(
        self,
        env_fns: Iterable[Callable[[], Any]],
        observation_space: Space | None = None,
        action_space: Space | None = None,
        shared_memory: bool = True,
        copy: bool = True,
        context: str | None = None,
        daemon: bool = True,
        worker: None = None,
    ) -> None:
        self._refuse_overrides()
        self.env_fns, self.shared_memory, self.copy = list(env_fns), shared_memory, copy
        options = shared_memory, copy, context, daemon, worker
        batch: Any = gymcore.vector.AsyncVectorEnv(
            adapted(self.env_fns), *options, autoreset_mode="SameStep"
        )
        found = deepcopy(batch.single_observation_space)
        super().__init__(batch, found, observation_space, action_space)

    def _refuse_overrides(self) -> None:
        refuse_overrides(self, AsyncVectorEnv, "_poll", "_raise_if_errors", advice=_ADVICE)

    def _assert_is_running(self) -> None:
        if self.closed:
            raise ClosedEnvironmentError(f"{self} has been closed")

    def _running(self) -> Any:
        """Return the core's batch, after the checks that come before each call."""
        self._refuse_overrides()
        self._assert_is_running()
        return self._batch

    @property
    def processes(self) -> list[Any]:
        """The workers' processes, in the order of their envs."""
        return list(self._batch.processes)

    def reset_async(self, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset."""
        self._running().reset_async(seed, options)

    def reset_wait(  # type: ignore[override]
        self, timeout: float | None = None, seed: Any = None, options: Any = None
    ) -> Any:
        """Return the results of `reset_async`, which has had the seed and the options."""
        return self._results(self._running().reset_wait(timeout))

    def step_async(self, actions: Any) -> None:
        """Begin a step."""
        self._running().step_async(actions)

    def step_wait(self, timeout: float | None = None) -> Any:  # type: ignore[override]
        """Return the results of `step_async`."""
        return self._results(self._running().step_wait(timeout))

    def call_async(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Begin calling a method of each env, or reading an attribute."""
        self._running().call_async(name, *args, **kwargs)

    def call_wait(self, timeout: float | None = None) -> Any:  # type: ignore[override]
        """Return the results of `call_async`."""
        return self._running().call_wait(timeout)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute on each env's outermost wrapper. A list gives each its own value."""
        self._running().set_attr(name, values)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Wait for the envs to close, for at most `timeout`, or with `terminate` not at all."""
        self._batch.close(timeout=timeout, terminate=terminate)
