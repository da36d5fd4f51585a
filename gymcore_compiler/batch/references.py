"""Which of a batch's objects a program holds, and which its sub-environments share."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from gymcore._internal.references import ObjectGraph


def shared_between(graph: ObjectGraph, owners: Iterable[Any]) -> set[int]:
    """Return the ids of the objects in `graph` that more than one of `owners` leads to."""
    reached = Counter[int]()
    for owner in owners:
        seen, waiting = set[int](), [id(owner)]
        while waiting:
            # An object that two have reached has passed that on to all that is inside it.
            if (key := waiting.pop()) not in seen and reached[key] < 2:
                seen.add(key)
                waiting += graph.children.get(key, ())
        reached.update(seen)
    return {key for key, count in reached.items() if count > 1}


def reached(graph: ObjectGraph, first: Iterable[int]) -> set[int]:
    """Return the ids of those of some objects that are in `graph`, and of what they lead to."""
    seen = set(waiting := [key for key in first if key in graph.objects])
    while waiting:
        new = set(graph.children[waiting.pop()]) - seen
        seen |= new
        waiting += new
    return seen


def is_held_elsewhere(values: list[Any], is_ignored: Callable[[Any], bool]) -> bool:
    """Tell whether any editable object in `values` can be reached other than through that list."""
    graph = ObjectGraph([values], is_ignored)
    is_weakly_held = any(map(weakref.getweakrefcount, graph.objects.values()))
    return is_weakly_held or any(key != id(values) for key in graph.outside_references())
