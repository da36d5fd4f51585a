import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, size=4):
        self.size = size
        self.observation_space = spaces.Box(0, 2**17, (size, size), np.int32)
        self.action_space = spaces.Discrete(4)

    def _spawn(self):
        empty = np.argwhere(self.board == 0)
        r, c = empty[self.np_random.integers(len(empty))]
        self.board[r, c] = 2 if self.np_random.random() < 0.9 else 4

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.zeros((self.size, self.size), np.int32)
        self._spawn()
        self._spawn()
        return self.board.copy(), {}

    def step(self, action):
        before, score = self.board.copy(), 0.0
        for row in np.rot90(self.board, action):
            tiles, merged = [t for t in row if t], []
            while tiles:
                t = tiles.pop(0)
                if tiles and tiles[0] == t:
                    t += tiles.pop(0)
                    score += t
                merged.append(t)
            row[:] = merged + [0] * (self.size - len(merged))
        b = self.board
        if not np.array_equal(before, b):
            self._spawn()
        stuck = b.all() and not (b[1:] == b[:-1]).any() and not (b[:, 1:] == b[:, :-1]).any()
        return b.copy(), float(score), bool(stuck), False, {}
