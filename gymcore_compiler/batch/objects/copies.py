"""Deep copies that keep views and closures tied to what they show, for chains of any length."""

import copy
import ctypes
import gc
from collections import deque
from collections.abc import Iterable
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gymcore._internal.references import is_immutable
from gymcore_compiler.runtime.types import DICT_VIEWS
from gymcore_compiler.runtime.writer import root_of

#: By the ids of some objects, their copies, as `deepcopy` has them.
Memo = dict[int, Any]
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_HOOKS = "__deepcopy__", "__setstate__", "__getnewargs__", "__getnewargs_ex__", "__slots__"
_OF_OBJECT = "__reduce__", "__reduce_ex__", "__getstate__", "__new__"


def copy_values(values: dict[Any, Any], memo: Memo, for_trial: bool = False) -> dict[Any, Any]:
    """Return copies of these values, without those that cannot be copied, such as a window.

    What a closure has captured stays the same, unless the values lead to it too. A copy
    `for_trial` has its own, and runs no `__del__`.
    """
    try:
        return _copy_together(values, dict(memo), for_trial)
    except Exception:  # a class's own way of copying may raise anything
        able = {name: each for name, each in values.items() if _can_copy(each, memo, for_trial)}
    return _copy_together(able, dict(memo), for_trial)


def deep_copy(value: Any, memo: Memo) -> Any:
    """Do `copy.deepcopy`, which by itself would unlock the read-only arrays."""
    known = len(memo.get(id(memo), ()))
    result = copy.deepcopy(value, memo)
    for each in memo.get(id(memo), ())[known:]:  # what it has copied
        if type(each) is np.ndarray and not each.flags.writeable:
            memo[id(each)].flags.writeable = False
    return result


def detached(info: Any, shared: Memo | None = None) -> Any:
    """Return an info with copies of its objects, as the env's own would not stay up to date."""
    if type(info) is not dict or all(map(is_immutable, info.values())):
        return info
    memo = shared or {}
    # A copy's `__del__` would release what the original still uses.
    owners = (x for x in _find_objects(info.values(), memo, False) if hasattr(type(x), "__del__"))
    return info | copy_values(info, memo | {id(each): each for each in owners})


def _can_copy(value: Any, memo: Memo, for_trial: bool) -> bool:
    try:
        _copy_together({"": value}, dict(memo), for_trial)
    except Exception:
        return False
    return True


def _copy_together(values: dict[Any, Any], memo: Memo, for_trial: bool) -> dict[Any, Any]:
    found = _find_objects(values.values(), memo, for_trial)
    memo |= {id(each): each for each in found if isinstance(each, ModuleType)}
    try:
        return _copy_found(values, found, memo, for_trial)
    finally:
        if for_trial:
            never_finalise(memo[id(x)] for x in found if memo.get(id(x), x) is not x)


def never_finalise(copies: Iterable[Any]) -> None:
    """Leak those that have a `__del__`, which would release what their originals still use."""
    for each in copies:
        if hasattr(type(each), "__del__"):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(each))


def _copy_found(
    values: dict[Any, Any], found: list[Any], memo: Memo, for_trial: bool
) -> dict[Any, Any]:
    _copy_views([each for each in found if type(each) is np.ndarray], memo)
    # With a blank copy of each link in the memo, `deepcopy` never goes further than the next.
    links = [each for each in found if _is_link(each, for_trial)]
    for each in links:
        cls: Any = type(each)
        memo[id(each)] = deque(maxlen=each.maxlen) if cls is deque else cls.__new__(cls)
    for view in (each for each in found if type(each) in DICT_VIEWS):
        mapping = copy.deepcopy(gc.get_referents(view)[0], memo)
        memo[id(view)] = getattr(mapping, type(view).__name__.removeprefix("dict_"))()
    closures = [each for each in found if type(each) is FunctionType]
    cells = [each for each in found if type(each) is CellType]
    memo |= {id(each): CellType() for each in cells}
    for function in closures:
        _rebind(function, memo)
    for cell in cells:
        for contents in gc.get_referents(cell):
            memo[id(cell)].cell_contents = copy.deepcopy(contents, memo)
    for each in reversed(links):
        blank = memo[id(each)]
        if type(each) in (list, deque):
            blank.extend([copy.deepcopy(item, memo) for item in each])
        else:
            source, target = (x if type(x) is dict else vars(x) for x in (each, blank))
            for key, item in source.items():
                target[copy.deepcopy(key, memo)] = copy.deepcopy(item, memo)
    return {name: copy.deepcopy(value, memo) for name, value in values.items()}


def _is_link(value: Any, ignores_hooks: bool) -> bool:
    """Tell whether a copy can be made blank and be filled later, and nothing else come of it."""
    cls: Any = type(value)
    if cls in (list, dict, deque, SimpleNamespace):
        return True
    # A class's own way of copying may share parts, or leave some out, which a trial must not.
    usual, absent = (["__new__"], ["__slots__"]) if ignores_hooks else (_OF_OBJECT, _HOOKS)
    return (
        (cls.__hash__ is None or cls.__hash__ is object.__hash__)
        and all(getattr(cls, name) is getattr(object, name) for name in usual)
        and not any(getattr(cls, name, None) for name in absent)
        and hasattr(value, "__dict__")
    )


def _find_objects(roots: Iterable[Any], memo: Memo, for_trial: bool) -> list[Any]:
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
        elif type(value) in DICT_VIEWS or type(value) is CellType:
            waiting += gc.get_referents(value)
        elif type(value) is FunctionType:
            waiting += (value.__closure__ or ()) if for_trial else ()
        elif type(value) is MethodType:
            waiting.append(value.__self__)
        elif _is_link(value, for_trial):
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
