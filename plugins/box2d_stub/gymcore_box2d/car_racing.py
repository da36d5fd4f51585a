"""CarRacing: its controls, colours and rewards."""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.core import StepResult
from gymcore.error import InvalidType
from gymcore.spaces import Box, Discrete
from gymcore.utils.arguments import require_bool, require_number
from gymcore.utils.overrides import refuse_assignments, refuse_overrides
from gymcore_box2d import engine
from gymcore_box2d.base import LARGEST, Box2DEnv, Frame, is_overridden, part_of_scene
from gymcore_box2d.car_dynamics import Car
from gymcore_box2d.drawing import circuit as drawing
from gymcore_box2d.engine import Box2D
from gymcore_box2d.scenes.circuit import CircuitScene, FrictionDetector
from gymcore_box2d.scenes.journal import FPS
from gymcore_box2d.scenes.track import (
    BORDER,
    BORDER_MIN_COUNT,
    PLAYFIELD,
    SCALE,
    TRACK_DETAIL_STEP,
    TRACK_RAD,
    TRACK_TURN_RATE,
    TRACK_WIDTH,
    Road,
    random_track,
)

__all__ = [
    "BORDER",
    "BORDER_MIN_COUNT",
    "FPS",
    "PLAYFIELD",
    "SCALE",
    "TRACK_DETAIL_STEP",
    "TRACK_RAD",
    "TRACK_TURN_RATE",
    "TRACK_WIDTH",
    "Car",
    "CarRacing",
    "FrictionDetector",
]

STATE_W = STATE_H = 96
VIDEO_W, VIDEO_H = 600, 400
WINDOW_W, WINDOW_H = 1000, 800
ZOOM = 2.7
GRASS_DIM = PLAYFIELD / 20.0  # the side of a square of grass
refuse_assignments(
    __name__,
    *("WINDOW_W", "WINDOW_H", "MAX_SHAPE_DIM"),
    advice="set ZOOM, STATE_W and STATE_H, or VIDEO_W and VIDEO_H",
)

_STANDARD_CAR, _STANDARD_STEP, _STANDARD_DETECTOR = Car, Car.step, FrictionDetector
_DETECTING = "__init__", "BeginContact", "EndContact", "_contact"
_UNUSED = "_render_road", "_render_indicators", "_draw_colored_polygon", "_create_image_array"
_OWN_PICTURE = "override CarRacing._render(mode), and change the array that it returns"
_CHOICES = Discrete(5)
_CONTROLS = Box(np.array([-1, 0, 0], np.float32), np.ones(3, np.float32))
# Steering, gas and brake for each discrete action.
_PRESETS = (0.0, 0.0, 0.0), (0.6, 0.0, 0.0), (-0.6, 0.0, 0.0), (0.0, 0.2, 0.0), (0.0, 0.0, 0.8)


class CarRacing(Box2DEnv[CircuitScene]):
    """Drive over every tile of a random track, quickly, seeing only 96x96 pixels.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        verbose: Whether to print how each track was generated.
        lap_complete_percent: A lap also counts if the first tile is first reached after this
            fraction of the tiles.
        domain_randomize: Whether each reset draws new colours.
        continuous: Whether an action is steering, gas and brake. Otherwise the five actions are to
            coast, steer right, steer left, accelerate and brake.
    """

    metadata = {"render_modes": ["human", "rgb_array", "state_pixels"], "render_fps": FPS}
    strict_actions = True
    snapshot_skips = "state", "fd_tile"
    track = part_of_scene("track", "The bearing, heading, x and y at the end of each tile.", True)
    road = part_of_scene("road", "The tiles' bodies.", True)
    road_poly = part_of_scene("road_poly", "The corners and colour of each piece to draw.", True)

    _scene_type = CircuitScene
    _definitions = {"fd_tile": Box2D.b2PolygonShape}

    def __init__(
        self,
        render_mode: str | None = None,
        verbose: bool = False,
        lap_complete_percent: float = 0.95,
        domain_randomize: bool = False,
        continuous: bool = True,
    ) -> None:
        super().__init__(render_mode)
        require_number("lap_complete_percent", lap_complete_percent, -LARGEST, LARGEST)
        self.lap_complete_percent = lap_complete_percent
        is_level = isinstance(verbose, int | np.integer)  # as in `verbose=2`
        self.verbose = bool(verbose) if is_level else require_bool("verbose", verbose)
        self.domain_randomize = require_bool("domain_randomize", domain_randomize)
        self.continuous = require_bool("continuous", continuous)
        self.observation_space = Box(0, 255, (STATE_H, STATE_W, 3), np.uint8)
        self.action_space = Box(_CONTROLS.low, _CONTROLS.high) if self.continuous else Discrete(5)
        self._init_colors()
        #: What the tiles are made of.
        self.fd_tile = engine.fixture(Box2D.b2PolygonShape())
        #: The last observation.
        self.state: Frame | None = None
        self._clear_score()

    @property
    def car(self) -> Any:
        """The `Car`. You can replace it with one that stands in `world`."""
        return self._scene.car

    @car.setter
    def car(self, car: Any) -> None:
        if car is not self._scene.car:
            self._scene.add_car(car)

    def _init_colors(self) -> None:
        """Set the first `road_color`, `bg_color` and `grass_color`."""
        self.road_color: Any = np.array([102, 102, 102])
        self.bg_color: Any = np.array([102, 204, 102])
        self.grass_color: Any = np.array([102, 230, 102])
        if self.domain_randomize:
            self._draw_colours()

    def _reinit_colors(self, randomize: bool) -> None:
        """Draw an episode's colours, if `randomize`. Only `domain_randomize` calls for this."""
        if randomize:
            self._draw_colours()

    def _draw_colours(self) -> None:
        self.road_color, self.bg_color = self.np_random.uniform(0, 210, (2, 3))
        self.grass_color = self.bg_color + 20 * (np.arange(3) == self.np_random.integers(3))

    def _clear_score(self) -> None:
        self.t = self.reward = self.prev_reward = 0.0
        self.tile_visited_count, self.new_lap = 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Put the car on a new track. `options={"randomize": False}` keeps the colours."""
        if not isinstance(options, Mapping | None):
            raise InvalidType(f"options: expected a dict or None, found {options!r}")
        recolour = require_bool("options['randomize']", (options or {}).get("randomize", True))
        super().reset(seed=seed)
        old = self._scene.car
        scene = self._renew_scene(old is not None and is_overridden(old, _STANDARD_CAR, "destroy"))
        # A strong reference would keep the env alive through the `userData` of the world's bodies.
        detector = FrictionDetector(weakref.proxy(self), self.lap_complete_percent)
        scene.world.contactListener = detector
        if not is_overridden(detector, _STANDARD_DETECTOR, *_DETECTING):
            scene.listener = detector if type(detector) is _STANDARD_DETECTOR else None
        scene.is_doubtful = is_overridden(self, CarRacing, "_create_track")
        self._clear_score()
        if self.domain_randomize:
            self._reinit_colors(recolour)
        while not self._create_track():
            if self.verbose:
                print("The track did not close, so another is drawn.")
        start = self.track[0][1:4]
        scene.add_car(Car(scene.world, *start), start)
        return self.step(None)[0], {}

    def _create_track(self) -> bool:
        """Try to add a random track to `world`, `track`, `road` and `road_poly`."""
        shape = SCALE, TRACK_RAD, TRACK_DETAIL_STEP, TRACK_TURN_RATE
        road = Road(*shape, TRACK_WIDTH, BORDER, BORDER_MIN_COUNT)
        if (track := random_track(self.np_random, road)) is None:
            return False
        if self.verbose:
            print(f"The track has {len(track)} tiles.")
        self._scene.add_track(track, road, self.fd_tile, self.road_color)
        return True

    def step(self, action: Any) -> StepResult[Any]:
        """Drive for a fiftieth of a second."""
        scene = self._require_scene()
        car, is_reset = scene.car, action is None and self.t == 0
        if not is_reset:
            steering, gas, brake = (
                self._read_controls(action, _CONTROLS)
                if self.continuous
                else _PRESETS[self._read_choice(action, _CHOICES, 5)]
            )
            car.steer(-steering)
            car.gas(gas)
            car.brake(brake)
        self._move(scene, 1.0 / FPS)
        self.t += 1.0 / FPS
        self.state = observation = self._render("state_pixels")

        reward: Any = 0  # of Gymnasium's types
        info = {}
        if not is_reset:
            car.fuel_spent = 0.0
            self.reward -= 0.1
            reward, self.prev_reward = self.reward - self.prev_reward, self.reward
            if max(map(abs, car.hull.position)) > PLAYFIELD:
                reward, info = -100, {"lap_finished": False}
            elif self.new_lap or self.tile_visited_count == len(scene.track):
                info = {"lap_finished": True}
        if self.render_mode == "human":
            self.render()
        return observation, reward, bool(info), False, info

    def _move(self, scene: CircuitScene, time_step: float) -> None:
        car = scene.car
        if (detector := scene.listener) is not None:  # a copy's has yet to meet this env
            detector.env = weakref.proxy(self)
            detector.lap_complete_percent = self.lap_complete_percent
        if scene.bodies and getattr(car.step, "__func__", None) is _STANDARD_STEP:
            scene.advance(car.drive(time_step), time_step)
        else:
            car.step(time_step)
            scene.advance_unrecorded(time_step, scene.obstacle or "its car has a step of its own")

    def _draw(self, scene: CircuitScene, mode: str) -> Frame:
        return self._render(mode)

    def _render(self, mode: str) -> Frame:
        """Return the picture for a render mode. That of `"state_pixels"` is the observation."""
        return self._picture(self._require_scene(), mode)

    def _picture(self, scene: CircuitScene, mode: str) -> Frame:
        refuse_overrides(self, CarRacing, *_UNUSED, advice=_OWN_PICTURE)
        refuse_overrides(scene.car, _STANDARD_CAR, "draw", "_create_particle", advice=_OWN_PICTURE)
        colours = self.bg_color, self.grass_color
        view = drawing.View(*colours, self.t, self.reward, SCALE, ZOOM, PLAYFIELD, GRASS_DIM)
        if mode == "state_pixels":
            return drawing.observe(scene, view, (STATE_W, STATE_H))
        if getattr(scene.car, "particles", None):
            refuse_overrides(scene.car, _STANDARD_CAR, "particles", advice="use its skid_marks")
        size = (WINDOW_W, WINDOW_H) if mode == "human" else (VIDEO_W, VIDEO_H)
        return drawing.draw(scene, view, size)

    def get_snapshot_state(self) -> dict[str, Any]:
        """Leave out `state`, which is too large to be worth saving, unless an override drew it."""
        is_own = not is_overridden(self, CarRacing, "_render")
        return super().get_snapshot_state() | ({} if is_own else {"state": self.state})

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the episode, and draw `state` anew."""
        super().set_snapshot_state(state)
        self._paint()
        if "state" not in state:
            self.state = (
                self._picture(self._scene, "state_pixels") if self._scene.is_ready else None
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._paint()

    def _paint(self) -> None:
        if not self._scene.is_painted:
            self._scene.paint(self.road_color)
