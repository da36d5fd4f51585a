"""Checks on the `mask` and `probability` arguments of `sample`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import InvalidProbability, InvalidValue


def chosen(mask: Any, probability: Any) -> tuple[str, Any]:
    """Return the name and value of whichever was given. With neither, the value is None."""
    if probability is None:
        return "mask", mask
    if mask is not None:
        raise InvalidValue("sample: expected a mask or a probability, found both")
    return "probability", probability


def check_mask(mask: Any, shape: tuple[int, ...], highest: int = 1) -> Array:
    """Return `mask` if it is an int8 array of `shape` with entries from 0 to `highest`."""
    array = _check_array("mask", mask, np.dtype(np.int8), shape, InvalidValue)
    outside = array[(array < 0) | (array > highest)]
    if outside.size:
        raise InvalidValue(f"mask: expected entries from 0 to {highest}, found {outside[0]}")
    return array


def check_probability(probability: Any, shape: tuple[int, ...], whole: bool = True) -> Array:
    """Return `probability` if it holds float64 chances, which add up to one if `whole`."""
    array = _check_array("probability", probability, np.dtype(float), shape, InvalidProbability)
    outside = array[~((array >= 0) & (array <= 1))]
    if outside.size:
        raise InvalidProbability(f"probability: expected entries from 0 to 1, found {outside[0]}")
    if whole and not np.isclose(array.sum(), 1):
        raise InvalidProbability(f"probability: expected a sum of 1, found {array.sum()}")
    return array


def check_parts(name: str, parts: Any, count: int) -> tuple[Any, ...]:
    """Return a compound mask as a tuple of `count` parts. None stands for all None."""
    if parts is None:
        return (None,) * count
    if not isinstance(parts, tuple | list) or len(parts) != count:
        raise InvalidValue(f"{name}: expected a tuple of {count} parts, found {describe(parts)}")
    return tuple(parts)


def sample_part(space: Any, name: str, part: Any, key: object) -> Any:
    """Sample the subspace at `key`. Custom spaces may take no mask, so None is not passed on."""
    if part is None:
        return space.sample()
    with inside(name, key):
        return space.sample(**{name: part})


@contextmanager
def inside(name: str, key: object) -> Iterator[None]:
    """Add `key` to the path in an error about `name`: `mask[1]` becomes `mask['arm'][1]`."""
    try:
        yield
    except InvalidValue as error:
        if str(error).startswith(name):
            error.args = (f"{name}[{key!r}]{str(error).removeprefix(name)}",)
        raise


def _check_array(
    name: str, value: Any, dtype: np.dtype[Any], shape: tuple[int, ...], error: type[Exception]
) -> Array:
    if not isinstance(value, np.ndarray):
        found = describe(value)
    elif value.dtype != dtype or value.shape != shape:
        found = f"dtype {value.dtype} and shape {value.shape}"
    else:
        return value
    raise error(f"{name}: expected an array of dtype {dtype} and shape {shape}, found {found}")
