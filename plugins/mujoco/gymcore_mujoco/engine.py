"""The `mujoco` package, or an error that says how to get it."""

import importlib
import os
from typing import Any

from gymcore.error import DependencyNotInstalled

_INSTALL = 'pip install --upgrade "mujoco>=3.3,<5"'


def _import_engine() -> Any:
    try:
        engine = importlib.import_module("mujoco")
    except Exception as cause:  # an OpenGL backend that fails to load can raise anything
        advice = _INSTALL
        if not isinstance(cause, ImportError) and (backend := os.environ.get("MUJOCO_GL")):
            advice = f"unset MUJOCO_GL, which is {backend!r}, or set it to a backend that works"
        raise DependencyNotInstalled(f"mujoco cannot be imported ({cause}): {advice}") from cause
    return engine


mujoco: Any = _import_engine()
VERSION = tuple(map(int, mujoco.__version__.split(".")[:2]))
if VERSION < (3, 3):
    raise DependencyNotInstalled(f"mujoco {mujoco.__version__} is too old: {_INSTALL}")
