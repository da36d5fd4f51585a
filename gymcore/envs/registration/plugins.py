"""The envs and wrappers that each plugin brings, accepted all together or not at all."""

import copy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from gymcore._internal.checks import did_you_mean, require_type
from gymcore.discovery import aliases, conversion, index, loading
from gymcore.discovery.families import all_families
from gymcore.discovery.index import Source
from gymcore.envs.registration import resolvers
from gymcore.envs.registration.entry_points import check_entry_point
from gymcore.envs.registration.ids import ENV_ID_RE, parse_env_id
from gymcore.envs.registration.specs import EnvSpec
from gymcore.error import InvalidValue, NameNotFound, PluginError, RegistrationError


class Contents(NamedTuple):
    """What one plugin source registers."""

    envs: dict[str, EnvSpec]
    wrappers: dict[str, str | Callable[..., Any]]
    #: Whether it registers its envs with another library, where a resolver finds them.
    is_resolved: bool = False


# What plugins have passed to `register`. It counts only once their load succeeds.
_staged: dict[tuple[str, str], dict[str, EnvSpec]] = {}
_loaded: dict[Source, Contents] = {}
_SpecsByName = dict[tuple[str | None, str], dict[str, EnvSpec]]
_versions: dict[Source, _SpecsByName] = {}


def claim_for(namespace: str | None, name: str) -> tuple[str, str]:
    """Return the entry-point group and name that own an env."""
    return (index.ENVS, name) if namespace is None else (index.NAMESPACES, namespace)


def _staged_by(source: Source) -> dict[str, EnvSpec]:
    return _staged.setdefault((source.plugin._key, source.value), {})


def _claims(source: Source, env_id: str) -> bool:
    return source.claims(*claim_for(*parse_env_id(env_id)[:2]))


def _unclaimed(source: Source, env_id: str) -> RegistrationError:
    group, name = claim_for(*parse_env_id(env_id)[:2])
    return RegistrationError(
        f"{source.plugin.name} registers {env_id!r} without claiming it. Add {name} = "
        f'"{source.value}" under [project.entry-points."{group}"], and install it again'
    )


def stage(spec: EnvSpec) -> bool:
    """Keep `spec` for the plugin whose code is registering it. False if that is no plugin's."""
    callers = loading.calling_sources()
    for source, _ in callers:
        if _claims(source, spec.id):
            if source in _loaded:  # a module of the plugin's that the user has imported since
                return False
            _staged_by(source)[spec.id] = spec
            return True
    for source, is_surely_its_own in callers:
        # A package of Gymnasium's may claim only some of the ids that it gives to the stand-in.
        if is_surely_its_own and not aliases.stand_ins:
            raise _unclaimed(source, spec.id)
    return False


def load(source: Source) -> Contents:
    """Return what `source` registers, importing it the first time. A failure is not remembered."""
    if source in _loaded:
        return _loaded[source]
    outcome = load_all([source])[source]
    if isinstance(outcome, PluginError):
        raise outcome
    return outcome


def load_all(sources: Iterable[Source]) -> dict[Source, Contents | PluginError]:
    """Load each source, and return what it registers or why it failed."""
    outcomes: dict[Source, Contents | PluginError] = {}
    without_envs = []
    for source in sources:
        if source in _loaded or loading.is_running(source):
            outcomes[source] = _loaded.get(source) or Contents(dict(_staged_by(source)), {})
            continue
        try:
            contents, is_partial = _run(source)
            if contents.envs:
                outcomes[source] = _keep(source, contents, is_partial)
            else:
                without_envs.append((source, contents, is_partial))
        except PluginError as failure:
            outcomes[source] = failure
    # They may have registered with another library, whose ids are listed once for them all.
    listed = _listed_by_claim() if without_envs else {}
    for source, contents, is_partial in without_envs:
        try:
            with loading.reporting_load_errors(source):
                envs = _resolved_envs(source, listed)
                resolved = Contents(envs, contents.wrappers, is_resolved=bool(envs))
                outcomes[source] = _keep(source, resolved, is_partial)
        except PluginError as failure:
            outcomes[source] = failure
    return outcomes


def _run(source: Source) -> tuple[Contents, bool]:
    """Return what the source gives to gymcore itself, and whether it is still being imported."""
    with (
        loading.reporting_load_errors(source),
        resolvers.outside_namespace(),
        resolvers.outside_gymnasium_namespace(),
    ):
        target = loading.import_target(source)
        is_partial = loading.is_half_imported(source)
        contents = loading.run_hooks(source, target, lambda hooks: _collect(source, hooks))
    return contents, is_partial


def _keep(source: Source, contents: Contents, is_partial: bool) -> Contents:
    if is_partial:  # it calls `make` while being imported, and may register more afterwards
        return contents
    if not contents.envs and not contents.wrappers:
        raise RegistrationError(f"it registers no env and no wrapper{_resolver_advice()}")
    return _loaded.setdefault(source, contents)  # atomic, so racing threads share one result


def _listed_by_claim() -> dict[tuple[str, str], list[str]]:
    listed = defaultdict(list)
    for key in filter(ENV_ID_RE.fullmatch, resolvers.listed_ids()):
        listed[claim_for(*parse_env_id(key)[:2])].append(key)
    return listed


def _resolved_envs(
    source: Source, listed: Mapping[tuple[str, str], list[str]]
) -> dict[str, EnvSpec]:
    claims = [(c.group, c.name) for c in source.plugin.claims if c.value == source.value]
    answers = {key: resolvers.resolve(key) for claim in claims for key in listed.get(claim, ())}
    for spec, failures in answers.values():
        if spec is None and failures:
            raise failures[0]
    return {key: spec for key, (spec, _) in answers.items() if spec is not None}


def _resolver_advice() -> str:
    for family in all_families():
        library = next((each for each in family.converts if each in sys.modules), None)
        if library and not aliases.stand_ins and not index.is_enabled(family.distribution):
            return f". If it registers them with {library}, finding them there {family.advice}"
    return ""


def _collect(source: Source, hooks: Any) -> Contents:
    listed = hooks.gymcore_envs() or ()
    require_type("gymcore_envs()", listed, Iterable, "a list of EnvSpec")
    envs: dict[str, EnvSpec] = {}
    for spec in listed:
        spec = conversion.accept("gymcore_envs()", spec, EnvSpec, "only EnvSpec in its list")
        if spec.id in envs:
            raise RegistrationError(f"gymcore_envs() lists {spec.id!r} twice")
        envs[spec.id] = copy.deepcopy(spec)
    wrappers = hooks.gymcore_wrappers() or {}
    require_type("gymcore_wrappers()", wrappers, Mapping, "a dict")
    for name, entry_point in wrappers.items():
        check_entry_point(f"gymcore_wrappers()[{name!r}]", entry_point)
        if parse_env_id(name)[0] is None:
            raise RegistrationError(f"the wrapper {name!r} needs a namespace, as in 'mine/{name}'")
    envs = _staged_by(source) | envs
    for name in (*envs, *wrappers):
        if not _claims(source, name):
            raise _unclaimed(source, name)
    first_versions: dict[tuple[str | None, str], EnvSpec] = {}
    for spec in envs.values():
        check_registrable(spec, [first_versions.setdefault((spec.namespace, spec.name), spec)])
    return Contents(envs, dict(wrappers))


def check_registrable(spec: EnvSpec, others: Iterable[EnvSpec]) -> None:
    """Refuse a spec that builds nothing, or whose id would be ambiguous beside `others`."""
    if spec.entry_point is None and spec.vector_entry_point is None:
        raise InvalidValue(f"{spec.id}: expected an entry_point or a vector_entry_point")
    spec._check_entry_points()
    for other in others:
        is_sibling = (other.namespace, other.name) == (spec.namespace, spec.name)
        if is_sibling and (other.version is None) != (spec.version is None):
            raise RegistrationError(
                f"{spec.id!r} cannot be registered with {other.id!r}: give both a version"
            )


def specs_owning(namespace: str | None, name: str) -> dict[str, EnvSpec] | None:
    """Load the plugin that claims an env and return all its specs, or None if nobody does."""
    source = index.owner(*claim_for(namespace, name))
    return None if source is None else load(source).envs


def versions(namespace: str | None, name: str) -> dict[str, EnvSpec]:
    """Load the plugin that claims an env, if one does, and return the env's specs by id."""
    if (source := index.owner(*claim_for(namespace, name))) is None:
        return {}
    contents = load(source)
    if source not in _loaded:  # it is still being imported
        return _by_name(contents.envs).get((namespace, name), {})
    if source not in _versions:
        _versions[source] = _by_name(contents.envs)
    return _versions[source].get((namespace, name), {})


def _by_name(envs: Mapping[str, EnvSpec]) -> _SpecsByName:
    found: _SpecsByName = {}
    for key, spec in envs.items():
        found.setdefault((spec.namespace, spec.name), {})[key] = spec
    return found


def plugin_specs(name: str) -> list[EnvSpec]:
    """Return the specs of one plugin, without loading any other.

    Args:
        name: Its distribution's name, or a namespace that it claims.

    Raises:
        NameNotFound: No plugin with envs has this name or namespace.
        PluginError: The plugin cannot be loaded.
    """
    require_type("name", name, str, "a distribution's name or a namespace")
    if (owner := index.owner_after_rescan(index.NAMESPACES, name)) is not None:
        return [spec for spec in load(owner).envs.values() if spec.namespace == name]
    if not (own := index.sources_in_plugin(index.normalise(name))):
        every = index.sources(index.NAMESPACES, index.ENVS)
        known = [*index.claimed_names(index.NAMESPACES), *(each.plugin.name for each in every)]
        raise NameNotFound(
            f"no plugin with envs is called {name!r} or claims that namespace."
            + did_you_mean(name, known)
        )
    return [spec for source in own for spec in load(source).envs.values()]
