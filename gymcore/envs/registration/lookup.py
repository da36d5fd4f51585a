"""From the id that a user typed to a spec."""

import importlib

from gymcore import logger
from gymcore.discovery import index
from gymcore.envs.registration import hints, plugins, resolvers
from gymcore.envs.registration.ids import ENV_ID_RE, check_id_text, get_env_id, parse_env_id
from gymcore.envs.registration.specs import EnvSpec
from gymcore.envs.registration.store import note_env_module, registry
from gymcore.error import InvalidValue, PluginLoadError


def spec(env_id: str) -> EnvSpec:
    """Return the spec of an env, loading only the plugin that owns it.

    Args:
        env_id: The id, with its version. `"module:Id"` imports the module first.

    Raises:
        UnregisteredEnv: No env has this id.
        DeprecatedEnv: This version has been replaced.
        PluginError: Its plugin fails to load, or several plugins claim it.
    """
    return _find(env_id, latest_will_do=False)


def spec_to_make(env_id: str) -> EnvSpec:
    """Return the spec to build: the latest if the id has no version. An old one warns."""
    found = _find(env_id, latest_will_do=True)
    versions = registry._versions(found.namespace, found.name)
    if found.version is not None and versions and (versions[-1].version or 0) > found.version:
        logger.deprecation(f"{found.id} has been succeeded by {versions[-1].id}")
    return found


def find_highest_version(ns: str | None, name: str) -> int | None:
    """Return the latest version of an env, or None if it has no versions.

    Args:
        ns: The namespace, or None.
        name: The env's name, without a namespace or a version.
    """
    plugins.specs_owning(ns, name)  # for its error, if the plugin is broken
    if not registry._versions(ns, name) and ENV_ID_RE.fullmatch(
        env_id := get_env_id(ns, name, None)
    ):
        registry._find(env_id)  # so that a resolver imports the package that has it
    latest = _latest(ns, name)
    return None if latest is None else latest.version


def _find(text: str, *, latest_will_do: bool) -> EnvSpec:
    check_id_text(text)
    env_id = _import_prefix(text)
    failures: list[PluginLoadError] = []
    if ENV_ID_RE.fullmatch(env_id):
        found, failures = registry._find(env_id)
        if found is not None:
            return found
        namespace, name, version = parse_env_id(env_id)
        if latest_will_do and version is None and (latest := _latest(namespace, name)):
            logger.warn(f"{env_id!r} has no version, so the latest, {latest.id}, is used")
            return latest
    missing = hints.not_found(env_id)
    unreadable = [p for p in index.known_plugins() if p.unreadable and not p.disabled]
    for failure in (*failures, *map(index.unreadable_error, unreadable)):
        if not hints.is_claimed(env_id):  # so the broken plugin may be the one that has it
            reason = str(failure).removesuffix(".")
            raise PluginLoadError(f"{reason}. Without it, {missing}") from failure.__cause__
    raise missing


def _latest(namespace: str | None, name: str) -> EnvSpec | None:
    if versions := registry._versions(namespace, name):
        return versions[-1]
    listed = map(parse_env_id, filter(ENV_ID_RE.fullmatch, resolvers.listed_ids()))
    numbers = [each[2] for each in listed if each[:2] == (namespace, name) and each[2] is not None]
    return registry.get(get_env_id(namespace, name, max(numbers))) if numbers else None


def _import_prefix(text: str) -> str:
    module, colon, env_id = text.partition(":")
    if not colon or text in registry._own:
        return text
    if not module or module.startswith("."):
        raise InvalidValue(f"id: expected 'module:Name-v0', found {text!r}")
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        error.add_note(f"The id {text!r} asks for the module {module!r} to be imported.")
        raise
    note_env_module(module)
    return env_id
