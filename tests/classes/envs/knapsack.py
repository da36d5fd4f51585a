import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, n=50, capacity=200):
        self.n, self.capacity = n, capacity
        self.weights, self.values = np.random.default_rng(0).integers(1, 30, (2, n))
        self.observation_space = spaces.MultiBinary(n)
        self.action_space = spaces.Discrete(n)

    def action_masks(self):
        return (self.taken == 0) & (self.weights <= self.room)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.taken, self.room = np.zeros(self.n, np.int8), self.capacity
        return self.taken.copy(), {"action_mask": self.action_masks().astype(np.int8)}

    def step(self, action):
        reward = -1.0
        if self.action_masks()[action]:
            self.taken[action], self.room, reward = (
                1,
                self.room - self.weights[action],
                float(self.values[action]),
            )
        mask = self.action_masks()
        return (
            self.taken.copy(),
            reward,
            not mask.any(),
            False,
            {"action_mask": mask.astype(np.int8)},
        )
