"""The uses of `%` that Python compiles as f-strings, which format each item before the next."""

import ast
import functools
import re

_FIELD = re.compile(r"%%|%([-+ #0]*)(\d{0,2})(\.\d{0,2})?([sra])|%|[^%]+")


@functools.lru_cache(4096)
def as_f_string(node: ast.BinOp) -> ast.JoinedStr | None:
    """Return the f-string for `"%s %r" % (a, b)` and the like, or None for any other operation."""
    match node:
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), ast.Tuple(items)) if len(items) > 1:
            pending = list(items)
        case _:
            return None
    parts: list[ast.expr] = []
    for found in _FIELD.finditer(text):
        flags, width, precision, conversion = found.groups()
        if found[0] == "%" or (conversion and not pending):
            return None
        if not conversion:
            parts.append(ast.Constant(found[0].replace("%%", "%")))
            continue
        spec = ("<" if "-" in flags else ">") + width if width else ""
        spec += precision.ljust(2, "0") if precision else ""
        parts.append(ast.FormattedValue(pending.pop(0), ord(conversion), ast.Constant(spec)))
    has_star = any(isinstance(each, ast.Starred) for each in items)
    return None if pending or has_star else ast.JoinedStr(parts)
