"""Whether the first env that a constructor builds can stand for the others."""

import copyreg
import gc
import random
import sys
import weakref
from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.references import ObjectGraph
from gymcore.spaces import Space
from gymcore_compiler.batch.objects.copies import deep_copy
from gymcore_compiler.batch.objects.layers import copy_env
from gymcore_compiler.batch.references import shared_between
from gymcore_compiler.runtime.class_watch import IMMUTABLE_TYPE
from gymcore_compiler.runtime.comparing import are_alike
from gymcore_compiler.runtime.objects import is_generated, is_named_tuple

# These only record what the constructor was given.
_RECORDS = "spec", "_arguments"
_COPIED: set[type] = {list, tuple, dict, set, frozenset, deque, Counter, OrderedDict, defaultdict}
_COPIED |= {object, bytearray, SimpleNamespace, MethodType, partial, np.ndarray}
_COPIED |= {np.random.Generator, np.random.RandomState, random.Random}
_COPYING = {"__new__", "__del__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__"}
_COPYING |= {"__setstate__", "__getnewargs__", "__getnewargs_ex__", "__getattr__"}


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
    if not ids <= own or held & own or any(is_weakly_held(graph.objects[x]) for x in own):
        return False
    attributes = {name: id(x) for name, x in vars(envs[0]).items() if name not in _RECORDS}
    rules = _reached(graph, {attributes.pop("dynamics", 0)})
    del attributes["_parameters"]
    others = _reached(graph, set(attributes.values()), ids) & own
    if ids & rules or not _are_copied_whole(graph, set(attributes.values()), own - ids, ids):
        return False
    # Each of a copy's tables is made anew.
    for table in attributes_of(envs[0]._parameters, everything=True).values():
        if (parts := _reached(graph, {id(table)}) & own) & others:
            return False
        if sum(x in parts for key in parts for x in graph.children[key]) >= len(parts) > 0:
            return False  # it has a row twice
        others |= parts
    return True


def _are_copied_whole(graph: ObjectGraph, first: set[int], own: set[int], envs: set[int]) -> bool:
    """Tell whether `deepcopy` gives what a constructor would, for these attributes of an env."""
    others = graph.objects.keys() - own
    spaces = {key for key in own if isinstance(graph.objects[key], Space)}
    parts = _reached(graph, first & own - spaces, others | spaces)
    outermost = spaces & first.union(*map(graph.children.__getitem__, parts))
    for key in outermost:  # each of which is copied by itself
        inside = _reached(graph, {key}, others - envs) - {key}
        if inside & (parts | outermost | envs) or FunctionType in _classes(graph, inside):
            return False
    holders = Counter(child for key in parts for child in graph.children[key])
    holders.update(first)
    for each in map(graph.objects.__getitem__, parts):
        if type(each) is np.ndarray and each.base is not None:
            if not (each.flags.forc and id(each.base) in parts and holders[id(each.base)] == 1):
                return False
        elif (names := getattr(each, "__dict__", ())) and (
            "__deepcopy__" in names or isinstance(each, dict)
        ):
            return False
    if not all(map(_is_copied_plainly, _classes(graph, parts))):
        return False
    # A set's order depends on its history, and an object's hash may need its attributes.
    values = [graph.objects[key] for key in first & parts]
    memo = {key: each for key, each in graph.objects.items() if key not in parts}
    try:
        return are_alike(values, deep_copy(values, memo))
    except Exception:
        return False


def _classes(graph: ObjectGraph, keys: set[int]) -> set[type]:
    return {type(graph.objects[key]) for key in keys}


def _is_copied_plainly(cls: Any) -> bool:
    """Tell whether a copy of such an object has copies of all its parts, and nothing else runs."""
    if cls in _COPIED or issubclass(cls, np.random.BitGenerator):
        return True
    own = [x for base in cls.__mro__[:-1] for name, x in vars(base).items() if name in _COPYING]
    if is_named_tuple(cls):
        return len(own) == len(("__new__", "__getnewargs__"))
    is_usual = all(getattr(each, "__module__", None) == "dataclasses" for each in own)
    if any("__slots__" in vars(base) for base in cls.__mro__):  # which it would set by `setattr`
        is_usual &= cls.__setattr__ is object.__setattr__ or is_generated(cls.__setattr__)
    is_usual &= cls.__new__ is object.__new__ and not cls.__flags__ & IMMUTABLE_TYPE
    return is_usual and cls not in copyreg.dispatch_table


def _reached(graph: ObjectGraph, first: set[int], ends: Any = ()) -> set[int]:
    """Return the ids of what some objects lead to, without passing through the `ends`."""
    seen = set(waiting := list(first))
    while waiting:
        new = {x for x in graph.children.get(waiting.pop(), ()) if x not in seen and x not in ends}
        seen |= new
        waiting += new
    return seen


def is_weakly_held(thing: Any) -> bool:
    """Tell whether it has a weak reference, other than that of an env's record of its arguments."""
    if not (count := weakref.getweakrefcount(thing)):
        return False
    own = [getattr(getattr(thing, "_arguments", None), "_owner", None)]
    [usual] = map(sys.getrefcount, [object()])
    return count > 1 or own[0] is None or next(map(sys.getrefcount, own)) > usual + 1
