"""Patches of NumPy, `math` and `operator`, which the compiler would take for the real things."""

import math
import operator
import re
import sys
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported

_CONSTANTS = {"inf": "inf", "nan": "nan", "pi": "3.141592653589793"}


def require_unpatched() -> None:
    """Refuse to translate while a function that the compiler knows by name has been replaced."""
    patched = [("np", x) for x in np.__all__ if not _is_numpys(x, vars(np).get(x))]
    patched += [("math", x) for x, each in vars(math).items() if not _is_built_in(x, each)]
    patched += [
        ("operator", x) for x in operator.__all__ if not _is_built_in(x, vars(operator).get(x))
    ]
    files = Path(__file__).parent.rglob("*.py") if patched else ()
    source = "".join(file.read_text("utf-8") for file in files)
    for module, name in patched:
        # The compiler finds some through tables of their names.
        is_ufunc = isinstance(getattr(sys.modules["numpy._core"], name, None), np.ufunc)
        is_listed = {"np": is_ufunc, "math": name in ir.MATH, "operator": True}[module]
        prefix = "" if is_listed else f"{module}."
        if re.search(rf"\b{re.escape(prefix + name)}\b", source):
            raise Unsupported(f"{module}.{name} has been replaced")


def _is_numpys(name: str, value: Any) -> bool:
    """Tell whether one of NumPy's modules still has it, from which the package imported it."""
    if isinstance(value, type) or not callable(value) or name == "test":
        return True
    likely = "numpy._core", str(getattr(value, "__globals__", {}).get("__name__"))
    for names in (likely, sys.modules):
        modules = (sys.modules.get(x) for x in list(names) if x.startswith("numpy."))
        if any(getattr(each, "__dict__", {}).get(name) is value for each in modules):
            return True
    return False


def _is_built_in(name: str, value: Any) -> bool:
    if name in _CONSTANTS:
        return repr(value) == _CONSTANTS[name]
    is_own = type(value) is BuiltinFunctionType and value.__name__ == name
    return is_own or not callable(value) or isinstance(value, type) or name.startswith("_")
