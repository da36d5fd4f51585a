"""The functions that the front end calls, and that the library implements."""

from typing import Any


def apply_operator(op: Any, first: Any, second: Any) -> Any:
    """Apply an operator to what is neither numbers nor arrays."""


def space_contains(space: Any, value: Any) -> Any:
    """Do `value in space`."""


def copy_for_text(value: Any) -> Any:
    """Copy what a value's text shows, since Python makes that only after the step."""


def members(items: Any) -> Any:
    """Return what a loop runs over, for a loop whose result does not depend on the order."""


def zip_of(rows: Any, strict: Any = False) -> Any:
    """Do `zip(*rows)`."""


def product_of(factors: Any) -> Any:
    """Do `itertools.product(*factors)`."""
