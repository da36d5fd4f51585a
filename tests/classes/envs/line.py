import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    """The agent begins on the right of a line and is paid for reaching its left end."""

    metadata = {"render_modes": ["console"]}

    LEFT = 0
    RIGHT = 1

    def __init__(self, grid_size=10, render_mode="console"):
        super().__init__()
        self.grid_size = grid_size
        self.render_mode = render_mode
        self.agent_pos = grid_size - 1
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Box(low=0, high=grid_size, shape=(1,), dtype=np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed, options=options)
        self.agent_pos = self.grid_size - 1
        return np.array([self.agent_pos]).astype(np.float32), {}

    def step(self, action):
        if action not in (self.LEFT, self.RIGHT):
            raise ValueError(f"Expected LEFT or RIGHT, got {action}")
        self.agent_pos += -1 if action == self.LEFT else 1
        self.agent_pos = np.clip(self.agent_pos, 0, self.grid_size)
        terminated = bool(self.agent_pos == 0)
        reward = 1 if terminated else 0
        return np.array([self.agent_pos]).astype(np.float32), reward, terminated, False, {}

    def render(self):
        if self.render_mode == "console":
            print("".join("A" if i == self.agent_pos else "-" for i in range(self.grid_size + 1)))

    def close(self):
        pass
