"""Whether one object can stand for another, which takes more than `==`."""

import copyreg
from collections.abc import Iterator
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy as np


def are_alike(first: Any, second: Any, owners: tuple[Any, Any] | None = None) -> bool:
    """Tell whether two values are sure to have the same classes and bits throughout.

    Where the first leads to the first of the `owners`, the second must lead to the other.
    """
    try:
        return _compare(first, second, {} if owners is None else {id(owners[0]): owners})
    except Exception:  # such as a lock or a file, which cannot be taken apart
        return False


def _compare(first: Any, second: Any, seen: dict[int, tuple[Any, Any]]) -> bool:
    if first is second:
        return True
    if (cls := type(first)) is not type(second):
        return False
    if cls is float:
        return bool(first == second != 0 or first.hex() == second.hex())
    if cls in (int, bool, str, bytes):
        return bool(first == second)
    if cls is tuple:
        return _compare_items(first, second, seen)
    if isinstance(first, np.generic):
        return bool(first.dtype == second.dtype and first.tobytes() == second.tobytes())
    if id(first) in seen:
        return seen[id(first)][1] is second
    if -id(second) in seen:  # it is shared on that side alone
        return False
    seen[id(first)] = seen[-id(second)] = first, second
    return _compare_items(_parts_of(first), _parts_of(second), seen)


def _compare_items(first: Any, second: Any, seen: dict[int, tuple[Any, Any]]) -> bool:
    if len(first) != len(second):
        return False
    for one, other in zip(first, second, strict=True):  # `all` is slower, for each env of a batch
        if one is not other and not _compare(one, other, seen):
            return False
    return True


def _parts_of(value: Any) -> Any:
    if (cls := type(value)) is list:
        return value
    if cls is dict:
        return *value, *value.values()
    if cls is np.ndarray and not value.dtype.hasobject:
        flags = value.flags.c_contiguous, value.flags.writeable
        return value.dtype, value.shape, flags, value.tobytes()
    if cls is FunctionType:
        place = id(value.__code__), id(value.__globals__)
        return place, value.__defaults__, value.__kwdefaults__, value.__closure__
    if cls is CellType:
        return (value.cell_contents,)
    if cls is MethodType:
        return value.__func__, value.__self__
    reduce: Any = copyreg.dispatch_table.get(cls)
    parts = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(parts, str):  # the name of a global
        return (id(value),)
    return [list(each) if isinstance(each, Iterator) else each for each in parts]
