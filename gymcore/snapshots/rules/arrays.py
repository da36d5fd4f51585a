"""The rules for NumPy's arrays, and for those of the standard library."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore.snapshots import engines
from gymcore.snapshots.errors import Uncapturable
from gymcore.snapshots.kinds import Node

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild


def capture_array(capture: "Capture", value: Any) -> Node:
    """Save a copy. `views.share` replaces it later if it overlaps another."""
    if value.base is not None and (found := engines.locate(value, capture.layers, capture.engines)):
        capture.objects.append(value)  # not by its id: the same array may be wanted both ways
        if capture.keeps_views:
            return ["engine", capture.numbers[id(found[0])], *found[1]]
        return ["array", value.copy("A")]
    if not value.dtype.hasobject:
        capture.number(value)
        node = ["array", value.copy("A") if capture.copies is None else capture.copy_of(value)]
    elif value.dtype in (object, np.dtype("T")):
        capture.number(value)
        items = capture.items(value.ravel().tolist())
        node = ["objects", value.shape, items, value.dtype != object]
    else:
        raise Uncapturable(value)
    capture.arrays.append((value, node))
    capture.has_views |= value.base is not None
    return node


def rebuild_view(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return an array in memory that it shares with others."""
    _, buffer, offset, empty, shape, strides = node
    if type(memory := plan.buffers[buffer]) is np.ndarray and memory.dtype.hasobject:
        raise ValueError("a view would show the addresses of objects")
    return plan.add(np.ndarray(shape, empty.dtype, memory, offset, strides))


def rebuild_engine_view(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a view into the target's engine."""
    return plan.add(engines.view(plan.built[node[1]], node[2:], plan.engines))


def rebuild_objects(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return an array of objects, or of strings of any length."""
    new = np.empty(len(node[2]), "T" if node[3] else object).reshape(node[1])
    built = plan.allocate(new, now)
    _fill(plan, new, node[2], now)
    return built


def rebuild_object_view(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return such an array in memory that it shares with others."""
    _, shape, items, _, buffer, offset, strides = node
    memory = plan.buffers[buffer]
    if not memory.dtype.hasobject or any(each % memory.itemsize for each in (offset, *strides)):
        raise ValueError("a view does not line up with its objects")
    built = plan.add(_object_view(memory, shape, offset, strides))
    _fill(plan, built, items, now)
    return built


def _object_view(memory: Any, shape: Any, offset: int, strides: Any) -> Any:
    """From NumPy 2.5 on, only a slice can view strings of any length, so one is tried first."""
    axes = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    step = next((strides[axis] for axis in axes[::-1] if shape[axis] > 1), memory.itemsize)
    items = memory[offset // memory.itemsize :: step // memory.itemsize or 1][: math.prod(shape)]
    if offset >= 0 and items.size == math.prod(shape):
        view = items.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))
        if all(n < 2 or a == b for n, a, b in zip(shape, view.strides, strides, strict=True)):
            return view
    try:
        return np.ndarray(shape, memory.dtype, memory, offset, strides)
    except TypeError:
        raise SnapshotError(
            "this NumPy cannot rebuild a view with gaps into an array of StringDType. "
            "Keep a copy in the env, or use dtype=object"
        ) from None


def _fill(plan: "Rebuild", array: Any, nodes: Any, now: Any) -> None:
    live = list(now.flat) if isinstance(now, np.ndarray) and now.dtype == object else None
    for index, item in zip(np.ndindex(array.shape), plan.items(nodes, live), strict=True):
        array[index] = item


def capture_masked(capture: "Capture", value: Any) -> Node:
    """Save a masked array's data and mask, either of which may be a view, and its settings."""
    capture.number(value)
    parts = capture.items((value.data, np.ma.getmask(value), np.array(value.fill_value)))
    return ["masked_array", parts, bool(value.hardmask)]


def rebuild_masked_array(plan: "Rebuild", node: Node, now: Any) -> Any:
    """Return a masked array."""
    number = len(plan.built)
    plan.add(None)
    live = (now.data, np.ma.getmask(now)) if isinstance(now, np.ma.MaskedArray) else None
    data, mask, fill_value = plan.items(node[1], live)
    built: Any = np.ma.array(data, fill_value=fill_value, hard_mask=node[2])
    plan.built[number] = built
    if isinstance(mask, np.ndarray):
        built._mask = mask  # the constructor would copy one that it has to combine
    return built


def capture_row(capture: "Capture", value: np.void) -> Node:
    """Save one item of a structured array, which may be a view of that."""
    if value.dtype.hasobject:
        raise Uncapturable(value)
    if value.base is not None:
        return ["row_view", capture_array(capture, np.asarray(value))]
    return ["row", np.array(value, copy=True)]


def capture_dtype(capture: "Capture", value: np.dtype[Any]) -> Node:
    """Save a dtype as an empty array."""
    return ["kept"] if value.hasobject else ["dtype", np.empty(0, value)]


def capture_bytearray(capture: "Capture", value: bytearray) -> Node:
    """Save a bytearray."""
    capture.number(value)
    capture.arrays.append((value, node := ["bytearray", bytes(value)]))
    return node


def capture_packed(capture: "Capture", value: Any) -> Node:
    """Save an `array.array`."""
    capture.number(value)
    capture.arrays.append((value, node := ["packed", value.typecode, capture.items(value)]))
    return node
