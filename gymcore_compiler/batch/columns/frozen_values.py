"""Noticing that a value which is compiled into a kernel has changed in Python."""

from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

import numpy as np


class FrozenValues:
    """The globals, closure cells, functions and defaults that a kernel was compiled from."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, Callable[[], Any], Any, Any]] = []

    def add(self, name: str, read: Callable[[], Any]) -> Any:
        """Return `read()`, and remember it under `name`."""
        value = read()
        self._entries.append((name, read, value, _array_contents(value)))
        return value

    def find_change(self) -> str | None:
        """Return the name of a value that is no longer what it was, or None."""
        for name, read, old, contents in self._entries:
            new = read()
            if (new is not old and not _is_equal(new, old)) or (
                contents and _array_contents(new) != contents
            ):
                return name
        return None


def _array_contents(value: Any) -> list[Any]:
    """Return a copy of the arrays in `value`, which can be edited in place."""
    if isinstance(value, tuple):
        return [contents for part in value for contents in _array_contents(part)]
    return [(value.dtype, value.shape, value.tobytes())] if isinstance(value, np.ndarray) else []


def _is_equal(new: Any, old: Any) -> bool:
    if type(new) is not type(old) or callable(old) or isinstance(old, ModuleType | CodeType):
        return False
    if isinstance(old, tuple):
        return len(new) == len(old) and all(
            a is b or _is_equal(a, b) for a, b in zip(new, old, strict=True)
        )
    return isinstance(old, np.ndarray) or repr(new) == repr(old)  # unlike ==, right for NaN and -0
