"""Training loops in CleanRL's style: `trainer.py LIBRARY ALGORITHM ENV_ID STEPS`.

The policy is linear and learns from what it sees, so any difference shows in the later returns.
"""

import importlib
import sys

import numpy as np

np.bool8 = np.bool_  # Gym uses this, which NumPy 2 removed
library, algorithm, env_id, steps = sys.argv[1:]
gym = importlib.import_module(library)
luck = np.random.default_rng(0)


def atari_chain(env):
    from stable_baselines3.common import atari_wrappers as sb3

    env = sb3.EpisodicLifeEnv(sb3.MaxAndSkipEnv(sb3.NoopResetEnv(env, noop_max=30), skip=4))
    if "FIRE" in env.unwrapped.get_action_meanings():
        env = sb3.FireResetEnv(env)
    env = gym.wrappers.ResizeObservation(sb3.ClipRewardEnv(env), (84, 84))
    return gym.wrappers.FrameStack(gym.wrappers.GrayScaleObservation(env), 4)


def normalising_chain(env):
    for wrapper in (
        gym.wrappers.FlattenObservation,
        gym.wrappers.ClipAction,
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.TransformObservation(env, lambda seen: seen.clip(-10, 10)),
        lambda env: gym.wrappers.NormalizeReward(env, gamma=0.99),
        lambda env: gym.wrappers.TransformReward(env, lambda earned: np.clip(earned, -10, 10)),
    ):
        env = wrapper(env)
    return env


def make_env(seed):
    def thunk():
        env = gym.wrappers.RecordEpisodeStatistics(gym.make(env_id))
        if "NoFrameskip" in env_id:
            env = atari_chain(env)
        elif "Deterministic" in env_id:
            env = gym.wrappers.AtariPreprocessing(env, frame_skip=1)
        elif algorithm == "on-policy" and isinstance(env.action_space, gym.spaces.Box):
            env = normalising_chain(env)
        env.action_space.seed(seed)
        return env

    return thunk


batch = gym.vector.AsyncVectorEnv if algorithm == "async" else gym.vector.SyncVectorEnv
envs = batch([make_env(seed) for seed in range(1 if algorithm == "replay" else 3)])
is_discrete = isinstance(envs.single_action_space, gym.spaces.Discrete)
outputs = envs.single_action_space.n if is_discrete else envs.single_action_space.shape[0]
weights = np.zeros((np.prod(envs.single_observation_space.shape), outputs))
if algorithm == "replay":
    from stable_baselines3.common.buffers import ReplayBuffer

    np.random.seed(0)
    if not is_discrete:
        envs.single_observation_space.dtype = np.float32
    spaces = envs.single_observation_space, envs.single_action_space
    replay = ReplayBuffer(200, *spaces, "cpu", handle_timeout_termination=False)


def features(batch):
    flat = np.asarray(batch, float).reshape(len(batch), -1)
    return flat / (1 + np.abs(flat).max(axis=1, keepdims=True))


obs, _ = envs.reset(seed=1)
for step in range(int(steps)):
    noise = luck.normal(size=(envs.num_envs, outputs))
    scores = np.tanh(np.einsum("ij,jk", features(obs), weights)) + noise
    actions = scores.argmax(axis=1) if is_discrete else scores.astype(np.float32)
    if step < 50:
        actions = np.array([envs.single_action_space.sample() for _ in range(envs.num_envs)])
    next_obs, rewards, terminations, truncations, infos = envs.step(actions)

    if "final_info" in infos:
        for info in infos["final_info"]:
            if info and "episode" in info:
                print(f"step={step}, return={info['episode']['r']}, length={info['episode']['l']}")
    after = next_obs.copy()
    for index in np.flatnonzero(terminations | truncations):
        after[index] = infos["final_observation"][index]

    if algorithm == "replay":
        replay.add(obs, after, actions, rewards, terminations, infos)
        sample = replay.sample(1)
        after, rewards = sample.next_observations.numpy(), sample.rewards.numpy()[:, 0]
    weights += 0.01 * np.einsum("ij,ik", features(after), noise * (rewards[:, None] - 0.1))
    obs = next_obs

envs.close()
print(f"observations={obs.dtype}, weights={np.abs(weights).sum():.9e}")
