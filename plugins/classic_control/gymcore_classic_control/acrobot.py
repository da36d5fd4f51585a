"""Acrobot-v1."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from gymcore.core import RenderFrame, StepResult
from gymcore.dynamics import clip, wrap_around
from gymcore.spaces import Box, Discrete
from gymcore.utils.overrides import refuse_assignments
from gymcore_classic_control import utils as utils
from gymcore_classic_control.base import (
    RESET_HOOKS,
    ClassicEnv,
    Observation,
    leading_entries,
    metadata_at,
)
from gymcore_classic_control.rules import acrobot as rules

__all__ = ["AcrobotEnv", "bound", "rk4", "wrap"]

refuse_assignments(__name__, "cos", "pi", "sin", advice="override AcrobotEnv's methods")
_PARAMETERS = tuple(vars(rules.Parameters()))
_read_parameters = itemgetter(*_PARAMETERS)


def wrap(x: float, m: float, M: float) -> float:
    """Bring `x` into the range from `m` to `M`, by whole turns of that range."""
    return wrap_around(x, m, M)


def bound(x: float, m: Any, M: float | None = None) -> float:
    """Clip `x` to the range from `m` to `M`. Without `M`, `m` is the pair of them."""
    return clip(x, *m) if M is None else clip(x, m, M)


def rk4(derivs: Callable[[Any], Any], y0: Any, t: Sequence[float]) -> Any:
    """Integrate `derivs` from `y0` through the times `t`.

    Only the first four entries are returned: a fifth is there to carry the torque.
    """
    point = np.array(y0, float)
    for start, end in pairwise(t):
        span, slopes = end - start, [np.asarray(derivs(point))]
        for ahead in (span / 2, span / 2, span):
            slopes.append(np.asarray(derivs(point + ahead * slopes[-1])))
        point = point + span / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])
    return point[:4]


class AcrobotEnv(ClassicEnv):
    """Swing the tip of two hanging links above a line, with a motor only at the elbow.

    Each step costs 1, apart from the one that gets there.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
    """

    dynamics = rules.DYNAMICS
    metadata = metadata_at(15)
    state = leading_entries(4)
    SCREEN_DIM = 500
    AVAIL_TORQUE = rules.Parameters().AVAIL_TORQUE
    actions_num = 3
    action_arrow = domain_fig = None  # unused, as in Gymnasium
    unused_hooks = {
        "step": ("_dsdt", "_get_ob", "_terminal", "bound", "rk4", "wrap"),
        "reset": ("_get_ob", *RESET_HOOKS),
    }
    snapshot_skips = ("_inherited",)
    # The class's values of the parameters, as this env last took them over.
    _inherited: dict[str, Any] = vars(rules.Parameters())

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self._note_class_values()
        extent = np.array([1, 1, 1, 1, self.parameters.MAX_VEL_1, self.parameters.MAX_VEL_2])
        self.observation_space = Box(-extent, extent)
        self.action_space = Discrete(len(self.parameters.AVAIL_TORQUE))

    def reset_with_hooks(self, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Draw a state, and observe it with `_get_ob`."""
        self._follow_class()
        self._draw_first_state(options)
        self.state = np.array(self.full_state, np.float32)
        return self._get_ob(), {}

    def step_with_hooks(self, action: int) -> StepResult[Any]:
        """Take a step through the module's functions and the private methods."""
        self._follow_class()
        p = self.parameters
        start = np.array([*self.full_state, rules.draw_torque(p, action, self.np_random)])
        end = rk4(self._dsdt, start, [0, p.dt])
        angles = [wrap(angle, -np.pi, np.pi) for angle in end[:2]]
        tops = p.MAX_VEL_1, p.MAX_VEL_2
        spins = [bound(spin, -top, top) for spin, top in zip(end[2:], tops, strict=True)]
        self.state = np.array(angles + spins)
        is_done = self._terminal()
        return self._get_ob(), 0.0 if is_done else -1.0, is_done, False, {}

    # In Gymnasium the parameters are the class's attributes, so a change there reaches every env
    # that has no value of its own.
    def changed_attribute(self) -> str | None:
        """Name a parameter that has been set on the class since this env took its value."""
        cls, inherited = type(self), self._inherited
        if cls is AcrobotEnv and inherited is _DEFAULTS and _is_class_unchanged():
            return None
        for name in _PARAMETERS:
            if _plain(getattr(cls, name)) != inherited[name]:
                return name
        return None

    def _follow_class(self) -> None:
        while name := self.changed_attribute():
            value = _plain(getattr(type(self), name))
            if _plain(getattr(self.parameters, name)) == self._inherited[name]:
                self._bind_parameters()
                setattr(self, name, _plain(value))
            self._inherited = self._inherited | {name: value}

    def _note_class_values(self) -> None:
        if self.changed_attribute():
            self._inherited = {name: _plain(getattr(type(self), name)) for name in _PARAMETERS}

    # Gymnasium's names, which subclasses override and planners call after setting `state`.
    def _get_ob(self) -> Observation:
        observation: Observation = ClassicEnv._get_obs(self)
        return observation

    def _dsdt(self, s_augmented: Any) -> tuple[float, ...]:
        return *rules.rates(self.parameters, tuple(s_augmented[:4]), s_augmented[-1]), 0.0

    def _terminal(self) -> bool:
        return rules.is_high(self.full_state)

    def draw(self, mode: str) -> RenderFrame:
        """Return a picture of the links and the line to reach."""
        from gymcore_classic_control.drawing.acrobot import draw

        return draw(self.parameters, self.full_state, self.SCREEN_DIM)


_DEFAULTS, _CLASS_BODY = AcrobotEnv._inherited, vars(AcrobotEnv)
_DESCRIPTORS, _TORQUES = _read_parameters(_CLASS_BODY), AcrobotEnv.AVAIL_TORQUE


def _is_class_unchanged() -> bool:
    """Compare the descriptors, which is several times as quick as reading them."""
    try:
        is_same: bool = _read_parameters(_CLASS_BODY) == _DESCRIPTORS
    except ValueError:  # one is now an array
        return False
    return is_same and _DEFAULTS["AVAIL_TORQUE"] == _TORQUES


def _plain(value: Any) -> Any:
    """Return a parameter's value in a form that compares with `==`, and that no edit changes."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, list | tuple) else value
