"""Noticing that a helper or a constant was replaced, of which the rules have their own form."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterable
from keyword import iskeyword
from typing import Any

from gymcore._internal.patches import Original, look_up, write_check
from gymcore._internal.stored import former_names
from gymcore.error import DynamicsError, UnsupportedOverride

__getattr__ = former_names(__name__)


class Hooks:
    """The hooks of `step` or of `reset`: those that `cls` lists, after those that it inherits."""

    def __init__(self, cls: Any, names: Iterable[str], inherited: "Hooks | None") -> None:
        module = sys.modules.get(cls.__module__)
        self.dynamics = getattr(cls, "dynamics", None)
        self.each: list[Original] = [*inherited.each] if inherited else []
        for name in dict.fromkeys(names):
            if not all(part.isidentifier() and not iskeyword(part) for part in name.split(".")):
                raise DynamicsError(f"unused_hooks: expected a name, found {name!r}")
            if (original := _find_original(module, name)) is None:
                self.each.append(Original(name, None, getattr(cls, name, None)))
            else:  # a list may be edited in place
                kept = copy.copy(original) if isinstance(original, list) else original
                self.each.append(Original(name, module, kept))
        self.members = frozenset(hook.name for hook in self.each if hook.module is None)
        #: The members that show the rules' state, which no other object can stand in for.
        self.views = frozenset(
            hook.name for hook in self.each if inspect.isdatadescriptor(hook.value)
        )
        self.asks_the_env: bool = bool(inherited and inherited.asks_the_env) or (
            "changed_attribute" in vars(cls)
        )
        self.may_be_replaced: Callable[[Any], Any] = self._check_first

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"may_be_replaced": self._check_first}

    def _check_first(self, env: Any) -> Any:
        tests = ["_env.changed_attribute() is not None"] if self.asks_the_env else []
        hooks = [hook for hook in self.each if hook.name not in self.views]
        self.may_be_replaced = write_check(hooks, tests)
        return self.may_be_replaced(env)

    def find_replaced(self, env: Any) -> str | None:
        """Name a hook that is replaced for an env or for a class of them, or return None."""
        cls: Any = env if isinstance(env, type) else type(env)
        for hook in self.each:
            if hook.is_replaced(env):
                if hook.name in self.views and cls.dynamics is not self.dynamics:
                    continue  # other rules have another state
                return f"{(hook.module or cls).__name__}.{hook.name}"
        changed = None if env is cls else env.changed_attribute()
        return None if changed is None else f"{cls.__name__}.{changed}"

    def require_views(self, env: Any) -> None:
        """Raise if an attribute that shows the state has been redefined."""
        for hook in self.each if env.dynamics is self.dynamics else ():
            if hook.name in self.views and hook.is_replaced(env):
                advice = "assign to that attribute, and do not redefine it"
                raise refusal(f"{type(env).__name__}.{hook.name}", advice)


def refusal(name: str | None, advice: str) -> UnsupportedOverride:
    """Return the error for a replacement that the rules would ignore."""
    return UnsupportedOverride(f"replacing {name} has no effect on the rules: {advice}")


def _find_original(module: Any, name: str) -> Any:
    """Prefer the record of a module of helpers, which may be patched before the class exists."""
    path, _, last = name.rpartition(".")
    record = getattr(look_up(module, path), "__unpatched__", {}) if path else {}
    return record.get(last, look_up(module, name))
