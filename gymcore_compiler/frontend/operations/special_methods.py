"""The special methods of the author's classes."""

from typing import Any

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.values import Value


def convert(b: Builder, value: Value, to: Any) -> Value | None:
    """Do `to(value)` by an object's own method, or return None if it has none.

    `to` is `bool`, `int`, `float` or `operator.index`.
    """
    return None


def find(b: Builder, value: Value, name: str) -> Any:
    """Return the special method that the author has given a value's class, or None."""
    method = getattr(value.type.cls, name, None)
    return method if b.table.is_authors(getattr(method, "__module__", "builtins")) else None
