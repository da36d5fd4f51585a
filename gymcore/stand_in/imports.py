"""Answering the imports of another library, here and in child processes."""

import functools
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from gymcore._internal import worker_initializers
from gymcore.discovery.aliases import AliasImporter, stand_ins
from gymcore.stand_in import names
from gymcore.stand_in.import_order import too_late


def install(
    name: str, version: str, packages: Sequence[str], path: str | os.PathLike[str]
) -> ModuleType:
    """Answer the imports of another library, and return the module that importing it now gives.

    Args:
        name: The library's name, such as `"gym"`.
        version: The `__version__` to report.
        packages: The packages that answer. The module has the attributes of the first, and
            `NAME.x.y` is the module `x.y` of the first that has one.
        path: A folder, which goes on `sys.path` and `PYTHONPATH` for child processes. It holds a
            `NAME.py` that removes itself from `sys.modules` and calls this function.

    Raises:
        ImportError: The real library has been imported, or other packages stand in for it already.
    """
    packages, path = tuple(packages), os.path.abspath(path)
    if stand_ins.get(name, packages) != packages:
        raise ImportError(
            f"{packages[0]} cannot stand in for {name}, because {stand_ins[name][0]} already does. "
            "Use one of them in a process"
        )
    if name not in stand_ins and sys.modules.get(name) is not None:
        raise too_late(name)
    if name not in sys.modules or name not in stand_ins:
        package = importlib.import_module(packages[0])
        stand_ins[name], sys.modules[name] = packages, _top_module(name, version, package)
        _importer.install()
        _reach_children(path)
        # A worker on another machine inherits neither, and must stand in before it unpickles.
        again = functools.partial(_install_in_worker, name, version, packages, path)
        worker_initializers.sources.insert(0, lambda: [again])
        if name == "gymnasium":
            names.use_gymnasium_names()
    return sys.modules[name]


def _install_in_worker(*arguments: Any) -> None:
    install(*arguments)


def _top_module(name: str, version: str, package: ModuleType) -> ModuleType:
    """Return a module of its own for the top level, where the two libraries' versions differ."""
    module = ModuleType(name, package.__doc__)

    def __getattr__(attribute: str) -> Any:
        return getattr(package, attribute)

    vars(module).update(
        __spec__=ModuleSpec(name, None, origin=package.__file__, is_package=True),
        __package__=name,
        __version__=version,
        __getattr__=__getattr__,
        __dir__=package.__dir__,
    )
    return module


def _real_name(alias: str) -> str | None:
    library, dot, rest = alias.partition(".")
    candidates = [f"{package}.{rest}" for package in stand_ins.get(library, ()) if dot]
    for candidate in candidates:
        try:
            if candidate in sys.modules or find_spec(candidate) is not None:
                return candidate
        except ModuleNotFoundError:  # this package lacks even the parent
            if candidate is candidates[-1]:
                raise
    return None


_importer = AliasImporter(_real_name)


def _reach_children(path: str) -> None:
    """multiprocessing hands on `sys.path`, and other children inherit the variable."""
    if path not in sys.path:
        sys.path.insert(0 if sys.flags.safe_path else 1, path)  # the script's folder stays first
    # An empty entry stands for the working folder, but an empty variable has no entries.
    given = os.environ.get("PYTHONPATH")
    others = [entry for entry in given.split(os.pathsep) if entry != path] if given else []
    os.environ["PYTHONPATH"] = os.pathsep.join([path, *others])
