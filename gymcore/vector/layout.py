"""The spaces of a batch of single envs, and moving values between the envs and the batch."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.rewards import reward_space_of, shape_of
from gymcore._internal.strictness import has_strict_actions
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.discovery.conversion import accept, converted
from gymcore.error import InvalidAction, InvalidValue
from gymcore.spaces import Dict, Space, Text, Tuple
from gymcore.spaces.batched_spaces import batch_differing_spaces, batch_space
from gymcore.spaces.batched_values import MisfitValue, concatenate, iterate
from gymcore.spaces.equivalence import is_space_dtype_shape_equiv
from gymcore.spaces.space import ArraySpace
from gymcore.vector.block import BlockStep, Infos
from gymcore.vector.infos import add_info, merge_alike
from gymcore.vector.rewards import ShapedRewards, stack_rewards
from gymcore.vector.vector_env import AutoresetMode, Backend, VectorEnv

_BOOL = np.dtype(bool)


class EnvDescription(NamedTuple):
    """What a batch needs to know about one of its envs."""

    observation_space: Space
    action_space: Space
    metadata: dict[str, Any]
    render_mode: str | None
    strict_actions: bool
    reward_space: Space | None

    @classmethod
    def of(cls, env: Env) -> "EnvDescription":
        """Describe `env`."""
        spaces = converted(env.observation_space, Space), converted(env.action_space, Space)
        is_strict = has_strict_actions(env)
        return cls(*spaces, env.metadata, env.render_mode, is_strict, reward_space_of(env))


def read_observation_mode(mode: Any) -> Any:
    """Return "same", "different" or a pair of spaces, and refuse anything else."""
    if isinstance(mode, tuple) and len(mode) == 2:
        return tuple(accept("observation_mode", space, Space, "two spaces") for space in mode)
    if not (isinstance(mode, str) and mode in ("same", "different")):
        raise InvalidValue(
            'observation_mode: expected "same", "different" or (batch space, single space), '
            f"found {describe(mode)}"
        )
    return mode


def require_alike(descriptions: Sequence[EnvDescription], observation_mode: Any) -> Space:
    """Return one env's observation space, or raise unless the envs' spaces go together."""
    first = descriptions[0]
    own_spaces = isinstance(observation_mode, tuple)
    single: Space = observation_mode[1] if own_spaces else first.observation_space
    for index, (observations, actions, *_, rewards) in enumerate(descriptions):
        if shape_of(rewards) != shape_of(first.reward_space):
            raise RuntimeError(
                f"env {index}: expected rewards of shape {shape_of(first.reward_space)}, "
                f"found the reward_space {rewards}"
            )
        if actions is not first.action_space and actions != first.action_space:
            raise RuntimeError(
                f"env {index}: expected {first.action_space} actions, found {actions}"
            )
        if observation_mode != "same":
            fits, hint = is_space_dtype_shape_equiv(observations, single), ""
        else:
            fits = observations is single or observations == single
            hint = '. For bounds that differ, pass observation_mode="different"'
        if not fits:
            raise RuntimeError(
                f"env {index}: expected {single} observations, found {observations}{hint}"
            )
    return single


def adopt(
    batch: Backend[Any, Any],
    descriptions: Sequence[EnvDescription],
    observation_mode: Any,
    mode: AutoresetMode,
) -> None:
    """Give `batch` its size, spaces and metadata, once its envs are known to go together."""
    first, own_spaces = descriptions[0], isinstance(observation_mode, tuple)
    single = require_alike(descriptions, observation_mode)
    batch.num_envs = len(descriptions)
    batch.metadata = {**first.metadata, "autoreset_mode": mode}
    batch.render_mode = first.render_mode
    batch.single_action_space = first.action_space
    batch.single_reward_space = first.reward_space
    batch._shaped = ShapedRewards.of(first.reward_space)
    batch._show_observation_space(single)
    batch.action_space = batch_space(first.action_space, batch.num_envs)
    if own_spaces:
        batch.observation_space = observation_mode[0]
    elif observation_mode == "same":
        batch.observation_space = batch_space(single, batch.num_envs)
    else:
        batch.observation_space = batch_differing_spaces(
            [o.observation_space for o in descriptions]
        )


def share_out(num_envs: int, num_workers: int) -> list[range]:
    """Return the run of envs that each worker holds. Their lengths differ by one at most."""
    edges = [num_envs * index // num_workers for index in range(num_workers + 1)]
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def name_worker(envs: range) -> str:
    """Return what messages call the worker that holds `envs`."""
    first, last = envs[0], envs[-1]
    return f"worker of env {first}" if first == last else f"worker of envs {first} to {last}"


def split_actions(batch: VectorEnv, actions: Any, count: int | None = None) -> list[Any]:
    """Return an action for each env, or for `count` of them, or raise `InvalidAction`."""
    count = batch.num_envs if count is None else count
    try:
        each = list(iterate(batch.action_space, actions))
    except (TypeError, ValueError, LookupError) as cause:
        raise InvalidAction(
            f"actions: expected a batch of {count} from {batch.single_action_space}, "
            f"found {describe(actions)}"
        ) from cause
    if len(each) != count:
        raise InvalidAction(f"actions: expected {count}, one per env, found {len(each)}")
    return each


def stack_observations(space: Space, observations: list[Any], out: Any, first: int = 0) -> Any:
    """Stack the observations of the envs from `first` on. An error names the env at fault."""
    if type(out) is np.ndarray and out.ndim > 1 and out.size:
        lone = observations[0] if len(observations) == 1 else None
        if type(lone) is np.ndarray and lone.dtype is out.dtype and lone.shape == out.shape[1:]:
            out[0] = lone
            return out
        try:  # Arrays that are just right are copied once, and this checks all but their lengths.
            if set(map(len, observations)) == {out.shape[1]}:
                np.concatenate(observations, out=out.reshape(-1, *out.shape[2:]), casting="no")
                return out
        except (TypeError, ValueError):
            pass
    try:
        return concatenate(space, observations, out)
    except MisfitValue as misfit:
        problem = str(misfit).removeprefix("value")
        raise InvalidValue(f"env {first + misfit.index}: observation{problem}") from None


def stack_numbers(
    result: BlockStep, first: int = 0, shaped: ShapedRewards | None = None
) -> tuple[Array, Array, Array]:
    """Return the rewards and the two flags of a block's step as arrays, before its infos."""
    rewards, terminated, truncated, infos = result
    stacked = shaped.stack(rewards, infos, first) if shaped else stack_rewards(rewards, first)
    return stacked, np.frombuffer(terminated, _BOOL), np.frombuffer(truncated, _BOOL)


def stack_infos(infos: Infos, num_envs: int) -> dict[str, Any]:
    """Merge the envs' infos into the batch's."""
    merged = merge_alike(infos, num_envs) if infos else {}
    if merged is None:
        merged = {}
        for index, info in infos:
            add_info(merged, info, index, num_envs)
    return merged


def detach(space: Space, batch: Any) -> Any:
    """Copy the parts of a fresh batch that are still the envs' own objects, such as graphs."""
    if isinstance(space, ArraySpace | Text):
        return batch
    if isinstance(space, Tuple):
        return tuple(map(detach, space, batch))
    if isinstance(space, Dict):
        return {key: detach(space[key], batch[key]) for key in space}
    return copy.deepcopy(batch)
