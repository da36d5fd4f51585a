"""Arrays between a lower and an upper bound."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gymcore._internal.checks import describe, is_integer, is_real
from gymcore._internal.typing import Array, TypeVar
from gymcore.error import InvalidBound, InvalidType, InvalidValue
from gymcore.spaces.space import ArraySpace, Seed

ScalarT = TypeVar("ScalarT", bound=np.generic, covariant=True, default=Any)


class Box(ArraySpace[NDArray[ScalarT]]):
    """Arrays whose entries lie in closed intervals, which may be unbounded.

    `bounded_below` and `bounded_above` tell which bounds are finite.

    Args:
        low: The lower bound, as a number or an array.
        high: The upper bound, likewise.
        shape: The shape of a value. By default the arrays give it, and two numbers give `(1,)`.
        dtype: A float, integer or bool type.
        seed: A seed or a generator for `sample`.

    Raises:
        InvalidBound: A lower bound is above its upper one.
    """

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        shape: Iterable[int] | None = None,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
    ) -> None:
        if dtype is None or np.dtype(dtype).kind not in "biuf":
            raise InvalidValue(f"Box dtype: expected a float, integer or bool type, found {dtype}")
        low, high = _as_bound("low", low), _as_bound("high", high)
        super().__init__(_shape_of(shape, low, high), dtype, seed)
        self.low, self.bounded_below = self._fit("low", low, -np.inf)
        self.high, self.bounded_above = self._fit("high", high, np.inf)
        crossed = self.low > self.high
        if crossed.any():
            raise InvalidBound(
                f"Box: expected low <= high, found {self.low[crossed][0]} > {self.high[crossed][0]}"
            )

    def _fit(self, name: str, bound: Any, infinity: float) -> tuple[Array, Array]:
        """Return a bound in this space's shape and dtype, and where it is finite."""
        if isinstance(bound, np.ndarray) and bound.shape != self.shape:
            raise InvalidBound(f"Box {name}: expected shape {self.shape}, found {bound.shape}")
        bound = np.asarray(bound)
        finite = np.asarray(bound != infinity)
        smallest, largest = dtype_range(self.dtype)
        if bound.size and bound.dtype != self.dtype:
            counted = bound if self.dtype.kind in "ub" else bound[finite]
            if self.dtype.kind == "f":
                counted = counted[np.abs(counted) != np.inf]
            for extreme in (
                np.array([counted.min(), counted.max()]).tolist() if counted.size else ()
            ):
                if not smallest <= extreme <= largest:
                    raise InvalidBound(
                        f"Box {name}: expected a value that fits {self.dtype}, found {extreme}"
                    )
        if self.dtype.kind == "i" and not finite.all():
            fitted = np.full(self.shape, largest if infinity > 0 else smallest, self.dtype)
            np.copyto(fitted, np.where(finite, bound, 0), casting="unsafe", where=finite)
        else:
            fitted = np.full(self.shape, bound, self.dtype)
        return fitted, np.full(self.shape, finite)

    def is_bounded(self, manner: str = "both") -> bool:
        """Tell whether every entry has finite bounds.

        Args:
            manner: The sides to look at, which are `"below"`, `"above"` or `"both"`.
        """
        sides = {"below": [self.bounded_below], "above": [self.bounded_above]}
        sides["both"] = sides["below"] + sides["above"]
        if manner not in sides:
            raise InvalidValue(f"manner: expected one of {list(sides)}, found {describe(manner)}")
        return all(side.all() for side in sides[manner])

    def sample(self, mask: None = None, probability: None = None) -> NDArray[ScalarT]:
        """Draw each entry: uniform with two bounds, exponential with one, normal with none.

        Args:
            mask: Must be None.
            probability: Must be None.
        """
        if mask is not None or probability is not None:
            raise InvalidValue("a Box cannot be sampled with a mask or a probability")
        whole = self.dtype.kind != "f"
        low, high = self.low.astype(float), self.high.astype(float)
        if whole:
            high += 1
        below, above, rng = self.bounded_below, self.bounded_above, self.np_random
        drawn = np.empty(self.shape)
        # The order of these draws decides which sample a seed gives.
        if not (below & above).all():
            free, floored, capped = ~(below | above), below & ~above, above & ~below
            drawn[free] = rng.normal(size=free.sum())
            drawn[floored] = low[floored] + rng.exponential(size=floored.sum())
            drawn[capped] = high[capped] - rng.exponential(size=capped.sum())
        closed = below & above
        drawn[closed] = _between(low[closed], high[closed], rng.random(np.count_nonzero(closed)))
        if whole:
            smallest, largest = dtype_range(self.dtype)
            # The float nearest to a 64-bit maximum lies above it, and would wrap around.
            ceiling = largest if float(largest) == largest else np.nextafter(float(largest), 0)
            drawn = np.floor(drawn).clip(smallest, ceiling)
        return np.asarray(drawn.astype(self.dtype).clip(self.low, self.high), self.dtype)

    def contains(self, x: Any) -> bool:
        """Tell whether `x` has the shape, is within the bounds, and fits the dtype unchanged."""
        if not isinstance(x, np.ndarray):
            try:
                given = np.asarray(x)
                if given.dtype.kind not in "biuf":
                    return False
                with np.errstate(all="ignore"):
                    x = given.astype(self.dtype)
            except (TypeError, ValueError):
                return False
            if self.dtype.kind != "f" and (x != given).any():
                return False
        if x.shape != self.shape or not np.can_cast(x.dtype, self.dtype):
            return False
        return bool(((self.low <= x) & (x <= self.high)).all())

    @property
    def low_repr(self) -> str:
        """`low` as text: one number if all its entries are the same."""
        return _bound_text(self.low)

    @property
    def high_repr(self) -> str:
        """`high` as text: one number if all its entries are the same."""
        return _bound_text(self.high)

    def __repr__(self) -> str:
        return f"Box({self.low_repr}, {self.high_repr}, {self.shape}, {self.dtype})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Box) or (self.shape, self.dtype) != (other.shape, other.dtype):
            return False
        # The tolerance is relative alone, so that tiny ranges are not all equal.
        return all(
            np.array_equal(ours, theirs) or (self.dtype.kind == "f" and _close(ours, theirs))
            for ours, theirs in ((self.low, other.low), (self.high, other.high))
        )


def dtype_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """Return the smallest and largest finite value of a numeric dtype, as Python numbers."""
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _close(first: Array, second: Array) -> bool:
    with np.errstate(over="ignore"):
        return np.allclose(first, second, atol=0) and np.allclose(second, first, atol=0)


def _between(low: Array, high: Array, fraction: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        width = high - low
        if np.isfinite(width).all():
            return np.asarray(low + width * fraction)
        blend = low * (1 - fraction) + high * fraction
        return np.asarray(np.where(np.isfinite(width), low + width * fraction, blend))


def _as_bound(name: str, bound: Any) -> Any:
    if isinstance(bound, list | tuple):
        bound = np.array(bound)
    if not (is_real(bound) or (isinstance(bound, np.ndarray) and bound.dtype.kind in "biuf")):
        raise InvalidBound(f"Box {name}: expected a number or an array, found {describe(bound)}")
    if np.any(bound != bound):
        raise InvalidBound(f"Box {name}: expected a number, found NaN")
    return bound


def _shape_of(shape: Any, low: Any, high: Any) -> tuple[int, ...]:
    if shape is None:
        return next((bound.shape for bound in (low, high) if isinstance(bound, np.ndarray)), (1,))
    sizes = tuple(shape) if isinstance(shape, Iterable) else None
    if sizes is None or not all(map(is_integer, sizes)):
        raise InvalidType(f"Box shape: expected a tuple of integers, found {describe(shape)}")
    if any(size < 0 for size in sizes):
        raise InvalidValue(f"Box shape: expected no negative size, found {sizes}")
    return tuple(map(int, sizes))


def _bound_text(bound: Array) -> str:
    return str(bound.flat[0] if bound.size and (bound == bound.flat[0]).all() else bound)
