"""Refusing an override that would have no effect.

A port of another library's class may lack a helper that the original calls, or a constant that it
reads. A program that replaces one would then silently run the standard task.
"""

import inspect
import sys
from types import ModuleType
from typing import Any

from gymcore.error import UnsupportedOverride

__all__ = ["refuse_assignments", "refuse_overrides"]

_ABSENT = object()
#: The advice for each name that cannot be assigned, by the name of its module.
_fixed: dict[str, dict[str, str]] = {}


class _GuardedModule(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        advice = _fixed[self.__name__].get(name)
        if advice is not None and value is not vars(self).get(name, _ABSENT):
            raise UnsupportedOverride(f"setting {self.__name__}.{name} has no effect: {advice}")
        super().__setattr__(name, value)


def refuse_assignments(module: str, *names: str, advice: str) -> None:
    """Make `module.NAME = value` raise `UnsupportedOverride`, for each of `names`.

    Args:
        module: The name of an imported module, usually `__name__`.
        *names: Its constants or functions that no code reads again. They need not exist.
        advice: What to do instead, which ends the error's message.
    """
    _fixed.setdefault(module, {}).update(dict.fromkeys(names, advice))
    sys.modules[module].__class__ = _GuardedModule


def refuse_overrides(instance: object, base: type, *names: str, advice: str) -> None:
    """Raise `UnsupportedOverride` if `instance` has a method that `base` will never call.

    Call it where the original class would call those methods, such as in `reset`. It finds one in
    a subclass, on the instance, or patched into `base`.

    Args:
        instance: An instance of `base`.
        base: The class that does not call the methods.
        *names: Their names. `base` need not define them.
        advice: What to do instead, which ends the error's message.
    """
    for name in names:
        found = getattr(instance, name, _ABSENT)
        if found is not _ABSENT and not _is_written_in(found, base, name):
            raise UnsupportedOverride(
                f"{type(instance).__name__}.{name} has no effect, as {base.__name__} does not "
                f"call it: {advice}"
            )


def _is_written_in(method: Any, base: type, name: str) -> bool:
    """Go by the code's own name, which `functools.wraps` cannot disguise."""
    function = getattr(method, "__func__", method)
    return inspect.isfunction(function) and any(
        (function.__globals__["__name__"], function.__code__.co_qualname)
        == (cls.__module__, f"{cls.__qualname__}.{name}")
        for cls in base.__mro__
    )
