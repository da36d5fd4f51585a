import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, size=5):
        self.size = size
        square = spaces.Box(0, size - 1, (2,), int)
        self.observation_space = spaces.Dict(agent=square, target=square)
        self.action_space = spaces.Discrete(4)
        self.ways = dict(enumerate(np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])))

    def _seen(self):
        return {"agent": self.me, "target": self.goal}, {
            "distance": np.linalg.norm(self.me - self.goal, ord=1)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.me = self.goal = self.np_random.integers(0, self.size, size=2, dtype=int)
        while np.array_equal(self.me, self.goal):
            self.goal = self.np_random.integers(0, self.size, size=2, dtype=int)
        return self._seen()

    def step(self, action):
        self.me = np.clip(self.me + self.ways[action], 0, self.size - 1)
        there = np.array_equal(self.me, self.goal)
        obs, info = self._seen()
        return obs, int(there), there, False, info
