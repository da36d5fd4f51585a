"""The core's tools for batches, under their old paths."""

from gymcore.vector.utils import (
    CloudpickleWrapper,
    clear_mpi_env_vars,
    create_shared_memory,
    read_from_shared_memory,
    write_to_shared_memory,
)
from gymcore_legacy._aliases import alias
from gymcore_legacy.vector.utils.numpy_utils import concatenate, create_empty_array
from gymcore_legacy.vector.utils.spaces import BaseGymSpaces, batch_space, iterate

__all__ = [
    "BaseGymSpaces",
    "CloudpickleWrapper",
    "batch_space",
    "clear_mpi_env_vars",
    "concatenate",
    "create_empty_array",
    "create_shared_memory",
    "iterate",
    "read_from_shared_memory",
    "write_to_shared_memory",
]

alias(__name__, "gymcore.vector.utils", "misc shared_memory")
