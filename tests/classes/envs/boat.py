import numpy as np

import gymcore as gym
from gymcore import spaces

DT = 0.25
N_RAYS = 9
RANGE = 8.0


def wrap(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def cast(origin, angle, rocks):
    ray = np.array([np.cos(angle), np.sin(angle)])
    nearest = RANGE
    for *centre, radius in rocks:
        offset = np.array(centre) - origin
        along = offset.dot(ray)
        disc = radius**2 - (offset.dot(offset) - along**2)
        if along > 0 and disc >= 0:
            nearest = min(nearest, max(along - np.sqrt(disc), 0.0))
    return nearest


class Env(gym.Env):
    """Steer across a rocky current to a buoy, using a forward-facing lidar."""

    def __init__(self):
        self.action_space = spaces.Box(np.float32([0, -1]), np.float32([1, 1]))
        self.observation_space = spaces.Dict(
            lidar=spaces.Box(0, 1, (N_RAYS,), np.float32),
            nav=spaces.Box(-np.inf, np.inf, (3,), np.float32),
        )
        self.beams = np.deg2rad(np.linspace(-90, 90, N_RAYS))
        self.goal = np.array([18.0, 0.0])

    def _sense(self):
        scan = [cast(self.pos, self.heading + b, self.rocks) / RANGE for b in self.beams]
        dx, dy = self.goal - self.pos
        nav = [np.hypot(dx, dy), wrap(np.arctan2(dy, dx) - self.heading), self.speed]
        return {"lidar": np.array(scan, np.float32), "nav": np.array(nav, np.float32)}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        rng = self.np_random
        self.rocks = rng.uniform([4, -6, 0.5], [15, 6, 1.3], size=(6, 3))
        self.current = rng.normal(0, 0.1, 2)
        self.pos, self.heading, self.speed = np.zeros(2), rng.uniform(-0.5, 0.5), 0.0
        self.steps = 0
        return self._sense(), {}

    def step(self, action):
        throttle, rudder = np.clip(action, self.action_space.low, self.action_space.high)
        before = np.linalg.norm(self.goal - self.pos)
        self.speed += DT * (2 * throttle - 0.6 * self.speed)
        self.heading = wrap(self.heading + DT * 0.7 * rudder * self.speed)
        forward = np.array([np.cos(self.heading), np.sin(self.heading)])
        self.pos += DT * (self.speed * forward + self.current)
        self.steps += 1
        after = np.linalg.norm(self.goal - self.pos)
        crashed = np.any(np.linalg.norm(self.rocks[:, :2] - self.pos, axis=1) < self.rocks[:, 2])
        docked = after < 1.0
        reward = before - after + 10 * docked - 10 * crashed
        info = {"crashed": crashed, "is_success": docked}
        return self._sense(), float(reward), bool(crashed or docked), self.steps >= 150, info
