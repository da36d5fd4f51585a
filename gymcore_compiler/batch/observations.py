"""A batch's observations as one array for each leaf, with indices for a `TextChoice`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces import Space, TextChoice
from gymcore.spaces.batched_values import assemble, leaves

INDEX = np.dtype(np.int64)


class ObservationColumns:
    """Converts between a batch of observations from `space` and those arrays."""

    def __init__(self, space: Space) -> None:
        self._space, self._leaves = space, [leaf for leaf, _ in leaves(space)]
        self._texts = {
            i: _TextColumn(x) for i, x in enumerate(self._leaves) if isinstance(x, TextChoice)
        }

    def array_types(self, count: int) -> list[tuple[tuple[int, ...], np.dtype[Any]]]:
        """Return the shape and the dtype of each array."""
        return [
            ((count,), INDEX) if position in self._texts else ((count, *leaf.shape), leaf.dtype)
            for position, leaf in enumerate(self._leaves)
        ]

    def arrays(self, batch: Any) -> list[Any]:
        """Take a batch apart."""
        parts = [part for _, part in leaves(self._space, batch)]
        for position, column in self._texts.items():
            parts[position] = column.indices(parts[position])
        return parts

    def batch(self, arrays: Sequence[Array]) -> Any:
        """Put a batch together. Further arrays are ignored."""
        parts: list[Any] = list(arrays)
        for position, column in self._texts.items():
            parts[position] = column.texts(parts[position])
        return assemble(self._space, iter(parts))


class _TextColumn:
    """Converts between a batch's strings and their indices in a space."""

    def __init__(self, space: TextChoice) -> None:
        self._space = space
        self._read_space()

    def _read_space(self) -> None:
        self._known = texts = self._space.texts
        self._texts = np.array(texts, object)
        self._indices = {text: index for index, text in enumerate(texts)}
        self._latest: tuple[bytes, tuple[str, ...]] = b"", ()

    def texts(self, indices: Array) -> tuple[str, ...]:
        """Return the strings. In most steps no env's has changed, and the last tuple serves."""
        if self._space.texts is not self._known:
            self._read_space()
        if (key := indices.tobytes()) != self._latest[0]:
            self._latest = key, tuple(self._texts.take(indices).tolist())
        return self._latest[1]

    def indices(self, texts: Sequence[str]) -> Array:
        """Return the indices."""
        if self._space.texts is not self._known:
            self._read_space()
        try:
            return np.array([self._indices[text] for text in texts], INDEX)
        except (KeyError, TypeError):
            found = describe(next(text for text in texts if text not in self._space))
            raise InvalidValue(
                f"observation: expected one of {self._space}, found {found}"
            ) from None
