"""From what `render` returns to one RGB picture, for a window or a video."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue


def as_picture(frame: Any) -> Array:
    """Return the latest of what `render` gave as RGB. Depth becomes grey, and alpha is dropped."""
    picture = np.asarray(frame[-1] if isinstance(frame, list) and frame else frame)
    if picture.shape[2:] == (3,) and picture.dtype == np.uint8 and picture.size:
        return np.ascontiguousarray(picture)
    if picture.ndim == 2 and picture.dtype.kind == "f":
        picture = ((picture - picture.min()) / (np.ptp(picture) or 1) * 255).astype(np.uint8)
    if picture.ndim == 2:
        picture = picture[..., None]
    if (
        picture.shape[2:] not in ((1,), (3,), (4,))
        or picture.dtype.kind not in "iu"
        or not picture.size
    ):
        raise InvalidValue(
            f"frame: expected a uint8 array of shape (height, width, 3), found {describe(picture)}"
        )
    if picture.dtype != np.uint8 and not 0 <= picture.min() <= picture.max() <= 255:
        raise InvalidValue(
            f"frame: expected values from 0 to 255, found {picture.dtype} beyond them"
        )
    return np.ascontiguousarray(
        np.broadcast_to(picture[..., :3], (*picture.shape[:2], 3)), np.uint8
    )


def tile(frames: Sequence[Any], aspect: float) -> Array:
    """Lay frames out in the grid that comes nearest to filling a screen of that width to height."""
    pictures = list(map(as_picture, frames))
    count, (height, width, _) = len(pictures), np.max([p.shape for p in pictures], axis=0)
    columns = min(
        range(1, count + 1), key=lambda n: max(n * width / aspect, math.ceil(count / n) * height)
    )
    grid = np.zeros((math.ceil(count / columns) * height, columns * width, 3), np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        grid[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return grid
