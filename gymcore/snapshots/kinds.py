"""The kinds of value that a snapshot holds as they are, or leaves alone."""

import copyreg
import dataclasses
import datetime
import decimal
import fractions
import functools
import io
import random
import struct
import sys
import types
import weakref
from enum import Enum
from typing import Any

import numpy as np

from gymcore._internal.attributes import cached_by_class, defining_module
from gymcore.snapshots.codec import PATHS
from gymcore.snapshots.record import Snapshot
from gymcore.spaces import Space

#: What stands in a snapshot for a value that is no leaf. Its first entry says what that is.
Node = list[Any]
#: Values of these types never change, so a snapshot shares them.
LEAVES = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, Snapshot, *PATHS}
    | {datetime.date, datetime.timedelta, decimal.Decimal, fractions.Fraction}
    | {np.dtype(code).type for code in np.typecodes["All"] if code not in "OV"}
)

METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)

# What becomes of an object of no known kind depends on where it is.
#: In an env's attributes, it is refused.
STRICT = None
#: In a callable that the env made, it is saved, or has a checksum, or is refused.
CHECKED = "checked"
#: In an argument or a closure, it is saved if it can be, and is otherwise the target's own.
CONFIGURATION = "configuration"
#: In the backup of an env that has no snapshot, it is left alone.
IGNORED = "ignored"

_RESOURCE_PACKAGES = frozenset(
    {"asyncio", "concurrent", "mmap", "multiprocessing", "queue", "socket", "sqlite3", "subprocess"}
    | {"_multiprocessing", "_queue", "_socket", "tempfile"}
)
# Their wrappers of functions hold only compiled code and caches.
_COMPILER_PACKAGES = frozenset({"functools", "jax", "jaxlib", "numba", "numpy"})
_PICKLING_METHODS = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__del__")
_POINTER_BYTES = struct.calcsize("P")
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
    if has_snapshot_methods(kind) or dataclasses.is_dataclass(kind) or issubclass(kind, Enum):
        return False
    is_callable = any("__call__" in vars(base) for base in kind.__mro__)
    return is_callable or issubclass(kind, types.ModuleType) or kind.__module__ == "logging"


def _package_of(thing: Any) -> str:
    return str(defining_module(thing)).partition(".")[0]


def is_ours(thing: Any) -> bool:
    """Tell whether a class or a function is gymcore's, whose closures and helpers never change."""
    return _package_of(thing) == "gymcore"


@cached_by_class
def is_resource_type(kind: type) -> bool:
    """Tell whether the class is for a file, a connection, a thread, a queue or a library."""
    names = {(_package_of(base), base.__name__) for base in kind.__mro__}
    is_listed = any(package in _RESOURCE_PACKAGES for package, _ in names)
    is_listed |= not names.isdisjoint({("threading", "Thread"), ("ctypes", "CDLL")})
    return is_listed or issubclass(kind, io.IOBase)


def is_shared_service(value: Any) -> bool:
    """Tell whether the value belongs to the process, like a lock, a logger or `np.random`."""
    if value is np.random.random.__self__ or value is random.random.__self__:  # type: ignore[attr-defined]
        return True
    kind = type(value)
    is_listed = _package_of(kind) in ("_thread", "threading", "logging") or is_window_type(kind)
    return is_listed or (is_resource_type(kind) and not isinstance(value, io.IOBase))


@cached_by_class
def _is_our_helper(kind: type) -> bool:
    """Those of gymcore's classes that have state say what it is, or are spaces or dataclasses."""
    has_state = (
        has_snapshot_methods(kind) or issubclass(kind, Space) or dataclasses.is_dataclass(kind)
    )
    return is_ours(kind) and not has_state


def is_stateless(value: Any) -> bool:
    """Tell whether the value is code that holds no data, or only data that is global."""
    kind = type(value)
    if kind is types.FunctionType:
        has_data = value.__closure__ or value.__defaults__ or value.__kwdefaults__ or vars(value)
        name = f"{value.__module__}:{value.__qualname__}"
        return not has_data or is_ours(value) or _imported(name) is value
    if isinstance(value, METHODS):
        owner = value.__self__
        if _is_our_helper(type(owner)):
            return True
        return owner is None or is_stateless(owner) or is_shared_service(owner)
    if isinstance(value, type | types.ModuleType | np.ufunc | weakref.ref):
        return True
    if kind.__module__ == "logging":
        return True
    if kind is functools.partial:
        arguments = map(type, (*value.args, *value.keywords.values()))
        return is_ours(value.func) and is_stateless(value.func) and LEAVES.issuperset(arguments)
    is_native = _package_of(kind) in _COMPILER_PACKAGES or not has_only_attributes(kind)
    is_function = callable(value) and is_native
    return is_function and (hasattr(value, "__qualname__") or kind is np.vectorize)


@cached_by_class
def has_only_attributes(kind: type) -> bool:
    """Tell whether the class's instances have no room for anything but their attributes."""
    members = [
        each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).values()
    ]
    pointers = sum(isinstance(each, types.MemberDescriptorType) for each in members)
    pointers += (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    is_small = kind.__basicsize__ <= object.__basicsize__ + pointers * _POINTER_BYTES
    return is_small and not kind.__itemsize__ and kind.__module__ != "builtins"


@cached_by_class
def is_plain_class(kind: type) -> bool:
    """Tell whether a copy of an instance's attributes is a copy of the instance."""
    is_special = any(name in vars(base) for base in kind.__mro__[:-1] for name in _PICKLING_METHODS)
    return has_only_attributes(kind) and not is_special and _package_of(kind) != "threading"


def are_same_constants(saved: dict[str, Any], live: dict[str, Any]) -> bool:
    """Tell whether the saved fields are all leaves, and are those of a live object."""
    return saved.keys() == live.keys() and all(
        type(value) in LEAVES
        and type(live[name]) is type(value)
        and repr(live[name]) == repr(value)
        for name, value in saved.items()
    )


def has_snapshot_methods(kind: type) -> bool:
    """Tell whether the class gives and takes its own state."""
    return hasattr(kind, "get_snapshot_state") and hasattr(kind, "set_snapshot_state")


def only_read_by(layer: Any) -> list[Any]:
    """Return the helpers that a layer says it does not change at present."""
    return list(layer._frozen_helpers()) if hasattr(type(layer), "_frozen_helpers") else []


def borrowed_by(layer: Any, saved: dict[str, Any]) -> list[Any]:
    """Return the helpers that a layer says it must not overwrite with the state `saved`."""
    return list(layer._borrowed_helpers(saved)) if hasattr(type(layer), "_borrowed_helpers") else []


@cached_by_class
def name_of(kind: type) -> str:
    """Return the name under which a snapshot knows a class."""
    module = "__main__" if kind.__module__ == "__mp_main__" else defining_module(kind)
    return f"{module}:{kind.__qualname__}"


def has_fixed_name(kind: type) -> bool:
    """Tell whether the class is `pickled_as` a name, and so is free to move between releases."""
    return is_ours(copyreg.dispatch_table.get(kind))


def imported_class(name: str) -> Any:
    """Return what `name_of` named, if it is loaded. Not even a module's `__getattr__` runs."""
    found = _imported(name)
    return found if isinstance(found, type) else None


def _imported(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        is_scope = isinstance(found, type | types.ModuleType)
        found = vars(found).get(part) if is_scope else None
    return found
