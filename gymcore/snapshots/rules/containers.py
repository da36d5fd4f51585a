"""The rules for tuples, lists, sets and dicts, and their like."""

from collections import Counter, OrderedDict, defaultdict, deque
from typing import TYPE_CHECKING, Any

from gymcore._internal.stored import migrate
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.rules.objects import with_attributes

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild

MAPPINGS: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}
#: The functions that a `defaultdict` may name in a file.
_FACTORIES = {each.__name__: each for each in (int, float, bool, str, list, set, dict)}


def capture_fixed(capture: "Capture", value: Any) -> Node:
    """Save a tuple or a frozenset, which needs no number."""
    return [type(value).__name__, capture.items(value)]


def capture_slice(capture: "Capture", value: slice) -> Node:
    """Save a slice's start, stop and step."""
    return ["slice", capture.items((value.start, value.stop, value.step))]


def capture_collection(capture: "Capture", value: Any) -> Node:
    """Save a list or a set."""
    capture.number(value)
    return [type(value).__name__, capture.items(value)]


def capture_deque(capture: "Capture", value: deque[Any]) -> Node:
    """Save a deque's items and its limit."""
    return [*capture_collection(capture, value), value.maxlen]


def rebuild_list(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a list or a deque."""
    new: Any = deque(maxlen=node[2]) if node[0] == "deque" else []
    built = plan.allocate(new, now)
    new.extend(plan.items(node[1], now))
    return built


def rebuild_set(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a set."""
    new: set[Any] = set()
    built = plan.allocate(new, now)
    new.update(plan.items(node[1]))
    return built


def capture_mapping(capture: "Capture", value: dict[Any, Any]) -> Node:
    """Save a dict's keys, and then its values."""
    capture.number(value)
    return [type(value).__name__, capture.items(value), capture.items(value.values(), value)]


def rebuild_mapping(plan: "Rebuild", node: Node, now: Any, new: Any = None) -> Any:
    """Return one of `MAPPINGS`, or fill `new`."""
    new = MAPPINGS[node[0]]() if new is None else new
    built = plan.allocate(new, now)
    keys = plan.items(node[1])
    live = list(map(now.get, keys)) if isinstance(now, dict) else None
    for key, value in zip(keys, plan.items(node[2], live), strict=True):
        new[key] = value
    return built


def capture_ordered(capture: "Capture", value: Any) -> Node:
    """Save an `OrderedDict` or a `Counter`, which may have attributes too."""
    return with_attributes(capture, value, capture_mapping(capture, value))


def capture_defaultdict(capture: "Capture", value: defaultdict[Any, Any]) -> Node:
    """Save a dict, and its factory: by name if that is a built-in one, or else as any callable."""
    factory: Any = value.default_factory
    node = capture_mapping(capture, value)
    if factory is None or factory in _FACTORIES.values():
        return [*node, getattr(factory, "__name__", None)]
    return ["factory", node, capture.value(factory)]


def rebuild_factory(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a dict with a factory that is not built in."""
    built = rebuild_mapping(plan, node[1], now, new := defaultdict[Any, Any]())
    new.default_factory = plan.value(node[2], getattr(now, "default_factory", None))
    return built


def rebuild_defaultdict(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a dict with the built-in factory that is named, or with none."""
    if node[3] == "kept":
        return rebuild_factory(plan, migrate("snapshots.kept_factory", node), now)
    return rebuild_mapping(plan, node, now, defaultdict(_FACTORIES.get(node[3])))
