"""An OpenGL context, from the backend that `MUJOCO_GL` names or the first that works."""

import atexit
import importlib
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from gymcore.error import DependencyNotInstalled, Error

_BACKENDS = {"egl": "egl", "osmesa": "osmesa", "cgl": "cgl"} | dict.fromkeys(
    ("glfw", "glx", "wgl"), "glfw"
)
_SWITCHED_OFF = ("disable", "disabled", "off", "false", "0")
_ADVICE = (
    "With no display, install EGL (on Debian or Ubuntu: apt install libegl1 libegl-mesa0 libgl1 "
    "libgl1-mesa-dri libopengl0) and set MUJOCO_GL=egl, or install libosmesa6 and set "
    "MUJOCO_GL=osmesa"
)


class Context:
    """One context for all viewers, which share its shaders. It goes with the last of them."""

    def __init__(self, backend: str) -> None:
        self._backend, self._native, self._process = backend, _open(backend), os.getpid()
        self._lock, self._is_current = threading.RLock(), False
        self._is_closed = False
        # Before the engine's own handler shuts the driver down. Later, older releases would fail.
        atexit.register(_close_at_exit, weakref.ref(self))

    @contextmanager
    def current(self) -> Iterator[None]:
        """Lend the context to this thread, and then give it up so that any other may draw."""
        _refuse_after_fork()
        with self._lock:
            if self._is_current:  # a viewer is being collected while another draws
                yield
                return
            with _as_current(self._native, self._backend):
                if self._backend == "cgl":
                    # The engine takes macOS's lock and never releases it. Ours is enough.
                    sys.modules["mujoco.cgl"].cgl.CGLUnlockContext(self._native._context)
                try:
                    self._is_current = True
                    yield
                finally:
                    self._is_current = False

    def free(self, resources: Any) -> None:
        """Free an `MjrContext`, which by itself would use whichever context was current."""
        if os.getpid() != self._process:
            _inherited.append((self, resources))
        elif not self._is_closed:
            with self.current():
                resources.free()

    def close(self) -> None:
        """Free the context, and with it the resources of all viewers."""
        if os.getpid() == self._process:
            self._is_closed = True
            self._native.free()


def _close_at_exit(reference: "weakref.ref[Context]") -> None:
    if (context := reference()) is not None:
        context.close()


@contextmanager
def _as_current(native: Any, backend: str) -> Iterator[None]:
    """Make one of the engine's contexts current, and then put back the one that was."""
    if hasattr(native, "as_current"):
        with native.as_current():
            yield
        return
    put_back = _remember_current(backend)  # older releases can only make a context current
    native.make_current()
    try:
        yield
    finally:
        put_back()


def _remember_current(backend: str) -> Callable[[], object]:
    module = sys.modules[f"mujoco.{backend}"]
    if backend == "glfw":
        return partial(module.glfw.make_context_current, module.glfw.get_current_context())
    if backend == "egl":
        egl = module.EGL
        surfaces = map(egl.eglGetCurrentSurface, (egl.EGL_DRAW, egl.EGL_READ))
        display = egl.eglGetCurrentDisplay() or module.EGL_DISPLAY
        return partial(egl.eglMakeCurrent, display, *surfaces, egl.eglGetCurrentContext())
    # These two cannot tell what was current. The engine's own renderer sets it for each frame.
    if backend == "osmesa":
        return partial(module.osmesa.OSMesaMakeCurrent, None, None, module.GL.GL_FLOAT, 0, 0)
    return partial(module.cgl.CGLSetCurrentContext, None)


_open_contexts: "weakref.WeakValueDictionary[str, Context]" = weakref.WeakValueDictionary()
#: The process in which the driver was started, if it has been.
_driver_process: int | None = None
#: What a forked child found open, and must not free.
_inherited: list[Any] = []


def _refuse_after_fork() -> None:
    # The driver's threads stay behind in the parent, so using it would hang.
    if _driver_process not in (None, os.getpid()):
        raise Error(
            "OpenGL cannot be used in a process that was forked after its parent had rendered. "
            'Start the workers before the first frame, or with vector_kwargs={"context": "spawn"}'
        )


def shared_context() -> Context:
    """Return the context, or raise `DependencyNotInstalled` with each backend's error."""
    global _driver_process
    _refuse_after_fork()
    failures = []
    for backend in _candidates():
        was_unbound = "PYOPENGL_PLATFORM" not in os.environ
        try:
            context = _open_contexts.get(backend) or Context(backend)
        except Exception as error:  # each driver fails in a way of its own
            failures.append(f"{backend}: {error}")
            if was_unbound and os.environ.pop("PYOPENGL_PLATFORM", ""):
                _forget_pyopengl(backend)
        else:
            _open_contexts[backend], _driver_process = context, os.getpid()
            return context
    raise DependencyNotInstalled(f"OpenGL cannot be started ({'; '.join(failures)}). {_ADVICE}")


def _candidates() -> list[str]:
    wanted = os.environ.get("MUJOCO_GL", "").strip().lower()
    if wanted in _SWITCHED_OFF:
        raise DependencyNotInstalled(f"MUJOCO_GL={wanted} turns rendering off: unset it")
    if wanted in _BACKENDS:
        return [_BACKENDS[wanted]]
    if sys.platform != "linux":
        return ["cgl", "glfw"] if sys.platform == "darwin" else ["glfw"]
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return ["glfw", "egl", "osmesa"] if has_display else ["egl", "osmesa"]


def _open(backend: str) -> Any:
    module = importlib.import_module(f"mujoco.{backend}")
    with warnings.catch_warnings(record=True) as messages:
        warnings.simplefilter("always")
        context = module.GLContext(64, 64)  # viewers draw into buffers of their own
    if backend == "glfw" and not context._context:  # GLFW only warns that it has no window
        raise OSError(messages[0].message if messages else "it cannot open a window")
    return context


def _forget_pyopengl(backend: str) -> None:
    """Undo a failed import. PyOpenGL binds to one platform, which would fail the next backend."""
    for name in list(sys.modules):
        if f"{name}.".startswith(("OpenGL.", f"mujoco.{backend}.")):
            del sys.modules[name]
