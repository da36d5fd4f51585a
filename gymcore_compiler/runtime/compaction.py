"""Freeing the temporaries of a long loop, while the loop runs.

The *young* chunks are those that the arena has gained since the loop began. What is still used in
them moves to one new chunk. Nothing older moves, so only the variables that the loop assigns need
a `forward`. The other roots are the remembered cells, and all older blocks of the arena.
"""

from gymcore_compiler.ir import STATE, copy_bytes, less_unsigned, load, store
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.heap import free, malloc
from gymcore_compiler.runtime.routines import Int, routine


@routine(inline=False)
def begin(before: Int) -> Int:
    """Put a new chunk in the place of the young ones, and return the first of those.

    `before` is what `EXTRA_BYTES` was when the loop began.
    """
    size = load(STATE, m.EXTRA_BYTES) - before
    chunk, young = malloc(size), load(STATE, m.CHUNKS)
    oldest = young
    while load(oldest, m.BYTES_BEFORE) > before:
        oldest = load(oldest, m.PREVIOUS)
    copy_bytes(chunk, oldest, 8 * m.CHUNK_HEADER)
    store(chunk, m.CHUNK_BYTES, size)
    store(oldest, m.PREVIOUS, 0)
    store(STATE, m.CHUNKS, chunk)
    store(STATE, m.TOP, chunk + 8 * m.CHUNK_HEADER)
    return young


@routine(inline=False)
def forward(young: Int, block: Int) -> Int:
    """Return where a block is from now on. Only its address can tell, as some have no header."""
    while young:
        if less_unsigned(block - young, load(young, m.CHUNK_BYTES)):
            if load(block, m.MARK) == m.IN_ARENA:
                top, size = load(STATE, m.TOP), 8 * (load(block, m.SIZE) + m.ARENA_HEADER)
                copy_bytes(top, block - 8 * m.ARENA_HEADER, size)
                store(STATE, m.TOP, top + size)
                store(block, m.MARK, -(top + 8 * m.ARENA_HEADER))
            return -load(block, m.MARK)
        young = load(young, m.PREVIOUS)
    return block


@routine(inline=False)
def _forward_cells(young: Int, block: Int) -> Int:
    """Forward the pointers in a block, and return its end."""
    end = block + 8 * load(block, m.SIZE)
    if load(block, m.LAYOUT):
        layout = load(STATE, m.LAYOUTS) + 8 * load(block, m.LAYOUT)
        while block < end:
            pointer = load(layout, 1)
            while pointer:
                cell, pointer = block + 8 * load(layout, 1 + pointer), pointer - 1
                store(cell, 0, forward(young, load(cell, 0)))
            block += 8 * load(layout, 0)
    return end


@routine(inline=True)
def _flag_of(entry: Int) -> Int:
    """Return a word of what is remembered whose top bit is free: a pointer, or a block's size."""
    cell = load(entry, 1)
    return 8 * m.SIZE - cell if cell < 0 else cell


@routine()
def _drop_repeats() -> None:
    """Leave one entry for each cell or block that is remembered."""
    link = STATE + 8 * m.REMEMBERED
    while load(link, 0):
        entry = load(link, 0)
        flag = _flag_of(entry)
        if load(flag, 0) < 0:
            store(link, 0, load(entry, 0))
        else:
            store(flag, 0, -1 - load(flag, 0))
            link = entry
    entry = load(STATE, m.REMEMBERED)
    while entry:
        flag, entry = _flag_of(entry), load(entry, 0)
        store(flag, 0, -1 - load(flag, 0))


@routine(inline=False)
def finish(young: Int) -> Int:
    """Keep all else that is used, free the young chunks, and return when to do so again."""
    _drop_repeats()
    link = STATE + 8 * m.REMEMBERED
    while load(link, 0):
        store(link, 0, forward(young, load(link, 0)))
        link = load(link, 0)
        cell = load(link, 1)
        if cell < 0:
            _forward_cells(young, -cell)
        else:
            store(cell, 0, forward(young, load(cell, 0)))
    chunk = load(STATE, m.CHUNKS)
    while chunk:
        end, chunk = load(chunk, m.PREVIOUS_TOP), load(chunk, m.PREVIOUS)
        top = chunk + 8 * m.CHUNK_HEADER
        if not chunk:
            top = load(STATE, m.ARENA)
        while top < end:
            top = _forward_cells(young, top + 8 * m.ARENA_HEADER)
    chunk = load(STATE, m.CHUNKS)
    top = chunk + 8 * m.CHUNK_HEADER
    while top < load(STATE, m.TOP):
        top = _forward_cells(young, top + 8 * m.ARENA_HEADER)
    while young:
        garbage, young = young, load(young, m.PREVIOUS)
        free(garbage)
    store(STATE, m.LIMIT, top)
    store(STATE, m.EXTRA_BYTES, load(chunk, m.BYTES_BEFORE) + (top + 8 - chunk))
    return 2 * load(STATE, m.EXTRA_BYTES) + m.LEAST_GARBAGE
