"""`to_sb3` against Stable-Baselines3's DummyVecEnv: stepping alone, and PPO's whole training."""

import gymnasium
import harness
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

import gymcore
from gymcore_gymnasium import to_sb3

ENV_ID = "CartPole-v1"


def ours(num_envs):
    """Build the batch as the docs do."""
    return to_sb3(gymcore.make_vec(ENV_ID, num_envs))


def theirs(num_envs):
    """Build Gymnasium's envs in Stable-Baselines3's own loop."""
    return DummyVecEnv([lambda: gymnasium.make(ENV_ID)] * num_envs)


def stepping(envs, batches):
    """Return a workload of one `step` call for each batch of actions."""
    envs.seed(0)
    envs.reset()

    def work():
        for actions in batches:
            envs.step(actions)
        return batches.size

    return work


def training(build, num_envs, steps):
    """Return a workload that builds the envs and trains, with the example's settings.

    Both kinds of batch give the same episodes, so both runs learn exactly the same.
    """

    def work():
        envs = VecMonitor(build(num_envs))
        settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 6, "learning_rate": 3e-3}
        model = PPO("MlpPolicy", envs, gamma=0.98, gae_lambda=0.9, seed=0, **settings)
        return model.learn(steps).num_timesteps

    return work


def main(num_envs=64, batch_steps=500, training_steps=51_200, training_rounds=3):
    """Print the table. Random actions end an episode in almost every step of the batch."""
    torch.set_num_threads(1)
    harness.heading("gymnasium", "stable-baselines3", "torch")
    batches = np.random.default_rng(0).integers(2, size=(batch_steps, num_envs))
    rates = harness.best_rates(*(stepping(build(num_envs), batches) for build in (ours, theirs)))
    harness.row(f"`to_sb3`, {num_envs} CartPoles", "DummyVecEnv", rates)
    runs = (training(build, num_envs, training_steps) for build in (ours, theirs))
    rates = harness.best_rates(*runs, rounds=training_rounds)
    harness.row(f"PPO's whole training, {num_envs} CartPoles", "DummyVecEnv", rates)
    seconds = [training_steps / rate for rate in rates]
    print(f"\nPPO took {seconds[0]:.1f} s and {seconds[1]:.1f} s for {training_steps:,} steps.")


if __name__ == "__main__":
    main()
