"""Noticing that a class has been changed since a kernel was made from it.

CPython gives a class a new version whenever it or one of its bases is changed, for the sake of its
own caches. So one number stands for all of a class's attributes.
"""

import ctypes
from abc import ABCMeta
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from gymcore._internal.old_api import AttributeHint
from gymcore_compiler.runtime.objects import MISSING

#: The flag of a class that is written in C.
IMMUTABLE_TYPE = 1 << 8
#: No class has this version.
_UNKNOWN = -1


def _numbers_in(cls: type) -> memoryview:
    contents = (ctypes.c_char * type.__basicsize__).from_address(id(cls))
    return memoryview(contents).cast("B").cast("I")


def _assign_version(cls: type) -> None:
    """A changed class has the version 0 until something is looked up in it."""
    type.__getattribute__(cls, "__init__")


def _find_version() -> int | None:
    """Return the version's place among the numbers in a class: the first that a change clears."""
    numbers = _numbers_in(probe := type("Probe", (), {"x": 0}))
    _assign_version(probe)
    before = numbers.tolist()
    probe.x = 1  # type: ignore[attr-defined]
    cleared = numbers.tolist()
    _assign_version(probe)
    rows = enumerate(zip(before, cleared, numbers.tolist(), strict=True))
    return next((at for at, (old, zero, new) in rows if 0 == zero < old < new), None)


_VERSION = _find_version()


def version_view(cls: type) -> memoryview:
    """Return a view whose only item is the class's version, for as long as the class lives."""
    if _VERSION is None:
        return memoryview(bytes(4)).cast("I")
    return _numbers_in(cls)[_VERSION : _VERSION + 1]


def version_of(cls: type) -> int:
    """Return the class's version, or a number that no view shows if CPython has run out of them."""
    _assign_version(cls)
    return version_view(cls)[0] or _UNKNOWN


def is_versioned(cls: Any, name: str, value: Any) -> bool:
    """Tell whether `getattr(cls, name)` stays `value` for as long as the class has its version."""
    if type(cls) not in (type, ABCMeta):
        return False
    found = next((vars(each)[name] for each in cls.__mro__ if name in vars(each)), MISSING)
    is_plain = type(found) in (FunctionType, property)
    return found is value and (is_plain or not hasattr(type(found), "__get__"))


def _is_hook(name: Any, value: Any) -> bool:
    """Tell whether Python looks for this by itself: a special method, or a data descriptor."""
    cls = type(value)
    is_special = isinstance(name, str) and name.startswith("__") and name.endswith("__")
    if is_special and (value is None or callable(value) or hasattr(cls, "__get__")):
        return name not in ("__doc__", "__annotate_func__")
    return hasattr(cls, "__set__") or hasattr(cls, "__delete__")


class _Body:
    """The attributes of one class that a kernel depends on, whether or not the class has them.

    It holds no others, as that would count as holding a part of an env.
    """

    def __init__(self, cls: type, names: Iterable[str] = ()) -> None:
        self.cls, self.view, self._bases = cls, version_view(cls), (cls.__bases__, type(cls))
        self.version, self._outline = version_of(cls), self._find_outline()
        self.values = {name: x for name, x in vars(cls).items() if _is_hook(name, x)}
        self.values |= {name: vars(cls).get(name, MISSING) for name in names}

    def _find_outline(self) -> tuple[list[str], list[type]]:
        """Return all that decides which attributes are hooks."""
        return [*vars(self.cls)], [*map(type, vars(self.cls).values())]

    def find_changes(self, is_same: Callable[[Any, Any], bool]) -> list[str]:
        """Name the attributes that have changed. If none has, take the class's version."""
        version, outline, now = version_of(self.cls), self._find_outline(), vars(self.cls)
        values, changed = self.values, list[str]()
        for name in [name for name, old in values.items() if now.get(name, MISSING) is not old]:
            if is_same(new := now.get(name, MISSING), values[name]):
                values[name] = new
            else:
                changed.append(name)
        if outline != self._outline:
            changed += [x for x in now if x not in values and _is_hook(x, now[x])]
        if (self.cls.__bases__, type(self.cls)) != self._bases:
            changed.append("__bases__")
        if not changed:
            self.version, self._outline = version, outline
        return changed


class ClassWatch:
    """The hooks of some classes and their bases, and the attributes that a kernel has looked up."""

    def __init__(self) -> None:
        self._bodies: dict[type, _Body] = {}

    def add(self, cls: type) -> None:
        """Watch a class's hooks. Code need not name one to depend on it."""
        for each in () if cls in self._bodies else cls.__mro__:
            is_ours = str(each.__module__).startswith("gymcore_compiler.")
            if not (each in self._bodies or is_ours or each.__flags__ & IMMUTABLE_TYPE):
                self._bodies[each] = _Body(each)

    def add_name(self, classes: Iterable[type], name: str) -> None:
        """Watch which of some classes is the first to have an attribute, and its value."""
        for cls in classes:
            self.add(cls)
            if (body := self._bodies.get(cls)) is not None:
                body.values.setdefault(name, vars(cls).get(name, MISSING))
            if name in vars(cls) and not isinstance(vars(cls)[name], AttributeHint):
                return

    def latest(self) -> list[Any]:
        """Return the `view` and the `version` of each class from which no other one derives."""
        bases = {base for cls in self._bodies for base in cls.__mro__[1:]}
        return [body for cls, body in self._bodies.items() if cls not in bases]

    def find_changes(self, is_same: Callable[[Any, Any], bool]) -> list[tuple[type, str]]:
        """Return each changed attribute with its class, and again with those that inherit it."""
        bodies = self._bodies.values()
        newer = [each for each in bodies if each.view[0] != each.version]
        own = [(each.cls, name) for each in newer for name in each.find_changes(is_same)]
        heirs = [
            (each.cls, name)
            for cls, name in own
            for each in bodies
            if cls in each.cls.__mro__[1:] and name in each.values
        ]
        for each in newer if own else ():  # so that the next look finds them too
            each.version = _UNKNOWN
        return own + heirs

    def __getstate__(self) -> list[Any]:
        return [{cls: list(body.values) for cls, body in self._bodies.items()}]

    def __setstate__(self, state: list[Any]) -> None:
        # The cache's key has the values.
        self._bodies = {cls: _Body(cls, names) for cls, names in state[0].items()}
