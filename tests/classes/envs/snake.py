import numpy as np

import gymcore as gym
from gymcore import spaces

WAYS = ((-1, 0), (0, 1), (1, 0), (0, -1))


class Env(gym.Env):
    def __init__(self, n=10):
        self.n = n
        self.observation_space = spaces.Box(0, 2, (n, n), np.uint8)
        self.action_space = spaces.Discrete(4)

    def _food(self):
        while (at := tuple(self.np_random.integers(self.n, size=2))) in self.body:
            pass
        return at

    def _obs(self):
        o = np.zeros((self.n, self.n), np.uint8)
        for at in self.body:
            o[at] = 1
        o[self.apple] = 2
        return o

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.body, self.length = [(self.n // 2, self.n // 2)], 3
        self.apple = self._food()
        return self._obs(), {}

    def step(self, action):
        head = (self.body[0][0] + WAYS[action][0], self.body[0][1] + WAYS[action][1])
        if min(head) < 0 or max(head) >= self.n or head in self.body[: self.length - 1]:
            return self._obs(), -1.0, True, False, {}
        ate = head == self.apple
        self.length += ate
        self.body = [head, *self.body][: self.length]
        if ate:
            self.apple = self._food()
        return self._obs(), float(ate), False, False, {}
