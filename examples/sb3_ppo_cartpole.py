"""Balance CartPole with Stable-Baselines3's PPO on a compiled batch, and plot the returns.

pip install ".[compiled]" ./plugins/classic_control "./plugins/gymnasium[sb3]" matplotlib
python examples/sb3_ppo_cartpole.py curve.png
"""

import argparse

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor
from tqdm import tqdm

import gymcore as gym
from gymcore_gymnasium import to_sb3

ENV_ID, NUM_ENVS, HORIZON = "CartPole-v1", 64, 32
SMOOTHING = 50  # episodes in the moving average
TRIALS = 100  # episodes in the final evaluation


class Progress(BaseCallback):
    """Moves a progress bar, and notes when each episode ended and what it earned."""

    def __init__(self, bar):
        super().__init__()
        self.bar, self.times, self.returns = bar, [], []

    def _on_step(self):
        for index in np.flatnonzero(self.locals["dones"]):
            self.times.append(self.num_timesteps)
            self.returns.append(self.locals["infos"][index]["episode"]["r"])
        return True

    def _on_rollout_end(self):
        if self.returns:
            self.bar.set_postfix_str(f"return {np.mean(self.returns[-SMOOTHING:]):.0f}", False)
        self.bar.update(self.num_timesteps - self.bar.n)


def train(steps, seed):
    """Return the trained model, and the record of its episodes."""
    envs = VecMonitor(to_sb3(gym.make_vec(ENV_ID, NUM_ENVS)))
    model = PPO(
        "MlpPolicy",
        envs,
        learning_rate=lambda remaining: 3e-3 * remaining,
        n_steps=HORIZON,
        batch_size=512,
        n_epochs=6,
        gamma=0.98,
        gae_lambda=0.9,
        seed=seed,
        device="cpu",
    )
    steps += -steps % (NUM_ENVS * HORIZON)  # PPO collects whole rollouts
    with tqdm(total=steps, unit="step", unit_scale=True) as bar:
        record = Progress(bar)
        model.learn(steps, callback=record)
    envs.close()
    return model, record


def evaluate(model, seed):
    """Return the greedy policy's mean return, from one episode in each env of a new batch."""
    envs = VecMonitor(to_sb3(gym.make_vec(ENV_ID, TRIALS)))
    envs.seed(seed)
    mean, _ = evaluate_policy(model, envs, n_eval_episodes=TRIALS)
    envs.close()
    return mean


def main():
    """Train, evaluate and plot."""
    import _learning_curve as curve  # here, so that the code above can be copied without it

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "output", nargs="?", type=curve.picture_file, default="sb3_ppo_cartpole.png"
    )
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=curve.new_file, help="where to save the model, as a .zip")
    args = parser.parse_args()
    if args.steps < 1 or args.seed < 0:
        parser.error("--steps must be at least 1, and --seed at least 0")

    torch.set_num_threads(1)  # the networks are too small to gain from more
    model, record = train(args.steps, args.seed)
    if args.save:
        model.save(args.save)
    final = evaluate(model, args.seed + NUM_ENVS)
    print(f"Mean return of the greedy policy over {TRIALS} episodes: {final:.1f}")
    axes = curve.plot(record.times, record.returns, final, SMOOTHING)
    axes.set(title=f"Stable-Baselines3's PPO on {ENV_ID}", xlabel="Steps", ylabel="Return")
    curve.save(axes, args.output)


if __name__ == "__main__":
    main()
