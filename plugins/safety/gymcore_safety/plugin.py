"""The ids and the wrappers of this plugin."""

from typing import Any

import gymcore
from gymcore.vector import VectorEnv
from gymcore_safety import episode_cost, step_api

# The mean return that counts as solved, as for the robot without a cost.
_ROBOTS = {
    "Ant": 6000.0,
    "HalfCheetah": 4800.0,
    "Hopper": 3800.0,
    "Humanoid": None,
    "Swimmer": 360.0,
    "Walker2d": None,
}


@gymcore.hookimpl
def gymcore_envs() -> list[gymcore.EnvSpec]:
    """Return the specs."""
    return [
        gymcore.EnvSpec(
            f"Safety/{name}Velocity-v1",
            f"gymcore_safety.velocity:{name}Velocity",
            reward_threshold=solved,
            max_episode_steps=1000,
            vector_entry_point=f"gymcore_safety.velocity:{name}Velocity.batch",
        )
        for name, solved in _ROBOTS.items()
    ]


@gymcore.hookimpl
def gymcore_wrappers() -> dict[str, str]:
    """Return the wrappers. Each name serves a single env and a batch."""
    return {
        "Safety/SixValueStep": f"{__name__}:six_value_step",
        "Safety/FiveValueStep": f"{__name__}:five_value_step",
        "Safety/RecordEpisodeCost": f"{__name__}:record_episode_cost",
    }


def six_value_step(env: Any) -> Any:
    """Apply `SixValueStep`, or its vector wrapper."""
    is_batch = isinstance(env, VectorEnv)
    return step_api.VectorSixValueStep(env) if is_batch else step_api.SixValueStep(env)


def five_value_step(env: Any) -> Any:
    """Apply `FiveValueStep`, or its vector wrapper."""
    is_batch = isinstance(env, VectorEnv)
    return step_api.VectorFiveValueStep(env) if is_batch else step_api.FiveValueStep(env)


def record_episode_cost(env: Any) -> Any:
    """Apply `RecordEpisodeCost`, or its vector wrapper."""
    if isinstance(env, VectorEnv):
        return episode_cost.VectorRecordEpisodeCost(env)
    return episode_cost.RecordEpisodeCost(env)
