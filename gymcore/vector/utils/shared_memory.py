"""Batches of values in `multiprocessing` arrays."""

import math
from functools import singledispatch
from typing import Any

import numpy as np

from gymcore.error import CustomSpaceError, InvalidType
from gymcore.spaces import Dict, Graph, OneOf, Sequence, Space, Text, Tuple
from gymcore.spaces.batched_values import fit_value, unstack
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.space import ArraySpace, as_space
from gymcore.spaces.utils import flatten, flatten_space, unflatten


def _without_rule(function: Any, space: Any, *arguments: Any) -> Any:
    """Call `function` again if the space is another library's, and otherwise raise."""
    name = function.__name__
    if not isinstance(space, Space):
        return function(as_space(name, space), *arguments)
    if isinstance(space, Graph | Sequence):
        raise InvalidType(f"{name}: expected a space of a fixed size, found {space}")
    raise CustomSpaceError(f"{name} has no rule for {type(space).__name__}: register one")


@singledispatch
def create_shared_memory(space: Space, n: int = 1, ctx: Any = None) -> Any:
    """Return shared memory with room for a batch of values.

    Args:
        space: The space of one value.
        n: The number of values.
        ctx: A `multiprocessing` context, or None for the default one.

    Raises:
        InvalidType: The size of the space's values varies.
        CustomSpaceError: A custom space has no registered rule.
    """
    return _without_rule(create_shared_memory, space, n, ctx)


@singledispatch
def read_from_shared_memory(space: Space, shared_memory: Any, n: int = 1) -> Any:
    """Return the batch. Its arrays are live views; Text and OneOf values must be read again.

    Args:
        space: The space of one value.
        shared_memory: The result of `create_shared_memory`.
        n: The number of values.
    """
    return _without_rule(read_from_shared_memory, space, shared_memory, n)


@singledispatch
def write_to_shared_memory(space: Space, index: int, value: Any, shared_memory: Any) -> None:
    """Store the value of env `index`.

    Args:
        space: The space of one value.
        index: The index of the sub-environment.
        value: A member of the space.
        shared_memory: The result of `create_shared_memory`.
    """
    _without_rule(write_to_shared_memory, space, index, value, shared_memory)


@create_shared_memory.register(ArraySpace)
def _(space: ArraySpace, n: int = 1, ctx: Any = None) -> Any:
    import multiprocessing

    size = n * math.prod(space.shape)
    try:
        item = np.ctypeslib.as_ctypes_type(space.dtype)
    except NotImplementedError:  # C has no float16
        item, size = np.ctypeslib.as_ctypes_type(np.uint8), size * space.dtype.itemsize
    return (ctx or multiprocessing).Array(item, size)


@read_from_shared_memory.register(ArraySpace)
def _(space: ArraySpace, shared_memory: Any, n: int = 1) -> Any:
    return np.frombuffer(shared_memory.get_obj(), space.dtype).reshape(n, *space.shape)


@write_to_shared_memory.register(ArraySpace)
def _(space: ArraySpace, index: int, value: Any, shared_memory: Any) -> None:
    array = fit_value(space, value)
    if array.size:
        read_from_shared_memory(space, shared_memory, -1)[index] = array


@create_shared_memory.register(Text)
def _(space: Text, n: int = 1, ctx: Any = None) -> Any:
    return create_shared_memory(flatten_space(space), n, ctx)


@read_from_shared_memory.register(Text)
def _(space: Text, shared_memory: Any, n: int = 1) -> Any:
    rows = read_from_shared_memory(flatten_space(space), shared_memory, n)
    return tuple(unflatten(space, row) for row in rows)


@write_to_shared_memory.register(Text)
def _(space: Text, index: int, value: Any, shared_memory: Any) -> None:
    write_to_shared_memory(flatten_space(space), index, flatten(space, value), shared_memory)


def _parts(space: Tuple | Dict | OneOf) -> dict[Any, Space]:
    if isinstance(space, Dict):
        return space.spaces
    choice = [Discrete(len(space))] if isinstance(space, OneOf) else []
    return dict(enumerate([*choice, *space.spaces]))


@create_shared_memory.register(Tuple)
@create_shared_memory.register(Dict)
@create_shared_memory.register(OneOf)
def _(space: Tuple | Dict | OneOf, n: int = 1, ctx: Any = None) -> Any:
    areas = {key: create_shared_memory(part, n, ctx) for key, part in _parts(space).items()}
    return areas if isinstance(space, Dict) else tuple(areas.values())


@read_from_shared_memory.register(Tuple)
@read_from_shared_memory.register(Dict)
@read_from_shared_memory.register(OneOf)
def _(space: Tuple | Dict | OneOf, shared_memory: Any, n: int = 1) -> Any:
    batches = {k: read_from_shared_memory(s, shared_memory[k], n) for k, s in _parts(space).items()}
    if isinstance(space, OneOf):
        options = [unstack(option, batches[place + 1]) for place, option in enumerate(space.spaces)]
        return tuple((choice, options[choice][index]) for index, choice in enumerate(batches[0]))
    return batches if isinstance(space, Dict) else tuple(batches.values())


@write_to_shared_memory.register(Tuple)
@write_to_shared_memory.register(Dict)
@write_to_shared_memory.register(OneOf)
def _(space: Tuple | Dict | OneOf, index: int, value: Any, shared_memory: Any) -> None:
    parts = _parts(space)
    if isinstance(space, OneOf):
        value = {0: value[0], int(value[0]) + 1: value[1]}
        parts = {key: parts[key] for key in value}
    for key, part in parts.items():
        write_to_shared_memory(part, index, value[key], shared_memory[key])
