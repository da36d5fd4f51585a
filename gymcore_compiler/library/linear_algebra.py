"""Products, norms and inverses, which NumPy's own loops have BLAS and LAPACK compute."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.linalg import _umath_linalg

from gymcore_compiler.frontend import forms
from gymcore_compiler.frontend.forms import Array, ArrayLike, Count, Counts, Flag, Nested, Number
from gymcore_compiler.frontend.operations.array_likes import as_numpy, is_fixed, is_known
from gymcore_compiler.frontend.operations.callbacks import in_numpy
from gymcore_compiler.frontend.operations.floating_errors import is_rare, note_errors
from gymcore_compiler.frontend.operations.inner_loops import run_core_loop, runs_forward
from gymcore_compiler.frontend.operations.list_arguments import implements_for_lists
from gymcore_compiler.frontend.operations.refusals import beyond_limit, unsupported
from gymcore_compiler.frontend.operations.registry import implements
from gymcore_compiler.frontend.operations.views import is_contiguous, is_fortran
from gymcore_compiler.library import diagonals  # noqa: F401 (which registers its functions)
from gymcore_compiler.runtime import numpy_behaviour
from gymcore_compiler.runtime.floating_errors import INVALID

Factor: TypeAlias = Annotated[Any, forms.arrays("a vector or a matrix", ranks=[1, 2])] | Nested
Square: TypeAlias = forms.Matrix | Nested
_DOT_REPORTS, _CONVOLVE_FUSES = (
    numpy_behaviour.dot_reports_errors(),
    numpy_behaviour.convolve_fuses(),
)
_LOOPS: Any = _umath_linalg
_SOLVE_VECTOR, _SOLVE, _INVERT, _DETERMINANT = _LOOPS.solve1, _LOOPS.solve, _LOOPS.inv, _LOOPS.det
# NumPy has BLAS sum the products with a longer kernel.
_SHORT_KERNEL = 11


@implements()
def _factor(a: Any) -> Any:
    a = as_numpy(a)
    if not 0 < a.ndim <= 2:
        unsupported("compiled code multiplies only vectors and matrices")
    return a


def _product(a: Any, b: Any, name: Any) -> Any:
    """Multiply two arrays of one dtype. Any errors are reported under the name."""
    if a.shape[-1] != len(b):
        raise ValueError("the shapes of a matrix product do not fit")
    if a.ndim == b.ndim == 1:  # for which both loops call the same function, and this one sooner
        item = np.empty(1, a.dtype)
        errors = run_core_loop(np.vecdot, a.shape, a, b, item)
        if name is not None:
            note_errors(name, errors)
        return item[0]
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    result = np.empty((len(left), right.shape[1]), a.dtype)
    if result.size:
        errors = run_core_loop(np.matmul, (*left.shape, right.shape[1]), left, right, result)
        if name is not None:
            note_errors(name, errors)
    return result[0] if a.ndim == 1 else result[:, 0] if b.ndim == 1 else result


@implements_for_lists(np.matmul)
def matmul(x1: Factor, x2: Factor, /) -> Any:
    a, b = _factor(x1), _factor(x2)
    dtype = np.promote_types(a.dtype, b.dtype)
    a = a if a.dtype == dtype else np.ascontiguousarray(a, dtype)
    return _product(a, b if b.dtype == dtype else np.ascontiguousarray(b, dtype), "matmul")


@implements_for_lists(np.ndarray.__imatmul__)
def multiply_in_place(a: forms.Vector | forms.Matrix, other: Square, /) -> Any:
    b = as_numpy(other)
    if b.ndim != 2 or np.promote_types(a.dtype, b.dtype) != a.dtype:
        unsupported("compiled code has @= only for a matrix whose dtype fits")
    if b.shape[0] != b.shape[1]:
        raise ValueError("the shapes of a matrix product do not fit")
    if is_rare(not is_contiguous(a)):
        in_numpy(np.matmul, a, b, out=a)
    else:
        a[...] = np.matmul(a, b)
    return a


def _has_no_dtype(given: Any, array: Any) -> Any:
    return not isinstance(given, np.ndarray) and array.size == 0


def _suits_blas(a: Any) -> Any:
    return runs_forward(a) if a.ndim == 1 else is_contiguous(a) or is_fortran(a)


@implements_for_lists(np.dot, np.ndarray.dot)
def dot(a: ArrayLike, b: ArrayLike) -> Any:
    x, y = as_numpy(a), as_numpy(b)
    dtype = np.promote_types(x.dtype, y.dtype)
    if x.dtype != y.dtype and (_has_no_dtype(a, x) or _has_no_dtype(b, y)):
        beyond_limit("compiled code cannot tell the dtype of np.dot with an empty list")
    if dtype.kind != "f":
        return np.matmul(x, y) if x.ndim and y.ndim else np.multiply(x, y)
    x, y = as_numpy(_factor(x), dtype), as_numpy(_factor(y), dtype)
    if x.shape[-1] != len(y):
        raise ValueError("the shapes of a matrix product do not fit")
    # This calls BLAS as `matmul` does, except that it copies what that cannot take, and that it
    # takes a single item for a number.
    if not _suits_blas(x) and min(x.shape) > 1:
        x = np.ascontiguousarray(x)
    if not _suits_blas(y) and min(y.shape) > 1:
        y = np.ascontiguousarray(y)
    if is_rare(not (_suits_blas(x) and _suits_blas(y)) or (len(y) == 1 and not _is_plain(x, y))):
        return in_numpy(np.dot, x, y)
    if x.size == y.size == 1:
        return x[0] * y[0] if x.ndim == y.ndim == 1 else (x * y).reshape(x.shape[:-1] + y.shape[1:])
    return _product(x, y, "dot" if _DOT_REPORTS else None)


def _is_plain(x: Any, y: Any) -> Any:
    """Tell whether no product of their items overflows, underflows or is a NaN."""
    return all(each == 0 or 1e-18 < abs(each) < 1e18 for a in (x, y) for each in a.ravel())


@implements_for_lists(np.inner)
def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    if np.ndim(a) > 2 or np.ndim(b) > 2:
        unsupported("compiled code multiplies only vectors and matrices")
    return np.dot(a, as_numpy(b).T if np.ndim(a) and np.ndim(b) else b)


@implements_for_lists(np.outer)
def outer(a: ArrayLike, b: ArrayLike) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@implements_for_lists(np.kron)
def kronecker_product(a: Factor, b: Factor) -> Any:
    a, b = as_numpy(a), as_numpy(b)
    if not 0 < a.ndim == b.ndim <= 2:
        unsupported("np.kron takes two vectors or two matrices")
    products = a[:, None] * b if a.ndim == 1 else a[:, None, :, None] * b[:, None]
    return products.reshape(tuple(n * b.shape[k] for k, n in enumerate(a.shape)))


@implements_for_lists(np.convolve)
def convolve(
    a: forms.Vector | Nested,
    v: forms.Vector | Nested,
    mode: Literal["full", "same", "valid"] = "full",
) -> Any:
    x, y = as_numpy(a), as_numpy(v)
    dtype = np.promote_types(x.dtype, y.dtype)
    if not x.ndim == y.ndim == 1 or (dtype.kind == "f" and (mode != "valid" or _CONVOLVE_FUSES)):
        unsupported('np.convolve takes vectors, and those of floats only in the mode "valid"')
    x, y = as_numpy(x, dtype), as_numpy(y, dtype)
    if len(y) > len(x):
        x, y = y, x
    if not len(y) or (dtype.kind == "f" and len(y) > _SHORT_KERNEL):
        return in_numpy(np.convolve, x, y, mode)
    before = 0 if mode == "valid" else len(y) // 2 if mode == "same" else len(y) - 1
    after = len(y) - 1 - before if mode == "same" else before
    x = np.pad(x, (before, after))
    result = np.empty(len(x) - len(y) + 1, dtype)
    with np.errstate(all="ignore"):
        for index in range(len(result)):
            total = dtype.type(0)
            for place, weight in enumerate(y[::-1]):
                total += x[index + place] * weight
            result[index] = total
    return result


def _cross_part(x: Any, y: Any, i: Any, j: Any) -> Any:
    if x.ndim == y.ndim == 1:
        return np.subtract(np.multiply(x[i], y[j]), np.multiply(x[j], y[i]))
    return x[..., i] * y[..., j] - x[..., j] * y[..., i]


@implements_for_lists(np.cross)
def cross(a: Array | Nested, b: Array | Nested) -> Any:
    x, y = as_numpy(a), as_numpy(b)
    if (is_known(x.shape[-1]) and x.shape[-1] == 2) or (is_known(y.shape[-1]) and y.shape[-1] == 2):
        unsupported("np.cross takes vectors of three numbers in compiled code")
    if not (2 <= x.shape[-1] <= 3 and 2 <= y.shape[-1] <= 3):
        raise ValueError("np.cross takes vectors of three numbers")
    if not x.shape[-1] == y.shape[-1] == 3:
        beyond_limit("np.cross takes vectors of three numbers in compiled code")
    first = _cross_part(x, y, 1, 2)
    result = np.empty((*first.shape, 3), first.dtype)
    result[..., 0] = first
    result[..., 1] = _cross_part(x, y, 2, 0)
    result[..., 2] = _cross_part(x, y, 0, 1)
    return result


def _in_memory_order(x: Any) -> Any:
    if x.ndim == 2 and runs_forward(x):
        return np.ravel(x.T if is_fortran(np.copy(x)) else x)
    if is_rare(not is_fortran(x)):
        return in_numpy(np.ravel, x, "K")
    return np.ravel(x.T)


@implements_for_lists(np.linalg.norm)
def norm(
    x: Number | Array | Nested,
    ord: Number | Literal["fro"] | None = None,
    axis: Count | Counts | None = None,
    keepdims: Flag = False,
) -> Any:
    x = as_numpy(x)
    x = x if x.dtype.kind == "f" else x.astype(float)
    is_frobenius = ord is None or (isinstance(ord, str) and x.ndim == 2 and axis is None)
    if axis is None and (is_frobenius or (x.ndim == 1 and not isinstance(ord, str) and ord == 2)):
        flat = np.ravel(x) if x.ndim < 2 or is_contiguous(x) else _in_memory_order(x)
        length = np.sqrt(_product(flat, flat, "dot" if _DOT_REPORTS else None))
        return np.full((1,) * x.ndim, length) if keepdims and x.ndim else length
    count = x.ndim if axis is None else len(axis) if is_fixed(axis) else 1
    if isinstance(ord, str) or not x.ndim or not (count == 1 or (count == 2 and ord is None)):
        unsupported("compiled code has only the norms of vectors, and the Frobenius norm")
    if ord is None or ord == 2:
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return np.sum((x != 0).astype(x.dtype), axis, keepdims=keepdims)
    if ord == np.inf:
        if is_rare(not x.size):
            return in_numpy(np.linalg.norm, x, ord, axis, keepdims)
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    powers = np.abs(x)
    powers **= ord
    total = np.sum(powers, axis, keepdims=keepdims)
    total **= np.reciprocal(x.dtype.type(ord))
    return total


@implements()
def _square(a: Any) -> Any:
    """Return a matrix in the dtype that NumPy gives to LAPACK."""
    if a.ndim != 2:
        unsupported("compiled code takes one matrix at a time")
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return as_numpy(a, float)


def _solution(result: Any, errors: Any, dtype: Any) -> Any:
    if errors & INVALID:
        raise np.linalg.LinAlgError("Singular matrix")
    return result.astype(np.float32) if dtype == np.float32 else result


@implements_for_lists(np.linalg.solve)
def solve(a: Square, b: Factor) -> Any:
    a, b = as_numpy(a), _factor(b)
    matrix, result = _square(a), np.empty(b.shape)
    if len(b) != len(matrix):
        raise ValueError("b must have a row for each of the matrix")
    loop = _SOLVE_VECTOR if b.ndim == 1 else _SOLVE
    errors = run_core_loop(loop, b.shape, matrix, as_numpy(b, float), result) if b.size else 0
    return _solution(result, errors, a.dtype if a.dtype == b.dtype else result.dtype)


@implements_for_lists(np.linalg.inv)
def inverse(a: Square) -> Any:
    a = as_numpy(a)
    matrix, result = _square(a), np.empty(a.shape)
    errors = run_core_loop(_INVERT, (len(a),), matrix, result) if len(a) else 0
    return _solution(result, errors, a.dtype)


@implements_for_lists(np.linalg.det)
def determinant(a: Square) -> Any:
    a, result = as_numpy(a), np.empty(1)
    note_errors("det", run_core_loop(_DETERMINANT, (len(a),), _square(a), result))
    return np.float32(result[0]) if a.dtype == np.float32 else result[0]
