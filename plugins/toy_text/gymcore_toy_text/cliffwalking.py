"""CliffWalking-v0, CliffWalking-v1 and CliffWalkingSlippery-v1."""

from typing import Any

import numpy as np

from gymcore.core import RenderFrame
from gymcore.utils.overrides import refuse_assignments
from gymcore_toy_text import checks, grid
from gymcore_toy_text.base import TABLE_HOOKS, BuiltIntoP, TableEnv
from gymcore_toy_text.drawing import text
from gymcore_toy_text.tables import Outcome
from gymcore_toy_text.utils import _categorical_sample

categorical_sample = _categorical_sample

UP, RIGHT, DOWN, LEFT = range(4)
#: Each action's change of row and column.
POSITION_MAPPING = {UP: [-1, 0], RIGHT: [0, 1], DOWN: [1, 0], LEFT: [0, -1]}

refuse_assignments(__name__, "UP", "RIGHT", "DOWN", "LEFT", advice="change POSITION_MAPPING")
refuse_assignments(
    __name__,
    *("ART_CELL_SIZE", "LETTER_OFFSET", "FLAG_OFFSET", "AGENT_OFFSET"),
    advice="the picture has no sprites, so override _render_gui()",
)


class CliffWalkingEnv(TableEnv):
    """Walk along a cliff to the far corner, after Sutton and Barto's Example 6.6.

    A step costs 1. A fall costs 100 and leads back to the start, in the same episode.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        is_slippery: Whether a step is as likely to go to either side as ahead.
    """

    _keys = ("up", "right", "down", "left")
    is_slippery = BuiltIntoP()
    unused_hooks = TABLE_HOOKS
    shape = 4, 12
    start_state_index = 36
    cell_size = 64, 64

    def __init__(self, render_mode: str | None = None, is_slippery: bool = False) -> None:
        self._is_slippery = checks.flag("is_slippery", is_slippery)
        self._cliff = np.zeros(self.shape, bool)
        self._cliff[-1, 1:-1] = True
        self.window_size = self.shape[1] * self.cell_size[0], self.shape[0] * self.cell_size[1]
        self.nS, self.nA = self._cliff.size, len(self._keys)
        table = {
            square: {move: self._calculate_transition_prob(cell, move) for move in range(self.nA)}
            for square, cell in enumerate(np.ndindex(self.shape))
        }
        super().__init__(render_mode, table, np.arange(self.nS) == self.start_state_index)

    # These two have Gymnasium's names and arguments, since subclasses override them.
    def _limit_coordinates(self, coord: Any) -> Any:
        """Move a row and a column that are off the grid to its edge, in place."""
        coord[:] = [min(max(at, 0), size - 1) for at, size in zip(coord, self.shape, strict=True)]
        return coord

    def _calculate_transition_prob(self, current: Any, move: int) -> list[Outcome]:
        """Return the outcomes of an action at a row and a column."""
        ways = grid.with_slips(move) if self.is_slippery else (move,)
        cells = (self._limit_coordinates(np.add(current, POSITION_MAPPING[way])) for way in ways)
        targets = (int(row) * self.shape[1] + int(column) for row, column in cells)
        chance, goal = 1 / len(ways), self.shape[0] * self.shape[1] - 1
        return [
            (chance, self.start_state_index, -100, False)
            if self._cliff[divmod(target, self.shape[1])]
            else (chance, target, -1, target == goal)
            for target in targets
        ]

    def _sample_index(self, chances: Any) -> int:
        return categorical_sample(chances, self.np_random)

    def _rows(self) -> Any:
        letters = np.where(self._cliff, b"C", b"o")
        letters[-1, -1] = b"T"
        return text.rows_of(letters)

    def _render_text(self) -> str:
        return text.cliff(self._rows(), self.full_state[0])

    def _picture(self) -> RenderFrame:
        from gymcore_toy_text.drawing.cliffwalking import draw

        square, gaze = self.full_state[0], POSITION_MAPPING.get(self.lastaction, [0, 0])
        return draw(self._rows(), self.start_state_index, square, gaze, self.window_size)


class CliffWalkingV0Env(CliffWalkingEnv):
    """CliffWalking as in Gymnasium 0.29: the same task in a smaller picture."""

    cell_size = 60, 60
