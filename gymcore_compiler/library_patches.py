"""Patches of NumPy and `math`, which the compiler's own code would take for the real functions."""

import math
import re
import sys
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from gymcore_compiler.errors import Unsupported


def require_unpatched() -> None:
    """Refuse to translate while a function that the compiler knows by name has been replaced."""
    patched = {x: "np" for x in np.__all__ if not _is_numpys(x, vars(np).get(x))}
    patched |= {x: "math" for x, each in vars(math).items() if not _is_maths(x, each)}
    for file in Path(__file__).parent.rglob("*.py") if patched else ():
        for name in sorted(patched.keys() & re.findall(r"\w+", file.read_text("utf-8"))):
            raise Unsupported(f"{patched[name]}.{name} has been replaced")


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


def _is_maths(name: str, value: Any) -> bool:
    is_built_in = type(value) is BuiltinFunctionType and value.__name__ == name
    return is_built_in or not callable(value) or name.startswith("_")
