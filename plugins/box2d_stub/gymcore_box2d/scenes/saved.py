"""Checks on saved state, which may come from a file and goes on to native code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore.error import SnapshotError

Numbers = NDArray[np.floating[Any]]
#: None stands for any length.
Shape = tuple[int | None, ...]


def entry(saved: Any, name: str) -> Any:
    """Return `saved[name]`, or raise `SnapshotError`."""
    if not isinstance(saved, dict) or name not in saved:
        raise SnapshotError(f"the saved Box2D state has no {name!r}")
    return saved[name]


def numbers(saved: Any, name: str, shape: Shape, limit: float = 1e30) -> Numbers:
    """Return `saved[name]` if it is floats of that shape and within ±`limit`, or raise."""
    found = entry(saved, name)
    if not isinstance(found, np.ndarray) or found.dtype.kind != "f":
        problem = type(found).__name__
    elif found.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, found.shape, strict=True)
    ):
        problem = f"shape {found.shape}"
    elif not (np.abs(found) <= limit).all():
        problem = f"the value {np.abs(found).max()}"
    else:
        return found
    raise SnapshotError(
        f"{name!r} of the saved Box2D state: expected an array of shape {shape} "
        f"with floats within ±{limit:g}, found {problem}"
    )
