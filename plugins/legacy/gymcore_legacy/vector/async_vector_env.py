"""An old batch whose envs run in worker processes."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import gymcore
from gymcore.spaces import Space
from gymcore.vector.async_vector_env import AsyncState
from gymcore_legacy.vector.adapter import AdaptedBatch, adapted

__all__ = ["AsyncState", "AsyncVectorEnv"]

_CLOSE_SECONDS = 60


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
        self.env_fns, self.shared_memory, self.copy = list(env_fns), shared_memory, copy
        options = shared_memory, copy, context, daemon, worker
        batch: Any = gymcore.vector.AsyncVectorEnv(
            adapted(self.env_fns), *options, autoreset_mode="SameStep"
        )
        found = deepcopy(batch.single_observation_space)
        super().__init__(batch, found, observation_space, action_space)

    @property
    def processes(self) -> list[Any]:
        """The workers' processes, in the order of their envs."""
        return list(self._batch.processes)

    def reset_async(self, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        """Begin a reset."""
        self._batch.reset_async(seed, options)

    def reset_wait(  # type: ignore[override]
        self, timeout: float | None = None, seed: Any = None, options: Any = None
    ) -> Any:
        """Return the results of `reset_async`, which has had the seed and the options."""
        return self._results(self._batch.reset_wait(timeout))

    def step_async(self, actions: Any) -> None:
        """Begin a step."""
        self._batch.step_async(actions)

    def step_wait(self, timeout: float | None = None) -> Any:  # type: ignore[override]
        """Return the results of `step_async`."""
        return self._results(self._batch.step_wait(timeout))

    def call_async(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Begin calling a method of each env, or reading an attribute."""
        self._batch.call_async(name, *args, **kwargs)

    def call_wait(self, timeout: float | None = None) -> Any:  # type: ignore[override]
        """Return the results of `call_async`."""
        return self._batch.call_wait(timeout)

    def close_extras(self, timeout: float | None = None, terminate: bool = False) -> None:  # type: ignore[override]
        """Wait for the envs to close, for at most `timeout`, or with `terminate` not at all."""
        # The core's default is two seconds, which can be too short for an env to save its video.
        seconds = _CLOSE_SECONDS if timeout is None else timeout
        self._batch.close(timeout=seconds, terminate=terminate)
