"""Snapshots of the Python objects of dynamics in columns, taken as those of single envs are.

Steps leave those objects alone. So one snapshot serves until something else may have changed them.
"""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

import gymcore  # whose snapshots are slow to import, and so come at their first use
from gymcore._internal.references import ObjectGraph, is_read_only, referents
from gymcore.core import Env
from gymcore.dynamics import DynamicsEnv
from gymcore.spaces import Space
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch.columns.holders import is_weakly_held
from gymcore_compiler.batch.columns.objects import (
    SPACES,
    EnvObjects,
    give_own_seeds,
    is_copied_whole,
    other_attributes,
    strip,
)
from gymcore_compiler.batch.interface import need_objects
from gymcore_compiler.batch.references import reached


class _Together(Env[Any, Any]):
    """Makes one snapshot of many, which another then holds without looking inside."""

    _snapshot_kind, _has_own_generator = "the objects of compiled dynamics", False
    envs: list[Any]


def save(
    objects: EnvObjects, prototype: DynamicsEnv, followed: Iterable[Any] = ()
) -> "gymcore.Snapshot":
    """Return a snapshot of the objects, or raise if they have one of the `followed` tables."""
    if (known := _known(objects, prototype)) is not None:
        return known
    if followed and _saved_ids(objects) & ObjectGraph([followed], _never).objects.keys():
        need_objects("a table that another attribute has too")
    together = _Together()
    try:
        together.envs = _block(objects.existing).snapshots()
    finally:
        _strip_all(objects)  # of the generators that a snapshot gives them
    _note(objects, prototype, saved := gymcore.snapshot(together))
    return saved


def load(objects: EnvObjects, prototype: DynamicsEnv, saved: "gymcore.Snapshot") -> None:
    """Take over the result of `save`."""
    if saved is _known(objects, prototype):
        return
    gymcore.restore(together := _Together(), saved)
    each, count = together.envs, objects.count
    made = count if len(each) == count else len(each) - 1
    _strip_all(objects)
    objects.use(made)
    envs = objects.existing
    # The batch saves this space itself, and may have sampled it since these were saved.
    own = [
        (x, copy.deepcopy(x._np_random), x._promised_seed) for x in _parts(prototype.action_space)
    ]
    try:
        _block(envs).restore(each + each[-1:] * (len(envs) - len(each)))
    finally:
        _strip_all(objects)
    give_own_seeds(objects.made[made:], range(made, len(objects.made)), envs[0])
    for space, generator, seed in own:
        if generator is not None and space._np_random is not None:
            space._np_random.bit_generator.state = generator.bit_generator.state
        else:
            space._np_random = generator
        space._promised_seed = seed
    objects.update(prototype)
    _note(objects, prototype, saved)


def load_attributes(objects: EnvObjects, prototype: DynamicsEnv, each: dict[str, Any]) -> None:
    """Take over the form that snapshots of version 2 and earlier have: a value for each env."""
    objects.use(objects.count if each else 0)
    for index, env in enumerate(objects.existing):
        for name in other_attributes(env).keys() - objects.usual.keys():
            del vars(env)[name]
        vars(env).update({name: x for name, x in objects.usual.items() if x is not None})
        vars(env).update({name: values[index] for name, values in each.items()})
    objects.update(prototype)


def _known(objects: EnvObjects, prototype: DynamicsEnv) -> "gymcore.Snapshot | None":
    saved, generators = objects.saved or (None, None)
    return saved if generators == _generator_states(prototype) else None


def _note(objects: EnvObjects, prototype: DynamicsEnv, saved: "gymcore.Snapshot") -> None:
    if _are_private(objects, prototype):
        objects.saved = saved, _generator_states(prototype)


def _generator_states(prototype: DynamicsEnv) -> list[Any]:
    """Those of the observation space, which a program can reach if it is the class's."""
    return [
        x._promised_seed if x._np_random is None else _state_of(x._np_random.bit_generator)
        for x in _parts(prototype.observation_space)
    ]


def _state_of(bits: Any) -> Any:
    return bits.state if type(bits) is np.random.PCG64 else repr(bits.state)  # which has arrays


def _are_private(objects: EnvObjects, prototype: DynamicsEnv) -> bool:
    """Tell whether only the batch could change what a snapshot of the objects has."""
    saved, envs = _saved_ids(objects), [*objects.existing, prototype]
    own = set(map(id, envs))
    spaces = [getattr(prototype, name) for name in SPACES]
    saved -= ObjectGraph(spaces, _never).objects.keys()
    graph = ObjectGraph([envs], _never, _saved_parts)
    held = graph.outside_references().keys() - own - {id(envs)}
    held |= {key for key in saved if is_weakly_held(graph.objects.get(key))}
    if any(
        np.ndarray is type(x) or not is_read_only(x)
        for x in _of(graph, reached(graph, held) & saved)
    ):
        return False
    return all(
        is_copied_whole(x) and not hasattr(x, "get_snapshot_state") for x in _of(graph, saved)
    )


def _of(graph: ObjectGraph, keys: set[int]) -> Iterable[Any]:
    return (graph.objects[key] for key in keys if key in graph.objects)


def _saved_ids(objects: EnvObjects) -> set[int]:
    """Return the ids of the editable objects that a snapshot of them has."""
    roots = [each for env in objects.existing for each in other_attributes(env).values()]
    roots += [getattr(env, name) for env in objects.existing for name in SPACES]
    return set(ObjectGraph(roots, _never, _saved_parts).objects)


def _saved_parts(value: Any) -> Iterable[Any]:
    return [value._np_random, *value._subspaces()] if isinstance(value, Space) else referents(value)


def _parts(space: Space) -> list[Space]:
    return [space, *(part for each in space._subspaces() for part in _parts(each))]


def _block(envs: list[Any]) -> EnvBlock:
    return EnvBlock([[env].pop for env in envs], AutoresetMode.NEXT_STEP)


def _strip_all(objects: EnvObjects) -> None:
    for env in objects.existing:
        strip(env)


def _never(_: Any) -> bool:
    return False
