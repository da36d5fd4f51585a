"""Arrays of zeros and ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymcore._internal.checks import describe, is_integer
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces._masks import check_mask, check_probability, chosen
from gymcore.spaces.space import ArraySpace, Seed


class MultiBinary(ArraySpace[NDArray[np.int8]]):
    """Arrays of zeros and ones, of dtype int8.

    Args:
        n: Their length, or their shape.
        seed: A seed or a generator for `sample`.
    """

    def __init__(self, n: int | Sequence[int] | Array, seed: Seed = None) -> None:
        sizes: Any = n.tolist() if isinstance(n, np.ndarray) else n
        shape = tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)
        if not all(is_integer(size) and size > 0 for size in shape):
            raise InvalidValue(f"MultiBinary n: expected positive integers, found {describe(n)}")
        super().__init__(tuple(map(int, shape)), np.int8, seed)
        self.n = self.shape if isinstance(sizes, Sequence) else self.shape[0]

    def sample(
        self, mask: Array | None = None, probability: Array | None = None
    ) -> NDArray[np.int8]:
        """Return a random value.

        Args:
            mask: An int8 array in which 0 and 1 fix an entry, and 2 leaves it to chance.
            probability: A float64 array with each entry's chance of being 1. Give at most one of
                the two.
        """
        chosen(mask, probability)
        if probability is not None:
            chances = check_probability(probability, self.shape, whole=False)
            return np.asarray(self.np_random.random(self.shape) < chances, np.int8)
        if mask is not None:
            check_mask(mask, self.shape, highest=2)
        bits = self.np_random.integers(2, size=self.shape, dtype=np.int8)
        return bits if mask is None else np.where(mask == 2, bits, mask)

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is an array or a list of this shape with only zeros and ones."""
        array = as_numbers(x, self.shape)
        return array is not None and bool(((array == 0) | (array == 1)).all())

    def __repr__(self) -> str:
        return f"MultiBinary({self.n})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MultiBinary) and self.shape == other.shape


def as_numbers(value: Any, shape: tuple[int, ...]) -> Array | None:
    """Return an array or a nested list as an array, if it holds numbers in that shape."""
    if not isinstance(value, np.ndarray | Sequence):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array if array.shape == shape and array.dtype.kind in "biuf" else None
