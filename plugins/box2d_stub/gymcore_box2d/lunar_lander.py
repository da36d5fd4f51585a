"""LunarLander: its engines, wind, observations and rewards."""

import itertools
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from gymcore import logger
from gymcore.core import StepResult
from gymcore.error import InvalidValue
from gymcore.spaces import Box, Discrete
from gymcore.utils.arguments import require_bool, require_number
from gymcore_box2d import engine
from gymcore_box2d.base import (
    LARGEST,
    Frame,
    LeggedEnv,
    is_overridden,
    part_of_scene,
    refuse_attributes,
)
from gymcore_box2d.pilot import heuristic
from gymcore_box2d.scenes.contacts import Detector
from gymcore_box2d.scenes.journal import FPS
from gymcore_box2d.scenes.lander import (
    LANDER_POLY,
    LEG_AWAY,
    LEG_DOWN,
    LEG_H,
    LEG_SPRING_TORQUE,
    LEG_W,
    PAD_ENDS,
    PIECES,
    SCALE,
    VIEWPORT_H,
    VIEWPORT_W,
    LanderScene,
    Sizes,
    random_layout,
)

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
    "ContactDetector",
    "LunarLander",
    "LunarLanderV2",
    "heuristic",
]

INITIAL_RANDOM = 1000.0  # the strongest first push, along each axis
MAIN_ENGINE_POWER, SIDE_ENGINE_POWER = 13.0, 0.6
# Where the engines sit, in pixels from the hull's origin.
MAIN_ENGINE_Y_LOCATION = 4
SIDE_ENGINE_AWAY, SIDE_ENGINE_HEIGHT = 12, 14

_FLOAT32 = np.dtype(np.float32)
_WIND_PHASES = -9999, 9999
_NO_PARTICLE = SimpleNamespace(ApplyLinearImpulse=lambda *arguments: None)
_CHOICES, _CONTROLS = Discrete(4), Box(-1, 1, (2,))
# The main throttle and the signed side throttle of each discrete action.
_THROTTLES = (0.0, 0.0), (0.0, -1.0), (1.0, 0.0), (0.0, 1.0)


class ContactDetector(Detector):
    """The lander's contact listener. Each reset builds the class that has this name.

    Args:
        env: The `LunarLander`.
    """


_STANDARD_DETECTOR = ContactDetector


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
    particles = part_of_scene("particles", "The exhaust, if a subclass makes bodies of it.", True)
    helipad_x1, helipad_x2 = (Sizes().width / PIECES * end for end in PAD_ENDS)
    helipad_y = Sizes().height / 4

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
        if is_overridden(self, LunarLander, "_destroy", "_clean_particles"):
            self._destroy()
        lengths = VIEWPORT_W, VIEWPORT_H, LEG_AWAY, LEG_DOWN, LEG_W, LEG_H
        sizes = [*(length / SCALE for length in lengths), LEG_SPRING_TORQUE]
        layout = random_layout(self.np_random, sizes[1], INITIAL_RANDOM)
        layout["sizes"], layout["hull"] = np.array(sizes, float), np.divide(LANDER_POLY, SCALE)
        scene = LanderScene((0.0, self.gravity))
        scene.build(layout)
        self._scene, (left, right) = scene, PAD_ENDS
        self.helipad_x1, self.helipad_x2 = scene.ground[left][0], scene.ground[right][0]
        self.helipad_y = sizes[1] / 4
        self._listen_with(ContactDetector, _STANDARD_DETECTOR)
        self._restart_wind()
        self.prev_shaping = None
        return self.step(np.zeros(2) if self.continuous else 0)[0], {}

    def _destroy(self) -> None:
        """Take the episode's bodies out of the world, which the next reset replaces anyway."""
        if self._scene.is_ready:
            self._clean_particles(True)
        super()._destroy()

    def _restart_wind(self) -> None:
        if self.enable_wind:
            self.wind_idx = int(self.np_random.integers(*_WIND_PHASES))
            self.torque_idx = int(self.np_random.integers(*_WIND_PHASES))

    def step(self, action: Any) -> StepResult[Any]:
        """Fire the engines for a fiftieth of a second."""
        scene = self._scene if self._scene.is_ready else self._require_scene()
        if self.continuous:
            main, side = self._read_controls(action, _CONTROLS)
            main = 0.0 if main <= 0 else 1.0 if main > 1 else (main + 1.0) * 0.5
            side = 1.0 if side > 1 else -1.0 if side < -1 else side if abs(side) > 0.5 else 0.0
        else:
            main, side = _THROTTLES[self._read_choice(action, _CHOICES, 4)]
        self.throttles = main, side
        forces = self._forces(scene, main, side)
        if self.render_mode is not None:
            self._emit(3.5, main, *forces[2:6])
            self._emit(0.7, abs(side), *forces[6:])
        scene.advance(forces, 1.0 / FPS)

        x, y, tilt, drift, climb, spin, is_awake = scene.state()
        half_width, half_height = VIEWPORT_W / SCALE / 2.0, VIEWPORT_H / SCALE / 2.0
        x = (x - half_width) / half_width
        y = (y - (self.helipad_y + LEG_DOWN / SCALE)) / half_height
        drift, climb = drift * half_width / FPS, climb * half_height / FPS
        spin = 20.0 * spin / FPS
        grounded = scene.touches.grounded
        first_leg, second_leg = 1.0 if grounded[0] else 0.0, 1.0 if grounded[1] else 0.0
        distance, speed = math.sqrt(x * x + y * y), math.sqrt(drift * drift + climb * climb)
        shaping = -100.0 * distance - 100.0 * speed - 100.0 * abs(tilt)
        shaping = shaping + 10.0 * first_leg + 10.0 * second_leg
        progress = 0.0 if self.prev_shaping is None else shaping - self.prev_shaping
        self.prev_shaping = shaping

        reward: Any  # of Gymnasium's types
        if not is_awake:  # Box2D puts a body to sleep once it has come to rest
            reward, terminated = 100, True
        elif scene.touches.crashed or abs(x) >= 1.0:
            reward, terminated = -100, True
        else:
            reward, terminated = np.float64(progress - main * 0.3 - abs(side) * 0.03), False
        if self.render_mode == "human":
            self.render()
        observation = x, y, drift, climb, tilt, spin, first_leg, second_leg
        return np.fromiter(observation, _FLOAT32, 8), reward, terminated, False, {}

    def _emit(self, mass: float, power: float, *impulse_and_point: float) -> None:
        push_x, push_y, x, y = impulse_and_point
        if power:
            particle = self._create_particle(mass, x, y, power)
            particle.ApplyLinearImpulse((-push_x, -push_y), (x, y), True)

    def _create_particle(self, mass: float, x: float, y: float, ttl: float) -> Any:
        """Return a piece of exhaust. It is a body only for an override, as ours is just drawn."""
        if not is_overridden(self, LunarLander, "_create_particle"):
            self._clean_particles(False)
            return _NO_PARTICLE
        part = engine.fixture(
            engine.Box2D.b2CircleShape(radius=2 / SCALE),
            **{"density": mass, "friction": 0.1, "restitution": 0.3},
            **{"categoryBits": 0x0100, "maskBits": engine.GROUND},
        )
        self.particles.append(body := engine.add_body(self.world, (x, y), 0.0, part))
        self._scene.obstacle, body.ttl = "its exhaust is made of bodies", ttl
        self._clean_particles(False)
        return body

    def _clean_particles(self, all_particle: bool) -> None:
        """Destroy the oldest `particles` while their `ttl` has run out, or all of them."""
        spent = list(itertools.takewhile(lambda p: all_particle or p.ttl < 0, self.particles))
        if spent:
            engine.remove(self.world, spent)
            del self.particles[: len(spent)]

    def _forces(self, scene: LanderScene, main: float, side: float) -> list[float]:
        """Return the scene's inputs for these throttles."""
        forces = [0.0] * 10
        if self.enable_wind and True not in scene.touches.grounded:
            forces[0] = float(_gust(self.wind_idx) * self.wind_power)
            forces[1] = float(_gust(self.torque_idx) * self.turbulence_power)
            self.wind_idx += 1
            self.torque_idx += 1

        # The exhaust scatters. Both numbers are drawn even when no engine fires.
        generator = self.np_random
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
        from gymcore_box2d.drawing.lander import View, draw

        refuse_attributes(self, LunarLander, "sky_polys", advice="override draw() instead")
        for particle in self.particles:
            particle.ttl -= 0.15
        self._clean_particles(False)
        pad = self.helipad_x1, self.helipad_x2
        view = View((int(VIEWPORT_W), int(VIEWPORT_H)), SCALE, pad)
        has_flames = not is_overridden(self, LunarLander, "_create_particle")
        return draw(scene, view, *(self.throttles if has_flames else (0.0, 0.0)))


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
