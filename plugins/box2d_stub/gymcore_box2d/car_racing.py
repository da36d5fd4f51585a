"""CarRacing: its controls, colours and rewards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gymcore.core import StepResult
from gymcore.error import InvalidType
from gymcore.spaces import Box, Discrete
from gymcore.utils.arguments import require_bool, require_number
from gymcore_box2d.base import LARGEST, Box2DEnv, Frame, part_of_scene
from gymcore_box2d.drawing import circuit as drawing
from gymcore_box2d.scenes.circuit import CircuitScene, layout_of
from gymcore_box2d.scenes.scene import FPS, TIME_STEP
from gymcore_box2d.scenes.track import (
    BORDER,
    PLAYFIELD,
    SCALE,
    TRACK_DETAIL_STEP,
    TRACK_RAD,
    TRACK_TURN_RATE,
    TRACK_WIDTH,
    random_track,
)

__all__ = [
    "BORDER",
    "FPS",
    "PLAYFIELD",
    "SCALE",
    "TRACK_DETAIL_STEP",
    "TRACK_RAD",
    "TRACK_TURN_RATE",
    "TRACK_WIDTH",
    "CarRacing",
]

STATE_W = STATE_H = 96
VIDEO_W, VIDEO_H = 600, 400
WINDOW_W, WINDOW_H = 1000, 800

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
    snapshot_skips = ("state",)
    car = part_of_scene("car", "The `Car`.")
    track = part_of_scene("track", "The bearing, heading, x and y at the end of each tile.")
    road = part_of_scene("road", "The tiles.")

    _scene_type = CircuitScene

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
        self.road_color: Any = np.array([102, 102, 102])
        self.bg_color: Any = np.array([102, 204, 102])
        self.grass_color: Any = np.array([102, 230, 102])
        if self.domain_randomize:
            self._draw_colours()
        #: The last observation.
        self.state: Frame | None = None
        self._clear_score()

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
        if self.domain_randomize and recolour:
            self._draw_colours()
        track = random_track(self.np_random, print if self.verbose else lambda message: None)
        self._scene = CircuitScene(layout_of(track))
        self._clear_score()
        return self.step(None)[0], {}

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
        scene.advance(car.drive(TIME_STEP))
        self.t += TIME_STEP
        self._score_tiles(scene)
        self.state = observation = self._draw(scene, "state_pixels")

        reward, info = 0.0, {}
        if not is_reset:
            car.fuel_spent = 0.0
            self.reward -= 0.1
            reward, self.prev_reward = self.reward - self.prev_reward, self.reward
            if max(map(abs, car.hull.position)) > PLAYFIELD:
                reward, info = -100.0, {"lap_finished": False}
            elif self.new_lap or self.tile_visited_count == len(scene.road):
                info = {"lap_finished": True}
        if self.render_mode == "human":
            self.render()
        return observation, reward, bool(info), False, info

    def _score_tiles(self, scene: CircuitScene) -> None:
        for tile in scene.reached:
            self.reward += 1000.0 / len(scene.road)
            self.tile_visited_count += 1
            share = self.tile_visited_count / len(scene.road)
            if tile.idx == 0 and share > self.lap_complete_percent:
                self.new_lap = True

    def _draw(self, scene: CircuitScene, mode: str) -> Frame:
        colours = self.road_color, self.bg_color, self.grass_color
        if mode == "state_pixels":
            return drawing.observe(scene, colours, self.t, self.reward, (STATE_W, STATE_H))
        size = (WINDOW_W, WINDOW_H) if mode == "human" else (VIDEO_W, VIDEO_H)
        return drawing.draw(scene, colours, self.t, self.reward, size)

    def set_snapshot_state(self, state: dict[str, Any]) -> None:
        """Restore the episode, and draw `state` anew, which is too large to be worth saving."""
        super().set_snapshot_state(state)
        self.state = None if self._scene is None else self._draw(self._scene, "state_pixels")
