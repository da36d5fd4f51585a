"""The type of a real function's result, which is that of calls with made-up arguments."""

import copy
import itertools
import math
import numbers
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from gymcore._internal.references import ObjectGraph
from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations.arrays import FOREIGN
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.callbacks import ListOf
from gymcore_compiler.runtime.deferred import ListDisplay
from gymcore_compiler.runtime.objects import is_named_tuple
from gymcore_compiler.runtime.types import INT, ITEM, NEVER, Array, Const, Reference, Scalar, Tuple

# The lengths and the numbers to make arguments of, where they are not known.
_LENGTHS = 2, 3, 1, 4, 256
_SHARE, _RISING = object(), object()  # which stand for 1 / length, and for 0, 1, 2 and so on
_NUMBERS = 1, _SHARE, 0, 2, _RISING, 3
_MOST_CHOICES = 64
_OF_DATA = "numpy", "pandas", "scipy"
_UNCHANGING = NoneType, EllipsisType, str, bytes, numbers.Number, type, Enum, np.dtype


def result_type(table: TypeTable, call: Tuple) -> Any:
    """Return the type of a call's result, which is `NEVER` if it raises for all examples."""
    kinds, errors, refusals = [], list[Exception](), list[Unsupported]()
    choices = list(itertools.islice(_choices(Tuple(call.items)), _MOST_CHOICES))
    copies: dict[Const, Any] = {}
    for choice in choices:
        for number, length in itertools.product(_NUMBERS, _LENGTHS):
            try:
                with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                    result = again = call.cls(*_Examples(length, number, copies).make(choice))
                    if copies:
                        again = call.cls(*_Examples(length, number, copies).make(choice))
            except Unsupported:
                raise
            except Exception as error:
                errors.append(error)
                continue
            try:
                is_view = bool(copies) and _share_memory(result, again)
                tables = frozenset([FOREIGN] * is_view)
                kinds.append(_type_of(table, result, call.cls.function, tables))
            except Unsupported as refusal:  # which may be for a choice that never comes
                refusals.append(refusal)
            break
    if refusals and not kinds:
        raise refusals[0]
    if not kinds and types.NONE in call.items and all(type(x) is TypeError for x in errors):
        raise WrongType(str(errors[0]))  # as an attribute is None before the first reset
    return table.join_all(kinds)


def may_return_view(call: Tuple) -> bool:
    """Tell whether a call's result shares memory with an argument for any example, or has none."""
    found, choices = list[bool](), itertools.islice(_choices(Tuple(call.items)), _MOST_CHOICES)
    for choice, number, length in itertools.product(choices, _NUMBERS, _LENGTHS):
        with (
            suppress(Exception),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
        ):
            given = _arrays_in(arguments := _Examples(length, number, {}).make(choice))
            pairs = itertools.product(_arrays_in(call.cls(*arguments)), given)
            found.append(any(itertools.starmap(np.may_share_memory, pairs)))
    return any(found) or not found


def _arrays_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [array for each in value for array in _arrays_in(each)]
    return [value] if isinstance(value, np.ndarray) else []


def _share_memory(first: Any, second: Any) -> bool:
    if isinstance(first, list | tuple):
        return any(map(_share_memory, first, second))
    return isinstance(first, np.ndarray) and np.may_share_memory(first, second)


def may_change(kind: Any) -> bool:
    """Tell whether a type is that of a foreign object, such as an array of float16."""
    is_constant = isinstance(kind, Const) and not types.number_type(kind.value)
    return is_constant and not isinstance(kind.value, _UNCHANGING)


def require_plain(kind: Any, outer: tuple[Any, ...] = ()) -> None:
    """Refuse a type of argument unless it is made of numbers, arrays, constants and generators."""
    if isinstance(kind, types.Union):
        parts = kind.variants
    elif isinstance(kind, Tuple) and (
        kind.cls in (tuple, slice, range, ListDisplay) or is_named_tuple(kind.cls)
    ):
        parts = kind.items
    elif kind.cls in set(types.SEQUENCES) - set(types.SETS) and kind not in outer:
        parts = (kind.fields.get(ITEM, NEVER),)
    elif isinstance(kind, Const):
        is_dtype = isinstance(kind.value, type) and not _has_own_code(kind.value)
        if callable(kind.value) and not is_dtype:
            raise Unsupported("compiled code cannot hand a function to NumPy")
        if may_change(kind) and not _is_only_data(kind.value):
            name = types.describe_type(kind)
            raise Unsupported(f"compiled code cannot hand {name} to NumPy, as it has objects in it")
        return
    elif isinstance(kind, Scalar | Array) or kind.cls is np.random.Generator:
        return
    else:
        raise Unsupported(f"compiled code cannot hand {types.describe_type(kind)} to NumPy")
    for each in parts:
        require_plain(each, (*outer, kind))


def _has_own_code(cls: type) -> bool:
    return cls.__module__.partition(".")[0] not in (*sys.stdlib_module_names, *_OF_DATA)


def _is_only_data(value: Any) -> bool:
    """Tell whether NumPy could reach no object of the author's through it, which may be stale."""
    is_table = type(value).__module__.partition(".")[0] in _OF_DATA
    for each in ObjectGraph([value], lambda _: False).objects.values():
        if (package := type(each).__module__.partition(".")[0]) in _OF_DATA:
            continue
        is_container = isinstance(each, list | dict | set | deque)  # which a step may change
        if package not in sys.stdlib_module_names or (is_container and not is_table):
            return False
    return True


def _choices(kind: Any) -> Iterator[Any]:
    """Yield a type with each variant in the place of each union. A list is a `ListOf` here."""
    if isinstance(kind, types.Union):
        for each in kind.variants:
            yield from _choices(each)
    elif isinstance(kind, Tuple):
        lists = (list(itertools.islice(_choices(item), _MOST_CHOICES)) for item in kind.items)
        yield from (Tuple(items, kind.cls) for items in itertools.product(*lists))
    elif isinstance(kind, Reference) and kind.cls in types.SEQUENCES:
        items = tuple(_choices(kind.fields.get(ITEM, NEVER)))
        yield from (Tuple((each,), ListOf(kind.cls)) for each in items if len(items) > 1)
        yield Tuple(items, ListOf(kind.cls))
    else:
        yield kind


class _Examples:
    """Makes up values of types without unions. `copies` stand for the program's own objects."""

    def __init__(self, length: int, number: Any, copies: dict[Const, Any]) -> None:
        self._copies = copies
        self._length, self._number, self._count = length, number, itertools.count()

    def make(self, kind: Any) -> Any:
        """Return a value of a type."""
        if may_change(kind) and kind not in self._copies:
            try:
                self._copies[kind] = copy.deepcopy(kind.value)
            except Exception:
                name = types.describe_type(kind)
                raise Unsupported(f"compiled code cannot hand {name} to NumPy") from None
        if isinstance(kind, Const):
            return self._copies.get(kind, kind.value)
        if isinstance(kind, Scalar):
            number = next(self._count) if self._number is _RISING else self._number
            return kind.cls(1 / self._length if number is _SHARE else number)
        if isinstance(kind, Array):
            array = self._array(kind.dtype, [self._length if n is None else n for n in kind.shape])
            array.flags.writeable = not kind.is_read_only
            return array
        if kind.cls is np.random.Generator:
            return np.random.default_rng(0)
        if isinstance(kind.cls, ListOf):
            items = itertools.islice(itertools.cycle(kind.items), self._length)
            return kind.cls.item(map(self.make, items))
        made = list(map(self.make, kind.items))
        return tuple.__new__(kind.cls, made) if issubclass(kind.cls, tuple) else kind.cls(*made)

    def _array(self, dtype: np.dtype[Any], shape: list[int]) -> Any:
        if math.prod(shape) > 2**17:
            raise MemoryError
        if self._number is _RISING:
            return np.arange(math.prod(shape)).astype(dtype).reshape(shape)
        number = 1 / max([1, *shape[-1:]]) if self._number is _SHARE else self._number
        array = np.full(shape, number, dtype)
        is_matrix = len(shape) > 1 and self._number not in (_SHARE, 0)
        return array + np.eye(*shape[-2:], dtype=dtype) if is_matrix else array


def _type_of(table: TypeTable, result: Any, function: Any, tables: frozenset[str]) -> Any:
    if result is None:
        return types.NONE
    if type(result) in (list, tuple) or is_named_tuple(type(result)):
        items = tuple(_type_of(table, each, function, tables) for each in result)
        if type(result) is list:
            return Tuple((INT, INT), ListOf(table.join_all(items)))
        return Tuple(items, type(result))
    if type(result) is np.ndarray and types.is_supported(result.dtype):
        is_read_only = result.__array_interface__["data"][1]
        return Array(np.dtype(result.dtype.str), (None,) * result.ndim, tables, is_read_only)
    if number := types.number_type(result):
        return number
    name = getattr(function, "__name__", "function")
    found = getattr(result, "dtype", type(result).__name__)
    raise Unsupported(f"NumPy's {name} returns {found} values, which compiled code does not have")
