"""Allocation in generated code. `classes/memory.py` describes the layout.

A step allocates from an arena. What the env still refers to afterwards moves to blocks of its own,
and the arena is free for the next env. To find that, it is enough to follow the pointers that the
step has stored. An env's garbage is freed once it may be as large as what the env keeps.
"""

from gymcore_compiler._numba.classes.functions import shared_function
from gymcore_compiler._numba.classes.primitives import (
    check,
    clear_bytes,
    copy_bytes,
    free,
    load,
    malloc,
    store,
)
from gymcore_compiler.classes import memory as m


@shared_function("ii", "")
def add_chunk(state: int, size: int) -> None:
    """Continue the arena in new memory, with room for at least `size` bytes."""
    size = max(size, m.ARENA_BYTES) + 8
    store(state, m.EXTRA_BYTES, load(state, m.EXTRA_BYTES) + size)
    check(state, load(state, m.EXTRA_BYTES) <= m.MAX_STEP_BYTES, m.NO_MEMORY)
    chunk = malloc(state, size)
    store(chunk, 0, load(state, m.CHUNKS))
    store(state, m.CHUNKS, chunk)
    store(state, m.TOP, chunk + 8)
    store(state, m.LIMIT, chunk + size)


@shared_function("iii", "i", forceinline=True)
def allocate(state: int, words: int, layout: int) -> int:
    """Return a block of the arena. `layout` numbers the description of its pointers."""
    size = 8 * (words + m.ARENA_HEADER)
    if load(state, m.TOP) + size > load(state, m.LIMIT):
        add_chunk(state, size)
    block: int = load(state, m.TOP) + 8 * m.ARENA_HEADER
    store(state, m.TOP, block + 8 * words)
    store(block, m.SIZE, words)
    store(block, m.LAYOUT, layout)
    store(block, m.MARK, m.IN_ARENA)
    return block


@shared_function("iii", "")
def remember(state: int, cell: int, is_block: int) -> None:
    """Note that a cell, or any of a block's, may point into the arena."""
    block = cell if is_block else load(cell, 0)
    if block > m.READ_ONLY and (load(block, m.MARK) == m.IN_ARENA) != (is_block != 0):
        entry = allocate(state, 2, 0)
        store(entry, 0, load(state, m.REMEMBERED))
        store(entry, 1, -cell if is_block else cell)
        store(state, m.REMEMBERED, entry)


@shared_function("iiiii", "")
def grow_list(state: int, items: int, length: int, words: int, layout: int) -> None:
    """Move a list's items, of `words` each, to a block that has room for more than `length`."""
    capacity, used = length + length // 2 + 4, 8 * words * load(items, m.LENGTH)
    block = allocate(state, capacity * words, layout)
    copy_bytes(block, load(items, m.ITEMS), used)
    if layout:
        clear_bytes(block + used, 8 * capacity * words - used)
    store(items, m.ITEMS, block)
    store(items, m.CAPACITY, capacity)
    if load(items, m.MARK) != m.IN_ARENA:
        remember(state, items + 8 * m.ITEMS, 0)


@shared_function("iiii", "i", forceinline=True)
def _keep(state: int, slot: int, cell: int, pending: int) -> int:
    """Keep the block that `cell` points to, and return the longer list of blocks to look into."""
    block: int = load(cell, 0)
    if block <= m.READ_ONLY:
        return pending
    mark, epoch = load(block, m.MARK), load(slot, m.EPOCH)
    if mark < 0:  # it has moved
        store(cell, 0, -mark)
        return pending
    if mark == epoch or mark == m.SHARED:
        return pending
    if mark == m.IN_ARENA:
        size = 8 * (load(block, m.SIZE) + m.ARENA_HEADER)
        moved = malloc(state, size + 8 * (m.HEADER - m.ARENA_HEADER)) + 8 * m.HEADER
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


@shared_function("iii", "i")
def _trace(state: int, slot: int, pending: int) -> int:
    """Keep all that some blocks lead to, and return the bytes that it has looked into."""
    size = 0
    while pending:
        block, pending = pending, load(pending, m.PENDING)
        layout = load(state, m.LAYOUTS) + 8 * load(block, m.LAYOUT)
        item, end = block, block + 8 * load(block, m.SIZE)
        size += end - item
        while item < end:
            for pointer in range(load(layout, 1)):
                pending = _keep(state, slot, item + 8 * load(layout, 2 + pointer), pending)
            item += 8 * load(layout, 0)
    return size


@shared_function("ii", "")
def collect(state: int, slot: int) -> None:
    """Move what an env can reach out of the arena, and free the blocks that it cannot."""
    epoch = load(slot, m.EPOCH) + 1
    store(slot, m.EPOCH, epoch)
    budget = m.LEAST_BUDGET
    for root in range(m.ROOTS):
        budget += _trace(state, slot, _keep(state, slot, slot + 8 * root, 0))
    cell = slot + 8 * m.BLOCKS
    while load(cell, 0):
        block = load(cell, 0)
        if load(block, m.MARK) == epoch:
            cell, budget = block + 8 * m.NEXT, budget + 8 * m.HEADER
        else:
            store(cell, 0, load(block, m.NEXT))
            free(block - 8 * m.HEADER)
    store(slot, m.BUDGET, budget)


@shared_function("ii", "")
def release_arena(state: int, slot: int) -> None:
    """End one env's turn."""
    entry = load(state, m.REMEMBERED)
    if entry:
        store(state, m.REMEMBERED, 0)
        if load(slot, m.BUDGET) < 0:
            collect(state, slot)
            entry = 0
    while entry:
        entry, cell = load(entry, 0), load(entry, 1)
        if cell < 0:
            store(-cell, m.PENDING, 0)
        _trace(state, slot, -cell if cell < 0 else _keep(state, slot, cell, 0))
    while load(state, m.CHUNKS):
        chunk = load(state, m.CHUNKS)
        store(state, m.CHUNKS, load(chunk, 0))
        store(state, m.EXTRA_BYTES, 0)
        free(chunk)
    store(state, m.TOP, load(state, m.ARENA))
    store(state, m.LIMIT, load(state, m.ARENA) + m.ARENA_BYTES)
