"""`"module:attribute"` strings, and the entry points through which old packages register envs."""

import functools
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import gymcore
from gymcore import logger
from gymcore.discovery import is_disabled
from gymcore.envs import registration
from gymcore.stand_in import preserve_specs

_called: set[EntryPoint] = set()


def translate(name: Any) -> Any:
    """Turn a path into the envs or wrappers of Gym or Gymnasium into the same path here."""
    if not isinstance(name, str):
        return name
    name = re.sub(r"^gym(nasium)?\.envs\.", "gymcore.envs.", name)
    name = re.sub(r"^gym\.wrappers:", "gymcore_legacy.gym26.wrappers:", name)
    return re.sub(r"^gym(nasium)?\.wrappers\b", "gymcore_legacy.wrappers", name)


def load_env_creator(name: str | Callable[..., Any]) -> Callable[..., Any]:
    """Import and return what `"module:attribute"` names."""
    return registration.load_env_creator(translate(name))


def load_plugin_envs(entry_point: str = "gymnasium.envs") -> None:
    """Call each installed function in this group of entry points. One that fails gives a warning.

    Its envs go into the namespace that the entry is named after, unless that is `__root__`.
    """
    for entry in _enabled(entry_point):
        _call(entry)


def load_remaining_plugin_envs(group: str) -> None:
    """Call those functions of the group that are yet to be called. No registered id is replaced."""
    for entry in _enabled_at_first_use(group):
        # A package that looks at the registry while it is imported has no function yet.
        spec = getattr(sys.modules.get(entry.module), "__spec__", None)
        if entry not in _called and not getattr(spec, "_initializing", False):
            with preserve_specs():
                _call(entry)


def _enabled(group: str) -> list[EntryPoint]:
    return [e for e in entry_points(group=group) if not (e.dist and is_disabled(e.dist.name or ""))]


_enabled_at_first_use = functools.cache(_enabled)


def _call(entry: EntryPoint) -> None:
    _called.add(entry)
    is_root = entry.name in ("__root__", "__internal__")
    try:
        with nullcontext() if is_root else gymcore.namespace(entry.name):
            entry.load()()
    except (Exception, SystemExit) as error:
        logger.warn(f"{entry.value} could not register its envs: {error!r}")
