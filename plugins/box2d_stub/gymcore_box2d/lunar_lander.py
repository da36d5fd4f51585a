"""LunarLander: its engines, wind, observations and rewards."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from gymcore import logger
from gymcore.core import StepResult
from gymcore.error import InvalidValue
from gymcore.spaces import Box, Discrete
from gymcore.utils.arguments import require_bool, require_number
from gymcore_box2d.base import LARGEST, Frame, LeggedEnv, part_of_scene
from gymcore_box2d.pilot import heuristic
from gymcore_box2d.scenes.lander import (
    HEIGHT,
    LANDER_POLY,
    LEG_AWAY,
    LEG_DOWN,
    LEG_H,
    LEG_SPRING_TORQUE,
    LEG_W,
    PAD_HEIGHT,
    PAD_LEFT,
    PAD_RIGHT,
    SCALE,
    VIEWPORT_H,
    VIEWPORT_W,
    WIDTH,
    LanderScene,
    random_layout,
)
from gymcore_box2d.scenes.scene import FPS

__all__ = [
    "FPS",
    "LANDER_POLY",
    "LEG_AWAY",
    "LEG_DOWN",
    "LEG_H",
    "LEG_SPRING_TORQUE",
    "LEG_W",
    "SCALE",
    "VIEWPORT_H",
    "VIEWPORT_W",
    "LunarLander",
    "LunarLanderV2",
    "heuristic",
]

INITIAL_RANDOM = 1000.0  # the strongest first push, along each axis
MAIN_ENGINE_POWER, SIDE_ENGINE_POWER = 13.0, 0.6
# Where the engines sit, in pixels from the hull's origin.
MAIN_ENGINE_Y_LOCATION = 4
SIDE_ENGINE_AWAY, SIDE_ENGINE_HEIGHT = 12, 14

_HALF_WIDTH, _HALF_HEIGHT = WIDTH / 2, HEIGHT / 2
_FLOAT32 = np.dtype(np.float32)
_WIND_PHASES = -9999, 9999
_CHOICES, _CONTROLS = Discrete(4), Box(-1, 1, (2,))
# The main throttle and the signed side throttle of each discrete action.
_THROTTLES = (0.0, 0.0), (0.0, -1.0), (1.0, 0.0), (0.0, 1.0)


def _gust(phase: int) -> float:
    """Return a strength between -1 and 1 that drifts with the phase, and never repeats."""
    return math.tanh(math.sin(0.02 * phase) + math.sin(math.pi * 0.01 * phase))


class LunarLander(LeggedEnv[LanderScene]):
    """Bring a lander to rest between two flags, with a main engine and two side thrusters.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        continuous: Whether an action is the main and the side throttle. Otherwise the four actions
            are to coast, and to fire the left, the main or the right engine.
        gravity: The vertical acceleration, above -12 and below 0.
        enable_wind: Whether wind and turbulence act on the lander.
        wind_power: The wind's largest force. The task is designed for 0 to 20.
        turbulence_power: The turbulence's largest torque. The task is designed for 0 to 2.
    """

    strict_actions = True
    lander = part_of_scene("lander", "The hull's body.")
    moon = part_of_scene("moon", "The ground's body.")
    helipad_x1, helipad_x2, helipad_y = PAD_LEFT, PAD_RIGHT, PAD_HEIGHT

    _scene_type = LanderScene
    _extent = (2.5, 2.5, 10.0, 10.0, math.tau, 10.0)

    def __init__(
        self,
        render_mode: str | None = None,
        continuous: bool = False,
        gravity: float = -10.0,
        enable_wind: bool = False,
        wind_power: float = 15.0,
        turbulence_power: float = 1.5,
    ) -> None:
        super().__init__(render_mode)
        require_number("gravity", gravity, -LARGEST, LARGEST)
        if not -12 < gravity < 0:
            raise InvalidValue(f"gravity: expected a number above -12 and below 0, found {gravity}")
        powers = ("wind_power", wind_power, 20), ("turbulence_power", turbulence_power, 2)
        for name, power, usual in powers:
            require_number(name, power, -LARGEST, LARGEST)
            if not 0 <= power <= usual:
                logger.warn(f"{name} is {power}, and the task is designed for 0 to {usual}")
        self.continuous = require_bool("continuous", continuous)
        self.enable_wind = require_bool("enable_wind", enable_wind)
        self.gravity, self.wind_power, self.turbulence_power = gravity, wind_power, turbulence_power
        self.wind_idx = self.torque_idx = 0
        self.prev_shaping: float | None = None
        #: The last step's main throttle, and its side throttle, negative for the left engine.
        self.throttles = 0.0, 0.0
        low = np.array([*(-bound for bound in self._extent), -0.0, -0.0], np.float32)
        self.observation_space = Box(low, np.array([*self._extent, 1, 1], np.float32))
        self.action_space = Box(-1, 1, (2,)) if self.continuous else Discrete(4)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Drop the lander above new ground, with a random push."""
        super().reset(seed=seed)
        self._scene = LanderScene(random_layout(self.np_random, self.gravity, INITIAL_RANDOM))
        self._restart_wind()
        self.prev_shaping = None
        return self.step(np.zeros(2) if self.continuous else 0)[0], {}

    def _restart_wind(self) -> None:
        if self.enable_wind:
            self.wind_idx = int(self.np_random.integers(*_WIND_PHASES))
            self.torque_idx = int(self.np_random.integers(*_WIND_PHASES))

    def step(self, action: Any) -> StepResult[Any]:
        """Fire the engines for a fiftieth of a second."""
        scene = self._scene or self._require_scene()
        if self.continuous:
            main, side = self._read_controls(action, _CONTROLS)
            main = 0.0 if main <= 0 else 1.0 if main > 1 else (main + 1.0) * 0.5
            side = 1.0 if side > 1 else -1.0 if side < -1 else side if abs(side) > 0.5 else 0.0
        else:
            main, side = _THROTTLES[self._read_choice(action, _CHOICES, 4)]
        self.throttles = main, side
        scene.advance(self._forces(scene, main, side))

        x, y, tilt, drift, climb, spin, is_awake = scene.state()
        x = (x - _HALF_WIDTH) / _HALF_WIDTH
        y = (y - (self.helipad_y + LEG_DOWN / SCALE)) / _HALF_HEIGHT
        drift, climb = drift * _HALF_WIDTH / FPS, climb * _HALF_HEIGHT / FPS
        spin = 20.0 * spin / FPS
        grounded = scene.touches.grounded
        first_leg, second_leg = 1.0 if grounded[0] else 0.0, 1.0 if grounded[1] else 0.0
        distance, speed = math.sqrt(x * x + y * y), math.sqrt(drift * drift + climb * climb)
        shaping = -100.0 * distance - 100.0 * speed - 100.0 * abs(tilt)
        shaping = shaping + 10.0 * first_leg + 10.0 * second_leg
        progress = 0.0 if self.prev_shaping is None else shaping - self.prev_shaping
        self.prev_shaping = shaping

        if not is_awake:  # Box2D puts a body to sleep once it has come to rest
            reward, terminated = 100.0, True
        elif scene.touches.crashed or abs(x) >= 1.0:
            reward, terminated = -100.0, True
        else:
            reward, terminated = progress - main * 0.3 - abs(side) * 0.03, False
        if self.render_mode == "human":
            self.render()
        observation = x, y, drift, climb, tilt, spin, first_leg, second_leg
        return np.fromiter(observation, _FLOAT32, 8), reward, terminated, False, {}

    def _create_particle(self, mass: float, x: float, y: float, ttl: float) -> Any:
        """MO-Gymnasium's lander asks for exhaust as bodies. Ours is only drawn."""
        return SimpleNamespace(ApplyLinearImpulse=lambda *arguments: None)

    def _forces(self, scene: LanderScene, main: float, side: float) -> list[float]:
        """Return the scene's inputs for these throttles."""
        forces = [0.0] * 10
        if self.enable_wind and True not in scene.touches.grounded:
            forces[0] = float(_gust(self.wind_idx) * self.wind_power)
            forces[1] = float(_gust(self.torque_idx) * self.turbulence_power)
            self.wind_idx += 1
            self.torque_idx += 1

        # The exhaust scatters. Both numbers are drawn even when no engine fires.
        generator = self._np_random or self.np_random
        along = (2.0 * generator.random() - 1.0) / SCALE
        across = (2.0 * generator.random() - 1.0) / SCALE
        if not (main or side):
            return forces
        x, y, tilt = scene.pose()
        sin, cos = math.sin(tilt), math.cos(tilt)

        # An impulse is opposite to the exhaust's offset from the hull's origin, and grows with it.
        if main:
            depth = MAIN_ENGINE_Y_LOCATION / SCALE + 2.0 * along
            out_x, out_y = sin * depth - cos * across, -cos * depth - sin * across
            forces[2] = -out_x * MAIN_ENGINE_POWER * main
            forces[3] = -out_y * MAIN_ENGINE_POWER * main
            forces[4], forces[5] = x + out_x, y + out_y
        if side:
            reach = 3.0 * across + (SIDE_ENGINE_AWAY if side > 0.0 else -SIDE_ENGINE_AWAY) / SCALE
            out_x, out_y = sin * along - cos * reach, -cos * along - sin * reach
            forces[6] = -out_x * SIDE_ENGINE_POWER * abs(side)
            forces[7] = -out_y * SIDE_ENGINE_POWER * abs(side)
            # The 17 is not the thruster's height, but it is part of the benchmark.
            forces[8] = x + out_x - sin * 17.0 / SCALE
            forces[9] = y + out_y + cos * SIDE_ENGINE_HEIGHT / SCALE
        return forces

    def _draw(self, scene: LanderScene, mode: str) -> Frame:
        from gymcore_box2d.drawing.lander import draw

        return draw(scene, *self.throttles)


class LunarLanderV2(LunarLander):
    """The lander of Gymnasium 0.29: narrower bounds, and a wind that no seed or reset restarts.

    The wind's phases come from NumPy's global generator when the env is built.

    Args:
        render_mode: One of `metadata["render_modes"]`, or None.
        continuous: Whether an action is the main and the side throttle. Otherwise the four actions
            are to coast, and to fire the left, the main or the right engine.
        gravity: The vertical acceleration, above -12 and below 0.
        enable_wind: Whether wind and turbulence act on the lander.
        wind_power: The wind's largest force. The task is designed for 0 to 20.
        turbulence_power: The turbulence's largest torque. The task is designed for 0 to 2.
    """

    _extent = (1.5, 1.5, 5.0, 5.0, math.pi, 5.0)

    def __init__(
        self,
        render_mode: str | None = None,
        continuous: bool = False,
        gravity: float = -10.0,
        enable_wind: bool = False,
        wind_power: float = 15.0,
        turbulence_power: float = 1.5,
    ) -> None:
        super().__init__(
            render_mode, continuous, gravity, enable_wind, wind_power, turbulence_power
        )
        self.wind_idx = np.random.randint(*_WIND_PHASES)
        self.torque_idx = np.random.randint(*_WIND_PHASES)

    def _restart_wind(self) -> None:
        pass
