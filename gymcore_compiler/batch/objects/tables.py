"""Sharing the large arrays that each env's constructor builds alike, and that nothing changes."""

import dis
import gc
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

import numpy as np

from gymcore._internal.bytecode import with_nested
from gymcore_compiler.backend.fingerprint import is_core
from gymcore_compiler.errors import Line

#: Takes the first env's tables, and returns the names of those that it may change.
FindWritten = Callable[[dict[str, Any]], set[str]]
_LARGE_BYTES = 1 << 16
_INLINE = re.compile(r"<(\w+comp|genexpr)>")


def _is_large_and_private(attributes: dict[str, Any], name: str, others: int = 0) -> bool:
    """Tell whether an attribute, and so many `others`, are the only ways to a large array."""
    array = attributes.get(name)
    if type(array) is not np.ndarray or array.nbytes < _LARGE_BYTES or array.dtype.hasobject:
        return False
    del array
    # What a variable adds to a count varies between Pythons, so a lone view is counted alike.
    own, lone = _count_references(attributes, name), _count_references({"": np.empty(1)[:]}, "")
    own = own[0] - others, own[1]
    if (base := attributes[name].base) is None:
        return own[0] == lone[0]
    return own == lone and type(base) is np.ndarray and base.base is None


def _count_references(arrays: dict[str, Any], name: str) -> tuple[int, int]:
    return sys.getrefcount(arrays[name]), sys.getrefcount(arrays[name].base)


class SharedTables:
    """Gives later envs the first one's tables, read-only, in the place of their equal copies."""

    def __init__(self, first: Any, find_written: FindWritten) -> None:
        own = getattr(first, "__dict__", {})
        self._tables = {name: own[name] for name in list(own) if _is_large_and_private(own, name)}
        for name in find_written(self._tables) if self._tables else ():
            del self._tables[name]

    def share_with(self, env: Any) -> None:
        """Replace those of an env's tables that are equal to the first env's."""
        for name, table in self._tables.items():
            if _is_large_and_private(vars(env), name) and _are_same(vars(env)[name], table):
                vars(env)[name], table.flags.writeable = table, False

    def unshare(self, envs: list[Any], find_written: FindWritten) -> None:
        """Give each env its own copy again of the tables that its code may now change."""
        if not (self._tables and (names := find_written(self._tables))):
            return
        gc.collect()  # as the translation's garbage has the tables
        for name in names:
            owners = [env for env in envs if vars(env).get(name) is self._tables[name]]
            # A copy would be cut off from a view, so a write to such a table stays refused.
            if _is_large_and_private(self._tables, name, others=len(owners)):
                table = self._tables.pop(name)
                for env in owners:
                    vars(env)[name] = table.copy("K")


def shared_arrays(envs: list[Any]) -> dict[str, Any]:
    """Return the arrays that two envs have as the same attribute."""
    own = [getattr(env, "__dict__", {}) for env in envs]
    arrays = {name: x for name, x in own[0].items() if type(x) is np.ndarray} if own else {}
    return {name: x for other in own[1:] for name, x in arrays.items() if other.get(name) is x}


def locked_tables(envs: list[Any]) -> dict[str, Any]:
    """Return those of the `shared_arrays` that are read-only, as their copies must be too."""
    return {name: x for name, x in shared_arrays(envs).items() if not x.flags.writeable}


def used_elsewhere(classes: Iterable[type], lines: Iterable[Line]) -> set[str]:
    """Return the attributes that methods and their helpers read, but for `__init__` and `lines`."""
    covered = {(line.file, n) for line in lines for n in range(line.number, line.last + 1)}
    members = [each for cls in classes for base in cls.__mro__ for each in vars(base).values()]
    functions = [getattr(each, "fget", None) or getattr(each, "__func__", each) for each in members]
    waiting = [f for f in functions if inspect.isfunction(f)]
    names, seen = set(), set()
    for function in map(inspect.unwrap, waiting):  # which grows meanwhile
        if not inspect.isfunction(function) or function in seen:
            continue
        seen.add(function)
        for code in _run_later(function):
            steps = list(dis.get_instructions(code))
            if not {"getattr", "vars", "__dict__"}.isdisjoint(code.co_names):
                names |= {each for each in code.co_consts if type(each) is str}
            names |= _handed_on(steps, is_reset=function.__name__ == "reset")
            for step in steps:
                place = code.co_filename, step.positions and step.positions.lineno
                if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and place not in covered:
                    names.add(step.argval)
                elif step.opname == "LOAD_GLOBAL" and not is_core(function.__module__):
                    helper = function.__globals__.get(step.argval)
                    waiting += [helper] if inspect.isfunction(helper) else []
    return names


def _run_later(function: Any) -> list[CodeType]:
    """Return a function's code with what is nested in it, or only a constructor's closures."""
    codes = list(with_nested(function.__code__))
    if function.__name__ != "__init__":
        return codes
    return [x for x in codes if x is not function.__code__ and not _INLINE.match(x.co_name)]


def _handed_on(steps: list[dis.Instruction], is_reset: bool) -> set[str]:
    """Return the attributes that Python may write to, even where their line is compiled too.

    A method may return one. A `reset` runs with other arguments there, and so it must only index.
    """
    pairs = [(x, after) for x, after in itertools.pairwise(steps) if x.opname == "LOAD_ATTR"]
    names = {step.argval for step, after in pairs if after.opname == "RETURN_VALUE"}
    if not is_reset:
        return names
    # An instruction that takes an item begins where its array does.
    read = {
        (x.positions.lineno, x.positions.col_offset)
        for x in steps
        if x.positions and (x.opname in ("BINARY_SUBSCR", "BINARY_SLICE", "BINARY_OP"))
    }
    for step, after in pairs:
        is_read = step.positions and (step.positions.lineno, step.positions.col_offset) in read
        names |= set() if is_read or after.opname in ("LOAD_ATTR", "LOAD_METHOD") else {step.argval}
    return names


def _are_same(first: Any, second: Any) -> bool:
    is_alike = (first.dtype, first.shape, first.strides) == (
        second.dtype,
        second.shape,
        second.strides,
    )
    return is_alike and bool(first.tobytes() == second.tobytes())
