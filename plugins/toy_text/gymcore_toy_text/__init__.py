"""Small tasks with discrete states. Each class is imported when it is first asked for."""

import importlib
from typing import Any

_MODULES = {
    "BlackjackEnv": "blackjack",
    "CliffWalkingEnv": "cliffwalking",
    "FrozenLakeEnv": "frozen_lake",
    "TaxiEnv": "taxi",
}
__all__ = ["BlackjackEnv", "CliffWalkingEnv", "FrozenLakeEnv", "TaxiEnv"]
#: Copies can stand for these envs in a compiled batch.
__plain_envs__ = True


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    if name in (*_MODULES.values(), "utils"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
