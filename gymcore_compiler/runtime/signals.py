"""Letting Python handle its signals while compiled code runs, so that Ctrl-C ends a loop."""

from gymcore_compiler.ir import STATE, Effect, Instruction, check, load, store
from gymcore_compiler.runtime import memory as m
from gymcore_compiler.runtime.routines import routine

_take_lock = Instruction("PyGILState_Ensure", "", "i", Effect.WRITES, "python")
_release_lock = Instruction("PyGILState_Release", "i", "", Effect.WRITES, "python")
_run_handlers = Instruction("PyErr_CheckSignals", "", "i", Effect.WRITES, "python")
_C_INT = 0xFFFFFFFF


@routine(inline=False)
def _handle_signals() -> None:
    lock = _take_lock()
    status = _run_handlers() & _C_INT
    _release_lock(lock)
    check(status == 0, m.RAISED_IN_PYTHON)


@routine(inline=True)
def poll_signals() -> None:
    """Do so once in about a million calls. What a handler raises comes out of the kernel."""
    store(STATE, m.POLLS, load(STATE, m.POLLS) + 1)
    if not load(STATE, m.POLLS) & 0xFFFFF:
        _handle_signals()
