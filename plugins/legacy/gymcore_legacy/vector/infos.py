"""The infos of an old batch: an array for each key, in which a dict is just an object."""

from collections.abc import Callable
from typing import Any

import numpy as np


def blank_arrays(kind: type, count: int) -> tuple[Any, Any]:
    """Return the column for values of this type, and its mask, before any env has given one."""
    dtype = _dtype_for(kind)
    return np.full(count, None if dtype.kind == "O" else 0, dtype), np.zeros(count, bool)


def add_info(
    infos: dict[str, Any], info: dict[str, Any], index: int, blank: Callable[[type], Any]
) -> dict[str, Any]:
    """Put the `info` of env `index` into a batch's `infos`. `blank` gives a new key's arrays."""
    for key, value in info.items():
        column, dtype = infos.get(key), _dtype_for(type(value))
        if column is None:
            column, mask = blank(type(value))
            infos[key], infos[f"_{key}"] = column, mask
        elif column.dtype != dtype and not _holds(column.dtype, dtype, value):
            column = infos[key] = column.astype(np.result_type(column.dtype, dtype))
        column[index], infos[f"_{key}"][index] = value, True
    return infos


def _dtype_for(kind: type) -> np.dtype[Any]:
    is_number = kind in (float, int, bool) or issubclass(kind, np.number)
    return np.dtype(kind if is_number else object)


def _holds(column: np.dtype[Any], dtype: np.dtype[Any], value: Any) -> bool:
    """The first env's value set the dtype, and it stays unless that would lose this value."""
    if column.kind == "O" or (dtype.kind == "O" and not isinstance(value, np.bool_)):
        return column.kind == "O"
    with np.errstate(all="ignore"):
        return column.kind == "f" or bool(np.asarray(value).astype(column) == value)
