"""Building the envs of a batch, and finding out whether columns can hold them."""

import gc
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of
from gymcore._internal.references import ObjectGraph, is_read_only
from gymcore._internal.rewards import reward_space_of
from gymcore.core import Env
from gymcore.error import NeedsSingleEnvs
from gymcore.utils.data import same_data
from gymcore.vector.arguments import MAX_ENVS
from gymcore_compiler.batch import eligibility
from gymcore_compiler.batch.columns import holders
from gymcore_compiler.batch.columns.objects import (
    EnvObjects,
    shallow_copy,
    strip,
)
from gymcore_compiler.batch.columns.parameters import is_locked
from gymcore_compiler.batch.columns.plan import table_fields
from gymcore_compiler.batch.objects.copies import deep_copy
from gymcore_compiler.batch.plain import is_plain_class
from gymcore_compiler.runtime.comparing import are_alike

#: What all envs in columns have in common.
COMMON = "action_space", "observation_space", "render_mode", "metadata"
_PLAIN_BUILDS = 9


def build_envs(env_fn: Callable[[], Env], num_envs: int) -> tuple[Env, Any]:
    """Return an env that stands for all, and their `EnvObjects` if they can run in columns.

    Otherwise return the first env, and a function that gives the others.
    """
    generators = _global_generators()
    built: list[Any] = [env_fn()]  # a variable for an env would count as holding it
    try:
        eligibility.check_first(built[0])
        if not eligibility.runs_in_columns(built[0], num_envs):
            return built[0], env_fn
        name = type(built[0]).__name__
        if built[0]._np_random is not None:
            raise NeedsSingleEnvs(f"{name} uses its generator in its constructor")
        is_plain = _is_plain_constructor(built[0], env_fn)
        keeps_all = num_envs <= MAX_ENVS and not is_plain
        if keeps_all:
            fits = _build_all(built, env_fn, num_envs)
        else:
            fits = _build_alike(built, env_fn, num_envs, is_plain)
            if not (fits and same_data(_global_generators(), generators)):
                raise NeedsSingleEnvs(f"{name} may differ each time it is built")
    except BaseException:
        for env in built:
            env.close()
        raise
    if not fits:
        first, waiting = built[0], built[:0:-1]
        return first, lambda: waiting.pop() if waiting else env_fn()
    prototype = shallow_copy(built[0])
    template = strip(built.pop()) if len(built) < num_envs else None
    return prototype, EnvObjects(list(map(strip, built)), template, num_envs)


def _build_all(built: list[Any], env_fn: Callable[[], Env], num_envs: int) -> bool:
    """Build the others, up to the first that does not fit into columns with those before it."""
    borrowed = [getattr(built[0].parameters, name) for name in borrowed_tables(built[0])]
    fits = _is_private(built, 0, borrowed)
    while fits and len(built) < num_envs:
        built.append(env_fn())
        if fits := _has_same_rules(built[0], built[-1]) and _is_private(built, -1, borrowed):
            strip(built[-1])  # as so many tables might not fit into memory
    for env in () if fits else built[1:-1]:
        env._parameters = deep_copy(built[0].parameters, {id(each): each for each in borrowed})
    return fits


def _build_alike(
    built: list[Any], env_fn: Callable[[], Env], num_envs: int, is_plain: bool
) -> bool:
    """Add a second env, and tell whether copies of it can stand for those that follow."""
    borrowed = [getattr(built[0].parameters, name) for name in borrowed_tables(built[0])]
    if not (is_plain or _is_private(built, 0, borrowed)):
        return False
    builds = min(num_envs, _PLAIN_BUILDS if is_plain else MAX_ENVS)
    for index in range(1, builds):
        built.append(env_fn())
        if is_plain:
            is_same = same_data(_identity(built[0]), _identity(built[-1]))
        else:
            is_same = _are_built_alike(built[0], built[-1]) and _is_private(built, -1, borrowed)
        if not is_same:
            return False
        if index > 1:
            built.pop().close()
    return True


def borrowed_tables(env: Any) -> list[str]:
    """Name the tables of a new env that are read-only, or of which something else has a part."""
    if not (names := table_fields(type(env.parameters))):
        return []
    held = ObjectGraph([env.parameters], lambda _: False).outside_references().keys()
    parts = {x: ObjectGraph([getattr(env.parameters, x)], lambda _: False) for x in names}
    return [x for x in names if held & parts[x].objects.keys() or is_locked(env.parameters, x)]


def _is_private(built: list[Any], index: int, borrowed: list[Any]) -> bool:
    """Tell whether nothing else has a new env or what its steps use, but for `borrowed` tables."""
    for generation in (1, 2, None):  # the wrappers that a function has taken off may still have it
        if _is_only_in(built, index, borrowed):
            return True
        if generation is not None:
            gc.collect(generation)
    return False


def _is_only_in(built: list[Any], index: int, borrowed: list[Any]) -> bool:
    ids = set(map(id, borrowed))
    for name in table_fields(type(built[0].parameters)):
        own, first = (id(getattr(built[i].parameters, name)) for i in (index, 0))
        if own != first and ids & {own, first}:
            return False
    graph = ObjectGraph([built[index].parameters], lambda each: id(each) in ids)
    if sum(map(len, graph.children.values())) >= len(graph.objects):
        return False  # it has a row twice
    del graph
    graph = holders.graph_of_stepped([built[index]], built[0], lambda each: id(each) in ids)
    if id(built[index].parameters) in (outside := graph.outside_references()):
        return False
    held = (graph.objects[key] for key in outside)
    return all(map(is_read_only, held)) and not any(
        map(holders.is_weakly_held, graph.objects.values())
    )


def _has_same_rules(first: Any, other: Any) -> bool:
    if type(first) is not type(other) or not eligibility.is_dynamics(other):
        return False
    if not (has_same_dynamics(first, other) and holders.are_watched_alike(first, other)):
        return False
    same = (is_equal(getattr(first, name), getattr(other, name)) for name in COMMON)
    if not is_equal(reward_space_of(first), reward_space_of(other)):
        return False
    is_new = other._np_random is None and eligibility.has_no_state(other)
    return is_new and all(same) and are_alike(first.parameters, other.parameters)


def has_same_dynamics(first: Any, other: Any) -> bool:
    """Tell whether two envs have the very same functions, both from their class or both not."""
    one, two = (vars(env).get("dynamics") for env in (first, other))
    return one is two or (one is not None and two is not None and vars(one) == vars(two))


def is_equal(first: Any, second: Any) -> bool:
    """Tell whether two spaces, or the like, are the same but for their generators."""
    try:
        return first is second or same_data(first, second) or are_alike(first, second)
    except ValueError:  # an object that compares the arrays in it with ==
        return are_alike(first, second)


def _are_built_alike(first: Any, other: Any) -> bool:
    if not _has_same_rules(first, other):
        return False
    one, two = (attributes_of(each, everything=True) for each in (first, other))
    return are_alike(one, two, (first, other))


def _is_plain_constructor(env: Env, env_fn: Any) -> bool:
    """Tell whether only a class of a plain package builds it. None of those counts its calls."""
    cls, entry_point = type(env), getattr(env.spec, "entry_point", None)
    builder = getattr(env_fn, "func", env_fn)
    is_named = entry_point is cls or str(entry_point).endswith(f":{cls.__name__}")
    is_from_spec = is_named and getattr(builder, "__module__", None) == "gymcore_compiler.plugin"
    return is_plain_class(cls) and (builder is cls or is_from_spec)


def _global_generators() -> list[Any]:
    return [hash(random.getstate()[1]), np.random.get_state(legacy=False)]


def _identity(env: Any) -> list[Any]:
    return [
        type(env),
        env.action_space,
        env.observation_space,
        attributes_of(getattr(env, "parameters", env), everything=True),
    ]
