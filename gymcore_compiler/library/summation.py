"""The order in which NumPy adds up one row. Each function casts the items to the type of `zero`.

None of them warns, which keeps the loops short. A sum that is not finite is left to the caller.
"""

from typing import Any

import numpy as np

from gymcore_compiler.frontend.operations.array_likes import is_known
from gymcore_compiler.frontend.operations.assumptions import has_usual_buffer
from gymcore_compiler.frontend.operations.refusals import unsupported

#: The items that NumPy's loops take at a time, where they need a buffer.
BUFFER = 8192
_LEAST_BUFFER, _BLOCK = 16, 128


def _probe_buffering() -> bool:
    row = np.zeros(BUFFER + 8)
    row[0], row[BUFFER - 1 : BUFFER + 1] = 2.0**53, 1  # each 1 is lost unless the two meet first
    return bool(row.sum() == row[0])


_ALWAYS_BUFFERS = _probe_buffering()  # as NumPy did up to 2.2


def sum_in_order(row: Any, zero: Any) -> Any:
    """Add one item after another."""
    total = zero
    with np.errstate(all="ignore"):
        for item in row:
            total = np.add(total, type(zero)(item))
    return total


def require_usual_buffer(length: Any) -> None:
    """Leave a sum of so many items to NumPy, if `np.setbufsize` may have changed its bits."""
    if not (is_known(length) and length <= _LEAST_BUFFER) and not has_usual_buffer():
        unsupported("np.setbufsize has changed the order in which NumPy adds")


def sum_pairwise(row: Any, zero: Any) -> Any:
    """Add the items as NumPy's inner loop does."""
    if zero.dtype.kind != "f" or (is_known(len(row)) and len(row) < 8):
        return sum_in_order(row, zero)
    if _ALWAYS_BUFFERS or row.dtype != zero.dtype:
        require_usual_buffer(len(row))
    return _sum_block(row, zero) if len(row) <= _BLOCK else _sum_long(row, zero)


def sum_in_runs(row: Any, zero: Any, length: Any) -> Any:
    """Add the pairwise sums of each `length` items in order."""
    if zero.dtype.kind != "f" or length <= 1:
        return sum_in_order(row, zero)
    total = zero
    with np.errstate(all="ignore"):
        for start in range(0, len(row), length):
            total += sum_pairwise(row[start : start + length], zero)
    return total


def _sum_block(row: Any, zero: Any) -> Any:
    if len(row) < 8:
        return sum_in_order(row, zero)
    whole, cast = len(row) - len(row) % 8, type(zero)
    with np.errstate(all="ignore"):
        s = tuple(cast(row[k]) for k in range(8))
        for start in range(8, whole, 8):
            s = tuple(s[k] + cast(row[start + k]) for k in range(8))
        total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
        for index in range(whole, len(row)):
            total += cast(row[index])
        total += zero  # so that no sum is -0.0
    return total


def _sum_long(row: Any, zero: Any) -> Any:
    total, length = zero, BUFFER if _ALWAYS_BUFFERS or row.dtype != zero.dtype else len(row)
    with np.errstate(all="ignore"):
        for start in range(0, len(row), length):
            total += _sum_in_halves(row[start : start + length], zero)
    return total


def _sum_in_halves(row: Any, zero: Any) -> Any:
    # Each level has the length of a second half that is still to come, and the first half's sum.
    lengths, sums = np.empty(64, int), np.empty(64, zero.dtype)
    start, length, depth = 0, len(row), 0
    while True:
        while length > _BLOCK:
            half = length // 2 - length // 2 % 8
            lengths[depth], length, depth = length - half, half, depth + 1
        total = _sum_block(row[start : start + length], zero)
        start += length
        while depth and not lengths[depth - 1]:
            depth -= 1
            total = sums[depth] + total
        if not depth:
            return total
        sums[depth - 1], length, lengths[depth - 1] = total, int(lengths[depth - 1]), 0
