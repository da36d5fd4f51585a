"""Giving the keys of a batch's infos the order that they have on the sync backend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore_compiler.batch.objects.signature import FINAL_OBS

Path = tuple[Any, ...]


def _part_at(info: Any, path: Path) -> Any:
    for key in path:
        info = info.get(key) if isinstance(info, dict) else None
    return info


class InfoKeys:
    """The keys that a kernel's infos may have, and the order in which each env last gave them."""

    def __init__(self, count: int, paths: Mapping[Path, int]) -> None:
        self.places = np.zeros((count, len(paths)), np.int64)
        #: For the path of each dict, the column of `places` for each of its keys.
        self._dicts: dict[Path, dict[Any, int]] = {}
        for path, number in paths.items():
            self._dicts.setdefault(path[:-1], {})[path[-1]] = number
        #: Whether `add_info` treats one of them in a way of its own.
        self.are_special = any(
            key == FINAL_OBS or (*outer, f"_{key}") in paths for *outer, key in paths
        )

    def sort(self, infos: dict[str, Any], whole: Mapping[tuple[int, Path], Any]) -> None:
        """Put the keys into the order in which the envs, one after another, gave them.

        `whole` has the dicts that fitted no columns, each under its env's index and its path.
        """
        place_of = self.places.item
        for path, numbers in self._dicts.items():
            part = _part_at(infos, path) if path else infos
            if type(part) is not dict or len(part) <= 2 or len(part) % 2:  # keys may share a mask
                continue
            keys, ranks = list(part), []
            for index in range(0, len(keys), 2):
                first = 0 if (mask := part[keys[index + 1]])[0] else int(mask.argmax())
                if whole and (own := _find_whole(whole, first, path)) is not None:
                    ranks.append((first, list(own).index(keys[index]), index))
                else:
                    ranks.append((first, place_of(first, numbers[keys[index]]), index))
            if ranks != (ordered := sorted(ranks)):
                for key in (keys[index + k] for *_, index in ordered for k in (0, 1)):
                    part[key] = part.pop(key)

    def sort_one(self, info: dict[Any, Any], index: int, whole: Mapping[Any, Any]) -> None:
        """Put the keys of one env's info into the order in which it gave them."""
        places = self.places[index]
        for path, numbers in self._dicts.items():
            part = _part_at(info, path)
            if type(part) is dict and len(part) > 1 and _find_whole(whole, index, path) is None:
                for key in sorted(part, key={k: places[n] for k, n in numbers.items()}.__getitem__):
                    part[key] = part.pop(key)


def _find_whole(whole: Mapping[tuple[int, Path], Any], index: int, path: Path) -> Any:
    for depth in range(len(path) + 1):
        if (found := whole.get((index, path[:depth]))) is not None:
            return _part_at(found, path[depth:])
    return None
