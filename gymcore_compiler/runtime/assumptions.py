"""The globals, class attributes, closure cells and functions that a kernel was made from."""

import keyword
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING

#: A name in a namespace, as that namespace's id and the name.
Key = tuple[int, str]
_CHECK = """
def hold():
    try:
        return True if {} else False
    except (KeyError, AttributeError, ValueError):  # a name or a cell has been deleted
        return False
"""


def look_up(namespace: Any, name: str) -> Any:
    """Return a global, or an attribute of a module, a class or a closure's cell, or `MISSING`."""
    if type(namespace) is dict:
        return namespace.get(name, MISSING)
    try:
        return getattr(namespace, name, MISSING)
    except ValueError:  # an empty cell
        return MISSING


def _is_the_compilers(namespace: Any) -> bool:
    """Tell whether these are the names of the compiler's own code, which nobody changes."""
    if isinstance(namespace, FunctionType):
        namespace = namespace.__globals__
    elif isinstance(namespace, ModuleType):
        namespace = vars(namespace)
    return type(namespace) is dict and str(namespace.get("__name__")).startswith(
        "gymcore_compiler."
    )


def _is_same_value(new: Any, old: Any) -> bool:
    if type(new) is not type(old):
        return False
    if isinstance(old, tuple):
        return len(new) == len(old) and all(map(_is_same_value, new, old))
    if type(old) is slice:
        return _is_same_value((new.start, new.stop, new.step), (old.start, old.stop, old.step))
    return types.Const(new) == types.Const(old)


class Change(NamedTuple):
    """A name that has another value than the kernel was made from."""

    namespace: Any
    name: str
    value: Any

    def __str__(self) -> str:
        if self.name == "cell_contents":
            return "a variable of an enclosing function"
        owner = getattr(self.namespace, "__qualname__", getattr(self.namespace, "__name__", None))
        return self.name if owner is None else f"{owner}.{self.name}"


class Variable(NamedTuple):
    """A number that has changed before, which a kernel therefore reads from its constants."""

    namespace: Any
    name: str
    kind: types.Scalar
    #: Its word among the constants.
    offset: int


class Assumptions:
    """What each name was bound to."""

    def __init__(self) -> None:
        self._entries: dict[Key, tuple[Any, str, Any]] = {}
        self._scope: dict[str, Any] | None = None

    def add(self, namespace: Any, name: str, value: Any) -> None:
        """Note what a name is bound to."""
        if not _is_the_compilers(namespace):
            self._entries[id(namespace), name], self._scope = (namespace, name, value), None

    @property
    def namespaces(self) -> list[Any]:
        """The objects that were looked into."""
        return [namespace for namespace, _, _ in self._entries.values()]

    @property
    def hold(self) -> Callable[[], bool]:
        """A function that tells whether each name is still bound to the very same object.

        Every step begins with it, so its comparisons are written out.
        """
        if self._scope is None:
            tests, scope = [], {"look_up": look_up}
            for number, (namespace, name, value) in enumerate(self._entries.values()):
                scope[owner := f"namespace_{number}"], scope[f"value_{number}"] = namespace, value
                is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
                if type(namespace) is dict and value is MISSING:
                    tests.append(f"{name!r} not in {owner}")
                elif type(namespace) is dict:
                    tests.append(f"{owner}[{name!r}] is value_{number}")
                elif is_plain and value is not MISSING:
                    tests.append(f"{owner}.{name} is value_{number}")
                else:
                    tests.append(f"look_up({owner}, {name!r}) is value_{number}")
            exec(_CHECK.format(" and ".join(tests or ["True"])), scope)
            self._hold, self._scope = scope.pop("hold"), scope  # which leaves no cycle
        return self._hold  # type: ignore[return-value]

    def find_changes(self) -> list[Change]:
        """Return the names that now have other values."""
        if self._scope is not None and self._hold():
            return []
        changes, scope = [], self._scope or {}
        for number, (key, (namespace, name, old)) in enumerate(self._entries.items()):
            if (new := look_up(namespace, name)) is old:
                continue
            if _is_same_value(new, old):
                self._entries[key], scope[f"value_{number}"] = (namespace, name, new), new
            else:
                changes.append(Change(namespace, name, new))
        return changes

    def __getstate__(self) -> list[Any]:
        return [list(self._entries.values())]

    def __setstate__(self, state: list[Any]) -> None:
        self._entries, self._scope = {(id(each[0]), each[1]): each for each in state[0]}, None
