"""The entries that a multi-agent env puts in its info."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Each is an array with a bool for each agent.
FLAG_KEYS = ("alive", "acting", "agent_terminated", "agent_truncated")
AGENT_KEYS = (*FLAG_KEYS, "action_mask", "agent_info")


def has_waiting_agent(info: dict[str, Any]) -> bool:
    """Tell whether a living agent waits for its turn, in one env or in a batch."""
    return "acting" in info and bool((info["alive"] > info["acting"]).any())


def endings(
    info: dict[str, Any], terminated: Any, truncated: Any
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return who was terminated in this step and who truncated, in one env or in a batch.

    A wrapper such as `TimeLimit` ends an episode while agents are alive, and they end with it.
    """
    alive = info["alive"]
    return (
        info["agent_terminated"] | (alive & np.asarray(terminated)[..., None]),
        info["agent_truncated"] | (alive & np.asarray(truncated)[..., None]),
    )
