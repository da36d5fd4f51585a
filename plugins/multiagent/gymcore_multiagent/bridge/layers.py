"""Looking through PettingZoo's wrappers and conversions."""

from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv, ParallelEnv


def layers(env: Any) -> Iterator[Any]:
    """Yield `env` and each env that it wraps or converts, outermost first."""
    while isinstance(env, AECEnv | ParallelEnv):
        yield env
        env = None if env.unwrapped is env else vars(env).get("aec_env", vars(env).get("env"))


def waiting_reward(env: Any, agent: Any) -> Any:
    """Return the reward that `last()` would give `agent` if it were selected now, or None."""
    if getattr(env.last, "__func__", None) is AECEnv.last:
        return env._cumulative_rewards.get(agent)
    # `last()` takes no agent, so an override can be asked in no other way.
    holders = [each for each in layers(env) if "agent_selection" in vars(each)]
    selected = [each.agent_selection for each in holders]
    try:
        for each in holders:
            each.agent_selection = agent
        return env.last(False)[1] if env.agent_selection == agent else None
    finally:
        for each, earlier in zip(holders, selected, strict=True):
            each.agent_selection = earlier
