"""The space that a batch of values belongs to. Public as `gymcore.vector.utils`."""

import copy
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.error import InvalidType, InvalidValue
from gymcore.spaces.box import Box
from gymcore.spaces.dict import Dict
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.multi_binary import MultiBinary
from gymcore.spaces.multi_discrete import MultiDiscrete
from gymcore.spaces.space import Space, as_space
from gymcore.spaces.tuple import Tuple


def _rng(space: Space) -> np.random.Generator:
    return copy.deepcopy(space.np_random)


def _repeat(value: Any, n: int) -> Array:
    return np.broadcast_to(value, (n, *np.shape(value)))


def array_bounds(space: Box | Discrete | MultiDiscrete | MultiBinary) -> tuple[Array, Array]:
    """Return the lowest and the highest value of each entry, in the space's shape and dtype."""
    if isinstance(space, Box):
        return space.low, space.high
    if isinstance(space, MultiBinary):
        return np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8)
    count = space.n if isinstance(space, Discrete) else space.nvec
    return np.asarray(space.start), np.asarray(space.start + (count - 1))


@singledispatch
def batch_space(space: Space, n: int = 1) -> Space:
    """Return the space of `n` values from `space`, with a copy of its generator.

    Array spaces gain a leading axis, Tuple and Dict batch their parts, and any other space
    becomes a Tuple of `n` copies, each with a seed of its own.

    Args:
        space: The space of one value.
        n: The number of values.
    """
    if not isinstance(space, Space):
        return batch_space(as_space("batch_space", space), n)
    batch = Tuple([copy.deepcopy(space) for _ in range(n)], _rng(space))
    batch.seed(_rng(space).integers(10**8, size=n).tolist())
    return batch


@batch_space.register(Box)
@batch_space.register(MultiDiscrete)
@batch_space.register(MultiBinary)
def _(space: Box | MultiDiscrete | MultiBinary, n: int = 1) -> Space:
    low, high = array_bounds(space)
    return Box(_repeat(low, n), _repeat(high, n), dtype=space.dtype, seed=_rng(space))


@batch_space.register(Discrete)
def _(space: Discrete, n: int = 1) -> Space:
    return MultiDiscrete(_repeat(space.n, n), space.dtype, _rng(space), _repeat(space.start, n))


@batch_space.register(Tuple)
def _(space: Tuple, n: int = 1) -> Space:
    return Tuple([batch_space(part, n) for part in space], _rng(space))


@batch_space.register(Dict)
def _(space: Dict, n: int = 1) -> Space:
    parts = {key: batch_space(space[key], n) for key in space}
    return Dict(parts, _rng(space), sort_keys=space.sort_keys)


@singledispatch
def batch_differing_spaces(spaces: Any) -> Space:
    """Return the space of one value from each of `spaces`, which may differ in their bounds.

    A rule registered for a type of space is called with the whole list.

    Args:
        spaces: Spaces of one type and shape.
    """
    if not spaces:
        raise InvalidValue("batch_differing_spaces: expected at least one space, found none")
    spaces = [as_space("batch_differing_spaces", space) for space in spaces]
    first = spaces[0]
    for other in spaces:
        if not isinstance(other, type(first)):
            raise InvalidType(f"expected spaces of one type, found {first} and {other}")
    rule = batch_differing_spaces.dispatch(type(first))
    if rule is not batch_differing_spaces.dispatch(object):
        return rule(spaces)
    return Tuple(map(copy.deepcopy, spaces), _rng(first))


def _require_alike(spaces: Sequence[Any], what: str, values: Sequence[Any]) -> None:
    for space, value in zip(spaces, values, strict=True):
        if value != values[0]:
            raise InvalidValue(f"expected spaces of the same {what}, found {spaces[0]} and {space}")


@batch_differing_spaces.register(Box)
@batch_differing_spaces.register(MultiDiscrete)
@batch_differing_spaces.register(MultiBinary)
def _(spaces: Sequence[Box | MultiDiscrete | MultiBinary]) -> Space:
    _require_alike(spaces, "shape and dtype", [(space.shape, space.dtype) for space in spaces])
    lows, highs = zip(*map(array_bounds, spaces), strict=True)
    return Box(np.stack(lows), np.stack(highs), dtype=spaces[0].dtype, seed=_rng(spaces[0]))


@batch_differing_spaces.register(Discrete)
def _(spaces: Sequence[Discrete]) -> Space:
    # Signed and unsigned types need a wider one that holds both. Nothing holds uint64 and int64.
    dtype = np.result_type(*{space.dtype for space in spaces})
    counts, starts = [int(space.n) for space in spaces], [int(space.start) for space in spaces]
    return MultiDiscrete(counts, np.int64 if dtype.kind == "f" else dtype, _rng(spaces[0]), starts)


@batch_differing_spaces.register(Tuple)
def _(spaces: Sequence[Tuple]) -> Space:
    _require_alike(spaces, "length", list(map(len, spaces)))
    return Tuple(map(batch_differing_spaces, zip(*spaces, strict=True)), _rng(spaces[0]))


@batch_differing_spaces.register(Dict)
def _(spaces: Sequence[Dict]) -> Space:
    _require_alike(spaces, "keys", [space.keys() for space in spaces])
    first = spaces[0]
    parts = {key: batch_differing_spaces([each[key] for each in spaces]) for key in first}
    return Dict(parts, _rng(first), sort_keys=first.sort_keys)
