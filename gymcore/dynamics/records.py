"""Parameter and option records: the kinds of their fields, and checks on new values."""

import dataclasses
import functools
import math
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, is_integer, require_type
from gymcore.error import DynamicsError, InvalidValue

_Reader = Callable[[Any], dict[str, type]]
TABLES = (np.ndarray, list, tuple)
_cache: Callable[[_Reader], _Reader] = functools.cache
_INT64 = range(-(2**63), 2**63)


@_cache
def field_kinds(record: Any) -> dict[str, type]:
    """Map each field to float, int, bool, str or one of `TABLES`, going by its annotation."""
    hints, kinds = typing.get_type_hints(record), {}
    for name in (field.name for field in dataclasses.fields(record)):
        kind = typing.get_origin(hints[name]) or hints[name]
        if hasattr(kind, "__value__"):  # a `type` alias, as NDArray is in newer NumPy
            kind = typing.get_origin(kind.__value__) or kind.__value__
        if name.startswith("_") or kind not in (float, int, bool, str, *TABLES):
            raise DynamicsError(
                f"{record.__name__}.{name}: expected a public field of type float, int, bool, "
                f"str, list, tuple or np.ndarray, found {hints[name]}"
            )
        kinds[name] = kind
    return kinds


def settable_fields(record: Any) -> list[str]:
    """Return the fields that the record's `__post_init__` does not derive."""
    return [field.name for field in dataclasses.fields(record) if field.init]


def coerce(name: str, kind: type, value: Any) -> Any:
    """Return `value` as that kind, so that the single env and the batch compute alike."""
    if kind in TABLES:
        try:
            table = np.asarray(value)
        except ValueError as cause:
            raise InvalidValue(f"{name}: expected a table of numbers ({cause})") from cause
        if table.ndim and table.dtype.kind in "biuf":
            return table if kind is np.ndarray else value if type(value) is kind else kind(value)
        raise InvalidValue(f"{name}: expected a table of numbers, found {describe(value)}")
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    truth = isinstance(value, bool | np.bool_)
    if kind is float:
        try:
            if not isinstance(value, str | bytes) and not math.isnan(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
    elif (
        (kind is int and (truth or (is_integer(value) and int(value) in _INT64)))
        or (kind is bool and (truth or (is_integer(value) and value in (0, 1))))
        or (kind is str and isinstance(value, str))
    ):
        return kind(value)
    expected = {float: "a number", int: "an integer", bool: "True or False", str: "a string"}[kind]
    raise InvalidValue(f"{name}: expected {expected}, found {describe(value)}")


def coerce_fields(record: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Coerce those of `values` that are fields of `record`, and leave out the rest."""
    kinds = field_kinds(record)
    return {name: coerce(name, kinds[name], values[name]) for name in kinds if name in values}


def read_options(record: type | None, options: Any) -> Any:
    """Return the options record for a reset. Keys it lacks are left to wrappers."""
    if options is not None:
        require_type("options", options, Mapping, "a dict")
    if record is None:
        return None
    if not options:
        return _shared_defaults(record) or record()
    given = dict(options)
    for name, kind in field_kinds(record).items():
        if kind is float and isinstance(given.get(name), str):  # YAML reads 1e-2 as text
            with suppress(ValueError):
                given[name] = float(given[name])
    return record(**coerce_fields(record, given))


@functools.cache
def _shared_defaults(record: Any) -> Any:
    """Return the default options if every reset can have the same object, and otherwise None."""
    is_fixed = record.__dataclass_params__.frozen and all(
        field.default_factory is dataclasses.MISSING for field in dataclasses.fields(record)
    )
    return record() if is_fixed else None


class Parameter:
    """An env's attribute that lives in its parameter record. On the class, it is the default."""

    def __init__(self, name: str, default: Any, *, declared: bool) -> None:
        self.name, self.default = name, default
        self.declared = declared  # the default is the record's, and no subclass overrode it

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        if env is not None and env._parameters is not None:
            if self.name in env.__dict__:  # it was set there, as by `vars(env).update(config)`
                self.__set__(env, env.__dict__[self.name])
            return getattr(env._parameters, self.name)
        if type(self.default) is type(dataclasses.MISSING):  # a pickle has another one
            raise AttributeError(f"the parameter {self.name!r} has no value before __init__")
        return self.default

    def __set__(self, env: Any, value: Any) -> None:
        record = env._parameters
        if record is None:
            raise AttributeError(f"call super().__init__() before setting {self.name!r}")
        if self.name not in settable_fields(record):
            raise AttributeError(f"{self.name!r} is derived from other parameters: set those")
        changed = coerce_fields(type(record), {self.name: value})
        env._parameters = dataclasses.replace(record, **changed)
        env.__dict__.pop(self.name, None)
