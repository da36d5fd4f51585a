import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, width=6, height=6, n_mines=5):
        self.width = width
        self.height = height
        self.n_mines = n_mines
        self.action_space = spaces.MultiDiscrete([height, width])
        self.observation_space = spaces.Box(-1, 8, shape=(height, width), dtype=np.int32)

    def neighbours(self, cell):
        r, c = cell
        for i in range(max(r - 1, 0), min(r + 2, self.height)):
            for j in range(max(c - 1, 0), min(c + 2, self.width)):
                if (i, j) != cell:
                    yield i, j

    def view(self):
        rows = [
            [self.opened.get((r, c), -1) for c in range(self.width)] for r in range(self.height)
        ]
        return np.array(rows, dtype=np.int32)

    def reveal(self, cell):
        if cell in self.opened:
            return
        self.opened[cell] = sum(n in self.mines for n in self.neighbours(cell))
        if self.opened[cell] == 0:
            for n in self.neighbours(cell):
                self.reveal(n)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.mines = set()
        self.opened = {}
        self.clicks = 0
        return self.view(), {}

    def step(self, action):
        cell = tuple(int(a) for a in action)
        self.clicks += 1
        # Mines are laid late so that the first click is always safe.
        while len(self.mines) < self.n_mines:
            spot = divmod(int(self.np_random.integers(self.width * self.height)), self.width)
            if spot != cell:
                self.mines.add(spot)
        if cell in self.mines:
            return self.view(), -1, True, False, {"is_success": False}
        reward = -0.1 if cell in self.opened else 0.1
        self.reveal(cell)
        if len(self.opened) + len(self.mines) == self.width * self.height:
            return self.view(), 1, True, False, {"is_success": True}
        return self.view(), reward, False, self.clicks >= 100, {}
