"""The functions that take anything across."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import gymnasium
from gymnasium.envs.registration import EnvSpec as TheirSpec
from gymnasium.vector import VectorEnv as TheirBatch

import gymcore
from gymcore.error import InvalidType
from gymcore.utils.extras import require
from gymcore.vector import VectorEnv
from gymcore_gymnasium import spaces, specs
from gymcore_gymnasium.batches import BatchFromGymnasium, BatchToGymnasium
from gymcore_gymnasium.envs import FromGymnasium, ToGymnasium
from gymcore_gymnasium.legacy import is_gym_env

if TYPE_CHECKING:
    from gymcore_gymnasium.sb3 import SB3VecEnv


@overload
def to_gymnasium(env: gymcore.Env) -> gymnasium.Env[Any, Any]: ...
@overload
def to_gymnasium(env: VectorEnv) -> TheirBatch[Any, Any, Any]: ...
@overload
def to_gymnasium(env: gymcore.Space) -> gymnasium.Space[Any]: ...
@overload
def to_gymnasium(env: gymcore.EnvSpec) -> TheirSpec: ...
def to_gymnasium(env: Any) -> Any:
    """Return a gymcore env, batch, space or spec as Gymnasium's.

    An env that came from `from_gymnasium` is given back, and what is Gymnasium's stays as it is.

    Args:
        env: The env, vector env, space or spec to convert.

    Raises:
        InvalidType: It is none of those.
    """
    if isinstance(env, gymnasium.Env | TheirBatch | TheirSpec):
        return env
    if isinstance(env, FromGymnasium | BatchFromGymnasium):
        return env.bridged
    if isinstance(env, gymcore.Env):
        return ToGymnasium(env)
    if isinstance(env, VectorEnv):
        return BatchToGymnasium(env)
    if isinstance(env, gymcore.EnvSpec):
        return specs.spec_to_gymnasium(env)
    if spaces.is_space(env):
        return spaces.space_to_gymnasium(env)
    raise _refusal("to_gymnasium", "a gymcore env, batch, space or spec", env)


@overload
def from_gymnasium(env: gymnasium.Env[Any, Any]) -> gymcore.Env: ...
@overload
def from_gymnasium(env: TheirBatch[Any, Any, Any]) -> VectorEnv: ...
@overload
def from_gymnasium(env: gymnasium.Space[Any]) -> gymcore.Space: ...
@overload
def from_gymnasium(env: TheirSpec) -> gymcore.EnvSpec: ...
def from_gymnasium(env: Any) -> Any:
    """Return a Gymnasium env, batch, space or spec as gymcore's.

    An env that came from `to_gymnasium` is given back, and what is gymcore's stays as it is.

    Args:
        env: The env, vector env, space or spec to convert.

    Raises:
        InvalidType: It is none of those.
    """
    if isinstance(env, gymcore.Env | VectorEnv | gymcore.EnvSpec):
        return env
    if isinstance(env, ToGymnasium | BatchToGymnasium):
        return env.bridged
    if isinstance(env, gymnasium.Env):
        return FromGymnasium(env)
    if isinstance(env, TheirBatch):
        return BatchFromGymnasium(env)
    if isinstance(env, TheirSpec):
        return specs.spec_from_gymnasium(env)
    if spaces.is_space(env):
        return spaces.space_from_gymnasium(env)
    raise _refusal("from_gymnasium", "a Gymnasium env, batch, space or spec", env)


def to_sb3(envs: VectorEnv | TheirBatch[Any, Any, Any]) -> SB3VecEnv:
    """Return a vector env as Stable-Baselines3's `VecEnv`.

    Args:
        envs: A vector env, on any backend and in any autoreset mode.

    Raises:
        InvalidType: It is a single env, or is inside Gymnasium's vector `RecordEpisodeStatistics`.
        DependencyNotInstalled: Stable-Baselines3 is missing.
    """
    if isinstance(envs, gymcore.Env | gymnasium.Env):
        raise InvalidType(
            f"to_sb3: expected a batch from make_vec, found the single env {envs}. "
            "Stable-Baselines3 takes one as to_gymnasium(env)"
        )
    if not isinstance(envs, VectorEnv | TheirBatch):
        raise _refusal("to_sb3", "a batch from make_vec", envs)
    layer: Any = envs
    while isinstance(layer, gymnasium.vector.VectorWrapper) and not isinstance(layer, VectorEnv):
        if isinstance(layer, gymnasium.wrappers.vector.RecordEpisodeStatistics):
            raise InvalidType(
                "to_sb3 resets some envs only, and then Gymnasium's vector RecordEpisodeStatistics "
                "loses the others' counts: use Stable-Baselines3's VecMonitor in its place"
            )
        layer = layer.env
    require("stable_baselines3")
    from gymcore_gymnasium.sb3 import SB3VecEnv

    return SB3VecEnv(envs if isinstance(envs, VectorEnv) else from_gymnasium(envs))


def _refusal(function: str, expected: str, found: Any) -> InvalidType:
    advice = ""
    if isinstance(found, str):
        advice = ". Build it first, with make or make_vec"
    elif is_gym_env(found):
        advice = ". An env of the old Gym goes through from_gym"
    return InvalidType(f"{function}: expected {expected}, found {found!r}{advice}")
