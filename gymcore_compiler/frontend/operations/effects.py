"""Whether a function's own lines change anything that outlives its call."""

import ast
import functools
from typing import Any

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
    is_method = isinstance(node, ast.Attribute) and node.attr in _CHANGING_METHODS
    return node.value if is_method else None  # type: ignore[attr-defined]


@functools.lru_cache(4096)
def changes_state(function: Any) -> bool:
    """Tell whether a function may change an object that it has not made itself."""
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
