"""Warning that a function was overridden or patched, though the dynamics never call it."""

import inspect
import sys
from typing import Any, NamedTuple

from gymcore import logger


class Hook(NamedTuple):
    """One entry of `unused_hooks`."""

    caller: str
    name: str
    #: The class that listed it.
    owner: Any
    #: The module that has it, or None if it is a method.
    module: Any
    original: Any


def collect(cls: Any) -> list[Hook]:
    """Return the hooks that a class inherits and lists, less those that its own methods call."""
    hooks = [hook for base in cls.__bases__ for hook in getattr(base, "_hooks", ())]
    for caller, names in vars(cls).get("unused_hooks", {}).items():
        for name in names:
            module = sys.modules.get(cls.__module__)
            module = module if hasattr(module, name) and not hasattr(cls, name) else None
            hooks.append(Hook(caller, name, cls, module, getattr(module or cls, name, None)))
    return [hook for hook in hooks if not _is_rewritten(cls, hook)]


def _is_rewritten(cls: Any, hook: Hook) -> bool:
    """Tell whether a subclass has its own dynamics, or a caller that does not call the base's."""
    if cls is hook.owner or hook.caller == "__init__":
        return False
    if getattr(cls, "dynamics", None) is not getattr(hook.owner, "dynamics", None):
        return hasattr(hook.owner, "dynamics")
    method = getattr(cls, hook.caller)
    if method is getattr(hook.owner, hook.caller):
        return False
    code = getattr(inspect.unwrap(method), "__code__", None)
    return code is not None and hook.caller not in code.co_names


def note_construction(cls: Any) -> None:
    """Accept the present form of the hooks that only the constructor calls."""
    # In place, since assigning to a class discards the interpreter's caches for it.
    cls._hooks[:] = [
        hook._replace(original=getattr(cls, hook.name)) if hook.caller == "__init__" else hook
        for hook in cls._hooks
    ]


def warn_of_replaced(env: Any) -> None:
    """Warn of each hook that is no longer the function that it was."""
    for caller, name, _, module, original in env._hooks:
        found = getattr(module or env, name, None)
        if found is not original and getattr(found, "__func__", found) is not original:
            path = f"{(module or type(env)).__name__}.{name}"
            if caller == "__init__":
                logger.warn(f"{path} is called only as the env is built: replace it before that")
            else:
                logger.warn(f"{caller}() does not call {path}: override `dynamics` or {caller}()")
