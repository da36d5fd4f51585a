"""The rules for NumPy's arrays, and for those of the standard library."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore.snapshots import engines
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.problems import Uncapturable

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild


def capture_array(capture: "Capture", value: Any) -> Node:
    """Save a copy. `views.share` replaces it later if it overlaps another."""
    if value.base is not None and (found := engines.locate(value, capture.layers, capture.engines)):
        capture.met.append(value)  # not by its id: the same array may be wanted both ways
        if capture.keeps_views:
            return ["engine", capture.numbers[id(found[0])], *found[1]]
        return ["array", value.copy("A")]
    capture.number(value)
    if value.dtype.hasobject:
        if value.dtype not in (object, np.dtype("T")):
            raise Uncapturable(value)
        return [
            "objects",
            value.shape,
            capture.items(value.ravel().tolist()),
            value.dtype != object,
        ]
    node = ["array", value.copy("A")]
    capture.arrays.append((value, node))
    capture.has_views |= value.base is not None
    return node


def rebuild_view(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return an array in memory that it shares with others."""
    _, buffer, offset, empty, shape, strides = node
    return plan.keep(np.ndarray(shape, empty.dtype, plan.buffers[buffer], offset, strides))


def rebuild_engine_view(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a view into the target's engine."""
    return plan.keep(engines.view(plan.built[node[1]], node[2:], plan.engines))


def rebuild_objects(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return an array of objects, or of strings of any length."""
    built = plan.keep(np.empty(len(node[2]), "T" if node[3] else object).reshape(node[1]))
    live = list(now.flat) if isinstance(now, np.ndarray) and now.dtype == object else None
    flat = built.reshape(-1)
    for place, item in enumerate(plan.items(node[2], live)):
        flat[place] = item
    return built


def capture_masked(capture: "Capture", value: Any) -> Node:
    """Save a masked array's data, mask and fill value."""
    capture.number(value)
    return [
        "masked",
        value.data.copy(),
        np.ma.getmaskarray(value).copy(),
        np.array(value.fill_value),
    ]


def rebuild_masked(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a masked array."""
    return plan.keep(np.ma.array(node[1].copy(), mask=node[2].copy(), fill_value=node[3]))


def capture_row(capture: "Capture", value: np.void) -> Node:
    """Save one item of a structured array."""
    if value.dtype.hasobject:
        raise Uncapturable(value)
    return ["row", np.array(value, copy=True)]


def capture_dtype(capture: "Capture", value: np.dtype[Any]) -> Node:
    """Save a dtype as an empty array."""
    return ["kept"] if value.hasobject else ["dtype", np.empty(0, value)]


def capture_bytearray(capture: "Capture", value: bytearray) -> Node:
    """Save a bytearray."""
    capture.number(value)
    return ["bytearray", bytes(value)]


def capture_packed(capture: "Capture", value: Any) -> Node:
    """Save an `array.array`."""
    capture.number(value)
    return ["packed", value.typecode, capture.items(value)]
