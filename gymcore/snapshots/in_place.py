"""Overwriting an object's contents in place, because someone else holds it too."""

from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from gymcore._internal.attributes import attributes_of, set_attributes

CONTAINERS = frozenset(
    {np.ndarray, bytearray, array, list, deque, set, dict, OrderedDict, Counter, defaultdict}
)


def can_overwrite(target: Any, source: Any) -> bool:
    """Tell whether `target`, of the same type as `source`, has room for its contents."""
    if isinstance(target, np.ndarray):
        is_alike = (target.shape, target.dtype) == (source.shape, source.dtype)
        return is_alike and (target.flags.writeable or target.tobytes() == source.tobytes())
    if isinstance(target, bytearray | array):  # which cannot be resized while a view exists
        views = memoryview(target), memoryview(source)
        return (views[0].format, views[0].shape) == (views[1].format, views[1].shape)
    return not isinstance(target, deque) or target.maxlen == source.maxlen


def overwrite(target: Any, source: Any) -> None:
    """Make `target` hold what `source` holds."""
    if isinstance(target, np.ndarray):
        if target.flags.writeable:
            target[...] = source
    elif isinstance(target, bytearray | array):
        if source:
            target[:] = source
    elif isinstance(target, list | deque):
        target.clear()
        target.extend(source)
    elif isinstance(target, set):
        target.clear()
        target.update(source)
    elif isinstance(target, dict):
        target.clear()
        for key, value in source.items():  # a Counter's `update` would add them up
            target[key] = value
        if isinstance(target, defaultdict):
            target.default_factory = source.default_factory
    else:
        set_attributes(target, attributes_of(source))


def variables_of(function: Any) -> dict[str, Any]:
    """Return a partial's arguments, or a function's free variables, defaults and attributes."""
    if type(function) is partial:
        arguments = {f"args[{index}]": each for index, each in enumerate(function.args)}
        return {"func": function.func, **arguments, **_prefixed("keywords", function.keywords)}
    found = {f"defaults[{index}]": each for index, each in enumerate(function.__defaults__ or ())}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has not been assigned yet
            found[name] = cell.cell_contents
    found |= _prefixed("keywords", function.__kwdefaults__ or {})
    return found | _prefixed("attributes", vars(function))


def set_variables(function: Any, changes: dict[str, Any]) -> None:
    """Change some of what `variables_of` returns."""
    values = variables_of(function) | changes
    keywords = _unprefixed("keywords", values)
    if type(function) is partial:
        arguments = tuple(values[f"args[{index}]"] for index in range(len(function.args)))
        state = values["func"], arguments, keywords, vars(function)
        function.__setstate__(state)  # type: ignore[attr-defined]
        return
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name in changes:
            cell.cell_contents = changes[name]
    if count := len(function.__defaults__ or ()):
        function.__defaults__ = tuple(values[f"defaults[{index}]"] for index in range(count))
    function.__kwdefaults__ = keywords or None
    vars(function).update(_unprefixed("attributes", values))


def _prefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _unprefixed(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {k.partition(".")[2]: v for k, v in values.items() if k.startswith(f"{prefix}.")}
