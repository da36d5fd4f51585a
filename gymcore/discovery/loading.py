"""Importing one plugin. No lock is held meanwhile, so a plugin may itself call `make`."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any, TypeVar

import pluggy

from gymcore._internal.checks import describe
from gymcore.discovery import hooks, index
from gymcore.discovery.index import Plugin, Source
from gymcore.error import PluginLoadError, RegistrationError
from gymcore.version import __version__

T = TypeVar("T")
_HOOKS = [name for name in vars(hooks) if name.startswith("gymcore_")]
_known_hooks: dict[Source, Any] = {}
# The sources whose hooks this thread is inside of, innermost last.
_running: ContextVar[tuple[Source, ...]] = ContextVar("running_plugins", default=())


@contextmanager
def reporting_load_errors(source: Source) -> Iterator[None]:
    """Turn any failure into a `PluginLoadError` that names the distribution."""
    try:
        yield
    except (Exception, SystemExit) as cause:
        index.rescan()  # the user may mend it, or install another version, and try again
        raise PluginLoadError(
            f"the plugin {source.plugin} ({source.value}) failed to load: "
            f"{type(cause).__name__}: {cause}"
        ) from cause


def run_inside(source: Source, work: Callable[[], T]) -> T:
    """Return `work()`, noting meanwhile that this thread is inside one of the source's hooks."""
    token = _running.set((*_running.get(), source))
    try:
        return work()
    finally:
        _running.reset(token)


def run_hooks(source: Source, target: Any, use: Callable[[Any], T]) -> T:
    """Return `use(hooks)`, where `hooks` calls those that `target` implements."""
    return run_inside(source, lambda: use(_hooks_of(source, target)))


def hooks_of(source: Source) -> Any:
    """Import a source whose hooks are asked again and again, and return what calls them."""
    if (found := _known_hooks.get(source)) is None:
        with reporting_load_errors(source):
            found = run_hooks(source, import_target(source), lambda hooks: hooks)
        if not is_half_imported(source):
            _known_hooks[source] = found
    return found


def is_running(source: Source) -> bool:
    """Tell whether this call comes from one of the source's own hooks."""
    return source in _running.get()


def import_target(source: Source) -> Any:
    """Check that the plugin accepts this gymcore, then import what its entry point names."""
    _check_requirement(source.plugin)
    attributes = source.value.partition(":")[2].partition("[")[0].strip()
    # Unlike `import_module`, this copes with two threads whose imports wait for each other.
    __import__(source.module)
    module = sys.modules[source.module]
    return functools.reduce(getattr, attributes.split(".") if attributes else (), module)


def import_backend(source: Source) -> Any:
    """Return what a backend's entry point names: a module with `make_batch`, or a callable."""
    with reporting_load_errors(source):
        target = import_target(source)
        if callable(target) and source in index.sources_of(source.plugin, index.DEFAULT_BACKENDS):
            raise TypeError(f"a default backend must be a module, found {describe(target)}")
        if not callable(getattr(target, "make_batch", target)):
            expected = "a module with a function make_batch, or a callable"
            raise TypeError(f"expected {expected}, found {describe(target)}")
    return target


def is_half_imported(source: Source) -> bool:
    """Tell whether the source's module, or a package above it, is still running its top level."""
    specs = (
        getattr(sys.modules.get(name), "__spec__", None)
        for name in _module_and_parents(source.module)
    )
    return any(getattr(spec, "_initializing", False) for spec in specs)


def _module_and_parents(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _check_requirement(plugin: Plugin) -> None:
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import

    for text in plugin.requires:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:  # older installers accepted such as "numpy>=1.*"
            continue
        if index.normalise(wanted.name) != index.CORE:
            continue
        applies = wanted.marker is None or wanted.marker.evaluate({"extra": ""})
        if applies and not wanted.specifier.contains(__version__, prereleases=True):
            raise ImportError(f"it requires {text}, and this is gymcore {__version__}")


def _hooks_of(source: Source, target: Any) -> Any:
    # Each plugin has a manager of its own, so that none can affect another.
    manager = pluggy.PluginManager("gymcore")
    manager.add_hookspecs(hooks)
    manager.register(target, source.plugin._key)
    manager.check_pending()
    for name in _HOOKS:
        has_it = name in getattr(target, "__dict__", ())
        if has_it and not getattr(manager.hook, name).get_hookimpls():
            raise RegistrationError(f"{name} is not marked with @gymcore.hookimpl")
    if callable(target) and not manager.get_hookcallers(target):
        target()  # the entry point names a function that calls `register`
    return manager.hook


def calling_sources() -> list[tuple[Source, bool]]:
    """Return the plugin sources whose code led to this call, each with whether it is surely theirs.

    It is if the call comes from the source's own package while the source is being imported, or
    from its hook. Going by the stack gives the same answer whoever imported the plugin.
    """
    importing = []
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not run_inside.__code__:
        if frame.f_code.co_name == "<module>" and frame.f_locals is frame.f_globals:
            importing.append(frame.f_globals.get("__name__") or "")
        frame = frame.f_back
    found = [(source, not importing) for source in _running.get()[-1:]]
    for depth, package in enumerate(dict.fromkeys(name.partition(".")[0] for name in importing)):
        for source in index.sources_in_package(package):
            is_own_package = depth == 0
            is_loading = any(name in importing for name in _module_and_parents(source.module))
            if is_own_package or is_loading:
                found.append((source, is_own_package and is_loading))
    return found


def calling_module() -> str:
    """Return the name of the nearest module on the stack that is not gymcore's or a plugin's."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("gymcore"):
        frame = frame.f_back
    return "" if frame is None else str(frame.f_globals.get("__name__"))
