"""What stands in for each of Python's and NumPy's functions in compiled code."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Implementation(NamedTuple):
    """An operation takes a builder and values, and writes code. Anything else is translated."""

    function: Any
    is_operation: bool
    #: Whether it is written once for each variant of its arguments, and so never meets a union.
    splits: bool


_implementations: dict[int, tuple[Any, Implementation]] = {}


def _register(targets: tuple[Any, ...], is_operation: bool, splits: bool) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        for target in (function, *targets):
            _implementations[id(target)] = target, Implementation(function, is_operation, splits)
        return function

    return register


def operation(*targets: Any, splits: bool = True) -> Callable[[Any], Any]:
    """Have calls of `targets`, and of the function itself, write its code."""
    return _register(targets, True, splits)


def implements(*targets: Any, splits: bool = True) -> Callable[[Any], Any]:
    """Have calls of `targets` translate a function of the library instead."""
    return _register(targets, False, splits)


def find_implementation(function: Any) -> Implementation | None:
    """Return what stands in for a function, if anything does."""
    return _implementations.get(id(function), (None, None))[1]
