"""Which of the ids in Gymnasium's registry gymcore answers for, and with what."""

import contextlib
import dataclasses
import functools
import importlib
import importlib.util
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import gymcore
from gymcore.discovery.reserved import is_reserved
from gymcore.envs.registration import ENV_ID_RE, find_highest_version, parse_env_id
from gymcore.error import PluginLoadError
from gymcore_gymnasium_plugin import packages
from gymcore_gymnasium_plugin.packages import is_stand_in as is_stand_in
from gymcore_gymnasium_plugin.packages import their_registry

#: The namespaces in which each library has the other's own envs.
THEIRS, OURS = "gymnasium/", "gymcore/"
_THEIR_JAX_NAMESPACES = ("phys2d", "tabular")
_is_hidden = ContextVar("are_their_ids_hidden", default=False)
#: For each id, its latest conversion and the copy of that which was handed out.
_answers: dict[str, tuple[gymcore.EnvSpec, gymcore.EnvSpec]] = {}


def spellings(name: str) -> list[str]:
    """Return the ids that follow a namespace as `name`, where a dot stands for a second slash."""
    return list(dict.fromkeys([name, name.replace(".", "/", 1)]))


def resolve(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of a third party's env, or of any that is asked for by its namespace."""
    if env_id.startswith(OURS):
        names = spellings(env_id.removeprefix(OURS)) if is_stand_in() else []
        own = next(filter(None, map(gymcore.registry.get, names)), None)
        return own and _same_as_before(dataclasses.replace(own, id=env_id))
    if env_id.startswith(THEIRS):
        theirs = _find_by_name(env_id.removeprefix(THEIRS))
    else:
        theirs = None if _is_ours(env_id) else _find(env_id)
        theirs = None if theirs is None or _is_published(theirs) else theirs
    if theirs is None:
        return None
    from gymcore_gymnasium.specs import spec_from_gymnasium  # which imports Gymnasium

    # The checker warns of vector rewards, and a spec does not tell which envs have those.
    ours = dataclasses.replace(spec_from_gymnasium(theirs), id=env_id, disable_env_checker=True)
    return _same_as_before(ours)


def _same_as_before(spec: gymcore.EnvSpec) -> gymcore.EnvSpec:
    """Answer with one object until the original changes, so that a user's edits to it last."""
    if spec.id not in _answers or _answers[spec.id][0] != spec:
        _answers[spec.id] = spec, dataclasses.replace(spec)
    return _answers[spec.id][1]


def _find_by_name(name: str) -> Any:
    """Return Gymnasium's spec for what follows the namespace `gymnasium`."""
    importlib.import_module("gymnasium")
    names = list(filter(ENV_ID_RE.fullmatch, spellings(name)))
    if registered := next(filter(None, map(their_registry().get, names)), None):
        return registered
    # Of the envs that gymcore has too, Gymnasium itself lacks only the Atari games.
    if any(map(_is_ours, names)) and not is_stand_in() and importlib.util.find_spec("ale_py"):
        importlib.import_module("ale_py")
    return next(filter(None, map(_find, reversed(names))), None)  # a namespace names its package


def _find(env_id: str) -> Any:
    """Return Gymnasium's spec, after importing the package that should have it."""
    if env_id in their_registry():
        return their_registry()[env_id]
    failures = []
    for package in packages.candidates(env_id):
        try:
            package.load()
        except PluginLoadError as failure:
            failures.append(failure)
        # Under the stand-in it has registered with gymcore, which looks there next.
        if env_id in (gymcore.registry if is_stand_in() else their_registry()):
            return their_registry().get(env_id)
        if _lacks_only_a_version(env_id):
            return None  # gymcore asks for the latest next
    if failures:
        raise failures[0]
    return None


def _lacks_only_a_version(env_id: str) -> bool:
    namespace, name, version = parse_env_id(env_id)
    if version is not None:
        return False
    if is_stand_in():
        return find_highest_version(namespace, name) is not None
    return any((s.namespace, s.name) == (namespace, name) for s in their_registry().values())


def _is_ours(env_id: str) -> bool:
    """Tell whether a user who asks for this id means an env that is gymcore's to give or not."""
    namespace, name, _ = parse_env_id(env_id)
    return is_reserved(namespace, name) or namespace in _THEIR_JAX_NAMESPACES


def _is_published(spec: Any) -> bool:
    return _module_of(spec).startswith("gymcore_gymnasium.")


def _module_of(spec: Any) -> str:
    creator = spec.entry_point or spec.vector_entry_point
    if isinstance(creator, str):
        return creator.partition(":")[0]
    creator = creator.func if isinstance(creator, functools.partial) else creator
    return getattr(creator, "__module__", None) or ""


def listed() -> dict[str, str]:
    """Map the ids that `resolve` answers for at present to the modules of their envs."""
    found = {}
    for env_id, spec in {} if _is_hidden.get() else [*their_registry().items()]:
        with contextlib.suppress(ValueError):  # an id that gymcore cannot spell
            if not (_is_ours(env_id) or _is_published(spec)):
                module = _module_of(spec)
                # Gymnasium's own class under a new id is the program's doing.
                found[env_id] = "__main__" if module.startswith("gymnasium.") else module
    return found


def import_all() -> list[PluginLoadError]:
    """Import every installed package of envs, and return the failures."""
    failures = []
    for package in [] if _is_hidden.get() else packages.installed():
        try:
            package.load()
        except PluginLoadError as failure:
            failures.append(failure)
    return failures


@contextlib.contextmanager
def hidden() -> Iterator[None]:
    """Leave Gymnasium's packages out of gymcore's lists, while those are copied to Gymnasium."""
    token = _is_hidden.set(True)
    try:
        yield
    finally:
        _is_hidden.reset(token)
