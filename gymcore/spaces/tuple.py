"""A fixed number of spaces, side by side."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gymcore._internal.checks import require_type
from gymcore.spaces._masks import check_parts, chosen, sample_part
from gymcore.spaces._nesting import read_subspaces, seed_nested
from gymcore.spaces.space import Seed, Space, T_co


class Tuple(Space[tuple[T_co, ...]], Sequence[Any]):
    """Tuples with one value from each of `spaces`.

    Args:
        spaces: The space of each part.
        seed: A seed or a generator for `sample`.
    """

    def __init__(self, spaces: Iterable[Space[T_co]], seed: Seed = None) -> None:
        require_type("Tuple spaces", spaces, Iterable, "several spaces")
        self.spaces: tuple[Space[T_co], ...] = read_subspaces(self, enumerate(spaces))
        super().__init__(seed=seed)

    def _subspaces(self) -> Iterable[Space]:
        return self.spaces

    @property
    def is_np_flattenable(self) -> bool:
        """Whether every part flattens to an array."""
        return all(part.is_np_flattenable for part in self.spaces)

    def seed(self, seed: Any = None) -> tuple[Any, ...]:
        """Seed the parts from one integer, or from a seed each."""
        return seed_nested(self, self.spaces, seed, draws_itself=False)

    def sample(
        self, mask: tuple[Any, ...] | None = None, probability: tuple[Any, ...] | None = None
    ) -> tuple[T_co, ...]:
        """Draw each part. `mask` or `probability` is a tuple with an entry, or None, for each."""
        name, given = chosen(mask, probability)
        parts = check_parts(name, given, len(self))
        return tuple(sample_part(self[i], name, part, i) for i, part in enumerate(parts))

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a tuple, list or array whose entries are in their spaces."""
        if not (isinstance(x, tuple | list) or (isinstance(x, np.ndarray) and x.ndim)):
            return False
        return len(x) == len(self) and all(self[i].contains(part) for i, part in enumerate(x))

    def to_jsonable(self, sample_n: Sequence[Any]) -> list[Any]:
        """Turn a list of tuples into one column of data for each part."""
        return [self[i].to_jsonable([value[i] for value in sample_n]) for i in range(len(self))]

    def from_jsonable(self, sample_n: Any) -> list[tuple[T_co, ...]]:
        """Turn columns of data back into tuples."""
        columns = (part.from_jsonable(data) for part, data in zip(self, sample_n, strict=True))
        return list(zip(*columns, strict=True))

    def __getitem__(self, index: Any) -> Any:
        return self.spaces[index]

    def __len__(self) -> int:
        return len(self.spaces)

    def __repr__(self) -> str:
        return f"Tuple({', '.join(map(str, self.spaces))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tuple) and other.spaces == self.spaces
