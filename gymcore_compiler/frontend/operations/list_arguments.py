"""Library functions that make arrays of lists, whose dtype and axes differ if they are empty."""

import inspect
from collections.abc import Callable
from typing import Any

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.array_likes import split_on_empty
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.values import Value


def implements_for_lists(*targets: Any) -> Callable[[Any], Any]:
    """Do `implements`, and translate the function once more for a list that is empty."""

    def register(function: Any) -> Any:
        def call(b: Builder, /, *args: Value, **keywords: Value) -> Value:
            return split_on_empty(
                b,
                [*args, *keywords.values()],
                lambda given: b.call(
                    function,
                    *given[: len(args)],
                    **dict(zip(keywords, given[len(args) :], strict=True)),
                ),
            )

        builder = inspect.Parameter("builder", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [builder, *inspect.signature(function).parameters.values()]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__module__ = function.__module__
        operation(*targets)(call)
        return implements()(function)

    return register
