"""Whether one of Python's objects is of a type that a kernel was written for."""

from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import (
    Source,
    code_key,
    container_class,
    is_same_space,
    is_space_class,
    parts_of_tuple,
)
from gymcore_compiler.runtime.types import Const, Reference, Scalar, Tuple


class TypeMismatch(Exception):
    """An object is of no type that the kernel was written for."""

    def __str__(self) -> str:
        return super().__str__() or "it holds an integer of more than 64 bits, or the like"


def matches(value: Any, kind: Any) -> bool:
    """Tell whether an object is of a type's family."""
    cls = type(value)
    if isinstance(kind, Const):
        if value is kind.value or cls is not kind.cls:
            return value is kind.value
        return is_same_space(value, kind.value) if is_space_class(cls) else Const(value) == kind
    if isinstance(kind, Scalar):
        is_huge = cls in (int, np.uint64) and not -(2**63) <= int(value) < 2**63
        return (cls is kind.cls or types.number_type(value) == kind) and not is_huge
    if isinstance(kind.cls, Source):
        return (
            cls is FunctionType
            and code_key(value) == code_key(kind.cls.function)
            and not kind.cls.is_nested
        )
    if types.is_stored(kind):
        return cls is kind.cls.of
    if cls is kind.cls is MethodType:
        return matches(value.__func__, kind.items[0])
    if isinstance(kind, Tuple):
        has_more = isinstance(value, tuple) and getattr(value, "__dict__", None)
        return not has_more and cls is kind.cls and len(parts_of_tuple(value)) == len(kind.items)
    if isinstance(kind, Reference):
        is_sound = cls is not np.random.Generator or type(value.bit_generator) is np.random.PCG64
        return container_class(value) is kind.cls and is_sound
    is_alike = cls is np.ndarray and (value.dtype, value.ndim) == (kind.dtype, len(kind.shape))
    is_alike = is_alike and not kind.is_inline and not (kind.is_read_only and value.flags.writeable)
    return is_alike and not any(stride % value.itemsize for stride in value.strides)
