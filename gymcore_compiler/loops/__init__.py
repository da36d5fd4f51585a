"""Compiling the loops of the core's wrappers, which reach this module through the alias table.

A loop takes numbers, arrays and tuples of arrays, and returns an integer, a bool or None. Its
indices and its integers are not checked, so no index may count from the end.
"""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gymcore.error import DependencyNotInstalled
from gymcore_compiler.backend import require_llvm

if TYPE_CHECKING:
    from gymcore_compiler.runtime.runner import Runner

# What tells arrays apart, and is quicker to read than their kind.
_facts = operator.attrgetter("dtype", "ndim", "flags.num")


def _kind_of(value: Any) -> Any:
    if type(value) is np.ndarray:
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.writeable
    return tuple(map(_kind_of, value)) if type(value) is tuple else type(value)


def compile_loop(function: Callable[..., Any]) -> Any:
    """Return `function` compiled for the types of each call, or None without llvmlite."""
    try:
        require_llvm()
    except DependencyNotInstalled:
        return None
    from gymcore_compiler.loops.job import LoopJob

    runners: dict[Any, Runner] = {}

    def call(*arguments: Any) -> int:
        key = tuple([_facts(x) if type(x) is np.ndarray else _kind_of(x) for x in arguments])
        if (runner := runners.get(key)) is None:
            runner = runners[key] = LoopJob(function, tuple(map(_kind_of, arguments))).runner()
        return runner.run(*arguments)

    return call
