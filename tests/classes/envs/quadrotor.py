import numpy as np

import gymcore as gym
from gymcore import spaces

G, INERTIA = np.array([0.0, 0.0, -9.81]), np.diag([0.01, 0.01, 0.02])
INVERSE = np.linalg.inv(INERTIA)
MIX = np.array([[0, 0.2, 0, -0.2], [-0.2, 0, 0.2, 0], [0.01, -0.01, 0.01, -0.01]])


class Env(gym.Env):
    def __init__(self, dt=0.02):
        self.dt = dt
        self.observation_space = spaces.Box(-np.inf, np.inf, (18,), np.float32)
        self.action_space = spaces.Box(-1, 1, (4,), np.float32)

    def _obs(self):
        return np.concatenate([self.x, self.v, self.R.ravel(), self.w]).astype(np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.v, self.R, self.w = (
            self.np_random.uniform(-1, 1, size=3),
            np.zeros(3),
            np.eye(3),
            np.zeros(3),
        )
        return self._obs(), {}

    def step(self, action):
        f, w = 2.45 + np.clip(action, -1, 1), self.w
        self.v = self.v + self.dt * (G + self.R @ np.array([0, 0, f.sum()]))
        self.x = self.x + self.dt * self.v
        self.w = w + self.dt * INVERSE @ (MIX @ f - np.cross(w, INERTIA @ w))
        self.R = self.R @ (
            np.eye(3) + self.dt * np.array([[0, -w[2], w[1]], [w[2], 0, -w[0]], [-w[1], w[0], 0]])
        )
        self.R /= np.linalg.norm(self.R, axis=0)
        far = np.linalg.norm(self.x)
        return self._obs(), -far, bool(far > 3), False, {}
