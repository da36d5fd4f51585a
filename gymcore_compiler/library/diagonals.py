"""The diagonals and the triangles of matrices."""

from typing import Any

import numpy as np

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Array, Count, Matrix, Nested, Vector
from gymcore_compiler.frontend.operations.array_likes import as_numpy
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.list_arguments import implements_for_lists
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements, operation
from gymcore_compiler.frontend.operations.views import read_only
from gymcore_compiler.frontend.values import Value, runtime


@operation()
def _main_diagonal(b: Builder, matrix: Value, length: Value) -> Value:
    view = View.of(matrix).moved(b, 0)
    return view._replace(shape=[runtime(length).word], strides=[b.let(sum(view.strides))]).value()


@implements()
def _diagonal(a: Any, offset: Any) -> Any:
    if a.ndim != 2:
        unsupported("compiled code takes the diagonals only of a matrix")
    rest = a[max(-int(offset), 0) :, max(int(offset), 0) :]
    return _main_diagonal(rest, min(rest.shape[0], rest.shape[1]))


@implements_for_lists(np.diagonal, np.ndarray.diagonal)
def diagonal(a: Matrix | Nested, offset: Count = 0) -> Any:
    return read_only(_diagonal(as_numpy(a), offset))


@implements_for_lists(np.diag)
def diag(v: Vector | Matrix | Nested, k: Count = 0) -> Any:
    v = as_numpy(v)
    if v.ndim != 1:
        return read_only(_diagonal(v, k))
    result = np.zeros((len(v) + abs(int(k)), len(v) + abs(int(k))), v.dtype)
    _diagonal(result, k)[:] = v
    return result


@implements_for_lists(np.trace, np.ndarray.trace)
def trace(a: Matrix | Nested, offset: Count = 0) -> Any:
    return _diagonal(as_numpy(a), offset).sum()


def _numbers_of_diagonals(m: Any) -> Any:
    return np.arange(m.shape[-1]) - np.arange(m.shape[-2 if m.ndim > 1 else 0])[:, None]


@implements_for_lists(np.tril)
def lower_triangle(m: Array | Nested, k: Count = 0) -> Any:
    m = as_numpy(m)
    return np.where(_numbers_of_diagonals(m) <= k, m, m.dtype.type(0))


@implements_for_lists(np.triu)
def upper_triangle(m: Array | Nested, k: Count = 0) -> Any:
    m = as_numpy(m)
    return np.where(_numbers_of_diagonals(m) >= k, m, m.dtype.type(0))
