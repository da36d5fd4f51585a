"""The check that gymcore's envs make on an action, or on a batch of them, before they step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.discovery.conversion import converted
from gymcore.error import InvalidAction
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.box import Box
from gymcore.spaces.dict import Dict
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.multi_binary import MultiBinary
from gymcore.spaces.multi_discrete import MultiDiscrete
from gymcore.spaces.space import Space
from gymcore.spaces.tuple import Tuple

_ARRAY_SPACES = Box, Discrete, MultiDiscrete, MultiBinary
_FEW_FLOATS = 32
_FLOATS = frozenset(map(np.dtype, (np.float32, float)))


def check_action(space: Space, action: Any, num_envs: int | None = None) -> Any:
    """Check an action, and return it with its numbers in arrays of their own dtype.

    A continuous value may lie beyond its bounds.

    Args:
        space: The action space of a single env.
        action: The action, or with `num_envs` a batch of them.
        num_envs: The number of actions in that batch.

    Raises:
        InvalidAction: It has the wrong shape or a NaN, or a discrete value is not an integer in
            range.
    """
    # The commonest actions pass without NumPy's comparisons. All others get the whole check.
    if type(space) is Box:
        if (
            type(action) is np.ndarray
            and action.shape == (space._shape if num_envs is None else (num_envs, *space._shape))
            and action.size <= _FEW_FLOATS
            and action.dtype in _FLOATS
            and space.dtype in _FLOATS
        ):
            total = sum((action if action.ndim == 1 else action.ravel()).tolist())
            if total == total:  # so there is no NaN
                return action
    elif type(space) is Discrete:
        if num_envs is not None:
            if _are_good_choices(space, action, (num_envs,)):
                return action
        elif type(action) in (int, np.int64) and 0 <= int(action) - int(space.start) < space.n:
            return np.asarray(action)
    if num_envs is None:
        return _check(space, action, (), "action")
    return _check(space, action, (num_envs,), "actions")


def _are_good_choices(space: Discrete, actions: Any, batch: tuple[int, ...]) -> bool:
    """Pass the commonest batch quickly. `argmin` takes a fraction of the time of a comparison."""
    is_plain = type(actions) is np.ndarray and actions.dtype.kind == "i"
    if not (is_plain and actions.shape == batch and actions.size):
        return False
    low, high = actions.item(actions.argmin()), actions.item(actions.argmax())
    return bool((start := int(space.start)) <= low and high < start + int(space.n))


def _check(space: Space, action: Any, batch: tuple[int, ...], path: str) -> Any:
    if type(space) is Discrete and _are_good_choices(space, action, batch):
        return action
    if isinstance(space, _ARRAY_SPACES):
        return _check_array(space, action, batch, path)
    if isinstance(space, Dict):
        if not isinstance(action, Mapping) or action.keys() != space.keys():
            raise InvalidAction(
                f"{path}: expected keys {list(space)}, found {_keys(space, action)}"
            )
        return {key: _check(space[key], action[key], batch, f"{path}[{key!r}]") for key in space}
    if isinstance(space, Tuple):
        sized = isinstance(action, Sequence) or (isinstance(action, np.ndarray) and action.ndim)
        if not sized or len(action) != len(space):
            raise InvalidAction(f"{path}: expected {len(space)} parts, found {describe(action)}")
        return tuple(_check(part, action[i], batch, f"{path}[{i}]") for i, part in enumerate(space))
    own = converted(space, Space)
    return action if own is space else _check(own, action, batch, path)


def _keys(space: Dict, action: Any) -> str:
    """Say how the keys of `action` differ from those of `space`."""
    if not isinstance(action, Mapping):
        return describe(action)
    faults = [f"no {key!r}" for key in space if key not in action]
    return " and ".join(faults + [f"the unknown {k!r}" for k in action if k not in space.spaces])


def _check_array(
    space: Box | Discrete | MultiDiscrete | MultiBinary,
    action: Any,
    batch: tuple[int, ...],
    path: str,
) -> Array:
    continuous = space.dtype.kind == "f"
    try:
        array = np.asarray(action)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in ("biuf" if continuous else "biu"):
        expected = "numbers" if continuous else "integers"
        raise InvalidAction(f"{path}: expected {expected} from {space}, found {describe(action)}")
    if array.shape != batch + space.shape:
        raise InvalidAction(f"{path}: expected shape {batch + space.shape}, found {array.shape}")
    if continuous:
        refused = array != array
    else:
        low, high = array_bounds(space)
        refused = (array < low) | (array > high)
    if np.count_nonzero(refused):  # several times as quick as `any` on a small batch
        index = tuple(np.argwhere(refused)[0].tolist())
        path += str(list(index)) if index else ""
        expected = "a number" if continuous else f"a value in {space}"
        raise InvalidAction(f"{path}: expected {expected}, found {array[index]}")
    return array
