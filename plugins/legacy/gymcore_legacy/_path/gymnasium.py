"""What `import gymnasium` finds in a child process. It replaces itself with the stand-in."""

import importlib
import importlib.util
import os
import sys


def _is_installed(package: str) -> bool:
    """A clone or another folder of that name, in the place where Python starts, does not count."""
    origin = getattr(importlib.util.find_spec(package), "origin", None)
    folder = os.path.dirname(origin or "")
    if not origin or not os.path.exists(os.path.join(folder, "as_gymnasium.py")):
        return False
    if os.path.realpath(os.path.dirname(folder)) not in map(os.path.realpath, (".", sys.path[0])):
        return True
    from importlib.metadata import distributions

    return bool(list(distributions(name=package)))


del sys.modules[__name__]
if _is_installed("gymcore_legacy"):
    importlib.import_module("gymcore_legacy.as_gymnasium")
else:  # the child is another installation of Python, which keeps its own library
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    importlib.import_module(__name__)
