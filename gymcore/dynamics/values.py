"""Between the arrays that users see and the numbers and tuples that rules see."""

import functools
from collections import namedtuple
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore.dynamics.records import coerce
from gymcore.error import DynamicsError, InvalidValue
from gymcore.spaces import Box, Dict, Discrete, Space, Tuple
from gymcore.spaces.batched_values import fit_value
from gymcore.spaces.space import ArraySpace

USE_A_CLASS = "write an ordinary Env class, and mark it with @gymcore.compilable"
NUMBER_TYPES = frozenset({np.float32, np.float64, float})
_FEW_CHOICES = 64


def require_supported(name: str, space: Space) -> None:
    """Refuse a space that rules cannot describe with numbers and tuples."""
    if isinstance(space, Dict):
        record_type(tuple(space))
    if isinstance(space, Tuple | Dict):
        for part in space._subspaces():
            require_supported(name, part)
    elif not isinstance(space, ArraySpace):
        raise DynamicsError(
            f"{name}: expected Discrete, MultiDiscrete, MultiBinary, Box, Tuple or Dict, "
            f"found {describe(space)}"
        )


@functools.cache
def record_type(names: tuple[str, ...]) -> Any:
    """Return a named tuple class with these fields."""
    try:
        return namedtuple("Record", names)
    except ValueError as cause:
        raise DynamicsError(f"expected keys that can be attribute names: {cause}") from cause


def as_tuples(value: Any) -> Any:
    """Turn nested lists into nested tuples."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def to_rules(space: Space, action: Any) -> Any:
    """Convert an action that passed `check_action`: cast to the space's dtype, in tuples."""
    if isinstance(space, Tuple):
        return tuple(map(to_rules, space, action))
    if isinstance(space, Dict):
        return record_type(tuple(space))(*(to_rules(space[key], action[key]) for key in space))
    with np.errstate(over="ignore"):
        return as_tuples(action.astype(space.dtype).tolist())


def number_type(action: Any) -> type:
    """Return the one of `NUMBER_TYPES` that NumPy computes with, given this vector's entries."""
    first = action[0] if isinstance(action, list | tuple) else action
    if type(first) in (float, int, bool):
        return float
    dtype = np.asarray(first).dtype
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def _is_float_vector(space: Space) -> bool:
    return isinstance(space, Box) and len(space.shape) == 1 and space.dtype.kind == "f"


def action_shortcuts(space: Space) -> tuple[Container[int], tuple[Any, ...] | None]:
    """Return the integers, and the shape and dtype of the arrays, that need no conversion."""
    start, count = (int(space.start), int(space.n)) if isinstance(space, Discrete) else (0, 0)
    vector = (space.shape, space.dtype) if _is_float_vector(space) else None
    choices = range(start, start + count)  # a set is quicker to search
    return frozenset(choices) if count <= _FEW_CHOICES else choices, vector


def observation_shortcut(space: Any, observation: Any) -> Any:
    """Return the type of the rules' result if it needs no conversion, or its dtype and size."""
    if _is_float_vector(space):
        return space.dtype, space.shape[0]
    parts = (
        zip(space, observation, strict=True)
        if type(observation) is tuple and isinstance(space, Tuple)
        else [(space, observation)]
    )
    is_plain = all(isinstance(part, Discrete) and type(value) is int for part, value in parts)
    return type(observation) if is_plain else None


def parts_of(space: Tuple | Dict, value: Any, path: str) -> list[tuple[Any, int]]:
    """Pair each key of `space` with its position in the tuple that the rules returned."""
    if isinstance(space, Dict):
        fields = getattr(value, "_fields", None)
        if fields is not None and set(fields) == space.keys():
            return [(key, fields.index(key)) for key in space]
        expected = f"a NamedTuple with the fields {list(space)}"
    elif isinstance(value, tuple) and len(value) == len(space):
        return [(index, index) for index in range(len(space))]
    else:
        expected = f"a tuple of {len(space)} parts"
    raise DynamicsError(f"{path}: expected {expected}, found {describe(value)}")


def from_rules(space: Any, value: Any, path: str = "observation") -> Any:
    """Convert what `observation` returned to a value of `space`."""
    if isinstance(space, Discrete) and type(value) is int:
        return value
    if isinstance(space, ArraySpace):
        try:
            array = fit_value(space, value)
        except InvalidValue as cause:
            raise DynamicsError(path + str(cause).removeprefix("value")) from None
        return int(array) if isinstance(space, Discrete) else array.astype(space.dtype)
    parts = {
        key: from_rules(space[key], value[index], f"{path}[{key!r}]")
        for key, index in parts_of(space, value, path)
    }
    return parts if isinstance(space, Dict) else tuple(parts.values())


def kind_of(number: Any, path: str) -> type:
    """Return bool, int or float for one number of a state."""
    for kind, family in ((bool, np.bool_), (int, np.integer), (float, np.floating)):
        if isinstance(number, kind | family):
            return kind
    raise DynamicsError(
        f"{path}: expected a number or a tuple, found {describe(number)}. For arrays, {USE_A_CLASS}"
    )


# A state is laid out as its `example` is. These two functions are the only ones that walk it.


def flatten_state(
    example: Any, state: Any, containers: Any = tuple, path: str = "state"
) -> Iterator[tuple[str, type, Any]]:
    """Yield each number of `state` in order, after its path and its kind in `example`."""
    if not isinstance(example, tuple):
        yield path, kind_of(example, path), state
        return
    is_sized = isinstance(state, containers) and getattr(state, "shape", None) != ()
    if not is_sized or len(state) != len(example):
        raise InvalidValue(f"{path}: expected {len(example)} entries, found {describe(state)}")
    for index, part in enumerate(example):
        yield from flatten_state(part, state[index], containers, f"{path}[{index}]")


def _join(example: Any, parts: list[Any]) -> Any:
    return type(example)(*parts) if hasattr(example, "_fields") else tuple(parts)


def build_state(
    example: Any, numbers: Iterator[Any], join: Callable[[Any, list[Any]], Any] = _join
) -> Any:
    """Put `numbers` into the structure of `example`. `join` makes each tuple from its parts."""
    if not isinstance(example, tuple):
        return next(numbers)
    return join(example, [build_state(part, numbers, join) for part in example])


def conform(example: Any, state: Any) -> Any:
    """Return a state from a user with the structure and the types of `example`."""
    numbers = flatten_state(example, state, (tuple, list, np.ndarray))
    return build_state(example, iter([coerce(*each) for each in numbers]))
