"""Checking an env's first results."""

from typing import Any

from gymcore import wrappers
from gymcore.utils import passive_env_checker as checks
from gymcore_legacy.core import Wrapper


class PassiveEnvChecker(wrappers.PassiveEnvChecker[Any, Any], Wrapper):
    """Checks the env's spaces, and the results of its first calls. After that it only forwards."""

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env with just the arguments given, and check the first result."""
        if self.checked_reset:
            return self.env.reset(**kwargs)
        self.checked_reset = True
        return checks.env_reset_passive_checker(self.env, **kwargs)

    def step(self, action: Any) -> Any:
        """Step the env, and check the first result. An env may reuse its arrays."""
        if self.checked_step:
            return self.env.step(action)
        self.checked_step = True
        return checks.env_step_passive_checker(self.env, action)

    def render(self, *args: Any, **kwargs: Any) -> Any:
        """Render the env, and check the first frame of a mode that it lists."""
        is_listed = self.render_mode in (self.metadata.get("render_modes") or ())
        if is_listed and not (args or kwargs):
            return super().render()
        return self.env.render(*args, **kwargs)
