"""The distributions that a node must have, in the same versions as this process."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import gymcore
from gymcore.error import PluginError


def needed_for(spec: gymcore.EnvSpec, wrappers: Sequence[Any]) -> dict[str, str]:
    """Return the versions of gymcore and of the plugins that the env and its wrappers are from."""
    claims = {
        ("gymcore.namespaces", spec.namespace) if spec.namespace else ("gymcore.envs", spec.name)
    }
    packages = {_package_of(spec.entry_point), _package_of(spec.vector_entry_point)}
    for wrapper in (*spec.additional_wrappers, *wrappers):
        name = wrapper.name if isinstance(wrapper, gymcore.WrapperSpec) else wrapper
        if isinstance(name, str):
            claims.add(("gymcore.namespaces", name.rpartition("/")[0]))
        if not isinstance(wrapper, str):
            packages.add(_package_of(getattr(wrapper, "entry_point", wrapper)))
    # The bridge's hooks are in a package beside its own, with `_plugin` after the name.
    plugins = {
        plugin.name: plugin.version
        for plugin in gymcore.installed_plugins()
        if not plugin.disabled
        for group, name, value in plugin.claims
        if (group, name) in claims or _package_of(value).removesuffix("_plugin") in packages
    }
    return {"gymcore": metadata.version("gymcore"), **plugins}


def _package_of(target: Any) -> str:
    target = getattr(target, "func", target)  # of a functools.partial
    module = target if isinstance(target, str) else getattr(target, "__module__", None) or ""
    return module.partition(":")[0].partition(".")[0].strip()


def require_same(needed: Mapping[str, str], found: Mapping[str, str | None], node: str) -> None:
    """Raise unless `node` has each distribution in the version that is needed."""
    faults = [
        f"lacks {name} {version}"
        if found[name] is None
        else f"has {name} {found[name]}, not {version}"
        for name, version in needed.items()
        if found[name] != version
    ]
    if faults:
        raise PluginError(
            f"the node {node} {' and '.join(faults)}, which this process uses. Install the same "
            "on every node, or send it along in a runtime_env"
        )
