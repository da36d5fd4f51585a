"""Running Python's code on dynamics in columns: each env is a single env while it does."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gymcore.dynamics import DynamicsEnv
from gymcore_compiler.batch.columns.building import has_same_dynamics
from gymcore_compiler.batch.columns.holders import graph_of_stepped
from gymcore_compiler.batch.columns.objects import shallow_copy, strip
from gymcore_compiler.batch.columns.storage import Columns
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.batch.plain import is_plain_class
from gymcore_compiler.runtime.comparing import are_alike

Use = Callable[[int, DynamicsEnv], Any]


def _used(columns: Columns, count: int, use: Use, results: list[Any]) -> Iterator[DynamicsEnv]:
    """Use the first envs, and yield a copy of each with what it then has for the arrays."""
    is_plain = is_plain_class(type(columns.prototype))
    for index, env in enumerate(columns.objects.use(count)):
        try:
            references = sys.getrefcount(columns.fill(env, index))
            results.append(use(index, env))
            if sys.getrefcount(env) > references or not (is_plain or _is_followed(columns, env)):
                refuse("follow what a method has kept of an env, or has given it")
            yield shallow_copy(env)
        finally:
            strip(env)


def _is_followed(columns: Columns, env: DynamicsEnv) -> bool:
    held = graph_of_stepped([env], env, lambda _: False).outside_references().keys() - {id(env)}
    return not held and has_same_dynamics(env, columns.prototype)


def use_all(columns: Columns, use: Use) -> list[Any]:
    """Use each env, take over its state and its parameters, and return the results."""
    results: list[Any] = []
    columns.store(_used(columns, columns.count, use, results))
    return results


def use_first(
    columns: Columns, count: int, use: Use
) -> tuple[list[Any], Iterator[DynamicsEnv] | None]:
    """Use some envs. Return the results, and all envs for `Columns.store` if any has changed."""
    results: list[Any] = []
    moved = {
        index: env
        for index, env in enumerate(_used(columns, count, use, results))
        if not are_alike(_in_the_arrays(columns.load(index)), _in_the_arrays(env))
    }
    each = (moved.get(index) or columns.load(index) for index in range(columns.count))
    return results, each if moved else None


def _in_the_arrays(env: DynamicsEnv) -> Any:
    has_state = env._rule_state is not None or env._lent is not None
    values = (getattr(env.parameters, x.name) for x in dataclasses.fields(env.parameters))
    packed = [np.asarray(x) if hasattr(x, "__array__") else x for x in values]  # as toy text's `P`
    return has_state and env.full_state, env.np_random, packed
