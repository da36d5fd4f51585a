"""Argument checks whose errors say what was expected and what was found."""

import math
import reprlib
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any, TypeGuard, TypeVar

import numpy as np

from gymcore.error import InvalidType, InvalidValue

T = TypeVar("T")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def describe(value: object) -> str:
    """Return a short, one-line `repr` of `value` for an error message."""
    if isinstance(value, np.ndarray) and value.size > 8:
        return f"an array of shape {value.shape} and dtype {value.dtype}"
    return " ".join(_brief.repr(value).split())


def is_integer(value: object) -> TypeGuard[int | np.integer[Any]]:
    """Tell whether `value` is a Python or NumPy integer. A bool is not."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_real(value: object) -> TypeGuard[float]:
    """Tell whether `value` is a Python or NumPy integer or float."""
    return is_integer(value) or isinstance(value, float | np.floating)


def mismatch(name: str, expected: str, value: object) -> str:
    """Return the message `"name: expected ..., found ..."`, with a long value cut short.

    Args:
        name: The argument's name, for the message.
        expected: What would have been accepted, as in `"a list of names"`.
        value: The argument.
    """
    return f"{name}: expected {expected}, found {describe(value)}"


def require_integer(
    name: str,
    value: object,
    low: int | None = None,
    high: int | None = None,
    *,
    error: type[Exception] | None = None,
) -> int:
    """Return `value` as an int, if it is an integer from `low` to `high`. A bool is refused.

    Args:
        name: The argument's name, for the message.
        value: The argument.
        low: The smallest value allowed, if any.
        high: The largest value allowed, if any.
        error: The class of exception to raise in place of those below.

    Raises:
        InvalidType: It is not an integer.
        InvalidValue: It is out of range.
    """
    if not is_integer(value):
        raise (error or InvalidType)(mismatch(name, "an integer", value))
    if low is not None and value < low:
        raise (error or InvalidValue)(f"{name}: expected at least {low:,}, found {value}")
    if high is not None and value > high:
        raise (error or InvalidValue)(f"{name}: expected at most {high:,}, found {value}")
    return int(value)


def require_number(
    name: str,
    value: object,
    low: float | None = None,
    high: float | None = None,
    *,
    error: type[Exception] | None = None,
) -> float:
    """Return `value` as a float, if it is a finite number from `low` to `high`.

    Args:
        name: The argument's name, for the message.
        value: The argument.
        low: The smallest value allowed, if any.
        high: The largest value allowed, if any.
        error: The class of exception to raise in place of those below.

    Raises:
        InvalidType: It is not a number.
        InvalidValue: It is out of range, infinite or NaN.
    """
    if not isinstance(value, Real):
        raise (error or InvalidType)(mismatch(name, "a number", value))
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if (
        math.isfinite(number)
        and (low is None or low <= number)
        and (high is None or number <= high)
    ):
        return number
    if low is not None and high is not None:
        expected = f"{low:,} to {high:,}"
    elif low is not None:
        expected = f"a finite number of at least {low:,}"
    else:
        expected = "a finite number" + ("" if high is None else f" of at most {high:,}")
    raise (error or InvalidValue)(f"{name}: expected {expected}, found {number}")


def require_bool(name: str, value: object, *, error: type[Exception] | None = None) -> bool:
    """Return `value` as a bool, if it is one, or is 0 or 1. The text `"False"` is refused.

    Args:
        name: The argument's name, for the message.
        value: The argument.
        error: The class of exception to raise in place of those below.

    Raises:
        InvalidType: It is anything else.
    """
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise (error or InvalidType)(mismatch(name, "True or False", value))
    return bool(value)


def require_choice(
    name: str, value: T, choices: Iterable[object], *, error: type[Exception] | None = None
) -> T:
    """Return `value`, if it is among `choices`. The error lists a few, and names a close one.

    Args:
        name: The argument's name, for the message.
        value: The argument.
        choices: The values allowed.
        error: The class of exception to raise in place of those below.

    Raises:
        InvalidValue: It is not among them.
    """
    choices = list(choices)
    if isinstance(value, Hashable) and value in choices:  # an array would compare elementwise
        return value
    expected = f"one of {choices}" if len(choices) <= 20 else f"one of {describe(choices)}"
    words = [choice for choice in choices if isinstance(choice, str)]
    hint = did_you_mean(value, words) if isinstance(value, str) else ""
    raise (error or InvalidValue)(mismatch(name, expected, value) + (hint and f".{hint}"))


def require_callable(name: str, value: object) -> None:
    """Check that `value` can be called.

    Args:
        name: The argument's name, for the message.
        value: The argument.

    Raises:
        InvalidType: It cannot.
    """
    if not callable(value):
        raise InvalidType(mismatch(name, "a function", value))


def require_type(name: str, value: object, kind: type | tuple[type, ...], expected: str) -> None:
    """Refuse a `value` that is no instance of `kind`, which `expected` puts in words."""
    if not isinstance(value, kind):
        raise InvalidType(mismatch(name, expected, value))


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is most likely a slip for."""
    from difflib import get_close_matches

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    spellings = {letters(each): each for each in sorted(known, reverse=True)}
    matches = get_close_matches(letters(word), spellings, n=1, cutoff=0.7)
    return spellings[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to an error, or nothing if no known word is close."""
    match = closest(word, known)
    return f" Did you mean {match!r}?" if match else ""
