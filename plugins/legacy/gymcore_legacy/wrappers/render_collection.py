"""Collecting an episode's frames."""

import copy
from typing import Any

from gymcore import wrappers
from gymcore_legacy.core import Wrapper


class RenderCollection(wrappers.RenderCollection[Any, Any], Wrapper):
    """Renders after each reset and step, and makes `render` return the list of those frames."""

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env with just the arguments given, and collect its frame."""
        result = self.env.reset(**kwargs)
        earlier = [] if self.reset_clean else self.frame_list
        self.frame_list = [*earlier, copy.copy(self.env.render())]
        return result
