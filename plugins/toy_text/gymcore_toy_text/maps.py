"""FrozenLake's maps: reading typed ones, and drawing random ones."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from gymcore.error import InvalidType, InvalidValue
from gymcore.utils import seeding
from gymcore.utils.arguments import mismatch
from gymcore_toy_text import checks

_LETTERS = frozenset("SFHGsfhg")
_LARGEST_SIDE = 1000
# The search for a random map gives up after this many maps, or this many tiles if that is sooner.
_MOST_MAPS, _MOST_TILES = 50_000, 20_000_000


def read_map(desc: Any) -> np.ndarray:
    """Return a map as a 2-D array of letters. Case, spaces and blank rows do not matter."""
    lines = _text(desc, separators=("\n", "")).replace("\ufeff", "").splitlines()
    rows = [row for line in lines if (row := "".join(line.split()))]
    if not rows:
        raise InvalidValue(mismatch("desc", "at least one row of tiles", desc))
    for number, row in enumerate(rows, start=1):
        for column, letter in enumerate(row, start=1):
            if letter not in _LETTERS:
                name = f"desc, row {number}, column {column}"
                raise InvalidValue(mismatch(name, "S, F, H or G", letter))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for number, row in enumerate(rows, start=1):
        if len(row) != width:
            expected = f"{width} tiles, like the other rows"
            raise InvalidValue(mismatch(f"desc, row {number}", expected, row))
    letters = np.array([list(row.upper()) for row in rows], "S1")
    if b"S" not in letters:
        raise InvalidValue(mismatch(f"desc, rows 1 to {len(rows)}", "a start, S", rows))
    return letters


def _text(part: Any, separators: tuple[str, ...]) -> str:
    """Join a map, a row or a tile, with a separator for each level of lists that it may have."""
    if isinstance(part, np.ndarray):
        part = part.tolist()
    if isinstance(part, bytes):
        return part.decode(errors="replace")
    if isinstance(part, str):
        return part
    if not separators or not isinstance(part, Iterable) or isinstance(part, Mapping | Set):
        raise InvalidType(mismatch("desc", 'rows of letters, like ["SF", "HG"]', part))
    return separators[0].join(_text(each, separators[1:]) for each in part)


def is_valid(board: Sequence[Sequence[str]], max_size: int) -> bool:
    """Tell whether a goal can be reached from the top left of a square map of side `max_size`."""
    reached = {(0, 0)}
    queue = list(reached)
    for row, column in queue:
        for near in (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1):
            if near not in reached and min(near) >= 0 and max(near) < max_size:
                reached.add(near)
                letter = board[near[0]][near[1]]
                if letter == "G":
                    return True
                if letter != "H":
                    queue.append(near)
    return False


def generate_random_map(size: int = 8, p: float = 0.8, seed: int | None = None) -> list[str]:
    """Return the rows of a random square map, in which the goal can be reached.

    Args:
        size: The length of a side.
        p: The chance that a tile is frozen, and not a hole.
        seed: The seed, or None for a random one.

    Raises:
        InvalidValue: `p` is so low that a few seconds' worth of draws gives no such map.
    """
    size = checks.integer("size", size, 2, _LARGEST_SIDE)
    p = checks.probability("p", min(p, 1) if checks.is_number(p) else p)
    rng, _ = seeding.np_random(seed)
    attempts = min(_MOST_MAPS, _MOST_TILES // size**2)
    for _ in range(attempts if p else 0):
        drawn = np.where(rng.random(size * size) < p, b"F", b"H").tobytes().decode()
        tiles = f"S{drawn[1:-1]}G"
        board = [tiles[start : start + size] for start in range(0, len(tiles), size)]
        if is_valid(board, size):
            return board
    raise InvalidValue(
        f"p: {p} leaves too little ice to find a {size}x{size} map with a way to the goal. "
        "Raise p: most large maps are cut in two below about 0.6"
    )
