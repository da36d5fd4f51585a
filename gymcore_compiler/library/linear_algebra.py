"""Products and norms of small matrices. NumPy's come from BLAS, whose last bits may differ."""

from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import is_known
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.refusals import unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.library.creation import as_numpy


def _inner(first: Any, second: Any) -> Any:
    if len(first) != len(second):
        raise ValueError("the shapes of a matrix product do not fit")
    total = first.dtype.type(0) * second.dtype.type(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@implements(np.matmul)
def matmul(x1: Any, x2: Any) -> Any:
    a, b = as_numpy(x1), as_numpy(x2)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2):
        unsupported("compiled code multiplies only vectors and matrices")
    if a.ndim == b.ndim == 1:
        return _inner(a, b)
    result = np.empty(a.shape[:-1] + b.shape[1:], np.promote_types(a.dtype, b.dtype))
    for i in range(len(result)):
        if result.ndim == 1:
            result[i] = _inner(a[i], b) if a.ndim == 2 else _inner(a, b[:, i])
        else:
            for j in range(result.shape[1]):
                result[i, j] = _inner(a[i], b[:, j])
    return result


@implements(np.dot, np.ndarray.dot)
def dot(a: Any, b: Any) -> Any:
    return np.matmul(a, b) if np.ndim(a) and np.ndim(b) else np.multiply(a, b)


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    return np.dot(a, np.transpose(b))


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@implements(np.kron)
def kronecker_product(a: Any, b: Any) -> Any:
    a, b = as_numpy(a), as_numpy(b)
    if not 0 < a.ndim == b.ndim <= 2:
        unsupported("np.kron takes two vectors or two matrices")
    products = np.outer(a, b) if a.ndim == 1 else a[:, None, :, None] * b[:, None]
    return products.reshape(tuple(n * b.shape[k] for k, n in enumerate(a.shape)))


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    x, y = np.atleast_1d(a), np.atleast_1d(v)
    dtype = np.promote_types(x.dtype, y.dtype)
    # NumPy has BLAS sum floats, except where a kernel of up to 11 lies wholly inside.
    modes = ("valid",) if dtype.kind == "f" else ("valid", "same", "full")
    if mode not in modes or not x.ndim == y.ndim == 1:
        unsupported('np.convolve takes vectors, and those of floats only in the mode "valid"')
    x, y = as_numpy(x, dtype), as_numpy(y, dtype)
    if len(y) > len(x):
        x, y = y, x
    if not len(y) or (dtype.kind == "f" and len(y) > 11):
        return in_numpy(np.convolve, x, y, mode)
    before = 0 if mode == "valid" else len(y) // 2 if mode == "same" else len(y) - 1
    after = len(y) - 1 - before if mode == "same" else before
    x = np.pad(x, (before, after))
    result = np.empty(len(x) - len(y) + 1, dtype)
    for index in range(len(result)):
        result[index] = _inner(x[index : index + len(y)], y[::-1])
    return result


@implements(np.cross)
def cross(a: Any, b: Any) -> Any:
    x, y = as_numpy(a), as_numpy(b)
    if (is_known(x.shape[-1]) and x.shape[-1] != 3) or (is_known(y.shape[-1]) and y.shape[-1] != 3):
        unsupported("np.cross takes vectors of three numbers in compiled code")
    if not x.shape[-1] == y.shape[-1] == 3:
        raise ValueError("np.cross takes vectors of three numbers in compiled code")
    (x0, x1, x2), (y0, y1, y2) = np.moveaxis(x, -1, 0), np.moveaxis(y, -1, 0)
    parts = x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0
    return np.array(parts) if x.ndim == y.ndim == 1 else np.stack(parts, -1)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = as_numpy(x)
    x = x if x.dtype.kind == "f" else x.astype(float)
    is_matrix = axis is None and x.ndim > 1
    if axis is None and not keepdims and (ord is None or ord == ("fro" if is_matrix else 2)):
        return np.sqrt(_inner(x.ravel(), x.ravel()))
    if is_matrix and ord is not None:
        unsupported("compiled code has only the Frobenius norm of a matrix")
    if ord is None or ord == 2:
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(x != 0, axis, x.dtype, keepdims=keepdims)
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    return np.sum(np.abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@implements(np.diagonal, np.ndarray.diagonal)
def diagonal(a: Any, offset: Any = 0) -> Any:
    a = as_numpy(a)
    rows = np.arange(max(-offset, 0), min(a.shape[0], a.shape[1] - offset))
    return a[rows, rows + offset]


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = as_numpy(v)
    if v.ndim == 2:
        return np.diagonal(v, k)
    result = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    for index, item in enumerate(v):
        result[index + max(-k, 0), index + max(k, 0)] = item
    return result


def _diagonals(m: Any) -> Any:
    """Return for each item the number of its diagonal."""
    return np.arange(m.shape[-1]) - np.arange(m.shape[-2 if m.ndim > 1 else 0])[:, None]


@implements(np.tril)
def lower_triangle(m: Any, k: Any = 0) -> Any:
    m = as_numpy(m)
    return np.where(_diagonals(m) <= k, m, m.dtype.type(0))


@implements(np.triu)
def upper_triangle(m: Any, k: Any = 0) -> Any:
    m = as_numpy(m)
    return np.where(_diagonals(m) >= k, m, m.dtype.type(0))


@implements(np.trace, np.ndarray.trace)
def trace(a: Any, offset: Any = 0) -> Any:
    return np.diagonal(a, offset).sum()


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    matrix, result = np.array(a, float), np.array(b, float)
    if not matrix.shape == (len(result), len(result)):
        raise np.linalg.LinAlgError("the matrix must be square, with a row for each of b")
    for column in range(len(matrix)):
        pivot = column + int(np.abs(matrix[column:, column]).argmax())
        if matrix[pivot, column] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        matrix[column], matrix[pivot] = matrix[pivot].copy(), matrix[column].copy()
        result[column], result[pivot] = result[pivot].copy(), result[column].copy()
        for row in range(column + 1, len(matrix)):
            factor = matrix[row, column] / matrix[column, column]
            matrix[row] -= factor * matrix[column]
            result[row] -= factor * result[column]
    for row in range(len(matrix) - 1, -1, -1):
        result[row] = (result[row] - matrix[row, row + 1 :] @ result[row + 1 :]) / matrix[row, row]
    is_narrow = as_numpy(a).dtype == as_numpy(b).dtype == np.dtype(np.float32)
    return result.astype(np.float32) if is_narrow else result


@implements(np.linalg.inv)
def inverse(a: Any) -> Any:
    return np.linalg.solve(a, np.eye(len(a), dtype=as_numpy(a).dtype))
