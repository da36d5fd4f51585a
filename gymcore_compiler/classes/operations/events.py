"""Printing, warning and logging, which Python does once the step is over, in the envs' order."""

import itertools
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gymcore import logger
from gymcore_compiler.classes import memory, types
from gymcore_compiler.classes.operations import attributes, callbacks, heap
from gymcore_compiler.classes.operations.deferred import Call, as_it_is_now
from gymcore_compiler.classes.operations.registry import operation
from gymcore_compiler.classes.translation.builder import Builder
from gymcore_compiler.classes.translation.program import Program, Value
from gymcore_compiler.classes.translation.values import (
    NONE,
    const,
    known,
    pack,
    require_known,
)

_LEVELS = "debug", "info", "warning", "error", "critical"
# Copies of the arrays and lists that are to be shown, whose memory may be gone by then.
_held: dict[int, Any] = {}
_keys = itertools.count()


def _hold(value: Any) -> int:
    _held[key := next(_keys)] = value
    return key


def _lasting(b: Builder, value: Value) -> Value:
    """Return a value that can still be read after the step."""
    if "p" not in types.words_of(value.type):
        return value
    call = pack([as_it_is_now(b, value)], Call(_hold, keeps_arguments=True))
    key = callbacks.call_python(b, call, types.INT)
    return pack([key], Call(_held.pop))


def _record(b: Builder, function: Any, args: Any, keywords: dict[str, Value]) -> Value:
    given = [_lasting(b, each) for each in (*args, *keywords.values())]
    call = pack(given, Call(function, tuple(keywords)))
    event = b.program.events.setdefault(call.type, len(b.program.events))
    block = b.let(f"malloc(c, {8 * (3 + len(call.words))})")
    heads = f"load_i8(c, {memory.EVENTS})", f"load_i8(c, {memory.ENV_INDEX})", event
    for index, word in enumerate(heads):
        b.emit(f"store_i8({block}, {index}, {word})")
    heap.store(b, call, block, len(heads))
    b.emit(f"store_i8(c, {memory.EVENTS}, {block})")
    return NONE


def _define_event(function: Any) -> None:
    operation(function, splits=False)(lambda b, *args, **named: _record(b, function, args, named))


def print_each(items: Any, **keywords: Any) -> None:
    """Do `print(*items)`."""
    print(*items, **keywords)


for _event in (print, print_each, warnings.warn, logger.warn):
    _define_event(_event)


@dataclass(frozen=True)
class _LogLevel:
    """One level of a logger, as an attribute whose change compiles the class again."""

    log: logging.Logger
    level: int

    @property
    def is_enabled(self) -> bool:
        return self.log.isEnabledFor(self.level)


@contextmanager
def silenced_logs(program: Program) -> Iterator[None]:
    """Drop the records of a program's loggers. A change of level would compile it again."""
    logs = {each.log for each, *_ in program.assumptions.values() if isinstance(each, _LogLevel)}

    def drop(record: logging.LogRecord) -> bool:
        return False

    try:
        for log in logs:
            log.addFilter(drop)
        yield
    finally:
        for log in logs:
            log.removeFilter(drop)


@operation(logging.Logger.isEnabledFor)
def is_enabled(b: Builder, log: Value, level: Value) -> Value:
    """Tell whether a logger takes a level, which is known, so that a silent call costs nothing."""
    watched = _LogLevel(known(log), require_known(level, "a logging level"))
    return attributes.assume(b, watched, "is_enabled")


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
