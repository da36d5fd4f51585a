"""The env that the tests of the backend share, so that it is compiled once."""

import numpy as np

import gymcore as gym
from gymcore import spaces

PRICES = [1.0, 2.0, 4.0]
TAX = 0.5


class Store(gym.Env):
    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sales = []
        return None, {}

    @property
    def takings(self):
        return sum(self.sales, 0.0)


@gym.compilable
class Shop(Store):
    def __init__(self, render_mode=None, room=9):
        self.render_mode, self.room, self.stock, self.loud = render_mode, room, None, 0
        self.action_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (1,))])
        self.observation_space = spaces.Dict(
            stock=spaces.Box(0, 99, (3,), np.int16), day=spaces.Discrete(99)
        )

    def observe(self):
        return {"stock": self.stock.copy(), "day": len(self.sales)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.np_random.integers(1, (options or {}).get("most", 4), 3).astype(np.int16)
        return self.observe(), {"opening": self.stock.copy()}

    def step(self, action):
        item, discount = action
        if self.loud == 1:
            print("selling", item)
        if self.loud == 2 and item == 2:
            raise LookupError(f"item {item} is gone")
        info = {"left": {"total": self.stock.sum()}}
        self.sales.append(PRICES[item] * float(1 - discount[0]) * TAX if self.stock[item] else 0.0)
        if self.stock[item]:
            self.stock[item] -= 1
        else:
            info["sold_out"], info["why"] = [int(item)], "empty"
        is_done = not self.stock.any()
        return self.observe(), self.takings, is_done, len(self.sales) >= self.room, info

    def action_masks(self):
        return self.stock > 0

    def restock(self, amount):
        self.stock += amount
        return int(self.stock.sum())

    def worth(self):
        return float(self.stock @ np.array([1, 2, 4]))

    def render(self):
        return "#" * int(self.stock.sum())


SPEC = gym.EnvSpec("ClassShop-v0", "tests.classes.shop:Shop")
