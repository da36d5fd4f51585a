"""The hooks that answer for PettingZoo's ids, as in `pettingzoo/classic.tictactoe-v3`.

Every unknown id is put to them, so they import PettingZoo only for an id of its own, or a list.
"""

import importlib
import importlib.util
import sys
from typing import Any

import gymcore
from gymcore.discovery import is_disabled
from gymcore.error import PluginLoadError

_PREFIX = "pettingzoo/"


def _import_pettingzoo() -> None:
    try:
        importlib.import_module("pettingzoo.env_registry")
    except Exception as cause:
        raise PluginLoadError(
            f"PettingZoo's ids need PettingZoo 1.28 or later, which failed to load: {cause!r}. In "
            'a gymcore checkout, run: pip install . ./plugins/gymnasium "./plugins/multiagent'
            '[pettingzoo]"'
        ) from cause


def _registered() -> dict[str, dict[str, Any]]:
    """Return PettingZoo's specs under gymcore's ids, for each API that an env has."""
    found: dict[str, dict[str, Any]] = {}
    library = None if is_disabled("pettingzoo") else sys.modules.get("pettingzoo")
    for api in ("aec", "parallel"):
        for their_id, spec in getattr(library, f"{api}_registry", {}).items():
            found.setdefault(_PREFIX + their_id.replace("/", "."), {})[api] = spec
    return found


@gymcore.hookimpl
def gymcore_resolve(env_id: str) -> gymcore.EnvSpec | None:
    """Return the spec of an env in PettingZoo's registry."""
    if not env_id.startswith(_PREFIX) or is_disabled("pettingzoo"):
        return None
    _import_pettingzoo()
    if (specs := _registered().get(env_id)) is None:
        return None
    # The spec says how to build the env, since a worker may not have imported what registers it.
    creators = {}
    for api, spec in specs.items():
        limit = {} if spec.max_cycles in (None, -1) else {"max_cycles": spec.max_cycles}
        creators[api] = {"entry_point": spec.entry_point, "kwargs": limit | spec.kwargs}
    entry_point = "gymcore_multiagent.bridge:make_registered"
    return gymcore.EnvSpec(env_id, entry_point, kwargs={"creators": creators})


@gymcore.hookimpl
def gymcore_list_ids() -> dict[str, str]:
    """List PettingZoo's registry, with the module of each env."""
    creators = {key: next(iter(specs.values())).entry_point for key, specs in _registered().items()}
    return {
        key: each.partition(":")[0] if isinstance(each, str) else getattr(each, "__module__", "")
        for key, each in creators.items()
    }


@gymcore.hookimpl
def gymcore_import_packages() -> list[PluginLoadError]:
    """Import PettingZoo, if it is installed."""
    if not is_disabled("pettingzoo") and importlib.util.find_spec("pettingzoo"):
        _import_pettingzoo()
    return []
