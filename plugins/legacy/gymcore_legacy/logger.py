"""Messages by level. The level is the core's own, so it silences the core's warnings too."""

import sys
from types import ModuleType

from gymcore import logger as _core
from gymcore.logger import deprecation as deprecation
from gymcore.logger import warn as warn

DEBUG, INFO, WARN, ERROR, DISABLED = 10, 20, 30, 40, 50
min_level: int


def set_level(level: int) -> None:
    """Show messages of this level and above."""
    _core.min_level = level


setLevel = set_level


def debug(msg: str, *args: object) -> None:
    """Print `msg % args` to stderr, at the `DEBUG` level."""
    _print(DEBUG, "DEBUG", msg, args)


def info(msg: str, *args: object) -> None:
    """Print `msg % args` to stderr, up to the `INFO` level."""
    _print(INFO, "INFO", msg, args)


def error(msg: str, *args: object) -> None:
    """Print `msg % args` to stderr, up to the `ERROR` level."""
    _print(ERROR, "ERROR", msg, args)


def _print(level: int, label: str, text: str, args: tuple[object, ...]) -> None:
    if _core.min_level <= level:
        print(f"{label}:", text % args if args else text, file=sys.stderr)


class _Module(ModuleType):
    """Scripts assign `logger.min_level` as well as calling `set_level`."""

    min_level = property(lambda _: _core.min_level, lambda _, level: set_level(level))


sys.modules[__name__].__class__ = _Module
