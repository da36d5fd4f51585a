"""What NumPy makes of the values that are no numbers, when it puts them into an array."""

from enum import Enum
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import Value, const
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.types import ITEM, NEVER, Const

_ARRAY_PROTOCOLS = "__array__", "__array_interface__", "__array_struct__", "__getitem__"


def category(kind: Any) -> str:
    """Return "number", "text", "object" or "sequence", or else "unknown"."""
    cls = kind.cls.of if types.is_stored(kind) else kind.cls
    if forms.accepts(forms.Number, kind):
        return "number"
    if cls in (str, np.str_) or types.is_made_text(kind):
        return "text"
    if cls in (np.ndarray, range, *types.SEQUENCES) or forms.is_fixed_tuple(kind):
        return "object" if cls in types.SETS else "sequence"
    if not isinstance(cls, type) or cls is dict:
        return "object"
    if issubclass(cls, Enum):
        return "unknown" if issubclass(cls, str | bytes | float | tuple) else "object"
    is_special = issubclass(cls, int | float | complex | np.generic)
    return "unknown" if is_special or types.defines(cls, *_ARRAY_PROTOCOLS) else "object"


@operation()
def category_of(b: Builder, value: Value) -> Value:
    """Return a value's `category`, and refuse one that is unknown."""
    if (found := category(value.type)) == "unknown":
        raise Unsupported(
            f"compiled code cannot make an array of {types.describe_type(value.type)}"
        )
    return const(found)


@operation()
def categories_in(b: Builder, items: Value) -> Value:
    """Return each `category` that the items of a list or a tuple may have."""
    kind = items.type
    parts = kind.items if isinstance(kind, types.Tuple) else [kind.fields.get(ITEM, NEVER)]
    return const(tuple(sorted({category(x) for part in parts for x in types.variants_of(part)})))


@operation()
def as_numpy_text(b: Builder, text: Value) -> Value:
    """Return a string as an item of an array."""
    if not isinstance(text.type, Const):
        raise Unsupported("compiled code cannot make an array of text that is built at run time")
    return const(np.array([text.type.value])[0])
