"""The rules that all tasks share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gymcore import spaces
from gymcore.error import InvalidValue
from gymcore.spaces.actions import check_action
from gymcore.utils.arguments import require_bool, require_integer
from gymcore.utils.overrides import refuse_overrides
from gymcore.utils.rendering import RenderableEnv
from gymcore_minigrid import actions, cells, drawing
from gymcore_minigrid.cells import EMPTY
from gymcore_minigrid.grid import Grid, write_cell

Item = TypeVar("Item")
Position = tuple[int, int]
#: The left edge, the top edge, the width and the height of a rectangle.
Area = tuple[int, int, int, int]
Observation = dict[str, Any]

NOWHERE = (-1, -1)
MAX_SIZE = 1024
#: A row of the view, shifted once, must fit the bits of a compiled integer.
MAX_VIEW_SIZE = 61
#: How often a layout draws again before it gives up, so that a crowded one does not hang.
MAX_TRIES = 10_000
# As pygame numbers them. The first three are the arrows to the left, to the right and up.
_KEYS = 1073741904, 1073741903, 1073741906, *map(ord, "pd \r")
# The methods that subclasses of the package's envs override, under what takes their place here.
_REPLACED = {
    "layout": ("_gen_grid",),
    "view": ("gen_obs", "gen_obs_grid"),
    "draw": ("get_frame", "get_full_render", "get_pov_render"),
}


class MiniGridEnv(RenderableEnv[Observation, Any]):
    """An agent on a grid, who sees the squares ahead of it.

    A task implements `layout`, and overrides `act` if more than a goal or lava ends an episode.

    Args:
        missions: All the sentences that the task can set. `mission_index` chooses one.
        width: The number of columns.
        height: The number of rows.
        max_steps: The longest episode, which also scales the reward.
        see_through_walls: Whether walls and closed doors hide nothing.
        agent_view_size: The side of the view, an odd number from 3 to 61.
        render_mode: One of `metadata["render_modes"]`, or None.
        screen_size: About how many pixels wide the `"human"` window is, or None to use `tile_size`.
        highlight: Whether frames shade what the agent cannot see.
        tile_size: The pixels along a square in a frame.
        agent_pov: Whether frames show only the agent's view.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 10}
    strict_actions = True

    def __init__(
        self,
        missions: Sequence[str],
        width: int,
        height: int,
        max_steps: int,
        see_through_walls: bool = False,
        agent_view_size: int = 7,
        render_mode: str | None = None,
        screen_size: int | None = 640,
        highlight: bool = True,
        tile_size: int = 32,
        agent_pov: bool = False,
    ) -> None:
        super().__init__(render_mode)
        for ours, theirs in _REPLACED.items():
            refuse_overrides(self, MiniGridEnv, *theirs, advice=f"override {ours}() instead")
        self.width = require_integer("width", width, 3, MAX_SIZE)
        self.height = require_integer("height", height, 3, MAX_SIZE)
        self.max_steps = require_integer("max_steps", max_steps, 1)
        self.see_through_walls = require_bool("see_through_walls", see_through_walls)
        view = require_odd("agent_view_size", agent_view_size, 3, MAX_VIEW_SIZE)
        self.screen_size = (
            None if screen_size is None else require_integer("screen_size", screen_size, 1)
        )
        self.highlight = require_bool("highlight", highlight)
        self.tile_size = require_integer("tile_size", tile_size, 1, drawing.MAX_TILE_SIZE)
        self.agent_pov = require_bool("agent_pov", agent_pov)
        self.mission_space = spaces.TextChoice(missions)
        self.action_space = spaces.Discrete(actions.DONE + 1)
        image = spaces.Box(0, 255, (view, view, 3), np.uint8)
        self.observation_space = spaces.Dict(
            {"image": image, "direction": spaces.Discrete(4), "mission": self.mission_space}
        )
        # Compiled code knows a small array's shape, and so unrolls the loops over the view.
        self._blank_view = np.zeros(image.shape, np.uint8)
        self.grid = Grid(self.width, self.height, margin=view - 1)
        self.agent_pos: Position = NOWHERE
        self.agent_dir, self.carrying = actions.EAST, EMPTY
        self.step_count = self.mission_index = 0

    @property
    def agent_view_size(self) -> int:
        """The number of squares along each side of the view."""
        return len(self._blank_view)

    @property
    def mission(self) -> str:
        """This episode's mission."""
        return self.mission_space.text_at(self.mission_index)

    @property
    def front_pos(self) -> Position:
        """The square that the agent faces."""
        (x, y), (dx, dy) = self.agent_pos, actions.offset_of(self.agent_dir)
        return x + dx, y + dy

    def layout(self) -> None:
        """Fill the empty grid, and put the agent on it."""
        raise NotImplementedError(f"{type(self).__name__} does not define layout()")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode with a new layout."""
        super().reset(seed=seed)
        self.grid.clear()
        self.agent_pos, self.agent_dir, self.carrying = NOWHERE, actions.EAST, EMPTY
        self.step_count = 0
        self.layout()
        if not cells.is_walkable(self.grid[self.agent_pos]):
            raise InvalidValue(f"the agent must start on a free square, not at {self.agent_pos}")
        return self._observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an action. The episode is truncated after `max_steps`."""
        action = int(check_action(self.action_space, action))
        self.step_count += 1
        reward, terminated = self.act(action)
        return self._observe(), reward, terminated, self.step_count >= self.max_steps, {}

    def act(self, action: int) -> tuple[float, bool]:
        """Carry out an action, and return the reward and whether the episode terminates.

        Args:
            action: One of the constants in `actions`.
        """
        front = self.front_pos
        cell = self.grid[front]
        kind = cells.kind_of(cell)
        if action == actions.LEFT:
            self.agent_dir = (self.agent_dir - 1) % 4
        elif action == actions.RIGHT:
            self.agent_dir = (self.agent_dir + 1) % 4
        elif action == actions.FORWARD and cells.is_walkable(cell):
            self.agent_pos = front
            if kind == cells.GOAL or kind == cells.LAVA:
                return self.finish(kind == cells.GOAL)
        elif action == actions.PICKUP and kind in cells.PORTABLE and self.carrying == EMPTY:
            self.grid[front], self.carrying = EMPTY, cell
        elif action == actions.DROP and cell == EMPTY:
            self.grid[front], self.carrying = self.carrying, EMPTY
        elif action == actions.TOGGLE and kind == cells.BOX:
            self.grid[front] = cells.contents_of(cell)
        elif action == actions.TOGGLE and kind == cells.DOOR:
            color, state = cells.color_of(cell), cells.state_of(cell)
            has_key = self.carrying & ~cells.MARKED == cells.make(cells.KEY, color)
            if state != cells.LOCKED or has_key:
                state = cells.CLOSED if state == cells.OPEN else cells.OPEN
                self.grid[front] = cells.make(cells.DOOR, color, state) | cell & cells.MARKED
        return 0.0, False

    def finish(self, has_succeeded: bool) -> tuple[float, bool]:
        """Return what `act` does at an episode's end. Success earns more the sooner it comes.

        Args:
            has_succeeded: Whether the agent has done its task. Otherwise the reward is 0.
        """
        return self._reward() if has_succeeded else 0.0, True

    def _reward(self) -> float:
        return 1 - 0.9 * (self.step_count / self.max_steps)

    def view(self) -> NDArray[np.uint8]:
        """Return the observation's image. The agent's own square shows what it carries."""
        image = np.zeros(self._blank_view.shape, np.uint8)
        x, y = self.agent_pos
        self.grid.write_view(image, x, y, self.agent_dir, self.see_through_walls)
        write_cell(image, len(image) // 2, len(image) - 1, self.carrying)
        return image

    def _observe(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return {"image": self.view(), "direction": self.agent_dir, "mission": self.mission}

    def random_int(self, low: int, high: int) -> int:
        """Return a random integer.

        Args:
            low: The smallest value.
            high: One more than the largest.
        """
        return int(self.np_random.integers(low, high))

    def random_item(self, items: Sequence[Item]) -> Item:
        """Draw one of the items.

        Args:
            items: The items.
        """
        return items[self.random_int(0, len(items))]

    def random_colors(self) -> list[int]:
        """Draw an order of all the colours."""
        left = list(cells.COLORS)
        return [left.pop(self.random_int(0, count)) for count in range(len(left), 0, -1)]

    def find_free(
        self, area: Area, tries: int, reject: Callable[[Position], bool] | None = None
    ) -> Position:
        """Return a random empty square, or `NOWHERE` if none is found.

        Args:
            area: The rectangle `(left, top, width, height)` to draw from.
            tries: The most squares to draw.
            reject: Given a square, tells whether to rule it out.
        """
        left, top, width, height = area
        left, top = max(left, 0), max(top, 0)
        right, bottom = min(left + width, self.width), min(top + height, self.height)
        for _ in range(tries):
            position = self.random_int(left, right), self.random_int(top, bottom)
            is_free = self.grid[position] == EMPTY and position != self.agent_pos
            if is_free and (reject is None or not reject(position)):
                return position
        return NOWHERE

    def place(
        self, cell: int, area: Area | None = None, reject: Callable[[Position], bool] | None = None
    ) -> Position:
        """Put a cell on a random empty square, and return that square.

        Args:
            cell: The cell, as `cells.make` returns it.
            area: The rectangle `(left, top, width, height)` to draw from, or None for the whole
                grid.
            reject: Given a square, tells whether to rule it out.

        Raises:
            InvalidValue: No free square was found.
        """
        whole = 0, 0, self.width, self.height
        position = self.find_free(whole if area is None else area, MAX_TRIES, reject)
        if position == NOWHERE:
            raise InvalidValue("the layout has no free square left: use a larger grid")
        self.grid[position] = cell
        return position

    def place_agent(self, area: Area | None = None) -> None:
        """Put the agent on a random empty square, facing in a random direction.

        Args:
            area: The rectangle `(left, top, width, height)` to draw from, or None for the whole
                grid.

        Raises:
            InvalidValue: No free square was found.
        """
        self.agent_pos = NOWHERE
        self.agent_pos = self.place(EMPTY, area)
        self.agent_dir = self.random_int(0, 4)

    def draw(self, mode: str) -> NDArray[np.uint8]:
        """Return a picture of the grid, or with `agent_pov` of the view alone."""
        size = self.tile_size
        if self.render_mode == "human" and self.screen_size is not None:
            squares = self.agent_view_size if self.agent_pov else max(self.width, self.height)
            size = min(max(self.screen_size // squares, 1), drawing.MAX_TILE_SIZE)
        tiles = drawing.tiles_of_size(size)
        if not self.agent_pov:
            return self._draw_grid(tiles)
        view = self.view()
        if not self.highlight:
            view[view[..., 0] == cells.UNSEEN] = EMPTY, 0, 0
        return drawing.draw_view(tiles, view)

    def _draw_grid(self, tiles: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return a picture of the whole grid in these tiles."""
        return drawing.draw_grid(
            tiles, self.grid.encode(), self.view(), self.agent_pos, self.agent_dir, self.highlight
        )

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """Return the keys for `gymcore play`: the arrows, P, D, the space bar and Enter."""
        return {(key,): action for action, key in enumerate(_KEYS) if action in self.action_space}


def require_odd(name: str, value: Any, low: int, high: int = MAX_SIZE) -> int:
    """Return an argument that must be an odd integer."""
    number = require_integer(name, value, low, high)
    if number % 2 == 0:
        raise InvalidValue(f"{name}: expected an odd number, found {number}")
    return number
