"""Two links under the line that their tip has to cross."""

import functools

from gymcore_classic_control.drawing import palette
from gymcore_classic_control.drawing.diagram import Diagram, Frame, turn
from gymcore_classic_control.rules.acrobot import Parameters, State


@functools.lru_cache(maxsize=8)
def _backdrop(reach: float, size: int) -> Diagram:
    diagram = Diagram(size, size, 0, (2.3 + 2.3j) * max(reach, 2))
    # The rules judge by angles alone, so the line is exact only for links of equal length.
    goal = reach / 2
    diagram.band(palette.GOAL_AREA, goal, diagram.top)
    dash = (diagram.right - diagram.left) / 25
    for index in range(25):
        start = complex(diagram.left + (index + 0.25) * dash, goal)
        diagram.rod(palette.GOAL, start, start + dash / 2, 2.5 * diagram.pixel)
    diagram.slab(palette.GROUND, 0, 0.7 + 0.44j)
    for bolt in (-0.25, 0.25):
        diagram.disc(palette.GUIDE, bolt, 0.035)
    return diagram


def draw(p: Parameters, state: State, size: int) -> Frame:
    """Return the scene."""
    diagram = _backdrop(abs(p.LINK_LENGTH_1) + abs(p.LINK_LENGTH_2), size).copy()
    elbow = -1j * p.LINK_LENGTH_1 * turn(state[0])
    tip = elbow - 1j * p.LINK_LENGTH_2 * turn(state[0] + state[1])
    diagram.rod(palette.BODY, 0, elbow, 0.18)
    diagram.pin(palette.INK, 0, 0.12)
    diagram.rod(palette.LIMB, elbow, tip, 0.16)
    diagram.disc(palette.INK, elbow, 0.135)
    diagram.disc(palette.FORCE, elbow, 0.075)  # the motor
    return diagram.frame()
