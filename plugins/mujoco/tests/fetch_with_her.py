"""A program that knows only Gymnasium. It prints digests of a short training run, and a frame."""

import hashlib
import sys

import gymnasium as gym
import gymnasium_robotics
import mujoco
import numpy as np
from stable_baselines3 import SAC, HerReplayBuffer


def digest(arrays):
    return hashlib.sha256(np.concatenate(arrays, axis=None).tobytes()).hexdigest()[:16]


gym.register_envs(gymnasium_robotics)
env = gym.make("FetchPush-v4", render_mode="rgb_array", width=64, height=48)
options = {"buffer_size": 200, "learning_starts": 100, "policy_kwargs": {"net_arch": [16]}}
model = SAC("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, seed=0, **options)
model.learn(110)
weights = [each.detach().numpy() for each in model.policy.parameters()]
seen = list(model.replay_buffer.observations.values())
print(
    "result",
    "gymcore" in sys.modules,
    mujoco.__version__,
    *map(digest, (weights, seen, [env.render()])),
)
env.close()
