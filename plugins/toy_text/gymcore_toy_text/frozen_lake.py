"""FrozenLake-v1 and FrozenLake8x8-v1."""

import contextlib
import gc
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.error import InvalidValue
from gymcore.utils.arguments import mismatch
from gymcore.utils.overrides import refuse_assignments, refuse_overrides
from gymcore_toy_text import checks, grid
from gymcore_toy_text.base import TABLE_HOOKS, BuiltIntoP, TableEnv
from gymcore_toy_text.drawing import text
from gymcore_toy_text.maps import generate_random_map as generate_random_map
from gymcore_toy_text.maps import is_valid as is_valid
from gymcore_toy_text.maps import read_map
from gymcore_toy_text.tables import Outcome, Table
from gymcore_toy_text.utils import _categorical_sample

categorical_sample = _categorical_sample

LEFT, DOWN, RIGHT, UP = range(4)
_OFFSETS = {LEFT: (0, -1), DOWN: (1, 0), RIGHT: (0, 1), UP: (-1, 0)}

#: The maps that `map_name` chooses from: Start, Frozen, Hole and Goal.
MAPS = {
    "4x4": ["SFFF", "FHFH", "FFFH", "HFFG"],
    "8x8": [
        *("SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF"),
        *("FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"),
    ],
}

refuse_assignments(__name__, "LEFT", "DOWN", "RIGHT", "UP", advice="edit the env's P")
refuse_assignments(__name__, "is_valid", advice="draw maps until one suits, and pass it as desc")


class FrozenLakeEnv(TableEnv):
    """Walk over ice to the goal. The goal and the holes both end the episode.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        desc: The map, as rows of the letters S (start), F (frozen), H (hole) and G (goal).
        map_name: The key in `MAPS` of the map to use without `desc`, or None for a random map.
        is_slippery: Whether a step can go to either side.
        success_rate: The chance that a step on slippery ice goes as meant.
        reward_schedule: The rewards for arriving at the goal, in a hole and on ice.

    Raises:
        InvalidValue: The map is ragged, has an unknown letter or has no start.
    """

    _keys = ("left", "down", "right", "up")
    is_slippery, success_rate, reward_schedule = BuiltIntoP(), BuiltIntoP(), BuiltIntoP()
    unused_hooks = TABLE_HOOKS

    def __init__(
        self,
        render_mode: str | None = None,
        desc: Any = None,
        map_name: str | None = "4x4",
        is_slippery: bool = True,
        success_rate: float = 1.0 / 3.0,
        reward_schedule: Sequence[float] = (1, 0, 0),
    ) -> None:
        self.desc = read_map(_named_map(map_name) if desc is None else desc)
        self.nrow, self.ncol = self.desc.shape
        self._is_slippery = checks.flag("is_slippery", is_slippery)
        self._success_rate = checks.probability("success_rate", success_rate)
        self._reward_schedule = _read_rewards(reward_schedule)
        self.reward_range = min(self._reward_schedule), max(self._reward_schedule)
        self.window_size = 64 * min(self.ncol, 8), 64 * min(self.nrow, 8)
        self.cell_size = self.window_size[0] // self.ncol, self.window_size[1] // self.nrow
        with _without_garbage_collection():
            table = self._tabulate()
        super().__init__(render_mode, table, self.desc == b"S")

    def _tabulate(self) -> Table:
        tiles = self.desc.tobytes().decode()
        rewards = dict(zip("GHFS", (*self._reward_schedule, self._reward_schedule[2]), strict=True))
        slip = (1.0 - self._success_rate) / 2.0
        # Each outcome is built once, as a batch builds several envs and a lake may be large.
        meant, slipped = (
            [(chance, square, rewards[tile], tile in "GH") for square, tile in enumerate(tiles)]
            for chance in (self._success_rate if self._is_slippery else 1.0, slip)
        )
        ways = list(map(grid.with_slips, _OFFSETS))

        def outcomes(square: int, to: list[int]) -> dict[int, list[Outcome]]:
            if tiles[square] in "GH":
                return {action: [(1.0, square, 0, True)] for action in _OFFSETS}
            if not self._is_slippery:
                return {action: [meant[to[action]]] for action in _OFFSETS}
            return {
                action: [slipped[to[left]], meant[to[action]], slipped[to[right]]]
                for left, action, right in ways
            }

        moves = grid.neighbours(_OFFSETS.values(), self.desc.shape)
        return {square: outcomes(square, to) for square, to in enumerate(moves)}

    def _sample_index(self, chances: Any) -> int:
        return categorical_sample(chances, self.np_random)

    def _render_text(self) -> str:
        return text.lake(text.rows_of(self.desc), self.full_state[0], self.lastaction)

    def _picture(self) -> RenderFrame:
        from gymcore_toy_text.drawing.frozen_lake import draw

        refuse_overrides(self, FrozenLakeEnv, "_center_small_rect", advice="override _render_gui()")
        gaze = _OFFSETS.get(self.lastaction, (0, 0))
        return draw(text.rows_of(self.desc), self.full_state[0], gaze, self.window_size)


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    # A large table is many new lists. They set off collections that take 3/4 of the time.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _named_map(name: Any) -> list[str]:
    if name is None:
        return generate_random_map()
    if not (isinstance(name, str) and name in MAPS):
        expected = f"one of {[*MAPS, None]} (a map of your own goes in desc)"
        raise InvalidValue(mismatch("map_name", expected, name))
    return MAPS[name]


def _read_rewards(schedule: Any) -> tuple[float, ...]:
    rewards = schedule.tolist() if isinstance(schedule, np.ndarray) else schedule
    is_triple = isinstance(rewards, list | tuple) and len(rewards) == 3
    if not (is_triple and all(map(checks.is_number, rewards))):
        expected = "three numbers, for the goal, a hole and ice"
        raise InvalidValue(mismatch("reward_schedule", expected, schedule))
    return tuple(rewards)
