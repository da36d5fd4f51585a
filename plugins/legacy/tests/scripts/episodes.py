"""Prints the spec and the episodes of each id that is named, as JSON."""

import hashlib
import json
import sys
import warnings

import gymnasium as gym
import numpy as np

np.float_ = np.float64  # Acrobot uses this, which NumPy 2 removed
warnings.simplefilter("ignore")


def digest(value):
    if isinstance(value, dict):
        return {key: digest(part) for key, part in sorted(value.items())}
    array = np.asarray(value)
    if array.shape == (96, 96, 3):  # CarRacing is drawn by another renderer
        return array.shape
    if array.size > 500:
        return hashlib.sha1(array.tobytes()).hexdigest()
    return array.astype(float).tolist()


def episodes(env_id):
    env = gym.make(env_id)
    yield env.spec.max_episode_steps, env.spec.reward_threshold
    yield str(env.action_space), env.observation_space.shape, str(env.observation_space.dtype)
    env.action_space.seed(1)
    yield list(map(digest, env.reset(seed=2)))
    for _ in range(60 if "Car" in env_id else 250):
        result = env.step(env.action_space.sample())
        yield list(map(digest, result))
        if result[2] or result[3]:
            if "Walker" in env_id and "2d" not in env_id:
                return  # a used BipedalWalker plays other episodes, as docs/box2d.md says
            yield list(map(digest, env.reset()))
    if env_id == "CarRacing-v2":
        env.unwrapped.new_lap = True
        yield list(map(digest, env.step(env.action_space.sample())))


json.dump({env_id: list(episodes(env_id)) for env_id in sys.argv[1:]}, sys.stdout)
