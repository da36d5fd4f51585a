"""Whether anything holds a part of some dynamics that would go stale while they run compiled."""

import itertools
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from gymcore._internal.references import ObjectGraph, referents
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.batch.columns.objects import IN_THE_ARRAYS
from gymcore_compiler.batch.plain import is_plain_code
from gymcore_compiler.batch.references import reached


def is_watched(env: DynamicsEnv, name: str) -> bool:
    """Tell whether an attribute may decide that a single env's step does without its rules."""
    hooks, method = env._all_hooks, type(env).changed_attribute
    if hooks is None or not hooks.asks_the_env:
        return hooks is not None and name in hooks.members
    return name in hooks.members or not is_plain_code(method) or name in method.__code__.co_names


def graph_of_stepped(
    roots: list[Any], example: DynamicsEnv, is_ignored: Callable[[Any], bool]
) -> ObjectGraph:
    """Return the envs that some roots lead to, with those of their parts that a step uses.

    A reference from any other of their attributes thereby counts as one from outside.
    """
    of_envs = set[int]()

    def parts_of(value: Any) -> Iterable[Any]:
        if isinstance(value, Env):
            of_envs.add(id(vars(value)))
            return [vars(value)]
        if id(value) not in of_envs:
            return referents(value)
        return [
            each
            for name, each in value.items()
            if name in IN_THE_ARRAYS
            or (name == "env" and "_parameters" not in value)
            or (example._all_hooks is not None and is_watched(example, name))
        ]

    return ObjectGraph(roots, is_ignored, parts_of)


def held_from_outside(
    suspects: set[int], roots: list[Any], is_ignored: Callable[[Any], bool], own: set[int]
) -> list[Any]:
    """Return an object through which the program reaches one of some envs, but for its `own`.

    An env's own attribute may lead back to it, as a viewer does, if nothing else has that.
    """
    graph = ObjectGraph(roots, is_ignored)
    held = graph.outside_references().keys() - own
    held |= {key for key, each in graph.objects.items() if is_weakly_held(each)}
    leading = (graph.objects[key] for key in held if suspects & reached(graph, [key]))
    return list(itertools.islice(leading, 1))


def is_weakly_held(thing: Any) -> bool:
    """Tell whether it has a weak reference, other than that of an env's record of its arguments."""
    if not (count := weakref.getweakrefcount(thing)):
        return False
    own = [getattr(getattr(thing, "_arguments", None), "_owner", None)]
    [usual] = map(sys.getrefcount, [object()])
    return count > 1 or own[0] is None or next(map(sys.getrefcount, own)) > usual + 1
