"""A choice between spaces."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import is_integer, require_type
from gymcore.error import InvalidValue
from gymcore.spaces._masks import check_parts, chosen, sample_part
from gymcore.spaces._nesting import read_subspaces, seed_nested
from gymcore.spaces.space import Seed, Space, T_co


class OneOf(Space[tuple[Any, T_co]]):
    """Pairs `(index, value)`, where the value is from `spaces[index]`.

    Args:
        spaces: The alternatives, of which there is at least one.
        seed: A seed or a generator for `sample`.
    """

    def __init__(self, spaces: Iterable[Space[T_co]], seed: Seed = None) -> None:
        require_type("OneOf spaces", spaces, Iterable, "several spaces")
        self.spaces: tuple[Space[T_co], ...] = read_subspaces(self, enumerate(spaces))
        if not self.spaces:
            raise InvalidValue("OneOf spaces: expected at least one, found none")
        super().__init__(seed=seed)

    def _subspaces(self) -> Iterable[Space]:
        return self.spaces

    @property
    def is_np_flattenable(self) -> bool:
        """Whether every alternative flattens to an array."""
        return all(option.is_np_flattenable for option in self.spaces)

    def seed(self, seed: Any = None) -> tuple[Any, ...]:
        """Seed from one integer, or from a seed for the choice and one for each alternative."""
        return seed_nested(self, self.spaces, seed, draws_itself=True)

    def sample(
        self, mask: tuple[Any, ...] | None = None, probability: tuple[Any, ...] | None = None
    ) -> tuple[np.int64, T_co]:
        """Pick an alternative evenly and sample it, under its entry in `mask` or `probability`."""
        name, given = chosen(mask, probability)
        parts = check_parts(name, given, len(self))
        index = int(self.np_random.integers(len(self)))
        return np.int64(index), sample_part(self[index], name, parts[index], index)

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is an index and a member of the alternative at that index."""
        if not isinstance(x, tuple) or len(x) != 2 or not is_integer(x[0]):
            return False
        return int(x[0]) in range(len(self)) and self[int(x[0])].contains(x[1])

    def to_jsonable(self, sample_n: Sequence[Any]) -> list[Any]:
        """Turn a list of values into `[index, data]` pairs."""
        pairs = []
        for index, value in sample_n:
            column = self[index].to_jsonable([value])
            # A Tuple or a Dict gives columns, which have no first row to take.
            pairs.append([int(index), column[0] if _by_row(self[index]) else column])
        return pairs

    def from_jsonable(self, sample_n: Any) -> list[tuple[Any, T_co]]:
        """Turn `[index, data]` pairs back into values."""
        return [
            (
                np.int64(index),
                self[index].from_jsonable([data] if _by_row(self[index]) else data)[0],
            )
            for index, data in sample_n
        ]

    def __getitem__(self, index: int) -> Space[T_co]:
        return self.spaces[index]

    def __len__(self) -> int:
        return len(self.spaces)

    def __repr__(self) -> str:
        return f"OneOf({', '.join(map(str, self.spaces))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OneOf) and other.spaces == self.spaces


def _by_row(space: Space) -> bool:
    return bool(space.to_jsonable([]) == [])
