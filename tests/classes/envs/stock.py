import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, demand=5.0, budget=400.0):
        self.demand, self.budget = demand, budget
        self.observation_space = spaces.Box(0, np.inf, (1,), np.float32)
        self.action_space = spaces.Discrete(11)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.spent = 10, 0.0
        return np.array([self.stock], np.float32), {}

    def step(self, action):
        sold = min(self.stock + action, self.np_random.poisson(self.demand))
        self.stock += action - sold
        cost = action + 0.1 * self.stock
        self.spent += cost
        return (
            np.array([self.stock], np.float32),
            2.0 * sold - cost,
            False,
            bool(self.spent > self.budget),
            {"cost": cost, "sold": sold},
        )
