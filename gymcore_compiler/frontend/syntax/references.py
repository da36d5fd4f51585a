"""Whether Python has another reference to an expression's array, as far as its form shows."""

import ast
import inspect
from collections.abc import Mapping
from types import MethodType
from typing import Any

import numpy as np

from gymcore_compiler.runtime import types
from gymcore_compiler.runtime.objects import MISSING

_COPYING = np.ndarray.astype, np.copy, np.array
#: The type that each expression has had.
Kinds = Mapping[ast.AST, Any]


def is_temporary(node: ast.expr, kinds: Kinds) -> bool | None:
    """Tell whether an expression gives a new array that owns its memory, or return None."""
    match node:
        case ast.BinOp(left, _, right) if _are_numbers(kinds, left, right):
            return True
        case ast.UnaryOp(_, operand) if _are_numbers(kinds, operand):
            return True
        case ast.Call(function, args, []) if _makes_array(kinds[function], len(args)):
            return True
    return False if _is_held(node, kinds) else None


def _are_numbers(kinds: Kinds, *nodes: ast.expr) -> bool:
    each = (types.widened(x) for node in nodes for x in types.variants_of(kinds[node]))
    return all(isinstance(x, types.Array | types.Scalar) or x == types.NONE for x in each)


def _makes_array(kind: Any, count: int) -> bool:
    kind = kind.items[0] if kind.cls is MethodType else kind
    function = kind.value if isinstance(kind, types.Const) else None
    if isinstance(function, np.ufunc):
        return count == function.nin
    return count == 1 and any(function is each for each in _COPYING)


def _is_held(node: ast.expr, kinds: Kinds) -> bool:
    """Tell whether an expression is a variable, or a part of what one refers to."""
    match node:
        case ast.IfExp(_, then, otherwise):
            return all(_is_held(each, kinds) for each in (then, otherwise) if each in kinds)
        case ast.Attribute(owner, name) if _is_held(owner, kinds):
            return all(_stores(each.cls, name) for each in types.variants_of(kinds[owner]))
        case ast.Subscript(owner) if _is_held(owner, kinds):
            owners = types.variants_of(kinds[owner])
            return all(x.cls in (dict, *types.SEQUENCES) or x == types.NONE for x in owners)
    return isinstance(node, ast.Name | ast.NamedExpr)


def _stores(cls: Any, name: str) -> bool:
    found = inspect.getattr_static(cls, name, MISSING)
    if found is MISSING:
        return not inspect.isfunction(getattr(cls, "__getattr__", None))
    return not isinstance(found, property)
