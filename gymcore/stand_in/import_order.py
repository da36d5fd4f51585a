"""The error for a stand-in that comes after the real library, with the line to move."""

import ast
import linecache
import sys
import traceback
from collections.abc import Iterator


def too_late(library: str) -> ImportError:
    """Return the error, for the caller's first frame outside gymcore and the import system."""
    problem = f"gymcore cannot stand in for {library}, because the real one is already imported."
    advice = (
        f"Move this import above every import of {library} and of the packages that use it. "
        "In a notebook, restart the kernel too"
    )
    for frame, line in traceback.walk_stack(None):
        if str(frame.f_globals.get("__name__")).startswith(("gymcore", "importlib", "_frozen_")):
            continue
        file = frame.f_code.co_filename
        source = linecache.getlines(file)
        if (earlier := _first_import_of(library, "".join(source))) and earlier < line:
            advice = (
                f"In {file}, move line {line} (`{source[line - 1].strip()}`) "
                f"above line {earlier} (`{source[earlier - 1].strip()}`)"
            )
        break
    return ImportError(f"{problem} {advice}.")


def _first_import_of(library: str, source: str) -> int | None:
    """Return the line of the import that brought `library`, itself or through another package."""
    # A module moves to the end of `sys.modules` when its import finishes.
    names = list(sys.modules)
    later = set(names[names.index(library) :])
    return min((line for line, module in _imports(source) if module in later), default=None)


def _imports(source: str) -> Iterator[tuple[int, str]]:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a notebook's cell may hold more than Python
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.lineno, node.module
