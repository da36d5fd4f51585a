"""Import names that stand for other modules.

`gymcore.envs.toy_text.taxi` is the module `gymcore_toy_text.taxi`, and under the stand-in
`gymnasium.spaces` is `gymcore.spaces`.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from gymcore.discovery.families import family_named

_PREFIX = "gymcore.envs."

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


def _family_module(alias: str) -> str | None:
    if not alias.startswith(_PREFIX) or alias.startswith(f"{_PREFIX}registration"):
        return None
    if (family := family_named(alias.split(".")[2])) is None:
        return None
    if find_spec(real := f"gymcore_{alias.removeprefix(_PREFIX)}") is not None:
        return real
    if alias == _PREFIX + family.name:
        raise ModuleNotFoundError(f"{alias} {family.advice}", name=alias)
    return None


family_importer = AliasImporter(_family_module)
