"""The parameters that are lists, tuples or arrays. Each is stored as an array, envs first."""

import math
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore_compiler.runtime import memory, types

#: The class of a table, of its rows, and so on. It ends early with `np.ndarray`.
Nesting = tuple[type, ...]


def nesting_of(table: Any) -> Nesting | None:
    """Return a table's classes, or None if its rows are not all of one."""
    if not isinstance(table, list | tuple):
        return (np.ndarray,)
    if not (len(table) and np.ndim(table[0])):
        return (type(table) if isinstance(table, tuple) else list,)
    inner, *others = set(map(nesting_of, table))
    outer = tuple if isinstance(table, tuple) else list
    return None if others or inner is None else (outer, *inner)


def rebuild(array: Array, nesting: Nesting) -> Any:
    """Return a copy of one env's table, as it was given."""
    cls, *inner = nesting
    if cls is np.ndarray:
        return array.copy()
    items = [rebuild(row, tuple(inner)) for row in array] if inner else array.tolist()
    return getattr(cls, "_make", cls)(items)


class TableType(NamedTuple):
    """What a kernel knows of a table."""

    nesting: Nesting
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]

    @classmethod
    def of(cls, tables: Array, nesting: Nesting) -> "TableType":
        """Describe the envs' tables."""
        return cls(nesting, tables.dtype, types.known_shape(tables.shape[1:]))

    @property
    def row(self) -> "TableType":
        """The type of its rows."""
        return TableType(self.nesting[1:], self.dtype, self.shape[1:])

    @property
    def is_unpacked(self) -> bool:
        """Whether it is a short tuple of numbers, whose words are those numbers."""
        is_flat = len(self.shape) == 1 and issubclass(self.nesting[0], tuple)
        return is_flat and self.shape[0] is not None


def lay_out(tables: Array, kind: TableType, blocks: list[Array]) -> Array:
    """Return a row of words for each table. `blocks` gets the memory that these point to."""
    count, shape = len(tables), tables.shape[1:]
    if not shape or kind.is_unpacked:
        numbers = tables.astype(float if kind.dtype.kind == "f" else np.int64)
        return numbers.view(np.int64).reshape(count, math.prod(shape))
    if kind.nesting[0] is np.ndarray:  # which envs may share, so a rule that writes to it fails
        blocks.append(tables := np.ascontiguousarray(tables))
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        words = np.tile(np.array([memory.READ_ONLY, 0, *shape, *strides], np.int64), (count, 1))
        words[:, 1] = _addresses(tables, count) - memory.READ_ONLY
        return words
    items = lay_out(tables.reshape(count * shape[0], *shape[1:]), kind.row, blocks)
    header = [memory.LIST_WORDS, 0, memory.SHARED, shape[0], shape[0], -1]
    header += [0] * (memory.LIST_WORDS - memory.ITEMS)
    lists = np.tile(np.array(header, np.int64), (count, 1))
    lists[:, memory.ARENA_HEADER + memory.ITEMS] = _addresses(items, count)
    blocks += items, lists
    return (_addresses(lists, count) + 8 * memory.ARENA_HEADER).reshape(count, 1)


def _addresses(array: Array, count: int) -> Array:
    """Return where each of so many equal parts of an array begins."""
    return array.ctypes.data + array.nbytes // max(count, 1) * np.arange(count, dtype=np.int64)
