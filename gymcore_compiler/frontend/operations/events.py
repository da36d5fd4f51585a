"""Printing, warning and logging, which Python does once the step is over, in the envs' order."""

import logging
import warnings
from typing import Any

from gymcore import logger
from gymcore_compiler import ir
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.operations import assumptions, callbacks, storage
from gymcore_compiler.frontend.operations.deferred import as_it_is_now
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack, require_known
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.deferred import Call, LogLevel, hold, print_each, release

_LEVELS = "debug", "info", "warning", "error", "critical"


def _lasting(b: Builder, value: Value) -> Value:
    """Return a value that can still be read after the step."""
    if "p" not in types.words_of(value.type):
        return value
    call = pack([as_it_is_now(b, value)], Call(hold, keeps_arguments=True))
    key = callbacks.call_python(b, call, types.INT)
    return pack([key], Call(release))


def _record(b: Builder, function: Any, args: Any, keywords: dict[str, Value]) -> Value:
    given = [_lasting(b, each) for each in (*args, *keywords.values())]
    call = pack(given, Call(function, tuple(keywords)))
    b.draws += 1  # which counts as an effect
    event = b.program.events.setdefault(call.type, len(b.program.events))
    block = b.let(heap.malloc(8 * (3 + len(call.words))))
    heads = ir.load(ir.STATE, memory.EVENTS), ir.load(ir.STATE, memory.ENV_INDEX), event
    for index, word in enumerate(heads):
        b.emit(ir.store(block, index, word))
    storage.store(b, call, block, len(heads))
    b.emit(ir.store(ir.STATE, memory.EVENTS, block))
    return NONE


def _define_event(function: Any) -> None:
    operation(function, splits=False)(lambda b, *args, **named: _record(b, function, args, named))


for _event in (print, print_each, warnings.warn, logger.warn):
    _define_event(_event)


@operation(logging.Logger.isEnabledFor)
def is_enabled(b: Builder, log: Value, level: Value) -> Value:
    """Tell whether a logger takes a level, which is known, so that a silent call costs nothing."""
    watched = LogLevel(known(log), require_known(level, "a logging level"))
    return assumptions.assume(b, watched, "is_enabled")


@operation(logging.Logger.log, splits=False)
def log_at(b: Builder, log: Value, level: Value, *args: Value, **keywords: Value) -> Value:
    """Do `log.log(level, ...)`."""
    if not known(is_enabled(b, log, level)):
        return NONE
    return _record(b, logging.Logger.log, [log, level, *args], keywords)


def _define_level(name: str) -> None:
    level, of_root = const(getattr(logging, name.upper())), getattr(logging, name)

    @operation(getattr(logging.Logger, name), splits=False)
    def log_to(b: Builder, log: Value, *args: Value, **keywords: Value) -> Value:
        return b.call(log_at, log, level, *args, **keywords)

    @operation(of_root, splits=False)
    def log_to_root(b: Builder, *args: Value, **keywords: Value) -> Value:
        is_shown = known(is_enabled(b, const(logging.root), level))
        return _record(b, of_root, args, keywords) if is_shown else NONE


for _name in _LEVELS:
    _define_level(_name)
