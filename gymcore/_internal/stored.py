"""The ways into `gymcore._migrations`, which is imported only when an old file needs it."""

import importlib
from collections.abc import Callable
from typing import Any


def migrate(function: str, *arguments: Any) -> Any:
    """Call a function of the migrations, which is named as in `"attributes.sync_batch"`."""
    module, _, name = f"gymcore._migrations.{function}".rpartition(".")
    return getattr(importlib.import_module(module), name)(*arguments)


def former_names(module: str) -> Callable[[str], Any]:
    """Return the `__getattr__` of a module that has lost a class which old pickles name there."""

    def find(name: str) -> Any:
        found = None if name.startswith("__") else migrate("names.find", module, name)
        if found is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return found

    return find
