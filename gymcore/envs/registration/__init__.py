"""From an id to an env: specs, the registry, `make` and `make_vec`."""

from gymcore.envs.registration import store
from gymcore.envs.registration.batch_request import BatchRequest
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.ids import ENV_ID_RE, get_env_id, parse_env_id
from gymcore.envs.registration.listing import pprint_registry
from gymcore.envs.registration.lookup import find_highest_version, spec
from gymcore.envs.registration.making import make
from gymcore.envs.registration.making_batches import VectorizeMode, make_vec
from gymcore.envs.registration.plugins import plugin_specs
from gymcore.envs.registration.specs import EnvCreator, EnvSpec, VectorEnvCreator
from gymcore.envs.registration.store import namespace, register, register_envs, registry
from gymcore.envs.registration.wrapping import wrap
from gymcore.utils import overrides as _overrides
from gymcore.utils.record_constructor import WrapperSpec

__all__ = [
    "ENV_ID_RE",
    "BatchRequest",
    "EnvCreator",
    "EnvSpec",
    "VectorEnvCreator",
    "VectorizeMode",
    "WrapperSpec",
    "find_highest_version",
    "get_env_id",
    "load_env_creator",
    "make",
    "make_vec",
    "namespace",
    "parse_env_id",
    "plugin_specs",
    "pprint_registry",
    "register",
    "register_envs",
    "registry",
    "spec",
    "wrap",
]

_overrides.refuse_assignments(
    __name__, "registry", advice="change the registry in place, as mock.patch.dict does"
)
_overrides.refuse_assignments(
    __name__, "current_namespace", advice="register inside `with namespace(...)`"
)


def __getattr__(name: str) -> str | None:
    if name != "current_namespace":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return store.current_namespace.get()
