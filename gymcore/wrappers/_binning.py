"""A Box cut into equal bins."""

import math
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, require_integer
from gymcore._internal.typing import Array
from gymcore.error import InvalidBound, InvalidValue
from gymcore.spaces import Box, Discrete, MultiDiscrete, Space
from gymcore.utils.pickling import pickled_as


@pickled_as("gymcore.wrappers:binning")
class Binning:
    """Numbers the cells of a Box: with one index in all, or with `multidiscrete` one an entry."""

    def _cut(self, box: Box, bins: Any, multidiscrete: bool) -> Space:
        if not (np.isfinite(box.low).all() and np.isfinite(box.high).all()):
            raise InvalidBound(f"{type(self).__name__}: expected finite bounds, found {box}")
        self._box, self.multidiscrete = box, multidiscrete
        self.low, self.high, self.n_dims = box.low.ravel(), box.high.ravel(), box.low.size
        given = list(bins) if np.ndim(bins) else [bins] * self.n_dims
        if len(given) != self.n_dims:
            raise InvalidValue(f"bins: expected {self.n_dims} counts, found {describe(bins)}")
        counts = [require_integer("bins", count, 1) for count in given]
        self.bins = np.array(counts)
        self._edges = list(map(_edges, self.low, self.high, counts))
        if multidiscrete:
            return MultiDiscrete(counts)
        if (cells := math.prod(counts)) >= 2**63:
            raise InvalidValue(
                f"bins: {cells:.1e} bins are too many for one Discrete: use multidiscrete"
            )
        return Discrete(cells)

    def _join(self, indices: list[Any]) -> Any:
        """Return a cell's number from its index along each entry."""
        if self.multidiscrete:
            return np.stack(indices, axis=-1).astype(np.int64)
        return self._flatten_indices(indices)

    def _flatten_indices(self, indices: list[Any]) -> Any:
        number = 0
        for index, count in zip(indices, self.bins, strict=True):
            number = number * count + index
        return number

    def _split(self, cell: Any) -> list[Any]:
        """Undo `_join`."""
        cell = np.asarray(cell, np.int64)
        if self.multidiscrete:
            return list(cell.tolist() if cell.ndim == 1 else np.moveaxis(cell, -1, 0))
        return self._unflatten_index(cell if cell.ndim else int(cell))

    def _unflatten_index(self, flat_index: Any) -> list[Any]:
        indices = []
        for count in reversed(self.bins.tolist()):
            flat_index, index = divmod(flat_index, count)
            indices.append(index)
        return indices[::-1]

    def _entries(self, values: Any) -> list[Array]:
        """Return each entry of a value, or its column in a batch."""
        array = np.asarray(values)
        if np.isnan(array).any():
            raise InvalidValue(f"{type(self).__name__}: expected numbers, found a NaN")
        batch = array.shape[: max(array.ndim - len(self._box.shape), 0)]
        return list(np.moveaxis(array.reshape(*batch, self.n_dims), -1, 0))


def _edges(low: Any, high: Any, count: int) -> Array:
    # In the Box's dtype, as in Gymnasium, unless that is too coarse or too small.
    with np.errstate(all="ignore"):
        edges = np.linspace(low, high, count + 1)
        if edges.itemsize >= 4 and np.isfinite(edges).all() and (np.diff(edges) > 0).all():
            return np.asarray(edges)
    return 2 * np.linspace(float(low) / 2, float(high) / 2, count + 1)
