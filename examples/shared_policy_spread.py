"""Train simple_spread's three agents with one policy, and plot the returns.

pip install ".[compiled]" ./plugins/multiagent "./plugins/gymnasium[sb3]" matplotlib
python examples/shared_policy_spread.py curve.png

`FlattenAgents` makes each agent a row of the batch, so an ordinary trainer learns one policy from
all of them.
"""

import argparse

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

import gymcore as gym
from gymcore_gymnasium import to_sb3
from gymcore_multiagent import FlattenAgents

ENV_ID, NUM_ENVS, EPISODE = "MPE/simple_spread-v4", 128, 25
SMOOTHING = 500  # episodes in the moving average
TRIALS = 1000  # episodes in an evaluation


class Returns(BaseCallback):
    """Keeps the return of each env's episodes, as the mean over its agents."""

    def __init__(self, bar):
        super().__init__()
        self.bar, self.earned, self.times, self.returns = bar, 0, [], []

    def _on_step(self):
        self.earned += self.locals["rewards"].reshape(NUM_ENVS, -1).mean(axis=1)
        if self.locals["dones"].all():  # the episodes have one length, so they end together
            self.times += [self.num_timesteps] * NUM_ENVS
            self.returns += self.earned.tolist()
            self.earned = 0
            self.bar.set_postfix_str(f"return {np.mean(self.returns[-SMOOTHING:]):.1f}", False)
        self.bar.update(self.training_env.num_envs)
        return True


def train(steps, seed):
    """Return the trained model, and the record of its episodes."""
    with FlattenAgents(gym.make_vec(ENV_ID, NUM_ENVS)) as agents:
        model = PPO(
            "MlpPolicy",
            to_sb3(agents),
            learning_rate=lambda remaining: 4e-3 * remaining,
            n_steps=EPISODE,
            batch_size=1200,
            n_epochs=4,
            gamma=0.9,
            gae_lambda=0.8,
            policy_kwargs={"activation_fn": torch.nn.ReLU},
            seed=seed,
            device="cpu",
        )
        with tqdm(total=steps, unit="step", unit_scale=True) as bar:
            model.learn(steps, record := Returns(bar))
    return model, record


def evaluate(policy, seed):
    """Return an agent's mean return, from one episode in each env of a new batch."""
    with FlattenAgents(gym.make_vec(ENV_ID, TRIALS)) as agents:
        observations, total = agents.reset(seed=seed)[0], 0.0
        for _ in range(EPISODE):
            observations, rewards, *_ = agents.step(policy(observations))
            total += rewards.mean()
    return total


def main():
    """Train, evaluate and plot."""
    import _learning_curve as curve  # here, so that the code above can be copied without it

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "output", nargs="?", type=curve.picture_file, default="shared_policy_spread.png"
    )
    parser.add_argument("--steps", type=int, default=1_200_000, help="of all agents together")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.steps < 1 or args.seed < 0:
        parser.error("--steps must be at least 1, and --seed at least 0")
    torch.set_num_threads(1)  # the networks are too small to gain from more
    model, record = train(args.steps, args.seed)
    generator, seed = np.random.default_rng(args.seed), args.seed + NUM_ENVS
    random = evaluate(lambda seen: generator.integers(5, size=len(seen)), seed)
    final = evaluate(lambda seen: model.predict(seen, deterministic=True)[0], seed)
    print(f"Mean return over {TRIALS:,} episodes: random {random:.1f}, trained {final:.1f}")
    axes = curve.plot(record.times, record.returns, final, SMOOTHING)
    axes.axhline(random, color="dimgray", linestyle=":", label=f"random play: {random:.1f}")
    axes.legend(loc="lower right", markerscale=4)
    axes.set(title=f"One PPO policy for all agents of {ENV_ID}", ylim=(-45, 0))
    axes.set(xlabel="Steps of all agents", ylabel="An agent's return")
    curve.save(axes, args.output)


if __name__ == "__main__":
    main()
