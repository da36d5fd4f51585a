"""Letting Python handle its signals while compiled code runs, so that Ctrl-C ends a loop.

Loops `charge` their work, counted in instructions, to a budget. When that is spent, the kernel
reads the clock. Ten times a second it takes the GIL, and asks whether it is to stop.
"""

import sys

from gymcore_compiler.ir import STATE, Effect, Instruction, less_unsigned, load, store
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.routines import Int, routine

#: Calls `spend`, and stops if that says so.
charge = Instruction("charge", "i", "", Effect.STOPS)
#: The same, for a loop that may never end. It has an effect, and so is never run speculatively.
charge_endless = Instruction("charge_endless", "i", "", Effect.WRITES)

BUDGET = 1 << 19
_INTERVAL_NANOSECONDS = 100_000_000
_C_INT = 0xFFFFFFFF

_take_lock = Instruction("PyGILState_Ensure", "", "i", Effect.WRITES, "python")
_release_lock = Instruction("PyGILState_Release", "i", "", Effect.WRITES, "python")
_run_handlers = Instruction("PyErr_CheckSignals", "", "i", Effect.WRITES, "python")
_call = Instruction("PyObject_CallNoArgs", "i", "i", Effect.WRITES, "python")
_let_go = Instruction("Py_DecRef", "i", "", Effect.WRITES, "python")

if sys.version_info >= (3, 13):
    _read_clock = Instruction("PyTime_MonotonicRaw", "i", "", Effect.WRITES, "python")
else:
    _clock = Instruction("_PyTime_GetMonotonicClock", "", "i", Effect.WRITES, "python")

    def _read_clock(address: Int) -> Int:
        return store(address, 0, _clock())


@routine(inline=False)
def spend(work: Int) -> Int:
    """Return 1 if Python has raised an exception, which then comes out of the kernel.

    No other code uses the words that this does, so the optimiser is told that it touches none.
    """
    if load(STATE, m.IS_INTERRUPTED):
        return 1
    if less_unsigned(work, load(STATE, m.WORK_LEFT)):
        store(STATE, m.WORK_LEFT, load(STATE, m.WORK_LEFT) - work)
        return 0
    store(STATE, m.WORK_LEFT, BUDGET)
    _read_clock(STATE + 8 * m.NOW)
    now, due = load(STATE, m.NOW), load(STATE, m.NEXT_POLL)
    if now >= due:
        store(STATE, m.NEXT_POLL, now + _INTERVAL_NANOSECONDS)
        if due:  # a short call is never interrupted, and never waits for the GIL
            lock = _take_lock()
            result = 0
            if not _run_handlers() & _C_INT:
                result = _call(load(STATE, m.ON_POLL))
                _let_go(result)
            _release_lock(lock)
            store(STATE, m.IS_INTERRUPTED, result == 0)
    return load(STATE, m.IS_INTERRUPTED)
