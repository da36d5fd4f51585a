"""An old batch that steps its envs one after another, in this process."""

from collections.abc import Callable, Iterable
from typing import Any

import gymcore
from gymcore.error import NoAsyncCallError
from gymcore.spaces import Space
from gymcore.utils.overrides import refuse_assignments
from gymcore_legacy.vector.adapter import AdaptedBatch, adapted

__all__ = ["SyncVectorEnv"]

refuse_assignments(
    __name__,
    *("concatenate", "create_empty_array", "iterate"),
    advice="register your space with the function of that name in gymnasium.vector.utils",
)


class SyncVectorEnv(AdaptedBatch):
    """Envs, each built by a function in `env_fns`, stepped in a loop. They are in `envs`.

    The spaces, if given, must equal the envs'. With `copy=False`, each call writes its
    observations into the same arrays.
    """

    def __init__(
        self,
        env_fns: Iterable[Callable[[], Any]],
        observation_space: Space | None = None,
        action_space: Space | None = None,
        copy: bool = True,
    ) -> None:
        self.env_fns, self.copy = list(env_fns), copy
        batch: Any = gymcore.vector.SyncVectorEnv(
            adapted(self.env_fns), copy, autoreset_mode="SameStep"
        )
        self.envs: list[Any] = [adapter.env for adapter in batch.envs]
        self._pending: list[Any] = []
        super().__init__(batch, self.envs[0].observation_space, observation_space, action_space)

    def _current(self) -> Any:
        """Return the core's batch, with any env that a script has put into `envs` since."""
        for adapter, env in zip(self._batch.envs, self.envs, strict=True):
            adapter.env = env
        return self._batch

    def reset_wait(self, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Reset each env in turn."""
        return self._results(self._current().reset(seed=seed, options=options))

    def step_async(self, actions: Any) -> None:
        """Keep the actions for `step_wait`."""
        self._pending = [actions]

    def step_wait(self) -> Any:  # type: ignore[override]
        """Step each env in turn."""
        if not self._pending:
            raise NoAsyncCallError("step_wait() needs a step_async() first", "step")
        return self._results(self._current().step(self._pending.pop()))

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of each env and return the results, or return an attribute of each."""
        return self._current().call(name, *args, **kwargs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute on each env's outermost wrapper. A list gives each its own value."""
        self._current().set_attr(name, values)

    def close_extras(self, **kwargs: Any) -> None:
        """Close each env."""
        self._current().close()

    def __del__(self) -> None:
        # Scripts rely on this for what their envs save as they close.
        if not getattr(self, "closed", True):
            self.close()
