import numpy as np

import gymcore as gym
from gymcore import spaces

TABLE = (
    100 * np.exp(np.cumsum(np.random.default_rng(0).normal(0, 1e-3, (100_000, 5)), axis=0))
).astype(np.float32)


class Env(gym.Env):
    def __init__(self, table=TABLE, window=50, fee=1e-4):
        self.table, self.window, self.fee = table, window, fee
        self.observation_space = spaces.Box(-np.inf, np.inf, (window, 5), np.float32)
        self.action_space = spaces.Discrete(3)

    def _obs(self):
        return self.table[self.t - self.window + 1 : self.t + 1] / self.table[self.t] - 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.held = self.np_random.integers(self.window, len(self.table) - 1), 0
        return self._obs(), {}

    def step(self, action):
        cost, self.held = self.fee * abs(action - 1 - self.held), action - 1
        self.t += 1
        reward = self.held * np.log(self.table[self.t, 3] / self.table[self.t - 1, 3]) - cost
        return (
            self._obs(),
            float(reward),
            False,
            bool(self.t == len(self.table) - 1),
            {"cost": cost},
        )
