import math
from dataclasses import dataclass

import numpy as np

import gymcore as gym
from gymcore import spaces


@dataclass(frozen=True)
class Params:
    capacity_kwh: float = 13.5
    power_kw: float = 5.0
    efficiency: float = 0.95
    dt_h: float = 0.5
    days: int = 2


class Battery:
    def __init__(self, params, soc):
        self.p = params
        self.energy = soc * params.capacity_kwh

    @property
    def soc(self):
        return self.energy / self.p.capacity_kwh

    def exchange(self, kwh):
        """Return the energy drawn from the house, which is negative when discharging."""
        factor = self.p.efficiency if kwh > 0 else 1 / self.p.efficiency
        before = self.energy
        self.energy = min(max(before + kwh * factor, 0.0), self.p.capacity_kwh)
        return (self.energy - before) / factor


class Env(gym.Env):
    """A home battery with rooftop solar under a time-of-use tariff."""

    TARIFF = ((7, 0.12), (17, 0.22), (21, 0.41), (24, 0.18))

    def __init__(self, params=None):
        self.p = params or Params()
        self.action_space = spaces.Box(-1.0, 1.0, shape=(1,), dtype=np.float32)
        self.observation_space = spaces.Box(
            low=np.array([0, -1, -1, 0, -10], dtype=np.float32),
            high=np.array([1, 1, 1, 1, 10], dtype=np.float32),
        )

    @property
    def hour(self):
        return (self.k * self.p.dt_h) % 24

    @property
    def price(self):
        for until, price in self.TARIFF:
            if self.hour < until:
                return price

    def _measure(self):
        angle = math.tau * self.hour / 24
        solar = 4 * self.clearness * max(0.0, -math.cos(angle))
        self.net_load = min(self.np_random.lognormal(0, 0.4), 8.0) - solar
        values = [self.battery.soc, math.sin(angle), math.cos(angle), self.price, self.net_load]
        return np.array(values, dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.k = 0
        self.battery = Battery(self.p, soc=self.np_random.uniform(0.2, 0.8))
        self.clearness = self.np_random.beta(4, 2)
        return self._measure(), {}

    def step(self, action):
        request = float(np.clip(action[0], -1, 1)) * self.p.power_kw * self.p.dt_h
        grid = self.net_load * self.p.dt_h + self.battery.exchange(request)
        bill = grid * (self.price if grid > 0 else 0.05)
        self.k += 1
        truncated = self.k * self.p.dt_h >= 24 * self.p.days
        return self._measure(), -bill, False, truncated, {"grid_kwh": grid}
