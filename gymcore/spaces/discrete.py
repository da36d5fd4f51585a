"""A range of integers."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from gymcore._internal.checks import require_integer
from gymcore._internal.typing import Array, TypeVar
from gymcore.error import InvalidType
from gymcore.spaces._masks import check_mask, check_probability, chosen
from gymcore.spaces.space import ArraySpace, Seed

IntegerT = TypeVar("IntegerT", bound=np.integer[Any], covariant=True, default=np.int64)


class Discrete(ArraySpace[IntegerT]):
    """The `n` integers from `start` up.

    Args:
        n: The number of values.
        seed: A seed or a generator for `sample`.
        start: The smallest value.
        dtype: An integer type that holds them all.
    """

    n: IntegerT
    start: IntegerT

    def __init__(
        self,
        n: SupportsIndex,
        seed: Seed = None,
        start: SupportsIndex = 0,
        dtype: DTypeLike = np.int64,
    ) -> None:
        if dtype is None or np.dtype(dtype).kind not in "iu":
            raise InvalidType(f"Discrete dtype: expected an integer type, found {dtype}")
        super().__init__((), dtype, seed)
        limits = np.iinfo(self.dtype)
        count = require_integer("Discrete n", n, 1, limits.max)
        first = require_integer("Discrete start", start, limits.min, limits.max - count + 1)
        self.n, self.start = self.dtype.type(count), self.dtype.type(first)

    def sample(self, mask: Array | None = None, probability: Array | None = None) -> IntegerT:
        """Return a random value.

        Args:
            mask: An int8 array of length `n`, with 1 for each allowed value. If it allows none, the
                result is `start`.
            probability: A float64 array of length `n` that sums to one. Give at most one of the
                two.
        """
        offset: Any
        if chosen(mask, probability)[1] is None:
            offset = self.np_random.integers(self.n, dtype=self.dtype)
        else:
            offset = self.dtype.type(draw_offset(self.np_random, int(self.n), mask, probability))
        value: IntegerT = self.start + offset
        return value

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is an integer in the range, of a dtype that fits this one."""
        if isinstance(x, np.generic | np.ndarray):
            if x.shape or x.dtype.kind not in "iu" or not np.can_cast(x.dtype, self.dtype):
                return False
        elif not isinstance(x, int):
            return False
        return 0 <= int(x) - int(self.start) < int(self.n)

    def from_jsonable(self, sample_n: Any) -> list[IntegerT]:
        """Turn a list of ints back into values."""
        return list(map(self.dtype.type, sample_n))

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.n, self.start = self.dtype.type(self.n), self.dtype.type(getattr(self, "start", 0))

    def __repr__(self) -> str:
        start = f", start={self.start}" if self.start else ""
        dtype = f", dtype={self.dtype}" if self.dtype != np.int64 else ""
        return f"Discrete({self.n}{start}{dtype})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Discrete):
            return False
        return (self.dtype, self.start, self.n) == (other.dtype, other.start, other.n)


def draw_offset(
    rng: np.random.Generator, count: int, mask: Any = None, probability: Any = None
) -> int:
    """Draw from `range(count)` under a mask, or else under probabilities."""
    if mask is not None:
        allowed = np.flatnonzero(check_mask(mask, (count,)))
        return int(rng.choice(allowed)) if allowed.size else 0
    chances = check_probability(probability, (count,))
    return int(rng.choice(count, p=chances / chances.sum()))
