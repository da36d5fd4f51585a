"""Which of an object's attributes are its state, and which hold what its constructor was given."""

import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterable
from types import MemberDescriptorType
from typing import Any, TypeVar

T = TypeVar("T")


def cached_by_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember what `function` returns for the classes that it was given last."""
    return functools.lru_cache(1024)(function)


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
    slots = (
        name
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    )
    return SnapshotLayout(skipped, tuple(slots))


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


class Arguments:
    """The objects that an env's constructor was given. A copy knows them by their attributes."""

    def __init__(self, owner: Any, values: Iterable[Any], names: Iterable[str] = ()) -> None:
        self._owner = None if owner is None else weakref.ref(owner)
        self._values, self._names = tuple(values), frozenset(names)

    def holds(self, name: str, value: Any) -> bool:
        """Tell whether the attribute `name`, which is `value`, is one of them."""
        return name in self._names or any(each is value for each in self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = getattr(self._owner and self._owner(), "__dict__", {})
        names = {name for name, value in attributes.items() if self.holds(name, value)}
        return Arguments, (None, (), sorted(names | self._names))
