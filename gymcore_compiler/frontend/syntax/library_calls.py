"""Calls of the functions that the library stands in for, which it does only for stated forms."""

import contextlib
from collections.abc import Callable
from typing import Any

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import callbacks, deferred
from gymcore_compiler.frontend.operations.registry import Implementation
from gymcore_compiler.frontend.values import NONE, Value
from gymcore_compiler.runtime import types

Keywords = dict[str, Value]
Write = Callable[[Builder, list[Value], Keywords], Value]


def call_library(
    b: Builder, found: Implementation, write: Write, args: list[Value], keywords: Keywords
) -> Value:
    """Do `write(builder, args, keywords)` for the forms that `found` states."""
    count, names, given = len(args), list(keywords), [*args, *keywords.values()]

    def body(b: Builder, *values: Value) -> Value:
        named = dict(zip(names, values[count:], strict=True))
        return _write_or_hand_over(b, found, write, list(values[:count]), named)

    if found.splits or _find_misfit(found, args, keywords):  # which may be only some variants
        return b.distribute((found.target, *names), given, body)
    return body(b, *given)


def _name_of(found: Implementation) -> str:
    return f"{getattr(found.target, '__name__', 'this function')}()"


def _find_misfit(
    found: Implementation, args: list[Value], keywords: Keywords
) -> tuple[str, Value | None] | None:
    """Say why a call is of no stated form, and return that with the argument that is at fault."""
    try:
        bound = found.signature.bind(*args, **keywords).arguments
    except TypeError as cause:
        return f"compiled code has no such call of {_name_of(found)}: {cause}", None
    for name, given in () if found.is_internal else bound.items():
        parameter = found.signature.parameters[name]
        values: Any = [given] if isinstance(given, Value) else given
        stated = forms.forms_of(parameter.annotation)
        for value in values.values() if isinstance(values, dict) else values:
            if stated and not forms.accepts(parameter.annotation, value.type):
                wanted = " or ".join(dict.fromkeys(form.name for form in stated))
                problem = f"in compiled code, `{name}` of {_name_of(found)} must be {wanted}"
                return f"{problem}, and this is {types.describe_type(value.type)}", value
    return None


def _write_or_hand_over(
    b: Builder, found: Implementation, write: Write, args: list[Value], keywords: Keywords
) -> Value:
    code, variables, length = b.code, b.variables, len(b.code)
    misfit = _find_misfit(found, args, keywords)
    try:
        if misfit is not None:
            raise Unsupported(misfit[0])
        return write(b, args, keywords)
    except WrongType:
        deferred.refuse_foreign(*args, *keywords.values())
        raise
    except Unsupported as problem:
        if not found.is_internal and callbacks.is_numpys(found.target):
            b.variables, code[length:] = variables, []
            with contextlib.suppress(Unsupported):
                return callbacks.hand_over(b, str(problem), found.target, args, keywords)
        if misfit is not None and misfit[1] == NONE:  # as an attribute is before the first reset
            raise WrongType(misfit[0]) from None
        raise
