"""What an env may ask of its spaces."""

import math
from typing import Any

import numpy as np

from gymcore.error import InvalidAction, InvalidValue
from gymcore.spaces import flatten
from gymcore.spaces.actions import check_action
from gymcore_compiler.frontend.operations import provided
from gymcore_compiler.frontend.operations.records import has_named, names_of
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.runtime.objects import ENTRIES


@implements(provided.space_contains)
def contains(space: Any, x: Any) -> Any:
    kind = type(space).__name__
    if kind == "Discrete":
        return isinstance(x, int | np.integer) and bool(space.start <= x < space.start + space.n)
    if kind == "Tuple":
        return all(tuple(part.contains(x[index]) for index, part in enumerate(space.spaces)))
    if kind not in ("Box", "MultiDiscrete", "MultiBinary"):
        unsupported("compiled code has contains() only for Tuple and for array spaces")
    values = x if isinstance(x, np.ndarray) else as_numpy(x, space.dtype)
    if values.shape != space.shape:
        return False
    if kind == "MultiBinary":
        return bool(np.all((values == 0) | (values == 1)))
    if kind == "MultiDiscrete":
        return bool(np.all((values >= space.start) & (values - space.start < space.nvec)))
    is_within = np.all((values >= space.low) & (values <= space.high))
    return np.can_cast(values.dtype, space.dtype) and bool(is_within)


@implements(check_action)
def checked_action(space: Any, action: Any) -> Any:
    if type(space).__name__ == "Dict":
        parts = space.spaces
        if has_named(parts, ENTRIES):
            unsupported("compiled code has check_action for a Dict only with text keys")
        if not isinstance(action, dict) or len(action) != len(names_of(parts)):
            raise InvalidAction(f"action: expected a value in {space}, found {action!r}")
        checked: Any = {}
        tuple(_check_entry(space, action, key, checked) for key in names_of(parts))  # unrolled
        return checked
    if type(space).__name__ == "Tuple":
        if len(action) != len(space.spaces):
            raise InvalidAction(f"action: expected a value in {space}, found {action!r}")
        return tuple(check_action(part, action[index]) for index, part in enumerate(space.spaces))
    array = as_numpy(action)
    is_real = space.dtype.kind == "f"
    if array.shape != space.shape or not (is_real or array.dtype.kind != "f"):
        raise InvalidAction(f"action: expected a value in {space}, found {action!r}")
    if np.any(array != array) or not (is_real or space.contains(as_numpy(array, space.dtype))):
        raise InvalidAction(f"action: expected a value in {space}, found {action!r}")
    return array


@implements()
def _check_entry(space: Any, action: Any, key: Any, checked: Any) -> None:
    if key not in action:
        raise InvalidAction(f"action: expected a value in {space}, found {action!r}")
    checked[key] = check_action(space.spaces[key], action[key])


@implements(flatten)
def flattened(space: Any, x: Any) -> Any:
    kind = type(space).__name__
    if kind == "Dict" and not has_named(space.spaces, ENTRIES):
        parts = space.spaces
        return np.concatenate(tuple(flatten(parts[key], x[key]) for key in names_of(parts)))
    if kind == "Tuple":
        if len(x) != len(space.spaces):
            raise InvalidValue(f"expected a value in {space}, found {x!r}")
        return np.concatenate(tuple(flatten(part, x[i]) for i, part in enumerate(space.spaces)))
    if kind in ("Box", "MultiBinary"):
        if (flat := np.array(x, space.dtype).ravel()).size != math.prod(space.shape):
            raise InvalidValue(f"expected {math.prod(space.shape)} entries, found {flat.size}")
        return flat
    if kind not in ("Discrete", "MultiDiscrete"):
        unsupported("compiled code can flatten only array spaces, Tuple and Dict")
    sizes = np.array(space.n if kind == "Discrete" else space.nvec, np.int64).ravel()
    chosen = np.array(x, np.int64).ravel() - np.array(space.start, np.int64).ravel()
    is_whole = as_numpy(x).dtype.kind != "f" and as_numpy(x).size == sizes.size
    if not is_whole or np.any((chosen < 0) | (chosen >= sizes)):
        raise InvalidValue(f"expected a value in {space}, found {x!r}")
    hot = np.zeros(sizes.sum(), space.dtype)
    hot[sizes.cumsum() - sizes + chosen] = 1
    return hot
