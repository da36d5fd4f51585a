"""The rules for objects of no known kind, where they are inside a callable or an argument.

One whose state is its attributes is saved like a dataclass. Any other is opaque: the target keeps
its own, and a checksum tells whether that is in the same state.
"""

import sys
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any

from gymcore._internal.attributes import attributes_of, set_attributes, snapshot_layout
from gymcore._internal.checks import describe
from gymcore.snapshots import bytecode, digests, kinds
from gymcore.snapshots.errors import EngineInside, Mismatch, Uncapturable, missing_object
from gymcore.snapshots.kinds import CHECKED, LEAVES, Node
from gymcore.snapshots.rules import objects

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild


def capture_unknown(capture: "Capture", value: Any) -> Node:
    """Save an object that no other rule takes."""
    if capture.policy is kinds.IGNORED:
        return ["kept"]
    if capture.policy is CHECKED and capture.is_argument(value):
        return capture.defer(value)
    resources = capture.resources
    if kinds.is_resource_type(type(value)):
        capture.resources += 1
    elif kinds.is_plain_class(type(value)):
        mark = capture.mark()
        node = capture_instance(capture, value)
        # Rewinding the attributes that go with a file or a thread would put them out of step.
        if resources == capture.resources or callable(value):
            return mark_if_global(capture, value, node)
        capture.rollback(mark)
    if capture.policy is CHECKED or isinstance(value, Iterator):
        return mark_if_global(capture, value, capture_opaque(capture, value))
    if resources != capture.resources or kinds.is_stateless(value) or not capture.is_read(value):
        return ["kept"]
    # It may be an engine. A checksum would tell only at the restore, when the state is lost.
    if callable(getattr(type(value), "step", None)):
        raise EngineInside(value)
    if (node := capture_opaque(capture, value))[0] == "kept" and not callable(value):
        raise EngineInside(value)
    return node


def capture_instance(capture: "Capture", value: Any) -> Node:
    """Save an object's class and attributes."""
    capture.number(value)
    attributes = attributes_of(value)
    if capture.policy is CHECKED:
        return ["instance", objects.note_class(capture, value), capture.fields(attributes)]
    classes = type(value), *map(type, capture.layers)
    variables = frozenset().union(*map(bytecode.reassigned_attributes, classes))
    fields = capture_variables(capture, attributes, variables)
    return ["instance", objects.note_class(capture, value), fields]


def capture_variables(
    capture: "Capture", values: dict[str, Any], reassigned: Container[str]
) -> dict[str, Any]:
    """Save the attributes of an argument, or the variables of a closure.

    What a name always refers to is restored in place, since the caller may hold it too. What it
    refers to only for now may be a constant or a returned observation, so that is replaced.
    """
    fields = dict(values)
    for name, value in values.items():
        if type(value) in LEAVES:
            continue
        node = capture.value(value)
        if name in reassigned:
            if node == ["kept"] and not capture.is_skipped(value) and not callable(value):
                node = capture_opaque(capture, value)
            fields[name] = ["variable", node]
        elif node[0] in ("kept", "lambda"):
            fields[name] = ["optional", node]
        else:
            fields[name] = node
    return fields


def rebuild_variable(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a value without overwriting the target's."""
    return plan.value_with(False, node[1], now)


def rebuild_optional(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's own configuration, whatever it is, unless its holder is new."""
    if not plan.is_in_place:
        return plan.value(node[1], now)
    plan.defer(node[1][1] if node[1][0] == "lambda" else node[1], now)
    return now


def _find_class(plan: "Rebuild", name: str) -> type | None:
    """A file may name only a class from a module that the target's own objects come from."""
    if name in plan.classes:
        return plan.classes[name]
    module = name.partition(":")[0]
    own = (kinds.name_of(type(each)) for each in plan.built if id(each) in plan.reused)
    is_allowed = any(each.partition(":")[0] == module for each in own)
    return kinds.imported_class(name) if is_allowed else None


def rebuild_instance(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return an object with the saved attributes, without calling its constructor."""
    kind = type(now) if kinds.name_of(type(now)) == node[1] else _find_class(plan, node[1])
    if kind is None or not kinds.is_plain_class(kind):
        raise missing_object(f"a {node[1].partition(':')[2]}", now)
    now = now if type(now) is kind else None
    is_reusable = plan.can_reuse(now, kind)
    if is_reusable and kinds.are_same_constants(node[2], attributes_of(now)):
        return plan.reuse(now)
    outer = plan.is_in_place
    plan.is_in_place = is_in_place = outer and is_reusable
    built = plan.reuse(now) if is_in_place else plan.add(object.__new__(kind))
    fields = plan.fields(node[2], now)[0]
    plan.is_in_place = outer
    if is_in_place:
        # What is optional and the target lacks must not become None.
        for name, part in node[2].items():
            if type(part) is list and part[0] == "optional" and name not in attributes_of(now):
                del fields[name]
        plan.steps.append((set_attributes, (now, fields)))
        plan.note_write(now, attributes_of(now), fields)
    else:
        live, skipped = attributes_of(now, everything=True), snapshot_layout(kind).skipped
        set_attributes(built, fields | {k: live[k] for k in skipped if k in live})
    return built


def capture_opaque(capture: "Capture", value: Any) -> Node:
    """Save a checksum of an object that cannot be saved."""
    checksum = digests.digest(value, capture.inside_opaque)
    if checksum is not None:
        return ["opaque", type(value).__name__, checksum]
    # A native function has no state of its own.
    if capture.policy is CHECKED and not callable(value):
        raise Uncapturable(value, is_final=True)
    return ["kept"]


def rebuild_opaque(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return the target's object if it is in the saved one's state."""
    if digests.digest(now, plan.inside_opaque) != node[2]:
        raise Mismatch(
            f"a snapshot cannot save the {node[1]} here, and it differs from {describe(now)}, "
            "which this has. Write get_snapshot_state() and set_snapshot_state(state) on the class "
            "that holds it. If it has no bearing on episodes, name it in snapshot_skips there"
        )
    return now


def mark_if_global(capture: "Capture", value: Any, node: Node) -> Node:
    """Note if `value` is a global of an env's module, of which a copy would not do."""
    if type(node) is list and node[0] not in ("same", "kept", "global"):
        for module in {type(layer).__module__ for layer in capture.layers} & sys.modules.keys():
            for name, each in vars(sys.modules[module]).copy().items():
                if each is value:
                    return ["global", module, name, node]
    return node


def rebuild_global(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Restore a global in place if the target has it here, and otherwise as any other value."""
    found = getattr(sys.modules.get(node[1]), "__dict__", {}).get(node[2])
    if now is found or plan.is_in_place:
        return plan.value_with(True, node[3], now)
    kind = type(found)
    # A constant may be compared by `is`, so a copy would not do.
    is_constant = node[3][0] == "instance" and not bytecode.reassigned_attributes(kind)
    is_replaced = kind is type(now) and (is_constant or kind is object)
    return plan.value(node[3], found if is_replaced else now)
