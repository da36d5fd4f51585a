"""Which class a number in a column has, where that is not the one that the column stands for.

An `np.float64` promotes a float32 and a `float` does not, and the 0 in a list of floats is an
`int`. So beside such a number lies the code of its class.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gymcore._internal.typing import Array

#: By their codes, which snapshots hold. 0 stands for the column's own class.
CLASSES: tuple[Any, ...] = (
    *(None, bool, int, float, np.bool_, np.float32, np.float64),
    *(np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64),
)
_CODES = {cls: code for code, cls in enumerate(CLASSES)} | {np.longlong: 10, np.ulonglong: 14}
#: Up to this, a column of floats holds every integer.
LARGEST_WHOLE = 2**53


def code_of(cls: type, own: type | None = None) -> int | None:
    """Return a class's code in a column of the class `own`, or None if it has none."""
    return 0 if cls is own else _CODES.get(cls)


def with_classes(numbers: Iterable[Any], codes: Array) -> list[Any]:
    """Return a column's numbers, each in its class."""
    pairs = zip(numbers, codes.tolist(), strict=True)
    return [CLASSES[code](number) if code else number for number, code in pairs]


def codes_in(codes: Array) -> tuple[int, ...]:
    """Return the different codes in an array."""
    return tuple(np.flatnonzero(np.bincount(codes.ravel())).tolist())


def dtype_bit(dtype: Any) -> int:
    """Return the bit that stands for a dtype in a set of them."""
    return 1 << _CODES[np.dtype(dtype).type]


def common_dtype(bits: int) -> np.dtype[Any]:
    """Return the dtype that NumPy promotes a set of them to."""
    return np.result_type(*(cls for code, cls in enumerate(CLASSES) if bits >> code & 1))


def cast_if_equal(numbers: Array, kind: type, mask: Array | None) -> Array:
    """Return the stack of `kind(number)` where that equals the number, else of the number."""
    with np.errstate(invalid="ignore"):
        cast: Array = numbers.astype(kind)
    if (is_equal := cast == numbers).all():
        return cast
    for number in numbers[~is_equal].tolist():
        kind(number)  # which raises for an infinity or a NaN
    has_both = (is_equal if mask is None else is_equal[mask]).any()
    return numbers.astype(np.result_type(cast, numbers)) if has_both else numbers
