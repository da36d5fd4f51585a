"""Import names that stand for other modules, or for what those define.

`gymcore.testing` is the module `gymcore_tools.testing`, `gymcore.envs.toy_text.taxi` is
`gymcore_toy_text.taxi`, and under the stand-in `gymnasium.spaces` is `gymcore.spaces`.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from gymcore._internal import removed, stored
from gymcore.discovery.families import family_named
from gymcore.error import DeprecatedWrapper

#: Paths in the core, each with the module or `module:attribute` to import at its first use.
ALIASES = {
    # The other packages of the wheel, which may be absent. A module has a `.pyi` at its alias.
    "gymcore.vector.CompiledVectorEnv": "gymcore_compiler.batch.env:CompiledVectorEnv",
    "gymcore.wrappers._jit_stats.compile_loop": "gymcore_compiler.loops:compile_loop",
    "gymcore.cli": "gymcore_tools.cli",
    "gymcore.testing": "gymcore_tools.testing",
    "gymcore.utils.env_checker": "gymcore_tools.env_checker",
    "gymcore.utils.env_match": "gymcore_tools.env_match",
    "gymcore.utils.notebook": "gymcore_tools.notebook",
    "gymcore.utils.performance": "gymcore_tools.performance",
    "gymcore.utils.play": "gymcore_tools.play",
    # The core's own, which most programs do not use.
    "gymcore.Snapshot": "gymcore.snapshots:Snapshot",
    "gymcore.restore": "gymcore.snapshots:restore",
    "gymcore.snapshot": "gymcore.snapshots:snapshot",
    "gymcore.vector.AsyncVectorEnv": "gymcore.vector.async_vector_env:AsyncVectorEnv",
    "gymcore.vector.NativeVectorEnv": "gymcore.vector.native:NativeVectorEnv",
}
#: Modules and packages that are gone, and that old pickles name.
FORMER_MODULES = "gymcore._attributes", "gymcore.vector.compiled", "gymcore.wrappers.vector._twins"
_FAMILIES = "gymcore.envs."

#: The libraries that gymcore stands in for in this process, each with the packages that serve it.
stand_ins: dict[str, tuple[str, ...]] = {}


class AliasImporter:
    """Imports, for a name, the module that `real_name` gives. None leaves the name to others."""

    def __init__(self, real_name: Callable[[str], str | None]) -> None:
        self._real_name = real_name

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Claim an alias whose real module exists."""
        real = self._real_name(name)
        return None if real is None else ModuleSpec(name, self, loader_state=real)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make a placeholder. Given the real module, it would overwrite its spec."""

    def exec_module(self, module: ModuleType) -> None:
        """Put the real module in the placeholder's place."""
        assert module.__spec__ is not None
        if module.__name__.startswith(FORMER_MODULES):  # for which the placeholder itself serves
            vars(module).update(__path__=[], __getattr__=stored.former_names(module.__name__))
            return
        real = sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
        # Importing `utils.colorize` by its alias would put that module in the function's place.
        for name, value in list(vars(real).items()):
            child = sys.modules.get(f"{real.__name__}.{name}", value)
            if child is not value:
                sys.modules.setdefault(f"{module.__name__}.{name}", child)

    def install(self) -> None:
        """Go first in line, or Python would find the real files and run them a second time."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)


def attribute(module: str, name: str) -> Any:
    """Return what `module.name` stands for, as that module's `__getattr__`."""
    if (alias := f"{module}.{name}") not in ALIASES:
        raise removed.missing(module, name)
    if reason := _why_absent(alias):
        raise AttributeError(reason)
    home, _, member = ALIASES[alias].partition(":")
    found = importlib.import_module(home)
    return vars(sys.modules[module]).setdefault(name, getattr(found, member) if member else found)


def present(module: str, names: list[str]) -> list[str]:
    """Return a module's `__all__`, less the names whose package is absent."""
    return [name for name in names if not _why_absent(f"{module}.{name}")]


def _why_absent(alias: str) -> str | None:
    package = ALIASES.get(alias, "gymcore").partition(":")[0].partition(".")[0]
    if find_spec(package) is not None:
        return None
    return f"{alias} needs the package {package}, which comes with gymcore: install gymcore again"


def _real_module(name: str) -> str | None:
    if not name.startswith("gymcore."):
        return None
    if name.startswith(FORMER_MODULES):
        return name if stored.migrate("names.has_module", name) else None
    if name.startswith(_FAMILIES):
        return _family_module(name)
    # `from module import name` discards an AttributeError's message, but first looks for a
    # submodule of that name. So this is the place to say why a name is missing.
    module, _, last = name.rpartition(".")
    if removed.advice(module, last):
        raise DeprecatedWrapper(str(removed.missing(module, last)))
    for alias, target in ALIASES.items():
        if f"{name}.".startswith(f"{alias}."):
            if reason := _why_absent(alias):
                raise ImportError(reason, name=name)
            if ":" not in target and find_spec(real := target + name.removeprefix(alias)):
                return real
    return None


def _family_module(alias: str) -> str | None:
    name = alias.split(".")[2]
    if name == "registration" or (family := family_named(name)) is None:
        return None
    if find_spec(real := f"gymcore_{alias.removeprefix(_FAMILIES)}") is not None:
        return real
    if alias == _FAMILIES + family.name:
        raise ModuleNotFoundError(f"{alias} {family.advice}", name=alias)
    return None


importer = AliasImporter(_real_module)
