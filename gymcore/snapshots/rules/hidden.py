"""The rules for the state inside an object that the target keeps: a closure, or an argument.

It is saved after all other state, so that none of that refers to it. A target that has another
kind of object there is configured differently, and can then skip it.
"""

from functools import partial
from types import FunctionType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from gymcore._internal.base import EnvBase
from gymcore._internal.bytecode import assigned_names
from gymcore.snapshots import bytecode, in_place, kinds
from gymcore.snapshots.errors import Mismatch
from gymcore.snapshots.kinds import LEAVES, METHODS, Node
from gymcore.snapshots.rules import instances

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild


def _signature(value: Any) -> str:
    """Return what two objects must share for one to take the other's state."""
    if type(value) is FunctionType:
        return f"{value.__code__.co_qualname}({', '.join(value.__code__.co_freevars)})"
    if type(value) is partial:
        return f"partial({_signature(value.func)}, {len(value.args)}, {sorted(value.keywords)})"
    return type(value).__qualname__


def _is_constant(value: Any) -> bool:
    if type(value) is tuple or type(value) is frozenset:
        return all(map(_is_constant, value))
    return type(value) in LEAVES or isinstance(value, EnvBase) or kinds.is_stateless(value)


def _is_made_by_a_method(capture: "Capture", function: FunctionType) -> bool:
    """Tell whether an env makes the closure after construction, so that its constants vary."""
    makers = [each.rpartition(".")[2] for each in function.__code__.co_qualname.split(".<locals>")]
    used = [bytecode.names_used(type(layer)) for layer in capture.layers]
    return any(name != "__init__" and name in names for name in makers[:-1] for names in used)


def _items_of(value: Any) -> dict[int, Any]:
    """Return by id what a tuple holds. That cannot be replaced, so it must be restored in place."""
    found: dict[int, Any] = {}
    for item in value if isinstance(value, tuple) else ():
        found |= {id(item): item} | _items_of(item)
    return found


def capture_hidden(capture: "Capture", value: Any) -> Node | None:
    """Save what is inside `value`, or return None if there is no state."""
    if isinstance(value, METHODS):
        value = value.__self__
    if type(value) is not FunctionType and type(value) is not partial:
        if isinstance(value, EnvBase) or type(value) in LEAVES:
            return None
        capture.numbers.pop(id(value), None)  # the target may have two objects for this one
        capture.inside_opaque |= {k: v for k, v in _items_of(value).items() if k in capture.numbers}
        node = capture.value(value)
        return None if node[0] in ("kept", "window") else [_signature(value), node]
    if id(value) in capture.explored:
        return None
    capture.explored.add(id(value))
    values, reassigned = in_place.variables_of(value), frozenset[str]()
    if type(value) is FunctionType:
        reassigned = assigned_names(value.__code__, "STORE_DEREF").union(
            f"attributes.{name}" for name in vars(value) if not name.startswith("__")
        )
        if _is_made_by_a_method(capture, value):
            reassigned = frozenset(k for k, v in values.items() if not isinstance(v, EnvBase))
    values = {k: v for k, v in values.items() if k in reassigned or not _is_constant(v)}
    fields = instances.capture_variables(capture, values, reassigned)
    return [_signature(value), fields] if fields else None


def rebuild_hidden(plan: "Rebuild", content: Node, now: Any) -> None:
    """Plan to restore what is inside `now`, if it is of the saved kind."""
    signature, saved = content
    now = now.__self__ if isinstance(now, METHODS) else now
    if _signature(now) != signature:
        return
    if type(saved) is not dict:
        plan.reused.discard(id(now))
        plan.inside_opaque |= _items_of(now)
        plan.value_with(True, saved, now)
        return
    if id(now) in plan.reused:
        raise Mismatch("this function is in two places, where the snapshot's env had two functions")
    plan.reused.add(id(now))
    live = in_place.variables_of(now)
    plan.is_in_place = True
    fields = plan.fields(saved, SimpleNamespace(**live))[0]
    if changes := {k: v for k, v in fields.items() if k not in live or v is not live[k]}:
        plan.steps.append((in_place.set_variables, (now, changes)))
