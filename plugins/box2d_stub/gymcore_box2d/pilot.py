"""A pilot for LunarLander that needs no training: position sets speed, and speed sets tilt."""

from typing import Any

import numpy as np

# All in the units of the observation.
_APPROACH_GAIN, _FASTEST_DRIFT = 0.6, 0.35
_LEAN_GAIN, _STEEPEST_LEAN = 1.6, 0.4
_GLIDE_SLOPE = 1.2  # the height kept for each unit of distance from the pad, to clear the hills
_DESCENT_GAIN, _TOUCHDOWN_SPEED, _FASTEST_DESCENT = 0.6, 0.12, 0.5
_LIFT_GAIN, _TURN_GAIN = 6.0, 8.0


def _within(value: float, bound: float) -> float:
    return max(-bound, min(value, bound))


def heuristic(env: Any, s: Any) -> Any:
    """Return an action for the observation `s`, discrete or continuous as `env` needs.

    Without wind, its mean return is well above the 200 that counts as solved.

    Args:
        env: A `LunarLander`, which may have wrappers.
        s: Its latest observation.
    """
    x, height, drift, climb, tilt, spin, *feet = map(float, s)
    wanted_drift = _within(-_APPROACH_GAIN * x, _FASTEST_DRIFT)
    wanted_tilt = _within(_LEAN_GAIN * (drift - wanted_drift), _STEEPEST_LEAN)
    clearance = height - _GLIDE_SLOPE * abs(x)
    wanted_descent = min(_TOUCHDOWN_SPEED + _DESCENT_GAIN * clearance, _FASTEST_DESCENT)
    lift, turn = _LIFT_GAIN * (-climb - wanted_descent), _TURN_GAIN * (tilt - wanted_tilt + spin)
    if any(feet):  # the episode ends only once the lander is left in peace
        lift = turn = 0.0
    if env.unwrapped.continuous:
        return np.array([_within(lift, 1), _within(turn, 1)], np.float32)
    if lift > max(0, abs(turn) - 1):
        return 2
    return 3 if turn > 0.5 else 1 if turn < -0.5 else 0
