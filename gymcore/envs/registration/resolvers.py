"""Asking the resolver plugins, which answer for ids that nobody claims."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from gymcore._internal.checks import require_type
from gymcore.discovery import index, loading
from gymcore.discovery.index import Source
from gymcore.envs.registration.specs import EnvSpec
from gymcore.error import PluginConflictError, PluginLoadError

#: What `gymcore.namespace` has set.
current_namespace: ContextVar[str | None] = ContextVar("current_namespace", default=None)


@contextmanager
def outside_namespace() -> Iterator[None]:
    """Keep the caller's `gymcore.namespace` block from reaching a package that is imported."""
    token = current_namespace.set(None)
    try:
        yield
    finally:
        current_namespace.reset(token)


@contextmanager
def outside_gymnasium_namespace() -> Iterator[None]:
    """Do the same for Gymnasium's block, which also stays in force if the package fails in one."""
    name = "gymnasium.envs.registration"
    outer = getattr(sys.modules.get(name), "__dict__", {}).get("current_namespace")
    if outer is not None:
        vars(sys.modules[name])["current_namespace"] = None
    try:
        yield
    finally:
        if "current_namespace" in (names := getattr(sys.modules.get(name), "__dict__", {})):
            names["current_namespace"] = outer


def _sources() -> list[Source]:
    return [each for each in index.sources(index.RESOLVERS) if not loading.is_running(each)]


def _call(source: Source, hook: str, kind: Any, expected: str, **arguments: Any) -> Any:
    """Return a hook's result. A `PluginLoadError` that it raises is about another package."""
    hooks = loading.hooks_of(source)
    with loading.reporting_load_errors(source), outside_namespace():
        try:
            result = loading.run_inside(source, lambda: getattr(hooks, hook)(**arguments))
        except PluginLoadError as failure:
            return failure
        require_type(f"{hook}()", result, (kind, type(None)), f"{expected} or None")
    return result


def ask(source: Source, env_id: str) -> EnvSpec | PluginLoadError | None:
    """Return one resolver's answer, or the failure of a package that it imported to find one."""
    answer: EnvSpec | None = _call(source, "gymcore_resolve", EnvSpec, "an EnvSpec", env_id=env_id)
    return answer


def resolve(env_id: str) -> tuple[EnvSpec | None, list[PluginLoadError]]:
    """Ask every resolver for an id. Return the answer, and the failures on the way."""
    answers, failures = {}, []
    for source in _sources():
        try:
            answer = ask(source, env_id)
        except PluginLoadError as failure:
            answer = failure
        if isinstance(answer, PluginLoadError):
            failures.append(answer)
        elif answer is not None:
            answers[str(source.plugin)] = answer
    if len(answers) > 1:
        raise PluginConflictError(
            f"{' and '.join(answers)} each resolve {env_id!r}. Uninstall one, or name it in "
            f"{index.DISABLE_VARIABLE}"
        )
    return next(iter(answers.values()), None), failures


def _results(hook: str, kind: type, expected: str, failures: list[PluginLoadError]) -> Any:
    for source in _sources():
        try:
            result = _call(source, hook, kind, expected)
        except PluginLoadError as failure:
            result = failure
        if isinstance(result, PluginLoadError):
            failures.append(result)
        elif result is not None:
            yield result


def listed_ids(failures: list[PluginLoadError] | None = None) -> dict[str, str]:
    """Return the ids that resolvers answer for as things stand, each with its env's module."""
    found = _results("gymcore_list_ids", Mapping, "a dict", [] if failures is None else failures)
    return {env_id: module for ids in found for env_id, module in ids.items()}


def import_packages() -> list[PluginLoadError]:
    """Have each resolver import the packages whose ids it can list, and return the failures."""
    failures: list[PluginLoadError] = []
    for reported in _results("gymcore_import_packages", list, "a list", failures):
        failures += reported
    return failures
