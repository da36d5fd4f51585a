"""The nodes of snapshot format 1 that are no longer written."""

from functools import partial
from typing import Any

import numpy as np

from gymcore.snapshots.kinds import Node
from gymcore.snapshots.rebuild import Rebuild
from gymcore.snapshots.rules.callables import rebuild_method


def masked_array(plan: Rebuild, node: Node, now: Any) -> Any:
    """Return a masked array, which shares no memory."""
    return plan.add(np.ma.array(node[1].copy(), mask=node[2].copy(), fill_value=node[3]))


def method_partial(plan: Rebuild, node: Node, now: Any) -> Any:
    """Return a partial of a method."""
    function = rebuild_method(plan, node[1], getattr(now, "func", None))
    arguments = plan.value(node[2], getattr(now, "args", None))
    return partial(function, *arguments, **plan.value(node[3], getattr(now, "keywords", None)))


def kept_factory(node: Node) -> Node:
    """Return today's node for a `defaultdict` that keeps the target's factory."""
    return ["factory", node[:3], ["kept"]]
