"""The objects that a class's constructor has left where the program can reach them."""

import functools
import gc
import operator
import weakref
from collections import Counter
from collections.abc import Iterable
from types import FrameType, FunctionType, MethodType
from typing import Any

from gymcore._internal.references import ObjectGraph
from gymcore.core import Wrapper
from gymcore.envs.registration import EnvSpec
from gymcore_compiler.batch.objects.holders import holders_in, stays_current
from gymcore_compiler.batch.objects.layers import CACHED, layers_of
from gymcore_compiler.runtime.metadata import Kernel

_HARMLESS = "gymcore_compiler.", "weakref.finalize"


def find_registered(
    envs: list[Any], roots: list[Any], changing: set[int], kernel: Kernel | None, is_new: bool
) -> list[Any]:
    """Return those objects of single envs that something outside leads to, such as a global list.

    Args:
        envs: The envs, without any bridges around them.
        roots: An entry for each reference that the batch itself has to them.
        changing: The ids of the objects that compiled code keeps a changing copy of.
        kernel: Theirs, whose tables have the first env's closures.
        is_new: Whether to count the holders of those too.
    """
    graph = ObjectGraph(roots, stays_current)
    counts, own = holders_in(graph), _own_objects(graph, envs)
    held = {key for key in counts if not isinstance(graph.objects[key], EnvSpec | CACHED)}
    known = {*graph.objects, id(roots), id(graph.objects)}
    held -= {id(envs), *kept_by_compiler(envs[0], kernel, known)}
    # A count also has the callers' variables, so these need a search of the heap. Alike envs
    # have alike holders, and the search is slow.
    groups: dict[tuple[type, int], list[int]] = {}
    leading = _reach(_parents(graph), own & changing)
    for key in counts:
        if key in held and key in leading:
            groups.setdefault((type(graph.objects[key]), counts[key]), []).append(key)
    for keys in groups.values():
        if not (is_new and any(_has_holder(graph.objects[x], known) for x in {keys[0], keys[-1]})):
            held.difference_update(keys)
    return [graph.objects[key] for key in _reach(graph.children, held) & own]


def leading_to(
    held: list[Any], used: set[int], ignored: set[int]
) -> tuple[list[Any], frozenset[int]]:
    """Return those of some objects that lead to the `used`, and the ids of all in the others."""
    graph = ObjectGraph(held := [x for x in held if id(x) not in ignored], stays_current)
    leading = _reach(_parents(graph), used & graph.objects.keys())
    return [x for x in held if id(x) in leading], frozenset(graph.objects.keys() - leading)


def _parents(graph: ObjectGraph) -> dict[int, list[int]]:
    parents: dict[int, list[int]] = {}
    for key, children in graph.children.items():
        for child in children:
            parents.setdefault(child, []).append(key)
    return parents


def kept_by_compiler(first_env: Any, kernel: Kernel | None, known: Iterable[int] = ()) -> set[int]:
    """Return the ids of those of its closures that, beside the env, only a kernel's tables hold."""
    graph = ObjectGraph([first_env], stays_current)
    if not (keys := [k for k, each in graph.objects.items() if type(each) is FunctionType]):
        return set()
    known = {*graph.objects, id(graph.objects), *known}
    waiting: list[Any] = [kernel.metadata] if kernel else []
    while waiting:
        each = waiting.pop()
        is_ours = type(each).__module__.startswith("gymcore_compiler.")
        if id(each) not in known and (is_ours or type(each) in (dict, list, tuple, set)):
            known.add(id(each))
            waiting += () if _is_module_namespace(each) else gc.get_referents(each)
    return {key for key in keys if not _has_holder(graph.objects[key], known)}


def _is_module_namespace(thing: Any) -> bool:
    return type(thing) is dict and "__builtins__" in thing


def _reach(links: dict[int, list[int]], first: Iterable[int], ends: Any = ()) -> set[int]:
    """Return what some links lead to, without passing through the `ends`."""
    seen = set(waiting := list(first))
    while waiting:
        new = [x for x in links.get(waiting.pop(), ()) if x not in seen and x not in ends]
        seen.update(new)
        waiting += new
    return seen


def _own_objects(graph: ObjectGraph, envs: list[Any]) -> set[int]:
    """Return the ids of what only one env has, even if what they share leads back to all."""
    stacks = [[*map(id, layers_of(env))] for env in envs]
    layers, reached = {key for stack in stacks for key in stack}, Counter[int]()
    ends = set(layers)
    for stack in stacks:
        reached.update(found := _reach(graph.children, stack, ends))
        ends.update(key for key in found if reached[key] > 1)
    return {key for key, count in reached.items() if count == 1}


def _has_holder(thing: Any, known: set[int]) -> bool:
    """Tell whether the program could get at an object by way of any but the `known` ones."""
    if not _finds_holder(thing, known):
        return False
    gc.collect()  # a translation that failed may have left it in its garbage
    return _finds_holder(thing, known)


def _finds_holder(thing: Any, known: set[int]) -> bool:
    ways = thing, *weakref.getweakrefs(thing)
    others = [x for x in gc.get_referrers(*ways) if id(x) not in known]
    others = list(filter(functools.partial(operator.is_not, ways), others))
    return not all(map(_is_harmless, others))


def _is_harmless(holder: Any) -> bool:
    """Tell whether this is the batch's own, or only waits for the env's end."""
    if type(holder) is dict:  # CPython makes an object's `__dict__` at will
        owners = (x for x in gc.get_referrers(holder) if getattr(x, "__dict__", None) is holder)
        return any(map(_is_harmless, owners))
    if isinstance(holder, MethodType):
        return holder.__name__ == "close"
    name = f"{type(holder).__module__}.{type(holder).__qualname__}"
    # The wrappers that run on whole arrays were built around the envs.
    return isinstance(holder, FrameType | Wrapper) or name.startswith(_HARMLESS)
