"""Patches of NumPy and `math`, which the compiler's own code would take for the real functions."""

import math
import re
import sys
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported


def require_unpatched() -> None:
    """Refuse to translate while a function that the compiler knows by name has been replaced."""
    patched = [("np", x) for x in np.__all__ if not _is_numpys(x, vars(np).get(x))]
    patched += [("math", x) for x, each in vars(math).items() if not _is_maths(x, each)]
    files = Path(__file__).parent.rglob("*.py") if patched else ()
    source = "".join(file.read_text("utf-8") for file in files)
    for module, name in patched:
        # A program may also add a name to `math`, whose own functions are not listed anywhere.
        prefix = "math." if module == "math" and name not in ir.MATH else ""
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


def _is_maths(name: str, value: Any) -> bool:
    is_built_in = type(value) is BuiltinFunctionType and value.__name__ == name
    return is_built_in or not callable(value) or name.startswith("_")
