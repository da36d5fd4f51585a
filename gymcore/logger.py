"""Warnings that point at the user's line. Raise `min_level` to silence them."""

import os
import sys
import warnings
from types import FrameType

WARN = 30
ERROR = 40
min_level = WARN

# The folders of the wheel's three packages, which lie side by side.
_FOLDERS = tuple(os.path.dirname(__file__) + end + os.sep for end in ("", "_compiler", "_tools"))


def warn(
    msg: str, *args: object, category: type[Warning] | None = None, stacklevel: int = 1
) -> None:
    """Issue `msg % args` as a warning.

    Args:
        msg: The message, which may have `%` placeholders.
        *args: The values for those.
        category: The class of the warning, by default `UserWarning`.
        stacklevel: As for `warnings.warn`, counting from the first caller outside gymcore.
    """
    if min_level <= WARN:
        _issue(msg, args, category, stacklevel)


def deprecation(msg: str, *args: object) -> None:
    """Issue `msg % args` as a `DeprecationWarning`.

    Args:
        msg: The message, which may have `%` placeholders.
        *args: The values for those.
    """
    warn(msg, *args, category=DeprecationWarning)


def error(msg: str, *args: object) -> None:
    """Issue a warning that is shown up to the `ERROR` level.

    Args:
        msg: The message, which may have `%` placeholders.
        *args: The values for those.
    """
    if min_level <= ERROR:
        _issue(msg, args, None, 1)


def _issue(
    text: str, args: tuple[object, ...], category: type[Warning] | None, stacklevel: int
) -> None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_FOLDERS):
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(text % args if args else text, category, stacklevel=stacklevel)
