"""A car on a track of tiles."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore_box2d import engine
from gymcore_box2d.car_dynamics import Car
from gymcore_box2d.engine import Point
from gymcore_box2d.scenes.contacts import Listener
from gymcore_box2d.scenes.saved import Numbers
from gymcore_box2d.scenes.scene import Layout, Scene
from gymcore_box2d.scenes.track import TRACK_WIDTH, Waypoint, strip

_WHEEL_STATE = "gas", "brake", "steer", "omega", "phase"


@dataclasses.dataclass(eq=False, slots=True)
class Tile:
    """A piece of road. Tiles come in three shades, and take the first once they are touched."""

    idx: int
    corners: list[Point]
    shade: int
    road_visited: bool = False
    road_friction: float = 1.0


class _Marshal(Listener):
    """Keeps the tiles under each wheel, and lists those that a wheel has newly reached."""

    def __init__(self, tiles: dict[int, Tile], wheels: list[Any]) -> None:
        super().__init__()
        self._tiles = tiles
        self._under = {hash(wheel): wheel.tiles for wheel in wheels}
        self.reached: list[Tile] = []

    def _parties(self, contact: Any) -> tuple[Tile | None, set[Tile] | None]:
        first, second = self.bodies_of(contact)
        if second in self._tiles:
            first, second = second, first
        return self._tiles.get(first), self._under.get(second)

    def BeginContact(self, contact: Any) -> None:
        tile, under_wheel = self._parties(contact)
        if tile is None:
            return
        tile.shade = 0
        if under_wheel is not None:
            under_wheel.add(tile)
            if not tile.road_visited:
                tile.road_visited = True
                self.reached.append(tile)

    def EndContact(self, contact: Any) -> None:
        tile, under_wheel = self._parties(contact)
        if tile is not None and under_wheel is not None:
            under_wheel.discard(tile)


def layout_of(track: list[Waypoint]) -> Layout:
    """Return the layout of a scene on this track."""
    return {"gravity": np.zeros(2), "track": np.array(track)}


class CircuitScene(Scene):
    """A row of inputs is what `Car.drive` returns."""

    layout_shapes = {"track": (None, 4)}
    extra_shapes = {"wheels": (4, len(_WHEEL_STATE)), "tiles": (None, 2), "skid_marks": (None, 5)}
    input_count = 12

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.track: list[Waypoint] = list(map(tuple, layout["track"].tolist()))
        if len(self.track) < 4:
            raise SnapshotError(f"a track needs at least 4 tiles, found {len(self.track)}")
        self.road = [
            Tile(index, strip(self.track, index, -TRACK_WIDTH, TRACK_WIDTH), index % 3)
            for index in range(len(self.track))
        ]
        sensors = engine.polygons((tile.corners for tile in self.road), isSensor=True)
        bodies = [engine.add_static(self.world, sensor) for sensor in sensors]
        self.car = Car(self.world, *self.track[0][1:])
        for body in (self.car.hull, *self.car.wheels):
            self._track(body)
        tiles = dict(zip(map(hash, bodies), self.road, strict=True))
        self.world.contactListener = marshal = _Marshal(tiles, self.car.wheels)
        #: The tiles that a wheel reached for the first time in the last step.
        self.reached = marshal.reached

    def _apply(self, inputs: Sequence[float]) -> None:
        self.reached.clear()
        self.car.apply(inputs)

    def _extras(self) -> dict[str, Any]:
        # An infinite control is a good action, and does just what a large one does.
        wheels = [[getattr(wheel, name) for name in _WHEEL_STATE] for wheel in self.car.wheels]
        return {
            "wheels": np.clip(wheels, -1e30, 1e30),
            "tiles": [(tile.road_visited, tile.road_friction) for tile in self.road],
            "skid_marks": np.reshape(np.array(self.car.skid_marks), (-1, 5)),
        }

    def _set_extras(self, extras: dict[str, Numbers]) -> None:
        if len(extras["tiles"]) != len(self.road):
            raise SnapshotError(
                f"the saved Box2D state has {len(extras['tiles'])} tiles "
                f"for a track of {len(self.road)}"
            )
        for wheel, values in zip(self.car.wheels, extras["wheels"].tolist(), strict=True):
            vars(wheel).update(zip(_WHEEL_STATE, values, strict=True))
        for tile, (is_visited, friction) in zip(self.road, extras["tiles"].tolist(), strict=True):
            tile.road_visited, tile.road_friction = bool(is_visited), friction
        self.car.skid_marks.extend(extras["skid_marks"].tolist())
