"""The registry, and the installed families of envs under their old paths."""

import importlib
from types import ModuleType

from gymcore_legacy.envs import registration as registration
from gymcore_legacy.envs.registration import (
    load_plugin_envs,
    make,
    pprint_registry,
    register,
    registry,
    spec,
)

__all__ = ["load_plugin_envs", "make", "pprint_registry", "register", "registry", "spec"]


def __getattr__(name: str) -> ModuleType:
    if name not in ("box2d", "classic_control", "mujoco", "toy_text"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as missing:
        raise AttributeError(str(missing)) from missing
