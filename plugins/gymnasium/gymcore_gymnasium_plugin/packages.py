"""The installed packages of Gymnasium envs, found from metadata and imported on demand."""

import contextlib
import importlib
import sys
import tomllib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata, resources
from typing import Any

import gymcore
from gymcore.discovery import is_disabled
from gymcore.error import PluginLoadError
from gymcore.stand_in import preserve_specs

# Gymnasium loaded these until 1.0. The namespace is the entry's name, or ends the group's.
_GROUP = "gymnasium.envs"
# gymcore has these envs itself.
_REPLACED = {"ale_py", "AutoROM"}
_called: set[str] = set()


@dataclass(frozen=True)
class Package:
    """A module that registers envs with Gymnasium, as it is imported or through a function."""

    distribution: metadata.Distribution
    module: str
    #: How its ids begin, as far as that is known.
    prefixes: tuple[str, ...]
    entry_point: metadata.EntryPoint | None = None
    namespace: str | None = None

    def load(self) -> None:
        """Have it register its envs, or raise a `PluginLoadError` that names it."""
        try:
            with _outside_namespace():
                importlib.import_module(self.module)
                if self.entry_point is not None and self.entry_point.attr:
                    self._call_once(self.entry_point)
        except (Exception, SystemExit) as cause:
            raise PluginLoadError(
                f"the package {self.distribution.name} {self.distribution.version} ({self.module}) "
                f"failed to load: {type(cause).__name__}: {cause}"
            ) from cause

    def _call_once(self, entry_point: metadata.EntryPoint) -> None:
        module = sys.modules[self.module]
        if entry_point.value in _called or getattr(module.__spec__, "_initializing", False):
            return
        registration = importlib.import_module("gymnasium.envs.registration")
        block = registration.namespace(self.namespace) if self.namespace else None
        function = module
        for name in entry_point.attr.split("."):
            function = getattr(function, name)
        # The package or the user may have called it already, or registered some of its ids.
        with block or contextlib.nullcontext(), _preserve_specs():
            function()  # type: ignore[operator]
        _called.add(entry_point.value)


def is_stand_in() -> bool:
    """Tell whether `import gymnasium` has given gymcore, so that there is nothing to bridge."""
    return getattr(sys.modules.get("gymnasium"), "Space", None) is gymcore.Space


def their_registry() -> dict[str, Any]:
    """Return what has been registered with the real Gymnasium, without importing it."""
    registry = {} if is_stand_in() else getattr(sys.modules.get("gymnasium"), "registry", {})
    return getattr(registry, "data", registry)  # without gymcore's ids that are yet to be loaded


@contextlib.contextmanager
def _outside_namespace() -> Iterator[None]:
    """Keep the user's `gymnasium.namespace` from a package, and the package's from the user.

    Gymnasium does not leave a namespace whose block raises.
    """
    name = "gymnasium.envs.registration"
    outer = getattr(sys.modules.get(name), "__dict__", {}).get("current_namespace")
    if outer is not None:
        vars(sys.modules[name])["current_namespace"] = None
    try:
        yield
    finally:
        if "current_namespace" in (names := getattr(sys.modules.get(name), "__dict__", {})):
            names["current_namespace"] = outer


@contextlib.contextmanager
def _preserve_specs() -> Iterator[None]:
    earlier = dict(their_registry())
    try:
        with preserve_specs(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            yield
    finally:
        their_registry().update(earlier)


def installed() -> list[Package]:
    """Return the well-known packages, and those with one of Gymnasium's old entry points."""
    known = tomllib.loads((resources.files(__package__) / "known_packages.toml").read_text("utf-8"))
    found = {
        entry["module"]: Package(distribution, entry["module"], tuple(entry["prefixes"]))
        for name, entry in known.items()
        for distribution in [*metadata.distributions(name=name)][:1]
    }
    well_known = {module.partition(".")[0] for module in found}
    for distribution in metadata.distributions():
        for package in _declared_by(distribution):
            if package.module.partition(".")[0] not in well_known | _REPLACED:
                found.setdefault(package.entry_point and package.entry_point.value, package)
    return [package for package in found.values() if not is_disabled(package.distribution.name)]


def _declared_by(distribution: metadata.Distribution) -> list[Package]:
    packages = []
    with contextlib.suppress(Exception):  # someone else's damaged metadata is no reason to fail
        if _GROUP not in (distribution.read_text("entry_points.txt") or ""):
            return []
        for entry in distribution.entry_points:
            if f"{entry.group}.".startswith(f"{_GROUP}.") and distribution.name:
                name = entry.group.removeprefix(_GROUP).removeprefix(".") or entry.name
                namespace = None if name.startswith("__") else name
                prefixes = () if namespace is None else (f"{namespace}/",)
                module = entry.module.removesuffix(".__init__")
                packages.append(Package(distribution, module, prefixes, entry, namespace))
    return packages


def candidates(env_id: str) -> list[Package]:
    """Return the packages whose ids begin as this one does, then those that may have any id."""
    packages = installed()
    matching = [package for package in packages if env_id.startswith(package.prefixes)]
    if matching and "/" in env_id:  # a namespace has an owner, while anyone's id may begin "merge"
        return matching
    return matching + [p for p in packages if p.entry_point is not None and p not in matching]
