"""Everything that is installed, which takes loading every plugin."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gymcore.discovery import index
from gymcore.discovery.index import Plugin
from gymcore.envs.registration import plugins, resolvers
from gymcore.envs.registration.ids import parse_env_id
from gymcore.envs.registration.specs import EnvSpec
from gymcore.error import PluginError, PluginLoadError


class Survey(NamedTuple):
    """Everything there is, after loading every plugin."""

    envs: dict[str, EnvSpec]
    #: The distribution behind each env and wrapper. The user's own envs have none.
    env_owners: dict[str, Plugin]
    wrapper_owners: dict[str, Plugin]
    failures: list[PluginError]


def take_survey(
    own: Mapping[str, EnvSpec], own_modules: Mapping[str, str] | None, deleted: Collection[str]
) -> Survey:
    """Load every plugin, and note the failures instead of raising them.

    `own` are the registered specs, and `own_modules` the packages that registered some of them.
    Without those, only the plugins' envs get an owner, as finding a module's can take seconds.
    """
    found = Survey({}, {}, {}, [])
    with index.one_scan():
        _add_claimed(found)
        modules = _add_resolved(found)
    for key in (*deleted, *own):
        found.envs.pop(key, None)
        found.env_owners.pop(key, None)
        modules.pop(key, None)
    found.envs.update(own)
    if own_modules is None:
        return found
    modules |= {key: module for key, module in own_modules.items() if key in own}
    owners = index.distributions_of(modules.values())
    found.env_owners.update({key: owners[name] for key, name in modules.items() if name in owners})
    return found


def _add_claimed(found: Survey) -> None:
    for plugin in index.known_plugins():
        if plugin.unreadable and not plugin.disabled:
            found.failures.append(index.unreadable_error(plugin))
    contested = set()
    for group in (index.NAMESPACES, index.ENVS):
        for name in index.claimed_names(group):
            try:
                index.owner(group, name)
            except PluginError as conflict:
                contested.add((group, name))
                found.failures.append(conflict)
    sources = index.sources(index.NAMESPACES, index.ENVS)
    for source, contents in plugins.load_all(sources).items():
        if isinstance(contents, PluginError):
            found.failures.append(contents)
            continue
        for key, spec in contents.envs.items():
            if plugins.claim_for(spec.namespace, spec.name) not in contested:
                found.envs[key], found.env_owners[key] = spec, source.plugin
        for key in contents.wrappers:
            if (index.NAMESPACES, key.partition("/")[0]) not in contested:
                found.wrapper_owners[key] = source.plugin


def _add_resolved(found: Survey) -> dict[str, str]:
    """Add the ids that resolvers list, and return the module behind each."""
    failures: list[PluginLoadError] = resolvers.import_packages()
    claimed = {(g, name) for g in (index.NAMESPACES, index.ENVS) for name in index.claimed_names(g)}
    modules = {}
    for key, module in resolvers.listed_ids(failures).items():
        try:
            if plugins.claim_for(*parse_env_id(key)[:2]) in claimed:
                continue
            spec, failed = resolvers.resolve(key)
        except (PluginError, ValueError) as error:
            spec, failed = None, [PluginLoadError(f"{key!r} cannot be listed: {error}")]
        if spec is None:
            failures += failed
        else:
            found.envs[key], modules[key] = spec, module
    known = set(map(str, found.failures))
    found.failures.extend({str(f): f for f in failures if str(f) not in known}.values())
    return modules
