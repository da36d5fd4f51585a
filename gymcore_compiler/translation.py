"""Running the front end, with the library, until the types of a whole program have settled."""

from collections.abc import Callable, Sequence
from typing import Any

from gymcore_compiler import library  # noqa: F401 (which registers its functions)
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.inference import TypeTable
from gymcore_compiler.frontend.program import Options, Program
from gymcore_compiler.frontend.syntax import calls
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime.types import FLOAT, INT

_MOST_PASSES = 60
# The variables that need a tag for being unset. That does not depend on any type, so it is kept.
_tracked: set[Any] = set()


def translate(
    table: TypeTable, arguments: Sequence[str], main: Callable[..., Value], options: Options
) -> Program:
    """Return the program whose kernel is `main(builder, *values)`, which returns an integer.

    There is a value for each letter of `arguments`: a float for "f", and otherwise an integer.
    """
    kinds = [FLOAT if code == "f" else INT for code in arguments]
    for _ in range(_MOST_PASSES):
        table.has_changed, program = False, Program(table, calls.call, _tracked, options)
        Builder(program).function_for("kernel", kinds, main, "kernel").instructions.results = "i"
        if not table.has_changed:
            table.forget_objects()
            for cls in (*table.classes, *map(type, table.classes)):
                if table.is_authors(str(cls.__module__)):
                    program.assumptions.add_class(cls)
            return program
    raise Unsupported("the types of its values never settle, as when tuples nest ever deeper")
