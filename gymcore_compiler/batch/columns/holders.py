"""Whether anything holds a part of some dynamics that would go stale while they run compiled."""

import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore._internal.attributes import snapshot_layout
from gymcore._internal.bytecode import with_nested
from gymcore._internal.references import ObjectGraph, referents
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.batch.columns.objects import IN_THE_ARRAYS
from gymcore_compiler.batch.plain import is_plain_code
from gymcore_compiler.runtime.comparing import are_alike


def is_watched(env: DynamicsEnv, name: str) -> bool:
    """Tell whether an attribute may decide that a single env's step does without its rules."""
    hooks, method = env._all_hooks, type(env).changed_attribute
    if hooks is None or not hooks.asks_the_env:
        return hooks is not None and name in hooks.members
    if is_plain_code(method):
        return name in hooks.members or name in method.__code__.co_names
    return name in hooks.members or name not in snapshot_layout(DynamicsEnv).skipped | IN_THE_ARRAYS


def has_own_check(env: DynamicsEnv) -> bool:
    """Tell whether each step asks a `changed_attribute` of the author's, which can read all."""
    asks = env._all_hooks is not None and env._all_hooks.asks_the_env
    return asks and not is_plain_code(type(env).changed_attribute)


def are_watched_alike(first: DynamicsEnv, other: DynamicsEnv) -> bool:
    """Tell whether one env can answer for another in an author's `changed_attribute`."""
    if not has_own_check(first):
        return True
    names = {
        name
        for code in with_nested(type(first).changed_attribute.__code__)
        for name in code.co_names
    }
    one, two = ({x: vars(e)[x] for x in sorted(names & vars(e).keys())} for e in (first, other))
    return are_alike(one, two)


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
        if isinstance(value, np.random.BitGenerator | np.random.SeedSequence):
            return [value.seed_seq] if hasattr(value, "seed_seq") else ()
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


def is_weakly_held(thing: Any) -> bool:
    """Tell whether it has a weak reference, other than that of an env's record of its arguments."""
    if not (count := weakref.getweakrefcount(thing)):
        return False
    own = [getattr(getattr(thing, "_arguments", None), "_owner", None)]
    [usual] = map(sys.getrefcount, [object()])
    return count > 1 or own[0] is None or next(map(sys.getrefcount, own)) > usual + 1
