"""What a class's methods may change after construction, and what tells lambdas apart."""

import functools
import inspect
import sys
import zlib
from collections.abc import Iterator
from types import CodeType
from typing import Any

from gymcore._internal.attributes import cached_by_class
from gymcore._internal.bytecode import assigned_names, own_methods, with_nested
from gymcore.snapshots import kinds


def _method_codes(cls: type) -> Iterator[CodeType]:
    """Yield the code of the class's methods, but for its constructors and gymcore's own."""
    for base in cls.__mro__:
        for name, method in () if kinds.is_ours(base) else own_methods(base):
            if name not in ("__init__", "__post_init__"):
                yield getattr(inspect.unwrap(method), "__code__", method.__code__)


@cached_by_class
def reassigned_attributes(cls: type) -> frozenset[str]:
    """Return the attributes, of any object, that the class assigns outside its constructor."""
    return frozenset().union(*(assigned_names(code, "STORE_ATTR") for code in _method_codes(cls)))


@cached_by_class
def names_used(cls: type) -> frozenset[str]:
    """Return the names of the class's methods other than constructors, and all that they use."""
    codes = (code for method in _method_codes(cls) for code in with_nested(method))
    return frozenset(name for code in codes for name in (code.co_name, *code.co_names))


@functools.lru_cache(1024)
def fingerprint(code: CodeType) -> tuple[Any, int]:
    """Return this version of Python, and a checksum that tells one lambda from another in it."""
    constants = [each for each in code.co_consts if type(each) in kinds.LEAVES]
    text = ascii((code.co_names, code.co_freevars, constants))
    return sys.implementation.cache_tag, zlib.crc32(code.co_code + text.encode())
