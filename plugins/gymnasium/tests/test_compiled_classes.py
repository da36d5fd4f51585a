"""Gymnasium's classes, and trainers, on the compiled backend."""

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.vector import CompiledVectorEnv
from gymcore_gymnasium import to_sb3
from tests.support.compare import assert_same, assert_same_run


class Lock(gymnasium.Env):
    """Press each of four keys once, in any order. A key that is down ends the episode."""

    observation_space, action_space = gymnasium.spaces.MultiBinary(4), gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.down = np.zeros(4, np.int8)
        self.down[self.np_random.integers(4)] = 1
        return self.down.copy(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        was_down, self.down[action] = bool(self.down[action]), 1
        return self.down.copy(), float(not was_down), was_down or self.down.all(), False, {}

    def action_masks(self):
        return self.down == 0


class Left(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward * self.unwrapped.down[:2].sum()


SPEC = gym.EnvSpec("Lock-v0", Lock)


@pytest.mark.parametrize("wrappers", [[], [Left]])
def test_a_gymnasium_class_compiles(wrappers):
    envs, sync = (gym.make_vec(SPEC, 3, mode, wrappers=wrappers) for mode in ("compiled", "sync"))
    assert type(envs) is CompiledVectorEnv
    assert_same_run(envs, sync)
    assert_same(envs.call("action_masks"), sync.call("action_masks"))


@pytest.mark.heavy
def test_maskable_ppo_trains_on_compiled_masks():
    import torch
    from sb3_contrib import MaskablePPO

    torch.set_num_threads(1)
    envs = gym.make_vec(SPEC, 16, "compiled", {"autoreset_mode": "SameStep"})
    model = MaskablePPO("MlpPolicy", to_sb3(envs), n_steps=12, seed=0).learn(400)
    assert model.rollout_buffer.rewards.min() == 1  # it never pressed a key that was down
