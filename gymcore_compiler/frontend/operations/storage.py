"""Values in memory."""

from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import effects
from gymcore_compiler.frontend.operations.arrays import SHARED
from gymcore_compiler.frontend.values import Value
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.callbacks import ReadOnlyError

_CODES = {"p": "i8", "i": "i8", "f": "f8"}


def load(b: Builder, kind: Any, address: ir.Word, first: int = 0) -> Value:
    """Read a value that begins `first` words after an address."""
    codes = enumerate(types.words_of(kind), first)
    return Value(kind, tuple(b.let(ir.LOADS[_CODES[c]](address, index)) for index, c in codes))


def store(b: Builder, value: Value, address: ir.Word, first: int = 0) -> None:
    """Write a value."""
    pairs = zip(types.words_of(value.type), value.words, strict=True)
    for index, (code, word) in enumerate(pairs, first):
        b.emit(ir.STORES[_CODES[code]](address, index, word))


def note_change(b: Builder, owner: Value, may_be_global: bool = False) -> None:
    """Prepare to change an object. To change a global is refused, or else raises at run time."""
    owner.type.root.is_changed = True
    if owner.word in b.global_words and not may_be_global:
        raise Unsupported(SHARED)
    effects.note_store(b, owner.word)
    b.check(ir.not_equal(ir.load(owner.word, memory.MARK), memory.SHARED), ReadOnlyError, SHARED)


def store_into(
    b: Builder, owner: Value, value: Value, address: ir.Word, first: int = 0, block: Any = None
) -> None:
    """Write a value into the owner's own block, or into the `block` of its items."""
    note_change(b, owner)
    store(b, value, address, first)
    if cells := [i for i, code in enumerate(types.words_of(value.type), first) if code == "p"]:
        mark = ir.load(owner.word if block is None else block, memory.MARK)
        with b.when(ir.not_equal(mark, memory.IN_ARENA)):
            b.code += [heap.remember(address + 8 * index, 0) for index in cells]


def new_reference(b: Builder, cls: Any, site: Any = None) -> Any:
    """Return the type of an object, or of a container that is made here or at `site`."""
    is_container = cls is dict or cls in types.SEQUENCES
    kind = b.table.reference(cls, (site or tuple(b.program.stack)) if is_container else None)
    kind.is_changed = True
    return kind
