"""Building blocks for wrappers: running statistics, blank values and rescaling."""

import math
from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gymcore._internal.typing import Array
from gymcore.error import CustomSpaceError, InvalidValue
from gymcore.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    GraphInstance,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Space,
    Text,
    TextChoice,
    Tuple,
)
from gymcore.spaces.batched_values import stack_values
from gymcore.spaces.space import as_space
from gymcore.wrappers import _jit_stats
from gymcore.wrappers._rescaling import Rescaling

__all__ = [
    "RunningMeanStd",
    "create_zero_array",
    "rescale_box",
    "update_mean_var_count_from_moments",
]

# float32 gives Gymnasium's numbers, and is sound for this many updates.
_NARROW_UPDATES = 2**16


class RunningMeanStd:
    """The `mean`, `var` and `count` of all values so far.

    Args:
        epsilon: The count to start from.
        shape: The shape of one value.
        dtype: The dtype that the statistics start in.
        mean: A saved mean to carry on from.
        var: A saved variance.
        count: A saved count.
    """

    def __init__(
        self,
        epsilon: float = 1e-4,
        shape: tuple[int, ...] = (),
        dtype: DTypeLike = np.float64,
        *,
        mean: Any = None,
        var: Any = None,
        count: float | None = None,
    ) -> None:
        self.mean: Any = np.zeros(shape, dtype) if mean is None else np.array(mean)
        self.var: Any = np.ones_like(self.mean) if var is None else np.array(var)
        self.count = epsilon if count is None else count

    def update(self, x: Array) -> None:
        """Add a batch of values to the statistics.

        Args:
            x: The values, along the first axis.

        Raises:
            InvalidValue: A value is not finite. The statistics are unchanged.
        """
        x = np.asarray(x)
        if len(x) > _jit_stats.SMALL_BATCH:
            usual = _merges_as_usual(self)
            both = _jit_stats.merged(x, self.mean, self.var, self.count) if usual else None
            if both is None:
                self.update_from_moments(*_jit_stats.moments(x), len(x))
            else:
                self.mean, self.var, self.count = *both, self.count + len(x)
        elif len(x) == 1 and x.dtype.kind in "biuf" and x.dtype != np.float16:
            # NumPy would take longer to find the moments of one value than all else takes.
            value = (x if x.dtype.kind == "f" else x.astype(float))[0]
            self.update_from_moments(value, np.zeros(value.shape, value.dtype)[()], 1)
        elif len(x):
            x = x.astype(np.float32) if x.dtype == np.float16 else x
            self.update_from_moments(x.mean(axis=0), x.var(axis=0), len(x))

    def update_from_moments(self, batch_mean: Any, batch_var: Any, batch_count: float) -> None:
        """Add a batch of values, given by its own statistics.

        Args:
            batch_mean: The mean of the new values.
            batch_var: Their variance.
            batch_count: Their number.

        Raises:
            InvalidValue: The result would not be finite. The statistics are unchanged.
        """
        mean, var = self.mean, self.var
        if self.count > _NARROW_UPDATES * batch_count:
            mean, var = np.asarray(mean, float), np.asarray(var, float)
        with np.errstate(invalid="ignore", over="ignore"):
            new = update_mean_var_count_from_moments(
                mean, var, self.count, batch_mean, batch_var, batch_count
            )
        if not _is_finite(new[1]):
            raise InvalidValue(
                "running statistics: expected finite values, found a NaN or overflow"
            )
        self.mean, self.var, self.count = new

    def get_snapshot_state(self) -> dict[str, Any]:
        """Return the statistics."""
        return vars(self)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the statistics in place, as an evaluation env may share this object.

        Args:
            state: What `get_snapshot_state` returned.
        """
        vars(self).update(state)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RunningMeanStd) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    __hash__ = None  # type: ignore[assignment]


def _is_finite(values: Any) -> bool:
    if isinstance(values, float):
        return math.isfinite(values)
    finite = np.isfinite(values)
    return bool(np.count_nonzero(finite) == finite.size)  # several times as quick as `all`


def update_mean_var_count_from_moments(
    mean: Any, var: Any, count: float, batch_mean: Any, batch_var: Any, batch_count: float
) -> tuple[Any, Any, float]:
    """Merge the statistics of two sets of values, by the formula of Chan, Golub and LeVeque.

    Args:
        mean: The mean of the values so far.
        var: Their variance.
        count: Their number.
        batch_mean: The mean of the new values.
        batch_var: Their variance.
        batch_count: Their number.

    Returns:
        The mean, the variance and the count of both sets together.
    """
    total, gap = count + batch_count, batch_mean - mean
    squares = var * count + batch_var * batch_count + gap * gap * count * batch_count / total
    return mean + gap * batch_count / total, squares / total, total


_MERGES = RunningMeanStd.update_from_moments, update_mean_var_count_from_moments


def _merges_as_usual(statistics: RunningMeanStd) -> bool:
    """Tell whether moments are merged by this module's own code, which a quicker form may skip."""
    method = getattr(statistics.update_from_moments, "__func__", None)
    return method is _MERGES[0] and update_mean_var_count_from_moments is _MERGES[1]


@singledispatch
def create_zero_array(space: Space) -> Any:
    """Return the blank member of `space`: zero or the bound nearest to it, or the first value.

    Args:
        space: The space.

    Raises:
        CustomSpaceError: A custom space has no registered rule.
    """
    space = as_space("create_zero_array", space)
    if isinstance(space, Box):
        return np.asarray(np.zeros(space.shape, space.dtype).clip(space.low, space.high))
    if isinstance(space, Discrete | MultiDiscrete):
        return space.start.copy()
    if isinstance(space, MultiBinary):
        return np.zeros(space.shape, space.dtype)
    if isinstance(space, TextChoice):
        return space.texts[0]
    if isinstance(space, Text):
        return space.characters[:1] * space.min_length
    if isinstance(space, Tuple):
        return tuple(map(create_zero_array, space))
    if isinstance(space, Dict):
        return {key: create_zero_array(part) for key, part in space.items()}
    if isinstance(space, OneOf):
        return 0, create_zero_array(space[0])
    if isinstance(space, Sequence):
        return _one_blank(space.feature_space) if space.stack else ()
    if isinstance(space, Graph):
        if space.edge_space is None:
            return GraphInstance(_one_blank(space.node_space), None, None)
        links = np.zeros((1, 2), np.int64)
        return GraphInstance(_one_blank(space.node_space), _one_blank(space.edge_space), links)
    raise CustomSpaceError(
        f"create_zero_array has no rule for {type(space).__name__}: register one"
    )


def _one_blank(space: Space) -> Any:
    return stack_values(space, [create_zero_array(space)])


def rescale_box(
    box: Box, new_min: Any, new_max: Any
) -> tuple[Box, Callable[[Any], Array], Callable[[Any], Array]]:
    """Return a Box with new bounds, the linear map into it, and the map back.

    Args:
        box: The original space.
        new_min: The new lower bound, which is infinite exactly where the original one is.
        new_max: The new upper bound, likewise.
    """
    rescaling = Rescaling(box, new_min, new_max)
    return rescaling.new, rescaling.forward, rescaling.backward
