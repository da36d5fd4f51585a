import numpy as np

import gymcore as gym
from gymcore import spaces

SIZE = 9
SIGHT = 2
STEPS = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]


class Animal:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def move(self, dx, dy):
        self.x = (self.x + dx) % SIZE
        self.y = (self.y + dy) % SIZE

    def offset_to(self, other):
        # The field wraps round, so take the shorter way.
        half = SIZE // 2
        return (other.x - self.x + half) % SIZE - half, (other.y - self.y + half) % SIZE - half


class Rabbit(Animal):
    def act(self, fox, rng):
        dx, dy = self.offset_to(fox)
        if abs(dx) + abs(dy) <= SIGHT and rng.random() < 0.6:
            self.move(*max(STEPS, key=lambda s: abs(dx - s[0]) + abs(dy - s[1])))
        else:
            self.move(*STEPS[rng.integers(len(STEPS))])


class Env(gym.Env):
    """A short-sighted fox has to catch rabbits before it starves."""

    def __init__(self, num_rabbits=5):
        self.num_rabbits = num_rabbits
        self.action_space = spaces.Discrete(len(STEPS))
        self.observation_space = spaces.Box(0.0, 1.0, ((2 * SIGHT + 1) ** 2 + 1,), np.float32)

    def get_observation(self):
        seen = np.zeros((2 * SIGHT + 1, 2 * SIGHT + 1))
        for rabbit in self.rabbits:
            dx, dy = self.fox.offset_to(rabbit)
            if max(abs(dx), abs(dy)) <= SIGHT:
                seen[dy + SIGHT, dx + SIGHT] = 1
        return np.append(seen.flatten(), self.energy / 50).astype(np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.fox = Animal(SIZE // 2, SIZE // 2)
        self.rabbits = [
            Rabbit(*self.np_random.integers(0, SIZE, 2)) for _ in range(self.num_rabbits)
        ]
        self.energy = 50
        return self.get_observation(), {}

    def step(self, action):
        self.fox.move(*STEPS[action])
        caught = [r for r in self.rabbits if self.fox.offset_to(r) == (0, 0)]
        for rabbit in caught:
            self.rabbits.remove(rabbit)
        for rabbit in self.rabbits:
            rabbit.act(self.fox, self.np_random)
        self.energy = min(50, self.energy - 1 + 20 * len(caught))
        done = self.energy <= 0 or len(self.rabbits) == 0
        return self.get_observation(), len(caught), done, False, {"rabbits": len(self.rabbits)}
