import numpy as np

import gymcore as gym
from gymcore import spaces

POLICIES = [
    {"name": "open", "contact": 1.0, "cost": 0.0},
    {"name": "distancing", "contact": 0.6, "cost": 0.2},
    {"name": "lockdown", "contact": 0.25, "cost": 1.0},
]


class Env(gym.Env):
    """Weekly restrictions in a chain-binomial SIR model."""

    def __init__(self, N=10_000, gamma=0.1, beds=400):
        self.N = N
        self.gamma = gamma
        self.beds = beds
        self.action_space = spaces.Discrete(len(POLICIES))
        self.observation_space = spaces.Box(0.0, 1.0, shape=(3,), dtype=np.float64)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        infected = self.np_random.integers(5, 30)
        self.state = (self.N - infected, infected, 0)
        self.beta = self.gamma * self.np_random.uniform(2.0, 3.5)
        self.history = []
        return np.array(self.state) / self.N, {"R0": self.beta / self.gamma}

    def step(self, action):
        policy = POLICIES[action]
        sus, inf, rec = self.state
        for _day in range(7):
            force = self.beta * policy["contact"] * inf / self.N
            cases = self.np_random.binomial(sus, -np.expm1(-force))
            recoveries = self.np_random.binomial(inf, 1 - np.exp(-self.gamma))
            sus, inf, rec = sus - cases, inf + cases - recoveries, rec + recoveries
        self.state = (sus, inf, rec)
        self.history.append({"infected": inf, "policy": policy["name"]})

        reward = -policy["cost"] - (inf + 4 * max(0, inf - self.beds)) / 1000
        terminated = inf == 0
        truncated = len(self.history) >= 52
        info = {"policy": policy["name"]}
        if terminated or truncated:
            info["peak"] = max(week["infected"] for week in self.history)
        return np.array(self.state) / self.N, reward, terminated, truncated, info
