"""The render modes of an env that can draw itself."""

from typing import ClassVar

import numpy as np

from gymcore import logger
from gymcore._internal.checks import require_choice
from gymcore._internal.old_api import refusing_mode
from gymcore.core import ActType, Env, ObsType, RenderFrame
from gymcore.error import UnsupportedMode
from gymcore.utils.window import Window


class RenderableEnv(Env[ObsType, ActType]):
    """An env that implements `draw`, and gets `render`, a window for `"human"` mode and `close`.

    In `"human"` mode, a subclass calls `render` at the end of its `reset` and `step`.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.

    Raises:
        UnsupportedMode: The env has no such mode.
    """

    snapshot_skips: ClassVar[tuple[str, ...]] = ("_window",)
    _window: Window | None = None

    def __init__(self, render_mode: str | None = None) -> None:
        modes = [None, *self.metadata.get("render_modes", ())]
        self.render_mode = require_choice("render_mode", render_mode, modes, error=UnsupportedMode)

    def draw(self, mode: str) -> RenderFrame:
        """Return a frame of the present state.

        Args:
            mode: The render mode. In `"human"` mode, this is `"rgb_array"`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define draw()")

    def _draw_rgb_array(self) -> RenderFrame:
        # A notebook looks for this name, since another env's `draw` might draw a card.
        return self.draw("rgb_array")

    @refusing_mode
    def render(self) -> RenderFrame | None:
        """Return the result of `draw`, or in `"human"` mode show it in a window."""
        if self.render_mode is None:
            logger.warn('render() draws nothing without a mode: pass render_mode="rgb_array"')
            return None
        if self.render_mode != "human":
            return self.draw(self.render_mode)
        frame = np.asarray(self.draw("rgb_array"))
        if self._window is None:
            self._window = Window(type(self).__name__ if self.spec is None else self.spec.id)
        self._window.show(frame, self.metadata.get("render_fps", 30))
        return None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
