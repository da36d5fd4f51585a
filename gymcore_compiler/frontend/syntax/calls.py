"""Translating a call, of whatever kind of thing."""

import dataclasses
import functools
import logging
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    callbacks,
    classes,
    deferred,
    effects,
    hashes,
    iteration,
    records,
    sequences,
    special_methods,
)
from gymcore_compiler.frontend.operations.list_arguments import as_passed
from gymcore_compiler.frontend.operations.registry import Implementation, find_implementation
from gymcore_compiler.frontend.source import has_loop, is_generator, source_of
from gymcore_compiler.frontend.syntax import construction, resumable  # noqa: F401 (it registers)
from gymcore_compiler.frontend.syntax.cached_calls import call_cached
from gymcore_compiler.frontend.syntax.library_calls import call_library, hand_over
from gymcore_compiler.frontend.syntax.numba_effects import has_effects
from gymcore_compiler.frontend.syntax.statements import FunctionTranslator
from gymcore_compiler.frontend.syntax.variables import default_of
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, runtime, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import Source, Suspended, is_generated
from gymcore_compiler.runtime.types import Const, Union

_ORDERINGS = "__lt__", "__le__", "__gt__", "__ge__"
Keywords = dict[str, Value]
# Without side effects, so a call whose arguments are all known can be made while translating.
_PURE = {ord, chr, issubclass, hex, bin, np.dtype, np.iinfo, np.finfo, np.issubdtype}
_PURE |= {np.result_type, np.promote_types, np.can_cast, logging.getLogger}


def call(b: Builder, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    """Translate a call."""
    kind = callee.type
    if isinstance(kind, Union):
        return b.each_variant(callee, lambda each: call(b, each, args, keywords))
    if kind.cls is MethodType and not isinstance(kind, Const):
        function, owner = unpack(callee)
        return call(b, function, [owner, *args], keywords)
    if isinstance(kind.cls, Source):
        return _call_source(b, kind.cls, args, keywords, unpack(callee))
    if (method := special_methods.find(b, callee, "__call__")) is not None:
        return call(b, const(method), [callee, *args], keywords)
    if not (isinstance(kind, Const) and (callable(kind.value) or find_implementation(kind.value))):
        deferred.refuse_foreign(callee)
        raise WrongType(f"{types.describe_type(kind)} is not callable")
    return _call_object(b, kind.value, args, keywords)


def _call_object(b: Builder, function: Any, args: list[Value], keywords: Keywords) -> Value:
    if (found := find_implementation(function)) is not None:
        return call_library(b, found, functools.partial(_implement, found), args, keywords)
    if type(function) is functools.partial:
        assumptions.note_items(b, function.keywords)
        own = {name: assumptions.lift(b, each) for name, each in function.keywords.items()}
        first = [assumptions.lift(b, each) for each in function.args]
        inner = as_passed(b, assumptions.lift(b, function.func))
        return call(b, inner, first + args, own | keywords)
    if isinstance(function, FunctionType) and _is_translated(b, function):
        return _call_source(b, source_of(function), args, keywords, [])
    if _is_pure(function):
        return _call_pure(b, function, args, keywords)
    is_numbas = type(function).__module__.startswith("numba.")
    if is_numbas and has_effects(function):
        raise Unsupported(
            "under Numba, draw only from self.np_random, and use neither print nor objects"
        )
    if is_numbas or callbacks.is_numpys(function):
        return hand_over(b, "it has no compiled form", function, args, keywords)
    args = [iteration.shareable(b, each) for each in args]
    if isinstance(function, type) and (
        built := construction.construct(b, function, args, keywords)
    ):
        return built
    if is_generated(function):
        return construction.call_generated(b, function, args, keywords)
    if function is dataclasses.replace and len(args) == 1:
        return b.each_variant(args[0], lambda each: construction.replace(b, each, keywords))
    if isinstance(function, special_methods.CACHED):
        return call_cached(b, function, args, keywords)
    if (function is id or function is object.__hash__) and len(args) == 1 and not keywords:
        return b.call(hashes.address_of, *args)
    if function is object.__init__ and len(args) == 1 and not keywords:
        return NONE
    raise Unsupported(_refusal(function))


def _is_translated(b: Builder, function: FunctionType) -> bool:
    """`functools.wraps` changes a function's module, but not its globals."""
    module = function.__globals__.get("__name__")
    is_ordering = module == "functools" and function.__name__ in _ORDERINGS
    is_authors = any(map(b.table.is_authors, filter(None, (function.__module__, module))))
    return is_ordering or (is_authors and not is_generated(function))


def _implement(found: Implementation, b: Builder, args: list[Value], keywords: Keywords) -> Value:
    if not found.is_operation:
        return _call_source(b, source_of(found.function), args, keywords, [])
    result: Value = found.function(b, *args, **keywords)
    return result


def _is_pure(function: Any) -> bool:
    owner = (
        getattr(function, "__self__", None) if isinstance(function, BuiltinFunctionType) else None
    )
    return isinstance(owner, str | bytes) or any(function is each for each in _PURE)


def _call_pure(b: Builder, function: Any, args: list[Value], keywords: Keywords) -> Value:
    if function.__name__ == "join":
        args = [b.call(tuple, each) for each in args]
    count, names = len(args), list(keywords)

    def body(b: Builder, *given: Value) -> Value:
        return _fold(b, function, given[:count], dict(zip(names, given[count:], strict=True)))

    return b.distribute((function, *names), [*args, *keywords.values()], body)


def _fold(b: Builder, function: Any, args: Any, keywords: Keywords) -> Value:
    values = [*args, *keywords.values()]
    if function.__name__ in ("format", "join", "chr", "bin", "hex"):
        return deferred.defer(b, function, args, keywords)
    if not all(special_methods.is_unchanging(b, each) for each in values):
        raise Unsupported(f"the arguments of {function.__name__} must be written in the code")
    if function is issubclass and len(args) == 2:
        classes.note_registered(b, *map(known, args))
    try:
        result = function(*map(known, args), **{name: known(x) for name, x in keywords.items()})
    except Exception as error:
        b.fail(type(error), str(error))
    if type(result) is list:
        return sequences.build(b, list, list(map(const, result)))
    return const(result)


def _refusal(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or type(owner).__module__
    name = getattr(function, "__name__", type(function).__name__)
    is_numpys = getattr(function, "__qualname__", "").startswith("RandomState.")
    advice = "use self.np_random, or a rule's rng"
    if is_numpys:
        return f"compiled code has no RandomState, nor np.random's global generator: {advice}"
    if module.partition(".")[0] in ("random", "_random"):
        return f"{name}() draws from a global generator, which all envs share: {advice}"
    if function is np.random.default_rng:
        return "a generator cannot be made in compiled code: call super().reset(seed=seed) instead"
    if name == "sample":
        return "a space's sample() has a generator of its own: draw from self.np_random"
    module = "" if module == "builtins" else f"{module.partition('.')[0].lstrip('_')}."
    return f"compiled code has no {module}{getattr(function, '__qualname__', name)}()"


def _call_source(
    b: Builder,
    source: Source,
    args: list[Value],
    keywords: Keywords,
    captured: list[Value],
) -> Value:
    try:
        bound = construction.bind(source.name, source.signature, args, keywords)
    except WrongType:
        for name in ("__defaults__", "__kwdefaults__"):  # which may come to fit the call
            assumptions.note_assumption(b, source.function, name)
        raise
    arguments = dict(zip(source.captured, captured, strict=True))
    keep = (lambda value: value) if source.is_library else functools.partial(iteration.shareable, b)
    for name, parameter in source.signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments[name] = pack(map(keep, bound.get(name, ())))
        elif parameter.kind is parameter.VAR_KEYWORD:
            arguments[name] = records.new_dict(b, bound.get(name, {}))
        elif name in bound:
            arguments[name] = keep(bound[name])
        else:
            default = arguments.get(default_of(name))
            arguments[name] = default or assumptions.lift(b, parameter.default)
    if is_generator(source.node):
        return pack(arguments.values(), Suspended(source, tuple(arguments)))
    if source.is_library and not has_loop(source.node):
        return FunctionTranslator(b, source).run(arguments, is_whole_function=False)

    def body(inner: Builder, *given: Value) -> Value:
        named = dict(zip(arguments, given, strict=True))
        return FunctionTranslator(inner, source).run(named, is_whole_function=True)

    # A switch or an axis may have to be known, but one function serves all other numbers.
    values = [
        each if source.is_library or each.type.cls is bool or "axis" in name else runtime(each)
        for name, each in arguments.items()
    ]
    with effects.forbidden(b, effects.is_first_in_any_order(b, source)):
        return b.outline(source, values, body, source.name)
