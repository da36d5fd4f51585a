import numpy as np

import gymcore as gym
from gymcore import spaces


class Env(gym.Env):
    def __init__(self, n=4, T=100, window=8, fee=1e-3):
        self.n, self.T, self.window, self.fee = n, T, window, fee
        self.mu = np.linspace(1e-4, 8e-4, n)
        vol = np.linspace(0.005, 0.03, n)
        self.cov = np.outer(vol, vol) * (0.3 + 0.7 * np.eye(n))
        self.action_space = spaces.Box(-1, 1, (n + 1,))
        self.observation_space = spaces.Box(-np.inf, np.inf, (window * n + n + 3,))

    def obs(self):
        r = self.R[self.t - self.window : self.t]
        return np.r_[r.ravel(), self.w, r.mean() / (r.std() + 1e-8), self.nav[-1]].astype("float32")

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.R = self.np_random.multivariate_normal(self.mu, self.cov, self.T + self.window)
        self.t, self.w, self.nav = self.window, np.eye(self.n + 1)[0], [1.0]
        return self.obs(), {}

    def step(self, a):
        e = np.exp(3 * (a - a.max()))
        w = e / e.sum()
        y = np.append(1.0, np.exp(self.R[self.t]))  # cash comes first and earns nothing
        g = (w @ y) * (1 - self.fee * np.abs(w - self.w)[1:].sum())
        self.w = w * y / (w @ y)
        self.nav.append(self.nav[-1] * g)
        self.t += 1
        info = dict(nav=self.nav[-1], drawdown=1 - self.nav[-1] / max(self.nav))
        return self.obs(), np.log(g), bool(self.nav[-1] < 0.5), self.t == len(self.R), info
