"""Advice for a family whose names have endings, as `PongNoFrameskip` has, that keeps the task."""

import itertools
from contextlib import suppress
from typing import Any

from gymcore._internal.checks import closest
from gymcore.discovery import index
from gymcore.discovery.families import Family, all_families
from gymcore.envs.registration import resolvers
from gymcore.envs.registration.ids import ENV_ID_RE, get_env_id, parse_env_id
from gymcore.envs.registration.store import registry
from gymcore.error import PluginError


def advice(namespace: str | None, name: str, version: int | None) -> str:
    """Name the id, and the arguments, for the task that was meant. Without one, return nothing."""
    for family in all_families():
        if not (family.suffixes and index.is_enabled(family.distribution)):
            continue
        if namespace is None or closest(namespace, [family.namespace or ""]):
            with suppress(PluginError):
                if meant := _split(family, name):
                    return _sentence(*_recipe(family, *meant, version))
    return ""


def _split(family: Family, name: str) -> tuple[str, str] | None:
    """Return the env and the ending that `name` is nearest to."""
    stems = {*family.envs, *(s.name for s in registry._related(family.namespace, name).values())}
    suffixes = {stem + suffix: suffix for stem in stems for suffix in ("", *family.suffixes)}
    if (nearest := closest(name, suffixes)) is None:
        return None
    suffix = suffixes[nearest]
    # A long ending makes any two names look alike, so the rest must be close by itself.
    stem = closest(name[: len(name) - len(suffix)], stems)
    return None if stem is None else (stem, suffix)


def _recipe(
    family: Family, stem: str, suffix: str, version: int | None
) -> tuple[str, dict[str, Any]]:
    wanted = family.suffixes.get(suffix, {}) | family.exceptions.get(stem + suffix, {})
    endings = [*(each for each in family.suffixes if suffix.endswith(each)), ""]
    namespaces = [None] * (stem in family.envs) + [family.namespace]
    # The version matters most, since it sets what no ending does, such as sticky actions.
    for number in (version, _latest_without_namespace(stem) if suffix else None):
        for ending, namespace in itertools.product(endings, namespaces):
            env_id = get_env_id(namespace, stem + ending, number)
            if number is not None and env_id in registry:
                given = family.suffixes.get(ending, {})
                return env_id, {key: wanted[key] for key in wanted if key not in given}
    versions = registry._versions(family.namespace, stem)
    return versions[-1].id if versions else get_env_id(family.namespace, stem, version), wanted


def _latest_without_namespace(name: str) -> int | None:
    listed = filter(ENV_ID_RE.fullmatch, resolvers.listed_ids())
    parts = (parse_env_id(each) for each in listed if each.startswith(name))
    return max((each[2] or 0 for each in parts if each[:2] == (None, name)), default=None)


def _sentence(env_id: str, arguments: dict[str, Any]) -> str:
    listed = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return f" Did you mean {env_id!r}{listed and f', with {listed}'}?"
