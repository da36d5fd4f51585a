"""Allocation in generated code. `memory.py` describes the layout.

A step allocates from an arena. What the env still refers to afterwards moves to blocks of its own,
and the arena is free for the next env. To find that, it is enough to follow the pointers that the
step has stored. An env's garbage is freed once it may be as large as what the env keeps.
"""

from gymcore_compiler.ir import (
    STATE,
    Effect,
    Instruction,
    check,
    clear_bytes,
    copy_bytes,
    load,
    store,
)
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.routines import Int, routine

_malloc = Instruction("PyMem_RawMalloc", "i", "i", Effect.WRITES, "python")
free = Instruction("PyMem_RawFree", "i", "", Effect.WRITES, "python")


@routine(inline=True)
def malloc(size: Int) -> Int:
    """Return memory that Python can free as well."""
    address = _malloc(size)
    check(address != 0, m.NO_MEMORY)
    return address


@routine(inline=False)
def add_chunk(size: Int) -> None:
    """Continue the arena in new memory, with room for at least `size` bytes."""
    before = load(STATE, m.EXTRA_BYTES)
    usual = m.ARENA_BYTES + 8 * (before >> 6)  # so that there are never many
    usual = usual if usual < m.LARGEST_CHUNK else m.LARGEST_CHUNK
    # With a word to spare, even an empty block's address lies within the chunk.
    size = (size if size > usual else usual) + 8 * m.CHUNK_HEADER + 8
    check(before + size <= m.MAX_STEP_BYTES, m.NO_MEMORY)
    chunk = malloc(size)
    store(chunk, m.PREVIOUS, load(STATE, m.CHUNKS))
    store(chunk, m.PREVIOUS_TOP, load(STATE, m.TOP))
    store(chunk, m.BYTES_BEFORE, before)
    store(chunk, m.CHUNK_BYTES, size)
    store(STATE, m.EXTRA_BYTES, before + size)
    store(STATE, m.CHUNKS, chunk)
    store(STATE, m.TOP, chunk + 8 * m.CHUNK_HEADER)
    store(STATE, m.LIMIT, chunk + size - 8)


@routine(inline=True)
def allocate(words: Int, layout: Int) -> Int:
    """Return a block of the arena. `layout` numbers the description of its pointers."""
    size = 8 * (words + m.ARENA_HEADER)
    if load(STATE, m.TOP) + size > load(STATE, m.LIMIT):
        add_chunk(size)
    block = load(STATE, m.TOP) + 8 * m.ARENA_HEADER
    store(STATE, m.TOP, block + 8 * words)
    store(block, m.SIZE, words)
    store(block, m.LAYOUT, layout)
    store(block, m.MARK, m.IN_ARENA)
    return block


@routine()
def remember(cell: Int, is_block: Int) -> None:
    """Note that a cell, or any of a block's, may point into the arena."""
    block = cell
    if not is_block:
        block = load(cell, 0)
    if block <= m.READ_ONLY:
        return
    if (load(block, m.MARK) == m.IN_ARENA) != (is_block != 0):
        entry = allocate(2, 0)
        store(entry, 0, load(STATE, m.REMEMBERED))
        store(entry, 1, -cell if is_block else cell)
        store(STATE, m.REMEMBERED, entry)


@routine(inline=True)
def _extend(items: Int, words: Int, layout: Int) -> Int:
    """Lengthen a list's block where it lies, if it is the arena's last, and tell whether it is."""
    block, top = load(items, m.ITEMS), load(STATE, m.TOP)
    if (block == 0) | (load(items, m.FIRST) != 0) | (block + 8 * words > load(STATE, m.LIMIT)):
        return 0
    if (load(block, m.MARK) != m.IN_ARENA) | (block + 8 * load(block, m.SIZE) != top):
        return 0
    if layout:
        clear_bytes(top, block + 8 * words - top)
    store(block, m.SIZE, words)
    store(STATE, m.TOP, block + 8 * words)
    return 1


@routine()
def grow_list(items: Int, length: Int, words: Int, layout: Int) -> None:
    """Move a list's items, of `words` each, to a block that has room for more than `length`."""
    capacity, used = length + (length >> 1) + 4, 8 * words * load(items, m.LENGTH)
    if _extend(items, capacity * words, layout):
        store(items, m.CAPACITY, capacity)
        return
    block = allocate(capacity * words, layout)
    skipped = 8 * words * load(items, m.FIRST)
    to_end = 8 * words * load(items, m.CAPACITY) - skipped
    to_end = to_end if to_end < used else used
    if to_end:
        copy_bytes(block, load(items, m.ITEMS) + skipped, to_end)
    if used > to_end:
        copy_bytes(block + to_end, load(items, m.ITEMS), used - to_end)
    store(items, m.FIRST, 0)
    if layout:
        clear_bytes(block + used, 8 * capacity * words - used)
    store(items, m.ITEMS, block)
    store(items, m.CAPACITY, capacity)
    if load(items, m.MARK) != m.IN_ARENA:
        remember(items + 8 * m.ITEMS, 0)


@routine(inline=True)
def _new_block(words: Int) -> Int:
    """Return a block outside the arena, whose header is not set."""
    start = 0
    if words < m.SPARE_SIZES:
        start = load(STATE, m.SPARE + words)
    if not start:
        return malloc(8 * (words + m.HEADER)) + 8 * m.HEADER
    store(STATE, m.SPARE + words, load(start, 0))
    store(STATE, m.SPARE_WORDS, load(STATE, m.SPARE_WORDS) - words - m.HEADER)
    return start + 8 * m.HEADER


@routine(inline=True)
def _drop_block(block: Int) -> None:
    start, words = block - 8 * m.HEADER, load(block, m.SIZE)
    if (words >= m.SPARE_SIZES) | (load(STATE, m.SPARE_WORDS) > m.MOST_SPARE_WORDS):
        free(start)
        return
    store(start, 0, load(STATE, m.SPARE + words))
    store(STATE, m.SPARE + words, start)
    store(STATE, m.SPARE_WORDS, load(STATE, m.SPARE_WORDS) + words + m.HEADER)


@routine(inline=True)
def _keep(slot: Int, cell: Int, pending: Int) -> Int:
    """Keep the block that `cell` points to, and return the longer list of blocks to look into."""
    block = load(cell, 0)
    if block <= m.READ_ONLY:
        return pending
    mark, epoch = load(block, m.MARK), load(slot, m.EPOCH)
    if mark < 0:  # it has moved
        store(cell, 0, -mark)
        return pending
    if (mark == epoch) | (mark == m.SHARED):
        return pending
    if mark == m.IN_ARENA:
        size = 8 * (load(block, m.SIZE) + m.ARENA_HEADER)
        moved = _new_block(load(block, m.SIZE))
        copy_bytes(moved - 8 * m.ARENA_HEADER, block - 8 * m.ARENA_HEADER, size)
        store(slot, m.BUDGET, load(slot, m.BUDGET) - size)
        store(block, m.MARK, -moved)
        store(cell, 0, moved)
        store(moved, m.NEXT, load(slot, m.BLOCKS))
        store(slot, m.BLOCKS, moved)
        block = moved
    store(block, m.MARK, epoch)
    if not load(block, m.LAYOUT):
        return pending
    store(block, m.PENDING, pending)
    return block


@routine()
def _trace(slot: Int, pending: Int) -> Int:
    """Keep all that some blocks lead to, and return the bytes that it has looked into."""
    size = 0
    while pending:
        block, pending = pending, load(pending, m.PENDING)
        layout = load(STATE, m.LAYOUTS) + 8 * load(block, m.LAYOUT)
        item, end = block, block + 8 * load(block, m.SIZE)
        size += end - item
        while item < end:
            for pointer in range(load(layout, 1)):
                pending = _keep(slot, item + 8 * load(layout, 2 + pointer), pending)
            item += 8 * load(layout, 0)
    return size


@routine()
def collect(slot: Int) -> None:
    """Move what an env can reach out of the arena, and free the blocks that it cannot."""
    epoch = load(slot, m.EPOCH) + 1
    store(slot, m.EPOCH, epoch)
    budget = m.LEAST_BUDGET
    for root in range(m.ROOTS):
        budget += _trace(slot, _keep(slot, slot + 8 * root, 0))
    cell = slot + 8 * m.BLOCKS
    while load(cell, 0):
        block = load(cell, 0)
        if load(block, m.MARK) == epoch:
            cell, budget = block + 8 * m.NEXT, budget + 8 * m.HEADER
        else:
            store(cell, 0, load(block, m.NEXT))
            _drop_block(block)
    store(slot, m.BUDGET, budget)


@routine()
def release_arena(slot: Int) -> None:
    """Keep what one env's step or reset has stored in it, and free the arena."""
    entry = load(STATE, m.REMEMBERED)
    if entry:
        store(STATE, m.REMEMBERED, 0)
        if load(slot, m.BUDGET) < 0:
            collect(slot)
            entry = 0
    while entry:
        entry, cell = load(entry, 0), load(entry, 1)
        if cell < 0:
            store(-cell, m.PENDING, 0)
            _trace(slot, -cell)
        else:
            _trace(slot, _keep(slot, cell, 0))
    clear_arena()


@routine(inline=True)
def clear_arena() -> None:
    """Free all that is in the arena."""
    while load(STATE, m.CHUNKS):
        chunk = load(STATE, m.CHUNKS)
        store(STATE, m.CHUNKS, load(chunk, m.PREVIOUS))
        store(STATE, m.EXTRA_BYTES, 0)
        free(chunk)
    store(STATE, m.TOP, load(STATE, m.ARENA))
    store(STATE, m.LIMIT, load(STATE, m.ARENA) + m.ARENA_BYTES)
