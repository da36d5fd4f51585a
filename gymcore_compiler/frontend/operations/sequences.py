"""The storage of lists, deques, sets and long tuples."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import scalars, storage
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, pack, runtime, unpack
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
    words = [len(values), len(values), bound, block] + [0] * (memory.LIST_WORDS - memory.FIRST)
    header = pack(Value(INT, (word,)) for word in words)
    storage.store(b, header, result.word)
    return result


@operation()
def new_sequence(b: Builder, cls: Value, bound: Value = NONE) -> Value:
    """Return an empty sequence of this class."""
    return build(b, cls.type.value, [], -1 if bound == NONE else scalars.index_word(b, bound))


@operation()
def bound_of(b: Builder, items: Value) -> Value:
    """Return a deque's `maxlen`, or -1. See `memory.BOUND` for other containers."""
    return storage.load(b, INT, items.word, memory.BOUND)


@operation()
def clear_bound(b: Builder, items: Value) -> Value:
    """Have a set that has been emptied forget its keys' marks."""
    b.emit(ir.store(items.word, memory.BOUND, -1))
    return NONE


@operation()
def resize(b: Builder, items: Value, length: Value) -> Value:
    """Change a list's length, or a deque's by one. New items must be `put` before they are read."""
    item, new = _item_type(items), scalars.index_word(b, length)
    size, layout = len(types.words_of(item)), b.program.item_layout(items.type)
    reserve(b, items, length)
    old = b.let(ir.load(items.word, memory.LENGTH))
    with b.when(ir.less(new, old)):
        if layout:  # the collector reads the unused room too
            b.emit(ir.clear_bytes(_address(b, items, new), (old - new) * (8 * size)))
        if items.type.cls is list:
            b.emit(ir.store(items.word, memory.CHANGES, changes(b, items).word + 1))
    b.emit(ir.store(items.word, memory.LENGTH, new))
    note_mutation(b, items)
    return NONE


@operation()
def add_place(b: Builder, items: Value) -> Value:
    """Make a sequence longer by one item, which must be `put`, and return its position."""
    position = b.let(ir.load(items.word, memory.LENGTH))
    reserve(b, items, length := b.scalar(INT, position + 1))
    b.emit(ir.store(items.word, memory.LENGTH, length.word))
    note_mutation(b, items)
    return Value(INT, (position,))


@operation()
def reserve(b: Builder, items: Value, length: Value) -> Value:
    """Give a list room for this many items."""
    size, new = len(types.words_of(_item_type(items))), scalars.index_word(b, length)
    storage.note_change(b, items)
    with b.when(ir.greater(new, ir.load(items.word, memory.CAPACITY))):
        b.check(ir.less(new, 2**56 // max(size, 1)), *memory.ERRORS[memory.NO_MEMORY])
        b.emit(heap.grow_list(items.word, new, size, b.program.item_layout(items.type)))
    return NONE


@operation()
def note_mutation(b: Builder, items: Value) -> Value:
    """Have a loop over a deque find that it has changed."""
    if items.type.cls is deque:
        storage.note_change(b, items)
        b.emit(ir.store(items.word, memory.CHANGES, changes(b, items).word + 1))
    return NONE


@operation()
def changes(b: Builder, items: Value) -> Value:
    """Return a number that changes whenever a list shrinks, or a deque gains or loses items."""
    return storage.load(b, INT, items.word, memory.CHANGES)


@operation()
def drop_first(b: Builder, items: Value) -> Value:
    """Remove the first item of a deque that has one."""
    note_mutation(b, items)
    if b.program.item_layout(items.type):
        b.emit(ir.clear_bytes(_address(b, items, 0), 8 * len(types.words_of(_item_type(items)))))
    b.emit(ir.store(items.word, memory.FIRST, _in_ring(b, items, 1)))
    b.emit(ir.store(items.word, memory.LENGTH, ir.load(items.word, memory.LENGTH) - 1))
    return NONE


@operation()
def make_room_first(b: Builder, items: Value) -> Value:
    """Give a deque a new first item, which must be `put` before it is read."""
    add_place(b, items)
    last = ir.load(items.word, memory.CAPACITY) - 1
    b.emit(ir.store(items.word, memory.FIRST, _in_ring(b, items, last)))
    return NONE


@operation()
def hide_items(b: Builder, items: Value, may_move: Value) -> Value:
    """Have a list seem empty until `show_items`, or until an error."""
    storage.note_change(b, items)
    note = b.let(heap.allocate(4, 0))
    words = ir.load(ir.STATE, memory.HIDDEN), items.word, ir.load(items.word, memory.LENGTH)
    b.code += [ir.store(note, index, word) for index, word in enumerate(words)]
    b.emit(ir.store(note, 3, runtime(may_move).word))
    b.code += [ir.store(ir.STATE, memory.HIDDEN, note), ir.store(items.word, memory.LENGTH, 0)]
    return NONE


@operation()
def show_items(b: Builder, items: Value) -> Value:
    """Undo the last `hide_items`."""
    note = b.let(ir.load(ir.STATE, memory.HIDDEN))
    b.emit(ir.store(items.word, memory.LENGTH, ir.load(note, 2)))
    b.emit(ir.store(ir.STATE, memory.HIDDEN, ir.load(note, 0)))
    return NONE


@operation()
def viewed_dict(b: Builder, view: Value) -> Value:
    """Return the dict whose keys, values or items these are."""
    return unpack(view)[0]


def _in_ring(b: Builder, items: Value, position: Any) -> Any:
    capacity = b.let(ir.load(items.word, memory.CAPACITY))
    place = b.let(ir.load(items.word, memory.FIRST) + position)
    return b.let(ir.select(ir.less(place, capacity), place, place - capacity))


def _address(b: Builder, items: Value, position: Any) -> Any:
    size = 8 * len(types.words_of(_item_type(items)))
    position = _in_ring(b, items, position) if items.type.cls is deque else position
    return b.let(ir.load(items.word, memory.ITEMS) + position * size)


def read_item(b: Builder, items: Value, position: ir.Word) -> Value:
    """Read the item at a position that is known to be in the list."""
    if _item_type(items) is NEVER:
        b.fail(IndexError, "index out of range")
    return storage.load(b, _item_type(items), _address(b, items, position))


@operation()
def stored_item(b: Builder, items: Value, position: Value) -> Value:
    """Do `read_item`, also of a set."""
    return read_item(b, items, scalars.index_word(b, position))


@operation(splits=False)
def put(b: Builder, items: Value, position: Value, value: Value) -> Value:
    """Write the item at a position that is known to be in the list."""
    item = b.table.widen(items.type, ITEM, types.widened(value.type))
    value, address = b.convert(value, item), _address(b, items, scalars.index_word(b, position))
    storage.store_into(b, items, value, address, block=ir.load(items.word, memory.ITEMS))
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
