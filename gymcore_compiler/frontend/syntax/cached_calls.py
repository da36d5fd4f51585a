"""Calls of functions under `functools.cache` or `lru_cache`."""

import functools
import gc
import inspect
from enum import Enum
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gymcore._internal.bytecode import with_nested
from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import callbacks, scalars
from gymcore_compiler.frontend.values import Value, is_number, is_tuple, pack, runtime, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import Call

CACHED: Any = type(functools.cache(abs))
# For each translation, the types of the arguments that each function has had.
_keys: WeakKeyDictionary[Any, dict[Any, set[Any]]] = WeakKeyDictionary()


def call_cached(b: Builder, function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Leave out a cache that cannot be noticed, and have Python keep any other."""
    given, effects = [*args, *keywords.values()], b.draws
    if any("p" in types.words_of(each.type) for each in given):
        raise Unsupported(_refusal(function))
    with b.block() as code:
        result = b.call(function.__wrapped__, *args, **keywords)
    if b.draws > effects or "p" in types.words_of(result.type):
        raise Unsupported(_refusal(function))
    call = pack(given, Call(function, tuple(keywords)))
    if not (_reads_only_code(b, function, set()) and _has_one_kind_of_key(b, function, given)):
        if not _is_plain(result):
            raise Unsupported(_refusal(function))
        return _call_python(b, call, result)

    def compute() -> Value:
        b.emit(code)
        return result

    # A cache takes 0.0 and -0.0 for one key, and only Python's knows which came first.
    numbers = runtime(pack(given))
    pairs = zip(numbers.words, types.words_of(numbers.type), strict=True)
    floats = [word for word, letter in pairs if letter == "f"] if _is_plain(result) else []
    has_no_zero = scalars.both(*(ir.not_equal(word, 0.0) for word in floats)) if floats else True
    return b.choose(has_no_zero, compute, lambda: _call_python(b, call, result))


def _call_python(b: Builder, call: Value, result: Value) -> Value:
    b.program.why_in_python = "what its cache has kept may differ from a new result"
    try:
        return callbacks.call_python(b, call, types.widened(result.type))
    finally:
        b.program.why_in_python = None


def _refusal(function: Any) -> str:
    return (
        "compiled code has a cache only for a function that takes and returns numbers or tuples, "
        f"and has no effects: take it off {function.__name__}, or keep the results in an attribute"
    )


def _is_plain(value: Value) -> bool:
    return is_number(value) or (is_tuple(value) and all(map(_is_plain, unpack(value))))


def _reads_only_code(b: Builder, thing: Any, seen: set[Any]) -> bool:
    """Tell whether a function's result depends on its arguments alone."""
    if isinstance(thing, CACHED):
        return _reads_only_code(b, thing.__wrapped__, seen)
    if isinstance(thing, ModuleType):
        return not b.table.is_authors(thing.__name__)
    if not (inspect.isfunction(thing) and b.table.is_authors(thing.__module__)):
        return callable(thing) and not b.table.is_authors(getattr(thing, "__module__", "builtins"))
    if thing in seen:
        return True
    seen.add(thing)
    names = {name for code in with_nested(thing.__code__) for name in code.co_names}
    used = [thing.__globals__[name] for name in names & thing.__globals__.keys()]
    used += inspect.getclosurevars(thing).nonlocals.values()
    return all(_reads_only_code(b, each, seen) for each in used)


def _has_one_kind_of_key(b: Builder, function: Any, given: list[Value]) -> bool:
    """A cache takes 1 and 1.0 for one key, and so may give the result for the other."""
    kinds = _keys.setdefault(b.table, {}).setdefault(function, set())
    if (kind := types.widened(pack(given).type)) not in kinds:
        b.table.has_changed |= bool(kinds)
        kinds.add(kind)
    is_mixed = len(kinds) > 1 or _has_union(kind) or _has_other_keys(function, kind)
    return bool(function.cache_parameters()["typed"]) or not is_mixed


def _has_other_keys(function: Any, kind: Any) -> bool:
    """Tell whether Python has filled a cache for numbers of other classes."""
    tables = (x for x in gc.get_referents(function) if type(x) is dict and x is not vars(function))
    keys = (key for table in tables for key in table if isinstance(key, tuple))
    own = _classes_in_type(kind)
    return any(len(other) == len(own) and other != own for other in map(_classes_in, keys))


def _classes_in(key: Any) -> list[Any]:
    if isinstance(key, tuple):
        return [cls for each in key for cls in _classes_in(each)]
    is_a_number = isinstance(key, int | float | np.generic) and not isinstance(key, Enum)
    return [type(key)] * is_a_number


def _classes_in_type(kind: Any) -> list[Any]:
    parts = (*getattr(kind, "variants", ()), *getattr(kind, "items", ()))
    own = [kind.cls] if isinstance(kind, types.Scalar) else []
    return own + [cls for each in parts for cls in _classes_in_type(each)]


def _has_union(kind: Any) -> bool:
    numbers = [each for each in types.variants_of(kind) if isinstance(each, types.Scalar)]
    parts = (part for each in types.variants_of(kind) for part in getattr(each, "items", ()))
    return len(numbers) > 1 or any(map(_has_union, parts))
