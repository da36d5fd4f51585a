from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import gymcore as gym
from gymcore import spaces


@dataclass
class Job:
    work: int
    due: int
    weight: float = 1.0


@dataclass
class Machine:
    speed: int
    job: Job | None = None

    def tick(self) -> Job | None:
        if self.job is None:
            return None
        self.job.work -= self.speed
        if self.job.work > 0:
            return None
        finished, self.job = self.job, None
        return finished


class Env(gym.Env[np.ndarray, int]):
    """Choose which waiting job starts next; the last action waits."""

    SLOTS = 5
    HORIZON = 120

    def __init__(self, arrival_rate: float = 0.5) -> None:
        self.arrival_rate = arrival_rate
        self.action_space = spaces.Discrete(self.SLOTS + 1)
        self.observation_space = spaces.Box(-np.inf, np.inf, (self.SLOTS * 3 + 2,), np.float32)

    def _observe(self) -> np.ndarray:
        features: list[float] = []
        for job in self.queue:
            features.extend([job.work, job.due - self.clock, job.weight])
        features += [0.0] * (self.SLOTS * 3 - len(features))
        features += [m.job.work if m.job else 0 for m in self.machines]
        return np.asarray(features, dtype=np.float32)

    def reset(self, *, seed: int | None = None, options: dict | None = None):
        super().reset(seed=seed)
        self.clock = 0
        self.queue: list[Job] = []
        self.machines = [Machine(speed=2), Machine(speed=1)]
        return self._observe(), {}

    def step(self, action: int):
        idle = next((m for m in self.machines if m.job is None), None)
        if idle is not None and action < len(self.queue):
            idle.job = self.queue.pop(action)
        self.clock += 1
        reward, info = 0.0, {}
        for machine in self.machines:
            if (job := machine.tick()) is not None:
                reward += job.weight * (1 - 0.1 * max(0, self.clock - job.due))
        if self.np_random.random() < self.arrival_rate:
            work = int(self.np_random.integers(2, 10))
            if len(self.queue) < self.SLOTS:
                self.queue.append(Job(work, self.clock + 2 * work, self.np_random.uniform(1, 3)))
                self.queue.sort(key=lambda j: j.due)
            else:
                reward -= 1.0
                info["dropped"] = 1
        return self._observe(), reward, False, self.clock >= self.HORIZON, info
