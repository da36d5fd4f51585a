"""Whether values of two spaces can share a batch."""

from functools import singledispatch

from gymcore.discovery.conversion import converted
from gymcore.spaces.dict import Dict
from gymcore.spaces.graph import Graph
from gymcore.spaces.oneof import OneOf
from gymcore.spaces.sequence import Sequence
from gymcore.spaces.space import ArraySpace, Space, as_space
from gymcore.spaces.text import Text
from gymcore.spaces.tuple import Tuple


@singledispatch
def is_space_dtype_shape_equiv(space_1: Space, space_2: Space) -> bool:
    """Tell whether two spaces have the same structure, shapes and dtypes. Bounds may differ.

    Args:
        space_1: One space.
        space_2: The other.

    Raises:
        NotImplementedError: A custom space has no registered rule.
    """
    second = as_space("space_2", space_2)
    if not isinstance(space_1, Space):
        return is_space_dtype_shape_equiv(as_space("space_1", space_1), second)
    raise NotImplementedError(
        f"is_space_dtype_shape_equiv has no rule for {type(space_1).__name__}: register one"
    )


@is_space_dtype_shape_equiv.register(ArraySpace)
def _(first: ArraySpace, second: Space) -> bool:
    second = converted(second, Space)
    return (type(first), first.shape, first.dtype) == (type(second), second.shape, second.dtype)


@is_space_dtype_shape_equiv.register(Text)
def _(first: Text, second: Space) -> bool:
    second = converted(second, Space)
    if not isinstance(second, Text):
        return False
    return (first.max_length, first.characters) == (second.max_length, second.characters)


@is_space_dtype_shape_equiv.register(Dict)
def _(first: Dict, second: Space) -> bool:
    second = converted(second, Space)
    if not isinstance(second, Dict) or first.keys() != second.keys():
        return False
    return all(is_space_dtype_shape_equiv(first[key], second[key]) for key in first)


@is_space_dtype_shape_equiv.register(Tuple)
@is_space_dtype_shape_equiv.register(OneOf)
@is_space_dtype_shape_equiv.register(Graph)
@is_space_dtype_shape_equiv.register(Sequence)
def _(first: Space, second: Space) -> bool:
    second = converted(second, Space)
    kind = next(each for each in (Tuple, OneOf, Graph, Sequence) if isinstance(first, each))
    if not isinstance(second, kind) or getattr(first, "stack", 0) != getattr(second, "stack", 0):
        return False
    ours, theirs = list(first._subspaces()), list(second._subspaces())
    return len(ours) == len(theirs) and all(map(is_space_dtype_shape_equiv, ours, theirs))
