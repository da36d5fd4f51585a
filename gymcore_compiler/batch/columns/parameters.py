"""Which parameters and options the columns hold exactly. With others, dynamics are a class."""

import dataclasses
import functools
import inspect
from collections.abc import Mapping
from types import FunctionType, NoneType
from typing import Any, cast

import numpy as np

from gymcore._internal.bytecode import assigned_names, own_methods
from gymcore._internal.references import is_immutable
from gymcore.dynamics.records import TABLES, field_kinds, read_options

_CONSTANTS = NoneType, bool, int, float, np.float32, np.float64, np.int64
_SETTERS = {"setattr", "__setattr__", "__dict__", "vars"}


def is_plain_table(table: Any) -> bool:
    """Tell whether a table would be rebuilt with its classes, and its order in memory."""
    cls = type(table)
    if cls is np.ndarray:
        return bool(table.flags.c_contiguous)
    if not isinstance(table, list | tuple):  # it may stand for an array, as toy text's `P` does
        return hasattr(table, "__array__") and not isinstance(table, np.ndarray)
    if len(table) and np.ndim(table[0]):
        return cls in (list, tuple) and all(map(is_plain_table, table))
    is_named = isinstance(table, tuple) and hasattr(cls, "_make")
    numbers = (x in (bool, int, float) or issubclass(x, np.generic) for x in {*map(type, table)})
    return (cls in (list, tuple) or is_named) and all(numbers)


def is_locked(parameters: Any, name: str) -> bool:
    """Tell whether a parameter is a read-only array."""
    return (
        type(table := getattr(parameters, name, None)) is np.ndarray and not table.flags.writeable
    )


def is_of_kind(value: Any, kind: type) -> bool:
    """Tell whether a field of this kind would give a value back as it is."""
    if kind in TABLES:
        return is_plain_table(value)
    return type(value) is kind and (kind is not int or -(2**63) <= cast(int, value) < 2**63)


def find_odd_parameter(parameters: Any, allowed: Mapping[str, Any] = {}) -> str | None:
    """Name an attribute that is no field, or whose value is neither of its kind nor `allowed`."""
    kinds = field_kinds(type(parameters))
    for name in getattr(parameters, "__dict__", {}).keys() - kinds.keys():
        if not isinstance(getattr(type(parameters), name, None), functools.cached_property):
            return str(name)
    for name, kind in kinds.items():
        value = getattr(parameters, name)
        if not (is_of_kind(value, kind) or (name in allowed and value is allowed[name])):
            return name
    return None


def odd_defaults(record: Any) -> dict[str, Any]:
    """Return the options' defaults that are constants of another kind, as in `x: float = None`."""
    fields = () if record is None else dataclasses.fields(record)
    return {
        x.name: x.default
        for x in fields
        if type(x.default) in _CONSTANTS and not is_of_kind(x.default, field_kinds(record)[x.name])
    }


def has_fixed_options(record: Any) -> bool:
    """Tell whether each automatic reset has the same options, of which a kernel can take words."""
    if record is None:
        return True
    if any(x.default_factory is not dataclasses.MISSING for x in dataclasses.fields(record)):
        return False
    # The defaults of a frozen record are built once, and those of another at each reset.
    if not record.__dataclass_params__.frozen and computes_fields(record):
        return False
    return find_odd_parameter(read_options(record, None), odd_defaults(record)) is None


def computes_fields(record: type) -> bool:
    """Tell whether building a record runs code of the author's, which may assign anything."""
    if only_stores(record):
        return False
    methods = (method for base in record.__mro__ for _, method in own_methods(base))
    return any(map(_may_compute, (x for x in methods if not _is_generated(x))))


def _is_generated(method: FunctionType) -> bool:
    return bool(inspect.unwrap(method).__code__.co_filename == "<string>")


def _may_compute(method: FunctionType) -> bool:
    """Tell whether it assigns anything, or uses data that the program can change."""
    code, cells = method.__code__, method.__closure__ or ()
    used = [method.__globals__.get(x, type) for x in code.co_names] + [
        x.cell_contents for x in cells
    ]
    assigns = assigned_names(code, "STORE_ATTR") or assigned_names(code, "STORE_GLOBAL")
    return bool(assigns or _SETTERS & {*code.co_names}) or not all(map(is_immutable, used))


def only_stores(record: Any) -> bool:
    """Tell whether building a record just keeps each of the values that it is given."""
    code = getattr(record.__init__, "__code__", None)
    is_generated = getattr(code, "co_filename", None) == "<string>"
    is_unchecked = record.__dataclass_params__.frozen or record.__setattr__ is object.__setattr__
    are_given = all(field.init for field in dataclasses.fields(record))
    return is_generated and is_unchecked and are_given and not hasattr(record, "__post_init__")
