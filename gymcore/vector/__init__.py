"""Batches of envs that step together."""

from typing import TYPE_CHECKING, Any

from gymcore._internal import removed
from gymcore.vector import utils
from gymcore.vector.native import NativeVectorEnv
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import (
    AutoresetMode,
    VectorActionWrapper,
    VectorEnv,
    VectorObservationWrapper,
    VectorRewardWrapper,
    VectorWrapper,
)
from gymcore_compiler.batch.env import CompiledVectorEnv

if TYPE_CHECKING:
    from gymcore.vector.async_vector_env import AsyncVectorEnv

__all__ = [
    "AsyncVectorEnv",
    "AutoresetMode",
    "CompiledVectorEnv",
    "NativeVectorEnv",
    "SyncVectorEnv",
    "VectorActionWrapper",
    "VectorEnv",
    "VectorObservationWrapper",
    "VectorRewardWrapper",
    "VectorWrapper",
    "utils",
]


def __getattr__(name: str) -> Any:
    if name == "AsyncVectorEnv":  # imported at first use, as multiprocessing is slow to import
        from gymcore.vector.async_vector_env import AsyncVectorEnv

        return AsyncVectorEnv
    raise removed.missing(__name__, name)
