"""Batches that are another task than their id's single env, which only the stand-in builds."""

from gymcore.discovery import aliases, index
from gymcore.discovery.families import all_families
from gymcore.envs.registration.specs import EnvSpec


def names_another_task(spec: EnvSpec) -> bool:
    """Tell whether the spec's `vector_entry_point` is known to be such a batch."""
    name = spec.vector_entry_point
    if not isinstance(name, str) or name.startswith("gymcore"):
        return False
    return any(name in f.other_tasks and index.is_enabled(f.distribution) for f in all_families())


def is_expected() -> bool:
    """Tell whether the program was written for Gymnasium, where `make_vec` gives such a batch."""
    return aliases.stand_ins.get("gymnasium") == ("gymcore",)
