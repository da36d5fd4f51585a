"""The base class of all spaces."""

from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gymcore._internal.attributes import set_pickled_state
from gymcore._internal.typing import DefaultsToAny, TypeVar
from gymcore.discovery.conversion import accept
from gymcore.utils import seeding

T_co = TypeVar("T_co", covariant=True, default=Any)
MaskNDArray: TypeAlias = NDArray[np.int8]
Seed: TypeAlias = int | np.integer[Any] | np.random.Generator | None


class Space(DefaultsToAny, Generic[T_co]):
    """A set of values that can be sampled and tested for membership.

    A custom space implements `sample` and `contains`. Batches hold its values in tuples, and
    the flatten utilities need a rule for it (`flatten.register`, and so on).

    Args:
        shape: The shape of a value, if values are arrays.
        dtype: The dtype of a value, if it has one.
        seed: A seed or a generator for `sample`.
    """

    _np_random: np.random.Generator | None = None
    # Both are set by a snapshot: the seed of a generator that is yet to be made, and a summary.
    _promised_seed: int | None = None
    _signature: list[Any] | None = None

    def __init__(
        self, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None, seed: Seed = None
    ) -> None:
        self._shape = tuple(shape) if shape is not None else None
        self.dtype: np.dtype[Any] | None = np.dtype(dtype) if dtype is not None else None
        self._np_random = seed if isinstance(seed, np.random.Generator) else None
        if self._np_random is None and seed is not None:
            self.seed(seed)

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of a value, or None if values are not arrays."""
        return self._shape

    @property
    def np_random(self) -> np.random.Generator:
        """The generator that `sample` draws from, made at first use."""
        if self._np_random is None:
            self._np_random = seeding.np_random(self._promised_seed)[0]
        return self._np_random

    @property
    def is_np_flattenable(self) -> bool:
        """Whether `flatten` turns a value into one flat array."""
        raise NotImplementedError(f"{type(self).__name__} does not define is_np_flattenable")

    def sample(self, mask: Any = None, probability: Any = None) -> T_co:
        """Return a random member of the space.

        Args:
            mask: Rules values out, in a form that depends on the space.
            probability: Weights the values. Give at most one of the two.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define sample()")

    def contains(self, x: Any) -> bool:
        """Tell whether `x` is a member.

        Args:
            x: The value to test.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define contains()")

    def seed(self, seed: Any = None) -> Any:
        """Seed this space and those inside it.

        Args:
            seed: An integer, None for a random one, or an earlier result of this method.

        Returns:
            The seeds that were used. Passing them back repeats the samples.
        """
        self._np_random, used = seeding.np_random(seed)
        return used

    def to_jsonable(self, sample_n: Sequence[Any]) -> Any:
        """Turn a list of values into data that `json` can write.

        Args:
            sample_n: Members of the space.
        """
        return list(sample_n)

    def from_jsonable(self, sample_n: Any) -> list[T_co]:
        """Turn the result of `to_jsonable` back into a list of values.

        Args:
            sample_n: What `to_jsonable` returned.
        """
        return list(sample_n)

    def __contains__(self, x: Any) -> bool:
        return self.contains(x)

    def __setstate__(self, state: Any) -> None:
        # Subclasses add what the pickles of earlier Gymnasiums lack, from 0.26 on.
        set_pickled_state(self, state)

    def _subspaces(self) -> Iterable["Space"]:
        return ()


class ArraySpace(Space[T_co]):
    """A space whose values all have one shape and one dtype."""

    dtype: np.dtype[Any]
    _shape: tuple[int, ...]

    def __setattr__(self, name: str, value: Any) -> None:
        # Training scripts assign `space.dtype = np.float32`, which is a class and not a dtype.
        is_dtype = name == "dtype" and value is not None
        super().__setattr__(name, np.dtype(value) if is_dtype else value)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a value."""
        return self._shape

    @property
    def is_np_flattenable(self) -> bool:
        """Always true."""
        return True

    def to_jsonable(self, sample_n: Sequence[Any]) -> list[Any]:
        """Turn a list of values into nested lists of numbers."""
        return [np.asarray(value).tolist() for value in sample_n]

    def from_jsonable(self, sample_n: Any) -> list[T_co]:
        """Turn nested lists of numbers back into values."""
        values: list[Any] = [np.array(value, self.dtype) for value in sample_n]
        return values


def as_space(name: str, value: Any) -> Space:
    """Return the argument `name` as a space, converting another library's."""
    space: Space = accept(name, value, Space, "a space")
    return space
