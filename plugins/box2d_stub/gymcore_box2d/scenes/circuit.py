"""A car on a track of tiles."""

import itertools
import weakref
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from gymcore.error import SnapshotError
from gymcore.utils.pickling import pickled_as
from gymcore_box2d import engine
from gymcore_box2d.car_dynamics import Car, current_design
from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.contacts import Listener
from gymcore_box2d.scenes.journal import World
from gymcore_box2d.scenes.saved import Numbers
from gymcore_box2d.scenes.scene import Layout, Scene
from gymcore_box2d.scenes.structure import MATERIAL, definition_of, material_of
from gymcore_box2d.scenes.track import Road, Waypoint, kerbs, strip

_WHEEL_STATE = "gas", "brake", "steer", "omega", "phase"
_KERB_COLOURS = (255, 255, 255), (255, 0, 0)
_STANDARD_CAR = current_design()


class FrictionDetector(Listener):
    """Keeps the tiles under each wheel, and pays for each tile that a wheel is the first to reach.

    It goes by a body's `userData`, which for a tile has `road_friction`, and for a wheel `tiles`.

    Args:
        env: The `CarRacing` whose score it keeps.
        lap_complete_percent: The share of the tiles after which reaching the first ends the lap.
    """

    def __init__(self, env: Any, lap_complete_percent: float) -> None:
        super().__init__()
        self.env, self.lap_complete_percent = env, lap_complete_percent

    def BeginContact(self, contact: Any) -> None:
        """Note that two bodies have met."""
        self._contact(contact, True)

    def EndContact(self, contact: Any) -> None:
        """Note that two bodies have parted."""
        self._contact(contact, False)

    def _contact(self, contact: Any, begin: bool) -> None:
        tile, other = contact.fixtureA.body.userData, contact.fixtureB.body.userData
        if hasattr(other, "road_friction"):
            tile, other = other, tile
        elif not hasattr(tile, "road_friction"):
            return
        tile.color[:] = self.env.road_color  # which takes its shade away
        if (under_wheel := getattr(other, "tiles", None)) is not None:
            (under_wheel.add if begin else under_wheel.discard)(tile)
            if begin and not tile.road_visited:
                self._pay_for(tile)

    def _pay_for(self, tile: Any) -> None:
        env, count = self.env, len(self.env.track)
        tile.road_visited = True
        env.reward += 1000.0 / count
        env.tile_visited_count += 1
        if tile.idx == 0 and env.tile_visited_count / count > self.lap_complete_percent:
            env.new_lap = True


def _release(world: World) -> None:
    """The engine holds each `userData` out of the collector's sight, and that holds the world."""
    for body in world.bodies:
        body.ClearUserData()


@pickled_as("gymcore_box2d:circuit scene")
class CircuitScene(Scene):
    """A row of inputs is what `Car.drive` returns."""

    layout_shapes = {
        "track": (None, 4),
        "road": (len(Road._fields),),
        "tile_material": MATERIAL,
        "start": (3,),
        "car": (3,),
        "axles": (4, 2),
        **{f"hull_{number}": (None, 2) for number in range(4)},
    }
    layout_defaults = {
        "road": Road(),
        "tile_material": Scene.standard_material,
        "start": None,
        **_STANDARD_CAR,
    }
    extra_shapes = {
        "wheels": (4, len(_WHEEL_STATE)),
        "tiles": (None, 2),
        "skid_marks": (None, 5),
        "wheel_radii": (4,),
        "car_colours": (5, 3),
        "road_colours": (None, 3),
    }
    optional_extras = "wheel_radii", "car_colours", "road_colours"
    input_count = 12
    gravity = 0.0, 0.0
    car: Any = None
    track: Any = None
    #: False after loading a file without colours, until `paint` is called.
    is_painted = True

    def __init__(self, gravity: Any = None, world: Any = None) -> None:
        super().__init__(gravity, world)
        self.road: list[Any] = []
        #: The corners and the colour of each tile and kerbstone, in the order of painting.
        self.road_poly: list[Any] = []
        self._releasing = weakref.finalize(self, _release, self.world)
        self._releasing.atexit = False

    def _give_up_world(self) -> World:
        self._releasing.detach()
        return self.world

    def build(self, layout: Layout) -> None:
        """Add the track and the car, with a black road, and a score that nobody reads."""
        track: list[Waypoint] = list(map(tuple, layout["track"].tolist()))
        road = Road(*layout["road"].tolist())
        if len(track) < 4 or not 0 <= road.kerb_count <= len(track):
            raise SnapshotError(f"a track needs at least 4 tiles, found {len(track)}")
        tile = definition_of(layout["tile_material"], Box2D.b2PolygonShape())
        self.add_track(track, road, tile, np.zeros(3))
        score = SimpleNamespace(reward=0.0, tile_visited_count=0, track=track, road_color=0.0)
        self.world.contactListener = self.listener = FrictionDetector(score, 1.0)
        start, car = (
            layout["start"].tolist() if "start" in layout else track[0][1:],
            Car.__new__(Car),
        )
        car._assemble(self.world, start, {name: layout[name] for name in _STANDARD_CAR})
        self.add_car(car, start)

    def add_track(self, track: list[Waypoint], road: Road, tile: Any, colour: Any) -> None:
        """Add a sensor of the definition `tile` for each waypoint. They come in three shades."""
        self.layout |= {"track": np.array(track), "road": np.array(road, float)}
        self.layout["tile_material"] = material_of(tile)
        self.track, self.road, width = track, [], road.half_width
        outlines = [strip(track, index, -width, width) for index in range(len(track))]
        colours = np.add(colour, (0.01 * (np.arange(len(track)) % 3) * 255)[:, None])
        was_sensor, tile.isSensor = tile.isSensor, True
        try:
            self.road = [engine.add_static(self.world, e) for e in engine.polygons(outlines, tile)]
        finally:
            tile.isSensor = was_sensor
        for index, (body, shade) in enumerate(zip(self.road, colours, strict=True)):
            body.idx, body.color, body.userData = index, shade, body
            body.road_visited, body.road_friction = False, 1.0
        self.road_poly += [(each, t.color) for each, t in zip(outlines, self.road, strict=True)]
        self.road_poly += [(each, _KERB_COLOURS[i % 2]) for i, each in kerbs(track, road)]

    def add_car(self, car: Any, start: Sequence[float] | None = None) -> None:
        """Take a car that stands in the world. Without its `start`, it cannot be built again."""
        self.car, self.is_ready, self.bodies = car, car is not None, []
        if start is None or type(car) is not Car or len(car.wheels) != 4:
            self.obstacle = "its car is not the standard Car, or has not four wheels"
            return
        self.layout |= {"start": np.array(start, float), **car._design}
        for body in (car.hull, *car.wheels):
            self._track(body)

    def paint(self, colour: Any) -> None:
        """Give the black road of `build` its colour."""
        for tile in self.road:
            tile.color += colour
        self.is_painted = True

    def _own_bodies(self) -> list[Any]:
        return [*self.road, *self.bodies]

    def destroy(self) -> None:
        """Take the track and the car out of the world."""
        engine.remove(self.world, self.road)
        if self.car is not None and self.car.hull is not None:
            self.car.destroy()
        self.road, self.bodies = [], []
        self.is_ready, self.obstacle = False, "its bodies were destroyed"

    def _why_unsaved(self) -> str | None:
        if self.car is not None and any(map(callable, vars(self.car).values())):
            return "a method of its car was replaced"
        return super()._why_unsaved()

    def _apply(self, inputs: Sequence[float]) -> None:
        self.car.apply(inputs)

    def _details(self) -> list[float]:
        flatten, painted = itertools.chain.from_iterable, {id(each[1]) for each in self.road_poly}
        return [
            *(len(self.road), len(self.road_poly), *(body.number for body in self._drawn())),
            *flatten((tile.idx, id(tile.color) in painted) for tile in self.road),
            *flatten(self.track),
            *flatten(flatten(outline for outline, _ in self.road_poly)),
        ]

    def _drawn(self) -> list[Any]:
        return [body for body in self.car.drawlist if hasattr(body, "number")]

    def _extras(self) -> dict[str, Any]:
        # An infinite control is a good action, and does just what a large one does.
        wheels = [[getattr(wheel, name) for name in _WHEEL_STATE] for wheel in self.car.wheels]
        return {
            "wheels": np.clip(wheels, -1e30, 1e30),
            "tiles": [(tile.road_visited, tile.road_friction) for tile in self.road],
            "skid_marks": np.reshape(np.array(self.car.skid_marks), (-1, 5)),
            "wheel_radii": [wheel.wheel_rad for wheel in self.car.wheels],
            "car_colours": [body.color[:3] for body in self.bodies],
            "road_colours": [colour for _, colour in self.road_poly],
        }

    def _set_extras(self, extras: dict[str, Numbers]) -> None:
        colours = extras.get("road_colours")
        is_short = colours is not None and len(colours) != len(self.road_poly)
        if is_short or len(extras["tiles"]) != len(self.road):
            raise SnapshotError(
                f"the saved Box2D state has not the tiles for a track of {len(self.road)}"
            )
        for wheel, values in zip(self.car.wheels, extras["wheels"].tolist(), strict=True):
            vars(wheel).update(zip(_WHEEL_STATE, values, strict=True))
        for tile, (is_visited, friction) in zip(self.road, extras["tiles"].tolist(), strict=True):
            tile.road_visited, tile.road_friction = bool(is_visited), friction
        self.car.skid_marks.extend(extras["skid_marks"].tolist())
        for wheel, radius in zip(self.car.wheels, extras.get("wheel_radii", ()), strict=False):
            wheel.wheel_rad = float(radius)
        for body, colour in zip(self.bodies, extras.get("car_colours", ()), strict=False):
            body.color = tuple(colour.tolist())
        self.is_painted = colours is not None
        for index, colour in enumerate(() if colours is None else colours.copy()):
            self.road_poly[index] = self.road_poly[index][0], colour
            if index < len(self.road):
                self.road[index].color = colour
