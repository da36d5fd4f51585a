"""How the library declines a call."""

from gymcore_compiler.errors import Unsupported, WrongType
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, known
from gymcore_compiler.runtime import types


@operation(splits=False)
def unsupported(b: Builder, message: Value) -> Value:
    """Refuse, in the library, what it has no code for."""
    raise Unsupported(known(message))


@operation(splits=False)
def wrong_type(b: Builder, value: Value = NONE) -> Value:
    """Raise, in the library, Python's `TypeError` about a value."""
    raise WrongType(f"this operation does not take {types.describe_type(value.type)}")


@operation(splits=False)
def beyond_limit(b: Builder, message: Value) -> Value:
    """Refuse at run time what Python would carry on with. The message names the limit."""
    b.refuse(known(message))
