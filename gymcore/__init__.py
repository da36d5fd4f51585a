"""The Gymnasium API on a minimal core. Envs come from plugins, which load at first use."""

from typing import TYPE_CHECKING, Any

from gymcore import dynamics, envs, error, logger, spaces, utils, vector, wrappers
from gymcore._internal.compilable import compilable
from gymcore.core import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper
from gymcore.discovery import aliases as _aliases
from gymcore.discovery import hookimpl, installed_plugins
from gymcore.envs.registration import (
    EnvSpec,
    VectorizeMode,
    WrapperSpec,
    make,
    make_vec,
    namespace,
    pprint_registry,
    register,
    register_envs,
    registry,
    spec,
    wrap,
)
from gymcore.spaces import Space
from gymcore.version import __version__ as __version__

if TYPE_CHECKING:
    from gymcore.snapshots import Snapshot, restore, snapshot

__all__ = [
    "ActionWrapper",
    "Env",
    "EnvSpec",
    "ObservationWrapper",
    "RewardWrapper",
    "Snapshot",
    "Space",
    "VectorizeMode",
    "Wrapper",
    "WrapperSpec",
    "compilable",
    "dynamics",
    "envs",
    "error",
    "hookimpl",
    "installed_plugins",
    "logger",
    "make",
    "make_vec",
    "namespace",
    "pprint_registry",
    "register",
    "register_envs",
    "registry",
    "restore",
    "snapshot",
    "spaces",
    "spec",
    "utils",
    "vector",
    "wrap",
    "wrappers",
]

_aliases.importer.install()

if not TYPE_CHECKING:
    __all__ = _aliases.present(__name__, __all__)

    def __getattr__(name: str) -> Any:
        return _aliases.attribute(__name__, name)
