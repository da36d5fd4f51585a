"""The kinds of value that a snapshot holds as they are, or leaves alone."""

import dataclasses
import datetime
import decimal
import fractions
import pathlib
import sys
import types
from enum import Enum
from typing import Any

import numpy as np

from gymcore._attributes import cached_by_class
from gymcore.snapshots.record import Snapshot

#: What stands in a snapshot for a value that is no leaf. Its first entry says what that is.
Node = list[Any]
PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, type(pathlib.Path()))
#: Values of these types never change, so a snapshot shares them.
LEAVES = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, Snapshot, *PATHS}
    | {datetime.date, datetime.timedelta, decimal.Decimal, fractions.Fraction}
    | {np.dtype(code).type for code in np.typecodes["All"] if code not in "OV"}
)

_WINDOW_PACKAGES = ("glfw", "matplotlib", "mpl_toolkits", "pyglet", "tkinter", "_tkinter")
_WINDOW_MODULES = ("gymcore.utils.window", "gymcore.utils.video", "mujoco.viewer")
_PYGAME_WINDOWS = ("Surface", "Clock", "Font", "Window")


@cached_by_class
def is_window_type(kind: type) -> bool:
    """Tell whether the class is for showing or recording an env."""
    for base in kind.__mro__:
        package = (base.__module__ or "").partition(".")[0]
        if package in _WINDOW_PACKAGES or base.__module__ in _WINDOW_MODULES:
            return True
        if package == "pygame" and base.__name__ in _PYGAME_WINDOWS:
            return True
    return False


def is_window(value: Any, depth: int = 3) -> bool:
    """Tell whether the value is a window or the like, or a container of nothing else."""
    kind: Any = type(value)
    if kind is dict or kind is list or kind is tuple:
        parts = value.values() if kind is dict else value
        return bool(depth and value) and all(is_window(part, depth - 1) for part in parts)
    return is_window_type(kind)


def is_code_type(kind: type) -> bool:
    """Tell whether the class's instances are configuration: callables, modules and loggers."""
    if has_pair(kind) or dataclasses.is_dataclass(kind) or issubclass(kind, Enum):
        return False
    is_callable = any("__call__" in vars(base) for base in kind.__mro__)
    return is_callable or issubclass(kind, types.ModuleType) or kind.__module__ == "logging"


def has_pair(kind: type) -> bool:
    """Tell whether the class gives and takes its own state."""
    return hasattr(kind, "get_snapshot_state") and hasattr(kind, "set_snapshot_state")


@cached_by_class
def name_of(kind: type) -> str:
    """Return the name under which a snapshot knows a class."""
    module = "__main__" if kind.__module__ == "__mp_main__" else kind.__module__
    return f"{module}:{kind.__qualname__}"


def imported_class(name: str) -> Any:
    """Return what `name_of` named, if it is loaded. Not even a module's `__getattr__` runs."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        is_scope = isinstance(found, type | types.ModuleType)
        found = vars(found).get(part) if is_scope else None
    return found if isinstance(found, type) else None
