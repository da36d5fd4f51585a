"""Building the envs of a compiled class, which share the tables that none of them changes."""

import functools
from collections.abc import Callable

from gymcore._internal.checks import require_integer
from gymcore.core import Env
from gymcore.vector import layout
from gymcore.vector.arguments import MAX_ENVS
from gymcore.vector.block import EnvBlock
from gymcore.vector.vector_env import AutoresetMode
from gymcore_compiler.batch.objects import layers
from gymcore_compiler.batch.objects.envs import ClassEnvs
from gymcore_compiler.batch.objects.state import written_tables
from gymcore_compiler.batch.objects.tables import SharedTables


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
    tables = SharedTables(layers.layers_of(first)[-1], functools.partial(written_tables, [first]))

    def build() -> Env:
        tables.share_with(layers.layers_of(env := env_fn())[-1])
        return env

    block = EnvBlock([[first].pop, *[build] * (count - 1)], AutoresetMode.NEXT_STEP)
    try:
        layout.require_alike(list(map(layout.EnvDescription.of, block.envs)), "same")
        envs = ClassEnvs(block, build, step_limit, keeps_final=keeps_final)
        envs.tables = tables
        envs.follow_registered(is_new)
        return envs
    except BaseException:
        block.close()
        raise
