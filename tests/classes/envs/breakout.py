import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self):
        self.observation_space = spaces.Box(0, 1, (10, 10, 4), bool)
        self.action_space = spaces.Discrete(3)

    def _obs(self):
        o = np.zeros((10, 10, 4), bool)
        o[9, self.paddle, 0] = o[self.y, self.x, 1] = o[self.ty, self.tx, 2] = True
        o[:, :, 3] = self.bricks
        return o

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.dx = ((0, 1), (9, -1))[self.np_random.integers(2)]
        self.y, self.dy, self.paddle, self.tx, self.ty = 4, 1, 4, self.x, 4
        self.bricks = np.zeros((10, 10), bool)
        self.bricks[1:4] = True
        return self._obs(), {}

    def step(self, action):
        self.paddle = int(np.clip(self.paddle + action - 1, 0, 9))
        self.tx, self.ty, reward, over = self.x, self.y, 0.0, False
        if not 0 <= self.x + self.dx <= 9:
            self.dx = -self.dx
        if self.y + self.dy < 0:
            self.dy = 1
        x, y = self.x + self.dx, self.y + self.dy
        if self.bricks[y, x]:
            self.bricks[y, x], reward, y, self.dy = False, 1.0, self.y, -self.dy
        elif y == 9:
            if not self.bricks.any():
                self.bricks[1:4] = True
            over = abs(x - self.paddle) > 1
            if not over:
                y, self.dy = self.y, -1
        self.x, self.y = x, y
        return self._obs(), reward, over, False, {}
