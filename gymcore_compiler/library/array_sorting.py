"""Sorting arrays of one axis, and taking arrays as sets."""

import math
from typing import Any, Literal

import numpy as np

from gymcore_compiler.frontend.forms import ArrayLike, Bool, Nested, Vector
from gymcore_compiler.frontend.operations.array_likes import as_numpy
from gymcore_compiler.frontend.operations.callbacks import in_numpy, in_numpy_like
from gymcore_compiler.frontend.operations.floating_errors import is_rare
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.views import with_shape
from gymcore_compiler.library.sorting import sorted_order

Kind = Literal["stable", "mergesort", "quicksort", "heapsort"] | None


@implements(np.argsort)
def argsort(a: Vector | Nested, *, kind: Kind = None) -> Any:
    return _argsort(as_numpy(a), kind)


@implements(np.ndarray.argsort)
def argsort_method(a: Vector, /, *, kind: Kind = None) -> Any:
    return _argsort(a, kind)


@implements()
def _argsort(a: Any, kind: Any) -> Any:
    if a.ndim != 1:
        unsupported("compiled code sorts only arrays of one axis")
    order = np.array(sorted_order(a, False), int)
    ranked, is_stable = a[order], kind in ("stable", "mergesort")
    # NumPy's quick sort leaves equal items in an order of its own, and a NaN goes last.
    is_plain = np.all(ranked[:-1] <= ranked[1:] if is_stable else ranked[:-1] < ranked[1:])
    return order if is_plain else in_numpy(np.argsort, a, kind=kind)


@implements(np.sort)
def sort(a: Vector | Nested) -> Any:
    return _sort(as_numpy(a))


@implements()
def _sort(a: Any) -> Any:
    if a.ndim != 1:
        unsupported("compiled code sorts only arrays of one axis")
    # The order of the two zeros, and the bits of a NaN, depend on the CPU.
    if a.dtype.kind == "f" and is_rare(
        any(x != x or (x == 0 and math.copysign(1, x) < 0) for x in a)
    ):
        return in_numpy(np.sort, a)
    return a[np.array(sorted_order(a, False), int)]


@implements(np.ndarray.sort)
def sort_in_place(a: Vector, /) -> None:
    a[:] = _sort(a)


@implements(np.isin)
def is_in(element: ArrayLike, test_elements: ArrayLike, *, invert: Bool = False) -> Any:
    items, pool = np.ravel(element), np.ravel(test_elements)
    found = np.empty(len(items), bool)
    if len(items) * len(pool) > 50_000:  # where NumPy's sorting beats a search
        found = in_numpy_like(found, np.isin, items, pool, invert=invert)
    else:
        for index, item in enumerate(items):
            found[index] = any(item == each for each in pool) != invert
    return with_shape(found, np.shape(element))


@implements(np.setdiff1d)
def set_difference(ar1: ArrayLike, ar2: ArrayLike) -> Any:
    distinct = np.unique(ar1)
    return distinct[np.isin(distinct, ar2, invert=True)]
