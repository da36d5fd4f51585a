from abc import ABC, abstractmethod
from collections import Counter

import numpy as np

import gymcore as gym
from gymcore import spaces


class ContextualBandit(gym.Env, ABC):
    def __init__(self, arms, dim, rounds):
        self.rounds = rounds
        self.action_space = spaces.Discrete(arms)
        self.observation_space = spaces.Box(-1.0, 1.0, (dim,), np.float32)

    @abstractmethod
    def context(self): ...

    @abstractmethod
    def payoffs(self): ...

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pulls = Counter()
        self.x = self.context()
        return self.x, {}

    def step(self, action):
        p = self.payoffs()
        click = self.np_random.random() < p[action]
        self.pulls[int(action)] += 1
        self.x = self.context()
        done = sum(self.pulls.values()) == self.rounds
        return self.x, float(click), done, False, {"regret": p.max() - p[action]}


class Env(ContextualBandit):
    """Show one item to each visitor; an item loses appeal the more it is shown."""

    def __init__(self, items=8, topics=4, fatigue=0.1):
        super().__init__(arms=items, dim=topics, rounds=50)
        self.fatigue = fatigue
        self.catalogue = np.cos(np.arange(items)[:, None] * np.arange(1, topics + 1)[None, :])

    def context(self):
        taste = self.np_random.standard_normal(self.observation_space.shape)
        return np.tanh(taste).astype(np.float32)

    def payoffs(self):
        shown = np.array([self.pulls[i] for i in range(self.action_space.n)])
        return 1 / (1 + np.exp(self.fatigue * shown - self.catalogue @ self.x))
