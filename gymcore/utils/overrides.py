"""Finding, or refusing, an override that would have no effect.

A port of another library's class may lack a helper that the original calls, or a constant that it
reads. A program that replaces one would then silently run the standard task.
"""

import sys
from types import ModuleType
from typing import Any

from gymcore._internal.patches import ClassWatch, find_override
from gymcore.error import UnsupportedOverride

__all__ = ["ClassWatch", "find_override", "refuse_assignments", "refuse_overrides"]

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
    if name := find_override(instance, base, *names):
        raise UnsupportedOverride(
            f"{type(instance).__name__}.{name} has no effect, as {base.__name__} does not "
            f"call it: {advice}"
        )
