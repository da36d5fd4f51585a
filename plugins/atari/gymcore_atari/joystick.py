"""The joystick's 18 positions: their codes, their keys, and which a continuous push picks."""

import itertools
from typing import Any

import numpy as np

from gymcore.error import InvalidAction
from gymcore.spaces import Box
from gymcore.spaces.actions import check_action
from gymcore_atari.engine import Action

# The emulator names a position by joining its words in this order.
_VERTICAL = {1: "UP", 0: "", -1: "DOWN"}
_HORIZONTAL = {-1: "LEFT", 0: "", 1: "RIGHT"}
_BUTTON = {True: "FIRE", False: ""}
_KEYS = {"UP": "w", "LEFT": "a", "DOWN": "s", "RIGHT": "d", "FIRE": " ", "NOOP": "e"}

#: The code of each position, which may be given as an `Action` or as that code.
CODES = {key: each.value for each in Action.__members__.values() for key in (each, each.value)}
NAMES = {action.value: name for name, action in Action.__members__.items()}
#: The position for each (rightward, upward, fire).
POSITIONS: dict[tuple[int, int, bool], Action] = {}
#: The keys that are held for each position's code.
KEYS: dict[int, tuple[str, ...]] = {}

for _right, _up, _fire in itertools.product(_HORIZONTAL, _VERTICAL, _BUTTON):
    _words = [*filter(None, (_VERTICAL[_up], _HORIZONTAL[_right], _BUTTON[_fire]))] or ["NOOP"]
    POSITIONS[_right, _up, _fire] = _action = Action.__members__["".join(_words)]
    KEYS[_action.value] = tuple(_KEYS[word] for word in _words)


def push_space() -> Box:
    """Return the space of continuous actions: radius, angle, and pressure on the button."""
    return Box(np.array([0, -np.pi, 0], np.float32), np.array([1, np.pi, 1], np.float32))


def read_push(space: Any, action: Any, threshold: float) -> tuple[int, int, bool, float]:
    """Return the key in `POSITIONS` that a continuous action picks, and its paddle strength."""
    with np.errstate(over="ignore"):
        push = check_action(space, action).astype(np.float32)
    if not np.isfinite(push).all():
        raise InvalidAction(f"action: expected finite numbers, found {push}")
    radius, angle, button = push
    right, up = (
        int(reach > threshold) - int(reach < -threshold)
        for reach in (radius * np.cos(angle), radius * np.sin(angle))
    )
    return right, up, bool(button > threshold), float(radius)
