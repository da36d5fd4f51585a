"""The parameters that are lists, tuples or arrays. Each is stored as an array, envs first."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gymcore._internal.typing import Array
from gymcore_compiler.batch.columns.number_classes import (
    CLASSES,
    LARGEST_WHOLE,
    code_of,
    codes_in,
    with_classes,
)
from gymcore_compiler.batch.interface import refuse
from gymcore_compiler.runtime import memory, types
from gymcore_compiler.runtime.metadata import Metadata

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


def item_class(dtype: np.dtype[Any]) -> type:
    """Return the class of the items in a list that is stored in this dtype, unless codes say."""
    plain = (cls for cls in (bool, int, float) if np.dtype(cls) == dtype)
    return next(plain, None) or types.scalar_of(dtype).cls


def item_codes(name: str, tables: Sequence[Any], stacked: Array, nesting: Nesting) -> Array | None:
    """Return the code of each item's class, or None if all are of the usual one."""
    items = list(tables)
    for cls in nesting:
        if cls is np.ndarray:
            if len({np.asarray(each).dtype for each in items}) > 1:
                refuse(f"give {name!r} rows or values of different dtypes")
            return None
        items = [item for row in items for item in row]
    own = item_class(stacked.dtype)
    codes = {cls: code_of(cls, own) for cls in {*map(type, items)}}
    if stacked.dtype == np.float16 or set(codes.values()) <= {0}:
        return None
    if None in codes.values():
        refuse(f"hold a {next(x for x in codes if codes[x] is None).__name__} in {name!r}")
    if own is float and any(
        isinstance(x, int | np.integer) and abs(int(x)) > LARGEST_WHOLE for x in items
    ):
        refuse(f"mix floats with integers beyond 2**53 in {name!r}")
    return np.array([codes[type(each)] for each in items], np.uint8).reshape(stacked.shape)


def rebuild(array: Array, nesting: Nesting, codes: Array | None = None) -> Any:
    """Return a copy of one env's table, as it was given."""
    cls, *inner = nesting
    if cls is np.ndarray:
        return array.copy()
    if inner:
        rows = zip(array, [None] * len(array) if codes is None else codes, strict=True)
        items = [rebuild(row, tuple(inner), its_codes) for row, its_codes in rows]
    else:
        items = array.tolist() if item_class(array.dtype) in (bool, int, float) else list(array)
        items = items if codes is None else with_classes(items, codes)
    return getattr(cls, "_make", cls)(items)


class TableType(NamedTuple):
    """What a kernel knows of a table."""

    nesting: Nesting
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    #: The codes of its items' classes.
    codes: tuple[int, ...]

    @classmethod
    def of(cls, tables: Array, nesting: Nesting, codes: Array | None) -> "TableType":
        """Describe the envs' tables."""
        present = (0,) if codes is None else codes_in(codes)
        return cls(nesting, tables.dtype, types.known_shape(tables.shape[1:]), present)

    @property
    def row(self) -> "TableType":
        """The type of its rows."""
        return self._replace(nesting=self.nesting[1:], shape=self.shape[1:])

    @property
    def item(self) -> Any:
        """The type of its numbers."""
        each = tuple(types.Scalar(CLASSES[code] or item_class(self.dtype)) for code in self.codes)
        return types.Union(each) if len(each) > 1 else each[0]

    @property
    def is_unpacked(self) -> bool:
        """Whether it is a short tuple of numbers, whose words are those numbers."""
        is_flat = len(self.shape) == 1 and issubclass(self.nesting[0], tuple)
        return is_flat and self.shape[0] is not None


def _number_words(numbers: Array, codes: Any, kind: TableType, metadata: Metadata) -> Array:
    """Return the words of all numbers, one after another."""

    def words_as(variant: types.Scalar, chosen: Array) -> Array:
        return chosen.astype(float if variant.dtype.kind == "f" else np.int64).view(np.int64)

    if not isinstance(item := kind.item, types.Union):
        return words_as(item, numbers)
    words = np.zeros((*numbers.shape, len(item.words)), np.int64)
    for code, variant in zip(kind.codes, types.variants_of(item), strict=True):
        [position], chosen = types.variant_positions(item, variant), codes == code
        words[chosen, 0] = metadata.tag(variant)
        words[chosen, position] = words_as(variant, numbers[chosen])
    return words


def lay_out(
    tables: Array, codes: Array | None, kind: TableType, metadata: Metadata, blocks: list[Array]
) -> Array:
    """Return a row of words for each table. `blocks` gets the memory that these point to."""
    count, shape = len(tables), tables.shape[1:]
    if not shape or kind.is_unpacked:
        size = math.prod(shape) * len(types.words_of(kind.item))
        return _number_words(tables, codes, kind, metadata).reshape(count, size)
    if kind.nesting[0] is np.ndarray:  # which envs may share, so a rule that writes to it fails
        blocks.append(tables := np.ascontiguousarray(tables))
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        words = np.tile(np.array([memory.READ_ONLY, 0, *shape, *strides, 0], np.int64), (count, 1))
        words[:, 1] = _addresses(tables, count) - memory.READ_ONLY
        return words
    rows = tables.reshape(count * shape[0], *shape[1:])
    codes = None if codes is None else codes.reshape(rows.shape)
    items = lay_out(rows, codes, kind.row, metadata, blocks)
    header = [memory.LIST_WORDS, 0, memory.SHARED, shape[0], shape[0], -1]
    header += [0] * (memory.LIST_WORDS - memory.ITEMS)
    lists = np.tile(np.array(header, np.int64), (count, 1))
    lists[:, memory.ARENA_HEADER + memory.ITEMS] = _addresses(items, count)
    blocks += items, lists
    return (_addresses(lists, count) + 8 * memory.ARENA_HEADER).reshape(count, 1)


def _addresses(array: Array, count: int) -> Array:
    """Return where each of so many equal parts of an array begins."""
    return array.ctypes.data + array.nbytes // max(count, 1) * np.arange(count, dtype=np.int64)
