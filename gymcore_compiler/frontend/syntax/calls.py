"""Translating a call, of whatever kind of thing."""

import dataclasses
import functools
import inspect
import logging
import operator
from enum import Enum
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import (
    assumptions,
    attributes,
    callbacks,
    deferred,
    records,
    scalars,
)
from gymcore_compiler.frontend.operations.registry import Implementation, find_implementation
from gymcore_compiler.frontend.source import has_loop, is_generator, source_of
from gymcore_compiler.frontend.syntax.library_calls import call_library
from gymcore_compiler.frontend.syntax.statements import FunctionTranslator
from gymcore_compiler.frontend.values import Value, const, known, pack, runtime, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING, Source, Suspended, is_named_tuple
from gymcore_compiler.runtime.types import Const, Reference, Union

Keywords = dict[str, Value]
# Without side effects, so a call whose arguments are all known can be made while translating.
_PURE = {ord, chr, issubclass, callable, hex, bin, np.dtype, np.iinfo, np.finfo, np.issubdtype}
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
    if isinstance(kind, Reference) and "__call__" in dir(kind.cls):
        return call(b, attributes.get_attribute(b, callee, "__call__"), args, keywords)
    if not (isinstance(kind, Const) and (callable(kind.value) or find_implementation(kind.value))):
        raise WrongType(f"{types.describe_type(kind)} is not callable")
    return _call_object(b, kind.value, args, keywords)


def _call_object(b: Builder, function: Any, args: list[Value], keywords: Keywords) -> Value:
    if (found := find_implementation(function)) is not None:
        return call_library(b, found, functools.partial(_implement, found), args, keywords)
    if isinstance(function, functools.partial):
        own = {name: assumptions.lift(b, each) for name, each in function.keywords.items()}
        first = [assumptions.lift(b, each) for each in function.args]
        return _call_object(b, function.func, first + args, own | keywords)
    if (
        isinstance(function, type)
        and (built := _construct(b, function, args, keywords)) is not None
    ):
        return built
    plain = getattr(function, "py_func", function)  # of numba.njit
    plain = plain.__wrapped__ if hasattr(plain, "cache_info") else plain
    if isinstance(plain, FunctionType) and b.table.is_authors(plain.__module__):
        return _call_source(b, source_of(plain), args, keywords, [])
    if function is dataclasses.replace and isinstance(args[0].type, Reference):
        names = [each.name for each in dataclasses.fields(args[0].type.cls) if each.init]
        old = {name: attributes.get_attribute(b, args[0], name) for name in names}
        return _call_object(b, args[0].type.cls, [], old | keywords)
    if _is_pure(function):
        return b.distribute(function, args, lambda b, *given: _fold(b, function, given, keywords))
    if callbacks.is_numpys(function):
        return callbacks.hand_over(b, "it has no compiled form", function, args, keywords)
    raise Unsupported(_refusal(function))


def _implement(found: Implementation, b: Builder, args: list[Value], keywords: Keywords) -> Value:
    if not found.is_operation:
        return _call_source(b, source_of(found.function), args, keywords, [], found.target)
    result: Value = found.function(b, *args, **keywords)
    return result


@functools.cache
def _signature(function: Any) -> inspect.Signature:
    return inspect.signature(function)


def _is_pure(function: Any) -> bool:
    owner = (
        getattr(function, "__self__", None) if isinstance(function, BuiltinFunctionType) else None
    )
    return isinstance(owner, str | bytes) or any(function is each for each in _PURE)


def _fold(b: Builder, function: Any, args: Any, keywords: Keywords) -> Value:
    given, named = list(map(known, args)), {name: known(each) for name, each in keywords.items()}
    if any(each is MISSING for each in (*given, *named.values())):
        if function.__name__ in ("format", "join", "chr", "bin", "hex"):
            return deferred.defer(b, function, args, keywords)
        raise Unsupported(f"the arguments of {function.__name__} must be written in the code")
    try:
        result = function(*given, **named)
    except Exception as error:
        b.fail(type(error), str(error))
    return const(tuple(result) if type(result) is list else result)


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


def _bind(function: Any, signature: Any, args: Any, keywords: Any, error: Any) -> Any:
    try:
        return signature.bind(*args, **keywords)
    except TypeError as cause:
        raise error(f"{getattr(function, '__name__', function)}(): {cause}") from None


def _call_source(
    b: Builder,
    source: Source,
    args: list[Value],
    keywords: Keywords,
    captured: list[Value],
    stands_for: Any = None,
) -> Value:
    error = Unsupported if source.is_library else WrongType
    bound = _bind(stands_for or source.name, source.signature, args, keywords, error).arguments
    arguments = dict(zip(source.captured, captured, strict=True))
    for name, parameter in source.signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments[name] = pack(bound.get(name, ()))
        elif parameter.kind is parameter.VAR_KEYWORD:
            arguments[name] = records.new_dict(b, bound.get(name, {}))
        else:
            arguments[name] = (
                bound[name] if name in bound else assumptions.lift(b, parameter.default)
            )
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
    return b.outline(source, values, body, source.name)


def _construct(b: Builder, cls: Any, args: list[Value], keywords: Keywords) -> Value | None:
    if issubclass(cls, BaseException):
        return deferred.defer(b, cls, args, keywords)
    if issubclass(cls, Enum):
        return _enum_member(b, list(cls), *args, *keywords.values())
    if is_named_tuple(cls):
        bound = _bind(cls, _signature(cls), args, keywords, WrongType)
        bound.apply_defaults()
        return pack(bound.args, cls)
    if not b.table.is_record_class(cls):
        return None
    result = records.new_record(b, cls)
    constructor = cls.__init__
    if hasattr(cls, "__dataclass_fields__") and not constructor.__code__.co_filename.endswith(
        ".py"
    ):
        given = _bind(cls, _signature(cls), args, keywords, WrongType).arguments
        for field in dataclasses.fields(cls):
            if field.name in given:
                records.set_field(b, result, field.name, given[field.name])
            elif field.default_factory is not dataclasses.MISSING:
                records.set_field(b, result, field.name, b.call(field.default_factory))
            elif field.default is not dataclasses.MISSING:
                records.set_field(b, result, field.name, assumptions.lift(b, field.default))
        if hasattr(cls, "__post_init__"):
            b.call(cls.__post_init__, result)
    elif constructor is not object.__init__:
        b.call(constructor, result, *args, **keywords)
    return result


def _enum_member(b: Builder, members: list[Any], value: Value) -> Value:
    if not members:
        b.fail(ValueError, "the value is not a member of the enum")
    if known(value) is members[0]:
        return value
    is_equal = scalars.truth(b, b.call(operator.eq, value, members[0].value))
    return b.choose(
        is_equal, lambda: const(members[0]), lambda: _enum_member(b, members[1:], value)
    )
