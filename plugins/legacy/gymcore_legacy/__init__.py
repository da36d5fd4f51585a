"""The API of Gymnasium 0.29, on gymcore. Importing this changes nothing outside it."""

from gymcore_legacy import core, envs, error, logger, spaces, utils, vector, wrappers
from gymcore_legacy.core import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper
from gymcore_legacy.envs.registration import (
    make,
    make_vec,
    pprint_registry,
    register,
    register_envs,
    registry,
    spec,
)
from gymcore_legacy.spaces import Space

#: The version of the API, which scripts test to choose their code.
__version__ = "0.29.1"

__all__ = [
    "ActionWrapper",
    "Env",
    "ObservationWrapper",
    "RewardWrapper",
    "Space",
    "Wrapper",
    "core",
    "envs",
    "error",
    "logger",
    "make",
    "make_vec",
    "pprint_registry",
    "register",
    "register_envs",
    "registry",
    "spaces",
    "spec",
    "utils",
    "vector",
    "wrappers",
]
