"""What a class's or a function's code may change after construction."""

import dis
import functools
import inspect
import sys
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from gymcore._internal.attributes import cached_by_class
from gymcore.snapshots import kinds


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _method_codes(cls: type) -> Iterator[CodeType]:
    """Yield the code of the class's methods, but for its constructors and gymcore's own."""
    for base in cls.__mro__:
        for name, member in () if kinds.is_ours(base) else vars(base).items():
            is_property = isinstance(member, property)
            for method in (member.fget, member.fset) if is_property else (member,):
                if isinstance(method, FunctionType) and name not in ("__init__", "__post_init__"):
                    yield from _with_nested(
                        getattr(inspect.unwrap(method), "__code__", method.__code__)
                    )


@functools.lru_cache(1024)
def _stored(code: CodeType, operation: str) -> frozenset[str]:
    return frozenset(each.argval for each in dis.get_instructions(code) if each.opname == operation)


@cached_by_class
def reassigned_attributes(cls: type) -> frozenset[str]:
    """Return the attributes, of any object, that the class assigns outside its constructor."""
    return frozenset().union(*(_stored(code, "STORE_ATTR") for code in _method_codes(cls)))


@cached_by_class
def names_used(cls: type) -> frozenset[str]:
    """Return the names of the class's methods other than constructors, and all that they use."""
    return frozenset().union(*((code.co_name, *code.co_names) for code in _method_codes(cls)))


@functools.lru_cache(1024)
def reassigned_variables(code: CodeType) -> frozenset[str]:
    """Return the variables of enclosing functions that the code assigns."""
    return frozenset().union(*(_stored(each, "STORE_DEREF") for each in _with_nested(code)))


@functools.lru_cache(1024)
def fingerprint(code: CodeType) -> tuple[Any, int]:
    """Return this version of Python, and a checksum that tells one lambda from another in it."""
    constants = [each for each in code.co_consts if type(each) in kinds.LEAVES]
    text = ascii((code.co_names, code.co_freevars, constants))
    return sys.implementation.cache_tag, zlib.crc32(code.co_code + text.encode())
