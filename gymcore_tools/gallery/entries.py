"""Which envs a gallery shows: the versions of one env share an entry."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gymcore.discovery.families import all_families, without_suffix
from gymcore.envs.registration import EnvSpec


class Entry(NamedTuple):
    """The latest version of an env, and the ids of its other versions."""

    id: str
    other_ids: tuple[str, ...]


def entries_of(distribution: str, specs: Iterable[EnvSpec]) -> list[Entry]:
    """Return the entries for one distribution's specs, in alphabetical order."""
    family = next((each for each in all_families() if each.distribution == distribution), None)
    versions: dict[tuple[str | None, str], list[EnvSpec]] = defaultdict(list)
    for spec in specs:
        if family is not None and family.suffixes:  # PongNoFrameskip-v4 is ALE/Pong-v5's too
            versions[None, without_suffix(spec.name)].append(spec)
        else:
            versions[spec.namespace, spec.name].append(spec)
    entries = []
    for same in versions.values():
        latest, *others = sorted(same, key=lambda spec: (-(spec.version or 0), spec.id))
        entries.append(Entry(latest.id, tuple(spec.id for spec in others)))
    return sorted(entries, key=lambda entry: (entry.id.casefold(), entry.id))
