from enum import Enum

import numpy as np

import gymcore as gym
from gymcore import spaces


class Actions(Enum):
    RIGHT = 0
    UP = 1
    LEFT = 2
    DOWN = 3


class Env(gym.Env):
    """Find a target square on an empty board."""

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}

    def __init__(self, render_mode=None, size=5):
        assert render_mode in (None, *self.metadata["render_modes"])
        self.render_mode = render_mode
        self.size = size
        self.action_space = spaces.Discrete(len(Actions))
        self.observation_space = spaces.Dict(
            {
                "agent": spaces.Box(0, size - 1, shape=(2,), dtype=int),
                "target": spaces.Box(0, size - 1, shape=(2,), dtype=int),
            }
        )
        self._action_to_direction = {
            Actions.RIGHT.value: np.array([1, 0]),
            Actions.UP.value: np.array([0, -1]),
            Actions.LEFT.value: np.array([-1, 0]),
            Actions.DOWN.value: np.array([0, 1]),
        }

    def _random_square(self):
        return self.np_random.integers(0, self.size, size=2, dtype=int)

    def _get_obs(self):
        return {"agent": self._agent_location, "target": self._target_location}

    def _get_info(self):
        return {"distance": np.linalg.norm(self._target_location - self._agent_location, ord=1)}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._agent_location = self._random_square()
        self._target_location = self._random_square()
        while np.array_equal(self._agent_location, self._target_location):
            self._target_location = self._random_square()
        return self._get_obs(), self._get_info()

    def step(self, action):
        moved = self._agent_location + self._action_to_direction[action]
        self._agent_location = np.clip(moved, 0, self.size - 1)
        found = np.array_equal(self._agent_location, self._target_location)
        return self._get_obs(), 1 if found else 0, found, False, self._get_info()

    def render(self):
        ax, ay = self._agent_location
        tx, ty = self._target_location
        if self.render_mode == "ansi":
            rows = [["."] * self.size for _ in range(self.size)]
            rows[ty][tx] = "T"
            rows[ay][ax] = "A"
            return "\n".join(" ".join(row) for row in rows)
        if self.render_mode == "rgb_array":
            image = np.full((self.size, self.size, 3), 255, dtype=np.uint8)
            image[ty, tx] = (220, 40, 40)
            image[ay, ax] = (40, 40, 220)
            return image.repeat(32, axis=0).repeat(32, axis=1)
