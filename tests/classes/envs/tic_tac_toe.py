import copy

import numpy as np

import gymcore as gym
from gymcore import spaces


class Board:
    LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

    def __init__(self):
        self.cells = [" "] * 9

    def free(self):
        return [i for i, c in enumerate(self.cells) if c == " "]

    def winner(self):
        for a, b, c in self.LINES:
            if self.cells[a] == self.cells[b] == self.cells[c] != " ":
                return self.cells[a]


class Env(gym.Env):
    """The opponent tries each move on a copy of the board."""

    def __init__(self):
        self.observation_space = spaces.Box(-1, 1, (9,), np.int8)
        self.action_space = spaces.Discrete(9)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.b = Board()
        return self.obs(), {}

    def obs(self):
        return np.array([{"X": 1, "O": -1}.get(c, 0) for c in self.b.cells], dtype=np.int8)

    def reply(self):
        for mark in "OX":
            for i in self.b.free():
                trial = copy.deepcopy(self.b)
                trial.cells[i] = mark
                if trial.winner() == mark:
                    return i
        return self.np_random.choice(self.b.free())

    def step(self, a):
        if a not in self.b.free():
            return self.obs(), -1, True, False, {}
        self.b.cells[a] = "X"
        if not self.b.winner() and self.b.free():
            self.b.cells[self.reply()] = "O"
        w = self.b.winner()
        return (
            self.obs(),
            {"X": 1, "O": -1, None: 0}[w],
            bool(w) or not self.b.free(),
            False,
            {"winner": w},
        )
