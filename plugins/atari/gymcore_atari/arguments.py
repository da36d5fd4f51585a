"""Checks of `AtariEnv`'s arguments, made before the emulator can stumble over them."""

from typing import Any

from gymcore.error import InvalidType, InvalidValue
from gymcore.utils.arguments import mismatch, require_integer, require_number


def integer(name: str, value: Any, low: int) -> int:
    """Return an integer from `low` up that the emulator can hold."""
    return require_integer(name, value, low, 2**31 - 1)


def fraction(name: str, value: Any) -> float:
    """Return a number from 0 to 1."""
    if isinstance(value, bool):  # as a chance of sticky actions, True would ignore every action
        raise InvalidType(mismatch(name, "a number", value))
    return require_number(name, value, 0, 1)


def frameskip(value: Any) -> int | tuple[int, int]:
    """Return a number of frames, or a range `(low, high)` of them that excludes `high`."""
    if not isinstance(value, tuple | list):
        return integer("frameskip", value, 1)
    if len(value) != 2:
        raise InvalidValue(mismatch("frameskip", "an integer or (low, high)", value))
    low = integer("frameskip[0]", value[0], 1)
    return low, integer("frameskip[1]", value[1], low + 1)
