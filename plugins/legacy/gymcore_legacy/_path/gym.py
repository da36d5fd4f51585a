"""What `import gym` finds in a child process. It replaces itself with the stand-in."""

import importlib
import importlib.util
import os
import sys

del sys.modules[__name__]
if importlib.util.find_spec("gymcore_legacy"):
    importlib.import_module("gymcore_legacy.as_gymnasium")
else:  # the child is another installation of Python, which keeps its own library
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    importlib.import_module(__name__)
