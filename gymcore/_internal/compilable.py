"""The mark by which an author asks for an env class to be compiled. It needs no compiler."""

import weakref
from typing import Any, TypeVar

from gymcore._internal.checks import describe
from gymcore.error import InvalidType

EnvClass = TypeVar("EnvClass", bound=type)
_compilable: weakref.WeakSet[type] = weakref.WeakSet()


def compilable(cls: EnvClass) -> EnvClass:
    """Have `make_vec` compile this `Env` class by default. It stays an ordinary class.

    A subclass is compiled by default only if it has this decorator too.

    Args:
        cls: The class.

    Returns:
        The same class.
    """
    if not (isinstance(cls, type) and hasattr(cls, "step") and hasattr(cls, "reset")):
        raise InvalidType(f"compilable: expected a class of envs, found {describe(cls)}")
    _compilable.add(cls)
    return cls


def is_compilable(creator: Any) -> bool:
    """Tell whether an entry point is a class whose author has asked for it to be compiled."""
    return isinstance(creator, type) and creator in _compilable
