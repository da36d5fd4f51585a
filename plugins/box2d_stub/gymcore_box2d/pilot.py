"""A pilot for LunarLander that needs no training. Its gains are the benchmark's."""

from typing import Any

import numpy as np

# All in the units of the observation.
_STEEPEST_LEAN = 0.4
_GLIDE_SLOPE = 0.55  # the height kept for each unit of distance from the pad, to clear the hills
_DEAD_ZONE, _THROTTLE_GAIN = 0.05, 20


def heuristic(env: Any, s: Any) -> Any:
    """Return an action for the observation `s`, discrete or continuous as `env` needs.

    Without wind, its mean return is well above the 200 that counts as solved.

    Args:
        env: A `LunarLander`, which may have wrappers.
        s: Its latest observation.
    """
    # The numbers keep the observation's precision, on which the last bits of an action depend.
    x, height, drift, climb, tilt, spin, *feet = s[:8]
    lift, turn = -climb * 0.5, 0
    if not any(feet):  # on the ground, it only brakes its fall
        lean = max(-_STEEPEST_LEAN, min(x * 0.5 + drift, _STEEPEST_LEAN))
        lift, turn = (_GLIDE_SLOPE * abs(x) - height) * 0.5 + lift, spin - (lean - tilt) * 0.5
    if env.unwrapped.continuous:
        throttles = lift * _THROTTLE_GAIN - 1, turn * _THROTTLE_GAIN
        return np.array(throttles, np.result_type(lift)).clip(-1, 1)
    if lift > max(abs(turn), _DEAD_ZONE):
        return 2
    return 3 if turn > _DEAD_ZONE else 1 if turn < -_DEAD_ZONE else 0
