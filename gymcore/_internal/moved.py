"""Internal classes that pickles of earlier releases name, and where each is now."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "gymcore._attributes": {"Arguments": "gymcore._internal.attributes:Arguments"},
    "gymcore.vector.compiled.sharing": {"Sharing": "gymcore_compiler.batch.scheduler:Scheduler"},
    "gymcore.wrappers.vector._twins": {"_Outline": "gymcore.wrappers.vector._adapters:_SpacesOnly"},
}


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from pkgutil import resolve_name  # slow to import

        for name, path in _MOVED[module.__name__].items():
            setattr(module, name, resolve_name(path))


def install() -> None:
    """Serve the old modules, after every other importer has failed to find them."""
    sys.meta_path.append(_Importer())
