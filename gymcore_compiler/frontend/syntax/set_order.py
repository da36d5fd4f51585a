"""The loops over a set whose result does not depend on its order, which compiled code lacks."""

import ast
from collections.abc import Callable
from typing import Any

_WITHOUT_EFFECTS = {"abs", "int", "len", "min", "max", "set", "tuple", "range"}
_UNORDERED = "any", "all", "min", "max", "set", "frozenset", "sorted"
IsBuiltIn = Callable[[str | None], bool]


def _called(node: Any, is_built_in: IsBuiltIn) -> str | None:
    name = getattr(node.func, "id", None)
    return name if is_built_in(name) else None


def _has_no_effects(node: ast.AST, is_built_in: IsBuiltIn) -> bool:
    return not any(
        isinstance(each, ast.NamedExpr | ast.Yield)
        or (isinstance(each, ast.Call) and _called(each, is_built_in) not in _WITHOUT_EFFECTS)
        for each in ast.walk(node)
    )


def only_marks_cells(loop: ast.For, is_built_in: IsBuiltIn) -> bool:
    """Tell whether a loop only writes one value into places that its variables alone decide."""
    names = {each.id for each in ast.walk(loop.target) if isinstance(each, ast.Name)}
    [first, *others] = [*loop.body, *loop.orelse]
    if others or not (isinstance(first, ast.Assign) and len(first.targets) == 1):
        return False
    if not isinstance(target := first.targets[0], ast.Subscript):
        return False
    is_same = not any(
        isinstance(each, ast.Subscript) or getattr(each, "id", None) in names
        for part in (first.value, target.value)
        for each in ast.walk(part)
    )
    is_placed = all(
        getattr(each.value, "id", None) in names
        for each in ast.walk(target.slice)
        if isinstance(each, ast.Subscript)
    )
    return is_same and is_placed and _has_no_effects(first, is_built_in)


def is_unordered(comprehension: Any, parent: Any, is_built_in: IsBuiltIn) -> bool:
    """Tell whether a comprehension has no effects, and goes where its order is lost."""
    is_reduced = isinstance(parent, ast.Call) and parent.args == [comprehension]
    name = _called(parent, is_built_in) if is_reduced and not parent.keywords else None
    is_count = name == "sum" and isinstance(comprehension.elt, ast.Compare | ast.Constant)
    is_lost = is_count or name in (*_UNORDERED, "len") or isinstance(comprehension, ast.SetComp)
    return is_lost and _has_no_effects(comprehension, is_built_in)
