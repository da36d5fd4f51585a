"""What stands in for each of Python's and NumPy's functions in compiled code."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType
from typing import Any


@dataclass(frozen=True)
class Implementation:
    """An operation takes a builder and values, and writes code. Anything else is translated."""

    #: What it stands in for. The compiler's own functions stand for themselves.
    target: Any
    function: Any
    is_operation: bool
    #: Whether it is written once for each variant of its arguments, and so never meets a union.
    splits: bool

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """The arguments that it takes, each annotated with its `forms`."""
        parameters = list(inspect.signature(self.function).parameters.values())
        return inspect.Signature(parameters[self.is_operation :])

    @property
    def is_internal(self) -> bool:
        """Whether only the compiler calls it, so that there is no real function to equal."""
        return str(getattr(self.target, "__module__", "")).startswith("gymcore_compiler.")


implementations: dict[int, Implementation] = {}
_PACKAGES = {*sys.stdlib_module_names, "numpy", "gymcore", "gymcore_compiler"}


def _is_original(target: Any) -> bool:
    """Tell a library's function from a patch that had taken its name by the time of the import."""
    if type(target) is FunctionType:
        return str(target.__globals__.get("__name__")).partition(".")[0] in _PACKAGES
    return type(target) is not functools.partial and type(target).__module__ != "unittest.mock"


def _register(targets: tuple[Any, ...], is_operation: bool, splits: bool) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        is_ours = function.__module__.startswith("gymcore_compiler.")
        for target in (function, *(each for each in targets if _is_original(each) or not is_ours)):
            implementations[id(target)] = Implementation(target, function, is_operation, splits)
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
    return implementations.get(id(function))


def bind_arguments(
    signature: inspect.Signature, args: Iterable[Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    """Return a call's arguments by their parameters' names, or raise `TypeError`.

    In some versions, `Signature.bind` keeps the name of a positional-only one out of `**`.
    """
    kinds = {name: each.kind for name, each in signature.parameters.items()}
    rest = next((x for x, kind in kinds.items() if kind is inspect.Parameter.VAR_KEYWORD), None)
    hidden = [x for x in keywords if rest and kinds.get(x) is inspect.Parameter.POSITIONAL_ONLY]
    bound = signature.bind(*args, **{x: y for x, y in keywords.items() if x not in hidden})
    if not (rest and hidden):
        return dict(bound.arguments)
    names = {*hidden, *bound.arguments.get(rest, ())}
    return {**bound.arguments, rest: {x: y for x, y in keywords.items() if x in names}}
