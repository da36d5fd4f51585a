"""The ids of gymcore-gymnasium.

Importing `gymcore_gymnasium` has to register gymcore's envs with Gymnasium. Every unknown id is put
to these hooks, which must not import Gymnasium for that, so they are in a package of their own.
"""

import dataclasses
import importlib
import sys
from collections.abc import Mapping
from typing import Any

import gymcore
from gymcore.discovery.reserved import is_reserved

_EXPLICIT = "gymnasium/"
# Envs from these packages are the ones that gymcore's own plugins replace, or are those plugins'.
_REPLACED_PACKAGES = {"gymnasium", "ale_py", "gymcore_gymnasium"}


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs of the two ids that run an env of the old Gym."""
    return [
        gymcore.EnvSpec(f"GymV{api}Environment-v0", f"gymcore_gymnasium.legacy:make_v{api}")
        for api in (21, 26)
    ]


@gymcore.hookimpl
def gymcore_resolve(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of a third party's env in Gymnasium, or of any that is asked for by name."""
    is_explicit = env_id.startswith(_EXPLICIT)
    gymnasium = (
        importlib.import_module("gymnasium") if is_explicit else sys.modules.get("gymnasium")
    )
    registry: Mapping[str, Any] = getattr(gymnasium, "registry", {})
    name = env_id.removeprefix(_EXPLICIT)
    # An id has room for one namespace, so a dot stands for the slash after Gymnasium's.
    theirs = registry.get(name) or (
        registry.get(name.replace(".", "/", 1)) if is_explicit else None
    )
    if theirs is None or (not is_explicit and _would_stand_in(theirs)):
        return None
    from gymcore_gymnasium.specs import spec_from_gymnasium

    # The checker warns of vector rewards, and a spec does not tell which envs have those.
    return dataclasses.replace(spec_from_gymnasium(theirs), id=env_id, disable_env_checker=True)


def _would_stand_in(spec: Any) -> bool:
    """Tell whether a user who asks for this id may mean an env of gymcore's own."""
    creator = spec.entry_point or spec.vector_entry_point
    path = creator if isinstance(creator, str) else getattr(creator, "__module__", None) or ""
    package = path.partition(":")[0].partition(".")[0]
    return package in _REPLACED_PACKAGES or is_reserved(spec.namespace, spec.name)
