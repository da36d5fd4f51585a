"""The squares of the world, and what can be seen from one of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.pickling import pickled_as
from gymcore_minigrid.actions import offset_of
from gymcore_minigrid.cells import EMPTY, GREY_WALL, OPAQUE_BIT


@pickled_as("gymcore_minigrid:grid")
class Grid:
    """A rectangle of cells, read and written as `grid[x, y]`. Walls lie all around it.

    They are stored, `margin` deep, so that a view needs no test for the edge. The array is flat, so
    that its type, and with that the compiled code, is the same for every size.

    Args:
        width: The number of columns.
        height: The number of rows.
        margin: The depth of the walls that are stored around it.
    """

    def __init__(self, width: int, height: int, margin: int) -> None:
        self.width, self.height = width, height
        self._stride = width + 2 * margin
        self._origin = margin * self._stride + margin
        self._cells = np.full(self._stride * (height + 2 * margin), GREY_WALL, np.int32)

    def __getitem__(self, position: tuple[int, int]) -> int:
        x, y = position
        if not (0 <= x < self.width and 0 <= y < self.height):
            return GREY_WALL
        return int(self._cells[self._origin + y * self._stride + x])

    def __setitem__(self, position: tuple[int, int], cell: int) -> None:
        self.fill(position[0], position[1], 1, 1, cell)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the cells, with what is needed to find them."""
        return dict(vars(self))

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the cells.

        Args:
            state: What `get_snapshot_state` returned.
        """
        vars(self).update(state)

    def fill(self, left: int, top: int, width: int, height: int, cell: int) -> None:
        """Put a cell on each square of a rectangle.

        Args:
            left: The rectangle's first column.
            top: Its first row.
            width: Its width.
            height: Its height.
            cell: The cell, as `cells.make` returns it.

        Raises:
            IndexError: The rectangle reaches outside the grid.
        """
        if left < 0 or top < 0 or left + width > self.width or top + height > self.height:
            raise IndexError("a cell cannot be put outside the grid")
        cells = self._cells
        for y in range(top, top + height):
            start = self._origin + y * self._stride + left
            for index in range(start, start + width):
                cells[index] = cell

    def clear(self) -> None:
        """Empty every square."""
        for y in range(self.height):
            start = self._origin + y * self._stride
            self._cells[start : start + self.width] = EMPTY

    def add_walls(self, left: int, top: int, width: int, height: int) -> None:
        """Put walls along the edge of a rectangle.

        Args:
            left: The rectangle's first column.
            top: Its first row.
            width: Its width.
            height: Its height.

        Raises:
            IndexError: The rectangle reaches outside the grid.
        """
        self.fill(left, top, width, 1, GREY_WALL)
        self.fill(left, top + height - 1, width, 1, GREY_WALL)
        self.fill(left, top, 1, height, GREY_WALL)
        self.fill(left + width - 1, top, 1, height, GREY_WALL)

    def encode(self) -> NDArray[np.uint8]:
        """Return the kind, the colour and the state of each cell, indexed by x and then y."""
        image = np.empty((self.width, self.height, 3), np.uint8)
        for y in range(self.height):
            start = self._origin + y * self._stride
            for x in range(self.width):
                write_cell(image, x, y, int(self._cells[start + x]))
        return image

    def write_view(
        self, image: NDArray[np.uint8], x: int, y: int, direction: int, see_through_walls: bool
    ) -> None:
        """Write the visible cells into a square image of zeros, with (x, y) at its bottom centre.

        Light goes row by row away from the viewer. It spreads sideways through clear cells, and
        from each of them to the three nearest cells of the next row. A row's cells are bits here.

        Args:
            image: The array to write into.
            x: The viewer's column.
            y: The viewer's row.
            direction: The direction that it faces.
            see_through_walls: Whether walls and closed doors hide nothing.
        """
        cells, size = self._cells, len(image)
        dx, dy = offset_of(direction)
        ahead, across = dx + dy * self._stride, dx * self._stride - dy
        start = self._origin + y * self._stride + x - size // 2 * across
        whole_row = (1 << size) - 1
        lit = whole_row if see_through_walls else 1 << size // 2
        for row in range(size - 1, -1, -1):
            clear = whole_row
            if not see_through_walls:
                for column in range(size):
                    clear ^= (int(cells[start + column * across]) >> OPAQUE_BIT & 1) << column
                before = 0
                while lit != before:
                    before = lit
                    lit |= _widen(lit & clear) & whole_row
            for column in range(size):
                if lit >> column & 1:
                    write_cell(image, column, row, int(cells[start + column * across]))
            lit = _widen(lit & clear) & whole_row
            if not lit:
                break
            start += ahead


def _widen(bits: int) -> int:
    return bits | bits << 1 | bits >> 1


def write_cell(image: NDArray[np.uint8], x: int, y: int, cell: int) -> None:
    """Write a cell's three numbers into an image."""
    image[x, y, 0] = cell & 15
    image[x, y, 1] = cell >> 4 & 15
    image[x, y, 2] = cell >> 8 & 15
