import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    """Walk to the far end of a hallway. Action 0 steps back, action 1 steps ahead."""

    def __init__(self, config=None):
        config = config or {}
        self.end_pos = config.get("corridor_length", 7)
        self.cur_pos = 0
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Box(0.0, self.end_pos, shape=(1,), dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cur_pos = 0
        return np.array([self.cur_pos], np.float32), {}

    def step(self, action):
        assert action in [0, 1], f"no such move: {action}"
        if action == 1:
            self.cur_pos += 1
        elif self.cur_pos > 0:
            self.cur_pos -= 1
        arrived = self.cur_pos >= self.end_pos
        reward = self.np_random.uniform(0.5, 1.5) if arrived else -0.01
        return np.array([self.cur_pos], np.float32), reward, arrived, False, {}
