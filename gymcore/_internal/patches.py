"""Noticing that a wrapper has been patched, which its batch form would not follow."""

import inspect
from types import FunctionType
from typing import Any

from gymcore._internal.attributes import defining_module

#: The methods of each class that has a batch form, and of its bases, when the form was defined.
_originals: dict[type, dict[str, Any]] = {}
#: What a class's `convert_batch` stands for.
_CONVERSIONS = "observation", "action", "reward"


def watch(cls: type) -> None:
    """Record the methods of a class and of its bases."""
    for base in cls.__mro__:
        _originals[base] = _methods(base) if base is cls else _originals.get(base, _methods(base))


def find_patch(thing: Any) -> str | None:
    """Name a method that has been replaced on `thing` or on its classes, or return None."""
    cls = type(thing)
    for base in cls.__mro__:
        if base.__module__ in ("builtins", "typing"):
            continue
        methods = _methods(base)
        originals = _originals.get(base, methods)
        # The core's forms load at first use, so a patch may be older than the record.
        is_core = defining_module(base).startswith("gymcore.")
        for name in sorted(methods.keys() | originals.keys()):
            method = methods.get(name)
            if method is not originals.get(name) or (is_core and not is_core_code(method)):
                return f"{base.__name__}.{name}"
            if name in _CONVERSIONS and base not in _originals and not _is_in_body(method, base):
                return f"{base.__name__}.{name}"
            if name in vars(thing):
                return f"{cls.__name__}.{name}"
    return None


def is_core_code(method: Any) -> bool:
    """Tell whether a function or a method is gymcore's. `functools.wraps` cannot disguise one."""
    function = getattr(method, "__func__", method)
    return type(function) is FunctionType and function.__globals__["__name__"].startswith(
        "gymcore."
    )


def _is_in_body(method: Any, cls: type) -> bool:
    """Tell whether a method was written in the body of `cls`, for a class that has no record."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    return code is not None and code.co_qualname.startswith(f"{cls.__qualname__}.")


def _methods(cls: type) -> dict[str, Any]:
    return {n: x for n, x in vars(cls).items() if callable(x) and not n.startswith("__")}
