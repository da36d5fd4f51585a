"""Batches that reset an env in the step that ends its episode."""

from collections.abc import Callable, Iterable
from typing import Any

from gymcore.utils.arguments import require_callable
from gymcore_legacy.vector import utils
from gymcore_legacy.vector.async_vector_env import AsyncVectorEnv
from gymcore_legacy.vector.sync_vector_env import SyncVectorEnv
from gymcore_legacy.vector.vector_env import VectorEnv, VectorEnvWrapper

__all__ = ["AsyncVectorEnv", "SyncVectorEnv", "VectorEnv", "VectorEnvWrapper", "make", "utils"]


def make(
    id: str,
    num_envs: int = 1,
    asynchronous: bool = True,
    wrappers: Callable[[Any], Any] | Iterable[Callable[[Any], Any]] | None = None,
    disable_env_checker: bool | None = None,
    **kwargs: Any,
) -> VectorEnv:
    """Build `num_envs` envs with `gymcore_legacy.make(id, **kwargs)`, each in `wrappers`."""
    from gymcore_legacy.envs.registration.making import env_functions

    stack = list(wrappers) if isinstance(wrappers, Iterable) else [wrappers] if wrappers else []
    for wrapper in stack:
        require_callable("wrappers", wrapper)
    kwargs["disable_env_checker"] = disable_env_checker
    functions = env_functions(id, num_envs, stack, kwargs)
    return AsyncVectorEnv(functions) if asynchronous else SyncVectorEnv(functions)
