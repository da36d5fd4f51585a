"""Sharing the large arrays that each env's constructor builds alike, and that nothing changes."""

import dis
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gymcore._internal.attributes import was_given
from gymcore._internal.bytecode import with_nested
from gymcore_compiler.backend.fingerprint import is_core
from gymcore_compiler.errors import Line

_LARGE_BYTES = 1 << 16


def _is_large_and_private(attributes: dict[str, Any], name: str) -> bool:
    """Tell whether an attribute is the only way to a large array, so that it may be replaced."""
    array = attributes.get(name)
    if type(array) is not np.ndarray or array.nbytes < _LARGE_BYTES or array.dtype.hasobject:
        return False
    del array
    # What a variable adds to a count varies between Pythons, so a lone view is counted alike.
    own, lone = _count_references(attributes, name), _count_references({"": np.empty(1)[:]}, "")
    if (base := attributes[name].base) is None:
        return own[0] == lone[0]
    return own == lone and type(base) is np.ndarray and base.base is None


def _count_references(arrays: dict[str, Any], name: str) -> tuple[int, int]:
    return sys.getrefcount(arrays[name]), sys.getrefcount(arrays[name].base)


class SharedTables:
    """Gives later envs the first one's tables, read-only, in the place of their equal copies.

    `find_written` takes the first env's tables, and returns the names of those that it may change.
    """

    def __init__(self, first: Any, find_written: Callable[[dict[str, Any]], set[str]]) -> None:
        own = getattr(first, "__dict__", {})
        self._tables = {name: own[name] for name in list(own) if _is_large_and_private(own, name)}
        for name in find_written(self._tables) if self._tables else ():
            del self._tables[name]

    def share_with(self, env: Any) -> None:
        """Replace those of an env's tables that are equal to the first env's."""
        for name, table in self._tables.items():
            if _is_large_and_private(vars(env), name) and _are_same(vars(env)[name], table):
                vars(env)[name], table.flags.writeable = table, False


def lock_shared(envs: list[Any]) -> None:
    """Make the tables that two envs share read-only again, after a restore has replaced them."""
    first, *others = (dict[str, Any](getattr(env, "__dict__", {})) for env in envs)
    for name in [name for other in others for name in first if other.get(name) is first[name]]:
        table = first[name]
        is_table = type(table) is np.ndarray and table.nbytes >= _LARGE_BYTES and table.base is None
        if is_table and not was_given(envs[0], name, table):
            table.flags.writeable = False


def used_elsewhere(classes: Iterable[type], lines: Iterable[Line]) -> set[str]:
    """Return the attributes that methods and their helpers read, but for `__init__` and `lines`."""
    covered = {(line.file, n) for line in lines for n in range(line.number, line.last + 1)}
    members = [each for cls in classes for base in cls.__mro__ for each in vars(base).values()]
    functions = [getattr(each, "fget", None) or getattr(each, "__func__", each) for each in members]
    waiting = [f for f in functions if inspect.isfunction(f) and f.__name__ != "__init__"]
    names, seen = set(), set()
    for function in map(inspect.unwrap, waiting):  # which grows meanwhile
        if not inspect.isfunction(function) or function in seen:
            continue
        seen.add(function)
        for code in with_nested(function.__code__):
            for step in dis.get_instructions(code):
                place = code.co_filename, step.positions and step.positions.lineno
                if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and place not in covered:
                    names.add(step.argval)
                elif step.opname == "LOAD_GLOBAL" and not is_core(function.__module__):
                    helper = function.__globals__.get(step.argval)
                    waiting += [helper] if inspect.isfunction(helper) else []
    return names


def _are_same(first: Any, second: Any) -> bool:
    is_alike = (first.dtype, first.shape, first.strides) == (
        second.dtype,
        second.shape,
        second.strides,
    )
    return is_alike and bool(first.tobytes() == second.tobytes())
