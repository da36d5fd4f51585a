"""The check that gymcore's envs make on an action, or on a batch of them, before they step."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gymcore._checks import describe
from gymcore._typing import Array
from gymcore.error import InvalidAction
from gymcore.spaces.batched_spaces import array_bounds
from gymcore.spaces.box import Box
from gymcore.spaces.dict import Dict
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.multi_binary import MultiBinary
from gymcore.spaces.multi_discrete import MultiDiscrete
from gymcore.spaces.space import Space
from gymcore.spaces.tuple import Tuple

_FEW = 128


def check_action(space: Space, action: Any, num_envs: int | None = None) -> Any:
    """Return `action` with arrays at its leaves, uncast, or raise `InvalidAction`.

    It refuses a wrong shape, a NaN, and a discrete value that is no integer or is out of range.
    A continuous value may lie beyond its bounds. With `num_envs`, `action` is a batch of that
    many actions from `space`.
    """
    if num_envs is None:
        return _check(space, action, (), "action")
    if type(space) is Discrete and _are_few_good_choices(space, action, num_envs):
        return action
    return _check(space, action, (num_envs,), "actions")


def _are_few_good_choices(space: Discrete, actions: Any, count: int) -> bool:
    """Pass the commonest batch without NumPy's comparisons, which workers would wait for."""
    is_plain = type(actions) is np.ndarray and actions.dtype.kind == "i"
    if not (is_plain and 0 < count <= _FEW and actions.shape == (count,)):
        return False
    chosen, start = set(actions.tolist()), int(space.start)
    return bool(start <= min(chosen) and max(chosen) < start + int(space.n))


def _check(space: Space, action: Any, batch: tuple[int, ...], path: str) -> Any:
    if isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        return _check_array(space, action, batch, path)
    if isinstance(space, Dict):
        if not isinstance(action, Mapping) or action.keys() != space.keys():
            raise InvalidAction(f"{path}: expected keys {list(space)}, found {describe(action)}")
        return {key: _check(space[key], action[key], batch, f"{path}[{key!r}]") for key in space}
    if isinstance(space, Tuple):
        sized = isinstance(action, Sequence) or (isinstance(action, np.ndarray) and action.ndim)
        if not sized or len(action) != len(space):
            raise InvalidAction(f"{path}: expected {len(space)} parts, found {describe(action)}")
        return tuple(_check(part, action[i], batch, f"{path}[{i}]") for i, part in enumerate(space))
    return action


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
    if refused.any():
        place = tuple(np.argwhere(refused)[0].tolist())
        path += str(list(place)) if place else ""
        expected = "a number" if continuous else f"a value in {space}"
        raise InvalidAction(f"{path}: expected {expected}, found {array[place]}")
    return array
