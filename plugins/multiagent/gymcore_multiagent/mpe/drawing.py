"""The particle world from above: agents as discs with a tail, and landmarks as targets or rocks."""

import numpy as np
from numpy.typing import NDArray

from gymcore.utils.canvas import Canvas
from gymcore.utils.extras import require
from gymcore_multiagent.mpe.world import World

SIZE = 700
_HALF_WIDTH = 1.3
_OUTSIDE, _FIELD, _GRID = (226, 230, 234), (250, 250, 247), (230, 232, 230)
_TARGET, _GOAL, _ROCK, _ROCK_TOP = (84, 94, 108), (30, 150, 96), (112, 120, 130), (140, 148, 157)
# The colours of a disc's rim, its face and its tail.
_AGENT = (28, 78, 150), (84, 146, 224), (186, 210, 240)
_ADVERSARY = (160, 62, 20), (238, 128, 62), (248, 206, 178)
# A tail reaches back to where the agent would have been this many seconds ago.
_TAIL_SECONDS = 0.25


def draw(world: World, agents: list[str], goal: int | None, zooms: bool) -> NDArray[np.uint8]:
    """Return the scene. If it `zooms`, the view widens to keep every body in it."""
    half = _HALF_WIDTH
    if zooms:
        radii = np.array([[body.radius] for body in world.bodies])
        half = max(half, 1.05 * float((np.abs(world.positions) + radii).max()))
    surface = require("pygame", "render").Surface((SIZE, SIZE))
    surface.fill(_OUTSIDE)
    picture = Canvas(surface, complex(-half, half), SIZE / (2 * half))
    pixel = 2 * half / SIZE
    centres = [complex(x, y) for x, y in world.positions]
    with picture.antialiased() as canvas:
        canvas.polygon(_FIELD, [-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
        for line in (-0.5, 0, 0.5):
            canvas.line(_GRID, [line - 1j, line + 1j], 2 * pixel)
            canvas.line(_GRID, [line * 1j - 1, line * 1j + 1], 2 * pixel)
        colours = [_ADVERSARY if name.startswith("adversary") else _AGENT for name in agents]
        for index, (_, _, tail) in enumerate(colours):
            behind = centres[index] - complex(*world.velocities[index]) * _TAIL_SECONDS
            canvas.line(tail, [behind, centres[index]], world.bodies[index].radius)
        for index, (rim, face, _) in enumerate(colours):
            canvas.circle(rim, centres[index], world.bodies[index].radius)
            canvas.circle(face, centres[index], world.bodies[index].radius - 3 * pixel)
        # Landmarks come last, so that one shows while an agent covers it.
        for index in range(len(agents), len(centres)):
            body, colour = world.bodies[index], _GOAL if index == goal else _TARGET
            rings = [(colour, 1.0), (_FIELD, 0.7), (colour, 0.4)]
            for shade, share in [(_ROCK, 1.0), (_ROCK_TOP, 0.85)] if body.is_solid else rings:
                canvas.circle(shade, centres[index], body.radius * share)
    return picture.frame()
