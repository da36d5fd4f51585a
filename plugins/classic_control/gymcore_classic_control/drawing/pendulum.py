"""A rod on a dial, with an arrow that grows with the latest torque."""

import functools
import math

from gymcore_classic_control.drawing import palette
from gymcore_classic_control.drawing.diagram import Diagram, Frame, arc, turn
from gymcore_classic_control.rules.pendulum import NO_TORQUE, Parameters, State


@functools.lru_cache(maxsize=8)
def _backdrop(length: float, size: int) -> Diagram:
    diagram = Diagram(size, size, 0, (3 + 3j) * max(length, 1))
    dial = 1.1 * length + 0.12
    diagram.disc(palette.MIST, 0, dial)
    for hour in range(1, 12):
        mark = 1j * dial * turn(hour * math.tau / 12)
        diagram.rod(palette.GUIDE, 0.92 * mark, 0.96 * mark, 2 * diagram.pixel)
    diagram.polygon(palette.GOAL, [dial * p for p in (0.97j, 0.06 + 1.08j, -0.06 + 1.08j)])
    return diagram


def _draw_torque(diagram: Diagram, share: float) -> None:
    """Draw an arrow round the pivot, anticlockwise for a positive `share` of the full torque."""
    radius, half_width = 0.34, 0.025
    start, end = -math.pi / 2 - 2 * share, -math.pi / 2 + 2 * share
    outside, inside = (
        arc(0, radius + half_width, start, end),
        arc(0, radius - half_width, end, start),
    )
    head = [radius + 0.075, complex(radius, math.copysign(0.14, share)), radius - 0.075]
    diagram.polygon(palette.FORCE, [*outside, *(turn(end) * p for p in head), *inside])


def draw(p: Parameters, state: State, size: int) -> Frame:
    """Return the scene."""
    angle, _, torque = state
    diagram = _backdrop(abs(p.l), size).copy()
    diagram.rod(palette.LIMB, 0, 1j * p.l * turn(angle), 0.15)
    if torque not in (0, NO_TORQUE):
        full = p.max_torque if abs(torque) < p.max_torque < math.inf else abs(torque)
        if math.isfinite(share := torque / full):
            _draw_torque(diagram, share)
    diagram.pin(palette.INK, 0, 0.115)
    return diagram.frame()
