"""Noticing that a helper or a constant was replaced, of which the rules have their own form."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterable
from keyword import iskeyword
from operator import attrgetter
from typing import Any, NamedTuple

from gymcore.error import DynamicsError, UnsupportedOverride
from gymcore.utils.data import same_data

# It looks at the modules and the class, and leaves the env's own attributes to the caller.
_CHECK = """
def bind({}):
    def may_be_replaced(_env):
        try:
            return {}
        except (AttributeError, NameError, ValueError):  # one is missing, or is now an array
            return True
    return may_be_replaced
"""


class Hook(NamedTuple):
    """One name in `unused_hooks`."""

    name: str
    #: The module that has it, or None if it is a member of the class.
    module: Any
    original: Any

    def is_replaced(self, env: Any) -> bool:
        """Tell whether an env, or a class of them, now finds something else under this name."""
        if self.module is None:
            cls = env if isinstance(env, type) else type(env)
            if env is not cls and self.name in vars(env):
                return True
            return getattr(cls, self.name, None) is not self.original
        found = _find(self.module, self.name)
        return found is not self.original and (
            callable(found) or not same_data(found, self.original)
        )


class Hooks:
    """The hooks of `step` or of `reset`: those that `cls` lists, after those that it inherits."""

    def __init__(self, cls: Any, names: Iterable[str], inherited: "Hooks | None") -> None:
        module = sys.modules.get(cls.__module__)
        self.dynamics = getattr(cls, "dynamics", None)
        self.each: list[Hook] = [*inherited.each] if inherited else []
        for name in dict.fromkeys(names):
            if not all(part.isidentifier() and not iskeyword(part) for part in name.split(".")):
                raise DynamicsError(f"unused_hooks: expected a name, found {name!r}")
            if (original := _find_original(module, name)) is None:
                self.each.append(Hook(name, None, getattr(cls, name, None)))
            else:  # a list may be edited in place
                kept = copy.copy(original) if isinstance(original, list) else original
                self.each.append(Hook(name, module, kept))
        self.members = frozenset(hook.name for hook in self.each if hook.module is None)
        #: The members that show the rules' state, which no other object can stand in for.
        self.views = frozenset(
            hook.name for hook in self.each if inspect.isdatadescriptor(hook.original)
        )
        self.asks_the_env: bool = bool(inherited and inherited.asks_the_env) or (
            "changed_attribute" in vars(cls)
        )
        self.may_be_replaced: Callable[[Any], Any] = self._check_first

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"may_be_replaced": self._check_first}

    def _check_first(self, env: Any) -> Any:
        self.may_be_replaced = self._write_check()
        return self.may_be_replaced(env)

    def _write_check(self) -> Any:
        """Write out the comparisons, as a loop over them would add a tenth to a step."""
        # With the hooks' module as its globals, it reads them more quickly than as attributes.
        home = next((hook.module for hook in self.each if hook.module is not None), None)
        given: dict[str, Any] = {}
        tests = ["_env.changed_attribute() is not None"] if self.asks_the_env else []
        cls = "(_cls := _env.__class__)"
        for number, (name, module, original) in enumerate(self.each):
            if name in self.views:
                continue
            given[f"_original_{number}"] = original
            if module is None:
                found, cls = f"{cls}.{name}", "_cls"
            elif module is home:
                found = name
            else:
                found, given[f"_module_{number}"] = f"_module_{number}.{name}", module
            differs = "!=" if isinstance(original, list) else "is not"
            tests.append(f"{found} {differs} _original_{number}")
        scope: dict[str, Any] = {}
        source = _CHECK.format(", ".join(given), " or ".join(tests or ["False"]))
        exec(source, {} if home is None else vars(home), scope)
        return scope["bind"](**given)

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
    record = getattr(_find(module, path), "__unpatched__", {}) if path else {}
    return record.get(last, _find(module, name))


def _find(module: Any, name: str) -> Any:
    try:
        return attrgetter(name)(module)
    except AttributeError:
        return None
