"""Single draws from a generator."""

import numpy as np

from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import storage
from gymcore_compiler.frontend.operations.arrays import View
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, known, runtime
from gymcore_compiler.runtime import generators
from gymcore_compiler.runtime.types import FLOAT, INT


def note_draw(b: Builder, generator: Value) -> None:
    """Prepare to change a generator."""
    b.draws += 1
    if generator.type == b.table.reference(np.random.Generator):  # and not a row of an array
        storage.note_change(b, generator, may_be_global=True)


@operation()
def draw(b: Builder, generator: Value, name: Value, *parameters: Value) -> Value:
    """Draw one number, by one of `generators.DRAWS`."""
    note_draw(b, generator)
    word = generators.DRAWS[known(name)](generator.word, *(runtime(x).word for x in parameters))
    return b.scalar(FLOAT if word.kind == "f" else INT, word)


@operation()
def require_writable(b: Builder, array: Value) -> Value:
    """Raise for a read-only array, as NumPy's `shuffle` does before it draws."""
    View.of(array).require_writable(b)
    return NONE
