"""Argument checks for plugins, whose errors say what was expected and what was found.

A value of the wrong type raises `InvalidType`, and one that is out of range `InvalidValue`. Where a
check takes `error`, that class is raised in place of both.
"""

from gymcore._internal.checks import (
    mismatch,
    require_bool,
    require_callable,
    require_choice,
    require_integer,
    require_number,
)

__all__ = [
    "mismatch",
    "require_bool",
    "require_callable",
    "require_choice",
    "require_integer",
    "require_number",
]
