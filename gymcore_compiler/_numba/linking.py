"""Turning a plain function, and all the plain functions it reaches, into compiled ones."""

import dis
import hashlib
import math
import sys
from collections.abc import Collection, Iterator
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import TypingError

from gymcore_compiler._numba import fast, kernel, primitives, semantics
from gymcore_compiler.batch.columns.frozen_values import FrozenValues

_KNOWN_TO_NUMBA = sys.stdlib_module_names | {"numpy", "numba", "llvmlite"}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# numba checks no bounds through these attributes of an array.
_UNCHECKED_ACCESS = frozenset({"flat", "ctypes"})
_INEXACT = (math.hypot, math.gamma, math.lgamma)
# numba finds these by their identity, so they are not copied.
_OVERLOADED = (primitives.whole, primitives.python_round, fast.modulo)
_ABSENT = object()
_OURS = __name__.rpartition(".")[0]


class Linker:
    """Makes compiled copies of functions. The originals and their modules are left alone.

    numba freezes whatever a function reads from its globals, and its disk cache notices no edit
    in another file. So the linker also hashes all the code and constants that it meets.
    """

    def __init__(
        self, fields: Collection[str], replacements: dict[Any, Any], is_fast: bool
    ) -> None:
        """`fields` are the parameters' names. `replacements` map functions to those to compile."""
        self._replacements, self._is_fast = replacements, is_fast
        self._placeholders: dict[int, Any] = {}
        #: Whether any function has a `while` loop, which only an error might end.
        self.has_open_loop = False
        self._unchecked = _UNCHECKED_ACCESS - set(fields)
        self._unfinished: set[int] = set()
        #: False once something was met whose changes the hash cannot follow.
        self.is_cacheable = True
        self._linked: dict[int, Any] = {}
        self._copies: list[FunctionType] = []
        self._hash = hashlib.sha256()
        #: The files of the author's functions.
        self.files: set[str] = set()
        #: What those functions read that may change later.
        self.frozen = FrozenValues()
        #: The functions of `math` that they call, and that round otherwise when compiled.
        self.inexact: set[str] = set()
        self.note(is_fast, semantics.HAS_BLAS)

    def note(self, *facts: object) -> None:
        """Add to the hash."""
        self._hash.update(repr(facts).encode())

    def seal(self) -> str:
        """Return the hash, and put it in each copy's name, which names its symbol and its file."""
        digest = self._hash.hexdigest()[:24]
        for function in self._copies:
            function.__qualname__ = f"{function.__name__}_{digest}"
        return digest

    def copy(self, function: FunctionType, placeholders: dict[int, Any]) -> FunctionType:
        """Return a plain copy of `function` with linked globals, some replaced by their `id`."""
        self._placeholders = placeholders
        clone = self._empty_copy(function)
        self._fill(clone, function, {})
        return clone

    def _empty_copy(self, function: FunctionType) -> FunctionType:
        cells = tuple(CellType() for _ in function.__closure__ or ())
        scope = {"__name__": function.__module__, "__builtins__": __builtins__}
        clone = FunctionType(
            function.__code__, scope, function.__name__, function.__defaults__, cells
        )
        clone.__kwdefaults__ = function.__kwdefaults__
        self._copies.append(clone)
        return clone

    def _fill(self, clone: FunctionType, function: FunctionType, builtins: dict[str, Any]) -> None:
        codes = list(_nested_code(function.__code__))
        for code in codes:
            constants = [_stable(c) for c in code.co_consts if not isinstance(c, CodeType)]
            self.note(code.co_code, constants, code.co_names, code.co_varnames, code.co_argcount)
        attributes = sorted({name for code in codes for name in code.co_names})
        # Only the author's functions change.
        frozen = FrozenValues() if _is_ours(function) else self.frozen
        for name in ("__code__", "__defaults__"):
            frozen.add(function.__qualname__, partial(getattr, function, name))
        for name in sorted({name for code in codes for name in _global_names(code)}):
            read = partial(function.__globals__.get, name, builtins.get(name, _ABSENT))
            if (value := frozen.add(name, read)) is not _ABSENT:
                clone.__globals__[name] = self._link(value, attributes, frozen)
        cells = function.__code__.co_freevars, function.__closure__ or (), clone.__closure__ or ()
        for name, old, new in zip(*cells, strict=True):
            value = frozen.add(name, partial(getattr, old, "cell_contents"))
            new.cell_contents = self._link(value, attributes, frozen)
        self.note(_stable(clone.__defaults__), _stable(clone.__kwdefaults__))
        self.is_cacheable &= all(map(_is_followed, clone.__defaults__ or ()))

    def _link(
        self, value: Any, attributes: list[str], frozen: FrozenValues, within: tuple[Any, ...] = ()
    ) -> Any:
        value = self._placeholders.get(id(value), value)
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            value = value.py_func
        if isinstance(value, FunctionType | BuiltinFunctionType):
            value = self._replacements.get(value, value)
            if value in _INEXACT:
                self.inexact.add(f"math.{value.__name__}")
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self._link_function(value)
        is_opened = isinstance(value, ModuleType) and (
            value is math or not _is_library(value.__name__)
        )
        if is_opened and value not in within:
            module = ModuleType(f"{value.__name__}.linked")
            for name in attributes:
                if hasattr(value, name):
                    read = partial(getattr, value, name, _ABSENT)
                    found = frozen.add(f"{value.__name__}.{name}", read)
                    setattr(module, name, self._link(found, attributes, frozen, (*within, value)))
            return module
        self.note(_stable(value))
        self.is_cacheable &= _is_followed(value)
        return value

    def _link_function(self, function: FunctionType) -> Any:
        if function in _OVERLOADED:
            return function
        code = function.__code__
        where = f'\n  File "{code.co_filename}", line {code.co_firstlineno}'
        if id(function) in self._unfinished:
            raise TypingError(
                f"{function.__name__} calls itself, and could overflow the stack{where}"
            )
        if id(function) in self._linked:
            self.note(list(self._linked).index(id(function)))
            return self._linked[id(function)]
        is_ours = _is_ours(function)
        if not is_ours:
            self.files.add(code.co_filename)
            if used := self._unchecked.intersection(code.co_names):
                raise TypingError(
                    f"an array's .{min(used)} has no bounds checks: index the array{where}"
                )
        clone = self._empty_copy(function)
        # Bounds are checked in the author's code: a bad index must raise, as it does in Python.
        options: dict[str, Any] = {"forceinline": True, "boundscheck": not is_ours, "_nrt": True}
        if not is_ours:
            options["pipeline_class"] = fast.Pipeline if self._is_fast else semantics.Pipeline
        if self._is_fast:
            options["error_model"] = "numpy"
            options["fastmath"] = fast.OWN_FASTMATH if is_ours else fast.FASTMATH
        if function.__module__ == kernel.__name__:
            # Compiled apart, its loop would be optimised before LLVM knows that no arrays overlap.
            options = {"inline": "always"}
        self.has_open_loop |= any(map(_has_open_loop, _nested_code(code)))
        compiled = self._linked[id(function)] = numba.njit(clone, **options, **_NO_WRAPPERS)
        self._unfinished.add(id(function))
        self._fill(clone, function, primitives.BUILTIN_REPLACEMENTS)
        self._unfinished.remove(id(function))
        return compiled


def may_draw(transition: Any) -> bool:
    """Tell whether the code of `transition` so much as mentions its generator."""
    code = getattr(transition, "__code__", None)
    if code is None or code.co_argcount < 4:
        return True
    return any(
        code.co_varnames[3] in (step.argval if type(step.argval) is tuple else (step.argval,))
        for step in dis.get_instructions(code)
    )


def _is_ours(function: FunctionType) -> bool:
    return (function.__module__ or "").startswith(_OURS)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _KNOWN_TO_NUMBA


def _is_followed(value: Any) -> bool:
    """Tell whether `_stable` sees all that matters: not so for, say, an author's own ufunc."""
    if isinstance(value, tuple):
        return all(map(_is_followed, value))
    if not callable(value) or isinstance(value, np.ufunc | BuiltinFunctionType):
        return True
    if isinstance(value, type):
        return issubclass(value, tuple | BaseException | Enum) or _is_library(value.__module__)
    home = getattr(value, "__module__", None) or ""
    return home.startswith(_OURS) or (_is_library(home) and not home.startswith("numba"))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _has_open_loop(code: CodeType) -> bool:
    steps = list(dis.get_instructions(code))
    counted = {step.offset for step in steps if step.opname == "FOR_ITER"}
    return any("BACKWARD" in step.opname and step.argval not in counted for step in steps)


def _global_names(code: CodeType) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}


def _stable(value: Any) -> Any:
    """Describe a constant in a way that is the same in every process, and misses no change."""
    if isinstance(value, np.ndarray):
        return value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple | list):
        return _stable(type(value)), [_stable(part) for part in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, type):
        members = [repr(member) for member in getattr(value, "__members__", {}).values()]
        defaults = _stable(list(getattr(value, "_field_defaults", {}).values()) or None)
        return value.__module__, value.__name__, getattr(value, "_fields", ()), defaults, members
    if hasattr(value, "__name__"):
        return getattr(value, "__module__", None), value.__name__
    return repr(value)
