"""NumPy's own inner loops, which give its bits. Code names them, and the loader finds them.

The layouts that are read here are those of NumPy's public header `ufuncobject.h`.
"""

import ctypes
import functools
import importlib
from typing import Any

import numpy as np
from numpy.linalg import _umath_linalg

from gymcore_compiler import ir

_WORD = ctypes.sizeof(ctypes.c_void_p)
# In a ufunc's object, the tables of its functions and of their data follow four of C's ints.
_TABLES = object.__basicsize__ + 4 * ctypes.sizeof(ctypes.c_int)
# The places of `PyUFunc_getfperr` and `PyUFunc_GiveFloatingpointErrors` in NumPy's C API.
_TAKE_ERRORS, GIVE_ERRORS = 28, 46
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _item(table: int | None, index: int) -> int:
    return (ctypes.c_void_p.from_address(table + _WORD * index).value or 0) if table else 0


def api_function(index: int) -> int:
    """Return the address of a function in the C API of ufuncs."""
    capsule = importlib.import_module("numpy._core._multiarray_umath")._UFUNC_API
    return _item(_open_capsule(capsule, None), index)


def _index_of(ufunc: Any, codes: list[str]) -> int:
    """Of several loops for the same dtypes, NumPy takes the first."""
    wanted = list(map(np.dtype, codes))
    found = [list(map(np.dtype, each.replace("->", ""))) for each in ufunc.types]
    return found.index(wanted)


@functools.cache
def _function_and_data(name: str) -> Any:
    ufunc_name, *codes = name.split(".")
    ufunc = getattr(np, ufunc_name, None) or getattr(_umath_linalg, ufunc_name)
    tables = (_item(id(ufunc) + _TABLES, k) for k in range(2))
    return (ctypes.c_void_p * 2)(*(_item(each, _index_of(ufunc, codes)) for each in tables))


def address_of(name: str) -> int:
    """Return the address that an instruction of the library "ufunc" stands for in this process."""
    if name == ir.take_errors.name:
        return api_function(_TAKE_ERRORS)
    return ctypes.addressof(_function_and_data(name))


def _name_of(ufunc: Any, dtypes: tuple[Any, ...]) -> tuple[str, tuple[str, ...]]:
    codes = tuple(each.str[1:] for each in dtypes)
    return ".".join([ufunc.__name__, *codes]), codes


@functools.cache
def has_loop(ufunc: Any, dtypes: tuple[Any, ...]) -> bool:
    """Tell whether a ufunc's table has a function for the dtypes of its operands and its result."""
    try:
        return bool(_function_and_data(_name_of(ufunc, dtypes)[0])[0])
    except ValueError:
        return False


@functools.cache
def on_numbers(ufunc: Any, dtypes: tuple[Any, ...]) -> ir.InnerLoop:
    """Return the instruction that applies a ufunc to single numbers."""
    name, codes = _name_of(ufunc, dtypes)
    *operands, result = (ir.LOADS[each].result for each in codes)
    return ir.InnerLoop(name, "".join(operands), result, ir.Effect.FLAGS, "ufunc", codes)


@functools.cache
def on_arrays(ufunc: Any, dtypes: tuple[Any, ...], lengths: int, steps: int) -> ir.InnerLoop:
    """Return the instruction that runs a ufunc's loop, which takes so many lengths and steps."""
    name, codes = _name_of(ufunc, dtypes)
    operands = "i" * (len(codes) + lengths + steps)
    return ir.InnerLoop(name, operands, "", ir.Effect.WRITES, "ufunc", codes, lengths)


def call_ufunc(ufunc: Any, out: Any, *operands: Any) -> int:
    """Have NumPy fill `out`, where only it can tell how it would call its loop."""
    ufunc(*operands, out=out)
    return 0
