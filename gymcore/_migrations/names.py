"""The internal classes and functions that old pickles name, and what stands for each now.

A module that still exists asks through `__getattr__ = former_names(__name__)`. One that is gone is
listed in `FORMER_MODULES` of `gymcore.discovery.aliases`.
"""

from pkgutil import resolve_name
from typing import Any

_FIELDS = f"{__name__}:Fields"
_ARGUMENTS = {"Arguments": "gymcore._migrations.attributes:given_names"}
_COMPILED = "gymcore.vector.compiled"

MOVED = {
    "gymcore.dynamics.hooks": {"Hook": "gymcore._internal.patches:Original"},
    "gymcore.envs.registration.making_batches": {
        "_Order": "gymcore.envs.registration:BatchRequest"
    },
    "gymcore.envs.registration.standard_wrappers": {"apply": _FIELDS},
    "gymcore._attributes": _ARGUMENTS,
    "gymcore._internal.attributes": _ARGUMENTS,
    "gymcore.wrappers.vector._twins": {"_Outline": "gymcore.wrappers.vector._adapters:_SpacesOnly"},
    f"{_COMPILED}.env": {"CompiledVectorEnv": "gymcore.vector:CompiledVectorEnv"},
    f"{_COMPILED}.classes.batch": {"ClassEnvs": _FIELDS},
    f"{_COMPILED}.classes.holders": {"Holders": _FIELDS},
    f"{_COMPILED}.dynamics_envs": {"DynamicsEnvs": _FIELDS},
    f"{_COMPILED}.followed": {"Followed": _FIELDS, "_Entry": _FIELDS},
    f"{_COMPILED}.generators": {"Generators": _FIELDS},
    f"{_COMPILED}.lanes": {"Lanes": _FIELDS},
    f"{_COMPILED}.observations": {"ObservationColumns": _FIELDS, "_TextColumn": _FIELDS},
    f"{_COMPILED}.plan": {"Output": _FIELDS, "Plan": _FIELDS},
    f"{_COMPILED}.scheduler": {"Scheduler": _FIELDS},
    f"{_COMPILED}.sharing": {"Sharing": _FIELDS},
    f"{_COMPILED}.single_envs": {
        **dict.fromkeys(("SingleEnvs", "_itself", "_limited", "_pass"), _FIELDS),
        "_StepLimit": "gymcore_compiler.batch.single_envs:_StepLimit",
    },
}


class Fields:
    """An object of a class that is gone. It has only its attributes and its `arguments`."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> "Fields":
        """Keep what the pickle passes to the class."""
        fields = super().__new__(cls)
        fields.arguments = arguments
        return fields


def has_module(module: str) -> bool:
    """Tell whether old pickles name something in this module or package."""
    return any(f"{each}.".startswith(f"{module}.") for each in MOVED)


def find(module: str, name: str) -> Any:
    """Return what stands for a name in an old pickle, or None if there was no such name."""
    path = MOVED.get(module, {}).get(name)
    return path and resolve_name(path)
