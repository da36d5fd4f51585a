"""`"module:attribute"` strings."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from gymcore._internal.checks import describe
from gymcore.discovery import index
from gymcore.discovery.families import all_families
from gymcore.error import InvalidType, InvalidValue


def check_entry_point(name: str, entry_point: object) -> None:
    """Refuse anything but a callable or a `"module:attribute"`."""
    expected = f"{name}: expected a callable or 'module:attribute', found {describe(entry_point)}"
    if isinstance(entry_point, str):
        parts = entry_point.split(":")
        if len(parts) != 2 or not all(parts) or entry_point.startswith("."):
            raise InvalidValue(expected)
    elif not callable(entry_point):
        raise InvalidType(expected)


def load_env_creator(name: str | Callable[..., Any]) -> Callable[..., Any]:
    """Import and return the class or function that an entry point names.

    A path into Gymnasium's own envs or wrappers means the same path in gymcore, so that a script
    or a saved spec which names one needs no change. Likewise, a plugin's env stands in for that
    of the package which it replaces.

    Args:
        name: `"module:attribute"`, or a callable, which is returned as it is.

    Raises:
        ImportError: The module cannot be imported.
        AttributeError: It has no such attribute.
    """
    check_entry_point("entry point", name)
    if not isinstance(name, str):
        return name
    if name.startswith(("gymnasium.envs.", "gymnasium.wrappers")):
        name = "gymcore" + name.removeprefix("gymnasium")
    elif not name.startswith("gymcore"):
        for family in all_families():
            if name in family.entry_points and index.is_enabled(family.distribution):
                name = family.entry_points[name]
    module, _, attributes = name.partition(":")
    found: Any = functools.reduce(getattr, attributes.split("."), importlib.import_module(module))
    creator: Callable[..., Any] = found
    return creator
