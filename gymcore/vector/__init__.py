"""Batches of envs that step together."""

from typing import TYPE_CHECKING, Any

from gymcore.discovery import aliases as _aliases
from gymcore.vector import utils
from gymcore.vector.sync_vector_env import SyncVectorEnv
from gymcore.vector.vector_env import (
    AutoresetMode,
    VectorActionWrapper,
    VectorEnv,
    VectorObservationWrapper,
    VectorRewardWrapper,
    VectorWrapper,
)

if TYPE_CHECKING:
    from gymcore.vector.async_vector_env import AsyncVectorEnv
    from gymcore.vector.native import NativeVectorEnv
    from gymcore_compiler.batch.env import CompiledVectorEnv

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

if not TYPE_CHECKING:
    __all__ = _aliases.present(__name__, __all__)

    def __getattr__(name: str) -> Any:
        return _aliases.attribute(__name__, name)
