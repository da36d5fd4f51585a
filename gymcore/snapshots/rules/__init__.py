"""How each kind of value becomes a node of the tree, and how it comes back.

A rule of `Capture` takes a value. A rule of `Rebuild` takes the node, and what the target has in
its place now. The two must number the same objects in the same order.
"""

import array
import dataclasses
import datetime
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from enum import Enum
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore._internal.attributes import cached_by_class
from gymcore._internal.base import EnvBase
from gymcore._internal.stored import migrate
from gymcore.snapshots import kinds
from gymcore.snapshots.errors import Uncapturable
from gymcore.snapshots.kinds import Node
from gymcore.snapshots.rules import arrays, callables, containers, instances, objects, randomness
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
    dict: containers.capture_mapping,
    OrderedDict: containers.capture_ordered,
    Counter: containers.capture_ordered,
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
        (issubclass(kind, EnvBase), objects.capture_env),
        (kinds.has_snapshot_methods(kind), objects.capture_helper),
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


#: Stands for an object inside an argument that was skipped, since the target has another kind.
NOT_BUILT = object()


def _rebuild_same(plan: "Rebuild", node: Node, now: Any) -> Any:
    built = plan.built[node[1]] if node[1] < len(plan.built) or not plan.deferred else NOT_BUILT
    return callables.rebuild_kept(plan, ["kept"], now) if built is NOT_BUILT else built


#: The rule for each node, by its first entry. Files hold these names: see `version_needed`.
REBUILD_RULES: dict[str, Callable[["Rebuild", Node, Any], Any]] = {
    "same": _rebuild_same,
    "tuple": lambda plan, node, now: tuple(plan.items(node[1], now)),
    "frozenset": lambda plan, node, now: frozenset(plan.items(node[1])),
    "slice": lambda plan, node, now: slice(*plan.items(node[1])),
    "list": containers.rebuild_list,
    "deque": containers.rebuild_list,
    "set": containers.rebuild_set,
    **dict.fromkeys(containers.MAPPINGS, containers.rebuild_mapping),
    "defaultdict": containers.rebuild_defaultdict,
    "array": lambda plan, node, now: plan.allocate(node[1].copy("A"), now),
    "view": arrays.rebuild_view,
    "engine": arrays.rebuild_engine_view,
    "objects": arrays.rebuild_objects,
    "masked": partial(migrate, "snapshots.masked_array"),
    "row": lambda plan, node, now: node[1].copy()[()],
    "dtype": lambda plan, node, now: node[1].dtype,
    "bytearray": lambda plan, node, now: plan.allocate(bytearray(memoryview(node[1])), now),
    "packed": lambda plan, node, now: plan.allocate(array.array(node[1], node[2]), now),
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
    "partial": partial(migrate, "snapshots.method_partial"),
    "kept": callables.rebuild_kept,
    "window": lambda plan, node, now: now,
    "given": lambda plan, node, now: plan.value(node[1], now),
    # Version 2 of the format adds these.
    "attributes": objects.rebuild_attributes,
    "bound": callables.rebuild_bound,
    "buffer": lambda plan, node, now: plan.add(plan.buffers[node[1]]),
    "callable_container": callables.rebuild_callable_container,
    "factory": containers.rebuild_factory,
    "functools.partial": callables.rebuild_partial,
    "global": instances.rebuild_global,
    "hidden": callables.rebuild_kept,
    "instance": instances.rebuild_instance,
    "lambda": callables.rebuild_lambda,
    "masked_array": arrays.rebuild_masked_array,
    "object_view": arrays.rebuild_object_view,
    "opaque": instances.rebuild_opaque,
    "optional": instances.rebuild_optional,
    "row_view": lambda plan, node, now: plan.value_with(False, node[1], None)[()],
    "same_bits": randomness.rebuild_same_bits,
    "variable": instances.rebuild_variable,
}
