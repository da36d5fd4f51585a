"""Printing, warning and logging, which Python does once the step is over, in the envs' order."""

import logging
import warnings
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from gymcore import logger
from gymcore_compiler import ir
from gymcore_compiler.errors import Unsupported
from gymcore_compiler.frontend.builder import Builder
from gymcore_compiler.frontend.forms import Anything, Count, Flag, Form, Number
from gymcore_compiler.frontend.operations import assumptions, callbacks, special_methods, storage
from gymcore_compiler.frontend.operations.deferred import Text, as_it_is_now, to_text
from gymcore_compiler.frontend.operations.registry import operation
from gymcore_compiler.frontend.values import NONE, Value, const, known, pack
from gymcore_compiler.runtime import heap, memory, types
from gymcore_compiler.runtime.deferred import PRINT, Call, LogLevel, hold, print_each, release

_LEVELS = "debug", "info", "warning", "error", "critical"


def _constants(name: str, test: Callable[[Any], Any], *examples: Any) -> Form:
    return Form(name, lambda kind: isinstance(kind, types.Const) and test(kind.value), examples)


def _is_category(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Warning)


_Stream: TypeAlias = Annotated[Any, _constants("a file", lambda value: hasattr(value, "write"))]
_Category: TypeAlias = Annotated[
    Any, _constants("a class of warnings", _is_category, FutureWarning)
]
_Warning: TypeAlias = Annotated[
    Any,
    Form(
        "a warning",
        lambda kind: _is_category(kind.cls.function if isinstance(kind.cls, Call) else kind.cls),
        (UserWarning("text"),),
    ),
]
_Logger: TypeAlias = Annotated[
    Any, _constants("a logger", lambda value: isinstance(value, logging.Logger), logging.root)
]
_Level: TypeAlias = Annotated[
    Any, _constants("a level that is written in the code", lambda x: type(x) is int, logging.ERROR)
]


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
    block = b.let(heap.malloc(8 * (4 + len(call.words))))
    earlier, env = ir.load(ir.STATE, memory.EVENTS), ir.load(ir.STATE, memory.ENV_INDEX)
    heads = earlier, env, event, ir.load(ir.STATE, memory.CALLER_LINE)
    for index, word in enumerate(heads):
        b.emit(ir.store(block, index, word))
    storage.store(b, call, block, len(heads))
    b.emit(ir.store(ir.STATE, memory.EVENTS, block))
    return NONE


def _may_be_object(b: Builder, value: Value) -> bool:
    return any(special_methods.is_object(b, Value(each)) for each in types.variants_of(value.type))


@operation(PRINT, splits=False)
def show(
    b: Builder,
    *values: Number | Anything,
    sep: Text | None = NONE,
    end: Text | None = NONE,
    file: _Stream | None = NONE,
    flush: Flag = const(False),  # noqa: B008
) -> Value:
    """Do `print(...)`."""
    given = {"sep": sep, "end": end, "file": file, "flush": flush}
    texts = [to_text(b, x) if _may_be_object(b, x) else x for x in values]
    return _record(b, PRINT, texts, {name: const(each) for name, each in given.items()})


@operation(print_each, splits=False)
def show_each(b: Builder, items: Value, **keywords: Value) -> Value:
    """Do `print(*items)`."""
    return _record(b, print_each, [items], keywords)


@operation(warnings.warn, splits=False)
def warn(
    b: Builder,
    message: Text | _Warning,
    category: _Category | None = NONE,
    stacklevel: Count = const(1),  # noqa: B008
) -> Value:
    """Do `warnings.warn(...)`."""
    return _record(b, warnings.warn, [message, category], {})  # as it knows only its own line


@operation(logger.warn, splits=False)
def warn_as_gymcore(b: Builder, msg: Text, *args: Anything, **keywords: Anything) -> Value:
    """Do `gymcore.logger.warn(...)`."""
    return _record(b, logger.warn, [msg, *args], keywords)


@operation(logging.Logger.isEnabledFor)
def is_enabled(b: Builder, log: _Logger, level: _Level) -> Value:
    """Tell whether a logger takes a level, which is known, so that a silent call costs nothing."""
    return assumptions.assume(b, LogLevel(known(log), known(level)), "is_enabled")


@operation(logging.Logger.log, splits=False)
def log_at(
    b: Builder, log: _Logger, level: _Level, msg: Anything, *args: Anything, **keywords: Anything
) -> Value:
    """Do `log.log(level, ...)`."""
    if isinstance(log.type, types.Union) or isinstance(level.type, types.Union):
        raise Unsupported("a logger and its level must be written in the code")
    if not known(is_enabled(b, log, level)):
        return NONE
    return _record(b, logging.Logger.log, [log, level, msg, *args], keywords)


def _define_level(name: str) -> None:
    level, of_root = const(getattr(logging, name.upper())), getattr(logging, name)

    @operation(getattr(logging.Logger, name), splits=False)
    def log_to(
        b: Builder, log: _Logger, msg: Anything, *args: Anything, **named: Anything
    ) -> Value:
        return b.call(log_at, log, level, msg, *args, **named)

    @operation(of_root, splits=False)
    def log_to_root(b: Builder, msg: Anything, *args: Anything, **named: Anything) -> Value:
        is_shown = known(is_enabled(b, const(logging.root), level))
        return _record(b, of_root, [msg, *args], named) if is_shown else NONE


for _name in _LEVELS:
    _define_level(_name)
