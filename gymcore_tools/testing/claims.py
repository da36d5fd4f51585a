"""The check of a distribution's entry points against what it registers."""

from typing import Any

from gymcore.discovery import index
from gymcore.discovery.index import Plugin
from gymcore.envs.registration import plugins
from gymcore.envs.registration.entry_points import load_env_creator
from gymcore.envs.registration.ids import parse_env_id
from gymcore_tools import health
from gymcore_tools.testing.subject import Fault


def check_claims(plugin: Plugin) -> None:
    """The plugin loads, each claim has something behind it, and each entry point imports."""
    state, reason = health.diagnose(plugin)
    if state != health.FINE:
        raise Fault(f"it is {state}: {reason}")
    for source in index.sources_of(plugin, index.NAMESPACES, index.ENVS):
        envs, wrappers, _ = plugins.load(source)
        used = {plugins.claim_for(*parse_env_id(name)[:2]) for name in (*envs, *wrappers)}
        for group, name, value in plugin.claims:
            is_own = value == source.value and group in (index.NAMESPACES, index.ENVS)
            if is_own and (group, name) not in used:
                raise Fault(f"it claims {name!r} in {group}, and registers nothing under that")
        targets: list[tuple[str, Any]] = [*wrappers.items()]
        targets += [(i, t) for i, s in envs.items() for t in (s.entry_point, s.vector_entry_point)]
        for name, target in targets:
            try:
                if target is not None:
                    load_env_creator(target)
            except Exception as cause:
                raise Fault(f"{name}'s entry point {target!r} fails: {cause!r}") from cause
