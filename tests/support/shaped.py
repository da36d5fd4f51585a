"""An env whose rewards have two axes, and the same env as a native batch."""

import numpy as np

import gymcore as gym
from gymcore import spaces
from gymcore.vector import NativeVectorEnv

OBSERVATIONS, ACTIONS = spaces.Box(0, 9, (1,), np.int64), spaces.Discrete(3)
REWARDS = spaces.Box(-9, 9, (2, 3), np.float32)


class Orchard(gym.Env):
    """Its reset writes into the array that it has just given as a reward."""

    observation_space, action_space, reward_space = OBSERVATIONS, ACTIONS, REWARDS

    def __init__(self):
        self.row, self.fruit = 0, np.zeros((2, 3), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row = 0
        self.fruit[:] = 7
        return np.array([self.row]), {}

    def step(self, action):
        self.row += int(action)
        self.fruit = (self.np_random.random((2, 3)) * self.row - 1).astype(np.float32)
        return np.array([self.row]), self.fruit, self.row >= 5, False, {}


class Orchards(NativeVectorEnv):
    def __init__(self, num_envs, max_episode_steps=None, autoreset_mode="NextStep", **shard):
        options = {"max_episode_steps": max_episode_steps, "autoreset_mode": autoreset_mode}
        super().__init__(num_envs, OBSERVATIONS, ACTIONS, reward_space=REWARDS, **options)
        self.rows = np.zeros(num_envs, int)

    def reset_envs(self, indices, seeds, options):
        self.rows[indices] = 0
        return self.rows[indices, None], {}

    def step_envs(self, indices, actions):
        self.rows[indices] += actions
        fruit = [self.generator(i).random((2, 3)) * self.rows[i] - 1 for i in indices]
        return self.rows[indices, None], np.float32(fruit), self.rows[indices] >= 5, False, {}


class Given(gym.Env):
    """Gives these rewards in turn, and ends its episode with the last."""

    observation_space, action_space = OBSERVATIONS, ACTIONS

    def __init__(self, rewards, shape=(2,)):
        self.rewards, self.turn = rewards, 0
        if shape is not None:
            self.reward_space = spaces.Box(-9, 9, shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return np.array([0]), {}

    def step(self, action):
        self.turn += 1
        return np.array([0]), self.rewards[self.turn - 1], self.turn == len(self.rewards), False, {}


ORCHARD = gym.EnvSpec("Orchard-v0", Orchard, vector_entry_point=Orchards, max_episode_steps=7)
