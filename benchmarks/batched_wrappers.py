"""`wrappers=` on the arrays of a native batch, against Gymnasium's sync batch with its own.

It times stepping alone, and then PPO's whole training, where the network takes most of the time.
"""

import functools

import gymnasium
import harness
import mujoco
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import gymcore
from gymcore_gymnasium import to_sb3

STATISTICS = ("RecordEpisodeStatistics",)
CONTROL = (
    "FlattenObservation",
    "RecordEpisodeStatistics",
    "ClipAction",
    "NormalizeObservation",
    "NormalizeReward",
)
#: The id, the number of envs, the wrappers and their label, and the steps in a round.
STEPPING = (
    ("HalfCheetah-v5", 16, CONTROL, "five wrappers", 200),
    ("CartPole-v1", 256, STATISTICS, "episode statistics", 100),
)
#: The same for training. Stable-Baselines3 clips actions itself, and refuses an unbounded space.
TRAINING = (
    ("CartPole-v1", 8, STATISTICS, "episode statistics", 256),
    ("HalfCheetah-v5", 16, CONTROL[:2] + CONTROL[3:], "four wrappers", 128),
)


def batch(library, env_id, num_envs, names, **options):
    """Build the library's batch under its own wrappers."""
    wrappers = [getattr(library.wrappers, name) for name in names]
    mode = "vector_entry_point" if library is gymcore else "sync"
    return library.make_vec(env_id, num_envs, mode, options, wrappers)


def for_sb3(library, env_id, num_envs, names):
    """Build the envs as a user of the library would for Stable-Baselines3."""
    if library is gymcore:
        return to_sb3(batch(gymcore, env_id, num_envs, names, autoreset_mode="SameStep"))

    def make_env():
        env = gymnasium.make(env_id)
        for name in names:
            env = getattr(gymnasium.wrappers, name)(env)
        return env

    return DummyVecEnv([make_env] * num_envs)


def training(build, rollout):
    """Return a workload that builds the envs, and trains on one rollout with PPO's defaults."""

    def work():
        envs = build()
        model = PPO("MlpPolicy", envs, n_steps=rollout, seed=0).learn(rollout * envs.num_envs)
        envs.close()
        return model.num_timesteps

    return work


def main(scale=1.0, rounds=3):
    """Print the table. `scale` shortens every workload."""
    mujoco.set_mju_user_warning(lambda text: None)  # Gymnasium's HalfCheetah warns for each env
    torch.set_num_threads(1)
    harness.heading("gymnasium", "mujoco", "stable-baselines3", "torch")
    libraries = gymcore, gymnasium
    for env_id, num_envs, names, label, steps in STEPPING:
        both = [batch(library, env_id, num_envs, names) for library in libraries]
        actions = harness.draw_actions(both[0].action_space, int(steps * scale))
        workloads = (harness.stepping_batch(envs, actions) for envs in both)
        rates = harness.best_rates(*workloads, rounds=rounds)
        harness.row(f"{env_id}, {num_envs} envs, {label}", "Gymnasium sync", rates)
    for env_id, num_envs, names, label, steps in TRAINING:
        builds = (functools.partial(for_sb3, each, env_id, num_envs, names) for each in libraries)
        workloads = (training(build, int(steps * scale)) for build in builds)
        rates = harness.best_rates(*workloads, rounds=rounds)
        work = f"PPO's whole training, {env_id}, {num_envs} envs, {label}"
        harness.row(work, "Gymnasium in DummyVecEnv", rates)


if __name__ == "__main__":
    main()
