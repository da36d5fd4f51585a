"""From an id to an env, with the old arguments. The ids are those of the core's registry."""

from gymcore.envs import registration as _core
from gymcore.envs.registration import (
    ENV_ID_RE,
    EnvCreator,
    VectorEnvCreator,
    WrapperSpec,
    find_highest_version,
    get_env_id,
    namespace,
    parse_env_id,
    register_envs,
)
from gymcore.utils import overrides as _overrides
from gymcore_legacy.envs.registration.entry_points import load_env_creator, load_plugin_envs
from gymcore_legacy.envs.registration.making import make, make_vec
from gymcore_legacy.envs.registration.specs import EnvSpec
from gymcore_legacy.envs.registration.store import pprint_registry, register, registry, spec

__all__ = [
    "ENV_ID_RE",
    "EnvCreator",
    "EnvSpec",
    "VectorEnvCreator",
    "WrapperSpec",
    "find_highest_version",
    "get_env_id",
    "load",
    "load_env_creator",
    "load_plugin_envs",
    "make",
    "make_vec",
    "namespace",
    "parse_env_id",
    "pprint_registry",
    "register",
    "register_envs",
    "registry",
    "spec",
]

#: Gym's name for `load_env_creator`.
load = load_env_creator

_overrides.refuse_assignments(
    __name__, "registry", advice="change the registry in place, as mock.patch.dict does"
)
_overrides.refuse_assignments(
    __name__, "current_namespace", advice="register inside `with namespace(...)`"
)


def __getattr__(name: str) -> str | None:
    if name != "current_namespace":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _core.current_namespace
