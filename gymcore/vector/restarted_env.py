"""The replacement of an env that was lost with its worker."""

from typing import Any

from gymcore.core import Env, StepResult, Wrapper
from gymcore.vector.rewards import NO_REWARD


class RestartedEnv(Wrapper):
    """A new env in the place of a lost one. It reports the lost episode as truncated.

    The usual autoreset then starts its first episode, from `seed` unless it is given another.
    """

    snapshot_transparent = True  # the block saves the seed

    def __init__(self, env: Env, last_observation: Any, seed: int) -> None:
        super().__init__(env)
        self._last_observation = last_observation
        self.first_seed: int | None = seed

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env."""
        result = self.env.reset(seed=self.first_seed if seed is None else seed, options=options)
        self.first_seed = None
        return result

    def step(self, action: Any) -> StepResult[Any]:
        """Step the env, or before its first reset end the lost episode."""
        if self.first_seed is None:
            return self.env.step(action)
        return self._last_observation, NO_REWARD, False, True, {}

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set `name` on the env, where snapshots see it and it outlasts this wrapper."""
        return self.env.set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        """Render the env. Before its first reset, that shows how its first episode will begin."""
        if self.first_seed is not None:
            self.env.reset(seed=self.first_seed)
        return self.env.render()
