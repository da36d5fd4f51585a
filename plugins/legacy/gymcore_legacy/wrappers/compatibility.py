"""Envs written for Gym 0.21."""

from typing import Any, Protocol, runtime_checkable

from gymcore.spaces import Space
from gymcore.utils.step_api_compatibility import convert_to_terminated_truncated_step_api
from gymcore_legacy.core import Env, accumulate_info


@runtime_checkable
class LegacyEnv(Protocol):
    """An env of Gym 0.21."""

    action_space: Space
    observation_space: Space

    def seed(self, seed: int | None = None) -> Any:
        """Seed the episodes to come."""

    def reset(self) -> Any:
        """Return just the first observation."""

    def step(self, action: Any) -> Any:
        """Return the observation, the reward, `done` and the info."""

    def render(self, mode: str | None = "human") -> Any:
        """Draw in the given mode."""

    def close(self) -> Any:
        """Release what the env holds."""


class EnvCompatibility(Env):
    """Gives an env of Gym 0.21, which is `self.env`, seeds in `reset` and five results a step."""

    def __init__(self, old_env: LegacyEnv, render_mode: str | None = None) -> None:
        self.env, self.render_mode = old_env, render_mode
        self.action_space, self.observation_space = old_env.action_space, old_env.observation_space
        self.reward_range = getattr(old_env, "reward_range", None)
        for name in ("metadata", "spec"):
            setattr(self, name, getattr(old_env, name, getattr(Env, name)))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Seed and reset the env, which takes no options."""
        if seed is not None:
            self.env.seed(seed)
        return self._shown((self.env.reset(), {}))

    def step(self, action: Any) -> Any:
        """Step the env. `info["TimeLimit.truncated"]` tells the two endings apart."""
        return self._shown(convert_to_terminated_truncated_step_api(self.env.step(action)))

    def accumulate_info(self, earlier: dict[str, Any], later: dict[str, Any]) -> Any:
        """Accumulate two infos as the old env does, if it says how."""
        return accumulate_info(self.env, earlier, later)

    def gymcore_adapted_env(self) -> Any:
        """Return the old env, so that a batch can tell if it is given the same one twice."""
        return self.env

    def _shown(self, result: Any) -> Any:
        if self.render_mode == "human":
            self.render()
        return result

    def render(self) -> Any:
        """Draw in `render_mode`."""
        return self.env.render(mode=self.render_mode)

    def close(self) -> None:
        """Close the env."""
        self.env.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    __str__ = __repr__
