"""Copies that a batch hands out in the place of an env's object, and that refuse edits."""

from collections import deque
from typing import Any, NoReturn

import numpy as np

from gymcore._internal.references import is_read_only
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces import Space

_EDITS = (
    *("append", "appendleft", "clear", "extend", "extendleft", "insert", "pop", "popitem"),
    *("popleft", "remove", "reverse", "rotate", "setdefault", "sort", "update"),
    *("__delitem__", "__iadd__", "__imul__", "__ior__", "__setitem__"),
)


def _refuse_edit(*args: Any, **kwargs: Any) -> NoReturn:
    raise NeedsSingleEnvs(
        "this is a copy of what the batch has in arrays, so an edit would be lost"
    )


def _locked(base: type) -> type:
    """Return a subclass that cannot be edited. Its own copies and pickles are ordinary."""

    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        return base, ((list(self), self.maxlen) if base is deque else (base(self),))

    members = {name: _refuse_edit for name in _EDITS if hasattr(base, name)}
    plain = {"copy": lambda self: base(*reduce(self, 0)[1])}
    return type(
        base.__name__,
        (base,),
        members | plain | {"__reduce_ex__": reduce, "__copy__": plain["copy"]},
    )


_LOCKED = {base: _locked(base) for base in (list, dict, deque)}


def read_only(name: str, value: Any) -> Any:
    """Return a copy of the attribute `name` in a form that refuses edits, or raise."""
    kind = type(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        value.flags.writeable = False
    elif kind is dict:
        return _LOCKED[dict]({key: read_only(name, part) for key, part in value.items()})
    elif kind in (list, tuple, deque):
        parts = [read_only(name, part) for part in value]
        return _LOCKED.get(kind, tuple)(*(parts, value.maxlen) if kind is deque else (parts,))
    elif not (is_read_only(value) or isinstance(value, Space)):
        raise NeedsSingleEnvs(f"each env has its own {name!r}, of which this would be a copy")
    return value
