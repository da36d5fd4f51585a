import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    """Build a closed tour one city at a time."""

    def __init__(self, n_cities=10):
        self.n = n_cities
        self.action_space = spaces.Discrete(self.n)
        self.observation_space = spaces.Dict(
            {
                "coords": spaces.Box(0, 1, (self.n, 2), np.float32),
                "visited": spaces.MultiBinary(self.n),
                "current": spaces.Discrete(self.n),
            }
        )

    def _obs(self):
        visited = np.zeros(self.n, dtype=np.int8)
        visited[self.tour] = 1
        return dict(coords=self.xy.copy(), visited=visited, current=self.tour[-1])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.xy = self.np_random.random((self.n, 2), dtype=np.float32)
        self.dist = np.sqrt(((self.xy[:, None] - self.xy[None]) ** 2).sum(-1))
        self.tour = [0]
        self.tries = 0
        return self._obs(), {}

    def step(self, city):
        self.tries += 1
        if city in self.tour:
            reward = -1.5  # worse than the longest possible leg
        else:
            reward = -self.dist[self.tour[-1], city]
            self.tour.append(int(city))
        done = len(self.tour) == self.n
        info = {}
        if done:
            reward -= self.dist[self.tour[-1], 0]
            info["length"] = self.dist[self.tour, np.roll(self.tour, -1)].sum()
            info["tour"] = list(self.tour)
        return self._obs(), float(reward), done, self.tries >= 8 * self.n, info
