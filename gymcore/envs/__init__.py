"""The registry, and the installed families of envs under the paths that tutorials import."""

import importlib
from types import ModuleType

from gymcore.discovery import families
from gymcore.envs.registration import make, pprint_registry, register, registry, spec

__all__ = ["make", "pprint_registry", "register", "registry", "spec"]


def __getattr__(name: str) -> ModuleType:
    if families.family_named(name) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as missing:
        raise AttributeError(str(missing)) from missing
