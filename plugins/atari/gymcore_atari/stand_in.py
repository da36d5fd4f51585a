"""What a program that was written for Gymnasium and ale-py needs under the stand-in."""

import importlib
import sys
from types import SimpleNamespace
from typing import Any

import gymcore
from gymcore.error import NeedsSingleEnvs, UnsupportedOverride
from gymcore.utils.overrides import find_override

_METHODS = (
    *("__init__", "seed_game", "load_game", "reset", "step", "render", "_get_obs", "_get_info"),
    *("get_action_meanings", "clone_state", "restore_state"),
)
_CACHED_METHODS = "get_keys_to_action", "map_action_idx"


def is_on() -> bool:
    """Tell whether `import gymnasium` gives gymcore."""
    return getattr(sys.modules.get("gymnasium"), "make_vec", None) is gymcore.make_vec


def make_batch(**arguments: Any) -> Any:
    """Build ale-py's own batch, which is a gymcore vector env only under the stand-in."""
    if not is_on():
        raise NeedsSingleEnvs("Atari games have no native batch")
    kind = importlib.import_module("ale_py.vector_env").AtariVectorEnv
    batch = kind.__new__(kind)
    # Its constructor would write its autoreset mode into the dict that all vector envs share.
    batch.metadata = dict(kind.metadata)
    batch.__init__(**arguments)
    return batch


def chosen_rom(game: str) -> Any:
    """Return what `ale_py.roms.get_rom_path`, which the program may have patched, says, or None."""
    roms = sys.modules.get("ale_py.roms")
    return roms.get_rom_path(game) if roms is not None and is_on() else None


def refuse_patched_original() -> None:
    """Raise if the program has patched ale-py's env, in whose place `make` builds ours."""
    module = sys.modules.get("ale_py.env")
    if module is None or not is_on():
        return
    original = module.AtariEnv
    methods = {name: getattr(original, name) for name in _METHODS}
    for name in _CACHED_METHODS:
        method = getattr(original, name)
        methods[name] = method.__wrapped__ if hasattr(method, "cache_info") else method
    found = find_override(SimpleNamespace(**methods), original, *methods)
    if found or original.__module__ != module.__name__:
        patched = f"AtariEnv.{found}" if original.__module__ == module.__name__ else "AtariEnv"
        raise UnsupportedOverride(
            f"patching ale_py.env.{patched} has no effect, as make() builds "
            "gymcore_atari.AtariEnv: patch that class, or register a subclass of either"
        )
