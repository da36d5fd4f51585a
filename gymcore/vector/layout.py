"""The spaces of a batch of single envs, and moving values between the envs and the batch."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore._checks import describe
from gymcore._strictness import has_strict_actions
from gymcore._typing import Array
from gymcore.core import Env
from gymcore.error import InvalidAction, InvalidType, InvalidValue
from gymcore.spaces import Dict, Space, Text, Tuple
from gymcore.spaces.batched_spaces import batch_differing_spaces, batch_space
from gymcore.spaces.batched_values import MisfitValue, concatenate, iterate
from gymcore.spaces.equivalence import is_space_dtype_shape_equiv
from gymcore.spaces.space import ArraySpace
from gymcore.vector.block import BlockStep, Infos
from gymcore.vector.infos import add_info
from gymcore.vector.vector_env import AutoresetMode, VectorEnv

_BOOL = np.dtype(bool)


class Outline(NamedTuple):
    """What a batch needs to know about one of its envs."""

    observation_space: Space
    action_space: Space
    metadata: dict[str, Any]
    render_mode: str | None
    strict_actions: bool

    @classmethod
    def of(cls, env: Env) -> "Outline":
        """Read the outline of `env`."""
        spaces = env.observation_space, env.action_space
        return cls(*spaces, env.metadata, env.render_mode, has_strict_actions(env))


def check_observation_mode(mode: Any) -> None:
    """Refuse anything but "same", "different" or a pair of spaces."""
    if isinstance(mode, tuple) and len(mode) == 2:
        if not all(isinstance(space, Space) for space in mode):
            raise InvalidType(f"observation_mode: expected two spaces, found {describe(mode)}")
    elif not (isinstance(mode, str) and mode in ("same", "different")):
        raise InvalidValue(
            'observation_mode: expected "same", "different" or (batch space, single space), '
            f"found {describe(mode)}"
        )


def adopt(
    batch: VectorEnv, outlines: Sequence[Outline], observation_mode: Any, mode: AutoresetMode
) -> None:
    """Give `batch` its size, spaces and metadata, once its envs are known to go together."""
    first = outlines[0]
    own_spaces = isinstance(observation_mode, tuple)
    single = observation_mode[1] if own_spaces else first.observation_space
    for index, (observations, actions, *_) in enumerate(outlines):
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
    batch.num_envs = len(outlines)
    batch.metadata = {**first.metadata, "autoreset_mode": mode}
    batch.render_mode = first.render_mode
    batch.single_action_space, batch.single_observation_space = first.action_space, single
    batch.action_space = batch_space(first.action_space, batch.num_envs)
    if own_spaces:
        batch.observation_space = observation_mode[0]
    elif observation_mode == "same":
        batch.observation_space = batch_space(single, batch.num_envs)
    else:
        batch.observation_space = batch_differing_spaces([o.observation_space for o in outlines])


def share_out(num_envs: int, num_workers: int) -> list[range]:
    """Return the run of envs that each worker holds. Their lengths differ by one at most."""
    edges = [num_envs * place // num_workers for place in range(num_workers + 1)]
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def name_worker(envs: range) -> str:
    """Return what messages call the worker that holds `envs`."""
    first, last = envs[0], envs[-1]
    return f"worker of env {first}" if first == last else f"worker of envs {first} to {last}"


def split_actions(batch: VectorEnv, actions: Any) -> list[Any]:
    """Return an action for each env, or raise `InvalidAction`."""
    try:
        each = list(iterate(batch.action_space, actions))
    except (TypeError, ValueError, LookupError) as cause:
        raise InvalidAction(
            f"actions: expected a batch of {batch.num_envs} from {batch.single_action_space}, "
            f"found {describe(actions)}"
        ) from cause
    if len(each) != batch.num_envs:
        raise InvalidAction(f"actions: expected {batch.num_envs}, one an env, found {len(each)}")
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


def stack_rewards(rewards: list[Any], first: int = 0) -> Array:
    """Stack the rewards of the envs from `first` on. An error names the env at fault."""
    try:
        stacked = np.array(rewards)
        if stacked.ndim == 1 and stacked.dtype.kind in "biuf":
            return stacked.astype(float, copy=False)
    except ValueError:
        pass
    numbers = []
    for index, reward in enumerate(rewards, first):
        try:
            numbers.append(float(np.asarray(reward).item()))
        except (TypeError, ValueError):
            raise InvalidValue(
                f"env {index}: reward: expected a number, found {describe(reward)}"
            ) from None
    return np.array(numbers)


def stack_numbers(result: BlockStep, first: int = 0) -> tuple[Array, Array, Array]:
    """Return the rewards and the two flags of a block's step as arrays."""
    rewards, terminated, truncated, _ = result
    stacked = stack_rewards(rewards, first)
    return stacked, np.frombuffer(terminated, _BOOL), np.frombuffer(truncated, _BOOL)


def stack_infos(infos: Infos, num_envs: int) -> dict[str, Any]:
    """Merge the envs' infos into the batch's."""
    merged: dict[str, Any] = {}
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
