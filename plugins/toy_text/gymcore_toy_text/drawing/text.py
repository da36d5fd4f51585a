"""The frames of the "ansi" mode."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.utils.colorize import colorize

#: A row and a column.
Cell = tuple[int, int]


def rows_of(letters: Any) -> tuple[str, ...]:
    """Turn a 2-D array of letters into a string for each row."""
    return tuple(row.tobytes().decode() for row in np.asarray(letters, "c"))


def _caption(action: int | None, names: str) -> str:
    return "" if action is None else f"  ({names.split()[action]})"


def _lines(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)


def lake(rows: Sequence[str], square: int, action: int | None) -> str:
    """Show the last action, and then the map with the walker's tile in red."""
    cells = [list(row) for row in rows]
    row, column = divmod(square, len(rows[0]))
    cells[row][column] = colorize(rows[row][column], "red", highlight=True)
    return _lines(_caption(action, "Left Down Right Up"), *map("".join, cells))


def cliff(rows: Sequence[str], square: int) -> str:
    """Show the map, spaced out, with an x for the walker."""
    cells = [list(row) for row in rows]
    row, column = divmod(square, len(rows[0]))
    cells[row][column] = "x"
    return _lines(*map("  ".join, cells), "")


def town(
    rows: Sequence[str], taxi: Cell, waiting: Cell | None, goal: Cell, action: int | None
) -> str:
    """Show the taxi yellow, or green if occupied, the passenger blue and the goal magenta."""
    cells = [list(row) for row in rows]

    def mark(cell: Cell, color: str, blank: str = " ", **style: bool) -> None:
        line, column = cells[cell[0] + 1], 2 * cell[1] + 1
        line[column] = colorize(line[column].replace(" ", blank), color, **style)

    if waiting is None:
        mark(taxi, "green", blank="_", highlight=True)
    else:
        mark(taxi, "yellow", highlight=True)
        mark(waiting, "blue", bold=True)
    mark(goal, "magenta")
    return _lines(*map("".join, cells), _caption(action, "South North East West Pickup Dropoff"))


def card_table(shown: str, held: Sequence[str], total: int, soft: bool) -> str:
    """Show the dealer's open card, and the player's cards with their total."""
    note = ", usable ace" if soft else ", bust" if total > 21 else ""
    return _lines(f"Dealer: {shown} ?", f"Player: {' '.join(held)} ({total}{note})")
