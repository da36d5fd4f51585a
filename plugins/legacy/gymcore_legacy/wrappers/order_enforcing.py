"""Refusing a step before the first reset."""

from typing import Any

from gymcore import wrappers
from gymcore_legacy.core import Wrapper


class OrderEnforcing(wrappers.OrderEnforcing[Any, Any], Wrapper):
    """Raises `ResetNeeded` for a `step`, or a `render`, before the first `reset`."""

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env with just the arguments given, after which it may be stepped."""
        result = self.env.reset(**kwargs)
        self._has_reset = True
        return result

    def render(self, *args: Any, **kwargs: Any) -> Any:
        """Render the env, if it has been reset."""
        if self.has_reset or self._disable_render_order_enforcing:
            return self.env.render(*args, **kwargs)
        return super().render()
