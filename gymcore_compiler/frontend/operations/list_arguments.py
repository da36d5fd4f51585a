"""Library functions that make arrays of lists, whose dtype and axes differ if they are empty."""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.array_likes import split_on_empty
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.temporaries import apply_to_any
from gymcore_compiler.frontend.values import Value, const, known, pack
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.numpy_behaviour import REUSING
from gymcore_compiler.runtime.objects import MISSING


def implements_for_lists(*targets: Any) -> Callable[[Any], Any]:
    """Do `implements`, and translate the function once more for a list that is empty."""

    def register(function: Any) -> Any:
        def call(b: Builder, /, *args: Value, **keywords: Value) -> Value:
            result: Value = call_passed(b, const(function), *args, **keywords)
            return result

        builder = inspect.Parameter("builder", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [builder, *inspect.signature(function).parameters.values()]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__module__ = function.__module__
        operation(*targets)(call)
        return implements()(function)

    return register


def only_reads_lists(function: Any) -> bool:
    """Tell whether a function is NumPy's, and so makes arrays of the lists that it gets."""
    if function is MISSING or function is np.random.Generator.shuffle:
        return False
    home = getattr(function, "__objclass__", function)
    module = str(getattr(home, "__module__", ""))
    return isinstance(function, np.ufunc) or module.partition(".")[0] == "numpy"


@operation(splits=False)
def call_passed(b: Builder, function: Value, /, *args: Value, **keywords: Value) -> Value:
    """Call a function, and once more for each list that is empty."""

    def call(given: list[Value]) -> Value:
        named = dict(zip(keywords, given[len(args) :], strict=True))
        return b.call(function, *given[: len(args)], **named)

    return split_on_empty(b, [*args, *keywords.values()], call)


def as_passed(b: Builder, callee: Value) -> Value:
    """Return a function of the author's choice as what to call in its place.

    The library's own calls of NumPy's functions take an empty list for one that has items.
    """

    if any(known(callee) is each for each in REUSING):
        return pack([apply_to_any, callee], MethodType)

    def is_due(kind: Any) -> bool:
        if kind.cls is MethodType and isinstance(kind, types.Tuple):
            return any(map(is_due, types.variants_of(kind.items[0])))
        return isinstance(kind, types.Const) and only_reads_lists(kind.value)

    if not any(map(is_due, types.variants_of(callee.type))):
        return callee
    return b.each_variant(
        callee, lambda x: pack([call_passed, x], MethodType) if is_due(x.type) else x
    )
