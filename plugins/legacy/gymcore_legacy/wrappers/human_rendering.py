"""A window for an env that renders to arrays."""

from typing import Any

from gymcore import wrappers
from gymcore_legacy.core import Wrapper


class HumanRendering(wrappers.HumanRendering[Any, Any], Wrapper):  # type: ignore[misc, override]
    """Shows the frames of an env that renders to arrays in a window, at its `render_fps`."""
