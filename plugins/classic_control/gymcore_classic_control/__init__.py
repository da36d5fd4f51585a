"""Classic control tasks. Each class is imported when it is first asked for."""

import importlib
from typing import Any

_MODULES = {
    "AcrobotEnv": "acrobot",
    "CartPoleEnv": "cartpole",
    "Continuous_MountainCarEnv": "continuous_mountain_car",
    "MountainCarEnv": "mountain_car",
    "PendulumEnv": "pendulum",
}
__all__ = [
    "AcrobotEnv",
    "CartPoleEnv",
    "Continuous_MountainCarEnv",
    "MountainCarEnv",
    "PendulumEnv",
]
#: Copies can stand for these envs in a compiled batch.
__plain_envs__ = True


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    if name in (*_MODULES.values(), "utils"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
