"""Old module paths for modules that have not changed."""

import importlib
import sys


def alias(name: str, package: str, modules: str = "") -> None:
    """Let the module `name` pass for `package`, whose `modules` become its own submodules.

    They are the same module objects, so there is one set of classes.
    """
    namespace, original = vars(sys.modules[name]), importlib.import_module(package)
    namespace.setdefault("__path__", [])
    namespace["__getattr__"] = lambda attribute: getattr(original, attribute)
    namespace["__dir__"] = lambda: sorted({*namespace, *dir(original)})
    for module in modules.split():
        sys.modules[f"{name}.{module}"] = importlib.import_module(f"{package}.{module}")
