"""Which of an object's attributes are its state, and which hold what its constructor was given."""

import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterable
from types import MemberDescriptorType
from typing import Any, TypeVar

from gymcore._internal.bytecode import assigned_by
from gymcore._internal.stored import former_names

T = TypeVar("T")


def cached_by_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember what `function` returns for the classes that it was given last."""
    return functools.lru_cache(1024)(function)


def defining_module(thing: Any) -> Any:
    """Return the `__module__` of a class or a function, as it is without the stand-in."""
    return getattr(thing, "__dict__", {}).get("_defined_in") or getattr(thing, "__module__", None)


@dataclasses.dataclass(frozen=True, slots=True)
class SnapshotLayout:
    """The attributes of a class that snapshots skip, and the others that are slots."""

    skipped: frozenset[str]
    slots: tuple[str, ...]


@cached_by_class
def snapshot_layout(cls: Any) -> SnapshotLayout:
    """Read the layout of a class and its bases."""
    declared = [vars(base).get("snapshot_skips", ()) for base in cls.__mro__]
    skipped = frozenset().union(*([each] if isinstance(each, str) else each for each in declared))
    for base in cls.__mro__:
        if (keys := vars(base).get("snapshot_keys")) is not None:
            skipped |= assigned_by(base).difference([keys] if isinstance(keys, str) else keys)
    slots = (
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    )
    return SnapshotLayout(skipped, tuple(slots))


def was_given(owner: Any, name: str, value: Any) -> bool:
    """Tell whether the attribute `name` of an env, which is `value`, is a constructor argument."""
    given = owner._arguments or ()
    return given.holds(value) if isinstance(given, GivenObjects) else name in given


def attributes_of(owner: Any, everything: bool = False) -> dict[str, Any]:
    """Return an object's own attributes, but for those that snapshots skip."""
    layout = snapshot_layout(type(owner))
    skipped, slots = layout.skipped, layout.slots
    own: dict[str, Any] = getattr(owner, "__dict__", {})
    if slots:
        own = own | {name: getattr(owner, name) for name in slots if hasattr(owner, name)}
    if everything or not skipped:
        return own
    state = {}
    for name in own:
        if name not in skipped:
            state[name] = own[name]
    return state


def set_attributes(target: Any, attributes: dict[str, Any]) -> None:
    """Leave `target` with just these attributes, and those that snapshots skip.

    No property or `__setattr__` runs, as one may refuse or change the value.
    """
    slots = snapshot_layout(type(target)).slots
    for name in attributes_of(target).keys() - attributes.keys():
        if name in slots:
            object.__delattr__(target, name)
        else:
            del vars(target)[name]
    for name, value in attributes.items():
        if name in slots:
            object.__setattr__(target, name, value)
        else:
            vars(target)[name] = value


def set_pickled_state(target: Any, state: Any) -> None:
    """Do what pickle does for a class without `__setstate__`."""
    own, slots = state if isinstance(state, tuple) else (state, {})
    vars(target).update(own or {})
    for name, value in slots.items():
        setattr(target, name, value)


class GivenObjects:
    """The objects that an env's constructor was given. A copy is the names of their attributes."""

    def __init__(self, owner: Any, values: Iterable[Any]) -> None:
        self._owner, self._values = weakref.ref(owner), tuple(values)

    def holds(self, value: Any) -> bool:
        """Tell whether `value` is one of them."""
        return any(each is value for each in self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = getattr(self._owner(), "__dict__", {})
        return frozenset, ([name for name, value in attributes.items() if self.holds(value)],)


__getattr__ = former_names(__name__)
