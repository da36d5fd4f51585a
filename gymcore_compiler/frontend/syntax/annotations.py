"""The annotations of a nested function, which Python evaluates each time that it is defined."""

import __future__

import ast
import builtins
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import cast

from gymcore._internal.bytecode import with_nested
from gymcore_compiler.errors import Unsupported

_CLASSES = {name for name, each in vars(builtins).items() if isinstance(each, type)}


def check_annotations(node: ast.FunctionDef, outer: FunctionType) -> Iterator[ast.expr]:
    """Yield what they read of variables, to be translated. Refuse any that raises or calls."""
    code = outer.__code__
    if code.co_flags & __future__.annotations.compiler_flag or sys.version_info >= (3, 14):
        return
    local = {x for c in with_nested(code) for x in c.co_varnames + c.co_cellvars + c.co_freevars}
    parameters = (each for each in ast.walk(node.args) if isinstance(each, ast.arg))
    for annotation in filter(None, (node.returns, *(each.annotation for each in parameters))):
        parts = list(ast.walk(annotation))
        called = {ast.unparse(each.func) for each in parts if isinstance(each, ast.Call)}
        if called - _CLASSES or any(isinstance(each, ast.NamedExpr) for each in parts):
            raise Unsupported("an annotation of a nested function cannot make a call")
        if local.isdisjoint(each.id for each in parts if isinstance(each, ast.Name)):
            try:
                eval(compile(ast.Expression(annotation), "", "eval"), outer.__globals__)
            except Exception as error:
                raise Unsupported(f"an annotation raises {error!r}") from None
        else:
            yield from _reads_in(annotation, local)


def _reads_in(node: ast.AST, local: set[str]) -> Iterator[ast.expr]:
    """Yield the variables, with their attributes and items, but not a subscript of a type."""
    base = node
    while isinstance(base, ast.Attribute | ast.Subscript):
        base = base.value
    is_indexed = isinstance(node, ast.Subscript) and (
        isinstance(node.slice, ast.Constant) and type(node.slice.value) is int
    )
    is_read = is_indexed or isinstance(node, ast.Name | ast.Attribute)
    if is_read and isinstance(base, ast.Name) and base.id in local:
        yield cast(ast.expr, node)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _reads_in(child, local)
