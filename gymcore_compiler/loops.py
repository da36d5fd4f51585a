"""Compiling the loops of the core's wrappers, which reach this module through the alias table."""

from collections.abc import Callable
from typing import Any

from gymcore.error import DependencyNotInstalled
from gymcore_compiler._numba import require_numba


def compile_loop(function: Callable[..., Any]) -> Any:
    """Return `function` compiled for the types of each call, or None without a working numba."""
    try:
        require_numba()
    except DependencyNotInstalled:
        return None
    from gymcore_compiler._numba.compiler import compile_on_demand

    return compile_on_demand(function)
