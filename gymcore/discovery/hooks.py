"""The hooks that a plugin module may implement, each marked with `@gymcore.hookimpl`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from gymcore.envs.registration import EnvSpec
    from gymcore.error import PluginLoadError

#: The decorator that marks a plugin's hook, such as `gymcore_envs`.
hookimpl = pluggy.HookimplMarker("gymcore")
_hookspec = pluggy.HookspecMarker("gymcore")


@_hookspec(firstresult=True)
def gymcore_envs() -> Iterable[EnvSpec] | None:
    """Return the specs of the plugin's envs. String entry points keep their modules unloaded."""


@_hookspec(firstresult=True)
def gymcore_wrappers() -> Mapping[str, str | Callable[..., Any]] | None:
    """Map each `"namespace/Name"` to a wrapper class, or to its `"module:attribute"`."""


@_hookspec(firstresult=True)
def gymcore_resolve(env_id: str) -> EnvSpec | None:
    """Return a spec for an id that nobody claims, or None. For `gymcore.resolvers` plugins.

    If a package that may have the id fails to import, raise a `PluginLoadError` that names it.
    """


@_hookspec(firstresult=True)
def gymcore_list_ids() -> Mapping[str, str] | None:
    """Map the ids that a resolver can answer for, importing nothing, to their envs' modules.

    Lists of envs show each id under the distribution that has that module.
    """


@_hookspec(firstresult=True)
def gymcore_import_packages() -> list[PluginLoadError] | None:
    """Import the packages that a resolver would import on demand, because all envs are wanted.

    Return an error for each that fails.
    """


@_hookspec(firstresult=True)
def gymcore_convert(value: object, expected: type) -> Any:
    """Return another library's object as gymcore's, or None. For `gymcore.converters` plugins.

    It is asked only about a `value` that would be refused. `expected` is the class that is
    needed, such as `Env` or `Space`. If it is `Callable`, then `value` wraps an env but cannot take
    gymcore's, and the result is a function that can.
    """


@_hookspec(firstresult=True)
def gymcore_repr_html(value: object) -> str | None:
    """Return what a notebook shows for an env or the registry, or None. For `gymcore.displays`."""
