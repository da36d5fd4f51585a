"""The errors for an unknown id or a misplaced option, with what the user probably meant.

Beyond metadata, it loads only the plugin that owns the id it is about to suggest.
"""

import inspect
import re
import sys
from contextlib import suppress
from enum import Enum
from typing import Any

from gymcore import vector
from gymcore._internal.checks import closest
from gymcore.discovery import aliases, index
from gymcore.discovery.families import all_families, family_named, without_suffix
from gymcore.envs.registration import plugins, variants
from gymcore.envs.registration.ids import ENV_ID_RE, get_env_id, parse_env_id
from gymcore.envs.registration.store import registry
from gymcore.error import (
    DeprecatedEnv,
    Error,
    InvalidType,
    NameNotFound,
    NamespaceNotFound,
    PluginError,
    VersionNotFound,
)
from gymcore.vector.arguments import SPEED_OPTIONS

_LOOSE_ID = re.compile(
    r"(?:(.*)[/\\])?(.*?)(?:[\W_]*v[\W_]*([0-9]+)|[\W_]+([0-9]+))?\W*", re.I | re.S
)


def is_claimed(env_id: str) -> bool:
    """Tell whether an enabled plugin claims the id's name or namespace."""
    if not ENV_ID_RE.fullmatch(env_id):
        return False
    group, name = plugins.claim_for(*parse_env_id(env_id)[:2])
    return name in index.claimed_names(group)


def not_found(env_id: str) -> Error:
    """Return the error to raise for `env_id`."""
    namespace, name, version = _read_loosely(env_id)
    kind: type[Error] = NameNotFound
    if ENV_ID_RE.fullmatch(env_id):
        exact_namespace, exact_name, exact_version = parse_env_id(env_id)
        if versions := registry._versions(exact_namespace, exact_name):
            latest = versions[-1]
            is_old = exact_version is not None and exact_version < (latest.version or 0)
            kind = DeprecatedEnv if is_old or latest.version is None else VersionNotFound
            listed = ", ".join(spec.id for spec in versions)
            advice = exact_namespace and variants.advice(exact_namespace, name, version)
            advice = advice or f" Did you mean {latest.id!r}?"
            return kind(f"there is no env {env_id!r}, only {listed}.{advice}")
        if exact_namespace is not None and exact_namespace not in _namespaces():
            kind = NamespaceNotFound
        if advice := disabled_advice(*plugins.claim_for(exact_namespace, exact_name)):
            return kind(f"there is no env {env_id!r}.{advice}")
    advice = _family_advice(namespace, name, exactly=True) or _gymnasium_advice(
        env_id, exactly=True
    )
    if not advice and namespace is not None:
        advice = variants.advice(namespace, name, version)
    if not advice and namespace is None:
        advice = _prefix_advice(name, version)
    if not advice and (meant := _suggest(namespace, name, version)):
        advice = f" Did you mean {meant!r}?"
    advice = advice or variants.advice(None, name, version)
    advice = advice or _family_advice(namespace, name, exactly=False)
    advice = advice or _gymnasium_advice(env_id, exactly=False)
    return kind(f"there is no env {env_id!r}.{advice or ' `gymcore list` shows those installed.'}")


def disabled_advice(group: str, name: str) -> str:
    """Say which disabled plugin claims `name`, if one does."""
    sources = index.claimants(group, name)
    if not sources or not all(source.plugin.disabled for source in sources):
        return ""
    return (
        f" The plugin {sources[0].plugin} claims it, but {index.DISABLE_VARIABLE} turns that off."
    )


def refuse_backend_option(error: TypeError, kwargs: dict[str, Any]) -> None:
    """Raise a clearer error if an env refused an argument of `make_vec` that backends take."""
    backends = vector.SyncVectorEnv, vector.AsyncVectorEnv
    options = {name for backend in backends for name in inspect.signature(backend).parameters}
    for name, value in kwargs.items():
        if name in (*options, *SPEED_OPTIONS) and repr(name) in str(error):
            shown = value if isinstance(value, Enum) else repr(value)
            raise InvalidType(
                f"{name} is an option of the batch, and the env refused it. "
                f"Pass vector_kwargs={{{name!r}: {shown}}}"
            ) from error


def _read_loosely(text: str) -> tuple[str | None, str, int | None]:
    parts = _LOOSE_ID.fullmatch(text.strip())
    assert parts is not None  # every part is optional
    digits = parts[3] or parts[4]
    return parts[1] or None, parts[2], int(digits) if digits else None


def _namespaces() -> set[str]:
    own = {spec.namespace for spec in list(registry._own.values()) if spec.namespace}
    return own.union(index.claimed_names(index.NAMESPACES))


def _suggest(namespace: str | None, name: str, version: int | None) -> str | None:
    own = list(registry._own.values())
    names = dict.fromkeys(index.claimed_names(index.ENVS), None) | {
        s.name: s.namespace for s in own
    }
    candidates: list[dict[str, str | None]] = [names]
    if namespace is not None and (near := closest(namespace, _namespaces())):
        with suppress(PluginError):
            candidates.insert(
                0, {spec.name: near for spec in registry._related(near, name).values()}
            )
    for known in candidates:
        if match := closest(name, known) or closest(without_suffix(name), known):
            versions = registry._versions(known[match], match)
            same = [spec for spec in versions if spec.version == version] or versions
            return same[-1].id if same else get_env_id(known[match], match, version)
    return None


def _prefix_advice(name: str, version: int | None) -> str:
    """Suggest `Safety/AntVelocity` for `SafetyAntVelocity`, whose namespace has lost its slash."""
    for namespace in sorted(_namespaces()):
        if rest := _after_prefix(name, namespace):
            with suppress(PluginError):
                if versions := registry._versions(namespace, rest):
                    same = [spec for spec in versions if spec.version == version] or versions
                    return f" Did you mean {same[-1].id!r}?"
    for family in all_families():
        rest = _after_prefix(name, family.namespace or "")
        ids = [each for each in family.prefixed_ids if parse_env_id(each)[1] == rest]
        if ids and not index.is_installed(family.distribution):
            return f" Did you mean '{family.namespace}/{ids[-1]}'? It {family.advice}"
    return ""


def _after_prefix(name: str, prefix: str) -> str:
    """Return the rest of `name` if its first word is `prefix`, and otherwise nothing."""
    rest = name[len(prefix) :] if name.casefold().startswith(prefix.casefold()) else ""
    return "" if rest[:1].islower() else rest.lstrip("-_.:")


def _family_advice(namespace: str | None, name: str, *, exactly: bool) -> str:
    name = without_suffix(name)
    for family in all_families():
        if index.is_installed(family.distribution):
            continue
        if namespace is not None:
            if namespace.casefold() == (family.namespace or "").casefold():
                return f" The namespace {family.namespace} {family.advice}"
        elif (match := closest(name, family.envs)) and (match == name or not exactly):
            return f" {match} {family.advice}"
    return ""


def _gymnasium_advice(env_id: str, *, exactly: bool) -> str:
    """Point to an env in Gymnasium's registry, if the program has imported Gymnasium."""
    if "gymnasium" in aliases.stand_ins:
        return ""
    known = list(getattr(sys.modules.get("gymnasium"), "registry", ()))
    wanted = env_id.removeprefix("gymnasium/")
    is_explicit = wanted != env_id
    match = wanted if wanted in known else None
    if match is None and (is_explicit or not exactly):
        match = closest(wanted, known)
    if match is None or (bridge := family_named("gymnasium")) is None:
        return ""
    if not index.is_installed(bridge.distribution):
        return f" Gymnasium has {match!r}, and the bridge to it {bridge.advice}"
    spellings = [match] * (not is_explicit) + [f"gymnasium/{match.replace('/', '.')}"]
    with suppress(PluginError):
        if meant := next(filter(registry.__contains__, spellings), None):
            return f" Did you mean {meant!r}?"
    return ""
