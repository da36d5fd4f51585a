import warnings

import ale_py
import gymnasium as gym
import numpy as np
import torch
from digest import show, weights
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

SMALL = {"n_steps": 64, "batch_size": 64, "n_epochs": 2, "seed": 0}


def allowed(env):
    return env.unwrapped.action_mask(env.unwrapped.s).astype(bool)


if __name__ == "__main__":
    torch.set_num_threads(1)
    gym.register_envs(ale_py)
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("CartPole-v1"))
        check_env(gym.make("FrozenLake-v1").unwrapped)

    model = PPO("MlpPolicy", "CartPole-v1", **SMALL).learn(256)
    show("ppo", weights(model.policy))
    show("evaluation", evaluate_policy(model, make_vec_env("CartPole-v1", 2, seed=1), 4))

    envs = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0, vec_env_cls=SubprocVecEnv))
    assert envs.get_attr("action_space")[0] == envs.action_space
    assert envs.env_is_wrapped(gym.wrappers.TimeLimit) == [True, True]
    show("workers", weights(PPO("MlpPolicy", envs, **SMALL).learn(512).policy))
    show("normaliser", [envs.obs_rms.mean, envs.ret_rms.var])
    envs.close()

    model = DQN("MlpPolicy", gym.make("LunarLander-v3"), learning_starts=50, seed=0).learn(200)
    show("dqn", weights(model.policy))

    envs = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", 1, seed=0), 4)
    model = DQN("CnnPolicy", envs, buffer_size=100, learning_starts=70, batch_size=4, seed=0)
    buffer = model.learn(80).replay_buffer
    assert np.any(buffer.dones)
    show("atari", [buffer.observations, buffer.rewards, buffer.dones])

    model = MaskablePPO("MlpPolicy", ActionMasker(gym.make("Taxi-v4"), allowed), **SMALL).learn(128)
    assert model.rollout_buffer.rewards.min() > -10  # no forbidden move
    show("masks", weights(model.policy))
