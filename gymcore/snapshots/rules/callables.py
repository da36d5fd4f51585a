"""The rules for callables, modules and loggers, of which the target keeps its own."""

from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, MethodType, MethodWrapperType
from typing import TYPE_CHECKING, Any

from gymcore._attributes import attributes_of
from gymcore._checks import describe
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.problems import Misfit, Uncapturable, lacking

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild

_METHODS = (MethodType, BuiltinMethodType, MethodWrapperType)


def _label_of(code: Any) -> str | None:
    """Return the name of a user's function or class, which tells one from another."""
    name, home = getattr(code, "__qualname__", None), getattr(code, "__module__", None)
    is_ours = str(home).partition(".")[0] == "gymcore"  # whose private names may change
    return name if isinstance(name, str) and not is_ours else None


def capture_code(capture: "Capture", value: Any) -> Node:
    """Save not the callable, but its ties to the state, and what tells it from others."""
    if isinstance(value, _METHODS) and id(value.__self__) in capture.numbers:
        return ["method", capture.value(value.__self__), value.__name__]
    mark = len(capture.met), len(capture.arrays)
    with suppress(Uncapturable):
        if type(value) is partial:
            if (function := capture.value(value.func))[0] == "method":
                return [
                    "partial",
                    function,
                    capture.value(value.args),
                    capture.value(value.keywords),
                ]
        elif callable(value) and not hasattr(value, "__qualname__") and attributes_of(value):
            capture.number(value)  # a noise process, say
            return ["callable", type(value).__name__, capture.fields(attributes_of(value))]
    capture.forget_since(*mark)
    return ["kept", _label_of(value)]


def rebuild_method(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the method, bound to the restored object."""
    owner = plan.value(node[1])
    method = getattr(owner, node[2], None)
    if isinstance(method, _METHODS) and not node[2].startswith("__"):
        return method
    return rebuild_kept(plan, ["kept"], now)


def rebuild_partial(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a partial of such a method."""
    function = rebuild_method(plan, node[1], getattr(now, "func", None))
    arguments = plan.value(node[2], getattr(now, "args", None))
    return partial(function, *arguments, **plan.value(node[3], getattr(now, "keywords", None)))


def rebuild_kept(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return what the target has, unless it is plainly something else."""
    if now is None:
        raise lacking("a callable or an argument, which is not saved,", now)
    if node[1:] and node[1] not in (None, _label_of(now)):
        raise Misfit(
            f"it was {node[1]} and is now {describe(now)}, but a snapshot does not save "
            "callables. If that is state, keep it as a name or a number"
        )
    return now
