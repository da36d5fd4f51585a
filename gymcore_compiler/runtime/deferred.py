"""The calls that Python makes for a kernel, which its values stand for until they are read."""

import functools
import itertools
import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from gymcore_compiler.errors import Line

# Copies of the arrays and lists that are to be shown, whose memory may be gone by then.
_held: dict[int, Any] = {}
_keys = itertools.count()
#: The name `print` may come to stand for a function of the author's, which calls this one.
PRINT = print
#: Calls a function with some arguments and keywords.
Caller = Callable[[Any, Sequence[Any], dict[str, Any]], Any]
_CALLER: Caller = lambda function, args, named: function(*args, **named)  # noqa: E731 (one line)


@dataclass(frozen=True)
class Call:
    """The class of a tuple of arguments, which stands for the result of calling `function`."""

    function: Any
    #: The names of the last arguments.
    keywords: tuple[str, ...] = ()
    #: Whether the function keeps its arguments, and so needs arrays with memory of their own.
    keeps_arguments: bool = False

    @property
    def is_text(self) -> bool:
        """Whether the result is a string, and not an exception."""
        return not is_exception(self.function)

    def __call__(self, *arguments: Any) -> Any:
        """Make the call."""
        return self.made_by(_CALLER, arguments)

    def made_by(self, caller: Caller, arguments: Sequence[Any]) -> Any:
        """Make the call through the result of `caller_at`."""
        count = len(arguments) - len(self.keywords)
        named = dict(zip(self.keywords, arguments[count:], strict=True))
        return caller(self.function, arguments[:count], named)


@functools.lru_cache(1024)
def caller_at(line: Line | None) -> Caller:
    """Return a function whose frame seems to be at a line, for warnings and logs to name."""
    if line is None:
        return _CALLER
    name = line.function.rpartition(".")[2]
    code = _CALLER.__code__.replace(co_filename=line.file, co_firstlineno=line.number, co_name=name)
    module = sys.modules.get(line.module)
    return FunctionType(code, getattr(module, "__dict__", None) or {"__name__": line.module})


def join_text(*parts: str) -> str:
    """Join the parts of an f-string."""
    return "".join(parts)


def format_field(value: Any, conversion: int, spec: str) -> str:
    """Format one field of an f-string."""
    convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(conversion)
    return format(value if convert is None else convert(value), spec)


def have_one_hash(first: Any, second: Any) -> bool:
    """Tell whether two keys have the same hash."""
    return hash(first) == hash(second)


def is_exception(function: Any) -> bool:
    """Tell whether this is a class of exceptions."""
    return isinstance(function, type) and issubclass(function, BaseException)


def print_each(items: Any, **keywords: Any) -> None:
    """Do `print(*items)`."""
    PRINT(*items, **keywords)


def hold(value: Any) -> int:
    """Keep a value, and return the key to `release` it by."""
    _held[key := next(_keys)] = value
    return key


def release(key: int) -> Any:
    """Return a value that was held."""
    return _held.pop(key)


@dataclass(frozen=True)
class LogLevel:
    """One level of a logger, as an attribute whose change compiles the class again."""

    log: logging.Logger
    level: int

    @property
    def is_enabled(self) -> bool:
        """Whether the logger takes it."""
        return self.log.isEnabledFor(self.level)


class ListDisplay:
    """The class of a tuple that stands for a list which is written out as a call's argument."""

    def __new__(cls, *items: Any) -> Any:
        """Return the list."""
        return list(items)
