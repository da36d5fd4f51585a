"""Deep copies that keep views and closures tied to what they show, for chains of any length."""

import copy
from collections import deque
from collections.abc import Iterable
from types import CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from gymcore_compiler.runtime.writer import root_of

#: By the ids of some objects, their copies, as `deepcopy` has them.
Memo = dict[int, Any]
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_HOOKS = "__deepcopy__", "__setstate__", "__getnewargs__", "__getnewargs_ex__", "__slots__"
_OF_OBJECT = "__reduce__", "__reduce_ex__", "__getstate__", "__new__"


def copy_values(values: dict[Any, Any], memo: Memo) -> dict[Any, Any]:
    """Return copies of these values, without those that cannot be copied, such as a window."""
    try:
        return _copy_together(values, dict(memo))
    except Exception:  # a class's own way of copying may raise anything
        able = {name: each for name, each in values.items() if _can_copy(each, memo)}
    return _copy_together(able, dict(memo))


def _can_copy(value: Any, memo: Memo) -> bool:
    try:
        _copy_together({"": value}, dict(memo))
    except Exception:
        return False
    return True


def _copy_together(values: dict[Any, Any], memo: Memo) -> dict[Any, Any]:
    found = _find_objects(values.values(), memo)
    _copy_views([each for each in found if type(each) is np.ndarray], memo)
    # With a blank copy of each link in the memo, `deepcopy` never goes further than the next.
    links = [each for each in found if _is_link(each)]
    for each in links:
        cls: Any = type(each)
        memo[id(each)] = deque(maxlen=each.maxlen) if cls is deque else cls.__new__(cls)
    closures = [each for each in found if type(each) is FunctionType]
    for function in closures:
        _rebind(function, memo)
    for each in reversed(links):
        blank = memo[id(each)]
        if type(each) in (list, deque):
            blank.extend([copy.deepcopy(item, memo) for item in each])
        else:
            source, target = (x if type(x) is dict else vars(x) for x in (each, blank))
            for key, item in source.items():
                target[copy.deepcopy(key, memo)] = copy.deepcopy(item, memo)
    return {name: copy.deepcopy(value, memo) for name, value in values.items()}


def _is_link(value: Any) -> bool:
    """Tell whether a copy can be made blank and be filled later, and nothing else come of it."""
    cls: Any = type(value)
    if cls in (list, dict, deque, SimpleNamespace):
        return True
    return (
        (cls.__hash__ is None or cls.__hash__ is object.__hash__)
        and all(getattr(cls, name) is getattr(object, name) for name in _OF_OBJECT)
        and not any(getattr(cls, name, None) for name in _HOOKS)
        and hasattr(value, "__dict__")
    )


def _find_objects(roots: Iterable[Any], memo: Memo) -> list[Any]:
    """Return what the roots lead to through containers and attributes, but for the memo's."""
    found, waiting = dict[int, Any](), list(roots)
    while waiting:
        value = waiting.pop()
        if type(value) in _ATOMS or id(value) in memo or id(value) in found:
            continue
        found[id(value)] = value
        if isinstance(value, dict):
            waiting += *value.keys(), *value.values()
        elif isinstance(value, list | tuple | set | frozenset | deque):
            waiting += value
        elif type(value) is MethodType:
            waiting.append(value.__self__)
        elif _is_link(value):
            waiting += vars(value).values()
    return list(found.values())


def _copy_views(arrays: list[Any], memo: Memo) -> None:
    """Copy the arrays that share memory as views of one copy of it."""
    groups: dict[int, list[Any]] = {}
    for array in arrays:
        groups.setdefault(id(root_of(array)), []).append(array)
    for key, group in groups.items():
        root = root_of(group[0])
        if memo.get(key) is root:
            memo |= {id(each): each for each in group}
        elif len(group) == 1:
            copy.deepcopy(group[0], memo)  # now, for the closures that have it
        elif root.flags.forc and root.size and not root.dtype.hasobject:
            whole = np.array(root, order="A")
            flat, start = whole.reshape(-1, order="A"), root.__array_interface__["data"][0]
            for each in group:
                offset = each.__array_interface__["data"][0] - start if each.size else 0
                view = np.ndarray(each.shape, each.dtype, flat, offset, each.strides)
                view.flags.writeable = each.flags.writeable
                memo[id(each)] = whole if each is root else view


def _rebind(function: FunctionType, memo: Memo) -> None:
    """Have a function that has captured parts of one env copied as one that has the other's."""
    cells = []
    for cell in function.__closure__ or ():
        try:
            contents = cell.cell_contents
        except ValueError:  # it is empty
            contents = None
        if id(cell) not in memo and memo.get(id(contents), contents) is not contents:
            memo[id(cell)] = CellType(memo[id(contents)])
        cells.append(memo.get(id(cell), cell))
    if any(new is not old for new, old in zip(cells, function.__closure__ or (), strict=True)):
        rebound = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, tuple(cells)
        )
        rebound.__kwdefaults__, rebound.__qualname__ = (
            function.__kwdefaults__,
            function.__qualname__,
        )
        memo[id(function)] = rebound
