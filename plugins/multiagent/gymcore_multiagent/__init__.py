"""Envs with several agents. Each name is imported when it is first asked for."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gymcore_multiagent.bridge import from_pettingzoo, to_pettingzoo
    from gymcore_multiagent.env import MultiAgentEnv
    from gymcore_multiagent.flatten import FlattenAgents

_MODULES = {
    "FlattenAgents": "flatten",
    "MultiAgentEnv": "env",
    "from_pettingzoo": "bridge",
    "to_pettingzoo": "bridge",
}
__all__ = ["FlattenAgents", "MultiAgentEnv", "from_pettingzoo", "to_pettingzoo"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
