"""Building the envs of a compiled class, which share the tables that none of them changes."""

import functools
from collections.abc import Callable
from typing import Any

from gymcore._internal.checks import require_integer
from gymcore.core import Env
from gymcore.spaces.batched_values import leaves
from gymcore.vector import layout
from gymcore.vector.arguments import MAX_ENVS
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.objects.envs import ClassEnvs
from gymcore_compiler.batch.objects.job import ClassJob
from gymcore_compiler.batch.objects.signature import MASK_METHODS, Signature
from gymcore_compiler.batch.objects.state import spaces_of
from gymcore_compiler.batch.objects.tables import SharedTables, used_elsewhere
from gymcore_compiler.runtime.metadata import NotCompiled
from gymcore_compiler.runtime.objects import across_bridges


def build_class_envs(
    first: Env,
    env_fn: Callable[[], Env],
    count: int,
    step_limit: int | None,
    keeps_final: bool,
    is_new: bool,
) -> ClassEnvs:
    """Build the envs after the `first`, and compile them all. A pickle's are not new."""
    require_integer("num_envs of a compiled class", count, 1, MAX_ENVS)
    tables = SharedTables(layers.layers_of(first)[-1], functools.partial(_written_tables, first))

    def build() -> Env:
        tables.share_with(layers.layers_of(env := env_fn())[-1])
        return env

    block = EnvBlock([[first].pop, *[build] * (count - 1)], AutoresetMode.NEXT_STEP)
    try:
        layout.require_alike(list(map(layout.EnvDescription.of, block.envs)), "same")
        envs = ClassEnvs(block, build, step_limit, keeps_final=keeps_final)
        envs.follow_registered(is_new)
        return envs
    except BaseException:
        block.close()
        raise


def _written_tables(env: Env, tables: dict[str, Any]) -> set[str]:
    target, spaces = across_bridges(env), spaces_of(env)
    layers.prepare(target)
    remove_generator = layers.add_generators([target])
    dtypes = tuple(leaf.dtype for leaf, _ in leaves(env.action_space))
    masks = tuple(name for name in MASK_METHODS if layers.is_plain_method(target, name))
    try:
        facts = ClassJob([target], Signature(*spaces, dtypes, masks), tables).facts()
    except NotCompiled:
        return set(tables)
    finally:
        remove_generator()
    # What stays in Python, such as `render`, may write into any table that it touches.
    touched = used_elsewhere(map(type, layers.layers_of(env)), facts["lines"])
    return {*facts["unshared_tables"], *(touched & tables.keys())}
