"""What is read off an array's sorted items."""

import math
from typing import Any

import numpy as np

from gymcore_compiler.frontend.forms import ArrayLike
from gymcore_compiler.frontend.operations.broadcasting import map_items
from gymcore_compiler.frontend.operations.callbacks import in_numpy, in_numpy_like
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy
from gymcore_compiler.library.lists import sorted_order

#: Above this many items, NumPy's faster sort repays the cost of calling it.
_LONG = 1000


def _is_for_numpy(row: Any) -> bool:
    """NumPy says what no items give, and where a NaN or a negative zero ends up."""
    if not 0 < len(row) <= _LONG:
        return True
    return row.dtype.kind == "f" and any(
        x != x or (x == 0 and math.copysign(1, x) < 0) for x in row
    )


def _sorted(row: Any) -> Any:
    return row[np.array(sorted_order(row, False))]


@implements(np.unique)
def unique(ar: ArrayLike) -> Any:
    row = np.ravel(ar)
    if _is_for_numpy(row):
        return in_numpy(np.unique, row)
    result, count = _sorted(row), 1
    for item in result:
        if item != result[count - 1]:
            result[count], count = item, count + 1
    return result[:count].copy()


@implements(np.median)
def median(a: ArrayLike) -> Any:
    row = np.ravel(a)
    if _is_for_numpy(row):
        return in_numpy_like(np.mean(np.zeros(1, row.dtype)), np.median, row)
    return np.mean(_sorted(row)[(len(row) - 1) // 2 : len(row) // 2 + 1])


def _quantile(ranked: Any, q: Any) -> Any:
    if not 0 <= q <= 1:
        raise ValueError("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    last = len(ranked) - 1
    index = int(last * q)
    low, high, share = ranked[index], ranked[min(index + 1, last)], last * q - index
    return high - (high - low) * (1 - share) if share >= 0.5 else low + (high - low) * share


def _has_small_range(row: Any) -> bool:
    """Tell whether no two items' difference overflows, of which NumPy may warn."""
    most = np.finfo(row.dtype).max if row.dtype.kind == "f" else np.iinfo(row.dtype).max
    return float(row.max()) - float(row.min()) < float(most)


@implements(np.quantile)
def quantile(a: ArrayLike, q: ArrayLike) -> Any:
    row, q = np.ravel(a), as_numpy(q)
    # The dtype of any other result depends on NumPy's version.
    if q.dtype != np.float64 or not (row.dtype == np.float64 or row.dtype.kind in "iu"):
        unsupported("compiled code has quantiles only of integers and 64-bit floats")
    if q.ndim > 1:
        unsupported("compiled code takes quantiles in one axis")
    if _is_for_numpy(row) or not np.size(q) or not _has_small_range(row):
        return in_numpy_like(q, np.quantile, row, q)
    ranked = _sorted(row)
    return map_items(lambda each: _quantile(ranked, each), q)


@implements(np.percentile)
def percentile(a: ArrayLike, q: ArrayLike) -> Any:
    return quantile(a, np.true_divide(q, 100))
