"""Having NumPy warn of a floating-point error, raise it or ignore it, as `np.errstate` says.

A set of errors is four bits. The word `ERROR_SETTINGS` has the set that compiled code ignores, then
the set that it has a setting for, and then a digit for each of those. `QUIET_ERRORS` has the set
that the kernel's caller ignores, and then for each operation the set that has been warned of.
"""

import ctypes
from typing import Any

import numpy as np

from gymcore_compiler.ir import STATE, call_address, check, load, quotient, store
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime import numpy_loops
from gymcore_compiler.runtime.deferred import Caller
from gymcore_compiler.runtime.routines import Int, routine

DIVIDE, OVERFLOW, UNDERFLOW, INVALID = 1, 2, 4, 8
ALL = 15
#: The keywords of `np.errstate`, in the order of those bits, and their values.
KINDS = "divide", "over", "under", "invalid"
MODES = "ignore", "warn", "raise", "call", "print", "log"
_OPERATIONS = 14

_give_errors = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_int)(
    numpy_loops.api_function(numpy_loops.GIVE_ERRORS)
)


def as_bits(settings: dict[str, str]) -> tuple[int, int]:
    """Return the bits of `ERROR_SETTINGS` that these settings replace, and their new values."""
    mask = bits = 0
    for place, kind in enumerate(KINDS):
        if kind in settings:
            mode, digit = MODES.index(settings[kind]), 8 + 4 * place
            mask |= 0x11 << place | 0xF << digit
            bits |= (0x10 | (mode == 0)) << place | mode << digit
    return mask, bits


def settings_of(word: int) -> dict[str, Any]:
    """Return the keywords of `np.errstate` that `ERROR_SETTINGS` stands for."""
    places = (place for place in range(len(KINDS)) if word & 0x10 << place)
    return {KINDS[place]: MODES[word >> (8 + 4 * place) & 0xF] for place in places}


def handle(name: str, errors: int, caller: Caller) -> int:
    """Do what NumPy does after an operation. Return the set that it ignores, and then warns of."""
    caller(_give_errors, (name.encode(), errors), {})
    modes = dict(np.geterr())
    ignored, warned = (
        sum(1 << place for place, kind in enumerate(KINDS) if modes[kind] == mode)
        for mode in ("ignore", "warn")
    )
    return ignored | (warned & errors) << 4


@routine(inline=False)
def report(callback: Int, errors: Int) -> None:
    """Make the callback with this number, which is one of `handle`, unless it would be in vain."""
    settings, quiet = load(STATE, m.ERROR_SETTINGS), load(STATE, m.QUIET_ERRORS)
    inherited = ((settings >> 4) & ALL) ^ ALL
    shift = 4 + 4 * (callback - quotient(callback, _OPERATIONS) * _OPERATIONS)
    errors = errors & ((settings | ((quiet | (quiet >> shift)) & inherited)) ^ ALL) & ALL
    if errors:
        block = STATE + 8 * m.ERROR_REPORT
        store(block, 0, errors)
        store(STATE, m.IS_ANSWERED, 0)
        call_address(load(STATE, m.CALLBACK), callback, block)
        check(load(STATE, m.IS_ANSWERED), m.RAISED_IN_PYTHON)
        ignored, warned = load(block, 0) & inherited, (load(block, 0) >> 4) & inherited
        store(STATE, m.QUIET_ERRORS, quiet | ignored | (warned << shift))
