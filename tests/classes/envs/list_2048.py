import copy
import itertools
import logging

import numpy as np

import gymcore as gym
from gymcore import spaces

logger = logging.getLogger(__name__)


class Env(gym.Env):
    """2048 on lists of lists, which it turns with zip."""

    def __init__(self):
        self.observation_space = spaces.Box(0, 2**16, (4, 4), np.int32)
        self.action_space = spaces.Discrete(4)

    def add(self):
        empty = [(r, c) for r, c in itertools.product(range(4), repeat=2) if not self.m[r][c]]
        r, c = empty[self.np_random.integers(len(empty))]
        self.m[r][c] = 2 if self.np_random.random() < 0.9 else 4

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.m = [[0] * 4 for _ in range(4)]
        self.add()
        self.add()
        return np.array(self.m, np.int32), {}

    @staticmethod
    def slide(row):
        tiles = list(filter(None, row))
        out = []
        score = 0
        while tiles:
            t = tiles.pop(0)
            if tiles and tiles[0] == t:
                t += tiles.pop(0)
                score += t
            out.append(t)
        return out + [0] * (4 - len(out)), score

    def step(self, a):
        old = copy.deepcopy(self.m)
        m = self.m
        for _ in range(a):
            m = [list(r) for r in zip(*m[::-1])]
        m, scores = zip(*map(self.slide, m))
        for _ in range(4 - a):
            m = [list(r) for r in zip(*m[::-1])]
        self.m = m
        if m == old:
            logger.debug("illegal move %d", a)
            return (
                np.array(m, np.int32),
                0,
                all(all(r) for r in m),
                False,
                {"max": max(map(max, m))},
            )
        self.add()
        return np.array(self.m, np.int32), sum(scores), False, False, {"max": max(map(max, m))}
