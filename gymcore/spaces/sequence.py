"""Runs of any length from one space."""

import collections.abc
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, require_integer
from gymcore.error import InvalidValue
from gymcore.spaces._masks import check_parts, chosen, sample_part
from gymcore.spaces._nesting import read_subspaces, seed_nested
from gymcore.spaces.batched_spaces import batch_space
from gymcore.spaces.batched_values import (
    create_empty_array,
    members_of,
    stack_values,
    stacks_from_jsonable,
    stacks_to_jsonable,
)
from gymcore.spaces.space import Seed, Space


class Sequence(Space[Any]):
    """Sequences of any length, with values from one space.

    Args:
        space: The space of each value.
        seed: A seed or a generator for `sample`.
        stack: Whether a sequence is stacked into arrays, in place of being a tuple.
    """

    def __init__(self, space: Space, seed: Seed = None, stack: bool = False) -> None:
        [space] = read_subspaces(self, [("space", space)])
        self.feature_space, self.stack = space, stack
        if stack:
            self.stacked_feature_space = batch_space(space)
        super().__init__(seed=seed)

    def _subspaces(self) -> list[Space]:
        return [self.feature_space]

    @property
    def is_np_flattenable(self) -> bool:
        """Never, because the length varies."""
        return False

    def seed(self, seed: Any = None) -> tuple[Any, ...]:
        """Seed from one integer, or from a pair: one seed for the length, one for the values."""
        return seed_nested(self, self._subspaces(), seed, draws_itself=True)

    def sample(
        self, mask: tuple[Any, Any] | None = None, probability: tuple[Any, Any] | None = None
    ) -> Any:
        """Return a random sequence.

        Args:
            mask: A pair of the length, as `generate_sample_length` takes it, and the mask for each
                value.
            probability: The same, with each value's probabilities. Give at most one of the two.
        """
        name, given = chosen(mask, probability)
        lengths, part = check_parts(name, given, 2)
        length = self.generate_sample_length(lengths, name)
        values = tuple(sample_part(self.feature_space, name, part, 1) for _ in range(length))
        return stack_values(self.feature_space, values) if self.stack else values

    def generate_sample_length(self, length_mask: Any, mask_type: str | None) -> int:
        """Return the length of a sample.

        Args:
            length_mask: The length, an array of lengths to choose from, or None to draw it from a
                geometric distribution.
            mask_type: The argument's name, for an error's message.
        """
        if length_mask is None:
            return int(self.np_random.geometric(0.25))
        if not isinstance(length_mask, np.ndarray):
            return require_integer(f"{mask_type}[0]", length_mask, 0)
        is_list = length_mask.ndim == 1 and length_mask.size and length_mask.dtype.kind in "iu"
        if not is_list or length_mask.min() < 0:
            raise InvalidValue(
                f"{mask_type}[0]: expected a flat array of lengths, found {describe(length_mask)}"
            )
        return int(self.np_random.choice(length_mask))

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a tuple, or a stack, of members of the inner space."""
        if self.stack:
            return members_of(self.feature_space, x) is not None
        return isinstance(x, tuple) and all(map(self.feature_space.contains, x))

    def to_jsonable(self, sample_n: collections.abc.Sequence[Any]) -> Any:
        """Turn a list of sequences into data that `json` can write.

        Args:
            sample_n: Members of the space.
        """
        if self.stack:
            return stacks_to_jsonable(self.feature_space, sample_n)
        return list(map(self.feature_space.to_jsonable, sample_n))

    def from_jsonable(self, sample_n: Any) -> list[Any]:
        """Turn the result of `to_jsonable` back into sequences.

        Args:
            sample_n: What `to_jsonable` returned.
        """
        if self.stack:
            return stacks_from_jsonable(self.feature_space, sample_n)
        return [tuple(self.feature_space.from_jsonable(data)) for data in sample_n]

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if vars(self).setdefault("stack", False) and "stacked_feature_space" not in vars(self):
            self.stacked_feature_space = batch_space(self.feature_space)

    def __repr__(self) -> str:
        return f"Sequence({self.feature_space}, stack={self.stack})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return False
        return (self.stack, self.feature_space) == (other.stack, other.feature_space)


@create_empty_array.register
def _(space: Sequence, n: int = 1, fn: Any = np.zeros) -> tuple[Any, ...]:
    return tuple(
        create_empty_array(space.feature_space, 1, fn) if space.stack else () for _ in range(n)
    )
