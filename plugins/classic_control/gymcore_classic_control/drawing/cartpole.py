"""A cart between two posts, with a fan that shows how far its pole may lean."""

import functools
import math

from gymcore_classic_control.drawing import palette
from gymcore_classic_control.drawing.diagram import Diagram, Frame, arc, turn
from gymcore_classic_control.rules.cartpole import Parameters, State

_HINGE_HEIGHT = 0.36


@functools.lru_cache(maxsize=8)
def _backdrop(limit: float, pole: float, width: int, height: int) -> Diagram:
    half_track = max(limit, 2.4) if math.isfinite(limit) else 2.4
    tall = max(3.6, 1.6 * (abs(pole) + _HINGE_HEIGHT))
    diagram = Diagram(width, height, 0.27j * tall, complex(2.25 * half_track, tall))
    diagram.band(palette.GROUND, diagram.bottom, 0)
    for quarter in range(-4, 5):
        mark = limit * quarter / 4
        diagram.rod(palette.GUIDE, mark, mark - (0.1j if quarter else 0.2j), 2 * diagram.pixel)
    for side in (-limit, limit):
        diagram.rod(palette.GUIDE, side, side + 0.5j, 0.05)
        diagram.disc(palette.FORCE, side + 0.5j, 0.06)
    diagram.band(palette.INK, -3 * diagram.pixel, 0)
    return diagram


def draw(p: Parameters, state: State, width: int, height: int) -> Frame:
    """Return the scene. An arrow at the edge points to a cart that has left it."""
    position, angle, pole = state[0], state[2], 2 * p.length
    diagram = _backdrop(p.x_threshold, pole, width, height).copy()
    hinge = complex(position, _HINGE_HEIGHT)
    if 0 < (lean := p.theta_threshold_radians) < math.pi / 2:
        fan = arc(hinge, 1.12 * pole, math.pi / 2 - lean, math.pi / 2 + lean)
        diagram.polygon(palette.GOAL_AREA, [hinge, *fan])
    diagram.slab(palette.BODY, position + 0.24j, 0.7 + 0.26j)
    for axle in (-0.2, 0.2):
        diagram.pin(palette.INK, position + axle + 0.09j, 0.09)
    diagram.rod(palette.LIMB, hinge, hinge + 1j * pole * turn(-angle), 0.085)
    diagram.pin(palette.INK, hinge, 0.065)
    if abs(position) > diagram.right:
        step = math.copysign(diagram.pixel, position)
        tip = math.copysign(diagram.right, position) - 6 * step + 1j
        diagram.polygon(palette.BODY, [tip, tip - (16 + 10j) * step, tip - (16 - 10j) * step])
    return diagram.frame()
