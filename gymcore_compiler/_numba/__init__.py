"""All that imports numba or llvmlite. Call `require_numba` before importing a module from here."""

import functools
import importlib
import os

from gymcore.error import DependencyNotInstalled
from gymcore.utils.extras import require


def require_numba(module: str = "compiler") -> None:
    """Raise `DependencyNotInstalled` unless numba starts, will compile, and suits `module`."""
    if (problem := _find_problem(module)) is not None:
        raise DependencyNotInstalled(problem)


@functools.cache
def _find_problem(module: str) -> str | None:
    # Cached because numba raises only the first time, and carries on half-initialised.
    try:
        numba = require("numba", "compiled")
        require("numba.core.entrypoints", "compiled").init_all()
    except DependencyNotInstalled as error:
        return str(error)
    except Exception as error:
        return f"numba cannot start ({type(error).__name__}: {error})"
    if numba.config.DISABLE_JIT:
        return f"numba is turned off (NUMBA_DISABLE_JIT={os.environ.get('NUMBA_DISABLE_JIT')})"
    try:
        importlib.import_module(f"{__name__}.{module}")
    except Exception as error:  # these modules use numba's internals, which may have moved
        return (
            f"gymcore does not work with numba {numba.__version__} ({type(error).__name__}: "
            f"{error}). The extra gymcore[compiled] installs a version that it works with"
        )
    return None
