"""Calls of functions under `functools.cache` or `lru_cache`."""

import dis
import functools
import inspect
from enum import Enum
from types import ModuleType, NoneType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gymcore._internal.bytecode import assigned_names, with_nested
from gymcore_compiler import ir
from gymcore_compiler.errors import Unreachable, Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    callbacks,
    iteration,
    scalars,
    special_methods,
)
from gymcore_compiler.frontend.values import Value, is_number, is_tuple, pack, runtime, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.cache_keys import CacheKeys
from gymcore_compiler.runtime.deferred import Call

# For each translation, the types of the arguments that each function has had.
_keys: WeakKeyDictionary[Any, dict[Any, set[Any]]] = WeakKeyDictionary()
_OF_MEMBERS = {"_value_", "_name_", "_sort_order_", "_inverted_", "__objclass__"}


def call_cached(b: Builder, function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Leave out a cache that cannot be noticed, and have Python keep any other."""
    given, effects = [*args, *keywords.values()], b.draws
    if any("p" in types.words_of(each.type) for each in given):
        raise Unsupported(_refusal(function))
    try:
        with b.block() as code:
            result = b.call(function.__wrapped__, *args, **keywords)
    except Unreachable:  # it always raises, and so its cache has nothing
        b.emit(code)
        raise
    is_used_up = any(iteration.is_iterator(Value(x)) for x in types.variants_of(result.type))
    if b.draws > effects or is_used_up or "p" in types.words_of(result.type):
        raise Unsupported(_refusal(function))
    call = pack(given, Call(function, tuple(keywords)))
    is_pure = _stands_alone(b, function) and not _has_attributes(
        b, pack(given).type, _names_in(function)
    )
    if not (is_pure and _has_one_kind_of_key(b, function, given)):
        if not _is_plain(result):
            raise Unsupported(_refusal(function))
        return _call_python(b, call, result)

    def compute() -> Value:
        b.emit(code)
        return result

    # A cache takes 0.0 and -0.0 for one key, and only Python's knows which came first.
    numbers = runtime(pack(given))
    pairs = zip(numbers.words, types.words_of(numbers.type), strict=True)
    floats = [word for word, letter in pairs if letter == "f"]
    if not _is_plain(result):  # which Python could not hand back
        may_show_sign = "f" in types.words_of(result.type) or _may_show_sign(function)
        for word in floats if may_show_sign else ():
            is_usual = ir.not_equal(word, 0.0) | ir.less(0.0, ir.copysign(1.0, word))
            b.require(is_usual, f"{function.__name__}'s cache would take -0.0 for 0.0")
        return compute()
    has_no_zero = scalars.both(*(ir.not_equal(word, 0.0) for word in floats)) if floats else True
    return b.choose(has_no_zero, compute, lambda: _call_python(b, call, result))


def _call_python(b: Builder, call: Value, result: Value) -> Value:
    b.program.why_in_python = "what its cache has kept may differ from a new result"
    try:
        return callbacks.call_python(b, call, types.widened(result.type))
    finally:
        b.program.why_in_python = None


def _may_show_sign(function: Any) -> bool:
    """Tell whether a function does more than compare, add and multiply its arguments."""
    codes = with_nested(function.__wrapped__.__code__)
    steps = (each for code in codes for each in dis.get_instructions(code))
    return any("CALL" in x.opname or x.argrepr.rstrip("=") in ("/", "//", "**") for x in steps)


def _refusal(function: Any) -> str:
    return (
        "compiled code has a cache only for a function that takes and returns numbers or tuples, "
        f"and has no effects: take it off {function.__name__}, or keep the results in an attribute"
    )


def _is_plain(value: Value) -> bool:
    return is_number(value) or (is_tuple(value) and all(map(_is_plain, unpack(value))))


def _stands_alone(b: Builder, function: Any) -> bool:
    """Tell whether a function's result depends on its arguments alone.

    It would also depend on any other function of the author's, which may be replaced.
    """
    inner = function.__wrapped__
    if not (inspect.isfunction(inner) and b.table.is_authors(inner.__module__)):
        return _is_fixed(b, inner)
    if any(map(b.table.is_authors, assigned_names(inner.__code__, "IMPORT_NAME"))):
        return False
    names = assigned_names(inner.__code__, "LOAD_GLOBAL")
    used = [inner.__globals__[name] for name in names & inner.__globals__.keys()]
    used += inspect.getclosurevars(inner).nonlocals.values()
    defaults = (*(inner.__defaults__ or ()), *(inner.__kwdefaults__ or {}).values())
    return all(x is function or _is_fixed(b, x) for x in used) and _holds_fixed(b, defaults)


def _is_fixed(b: Builder, thing: Any) -> bool:
    """Tell whether this is a module, a class or a function that is not the author's."""
    if isinstance(thing, ModuleType):
        return not b.table.is_authors(thing.__name__)
    if isinstance(thing, functools.partial):
        return _holds_fixed(b, (thing.func, *thing.args, *thing.keywords.values()))
    if not isinstance(getattr(thing, "__self__", None), ModuleType | NoneType):
        return False  # a method, such as a dict's `get`
    return callable(thing) and not b.table.is_authors(getattr(thing, "__module__", "builtins"))


def _holds_fixed(b: Builder, held: Any) -> bool:
    if type(held) is tuple:
        return all(_holds_fixed(b, each) for each in held)
    return isinstance(held, int | float | str | np.number | NoneType) or _is_fixed(b, held)


def _names_in(function: Any) -> set[str]:
    """Return the names that a cached function may read attributes by."""
    code = getattr(function.__wrapped__, "__code__", None)
    nested = list(with_nested(code)) if code else []
    return {x for each in nested for x in (*each.co_names, *each.co_consts) if type(x) is str}


def _has_attributes(b: Builder, kind: Any, names: set[str]) -> bool:
    """Tell whether an argument has attributes that may change while it stays the same key."""
    if special_methods.has_own_class(b, Value(kind)) and _has_code(b, kind.cls, names):
        return True
    if not isinstance(kind, types.Const):
        parts = (*getattr(kind, "variants", ()), *getattr(kind, "items", ()))
        return any(_has_attributes(b, each, names) for each in parts)
    if isinstance(kind.value, Enum):
        own = vars(kind.value).keys() - _OF_MEMBERS
        return any(_may_read(names, x) for x in own) or not _holds_fixed(b, kind.value._value_)
    return not _holds_fixed(b, kind.value)


def _may_read(names: set[str], name: str) -> bool:
    return not names.isdisjoint((name, "getattr", "hasattr", "attrgetter", "methodcaller"))


def _has_code(b: Builder, cls: Any, names: set[str]) -> bool:
    """Tell whether an enum or a named tuple has special methods or these names from the author."""
    usual = {*getattr(cls, "__members__", ()), *getattr(cls, "_fields", ()), "__new__", "__init__"}
    own = [base for base in cls.__mro__ if b.table.is_authors(base.__module__)]
    return any(
        (name in names or (_may_read(names, name) and not name[0] == name[-1] == "_"))
        or (name.startswith("__") and inspect.isfunction(x) and b.table.is_authors(x.__module__))
        for base in own
        for name, x in vars(base).items()
        if name not in usual
    )


def _has_one_kind_of_key(b: Builder, function: Any, given: list[Value]) -> bool:
    """A cache takes 1 and 1.0 for one key, and so may give the result for the other."""
    kinds = _keys.setdefault(b.table, {}).setdefault(function, set())
    if (kind := types.widened(pack(given).type)) not in kinds:
        b.table.has_changed |= bool(kinds)
        kinds.add(kind)
    if function.cache_parameters()["typed"] and not any(map(_may_be_tuple, given)):
        return True
    if len(kinds) > 1 or _has_union(kind):
        return False
    keys = CacheKeys(function, _classes_in_type(kind))
    return bool(assumptions.note_assumption(b, keys, "are_alike"))


def _may_be_tuple(value: Value) -> bool:
    """A typed cache does not look at the classes inside one."""
    return any(is_tuple(Value(each)) for each in types.variants_of(value.type))


def _classes_in_type(kind: Any) -> list[Any]:
    parts = (*getattr(kind, "variants", ()), *getattr(kind, "items", ()))
    is_named = isinstance(kind, types.Tuple) and kind.cls is not tuple
    own = [kind.cls] if isinstance(kind, types.Scalar) or is_named else []
    if isinstance(kind, types.Const) and isinstance(kind.value, int | float):  # such as an IntEnum
        own = [type(kind.value)]
    return own + [cls for each in parts for cls in _classes_in_type(each)]


def _has_union(kind: Any) -> bool:
    numbers = [each for each in types.variants_of(kind) if isinstance(each, types.Scalar)]
    parts = (part for each in types.variants_of(kind) for part in getattr(each, "items", ()))
    return len(numbers) > 1 or any(map(_has_union, parts))
