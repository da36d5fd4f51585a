"""How the envs lie in memory. Everything is a 64-bit word, and these are the words' indices."""

# A thread's state, which each generated function gets as `c`.
TOP, LIMIT, ARENA, CHUNKS, EXTRA_BYTES, REMEMBERED = range(6)
LAYOUTS, CONSTANTS, BUFFERS = range(6, 9)
ENV_INDEX, LINE, ERROR, ERROR_VALUE, EVENTS, CALLBACK, IS_ANSWERED, DEPTH, TURNS = range(9, 18)
STATE_WORDS = 18
ARENA_BYTES = 1 << 20
MAX_STEP_BYTES = 1 << 31
MAX_DEPTH = 2000

# An env's slot: its object, what Python must yet read of its info, and its blocks' bookkeeping.
# The budget is the bytes that it may yet move out of the arena before its garbage is freed.
ENV, LEFTOVER, BLOCKS, EPOCH, BUDGET = range(5)
ROOTS, SLOT_WORDS, LEAST_BUDGET = 2, 5, 256

# The header before a block. One in the arena has only the last three words.
PENDING, NEXT, SIZE, LAYOUT, MARK = range(-5, 0)
HEADER, ARENA_HEADER = 5, 3
# A mark is one of these, the epoch of the last collection that reached it, or -new_address.
IN_ARENA, SHARED, FIRST_EPOCH = 0, 1, 2

# An array is its block, its offset in bytes, its shape, and its strides in items. The memory of a
# NumPy array is used where it lies, with one of these for a block.
EXTERNAL, READ_ONLY = 0, 1

# A list, a set, a deque or a long tuple. A bound of -1 is none.
LENGTH, CAPACITY, BOUND, ITEMS = range(4)
LIST_WORDS = 4

# A NumPy array's object, after Python's header: its data, its number of axes, and their lengths.
ARRAY_DATA = object.__basicsize__ // 8
ARRAY_SHAPE = ARRAY_DATA + 2

BOUNDS, OVERFLOW, NOT_FINITE, NO_MEMORY, RAISED_IN_PYTHON = range(1, 6)
#: The errors with those numbers. A program adds its own.
ERRORS: list[tuple[type[BaseException], str]] = [
    (RuntimeError, "compiled code stopped"),
    (IndexError, "index out of range"),
    (OverflowError, "an integer has outgrown the 64 bits that it has in compiled code"),
    (ValueError, "cannot convert a NaN, an infinity or a huge float to an integer"),
    (MemoryError, f"one step needs more than {MAX_STEP_BYTES:,} bytes of temporary values"),
    (RuntimeError, "a call of NumPy has raised"),
]

_UNARY = "sqrt fabs floor ceil trunc rint sin cos tan asin acos atan sinh cosh tanh asinh acosh"
_UNARY += " atanh exp exp2 expm1 log log2 log10 log1p cbrt erf erfc"
#: The C library's functions that generated code has as `c_NAME`, and how many arguments each takes.
C_FUNCTIONS = dict.fromkeys(_UNARY.split(), 1)
C_FUNCTIONS |= dict.fromkeys(("pow", "atan2", "hypot", "fmod", "copysign"), 2)


class Stop(Exception):
    """Compiled code has met an error, which the thread's state describes."""
