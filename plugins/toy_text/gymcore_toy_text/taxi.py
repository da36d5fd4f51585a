"""Taxi-v3 and Taxi-v4."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.core import RenderFrame, StepResult
from gymcore.error import InvalidType
from gymcore.utils.overrides import refuse_assignments, refuse_overrides
from gymcore_toy_text import checks, grid
from gymcore_toy_text.base import TABLE_HOOKS, BuiltIntoP, TableEnv, entry
from gymcore_toy_text.drawing import text
from gymcore_toy_text.rules import table
from gymcore_toy_text.rules import taxi as rules
from gymcore_toy_text.rules.taxi import (
    ABOARD,
    DROPOFF,
    EAST,
    NORTH,
    PICKUP,
    SIDE,
    SOUTH,
    STANDS,
    WEST,
)
from gymcore_toy_text.utils import _categorical_sample

categorical_sample = _categorical_sample

#: The town. The taxi can cross a colon, but not a bar.
MAP = [
    "+---------+",
    "|R: | : :G|",
    "| : | : : |",
    "| : : : : |",
    "| | : | : |",
    "|Y| : |B: |",
    "+---------+",
]
WINDOW_SIZE = 536, 456

refuse_assignments(__name__, "WINDOW_SIZE", advice="set the env's window_size")
refuse_assignments(
    __name__,
    *("CANVAS_COLOR", "BACKGROUND_POS", "HOUSE_POS", "GRID_ORIGIN", "CELL_SIZE"),
    *("PASSENGER_OFFSET", "TAXI_H_OFFSET", "TAXI_V_OFFSET"),
    advice="the picture has no sprites, so override _render_gui()",
)

_OFFSETS = {SOUTH: (1, 0), NORTH: (-1, 0), EAST: (0, 1), WEST: (0, -1)}
# The driver's left and right.
_SKIDS = {SOUTH: (EAST, WEST), NORTH: (WEST, EAST), EAST: (NORTH, SOUTH), WEST: (SOUTH, NORTH)}
_ACTIONS = range(6)
_STAND_CELLS = (0, 0), (0, 4), (4, 0), (4, 3)
_HOOKS = "action_mask", "decode", "encode"
_STEP, _MISTAKE, _FARE = -1, -10, 20


class TaxiEnv(TableEnv):
    """Fetch a passenger from one of four stands, and drive them to another.

    A step costs 1, a pickup or drop-off in the wrong place costs 10, and a delivery earns 20.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        is_rainy: Whether a move can go to either side.
        fickle_passenger: Whether the passenger can name a new destination once under way.
        rainy_probability: The chance that a move in the rain goes as meant.
        fickle_probability: The chance that a fickle passenger changes the destination.
    """

    _keys = ("down", "up", "right", "left", "p", "d")
    dynamics = rules.DYNAMICS
    lane_methods = (*TableEnv.lane_methods, "encode", "decode", "action_mask")
    is_rainy, rainy_probability = BuiltIntoP(), BuiltIntoP()
    fickle_step, taxi_orientation = entry(3), entry(4)
    unused_hooks = {
        "step": (*TABLE_HOOKS["step"], *_HOOKS),
        "reset": (*TABLE_HOOKS["reset"], *_HOOKS, "fickle_step", "taxi_orientation"),
    }
    snapshot_skips = ("_masked_town",)
    # The map and the stands that `masks` was worked out from.
    _masked_town = "".join(MAP).encode(), list(_STAND_CELLS)
    max_row = max_col = SIDE - 1
    window_size = WINDOW_SIZE

    def __init__(
        self,
        render_mode: str | None = None,
        is_rainy: bool = False,
        fickle_passenger: bool = False,
        rainy_probability: float = 0.8,
        fickle_probability: float = 0.3,
    ) -> None:
        self._is_rainy = checks.flag("is_rainy", is_rainy)
        self._rainy_probability = checks.probability("rainy_probability", rainy_probability)
        self.desc = np.array([list(row) for row in MAP], "S1")
        self.locs = list(_STAND_CELLS)
        self.locs_colors = [(255, 0, 0), (0, 255, 0), (255, 255, 0), (0, 0, 255)]
        states, starts = range(rules.STATES), np.zeros(rules.STATES)
        situations = list(map(rules.decode, states))
        numbers = [self.encode(*situation) for situation in situations]
        for state, (_, _, passenger, destination) in zip(numbers, situations, strict=True):
            starts[state] += passenger not in (ABOARD, destination)
        super().__init__(
            render_mode,
            {state: {action: [] for action in _ACTIONS} for state in states},
            starts,
            fickle_passenger=fickle_passenger,
            fickle_probability=checks.probability("fickle_probability", fickle_probability),
        )
        build = self._build_rainy_transitions if self._is_rainy else self._build_dry_transitions
        for situation, action in itertools.product(situations, _ACTIONS):
            build(*situation, action)
        self.masks = np.array([self.action_mask(state) for state in states])
        if self.changed_attribute():
            self._masked_town = np.asarray(self.desc).tobytes(), list(self.locs)

    def changed_attribute(self) -> str | None:
        """Name `desc` or `locs`, if it has changed since the action masks were worked out."""
        letters, stands = self._masked_town
        try:
            return (
                "desc"
                if self.desc.tobytes() != letters
                else "locs"
                if self.locs != stands
                else None
            )
        except (AttributeError, ValueError):
            return "locs" if isinstance(self.desc, np.ndarray) else "desc"

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[int, dict[str, Any]]:
        """Draw a state, and ask `action_mask` for its mask."""
        state = self._draw_start()
        is_fickle = rules.draw_temper(self.parameters, self.np_random)
        self.full_state = state, table.NO_ACTION, 1.0, is_fickle, SOUTH
        return self._get_obs(), {"prob": 1.0, "action_mask": self.action_mask(state)}

    def step_with_hooks(self, action: int) -> StepResult[int]:
        """Take a step that goes by `decode`, `encode` and `action_mask`."""
        chance, state, reward, terminated = self._draw_outcome(action)
        before, _, _, is_fickle, heading = self.full_state
        old, new = tuple(self.decode(before)), tuple(self.decode(state))
        if is_fickle and self.parameters.fickle_passenger and rules.is_riding(old, new):
            destination = rules.draw_other(old[3], len(self.locs), self.np_random)
            state, is_fickle = self.encode(new[0], new[1], new[2], destination), False
        self.full_state = state, action, chance, is_fickle, action if action < PICKUP else heading
        info = {"prob": chance, "action_mask": self.action_mask(state)}
        return self._get_obs(), reward, terminated, False, info

    def _sample_index(self, chances: Any) -> int:
        return categorical_sample(chances, self.np_random)

    def encode(self, taxi_row: int, taxi_col: int, pass_loc: int, dest_idx: int) -> int:
        """Return the state in which the taxi, the passenger and the destination are as given.

        Args:
            taxi_row: The taxi's row, from 0 to 4.
            taxi_col: Its column, from 0 to 4.
            pass_loc: The passenger's stand, from 0 to 3, or 4 for in the taxi.
            dest_idx: The destination's stand, from 0 to 3.
        """
        return rules.encode(
            _checked("taxi_row", taxi_row, SIDE),
            _checked("taxi_col", taxi_col, SIDE),
            _checked("pass_loc", pass_loc, STANDS + 1),
            _checked("dest_idx", dest_idx, STANDS),
        )

    def decode(self, i: int) -> tuple[int, int, int, int]:
        """Return the taxi's row and column, the passenger's location, and the destination.

        Args:
            i: The state, which is also the observation.
        """
        return rules.decode(checks.integer("state", i, 0, rules.STATES - 1))

    def action_mask(self, state: int) -> NDArray[np.int8]:
        """Return 1 for each action that would change `state`, and 0 for the others.

        Args:
            state: The state, which is also the observation.
        """
        row, column, passenger, _ = self.decode(state)
        cell = row, column
        moves = [self._ahead(*cell, way, SIDE - 1, SIDE - 1) != cell for way in _OFFSETS.values()]
        is_waiting_here = passenger != ABOARD and self.locs[passenger] == cell
        return np.array(
            [*moves, is_waiting_here, passenger == ABOARD and cell in self.locs], np.int8
        )

    def _ahead(
        self, row: int, column: int, offset: grid.Offset, last_row: int, last_column: int
    ) -> tuple[int, int]:
        """Return the row and the column that a move leads to, on a dry road."""
        if offset[1] and self.desc[row + 1, 2 * column + 1 + offset[1]] != b":":
            return row, column
        return min(max(row + offset[0], 0), last_row), min(max(column + offset[1], 0), last_column)

    # From here to `_build_rainy_transitions`, names and arguments are Gymnasium's, since
    # subclasses override them. They run once, to fill `P`.
    @functools.cached_property
    def _rainy_lateral_probability(self) -> float:
        return (1.0 - self._rainy_probability) / 2.0

    def _calc_new_position(self, row: int, col: int, movement: grid.Offset) -> tuple[int, int]:
        """Return where a skid leads."""
        return self._ahead(row, col, movement, self.max_row, self.max_col)

    def _pickup(self, taxi_loc: Any, pass_idx: int, reward: float) -> tuple[int, float]:
        """Return the passenger's location and the reward."""
        is_waiting_here = pass_idx != ABOARD and self.locs[pass_idx] == taxi_loc
        return (ABOARD, reward) if is_waiting_here else (pass_idx, _MISTAKE)

    def _dropoff(
        self, taxi_loc: Any, pass_idx: int, dest_idx: int, default_reward: float
    ) -> tuple[int, float, bool]:
        """Return the passenger's location, the reward, and whether they have arrived."""
        if pass_idx != ABOARD or taxi_loc not in self.locs:
            return pass_idx, _MISTAKE, False
        stand = self.locs.index(taxi_loc)
        return stand, _FARE if stand == dest_idx else default_reward, stand == dest_idx

    def _build_dry_transitions(
        self, row: int, col: int, pass_idx: int, dest_idx: int, action: int
    ) -> None:
        self._add_outcomes((row, col, pass_idx, dest_idx), action, may_skid=False)

    def _build_rainy_transitions(
        self, row: int, col: int, pass_idx: int, dest_idx: int, action: int
    ) -> None:
        self._add_outcomes((row, col, pass_idx, dest_idx), action, may_skid=True)

    def _add_outcomes(
        self, situation: tuple[int, int, int, int], action: int, *, may_skid: bool
    ) -> None:
        row, column, passenger, destination = situation
        here, arrived = (row, column), False
        reward: float = _STEP
        way = _OFFSETS.get(action)
        cells = [(1.0, self._ahead(*here, way, self.max_row, self.max_col) if way else here)]
        if action == PICKUP:
            passenger, reward = self._pickup(here, passenger, reward)
        elif action == DROPOFF:
            passenger, reward, arrived = self._dropoff(here, passenger, destination, reward)
        elif may_skid:
            ahead, chance = cells[0][1], self.rainy_probability
            cells = [(chance, ahead)]
            for side in _SKIDS[action]:  # a taxi that is up against a wall does not skid
                skid = here if ahead == here else self._calc_new_position(*here, _OFFSETS[side])
                cells.append((self._rainy_lateral_probability, skid))
        self.P[self.encode(*situation)][action] += [
            (chance, self.encode(*cell, passenger, destination), reward, arrived)
            for chance, cell in cells
        ]

    def _scene(self) -> tuple[Any, ...]:
        row, column, passenger, destination = self.decode(self.full_state[0])
        waiting = None if passenger == ABOARD else self.locs[passenger]
        return text.rows_of(self.desc), (row, column), waiting, self.locs[destination]

    def _render_text(self) -> str:
        rows, cell, waiting, goal = self._scene()
        return text.town(rows, cell, waiting, goal, self.lastaction)

    def _picture(self) -> RenderFrame:
        from gymcore_toy_text.drawing.taxi import draw

        refuse_overrides(self, TaxiEnv, "get_surf_loc", advice="override _render_gui()")
        rows, cell, waiting, goal = self._scene()
        stands = tuple(zip(map(tuple, self.locs), map(tuple, self.locs_colors), strict=True))
        heading = _OFFSETS[self.taxi_orientation]
        return draw(rows, stands, cell, heading, waiting, goal, self.window_size)


class TaxiV3Env(TaxiEnv):
    """Taxi as in Gymnasium 0.29, which had neither rain nor fickle passengers."""

    window_size = 550, 350

    def __init__(
        self,
        render_mode: str | None = None,
        is_rainy: bool = False,
        fickle_passenger: bool = False,
    ) -> None:
        if is_rainy or fickle_passenger:
            raise InvalidType("Taxi-v3 has neither rain nor fickle passengers: use Taxi-v4")
        super().__init__(render_mode)


def _checked(name: str, value: Any, count: int) -> Any:
    """Check a part of a situation, or an array of them. Narrow integers would overflow."""
    if type(value) is int and 0 <= value < count:
        return value
    if isinstance(value, np.ndarray) and value.ndim:
        return np.array([_checked(name, each, count) for each in value], np.int64)
    return checks.integer(name, value, 0, count - 1)
