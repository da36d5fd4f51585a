"""Calls with `*items`, where the number of items is known only at run time."""

import inspect
import itertools
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import iteration, provided, sequences
from gymcore_compiler.frontend.operations.list_arguments import as_passed, call_passed
from gymcore_compiler.frontend.operations.registry import bind_arguments
from gymcore_compiler.frontend.operations.temporaries import apply_to_any
from gymcore_compiler.frontend.values import Value, known, pack, runtime, unpack
from gymcore_compiler.runtime.deferred import print_each
from gymcore_compiler.runtime.objects import Source

# Functions of any number of arguments, each with the one that takes them as a list.
_OF_A_LIST: list[tuple[Any, Any]] = [
    (zip, provided.zip_of),
    (itertools.chain, vars(itertools.chain)["from_iterable"]),
    (itertools.product, provided.product_of),
    (print, print_each),
    (min, min),
    (max, max),
]


def call_with_star(
    b: Builder, callee: Value, args: list[Value], star: int, keywords: dict[str, Value]
) -> Value:
    """Translate a call whose argument number `star` is a list to unpack."""
    before, items, after = args[:star], args[star], args[star + 1 :]
    for function, of_a_list in _OF_A_LIST:
        if known(callee) is function:
            b.call(list.extend, every := sequences.build(b, list, before), items)
            b.call(list.extend, every, pack(after))
            if function in (min, max):  # which would look into a single argument
                count = b.call(len, every).word
                b.check(ir.not_equal(count, 0), TypeError, "`*` gave no argument")
                if "default" in keywords:
                    raise Unsupported("with a default, pass the list itself, and leave out `*`")

                def of_one() -> Value:
                    return b.call(function, b.call(iteration.item_at, every, 0), **keywords)  # noqa: B023

                of_all = partial(b.call, function, every, **keywords)
                return b.choose(ir.equal(count, 1), of_one, of_all)
            return b.call(of_a_list, every, **keywords)

    def call(count: int) -> Value:
        each = [b.call(iteration.item_at, items, index) for index in range(count)]
        return b.call(as_passed(b, callee), *before, *each, *after, **keywords)

    counts, is_every_count = _counts(b, callee, len(args) - 1, keywords)
    expected = f"`*` must give {' or '.join(map(str, counts))} arguments here"
    if is_every_count:
        refuse = partial(b.fail, TypeError, expected)
    else:
        refuse = partial(b.refuse, f"in compiled code, {expected}: write them out")
    length = runtime(b.call(len, items)).word
    cases: list[tuple[Any, Callable[[], Value]]]
    cases = [(ir.equal(length, count), partial(call, count)) for count in counts]
    return b.branch([*cases, (True, refuse)])


def _counts(b: Builder, callee: Value, others: int, keywords: Any) -> tuple[list[int], bool]:
    """Return the numbers of items to write a call for, and whether Python takes no other."""
    if callee.type.cls is MethodType:
        method, owner = unpack(callee)
        if known(method) in (call_passed, apply_to_any):
            return _counts(b, owner, others, keywords)
        return _counts(b, method, others + 1, keywords)
    function = known(callee)
    if isinstance(function, np.ufunc):
        return [max(function.nin - others, 0)], False
    if isinstance(callee.type.cls, Source):
        signature = callee.type.cls.signature
    elif isinstance(function, FunctionType | type) and b.table.is_authors(function.__module__):
        signature = inspect.signature(function, follow_wrapped=False)
    else:
        return [2], False  # a library's optional arguments differ in type, and bounds are pairs
    if any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values()):
        raise Unsupported("`*` needs a tuple here, whose length is known: write the items out")
    counts = range(len(signature.parameters) + 1)
    return [n for n in counts if _takes(signature, others + n, keywords)], True


def _takes(signature: inspect.Signature, count: int, keywords: Any) -> bool:
    try:
        bind_arguments(signature, range(count), keywords)
    except TypeError:
        return False
    return True
