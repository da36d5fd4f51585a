"""Copying and comparing nested data that may hold arrays."""

import copy
from itertools import repeat
from typing import Any, Literal, TypeVar

import numpy as np

from gymcore._internal.checks import describe

T = TypeVar("T")


def copy_or_share(value: T) -> T:
    """Deep-copy a value, sharing only the parts that refuse to be copied, such as locks.

    Args:
        value: The value.
    """
    try:
        return copy.deepcopy(value)
    except Exception:
        parts: Any = value
        if type(value) is dict:
            parts = {key: copy_or_share(part) for key, part in parts.items()}
        elif type(value) in (list, tuple):
            parts = type(parts)(map(copy_or_share, parts))
        result: T = parts
        return result


def copy_arrays(value: Any, order: Literal["K", "C"] = "K") -> Any:
    """Copy the arrays and the containers in nested data, and share all other objects."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy(order)
    if kind is dict:
        return {key: copy_arrays(part, order) for key, part in value.items()}
    if kind is list or kind is tuple:
        return kind(map(copy_arrays, value, repeat(order)))
    if isinstance(value, dict | list | tuple) or (
        hasattr(kind, "__array__") and not isinstance(value, np.generic)
    ):
        return copy_or_share(value)
    return value


def same_data(first: Any, second: Any) -> bool:
    """Compare as `==` does, but look inside arrays instead of failing on them."""
    if first is second:
        return True
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return bool(np.array_equal(first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same_data(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) and type(first) is type(second):
        return len(first) == len(second) and all(map(same_data, first, second))
    return bool(first == second)


def first_difference(first: Any, second: Any, exact: bool = True, path: str = "") -> str | None:
    """Say where two results differ in type, shape or value, or return None if they do not.

    Unless `exact`, float arrays may differ by 1e-5, both relative and absolute. NaN equals NaN.
    """
    keys: Any = None
    if type(first) is not type(second):
        return f"{path}: a {type(first).__name__}, then a {type(second).__name__}"
    if isinstance(first, np.ndarray):
        if (first.shape, first.dtype) != (second.shape, second.dtype):
            return f"{path}: {first.dtype} {first.shape}, then {second.dtype} {second.shape}"
        if first.dtype.kind in "fc":
            slack = 0 if exact else 1e-5
            same = np.allclose(first, second, slack, slack, equal_nan=True)
        elif not (same := first.dtype.kind != "O" and np.array_equal(first, second)):
            keys = np.ndindex(first.shape) if first.dtype.kind == "O" else None
    elif isinstance(first, dict):
        same, keys = False, first if first.keys() == second.keys() else None
    elif isinstance(first, tuple | list):
        same, keys = False, range(len(first)) if len(first) == len(second) else None
    else:
        same = bool(np.all(np.asarray((first == second) | ((first != first) & (second != second)))))
    if keys is not None:
        found = (first_difference(first[k], second[k], exact, f"{path}[{k!r}]") for k in keys)
        return next(filter(None, found), None)
    return None if same else f"{path}: {describe(first)}, then {describe(second)}"
