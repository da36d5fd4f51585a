"""What the installed distributions claim, read from their metadata alone."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from gymcore.error import PluginConflictError, PluginLoadError

if TYPE_CHECKING:
    from email.message import Message

NAMESPACES, ENVS = "gymcore.namespaces", "gymcore.envs"
RESOLVERS, BACKENDS = "gymcore.resolvers", "gymcore.backends"
DEFAULT_BACKENDS = "gymcore.default_backends"
CONVERTERS, DISPLAYS = "gymcore.converters", "gymcore.displays"
_GROUPS = NAMESPACES, ENVS, RESOLVERS, BACKENDS, DEFAULT_BACKENDS, CONVERTERS, DISPLAYS
#: The core's own distribution, whose entry points are the built-in plugins.
CORE = "gymcore"
DISABLE_VARIABLE = "GYMCORE_DISABLE_PLUGINS"


class Claim(NamedTuple):
    """An entry point of a plugin, by which it owns a namespace, an env's name or the like.

    Attributes:
        group: The entry point's group.
        name: The name that is claimed.
        value: The module, or the object in one, that provides it.
    """

    group: str
    name: str
    value: str


@dataclass(frozen=True, repr=False)
class Plugin:
    """An installed distribution with gymcore entry points.

    Attributes:
        location: The folder that it is installed in.
        claims: Its entry points.
    """

    #: The normalised name, which is known without parsing the metadata.
    _key: str
    _metadata: str
    location: str
    claims: tuple[Claim, ...] = ()
    #: Why the metadata could not be read, in which case the claims are unknown.
    unreadable: str | None = None

    @functools.cached_property
    def _headers(self) -> Message:
        from email.parser import HeaderParser  # slow to import

        return HeaderParser().parsestr(self._metadata)

    @functools.cached_property
    def _claim_set(self) -> frozenset[Claim]:
        return frozenset(self.claims)

    @property
    def name(self) -> str:
        """The distribution's name."""
        return str(self._headers.get("name", self._key))

    @property
    def version(self) -> str:
        """The distribution's version."""
        return str(self._headers.get("version", "(unknown version)"))

    @property
    def requires(self) -> tuple[str, ...]:
        """Its requirements, as its metadata spells them."""
        return tuple(self._headers.get_all("requires-dist", ()))

    @property
    def disabled(self) -> bool:
        """Whether `GYMCORE_DISABLE_PLUGINS` names this distribution."""
        return self._key != CORE and is_disabled(self._key)

    def __hash__(self) -> int:
        return hash(self._key)  # the claims may be thousands

    def __repr__(self) -> str:
        return f"<Plugin {self} in {self.location}>"

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Source(NamedTuple):
    """The module, or the object in one, that some of a plugin's entry points name."""

    plugin: Plugin
    value: str

    @property
    def module(self) -> str:
        """The module to import."""
        return self.value.partition(":")[0].strip()

    def claims(self, group: str, name: str) -> bool:
        """Tell whether `name` in `group` leads here."""
        return Claim(group, name, self.value) in self.plugin._claim_set


def normalise(name: str) -> str:
    """Return a distribution's name in the form in which names are compared."""
    from importlib_metadata import Prepared

    normalised: str = Prepared.normalize(name.strip())  # type: ignore[no-untyped-call]
    return normalised.replace("_", "-")


def is_disabled(distribution: str) -> bool:
    """Tell whether `GYMCORE_DISABLE_PLUGINS` names a distribution.

    Args:
        distribution: The distribution's name.
    """
    names = os.environ.get(DISABLE_VARIABLE, "")
    return bool(names) and normalise(distribution) in _disabled_keys(names)


@functools.lru_cache(1)
def _disabled_keys(names: str) -> frozenset[str]:
    return frozenset(map(normalise, names.split(",")))


def is_installed(key: str) -> bool:
    """Tell whether the plugin with this normalised name is installed."""
    return key in _current().plugins


def is_enabled(key: str) -> bool:
    """Tell whether it is installed and not disabled."""
    return is_installed(key) and not is_disabled(key)


class _Index:
    def __init__(self) -> None:
        self.path = tuple(sys.path)
        self.plugins = {each._key: each for each in sorted(_scan(), key=lambda each: each._key)}
        self.claims: dict[tuple[str, str], list[Source]] = defaultdict(list)
        # These two hold each source once, in order.
        self.groups: dict[str, dict[Source, None]] = defaultdict(dict)
        self.packages: dict[str, dict[Source, None]] = defaultdict(dict)
        for plugin in self.plugins.values():
            for group, name, value in plugin.claims:
                source = Source(plugin, value)
                self.claims[group, name].append(source)
                self.groups[group][source] = None
                if group in (NAMESPACES, ENVS):
                    self.packages[source.module.partition(".")[0]][source] = None


_index: _Index | None = None
_held_index: ContextVar[_Index | None] = ContextVar("held_index", default=None)


def _current() -> _Index:
    global _index
    if (held := _held_index.get()) is not None:
        return held
    index = _index
    if index is None or index.path != tuple(sys.path):
        index = _index = _Index()
    return index


def rescan() -> None:
    """Forget what is installed, so that the next question sees a fresh `pip install`."""
    global _index
    _index = None
    if (held := _held_index.get()) is None:
        importlib.invalidate_caches()
    elif held.path != tuple(sys.path):
        _held_index.set(_Index())


@contextmanager
def one_scan() -> Iterator[None]:
    """Scan now, and answer from that scan throughout a block that goes through every plugin.

    Otherwise each plugin that fails, asks for an unknown id or adds to `sys.path` costs another.
    """
    if _held_index.get() is None:
        rescan()
    token = _held_index.set(_current())
    try:
        yield
    finally:
        _held_index.reset(token)


def _scan() -> list[Plugin]:
    # Imported here because it is slow, and a program that makes no env does not need it.
    from importlib_metadata import MetadataPathFinder, distributions

    # importlib_metadata trusts a folder's mtime, which may not have ticked since the install.
    MetadataPathFinder.invalidate_caches()
    plugins, seen = [], set()
    for distribution in distributions():
        try:
            name = _key_of(distribution)
            is_shadowed = name in seen
            seen.add(name)
            if is_shadowed or "gymcore." not in (distribution.read_text("entry_points.txt") or ""):
                continue
        except Exception:  # someone else's broken package is no reason to fail
            continue
        plugin = _read(name, distribution)
        if plugin.claims or plugin.unreadable:
            plugins.append(plugin)
    return plugins


def _key_of(distribution: Any) -> str:
    # The folder's name, where there is one, is far quicker to get than the metadata's.
    name: str = getattr(distribution, "_normalized_name", None) or normalise(distribution.name)
    return name.replace("_", "-")


def _read(key: str, distribution: Any) -> Plugin:
    text, location = "", str(distribution.locate_file(""))
    try:
        text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        if not all(f"\n{header}:" in f"\n{text.lower()}" for header in ("name", "version")):
            raise ValueError("its METADATA has no Name or no Version")
        if distribution.read_text("requires.txt"):  # where an egg-info folder keeps them
            listed = (f"Requires-Dist: {each}\n" for each in distribution.requires or ())
            text = text if "\nRequires-Dist:" in text else "".join(listed) + text
        claims = [
            Claim(entry.group, entry.name, entry.value)
            for entry in distribution.entry_points
            if entry.group in _GROUPS
        ]
        if key == CORE:  # a bundler may have left a built-in plugin out, which is no fault
            claims = [each for each in claims if find_spec(each.value.partition(".")[0])]
        # A default backend can be asked for by its name too.
        claims += [c._replace(group=BACKENDS) for c in claims if c.group == DEFAULT_BACKENDS]
    except Exception as error:
        return Plugin(key, text, location, unreadable=f"{type(error).__name__}: {error}")
    return Plugin(key, text, location, tuple(dict.fromkeys(claims)))


def installed_plugins() -> list[Plugin]:
    """List the installed plugins, disabled ones too, without importing any."""
    rescan()
    return known_plugins()


def known_plugins() -> list[Plugin]:
    """List the plugins that the latest scan found, but for the built-in ones."""
    return [plugin for key, plugin in _current().plugins.items() if key != CORE]


def distributions_of(modules: Iterable[str]) -> dict[str, Plugin]:
    """Return the distribution, a plugin or not, of each of these modules that has one."""
    from importlib_metadata import distributions, packages_distributions

    every_package = functools.cache(packages_distributions)  # slow, so only if a name differs
    found = {}
    for module in set(modules) - {"__main__", "__mp_main__", ""}:
        package = module.partition(".")[0]
        named = [*distributions(name=package)] or [
            each for name in every_package().get(package, ()) for each in distributions(name=name)
        ]
        if named:
            found[module] = _read(_key_of(named[0]), named[0])
    return found


def claimants(group: str, name: str) -> list[Source]:
    """Return every claim to `name`, those of disabled plugins included."""
    return list(_current().claims.get((group, name), ()))


def claimed_names(group: str) -> list[str]:
    """Return the names that enabled plugins claim in `group`."""
    claims = _current().claims
    return sorted(
        name
        for (each, name), sources in claims.items()
        if each == group and not all(source.plugin.disabled for source in sources)
    )


def sources(*groups: str) -> list[Source]:
    """Return each enabled source with a claim in any of `groups`, once. Built-in ones are last."""
    known = _current().groups
    found = dict.fromkeys(source for group in groups for source in known.get(group, ()))
    return sorted(_enabled(found), key=lambda each: (each.plugin._key == CORE, each.plugin._key))


def sources_in_package(package: str) -> list[Source]:
    """Return the enabled sources of envs whose modules are in this top-level package."""
    return _enabled(_current().packages.get(package, ()))


def sources_in_plugin(key: str) -> list[Source]:
    """Return the sources of envs in the plugin with this normalised name, if it is enabled."""
    plugin = _current().plugins.get(key)
    return [] if plugin is None else _enabled(sources_of(plugin, NAMESPACES, ENVS))


def sources_of(plugin: Plugin, *groups: str) -> list[Source]:
    """Return what the plugin's entry points in these groups name, each once."""
    return list(dict.fromkeys(Source(plugin, c.value) for c in plugin.claims if c.group in groups))


def _enabled(found: Iterable[Source]) -> list[Source]:
    return [source for source in found if not source.plugin.disabled]


def owner(group: str, name: str) -> Source | None:
    """Return the one enabled source that claims `name`, or raise if there are several."""
    rivals = _enabled(claimants(group, name))
    if len(rivals) > 1:
        names = " and ".join(str(source.plugin) for source in rivals)
        raise PluginConflictError(
            f"{names} each claim {name!r} in {group}. Uninstall one, or disable it, as in "
            f"{DISABLE_VARIABLE}={rivals[-1].plugin.name}"
        )
    return rivals[0] if rivals else None


def owner_after_rescan(group: str, name: str) -> Source | None:
    """Return `owner(group, name)`, but scan again before reporting none, or several."""
    with suppress(PluginConflictError):
        if (source := owner(group, name)) is not None:
            return source
    rescan()
    return owner(group, name)


def unreadable_error(plugin: Plugin) -> PluginLoadError:
    """Return the error for a plugin whose claims could not be read."""
    return PluginLoadError(
        f"the plugin {plugin} has damaged metadata ({plugin.unreadable}): install it again"
    )
