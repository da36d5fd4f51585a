"""The rules for callables, modules and loggers. Code is never saved, but the data it holds is."""

from collections import deque
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from gymcore._internal.attributes import attributes_of, defining_module
from gymcore._internal.base import EnvBase
from gymcore._internal.checks import describe
from gymcore.snapshots import bytecode, in_place, kinds
from gymcore.snapshots.errors import Mismatch, missing_object
from gymcore.snapshots.kinds import CHECKED, CONFIGURATION, METHODS, Node
from gymcore.snapshots.rules import instances
from gymcore.spaces import Space

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild

_CONTAINERS = (list, dict, set, deque, tuple)
# A file may name these special methods. Others, such as `__setattr__`, the target must have there.
_SPECIAL_METHODS = ("__call__", "__contains__", "__getitem__", "__len__", "__setitem__")


def _qualname_of(code: Any) -> str | None:
    """Return the name of a user's function or class, which tells one from another."""
    name, home = getattr(code, "__qualname__", None), defining_module(code)
    is_ours = str(home).partition(".")[0] == "gymcore"  # whose private names may change
    return name if isinstance(name, str) and not is_ours else None


def capture_code(capture: "Capture", value: Any) -> Node:
    """Save not the callable, but its data, its ties to the state, and what tells it from others."""
    if isinstance(value, METHODS) and id(value.__self__) in capture.numbers:
        return _method_node(value, capture.value(value.__self__))
    if type(value) is FunctionType and kinds.is_ours(value):
        return ["kept", _qualname_of(value)]
    if kinds.is_stateless(value):
        node = ["kept", _qualname_of(value)]
    elif type(value) is FunctionType:
        node = capture.defer(value, _qualname_of(value))
    elif capture.policy is CONFIGURATION:
        return _capture_configuration(capture, value)
    elif capture.policy is CHECKED and capture.is_argument(value):
        return capture.defer(value)
    else:
        with capture.using(CHECKED):
            return _capture_own(capture, value)
    # A plugin's lambdas may be rewritten between releases, and its files must still open.
    is_lambda = type(value) is FunctionType and value.__name__ == "<lambda>"
    if is_lambda and not str(defining_module(value)).startswith("gymcore_"):
        return ["lambda", node, *bytecode.fingerprint(value.__code__)]
    return node


def capture_given_code(capture: "Capture", value: Any) -> Node:
    """Save the data of a callable that the constructor was given. The target's may be another."""
    if kinds.is_stateless(value):
        return ["kept"]
    if isinstance(value, METHODS):
        if isinstance(owner := value.__self__, EnvBase):
            return ["kept"]
        kind = type(owner)
        stays = (
            kinds.is_code_type(kind) or kinds.has_snapshot_methods(kind) or isinstance(owner, Space)
        )
        # Plain data may be replaced by a copy, to which the method must then be bound.
        if not stays and (node := capture.attempt(owner)) is not None:
            return ["given", _method_node(value, node)]
    return capture.defer(value)


def _capture_configuration(capture: "Capture", value: Any) -> Node:
    if isinstance(value, METHODS) or type(value) is partial:
        return capture_given_code(capture, value)
    return instances.capture_unknown(capture, value)


def _capture_own(capture: "Capture", value: Any) -> Node:
    """Save a callable that an env made, all of whose data is state."""
    if isinstance(value, METHODS):
        if isinstance(owner := value.__self__, EnvBase):
            return ["kept", _qualname_of(value)]
        node = instances.mark_if_global(capture, owner, capture.value(owner))
        return _method_node(value, node)
    if type(value) is partial:
        fields = capture.fields(variables := in_place.variables_of(value))
        for name, node in fields.items():
            fields[name] = instances.mark_if_global(capture, variables[name], node)
        return ["functools.partial", len(value.args), fields]
    container = next((base for base in _CONTAINERS if isinstance(value, base)), None)
    if container is None and not kinds.has_only_attributes(type(value)):
        return instances.capture_opaque(capture, value)
    capture.number(value)  # a noise process, say
    node = ["callable", type(value).__name__, capture.fields(attributes_of(value))]
    if container is None:
        return node
    return ["callable_container", node, instances.capture_opaque(capture, container(value))]


def _method_node(method: Any, owner: Any) -> Node:
    name = getattr(method, "__name__", "")
    found = getattr(type(method.__self__), name, None)
    if type(method) is MethodType and found is not method.__func__:
        return ["bound", owner, _qualname_of(method)]  # its name does not lead to it
    return ["method", owner, name]


def rebuild_method(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the method, bound to the restored object."""
    owner, name = plan.value(node[1], getattr(now, "__self__", None)), node[2]
    is_allowed = not name.startswith("__") or name in _SPECIAL_METHODS
    if (is_allowed or name == getattr(now, "__name__", None)) and not isinstance(
        owner, type | ModuleType
    ):
        function = getattr(type(owner), name, None)
        if callable(function) and hasattr(function, "__get__"):
            method = function.__get__(owner)
            return now if type(now) is type(method) and now == method else method
    if isinstance(now, METHODS) and now.__self__ is not owner:
        raise missing_object(f"the method {name}", now)
    return rebuild_kept(plan, ["kept"], now)


def rebuild_bound(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the function of the target's method, bound to the restored object."""
    if type(rebuild_kept(plan, ["kept", node[2]], now)) is not MethodType:
        raise missing_object("a method", now)
    owner = plan.value(node[1], now.__self__)
    return now if owner is now.__self__ else MethodType(now.__func__, owner)


def rebuild_partial(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a partial, with its function and arguments restored."""
    live = in_place.variables_of(now) if type(now) is partial else {}
    values = {name: plan.value(part, live.get(name)) for name, part in node[2].items()}
    if not callable(values["func"]) or node[1] > len(values):
        raise missing_object("a partial", now)
    built = partial(print, *[None] * node[1])
    in_place.set_variables(built, values)
    vars(built).update(vars(now) if live else {})
    return built


def rebuild_callable_container(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's callable list or dict, if it has the saved items."""
    built = plan.value(node[1], now)
    plan.value(node[2], next((base(now) for base in _CONTAINERS if isinstance(now, base)), None))
    return built


def rebuild_lambda(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's lambda, unless it is another. All have the same name."""
    if type(plan.value(node[1], now)) is FunctionType:
        version, checksum = bytecode.fingerprint(now.__code__)
        if version == node[2] and checksum != node[3]:
            raise _other_callable("another lambda", now)
    return now


def rebuild_kept(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return what the target has, unless it is plainly something else."""
    if now is None:
        raise missing_object("a callable or an argument, which is not saved,", now)
    if len(node) > 1:
        if node[1] is not None and node[1] != _qualname_of(now):
            raise _other_callable(node[1], now)
        plan.defer(node, now)
    return now


def _other_callable(saved: str, now: Any) -> Mismatch:
    return Mismatch(
        f"it was {saved} and is now {describe(now)}, but a snapshot does not save "
        "callables. If that is state, keep it as a name or a number"
    )
