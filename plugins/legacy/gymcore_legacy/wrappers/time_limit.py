"""Episodes of a limited length."""

from typing import Any

from gymcore import wrappers
from gymcore_legacy._checks import step_limit
from gymcore_legacy.core import Wrapper


class TimeLimit(wrappers.TimeLimit[Any, Any], Wrapper):
    """Truncates each episode after `max_episode_steps` steps, which by default is the spec's."""

    def __init__(self, env: Any, max_episode_steps: float | None = None) -> None:
        if max_episode_steps is None:
            max_episode_steps = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        super().__init__(env, step_limit(max_episode_steps))

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env with just the arguments given, and start counting again."""
        result = self.env.reset(**kwargs)
        self._elapsed_steps = 0
        return result
