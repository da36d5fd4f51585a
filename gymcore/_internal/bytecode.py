"""The names that a function assigns, read from its bytecode.

That is how state is told from a constant in code that declares neither. The source would be
plainer to read, but a function from a prompt, from `exec` or from a pickle has none.
"""

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType, FunctionType


def with_nested(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of each function or comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


@functools.lru_cache(1024)
def assigned_names(code: CodeType, opname: str) -> frozenset[str]:
    """Return the names that an instruction such as `STORE_ATTR` assigns, in nested code too."""
    steps = itertools.chain.from_iterable(map(dis.get_instructions, with_nested(code)))
    return frozenset(step.argval for step in steps if step.opname == opname)


def own_methods(cls: type) -> Iterator[tuple[str, FunctionType]]:
    """Yield each function in the body of a class, with its name. A property has up to two."""
    for name, member in vars(cls).items():
        for method in (member.fget, member.fset) if isinstance(member, property) else (member,):
            if isinstance(method, FunctionType):
                yield name, method


def assigned_by(cls: type) -> set[str]:
    """Return the attributes that the class's own methods assign on `self`."""
    names = set()
    for _, method in own_methods(cls):
        for load, store in itertools.pairwise(dis.get_instructions(method)):
            owner = load.argval[-1:] if type(load.argval) is tuple else (load.argval,)
            if store.opname == "STORE_ATTR" and owner == ("self",):
                names.add(store.argval)
    return names
