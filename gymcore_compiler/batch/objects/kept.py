"""What the types of a translated class say about the values that its envs keep."""

from collections.abc import Iterator
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.operations.arrays import FOREIGN
from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.deferred import Call
from gymcore_compiler.runtime.objects import Source, is_refilled, is_space_class
from gymcore_compiler.runtime.reader import is_readable
from gymcore_compiler.runtime.types import Reference

_FIXED = str, bytes, Enum, PurePath, np.generic, complex, int
_MODULES_OF_FIXED = "datetime", "decimal", "fractions", "uuid"


def _replaced(*roots: Reference, with_contents: bool) -> Iterator[Any]:
    """Yield the types of what compiled code may store or replace, or also of what is in that."""
    waiting: list[tuple[Any, bool]] = [(each, False) for each in roots]
    visited = set[tuple[int, bool]]()
    while waiting:
        kind, is_written = waiting.pop()
        if isinstance(kind, Reference) and hasattr(kind.cls, "unwrapped"):  # which stays as it is
            is_written = False
        if is_written:
            yield kind
        if types.is_made_text(kind):  # which only shows what is in it
            continue
        if not isinstance(kind, Reference):
            waiting += [(x, is_written) for x in _parts(kind)]
        elif (key := (id(root := kind.root), is_written and with_contents)) not in visited:
            visited.add(key)
            waiting += [
                (x, key[1] or is_refilled(kind) or name in root.assigned)
                for name, x in root.fields.items()
            ]


def _parts(kind: Any) -> Any:
    return kind.variants if isinstance(kind, types.Union) else getattr(kind, "items", ())


def moved_spaces(*roots: Reference) -> list[Any]:
    """Return the constants for the spaces that compiled code may put elsewhere."""
    kinds = _replaced(*roots, with_contents=False)
    return [x for x in kinds if isinstance(x, types.Const) and is_space_class(x.cls)]


def moved_functions(*roots: Reference) -> set[Source]:
    """Return the code of the closures that compiled code may put elsewhere."""
    return {x.cls for x in _replaced(*roots, with_contents=True) if isinstance(x.cls, Source)}


def keeps_parts_of_spaces(table: TypeTable, env_type: Reference) -> bool:
    """Tell whether compiled code may store a space's bounds or the like, or ask `is` of them."""
    stored = _replaced(env_type, with_contents=True)
    return table.shows_space_parts or any(map(table.is_part_of_space, stored))


def viewed_tables(env_type: Reference) -> set[str]:
    """Return the names of the tables that an env may keep a view of, or keep a second time."""
    kinds = _replaced(env_type, with_contents=True)
    return {name for each in kinds if isinstance(each, types.Array) for name in each.tables}


def shows_arrays(env_type: Reference) -> bool:
    """Tell whether an env may keep a text of NumPy's values, and refuse one of foreign objects.

    Python makes a text only when it reads the env back, and by then those may have been edited.
    """
    texts = [x for x in _replaced(env_type, with_contents=True) if isinstance(x.cls, Call)]
    waiting, visited, has_arrays = [x for x in texts if x.cls.is_text], set[int](), False
    while waiting:
        kind = waiting.pop()
        if types.is_stored(kind) or isinstance(kind, types.Const):
            cls = kind.cls.of if types.is_stored(kind) else kind.cls
            is_fixed = isinstance(kind, types.Const) and is_immutable(kind.value)
            is_fixed = is_fixed or issubclass(cls, _FIXED) or cls.__module__ in _MODULES_OF_FIXED
            if not (is_fixed or is_space_class(cls)):
                raise Unsupported(f"the env keeps a text that shows a {cls.__name__}")
        elif not isinstance(kind, Reference):
            has_arrays |= getattr(kind.cls, "__module__", None) == "numpy"
            waiting += _parts(kind)
        elif id(kind.root) not in visited:
            visited.add(id(kind.root))
            waiting += kind.fields.values()
    return has_arrays


def require_readable(env_type: Reference, infos: Reference) -> None:
    """Refuse to keep a value that Python could not be given, such as an iterator."""
    waiting: list[tuple[Any, str]] = [(env_type, "the env"), (infos, "an info")]
    visited = set[int]()
    while waiting:
        kind, where = waiting.pop()
        if isinstance(kind, Reference) and id(kind.root) not in visited:
            visited.add(id(kind.root))
            is_object = kind.cls is not dict and kind.cls not in types.SEQUENCES
            waiting += [
                (field, f"{kind.cls.__name__}.{name}" if is_object else where)
                for name, field in kind.fields.items()
            ]
        elif isinstance(kind, types.Union):
            waiting += [(each, where) for each in kind.variants]
        elif isinstance(kind, types.Array) and FOREIGN in kind.tables and where != "an info":
            raise Unsupported(
                f"{where} keeps a view of a buffer, a masked array or the like: keep a copy"
            )
        elif isinstance(kind, types.Tuple):
            if not is_readable(kind.cls):
                raise Unsupported(
                    f"{where} keeps an iterator or a function that compiled code has made, which "
                    "cannot be handed to Python: keep a list or a method instead"
                )
            waiting += [(each, where) for each in kind.items]
