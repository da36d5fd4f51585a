"""The storage of lists, deques, sets and long tuples."""

from collections.abc import Sequence
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars, storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import (
    NONE,
    Value,
    pack,
)
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.types import INT, ITEM, NEVER, Reference


def is_list(value: Value) -> bool:
    """Tell whether a value is stored as a list is."""
    return isinstance(value.type, Reference) and value.type.cls in types.SEQUENCES


def _item_type(items: Value) -> Any:
    return items.type.fields.get(ITEM, NEVER)


def build(
    b: Builder, cls: Any, values: Sequence[Value], bound: ir.Word = -1, site: Any = None
) -> Value:
    """Return a new list, set, deque or long tuple."""
    kind = storage.new_reference(b, cls, site)
    for value in values:
        b.table.widen(kind, ITEM, types.widened(value.type))
    result = Value(kind, (b.let(heap.allocate(memory.LIST_WORDS, b.program.layout_of(kind))),))
    item, block = _item_type(result), 0
    size = len(types.words_of(item))
    if values:
        block = b.let(heap.allocate(len(values) * size, b.program.item_layout(kind)))
    for index, value in enumerate(values):
        storage.store(b, b.convert(value, item), block, index * size)
    header = pack(Value(INT, (word,)) for word in (len(values), len(values), bound, block, 0, 0))
    storage.store(b, header, result.word)
    return result


@operation()
def new_sequence(b: Builder, cls: Value, bound: Value = NONE) -> Value:
    """Return an empty sequence of this class."""
    return build(b, cls.type.value, [], -1 if bound == NONE else scalars.index_word(b, bound))


@operation()
def bound_of(b: Builder, items: Value) -> Value:
    """Return a deque's `maxlen`, or -1."""
    return storage.load(b, INT, items.word, memory.BOUND)


@operation()
def resize(b: Builder, items: Value, length: Value) -> Value:
    """Change a list's length. New items must be `put` before anything reads them."""
    item, new = _item_type(items), scalars.index_word(b, length)
    storage.note_change(b, items)
    size, layout = len(types.words_of(item)), b.program.item_layout(items.type)
    with b.when(ir.greater(new, ir.load(items.word, memory.CAPACITY))):
        b.emit(heap.grow_list(items.word, new, size, layout))
    if layout:  # the collector reads the unused room too
        old = b.let(ir.load(items.word, memory.LENGTH))
        with b.when(ir.less(new, old)):
            b.emit(ir.clear_bytes(_address(b, items, new), (old - new) * (8 * size)))
    b.emit(ir.store(items.word, memory.LENGTH, new))
    return NONE


def _address(b: Builder, items: Value, position: Any) -> Any:
    size = 8 * len(types.words_of(_item_type(items)))
    return b.let(ir.load(items.word, memory.ITEMS) + position * size)


def read_item(b: Builder, items: Value, position: ir.Word) -> Value:
    """Read the item at a position that is known to be in the list."""
    if _item_type(items) is NEVER:
        b.fail(IndexError, "index out of range")
    return storage.load(b, _item_type(items), _address(b, items, position))


@operation(splits=False)
def put(b: Builder, items: Value, position: Value, value: Value) -> Value:
    """Write the item at a position that is known to be in the list."""
    item = b.table.widen(items.type, ITEM, types.widened(value.type))
    storage.store_into(
        b, items, b.convert(value, item), _address(b, items, scalars.index_word(b, position))
    )
    return NONE


@operation()
def move_items(b: Builder, items: Value, target: Value, source: Value, count: Value) -> Value:
    """Copy a run of a list's items to another position in it."""
    storage.note_change(b, items)
    there, here = (_address(b, items, scalars.index_word(b, each)) for each in (target, source))
    size = 8 * len(types.words_of(_item_type(items)))
    b.emit(ir.copy_bytes(there, here, scalars.index_word(b, count) * size))
    if b.program.item_layout(items.type):  # a pointer into the arena may now be in another cell
        with b.when(ir.greater(scalars.index_word(b, count), 0)):
            b.emit(heap.remember(ir.load(items.word, memory.ITEMS), 1))
    return NONE
