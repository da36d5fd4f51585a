"""Whether a function under Numba has effects, such as draws, which trying out a call would add."""

import builtins
import dis
import random
from collections.abc import Iterator
from inspect import isroutine
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from gymcore._internal.bytecode import with_nested


def has_effects(function: Any) -> bool:
    """Tell whether it, or what it calls, names a global draw, `print` or object mode."""
    waiting, seen = [function], set[int]()
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        owner, home = getattr(each, "__self__", None), str(getattr(each, "__module__", ""))
        is_a_draw = isinstance(owner, random.Random | np.random.RandomState)
        is_a_draw |= home.startswith("numpy.random") and isroutine(each)
        if is_a_draw or any(each is x for x in (random, np.random, print)):
            return True
        if type(each) is tuple:
            waiting += each
        elif home.startswith("numba.core.withcontexts"):  # `objmode`
            return True
        elif type(each).__module__.startswith("numba."):
            if getattr(each, "targetoptions", {}).get("forceobj"):  # which may do anything
                return True
            waiting += (getattr(each, name, None) for name in ("py_func", "__wrapped__"))
            waiting += getattr(getattr(each, "class_type", None), "jit_methods", {}).values()
        elif type(each) is FunctionType and not each.__module__.startswith(("numpy", "numba")):
            waiting += _named_by(each)
    return False


def _named_by(function: FunctionType) -> Iterator[Any]:
    """Yield the globals and the cells that a function reads, and what it reads of modules."""
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    yield from function.__defaults__ or ()
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for code in with_nested(function.__code__):
        value = None
        for each in dis.get_instructions(code):
            if each.opname == "LOAD_GLOBAL":
                value = function.__globals__.get(each.argval, vars(builtins).get(each.argval))
            elif each.opname == "LOAD_DEREF" and each.argval in cells:
                value = cells[each.argval].cell_contents
            elif each.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
                value = getattr(value, each.argval, None)
            elif each.opname.startswith("STORE") and value is np:
                value = np.random  # which the variable may lead to
            elif each.opname != "EXTENDED_ARG":
                value = None
            yield value
