"""Calls of the functions that the library stands in for, which it does only for stated forms."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any

from gymcore_compiler.errors import NotModelled, Unsupported, WrongType
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import arrays, callbacks, deferred, iteration
from gymcore_compiler.frontend.operations.list_arguments import as_passed
from gymcore_compiler.frontend.operations.registry import Implementation, bind_arguments
from gymcore_compiler.frontend.values import NONE, Value, pack, unpack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import ListDisplay

Keywords = dict[str, Value]
Write = Callable[[Builder, list[Value], Keywords], Value]


def call_library(
    b: Builder, found: Implementation, write: Write, args: list[Value], keywords: Keywords
) -> Value:
    """Do `write(builder, args, keywords)` for the forms that `found` states."""
    count, names, given = len(args), list(keywords), [*args, *keywords.values()]

    def body(b: Builder, *values: Value) -> Value:
        named = dict(zip(names, values[count:], strict=True))
        try:
            return _write_or_hand_over(b, found, write, list(values[:count]), named)
        except Unsupported as problem:
            # A union often has a variant that never gets here, such as an attribute's first value.
            if _find_misfit(found, list(values[:count]), named) and _may_fit(found, args, keywords):
                raise NotModelled(str(problem)) from None
            raise

    if found.splits or _find_misfit(found, args, keywords):  # which may be only some variants
        return b.distribute((found.target, *names), given, body)
    return body(b, *given)


def _may_fit(found: Implementation, args: list[Value], keywords: Keywords) -> bool:
    """Tell whether each argument has a variant of a stated form."""
    try:
        parameters = _with_parameters(found, args, keywords)
    except TypeError:
        return False
    return all(
        any(forms.accepts(parameter.annotation, each) for each in types.variants_of(value.type))
        for parameter, value in zip(parameters, [*args, *keywords.values()], strict=True)
    )


def _name_of(found: Implementation) -> str:
    return f"{getattr(found.target, '__name__', 'this function')}()"


def _with_parameters(found: Implementation, args: list[Value], keywords: Keywords) -> list[Any]:
    """Return the parameter of each argument, or raise `TypeError`."""
    bound = bind_arguments(
        found.signature, range(len(args)), {x: n for n, x in enumerate(keywords, len(args))}
    )
    parameters: dict[int, Any] = {}
    for name, given in bound.items():
        places = (
            given.values()
            if isinstance(given, dict)
            else given
            if isinstance(given, tuple)
            else [given]
        )
        parameters |= dict.fromkeys(places, found.signature.parameters[name])
    return [parameters[place] for place in range(len(parameters))]


def _as_tuples(value: Value) -> Value:
    """The library takes a list that is written out for a tuple."""
    if value.type.cls not in (ListDisplay, tuple) or not isinstance(value.type, types.Tuple):
        return value
    return pack(map(_as_tuples, unpack(value)))


def _find_misfit(
    found: Implementation, args: list[Value], keywords: Keywords
) -> tuple[str, type[Exception]] | None:
    """Say why a call is of no stated form, and how to decline it."""
    try:
        parameters = _with_parameters(found, args, keywords)
    except TypeError as cause:
        return f"compiled code has no such call of {_name_of(found)}: {cause}", Unsupported
    for parameter, value in zip(parameters, [*args, *keywords.values()], strict=True):
        stated = () if found.is_internal else forms.forms_of(parameter.annotation)
        needs_tuple = parameter.name == "axis" or forms.ONLY_TUPLES in stated
        kind = (value if needs_tuple else _as_tuples(value)).type
        if stated and not forms.accepts(parameter.annotation, kind):
            wanted = " or ".join(dict.fromkeys(form.name for form in stated))
            problem = f"in compiled code, `{parameter.name}` of {_name_of(found)} must be {wanted}"
            return f"{problem}, and this is {types.describe_type(kind)}", _error(parameter, value)
    return None


def _error(parameter: Any, value: Value) -> type[Exception]:
    """Return how to decline an argument of no stated form, where NumPy is not asked."""
    wanted = parameter.annotation
    if value != NONE:
        return WrongType if wanted is forms.Iterable else Unsupported
    # An attribute is often None before the first reset. Python takes that for many an option.
    is_data = wanted is forms.List or forms.accepts(wanted, types.INT)
    return WrongType if is_data and parameter.default is parameter.empty else NotModelled


def _prepare(
    b: Builder, found: Implementation, args: list[Value], keywords: Keywords
) -> list[Value]:
    """Return the arguments as the library takes them. What it may keep must be `shareable`."""
    if found.is_internal:
        return [*args, *keywords.values()]
    values = list(map(_as_tuples, [*args, *keywords.values()]))
    for index, parameter in enumerate(_with_parameters(found, args, keywords)):
        if forms.ANYTHING in forms.forms_of(parameter.annotation):
            values[index] = iteration.shareable(b, values[index])
        elif forms.FUNCTION in forms.forms_of(parameter.annotation):
            values[index] = as_passed(b, values[index])
    return values


def _with_numbers(
    b: Builder, found: Implementation, args: list[Value], keywords: Keywords
) -> tuple[list[Value], Keywords] | None:
    """Return the call with a number for an array without axes that fits only so, or None."""
    values = [*args, *keywords.values()]
    try:
        parameters = _with_parameters(found, args, keywords)
    except TypeError:
        return None
    for index, parameter in enumerate(parameters):
        kind, wanted = values[index].type, parameter.annotation
        is_item = isinstance(kind, types.Array) and not (kind.shape or forms.accepts(wanted, kind))
        if is_item and _takes_item(found, wanted, types.scalar_of(kind.dtype)):
            values[index] = arrays.number_of(b, values[index])
            return values[: len(args)], dict(zip(keywords, values[len(args) :], strict=True))
    return None


def _takes_item(found: Implementation, wanted: Any, item: types.Scalar) -> bool:
    """Python's own functions take an array for its item only where they need an index."""
    module = getattr(getattr(found.target, "__objclass__", found.target), "__module__", "numpy")
    is_index = item.dtype.kind in "iu" and not forms.accepts(wanted, types.FLOAT)
    is_pythons = str(module).partition(".")[0] in sys.stdlib_module_names
    return forms.accepts(wanted, item) and (is_index or not is_pythons)


def _write_or_hand_over(
    b: Builder, found: Implementation, write: Write, args: list[Value], keywords: Keywords
) -> Value:
    code, variables, length = b.code, dict(b.variables), len(b.code)
    misfit = _find_misfit(found, args, keywords)
    if misfit is not None and (plain := _with_numbers(b, found, args, keywords)) is not None:
        return call_library(b, found, write, *plain)
    try:
        if misfit is not None:
            raise Unsupported(misfit[0])
        values = _prepare(b, found, args, keywords)
        return write(b, values[: len(args)], dict(zip(keywords, values[len(args) :], strict=True)))
    except WrongType:
        deferred.refuse_foreign(*args, *keywords.values())
        raise
    except Unsupported as problem:
        if not found.is_internal and callbacks.is_numpys(found.target):
            b.variables, code[length:] = variables, []
            with contextlib.suppress(Unsupported):
                return hand_over(b, str(problem), found.target, args, keywords)
        if misfit is None or misfit[1] is Unsupported:
            raise
        error = NotModelled if callbacks.is_numpys(found.target) else misfit[1]
        raise error(misfit[0]) from None


def hand_over(b: Builder, why: str, function: Any, args: list[Value], keywords: Keywords) -> Value:
    """Have Python call the real function."""
    if getattr(function, "__self__", None) is math:  # which runs any iterator to its end
        args = [b.call(list, each) if iteration.is_iterator(each) else each for each in args]
    return callbacks.hand_over(b, why, function, args, keywords)
