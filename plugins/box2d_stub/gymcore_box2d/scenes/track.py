"""A random closed track: the path of a driver who steers round a ring of checkpoints."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gymcore_box2d.engine import Point

SCALE = 6.0
TRACK_RAD, PLAYFIELD = 900 / SCALE, 2000 / SCALE
TRACK_DETAIL_STEP, TRACK_WIDTH, BORDER = 21 / SCALE, 40 / SCALE, 8 / SCALE
TRACK_TURN_RATE = 0.31
BORDER_MIN_COUNT = 4

#: The bearing from the field's centre, the heading (0 is along y), x and y.
Waypoint = tuple[float, float, float, float]

_CHECKPOINTS = 12
_START_BEARING = math.tau * -0.5 / _CHECKPOINTS
_LAPS, _LONGEST_DRIVE = 5, 2500


class Road(NamedTuple):
    """The module's constants that shape a track, as they are at a reset."""

    scale: float = SCALE
    radius: float = TRACK_RAD
    step: float = TRACK_DETAIL_STEP
    turn_rate: float = TRACK_TURN_RATE
    half_width: float = TRACK_WIDTH
    kerb_width: float = BORDER
    kerb_count: float = BORDER_MIN_COUNT


def random_track(generator: np.random.Generator, road: Road) -> list[Waypoint] | None:
    """Draw checkpoints, and return a lap through them if it ends where it began."""
    path = list(_drive(_checkpoints(generator, road.radius), road))
    starts = [i for i in range(1, len(path)) if path[i - 1][0] <= _START_BEARING < path[i][0]]
    lap = path[starts[-2] : starts[-1] - 1] if len(starts) >= 2 else None
    return lap if lap and _is_closed(lap, road.step) else None


def _checkpoints(generator: np.random.Generator, size: float) -> list[tuple[float, float, float]]:
    ring = []
    for index in range(_CHECKPOINTS):
        sector = math.tau * index / _CHECKPOINTS
        bearing = sector + generator.uniform(0, math.tau / _CHECKPOINTS)
        radius = generator.uniform(size / 3, size)
        if index in (0, _CHECKPOINTS - 1):  # the start lies between these two
            bearing, radius = sector, 1.5 * size
        ring.append((bearing, radius * math.cos(bearing), radius * math.sin(bearing)))
    return ring


def _drive(ring: list[tuple[float, float, float]], road: Road) -> Iterator[Waypoint]:
    scale, radius, step, turn_rate, *_ = road
    x, y, heading = 1.5 * radius, 0.0, 0.0
    target, laps, was_below = 0, 0, False
    for _ in range(_LONGEST_DRIVE):
        bearing = math.atan2(y, x)
        if bearing < 0:
            bearing, was_below = bearing + math.tau, True
        elif bearing > 0 and was_below:
            laps, was_below = laps + 1, False
        while bearing > ring[target][0]:
            target = (target + 1) % _CHECKPOINTS
            if target == 0:
                bearing -= math.tau

        right_x, right_y = math.cos(heading), math.sin(heading)
        _, target_x, target_y = ring[target]
        offset = (right_x * (target_x - x) + right_y * (target_y - y)) * scale
        while abs(heading - bearing) > 1.5 * math.pi:
            heading -= math.copysign(math.tau, heading - bearing)
        before = heading
        if abs(offset) > 0.3:
            heading -= math.copysign(min(turn_rate, abs(0.001 * offset)), offset)
        x, y = x - right_y * step, y + right_x * step
        yield bearing, before * 0.5 + heading * 0.5, x, y
        if laps == _LAPS:
            return


def _is_closed(lap: list[Waypoint], step: float) -> bool:
    (_, heading, x, y), (_, _, last_x, last_y) = lap[0], lap[-1]
    gap_x, gap_y = math.cos(heading) * (x - last_x), math.sin(heading) * (y - last_y)
    return math.sqrt(gap_x * gap_x + gap_y * gap_y) <= step


def strip(track: list[Waypoint], index: int, near: float, far: float) -> list[Point]:
    """Return the corners of the piece that ends at `index`, between two offsets to the right."""

    def beside(waypoint: Waypoint, offset: float) -> Point:
        _, heading, x, y = waypoint
        return x + offset * math.cos(heading), y + offset * math.sin(heading)

    end, start = track[index], track[index - 1]
    return [beside(end, near), beside(end, far), beside(start, far), beside(start, near)]


def kerbs(track: list[Waypoint], road: Road) -> Iterator[tuple[int, list[Point]]]:
    """Yield the index and the corners of each kerbstone. They line the inside of sharp bends."""
    headings, count = np.array(track)[:, 1], int(road.kerb_count)
    turns = headings - np.roll(headings, 1)
    recent = np.array([np.roll(turns, back) for back in range(count)]).reshape(count, len(track))
    sharp = road.turn_rate * 0.2
    is_lined: Any = (recent > sharp).all(0) | (recent < -sharp).all(0)
    for index in range(len(track)):
        if is_lined[index]:
            is_lined[np.arange(index - count + 1, index)] = True
    for index in np.flatnonzero(is_lined).tolist():
        side = -float(np.sign(turns[index]))
        near, far = side * road.half_width, side * (road.half_width + road.kerb_width)
        yield index, strip(track, index, near, far)
