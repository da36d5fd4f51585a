"""Walking on a rectangle of squares, which are numbered row by row."""

from collections.abc import Iterable, Sequence

import numpy as np

#: A change of row and of column.
Offset = Sequence[int]


def with_slips(action: int) -> tuple[int, int, int]:
    """Return a direction between the two at right angles to it, of four that go round in order."""
    return (action - 1) % 4, action, (action + 1) % 4


def neighbours(offsets: Iterable[Offset], shape: Sequence[int]) -> list[list[int]]:
    """Return the squares that the offsets lead to from each square. A move stops at the edge."""
    rows, columns = np.indices(shape)
    moved = [(rows + down, columns + across) for down, across in offsets]
    squares = [np.ravel_multi_index(cell, tuple(shape), mode="clip").ravel() for cell in moved]
    table: list[list[int]] = np.transpose(squares).tolist()
    return table
