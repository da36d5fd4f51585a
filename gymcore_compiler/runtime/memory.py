"""How the envs lie in memory. Everything is a 64-bit word, and these are the words' indices."""

# A thread's state, which is `ir.STATE`.
TOP, LIMIT, ARENA, CHUNKS, EXTRA_BYTES, REMEMBERED = range(6)
LAYOUTS, CONSTANTS, BUFFERS = range(6, 9)
ENV_INDEX, LINE, ERROR, ERROR_VALUE, EVENTS, CALLBACK, IS_ANSWERED, DEPTH, ON_POLL = range(9, 18)
# Room for the two structures that NumPy's samplers take: a `bitgen_t`, and a `binomial_t`.
BITGEN, BINOMIAL = 18, 23
# What np.errstate has set in compiled code, the floating-point errors that need no report, and room
# for a report, which is four words.
ERROR_SETTINGS, QUIET_ERRORS, ERROR_REPORT = 55, 56, 57
# The lists that seem empty while they are sorted: blocks of the next, the list, its length, and
# whether Python may have moved its items.
HIDDEN = 61
# Those of `signals.spend`, which also calls the Python function ON_POLL.
WORK_LEFT, NOW, NEXT_POLL, IS_INTERRUPTED = range(62, 66)
# The identity of the latest view.
LAST_VIEW = 66
# Small blocks are used again, as `malloc` and `free` can take a third of a step. SPARE has a chain
# of them for each size, and SPARE_WORDS counts their words.
SPARE_WORDS, SPARE, SPARE_SIZES, MOST_SPARE_WORDS = 67, 72, 64, 1 << 13
# What TOP, LIMIT and CHUNKS were when the code began that must have no effects.
OLD_TOP, OLD_LIMIT, OLD_CHUNKS = range(68, 71)
# The line of the author's from which a call into Python, or a deferred one, is being made.
CALLER_LINE = 71
# Room that a kernel may use as it likes.
SCRATCH, SCRATCH_WORDS = SPARE + SPARE_SIZES, 2048
STATE_WORDS = SCRATCH + SCRATCH_WORDS
#: The words that each call of a kernel begins with.
AT_ENTRY = {ERROR_SETTINGS: 0, QUIET_ERRORS: 0, ENV_INDEX: -1, NEXT_POLL: 0, IS_INTERRUPTED: 0}
ARENA_BYTES = 1 << 20
MAX_STEP_BYTES = 1 << 31
#: How often a function may call itself, whatever Python allows, as a thread's stack is small.
MAX_DEPTH = 2000

# The header of a chunk that continues the arena: the chunk before it, where the blocks in that one
# end, what EXTRA_BYTES was without it, and its size.
PREVIOUS, PREVIOUS_TOP, BYTES_BEFORE, CHUNK_BYTES = range(4)
CHUNK_HEADER = 4
LARGEST_CHUNK = 1 << 26
# A loop frees its garbage when the chunks have grown to twice their size, and by this much more.
LEAST_GARBAGE = 1 << 22

# An env's slot: its object, what Python must yet read of its info, and its blocks' bookkeeping.
# The budget is the bytes that it may yet move out of the arena before its garbage is freed.
ENV, EXTRA_INFO, BLOCKS, EPOCH, BUDGET = range(5)
ROOTS, SLOT_WORDS, LEAST_BUDGET = 2, 5, 256

# The header before a block. One in the arena has only the last three words.
PENDING, NEXT, SIZE, LAYOUT, MARK = range(-5, 0)
HEADER, ARENA_HEADER = 5, 3
# A mark is one of these, the epoch of the last collection that reached it, or -new_address.
IN_ARENA, SHARED, FIRST_EPOCH = 0, 1, 2

# An array is its block, its offset in bytes, its shape, its strides in items, and its identity,
# which tells it from other views of the same items. The memory of a NumPy array is used where it
# lies, with one of these for a block.
EXTERNAL, READ_ONLY = 0, 1

# A list, a set, a deque or a long tuple. A bound of -1 is none. A deque's items begin at FIRST,
# and go round at the end of their block. It counts its CHANGES for the loops over it, and a list
# those that shorten it, for its sort.
# A set, or a dict's list of entries, adds the sum of `equality.count_key` to its bound.
LENGTH, CAPACITY, BOUND, ITEMS, FIRST, CHANGES = range(6)
LIST_WORDS = 6

# A NumPy array's object, after Python's header: its data, and where its shape and its strides lie.
ARRAY_DATA = object.__basicsize__ // 8
ARRAY_SHAPE, ARRAY_STRIDES = ARRAY_DATA + 2, ARRAY_DATA + 3
# A tuple's object has its items after its header.
TUPLE_ITEMS = tuple.__basicsize__ // 8

BOUNDS, OVERFLOW, NOT_A_NUMBER, NO_MEMORY, RAISED_IN_PYTHON = range(1, 6)
#: The errors with those numbers. A program adds its own.
ERRORS: list[tuple[type[BaseException], str]] = [
    (RuntimeError, "compiled code stopped"),
    (IndexError, "index out of range"),
    (OverflowError, "an integer has outgrown the 64 bits that it has in compiled code"),
    (ValueError, "cannot convert a NaN to an integer"),
    (MemoryError, f"one step needs more than {MAX_STEP_BYTES:,} bytes of temporary values"),
    (RuntimeError, "a call of NumPy has raised"),
]


class Stop(Exception):
    """Compiled code has met an error, which the thread's state describes."""
