"""A desktop window for `render_mode="human"`."""

import weakref
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.error import DependencyNotInstalled
from gymcore.utils.extras import require
from gymcore.utils.pickling import pickled_as

_open: "weakref.WeakSet[_Handle]" = weakref.WeakSet()
# pygame would free these again as they are collected, and another window may have their memory.
_freed: list[Any] = []


class _Handle:
    """A pygame window, which anyone's `pygame.display.quit()` frees without telling it."""

    def __init__(self, pygame: Any, title: str, size: tuple[int, ...]) -> None:
        self.window: Any = None
        if not hasattr(pygame, "Window"):
            raise DependencyNotInstalled(
                f"a window needs pygame-ce 2.5.2 or later, found pygame {pygame.__version__}. "
                "The two overwrite each other's files, so remove both first: "
                "pip uninstall pygame pygame-ce, then pip install pygame-ce"
            )
        for other in list(_open):  # before the new window can be mistaken for one of them
            other.is_alive()
        pygame.display.init()
        self._pygame, self.clock = pygame, pygame.time.Clock()
        self.window = pygame.Window(title, size)
        self._identity = self.window.id, self.window.title
        _open.add(self)

    def is_alive(self) -> bool:
        if self.window is None:
            return False
        try:
            is_running = self._pygame.display.get_init()
            if is_running and (self.window.id, self.window.title) == self._identity:
                return True
        except self._pygame.error:
            pass
        _freed.append(self.window)
        self.window = None
        return False

    def close(self) -> None:
        if self.is_alive():
            self.window.destroy()
        self.window = None

    __del__ = close


@pickled_as("gymcore.utils.window:Window")
class Window:
    """Shows frames at a steady rate. It opens at the first frame, and a copy starts closed.

    Each instance is a window of its own, so closing one env leaves the others on screen. One
    that `pygame.display.quit()` has closed opens again at the next frame.

    Args:
        title: The text of its title bar.
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self._handle: _Handle | None = None

    def show(self, frame: Array, fps: float, size: tuple[int, ...] | None = None) -> None:
        """Display a frame, no sooner than the frame rate allows.

        Args:
            frame: An RGB array of shape (height, width, 3).
            fps: The most frames per second.
            size: The window's width and height, which the frame is scaled to fit. By default it is
                the frame's.

        Raises:
            DependencyNotInstalled: The extra `gymcore[render]` is missing.
        """
        pygame = require("pygame", "render")
        own_size = frame.shape[1::-1]
        size = own_size if size is None else tuple(size)
        if self._handle is None or not self._handle.is_alive():
            self._handle = _Handle(pygame, self.title, size)
        window = self._handle.window
        if window.size != size:
            window.size = size
        picture = pygame.image.frombuffer(np.ascontiguousarray(frame, np.uint8), own_size, "RGB")
        screen = window.get_surface()
        area = picture.get_rect().fit(screen.get_rect())
        screen.blit(
            picture if size == own_size else pygame.transform.smoothscale(picture, area.size), area
        )
        pygame.event.pump()
        self._handle.clock.tick(fps)
        window.flip()

    def close(self) -> None:
        """Take the window off the screen. The next frame opens it again."""
        handle, self._handle = self._handle, None
        if handle is not None:
            handle.close()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.title,)
