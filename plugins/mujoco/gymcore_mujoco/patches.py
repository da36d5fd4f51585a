"""Noticing that a user has patched a robot's classes, or the functions that they call.

A patch is written for one env, so a batch can neither skip it nor run it on stacked arrays. A
changed constant needs no notice, as the batch reads the same global as the single env.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

#: For each of this package's env classes, its attributes and its module's functions as defined.
_originals: dict[type, tuple[dict[str, Any], dict[str, Any]]] = {}
_MISSING = object()


def watch(cls: Class) -> Class:
    """Record a class that has just been defined, and the functions above it in its module."""
    names = _globals_of(cls).items()
    _originals[cls] = dict(vars(cls)), {name: x for name, x in names if inspect.isfunction(x)}
    return cls


def is_watched(cls: type) -> bool:
    """Tell whether `cls` is one of this package's own env classes."""
    return cls in _originals


class PatchFinder:
    """Finds the patches to a class of robot.

    It searches only when something has changed, so that each step can afford to ask.
    """

    def __init__(self, kind: type) -> None:
        self._classes = list(filter(is_watched, kind.__mro__))
        self._attributes = list(map(vars, self._classes))
        called = {(cls.__module__, name) for cls in self._classes for name in _originals[cls][1]}
        self._globals = [vars(sys.modules[module]) for module, _ in called]
        self._names = [name for _, name in called]
        #: The attributes and the functions at the latest search, and its result.
        self._latest: tuple[list[Any], list[Any], str | None] = [], [], None

    def find(self) -> str | None:
        """Name something that has been patched, or return None."""
        functions = list(map(dict.get, self._globals, self._names))
        old_attributes, old_functions, patch = self._latest
        try:
            if self._attributes == old_attributes and functions == old_functions:
                return patch
        except Exception:  # a new value, such as an array, may refuse to be compared
            pass
        attributes = list(map(dict, self._attributes))
        patch = next(filter(None, map(_search, self._classes)), None)
        self._latest = attributes, functions, patch
        return patch


#: Returns the one finder of a class.
finder_for: Callable[[type], PatchFinder] = functools.cache(PatchFinder)


def _search(cls: type) -> str | None:
    attributes, functions = _originals[cls]
    for name in sorted({*attributes, *vars(cls)}):
        value = vars(cls).get(name, _MISSING)
        # Python keeps notes in a class, such as `__slotnames__` once an instance has been copied.
        is_note = name.startswith("__") and name not in attributes and not callable(value)
        if value is not attributes.get(name, _MISSING) and not is_note:
            return f"{cls.__name__}.{name}"
    for name, function in functions.items():
        if _globals_of(cls).get(name) is not function:
            return f"{cls.__module__}.{name}"
    return None


def _globals_of(cls: type) -> dict[str, Any]:
    return vars(sys.modules[cls.__module__])
