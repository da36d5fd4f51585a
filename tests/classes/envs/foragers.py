import itertools

import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    """Three named agents walk to one piece of food."""

    def __init__(self, n=3):
        self.n = n
        self.observation_space = spaces.Dict(
            {f"agent_{i}": spaces.Box(0, 9, (4,)) for i in range(n)}
        )
        self.action_space = spaces.Dict({f"agent_{i}": spaces.Discrete(5) for i in range(n)})

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.pos = {f"agent_{i}": self.np_random.integers(0, 6, 2) for i in range(self.n)}
        self.food = self.np_random.integers(0, 6, 2)
        self.t = 0
        return self.obs(), {}

    def obs(self):
        return {k: np.concatenate([p, self.food]).astype(np.float32) for k, p in self.pos.items()}

    def step(self, actions):
        moves = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        info = {}
        for i in range(self.n):
            name = f"agent_{i}"
            self.pos[name] = np.clip(self.pos[name] + moves[actions[name]], 0, 5)
            info[f"dist_{i}"] = int(np.abs(self.pos[name] - self.food).sum())
        clash = sum((a == b).all() for a, b in itertools.combinations(self.pos.values(), 2))
        self.t += 1
        return self.obs(), -min(info.values()) - clash, 0 in info.values(), self.t > 25, info
