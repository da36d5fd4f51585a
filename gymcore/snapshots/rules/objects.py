"""The rules for instances of users' classes: records, enums, helpers and other envs."""

import copy
import dataclasses
import datetime
from collections.abc import Callable
from enum import Enum, Flag
from operator import is_
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from gymcore._internal.attributes import attributes_of, set_attributes, snapshot_layout
from gymcore._internal.base import EnvBase
from gymcore.error import SnapshotError
from gymcore.snapshots import borrowed, engines, identity, in_place, kinds
from gymcore.snapshots.errors import Mismatch, Uncapturable, missing_object
from gymcore.snapshots.kinds import Node

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild


def note_class(capture: "Capture", value: Any) -> str:
    """Return the name of the value's class, and remember the class."""
    name = kinds.name_of(type(value))
    capture.classes[name] = type(value)
    return name


def _find_class(plan: "Rebuild", name: str, now: Any, is_right: Callable[[Any], bool]) -> Any:
    kind = type(now) if kinds.name_of(type(now)) == name else plan.classes.get(name)
    kind = kind or kinds.imported_class(name)
    if kind is None and kinds.has_fixed_name(type(now)):  # it may be in another module now
        kind = type(now) if name.endswith(f":{type(now).__qualname__}") else None
    if kind is None:
        raise Mismatch(f"the class {name} has not been imported, and a snapshot imports nothing")
    if not is_right(kind):
        raise Mismatch(f"the class {name} is not what it was when the snapshot was taken")
    return kind


def capture_dataclass(capture: "Capture", value: Any) -> Node:
    """Save a dataclass's name and attributes."""
    capture.number(value)
    return ["dataclass", note_class(capture, value), capture.fields(attributes_of(value))]


def rebuild_dataclass(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a dataclass, without calling its constructor."""
    if plan.can_reuse(now, plan.classes.get(node[1])):
        live, saved = getattr(now, "__dict__", None), node[2]
        if live and [*live] == [*saved] and all(map(is_, live.values(), saved.values())):
            return plan.reuse(now)  # as an env's parameters nearly always are
    kind = _find_class(plan, node[1], now, dataclasses.is_dataclass)
    new = object.__new__(kind)
    # A frozen one may be a constant or a key, so it stays only if it would not change.
    is_other = kind.__dataclass_params__.frozen and not _has_constants(now, node[2])
    built = plan.allocate(new, None if is_other else now)
    now = now if type(now) is kind else None
    layout, fields = snapshot_layout(kind), plan.fields(node[2], now)[0]
    if layout.skipped:
        live = attributes_of(now, everything=True)
        fields |= {name: live[name] for name in layout.skipped if name in live}
    for name in layout.slots:
        if name in fields:
            object.__setattr__(new, name, fields.pop(name))
    if fields:
        object.__setattr__(new, "__dict__", fields)
    return built


def _has_constants(now: Any, saved: dict[str, Any]) -> bool:
    live = attributes_of(now)
    for name, node in saved.items():
        value = live.get(name)
        if type(node) is not list:
            is_same = kinds.are_same_constants({name: node}, {name: value})
        elif node[0] == "tuple" and list not in map(type, node[1]):
            is_same = repr(tuple(node[1])) == repr(value)
        else:
            is_same = node[0] != "enum" or getattr(value, "name", None) == node[2]
        if not is_same:
            return False
    return True


def with_attributes(capture: "Capture", value: Any, node: Node) -> Node:
    """Add to a container's node the attributes that it has beside its items."""
    own = getattr(value, "__dict__", None)
    return ["attributes", node, capture.fields(own)] if own else node


def rebuild_attributes(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a container, and plan to set its attributes."""
    built = plan.value(node[1], now)
    fields = plan.fields(node[2], now if type(now) is type(built) else None)[0]
    plan.steps.append((in_place.overwrite, (vars(built), fields)))
    return built


def capture_namespace(capture: "Capture", value: SimpleNamespace) -> Node:
    """Save a `SimpleNamespace`."""
    capture.number(value)
    return ["namespace", capture.fields(vars(value))]


def rebuild_namespace(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a `SimpleNamespace`."""
    built = plan.allocate(new := SimpleNamespace(), now)
    vars(new).update(plan.fields(node[1], now if type(now) is type(built) else None)[0])
    return built


def capture_namedtuple(capture: "Capture", value: Any) -> Node:
    """Save a named tuple's class, field names and items."""
    node = ["namedtuple", note_class(capture, value), value._fields, capture.items(value)]
    return with_attributes(capture, value, node)


def rebuild_namedtuple(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a named tuple, if its class still has those fields."""
    _, name, fields, items = node
    kind = _find_class(plan, name, now, lambda kind: getattr(kind, "_fields", 0) == tuple(fields))
    return tuple.__new__(kind, plan.items(items, now))


def capture_enum(capture: "Capture", value: Enum) -> Node:
    """Save a member by its name, and flags by their value."""
    return [
        "enum",
        note_class(capture, value),
        value.value if isinstance(value, Flag) else value.name,
    ]


def rebuild_enum(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a member of an enum."""
    kind = _find_class(plan, node[1], now, lambda kind: issubclass(kind, Enum))
    return kind(node[2]) if issubclass(kind, Flag) else kind.__members__[node[2]]


def capture_datetime(capture: "Capture", value: datetime.datetime | datetime.time) -> Node:
    """Save a moment or a time of day, unless its zone has rules."""
    if not isinstance(value.tzinfo, datetime.timezone | None):
        raise Uncapturable(value.tzinfo if capture.policy is kinds.STRICT else value)
    return [type(value).__name__, value.isoformat()]


def capture_helper(capture: "Capture", value: Any) -> Node:
    """Save an object that gives and takes its own state."""
    capture.number(value)
    return ["object", type(value).__name__, capture.state(value)]


def rebuild_helper(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's helper or callable object, and plan to set its state."""
    is_right = callable(now) if node[0] == "callable" else kinds.has_snapshot_methods(type(now))
    if type(now).__name__ != node[1] or not is_right or id(now) in plan.reused:
        raise missing_object(f"a {node[1]} of its own", now)
    if any(each is now for each in kinds.borrowed_by(plan.place[0], plan.saved_state)):
        now = copy.deepcopy(now)
    elif id(now) in plan.taken and not plan.is_in_place:
        raise borrowed.refuse_sharing(now)
    plan.reuse(now)
    if node[0] == "callable":
        plan.steps.append((set_attributes, (now, fields := plan.fields(node[2], now)[0])))
        plan.note_write(now, attributes_of(now), fields)
    else:
        fields = plan.state(node[2], now)
        if plan.is_in_place:
            plan.note_write(now, now.get_snapshot_state(), dict(fields))
    return now


def _holds_known_env(capture: "Capture", value: Any) -> bool:
    """Tell whether `value` is a batch around the env at hand, whose snapshot would never end."""
    envs = engines.single_envs(value.unwrapped)
    return any(id(env.unwrapped) in capture.numbers for env in envs)


def capture_env(capture: "Capture", value: EnvBase) -> Node:
    """Save the layers of another env that have not been met yet."""
    if capture.policy is not kinds.STRICT:
        if capture.policy is kinds.CONFIGURATION or _holds_known_env(capture, value):
            return ["kept"]
        with capture.using(kinds.STRICT):
            return capture_env(capture, value)
    earlier, known = len(capture.arrays), len(capture.layers)
    outer, capture.keeps_views = capture.keeps_views, True
    try:
        layers = capture.stack(value)
    finally:
        capture.keeps_views = outer
    if capture.has_views:
        for array, _ in capture.arrays[:earlier]:
            if found := engines.locate(array, capture.layers[known:], capture.engines):
                raise SnapshotError(
                    f"a view of {found[1][0]} in {value} is kept in an attribute that was set "
                    "before the one that holds that env: set it afterwards, or keep a .copy()"
                )
    return ["env", layers] if layers else ["kept"]


def rebuild_env(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's env, and plan to restore it."""
    if not isinstance(now, EnvBase) or id(now) in plan.reused:
        raise missing_object(identity.describe_stack(node[1]), now)
    first = len(plan.steps)
    is_given = plan.is_in_place or any(each is now for each in plan.place[0]._given_envs)
    plan.stack(node[1], now)
    if is_given:
        plan.given_envs.append((now, slice(first, len(plan.steps))))
    return now
