"""How each kind of value becomes a node of the tree, and how it comes back.

A rule of `Capture` takes a value. Its twin of `Rebuild` takes the node, and what the target has in
its place now. The two must number the same objects in the same order.
"""

import array
import dataclasses
import datetime
import random
from collections import defaultdict, deque
from collections.abc import Callable
from enum import Enum
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore._attributes import cached_by_class
from gymcore._layers import Layer
from gymcore.snapshots import kinds
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.problems import Uncapturable
from gymcore.snapshots.rules import arrays, callables, containers, objects, randomness
from gymcore.spaces import Space

if TYPE_CHECKING:
    from gymcore.snapshots.capture import Capture
    from gymcore.snapshots.rebuild import Rebuild

_BY_TYPE: dict[type, Callable[["Capture", Any], Node]] = {
    tuple: containers.capture_fixed,
    frozenset: containers.capture_fixed,
    slice: containers.capture_slice,
    list: containers.capture_collection,
    set: containers.capture_collection,
    deque: containers.capture_deque,
    **dict.fromkeys(containers.MAPPINGS.values(), containers.capture_mapping),
    defaultdict: containers.capture_defaultdict,
    np.ndarray: arrays.capture_array,
    np.void: arrays.capture_row,
    bytearray: arrays.capture_bytearray,
    array.array: arrays.capture_packed,
    np.random.Generator: randomness.capture_generator,
    np.random.RandomState: randomness.capture_random_state,
    random.Random: randomness.capture_random,
    SimpleNamespace: objects.capture_namespace,
    datetime.datetime: objects.capture_datetime,
    datetime.time: objects.capture_datetime,
}


def _refuse(capture: "Capture", value: Any) -> Node:
    raise Uncapturable(value)


@cached_by_class
def capture_rule(kind: type) -> Callable[["Capture", Any], Node]:
    """Return the rule for the instances of a class."""
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    is_dataclass = dataclasses.is_dataclass(kind) and kind.__new__ is object.__new__
    for applies, rule in (
        (issubclass(kind, Layer), objects.capture_env),
        (kinds.has_pair(kind), objects.capture_helper),
        (issubclass(kind, Space), randomness.capture_space),
        (issubclass(kind, Enum), objects.capture_enum),
        (kinds.name_of(kind) == "numpy.ma:MaskedArray", arrays.capture_masked),
        (issubclass(kind, np.dtype), arrays.capture_dtype),
        (issubclass(kind, tuple) and hasattr(kind, "_fields"), objects.capture_namedtuple),
        (is_dataclass, objects.capture_dataclass),
        (kinds.is_window_type(kind), lambda capture, value: ["window"]),
        (kinds.is_code_type(kind), callables.capture_code),
    ):
        if applies:
            return rule
    return _refuse


#: The rule for each node, by its first entry. Files hold these names.
REBUILD_RULES: dict[str, Callable[["Rebuild", Node, Any], Any]] = {
    "same": lambda plan, node, now: plan.built[node[1]],
    "tuple": lambda plan, node, now: tuple(plan.items(node[1], now)),
    "frozenset": lambda plan, node, now: frozenset(plan.items(node[1])),
    "slice": lambda plan, node, now: slice(*plan.items(node[1])),
    "list": containers.rebuild_list,
    "deque": containers.rebuild_list,
    "set": containers.rebuild_set,
    **dict.fromkeys(containers.MAPPINGS, containers.rebuild_mapping),
    "defaultdict": containers.rebuild_defaultdict,
    "array": lambda plan, node, now: plan.place(node[1].copy("A"), now),
    "view": arrays.rebuild_view,
    "engine": arrays.rebuild_engine_view,
    "objects": arrays.rebuild_objects,
    "masked": arrays.rebuild_masked,
    "row": lambda plan, node, now: node[1].copy()[()],
    "dtype": lambda plan, node, now: node[1].dtype,
    "bytearray": lambda plan, node, now: plan.keep(bytearray(memoryview(node[1]))),
    "packed": lambda plan, node, now: plan.keep(array.array(node[1], node[2])),
    "Generator": randomness.rebuild_generator,
    "RandomState": randomness.rebuild_random_state,
    "Random": randomness.rebuild_random,
    "space": randomness.rebuild_space,
    "dataclass": objects.rebuild_dataclass,
    "namespace": objects.rebuild_namespace,
    "namedtuple": objects.rebuild_namedtuple,
    "enum": objects.rebuild_enum,
    "datetime": lambda plan, node, now: datetime.datetime.fromisoformat(node[1]),
    "time": lambda plan, node, now: datetime.time.fromisoformat(node[1]),
    "object": objects.rebuild_helper,
    "callable": objects.rebuild_helper,
    "env": objects.rebuild_env,
    "method": callables.rebuild_method,
    "partial": callables.rebuild_partial,
    "kept": callables.rebuild_kept,
    "window": lambda plan, node, now: now,
}
