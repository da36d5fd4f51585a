"""Arrays of integers, each from a range of its own."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gymcore._internal.checks import describe
from gymcore._internal.typing import Array
from gymcore.error import InvalidValue
from gymcore.spaces._masks import check_parts, chosen, inside
from gymcore.spaces.discrete import Discrete, IntegerT, draw_offset
from gymcore.spaces.multi_binary import as_numbers
from gymcore.spaces.space import ArraySpace, Seed


class MultiDiscrete(ArraySpace[NDArray[IntegerT]]):
    """Arrays in which entry `i` is one of the `nvec[i]` integers from `start[i]` up.

    Args:
        nvec: The number of values of each entry.
        dtype: An integer type that holds them all.
        seed: A seed or a generator for `sample`.
        start: The smallest value of each entry, by default 0.
    """

    def __init__(
        self,
        nvec: ArrayLike,
        dtype: DTypeLike = np.int64,
        seed: Seed = None,
        start: ArrayLike | None = None,
    ) -> None:
        if dtype is None or np.dtype(dtype).kind not in "iu":
            raise InvalidValue(f"MultiDiscrete dtype: expected an integer type, found {dtype}")
        super().__init__(np.shape(nvec), dtype, seed)
        self.nvec = self._integers("nvec", nvec)
        self.start = np.zeros_like(self.nvec) if start is None else self._integers("start", start)
        if (self.nvec < 1).any():
            raise InvalidValue(f"MultiDiscrete nvec: expected at least 1, found {self.nvec.min()}")
        if (self.start > np.iinfo(self.dtype).max - (self.nvec - 1)).any():
            raise InvalidValue(
                f"MultiDiscrete: expected ranges that fit {self.dtype}, found nvec "
                f"{describe(self.nvec)} from start {describe(self.start)}"
            )

    def _integers(self, name: str, values: ArrayLike) -> Array:
        given = np.asarray(values)
        if given.shape != self.shape:
            raise InvalidValue(
                f"MultiDiscrete {name}: expected shape {self.shape}, found {given.shape}"
            )
        if given.dtype.kind in "iuf":
            with np.errstate(invalid="ignore"):
                cast = given.astype(self.dtype)
            if (cast == given).all():
                return cast
        raise InvalidValue(
            f"MultiDiscrete {name}: expected integers that fit {self.dtype}, "
            f"found {describe(values)}"
        )

    def sample(
        self, mask: tuple[Any, ...] | None = None, probability: tuple[Any, ...] | None = None
    ) -> NDArray[IntegerT]:
        """Draw a value. `mask` or `probability` holds one of `Discrete`'s for each entry."""
        name, parts = chosen(mask, probability)
        if parts is None:
            offsets = self.np_random.random(self.shape) * self.nvec
        else:
            offsets = self._draw(name, parts, self.nvec)
        return np.asarray(self.start + np.asarray(offsets).astype(self.dtype))

    def _draw(self, name: str, parts: Any, counts: Array) -> Any:
        if parts is None:
            raise InvalidValue(f"{name}: expected an array, found None")
        if counts.ndim == 0:
            return draw_offset(self.np_random, int(counts), **{name: parts})
        offsets = []
        for index, part in enumerate(check_parts(name, parts, len(counts))):
            with inside(name, index):
                offsets.append(self._draw(name, part, counts[index]))
        return offsets

    def contains(self, x: Any) -> bool:
        """Tell whether `x` has the shape, is within the ranges, and fits the dtype."""
        array = as_numbers(x, self.shape)
        if array is None or array.dtype.kind == "f":
            return False
        if isinstance(x, np.ndarray) and not np.can_cast(x.dtype, self.dtype):
            return False
        return bool(((self.start <= array) & (array <= self.start + (self.nvec - 1))).all())

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        vars(self).setdefault("start", np.zeros_like(self.nvec))

    def __getitem__(self, index: Any) -> "Discrete[IntegerT] | MultiDiscrete[IntegerT]":
        counts, firsts, rng = self.nvec[index], self.start[index], copy.deepcopy(self.np_random)
        if counts.ndim:
            return MultiDiscrete(counts, self.dtype, rng, firsts)
        return Discrete(counts[()], rng, firsts[()], self.dtype)

    def __len__(self) -> int:
        return len(self.nvec)

    def __repr__(self) -> str:
        start = f", start={self.start}" if self.start.any() else ""
        return f"MultiDiscrete({self.nvec}{start})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MultiDiscrete) or self.dtype != other.dtype:
            return False
        return np.array_equal(self.nvec, other.nvec) and np.array_equal(self.start, other.start)
