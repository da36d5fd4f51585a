"""Code that must change nothing that outlives it, as Python runs it at other times.

`changes_state` finds the plain cases in the source. Each store checks for the rest at run time.
"""

import ast
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gymcore_compiler import ir, listing
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.program import Context
from gymcore_compiler.ir import STATE, less_unsigned, load
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.objects import Source
from gymcore_compiler.runtime.routines import Int, routine

#: The words of a thread's state that `forbidden` sets, each with the one that it is a copy of.
BOUNDS = {m.OLD_TOP: m.TOP, m.OLD_LIMIT: m.LIMIT, m.OLD_CHUNKS: m.CHUNKS}
_REFUSAL = (
    "a method must have no effects in a loop over a set, nor when it compares keys or gives a "
    "hash, a length or a truth"
)
_CHANGING_METHODS = frozenset(
    "add append appendleft clear discard extend extendleft fill insert pop popleft remove reverse "  # noqa: SIM905
    "rotate setdefault sort update choice integers normal random shuffle uniform".split()
)
_MODULES = "np", "numpy", "operator"
_NEW = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.BinOp | ast.Call


def _changed(node: ast.AST) -> ast.expr | None:
    """Return the expression whose object a node changes."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return node.value
    method: Any = getattr(node, "func", None)
    return method.value if getattr(method, "attr", None) in _CHANGING_METHODS else None


@functools.lru_cache(4096)
def changes_state(function: Any) -> bool:
    """Tell whether a function's own lines seem to change an object that it has not made."""
    nodes, own = list(ast.walk(function)), {*_MODULES}
    if getattr(function, "name", "") in ("__init__", "__post_init__"):
        own |= {each.arg for each in [*function.args.posonlyargs, *function.args.args][:1]}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.value, _NEW):
            own |= {each.id for each in node.targets if isinstance(each, ast.Name)}
    owners = filter(None, map(_changed, nodes))
    return any(isinstance(node, ast.Nonlocal | ast.Global) for node in nodes) or any(
        getattr(owner, "id", None) not in own for owner in owners
    )


@routine()
def _is_new(block: Int) -> Int:
    chunk = load(STATE, m.CHUNKS)
    while chunk != load(STATE, m.OLD_CHUNKS):
        if less_unsigned(block - chunk, load(chunk, m.CHUNK_BYTES)):
            return 1
        chunk = load(chunk, m.PREVIOUS)
    return (block > load(STATE, m.OLD_TOP)) & (block <= load(STATE, m.OLD_LIMIT))


def note_store(b: Builder, block: ir.Word) -> None:
    """Prepare to write into a block."""
    if Context.WITHOUT_EFFECTS in b.program.context:
        b.require(_is_new(block), _REFUSAL)


def has_stores(code: ir.Code) -> bool:
    """Tell whether code that has been written under `forbidden` writes into any block."""
    return _is_new.function in listing.callees(ir.Function("", (), code=code))


@contextmanager
def forbidden(b: Builder, is_so: bool = True) -> Iterator[None]:
    """Write code that may change only the blocks which it allocates."""
    if not is_so:
        yield
        return
    code, start, draws, before = b.code, len(b.code), b.draws, list[Any]()
    b.emit(before)
    try:
        with b.within(Context.WITHOUT_EFFECTS):
            yield
    finally:
        for word, source in BOUNDS.items() if has_stores(code[start:]) else ():
            outer = b.variable()
            before += (
                ir.Let((outer,), load(STATE, word)),
                ir.store(STATE, word, load(STATE, source)),
            )
            code.append(ir.store(STATE, word, outer))
    if b.draws > draws:
        raise Unsupported(_REFUSAL)


def is_first_in_any_order(b: Builder, source: Source) -> bool:
    """Tell whether a function is the author's, and a loop over a set calls it itself."""
    is_inside = Context.WITHOUT_EFFECTS in b.program.context
    return b.is_in_any_order and not (source.is_library or is_inside)
