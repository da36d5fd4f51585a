from collections import deque

import numpy as np

import gymcore as gym
from gymcore import spaces

DEFAULTS = {
    "periods": 40,
    "lead_times": [1, 2, 3],
    "holding": [0.15, 0.10, 0.05],
    "max_order": 15,
    "mean_demand": 6,
    "price": 2.0,
    "backlog_cost": 0.5,
}


class Env(gym.Env):
    """A serial supply chain: retailer, warehouse, factory."""

    def __init__(self, **overrides):
        self.cfg = {**DEFAULTS, **overrides}
        self.n = len(self.cfg["lead_times"])
        self.action_space = spaces.MultiDiscrete([self.cfg["max_order"] + 1] * self.n)
        size = self.n + sum(self.cfg["lead_times"]) + 1
        self.observation_space = spaces.Box(0, np.inf, (size,), np.float32)

    def _state(self):
        in_transit = [qty for pipe in self.pipes for qty in pipe]
        return np.concatenate([self.stock, in_transit, [self.backlog]]).astype(np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        options = options or {}
        self.stock = np.full(self.n, options.get("initial_stock", 20))
        self.pipes = [deque([0] * lead) for lead in self.cfg["lead_times"]]
        self.backlog = 0
        self.period = 0
        return self._state(), {}

    def step(self, action):
        cfg = self.cfg
        for i, (order, pipe) in enumerate(zip(action, self.pipes)):
            self.stock[i] += pipe.popleft()
            if i + 1 < self.n:
                order = min(order, self.stock[i + 1])
                self.stock[i + 1] -= order
            pipe.append(order)
        demand = self.np_random.poisson(cfg["mean_demand"])
        sold = min(self.stock[0], demand + self.backlog)
        self.stock[0] -= sold
        self.backlog += demand - sold
        costs = {
            "holding": float(np.dot(cfg["holding"], self.stock)),
            "backlog": float(cfg["backlog_cost"] * self.backlog),
        }
        self.period += 1
        profit = cfg["price"] * sold - sum(costs.values())
        info = {"demand": demand, "costs": costs}
        return self._state(), profit, False, self.period >= cfg["periods"], info
