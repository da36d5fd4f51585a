"""Reading reset options, for subclasses that write their own `reset`."""

import math
from typing import Any

from gymcore.error import InvalidBound


def verify_number_and_cast(x: Any) -> float:
    """Return an option as a finite float.

    Args:
        x: The option's value.

    Raises:
        InvalidBound: It is not a finite number.
    """
    try:
        if math.isfinite(number := float(x)):
            return number
    except (TypeError, ValueError):
        pass
    raise InvalidBound(f"reset option: expected a finite number, found {x!r}")


def maybe_parse_reset_bounds(
    options: dict[str, Any] | None, default_low: float, default_high: float
) -> tuple[float, float]:
    """Return the options `low` and `high`, or their defaults.

    Args:
        options: The options of `reset`, or None.
        default_low: The default of `low`.
        default_high: The default of `high`.

    Raises:
        InvalidBound: They are not finite numbers, or `low` is above `high`.
    """
    given = {"low": default_low, "high": default_high, **(options or {})}
    bounds = verify_number_and_cast(given["low"]), verify_number_and_cast(given["high"])
    check_range(*bounds)
    return bounds


def check_range(low: float, high: float) -> None:
    """Refuse a range that cannot be drawn from."""
    if not 0 <= high - low < math.inf:
        raise InvalidBound(f"reset options: expected finite low <= high, found {low} and {high}")


# The envs load later, so a patch may be here by then.
__unpatched__ = {each.__name__: each for each in (verify_number_and_cast, maybe_parse_reset_bounds)}
