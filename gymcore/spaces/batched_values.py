"""Stacking values into a batch, and taking one apart. Public as `gymcore.vector.utils`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import CustomSpaceError, InvalidType, InvalidValue
from gymcore.spaces._masks import inside
from gymcore.spaces.dict import Dict
from gymcore.spaces.discrete import Discrete
from gymcore.spaces.oneof import OneOf
from gymcore.spaces.space import ArraySpace, Space, as_space
from gymcore.spaces.text import Text
from gymcore.spaces.text_choice import TextChoice
from gymcore.spaces.tuple import Tuple


class MisfitValue(InvalidValue):
    """The value at `index` of a batch does not fit its space's shape or dtype."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


@singledispatch
def create_empty_array(space: Space, n: int = 1, fn: Any = np.zeros) -> Any:
    """Return a blank batch of `n` values, with arrays from `fn`. A custom space gives None.

    Args:
        space: The space of one value.
        n: The number of values.
        fn: Makes each array, as `np.zeros` does.
    """
    if not isinstance(space, Space):
        return create_empty_array(as_space("create_empty_array", space), n, fn)
    return None


@create_empty_array.register(ArraySpace)
def _(space: ArraySpace, n: int = 1, fn: Any = np.zeros) -> Any:
    return fn((n, *space.shape), dtype=space.dtype)


@create_empty_array.register(Tuple)
def _(space: Tuple, n: int = 1, fn: Any = np.zeros) -> Any:
    return tuple(create_empty_array(part, n, fn) for part in space)


@create_empty_array.register(Dict)
def _(space: Dict, n: int = 1, fn: Any = np.zeros) -> Any:
    return {key: create_empty_array(space[key], n, fn) for key in space}


@create_empty_array.register(Text)
def _(space: Text, n: int = 1, fn: Any = np.zeros) -> Any:
    return (space.characters[:1] * space.min_length,) * n


@create_empty_array.register(TextChoice)
def _(space: TextChoice, n: int = 1, fn: Any = np.zeros) -> Any:
    return space.texts[:1] * n


@create_empty_array.register(OneOf)
def _(space: OneOf, n: int = 1, fn: Any = np.zeros) -> Any:
    return ((),) * n


@singledispatch
def concatenate(space: Space, items: Iterable[Any], out: Any) -> Any:
    """Stack values into a batch, and return it. Values that are not arrays come back in a tuple.

    Args:
        space: The space of one value.
        items: The values.
        out: The batch to write into, from `create_empty_array`.

    Raises:
        InvalidValue: A value does not fit the space's shape or dtype. Nothing is broadcast or
            wrapped around.
    """
    if not isinstance(space, Space):
        return concatenate(as_space("concatenate", space), items, out)
    return tuple(items)


@concatenate.register(ArraySpace)
def _(space: ArraySpace, items: Iterable[Any], out: Array | None) -> Any:
    values = items if type(items) is list else list(items)
    dtype = space.dtype if out is None else out.dtype
    try:
        stacked = np.array(values)
        fits = stacked.shape[1:] == space.shape and _casts_whole(stacked, dtype)
    except ValueError:
        fits = False
    if not fits:
        # Values that each fit may still not stack as they are: int64 with uint64 gives floats.
        arrays = [fit_value(space, value, index) for index, value in enumerate(values)]
        stacked = np.array(arrays, dtype).reshape(len(values), *space.shape)
    if out is None:
        return stacked.astype(dtype, copy=False)
    if out.shape != stacked.shape:
        raise InvalidValue(f"out: expected shape {stacked.shape}, found {out.shape}")
    out[...] = stacked
    return out


def fit_value(space: ArraySpace, value: Any, index: int = 0) -> Array:
    """Return `value` as an array, if it has the space's shape and its dtype can hold it."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.shape != space.shape and array.dtype != object:
        raise MisfitValue(f"value: expected shape {space.shape}, found {array.shape}", index)
    if not _casts_whole(array, space.dtype):
        raise MisfitValue(f"value: expected {space.dtype} values, found {describe(value)}", index)
    return array


def _casts_whole(array: Array, dtype: np.dtype[Any]) -> bool:
    if array.dtype == dtype:
        return True
    if array.dtype.kind not in "biuf":
        return False
    with np.errstate(invalid="ignore"):
        return dtype.kind == "f" or bool((array.astype(dtype) == array).all())


@concatenate.register(Tuple)
def _(space: Tuple, items: Iterable[Any], out: Any) -> Any:
    values = list(items)
    for index, value in enumerate(values):
        if not isinstance(value, Sequence | np.ndarray) or len(value) != len(space):
            raise MisfitValue(f"value: expected {len(space)} parts, found {describe(value)}", index)
    return tuple(_concatenate_part(space, key, values, out) for key in range(len(space)))


@concatenate.register(Dict)
def _(space: Dict, items: Iterable[Any], out: Any) -> Any:
    values = list(items)
    for index, value in enumerate(values):
        if not isinstance(value, Mapping) or not value.keys() >= space.keys():
            raise MisfitValue(f"value: expected keys {list(space)}, found {describe(value)}", index)
    return {key: _concatenate_part(space, key, values, out) for key in space}


def _concatenate_part(space: Any, key: Any, values: list[Any], out: Any) -> Any:
    try:
        return concatenate(space[key], [v[key] for v in values], None if out is None else out[key])
    except MisfitValue:
        with inside("value", key):
            raise


@singledispatch
def iterate(space: Space, items: Any) -> Iterator[Any]:
    """Yield the values in a batch.

    Args:
        space: The batched space, as `batch_space` returns it.
        items: The batch.

    Raises:
        CustomSpaceError: A custom space has no rule from `iterate.register`.
    """
    if not isinstance(space, Space):
        return iterate(as_space("iterate", space), items)
    raise CustomSpaceError(f"iterate has no rule for {type(space).__name__}: register one")


@iterate.register(ArraySpace)
def _(space: ArraySpace, items: Any) -> Any:
    if isinstance(space, Discrete):
        raise InvalidType(f"iterate: expected a batched space, found {space}")
    try:
        return iter(items)
    except TypeError:
        raise InvalidType(f"iterate: expected a batch, found {describe(items)}") from None


@iterate.register(Tuple)
def _(space: Tuple, items: Any) -> Any:
    no_rule = iterate.dispatch(object)
    if any(iterate.dispatch(type(part)) is no_rule for part in space):
        return iter(items)  # a Tuple of copies: see batch_space
    return zip(*(iterate(*pair) for pair in zip(space, items, strict=True)), strict=True)


@iterate.register(Dict)
def _(space: Dict, items: Any) -> Iterator[Any]:
    columns = [iterate(space[key], items[key]) for key in space]
    return (dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True))


def leaves(space: Any, value: Any = None) -> Iterator[tuple[Any, Any]]:
    """Yield each space inside the Tuples and Dicts of `space`, with its part of `value`."""
    if not isinstance(space, ArraySpace) and isinstance(space, Tuple | Dict):  # which is slow
        keys: Any = space.keys() if isinstance(space, Dict) else range(len(space))
        for key in keys:
            yield from leaves(space[key], None if value is None else value[key])
    else:
        yield space, value


def assemble(space: Space, arrays: Iterator[Any]) -> Any:
    """Put values, in the order of `leaves`, into the structure of `space`."""
    if isinstance(space, ArraySpace):  # which is quicker to ask
        return next(arrays)
    if isinstance(space, Dict):
        return {key: assemble(part, arrays) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(assemble(part, arrays) for part in space)
    return next(arrays)


def stack_values(space: Space, values: Iterable[Any]) -> Any:
    """Return a new batch that holds `values`."""
    values = list(values)
    is_ours = isinstance(space, ArraySpace)
    return concatenate(space, values, None if is_ours else create_empty_array(space, len(values)))


def unstack(space: Space, batch: Any) -> list[Any]:
    """Return the values in a batch of any length. `space` is the space of one value."""
    if isinstance(space, Tuple):
        return list(zip(*(unstack(*pair) for pair in zip(space, batch, strict=True)), strict=True))
    if isinstance(space, Dict):
        columns = [unstack(space[key], batch[key]) for key in space]
        return [dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True)]
    return list(batch)


def members_of(space: Space, batch: Any) -> list[Any] | None:
    """Return the values in `batch`, or None unless it is a batch of members of `space`."""
    try:
        values = unstack(space, batch)
    except (TypeError, ValueError, LookupError):
        return None
    return values if all(map(space.contains, values)) else None


def stacks_to_jsonable(space: Space, batches: Sequence[Any]) -> Any:
    """Turn a list of batches, of any lengths, into data that `json` can write."""
    if isinstance(space, Tuple):
        return [stacks_to_jsonable(part, [b[i] for b in batches]) for i, part in enumerate(space)]
    if isinstance(space, Dict):
        return {key: stacks_to_jsonable(space[key], [b[key] for b in batches]) for key in space}
    return [space.to_jsonable(batch) for batch in batches]


def stacks_from_jsonable(space: Space, data: Any) -> list[Any]:
    """Turn the result of `stacks_to_jsonable` back into batches."""
    if isinstance(space, Tuple):
        columns = [stacks_from_jsonable(*pair) for pair in zip(space, data, strict=True)]
        return list(zip(*columns, strict=True))
    if isinstance(space, Dict):
        columns = [stacks_from_jsonable(space[key], data[key]) for key in space]
        return [dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True)]
    return [stack_values(space, space.from_jsonable(each)) for each in data]
