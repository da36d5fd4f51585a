"""Flattening spaces and their values. Add a custom space with `flatten.register`, and so on."""

import itertools
import math
from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.discovery.conversion import advice, converted
from gymcore.error import InvalidValue
from gymcore.spaces.batched_values import stack_values, unstack
from gymcore.spaces.box import Box
from gymcore.spaces.dict import Dict
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.equivalence import is_space_dtype_shape_equiv
from gymcore.spaces.graph import Graph, GraphInstance
from gymcore.spaces.multi_binary import MultiBinary
from gymcore.spaces.multi_discrete import MultiDiscrete
from gymcore.spaces.oneof import OneOf
from gymcore.spaces.sequence import Sequence
from gymcore.spaces.space import Space, as_space
from gymcore.spaces.text import Text
from gymcore.spaces.tuple import Tuple

__all__ = ["flatdim", "flatten", "flatten_space", "is_space_dtype_shape_equiv", "unflatten"]


def _without_rule(function: Any, space: Any, *arguments: Any) -> Any:
    """Call `function` again if the space is another library's, and otherwise raise."""
    if (own := converted(space, Space)) is not space:
        return function(own, *arguments)
    remedy = advice(space) or f": add one with {function.__name__}.register"
    raise NotImplementedError(f"{function.__name__} has no rule for {type(space).__name__}{remedy}")


@singledispatch
def flatdim(space: Space) -> int:
    """Return the length of a flattened value.

    Args:
        space: The space.

    Raises:
        InvalidValue: The size of the space's values varies.
        NotImplementedError: A custom space has no rule from `flatdim.register`.
    """
    if not isinstance(space, Space):
        return flatdim(as_space("flatdim", space))
    if not space.is_np_flattenable:
        raise InvalidValue(f"flatdim: expected a space of a fixed size, found {space}")
    return int(_without_rule(flatdim, space))


@singledispatch
def flatten(space: Space, x: Any) -> Any:
    """Turn a value into a flat array, with discrete values one-hot.

    Where the size varies, the structure is kept and the features inside it are flattened.

    Args:
        space: The space.
        x: A member of it.

    Raises:
        NotImplementedError: A custom space has no rule from `flatten.register`.
    """
    return _without_rule(flatten, space, x)


@singledispatch
def unflatten(space: Space, x: Any) -> Any:
    """Turn the result of `flatten` back into a value of `space`.

    Args:
        space: The original space.
        x: The flattened value.

    Raises:
        InvalidValue: It has the wrong length, or a discrete part is not one-hot.
    """
    return _without_rule(unflatten, space, x)


@singledispatch
def flatten_space(space: Space) -> Any:
    """Return the space that flattened values belong to: a Box, unless their size varies.

    Args:
        space: The original space.
    """
    return _without_rule(flatten_space, space)


def _flat_array(space: Space, x: Any) -> Array:
    array = np.asarray(x)
    if array.size != flatdim(space):
        raise InvalidValue(f"expected {flatdim(space)} entries for {space}, found {array.size}")
    return array.ravel()


# Box and MultiBinary


@flatdim.register(Box)
@flatdim.register(MultiBinary)
def _(space: Box | MultiBinary) -> int:
    return math.prod(space.shape)


@flatten.register(Box)
@flatten.register(MultiBinary)
def _(space: Box | MultiBinary, x: Any) -> Array:
    if type(x) is np.ndarray and x.shape == space._shape:
        return x.flatten() if x.dtype == space.dtype else x.ravel().astype(space.dtype)
    return _flat_array(space, x).astype(space.dtype)


@unflatten.register(Box)
@unflatten.register(MultiBinary)
def _(space: Box | MultiBinary, x: Any) -> Array:
    return _flat_array(space, x).astype(space.dtype).reshape(space.shape)


@flatten_space.register(Box)
def _(space: Box) -> Box:
    return Box(space.low.ravel(), space.high.ravel(), dtype=space.dtype)


@flatten_space.register(MultiBinary)
@flatten_space.register(Discrete)
@flatten_space.register(MultiDiscrete)
def _(space: MultiBinary | Discrete | MultiDiscrete) -> Box:
    return Box(0, 1, (flatdim(space),), space.dtype)


# Discrete and MultiDiscrete. The arithmetic is on Python ints, which a narrow dtype cannot wrap.


def _ranges(space: Discrete | MultiDiscrete) -> list[tuple[int, int]]:
    if isinstance(space, Discrete):
        return [(int(space.start), int(space.n))]
    return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))


@flatdim.register(Discrete)
@flatdim.register(MultiDiscrete)
def _(space: Discrete | MultiDiscrete) -> int:
    return sum(count for _, count in _ranges(space))


@flatten.register(Discrete)
@flatten.register(MultiDiscrete)
def _(space: Discrete | MultiDiscrete, x: Any) -> Array:
    if type(space) is Discrete and type(x) in (int, np.int64):
        hot, index = np.zeros(space.n, space.dtype), int(x) - int(space.start)
        if 0 <= index < len(hot):
            hot[index] = 1
            return hot
    values, ranges = np.ravel(x).tolist(), _ranges(space)
    indices, end = [], 0
    for value, (start, count) in zip(values, ranges, strict=False):
        if isinstance(value, int) and start <= value < start + count:
            indices.append(end + value - start)
        end += count
    if not len(indices) == len(values) == len(ranges):
        raise InvalidValue(f"flatten: expected a member of {space}, found {describe(x)}")
    hot = np.zeros(end, space.dtype)
    hot[indices] = 1
    return hot


@unflatten.register(Discrete)
@unflatten.register(MultiDiscrete)
def _(space: Discrete | MultiDiscrete, x: Any) -> Any:
    hot, values, end = _flat_array(space, x), [], 0
    for start, count in _ranges(space):
        indices = np.flatnonzero(hot[end : end + count])
        if not indices.size:
            raise InvalidValue(f"unflatten: expected a one-hot {space}, found {describe(x)}")
        values.append(start + int(indices[0]))
        end += count
    array = np.array(values, space.dtype).reshape(space.shape)
    return array[()] if isinstance(space, Discrete) else array


# Text: character numbers, padded with the size of the character set


@flatdim.register(Text)
def _(space: Text) -> int:
    return space.max_length


@flatten.register(Text)
def _(space: Text, x: str) -> Array:
    if len(x) > space.max_length or not space.character_set.issuperset(x):
        raise InvalidValue(f"flatten: expected a member of {space}, found {describe(x)}")
    padding = [len(space.character_list)] * (space.max_length - len(x))
    return np.array([*map(space.character_index, x), *padding], np.int32)


@unflatten.register(Text)
def _(space: Text, x: Any) -> str:
    letters = space.character_list
    return "".join(letters[int(code)] for code in x if code < len(letters))


@flatten_space.register(Text)
def _(space: Text) -> Box:
    return Box(0, len(space.character_list), (space.max_length,), np.int32)


# Tuple and Dict


def _keys(space: Tuple | Dict) -> list[Any]:
    return list(space if isinstance(space, Dict) else range(len(space)))


def _rebuild(space: Tuple | Dict, parts: list[Any]) -> Any:
    return dict(zip(space, parts, strict=True)) if isinstance(space, Dict) else tuple(parts)


def _join(parts: list[Array]) -> Array:
    return np.concatenate(parts) if parts else np.zeros(0, np.float32)


@flatdim.register(Tuple)
@flatdim.register(Dict)
def _(space: Tuple | Dict) -> int:
    return sum(map(flatdim, space._subspaces()))


@flatten.register(Tuple)
def _(space: Tuple, x: Any) -> Any:
    if len(x) != len(space):
        raise InvalidValue(f"flatten: expected {len(space)} parts, found {describe(x)}")
    parts = [flatten(part, x[index]) for index, part in enumerate(space.spaces)]
    return _join(parts) if space.is_np_flattenable else tuple(parts)


@flatten.register(Dict)
def _(space: Dict, x: Any) -> Any:
    parts, is_flat = [], type(space) is Dict
    for key, part in space.spaces.items():
        parts.append(flatten(part, x[key]))
        is_flat = is_flat and type(part) in (Box, Discrete)
    return _join(parts) if is_flat or space.is_np_flattenable else _rebuild(space, parts)


@unflatten.register(Tuple)
@unflatten.register(Dict)
def _(space: Tuple | Dict, x: Any) -> Any:
    if space.is_np_flattenable:
        flat = _flat_array(space, x)
        edges = itertools.accumulate(map(flatdim, space._subspaces()), initial=0)
        x = _rebuild(space, [flat[begin:end] for begin, end in itertools.pairwise(edges)])
    return _rebuild(space, [unflatten(space[key], x[key]) for key in _keys(space)])


@flatten_space.register(Tuple)
@flatten_space.register(Dict)
def _(space: Tuple | Dict) -> Space:
    parts = list(map(flatten_space, space._subspaces()))
    if space.is_np_flattenable:
        low, high = _join([box.low for box in parts]), _join([box.high for box in parts])
        return Box(low, high, dtype=low.dtype)
    if isinstance(space, Dict):
        return Dict(_rebuild(space, parts), sort_keys=space.sort_keys)
    return Tuple(parts)


# OneOf: the index, then the value, padded with its first entry so that it stays within the bounds


@flatdim.register(OneOf)
def _(space: OneOf) -> int:
    return max(map(flatdim, space.spaces)) + 1


@flatten.register(OneOf)
def _(space: OneOf, x: Any) -> Array:
    box, value = flatten_space(space), flatten(space[x[0]], x[1])
    flat = np.full(box.shape, value[0] if value.size else box.low[-1], box.dtype)
    flat[0], flat[1 : 1 + value.size] = x[0], value
    return flat


@unflatten.register(OneOf)
def _(space: OneOf, x: Any) -> Any:
    flat = _flat_array(space, x)
    option = space[int(flat[0])]
    return np.int64(flat[0]), unflatten(option, flat[1 : 1 + flatdim(option)])


@flatten_space.register(OneOf)
def _(space: OneOf) -> Box:
    size, last = flatdim(space), len(space) - 1
    boxes = list(map(flatten_space, space.spaces))
    dtype = np.result_type(*(box.dtype for box in boxes))
    if np.array(last).astype(dtype) != last:
        dtype = np.result_type(dtype, np.min_scalar_type(last))
    low, high = np.zeros(size, dtype), np.full(size, last, dtype)
    if size > 1:
        low[1:] = _join([box.low for box in boxes]).min()
        high[1:] = _join([box.high for box in boxes]).max()
    return Box(low, high, dtype=dtype)


# Sequence and Graph


def _flatten_stack(space: Space, batch: Any) -> Any:
    return stack_values(flatten_space(space), [flatten(space, x) for x in unstack(space, batch)])


def _unflatten_stack(space: Space, batch: Any) -> Any:
    return stack_values(space, [unflatten(space, x) for x in unstack(flatten_space(space), batch)])


@flatten.register(Sequence)
def _(space: Sequence, x: Any) -> Any:
    inner = space.feature_space
    return _flatten_stack(inner, x) if space.stack else tuple(flatten(inner, each) for each in x)


@unflatten.register(Sequence)
def _(space: Sequence, x: Any) -> Any:
    inner = space.feature_space
    return _unflatten_stack(inner, x) if space.stack else tuple(unflatten(inner, v) for v in x)


@flatten_space.register(Sequence)
def _(space: Sequence) -> Sequence:
    return Sequence(flatten_space(space.feature_space), stack=space.stack)


def _convert_graph(convert: Callable[[Any, Any], Any], space: Graph, x: Any) -> GraphInstance:
    edges = None if x.edges is None else convert(space.edge_space, x.edges)
    return GraphInstance(convert(space.node_space, x.nodes), edges, x.edge_links)


@flatten.register(Graph)
def _(space: Graph, x: GraphInstance) -> GraphInstance:
    return _convert_graph(_flatten_stack, space, x)


@unflatten.register(Graph)
def _(space: Graph, x: GraphInstance) -> GraphInstance:
    return _convert_graph(_unflatten_stack, space, x)


@flatten_space.register(Graph)
def _(space: Graph) -> Graph:
    edges = None if space.edge_space is None else flatten_space(space.edge_space)
    return Graph(flatten_space(space.node_space), edges)
