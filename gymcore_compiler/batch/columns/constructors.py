"""Whether the first env that a constructor builds can stand for the others."""

import gc
import sys
import weakref
from types import FunctionType
from typing import Any

from gymcore._internal.attributes import attributes_of
from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.batch.columns.comparing import are_alike
from gymcore_compiler.batch.objects.layers import copy_env
from gymcore_compiler.batch.references import shared_between

# These only record what the constructor was given.
_RECORDS = "spec", "_arguments"


def are_built_alike(first: Any, other: Any) -> bool:
    """Tell whether two new envs have the same class and attributes."""
    if type(first) is not type(other):
        return False
    other._take_attributes()  # as the first has
    one, two = (attributes_of(each, everything=True) for each in (first, other))
    return are_alike(one, two, (first, other))


def can_be_copied(envs: list[Any]) -> bool:
    """Tell whether copies would do for one or two new envs, which only this list should hold."""
    if _are_self_contained(envs):
        return True
    gc.collect()  # the wrappers that a function has taken off may still have them
    return _are_self_contained(envs)


def copies_of_first(envs: list[Any], count: int) -> list[Any]:
    """Return envs in the place of some that were like the first of two, and have been dropped."""
    graph = ObjectGraph([envs], lambda _: False)
    shared = [graph.objects[key] for key in shared_between(graph, envs)]
    return [copy_env(envs[0], shared) for _ in range(count)]


def shared_spaces(env: Any) -> list[Space]:
    """Return those of a new env's spaces, and of their parts, that every env is given."""
    graph = ObjectGraph([env], lambda _: False)
    shared = _reached(graph, graph.outside_references().keys() - {id(env)}, {id(env)})
    return [
        each for key, each in graph.objects.items() if key in shared and isinstance(each, Space)
    ]


def _are_self_contained(envs: list[Any]) -> bool:
    graph = ObjectGraph([envs], lambda _: False)
    held, ids = graph.outside_references().keys() - {id(envs)}, set(map(id, envs))
    shared = shared_between(graph, envs) if len(envs) > 1 else _reached(graph, held)
    own = graph.objects.keys() - shared
    if not ids <= own or held & own or any(_is_weakly_held(graph.objects[x]) for x in own):
        return False
    attributes = {name: id(x) for name, x in vars(envs[0]).items() if name not in _RECORDS}
    rules = _reached(graph, {attributes.pop("dynamics", 0)})
    del attributes["_parameters"]
    others = _reached(graph, set(attributes.values()), ids) & own
    # A copy would keep the first env's closures, and each of its tables is made anew.
    if ids & rules or any(type(graph.objects[key]) is FunctionType for key in others):
        return False
    for table in attributes_of(envs[0]._parameters, everything=True).values():
        if (parts := _reached(graph, {id(table)}) & own) & others:
            return False
        if sum(x in parts for key in parts for x in graph.children[key]) >= len(parts) > 0:
            return False  # it has a row twice
        others |= parts
    return True


def _reached(graph: ObjectGraph, first: set[int], ends: Any = ()) -> set[int]:
    """Return the ids of what some objects lead to, without passing through the `ends`."""
    seen = set(waiting := list(first))
    while waiting:
        new = {x for x in graph.children.get(waiting.pop(), ()) if x not in seen and x not in ends}
        seen |= new
        waiting += new
    return seen


def _is_weakly_held(thing: Any) -> bool:
    """Tell whether it has a weak reference, other than that of an env's record of its arguments."""
    if not (count := weakref.getweakrefcount(thing)):
        return False
    own = [getattr(getattr(thing, "_arguments", None), "_owner", None)]
    [usual] = map(sys.getrefcount, [object()])
    return count > 1 or own[0] is None or next(map(sys.getrefcount, own)) > usual + 1
