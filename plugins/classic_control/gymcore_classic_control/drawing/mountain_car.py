"""A car in a valley, and the flag that it has to reach."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore_classic_control.drawing import palette
from gymcore_classic_control.drawing.diagram import Diagram, Frame, turn
from gymcore_classic_control.rules.mountain_car import Valley

#: The height of the road at each of an array of positions.
Profile = Callable[[Any], Any]
_MARGIN = 0.12


@functools.lru_cache(maxsize=8)
def _backdrop(
    road: tuple[complex, ...], wall: complex, flag: complex, size: tuple[int, int]
) -> Diagram:
    heights = [point.imag for point in road]
    low = complex(road[0].real, min(heights) - 0.12)
    high = complex(road[-1].real, max(heights) + 0.3)
    diagram = Diagram(*size, (low + high) / 2, high - low)
    # A frame that is wider than the valley shows level ground beyond it.
    edge = [complex(diagram.left, heights[0]), *road, complex(diagram.right, heights[-1])]
    floor = [complex(diagram.right, diagram.bottom), complex(diagram.left, diagram.bottom)]
    diagram.rod(palette.INK, flag - 0.002j, flag + 0.2j, 0.009)
    diagram.polygon(palette.GOAL, [flag + 0.004 + p for p in (0.2j, 0.1 + 0.165j, 0.13j)])
    diagram.rod(palette.GUIDE, wall, wall + 0.13j, 0.018)
    diagram.disc(palette.FORCE, wall + 0.13j, 0.02)
    diagram.polygon(palette.INK, [*edge, *floor])
    inward = -1j * np.exp(1j * np.angle(np.gradient(edge)))
    verge = np.array(edge) + 3 * diagram.pixel * inward
    verge.real[:2], verge.real[-2:] = (diagram.left, edge[1].real), (edge[-2].real, diagram.right)
    diagram.polygon(palette.GROUND, [*verge, *floor])
    return diagram


def _on_road(profile: Profile, positions: Any) -> list[complex]:
    with np.errstate(all="ignore"):
        positions = np.asarray(positions, float)
        return list(map(complex, positions.tolist(), profile(positions).tolist()))


def draw(p: Valley, position: float, profile: Profile, width: int, height: int) -> Frame:
    """Return the scene. An end of the road that is at infinity is shown where it usually is."""
    left = p.min_position if math.isfinite(p.min_position) else Valley.min_position
    right = p.max_position if math.isfinite(p.max_position) else Valley.max_position
    left, right = np.clip(sorted([left, right]), -1e6, 1e6)
    road = _on_road(profile, np.linspace(left - _MARGIN, right + _MARGIN, 160))
    wall, flag, behind, car, ahead = _on_road(
        profile,
        [p.min_position - 0.07, p.goal_position, position - 0.01, position, position + 0.01],
    )
    diagram = _backdrop(tuple(road), wall, flag, (width, height)).copy()
    heading = turn(math.atan2((ahead - behind).imag, 0.02))
    diagram.slab(palette.BODY, car + heading * (-0.008 + 0.078j), 0.088 + 0.06j, heading)
    diagram.slab(palette.PAPER, car + heading * (-0.008 + 0.085j), 0.064 + 0.026j, heading)
    diagram.slab(palette.BODY, car + heading * 0.048j, 0.16 + 0.046j, heading)
    diagram.disc(palette.FORCE, car + heading * (0.07 + 0.055j), 0.007)
    for axle in (-0.046, 0.046):
        diagram.pin(palette.INK, car + heading * (axle + 0.021j), 0.021)
    return diagram.frame()
