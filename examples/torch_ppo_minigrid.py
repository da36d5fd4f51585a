"""Solve MiniGrid's DoorKey-5x5 with PPO in plain PyTorch, and plot the returns.

pip install . ./plugins/minigrid torch matplotlib
python examples/torch_ppo_minigrid.py curve.png

With --package it trains on the real Minigrid in Gymnasium's sync batch. The episodes are the same,
and so is the curve. Only the time differs.
"""

import argparse
import time

import _learning_curve as curve
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from tqdm import tqdm

TASK, NUM_ENVS, HORIZON = "DoorKey-5x5-v0", 64, 64
LEARNING_RATE, EPOCHS, MINIBATCHES = 2e-3, 4, 4
DISCOUNT, TRACE_DECAY, CLIP, ENTROPY_BONUS = 0.97, 0.9, 0.2, 0.01
SMOOTHING = 50  # episodes in the moving average
TRIALS = 256  # episodes in the final evaluation


def make_envs(count, use_package):
    """Return gymcore's compiled batch, or the package's sync one."""
    if use_package:
        import gymnasium

        return gymnasium.make_vec(f"minigrid:MiniGrid-{TASK}", count, "sync")
    import gymcore

    return gymcore.make_vec(f"MiniGrid/{TASK}", count)


class Agent(nn.Module):
    """A policy and a value function over the image, which share two hidden layers."""

    def __init__(self, envs, width=64):
        super().__init__()
        inputs = np.prod(envs.single_observation_space["image"].shape)
        outputs = int(envs.single_action_space.n) + 1
        hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(width, outputs))

    def forward(self, images):
        """Return the distribution of actions, and the value."""
        outputs = self.layers(images.flatten(-3) / 4)
        return Categorical(logits=outputs[..., 1:], validate_args=False), outputs[..., 0]


@torch.no_grad()
def rollouts(envs, agent, seed):
    """Yield tensors of shape (steps, envs, ...). The images have one more step than the others."""
    image, ended = envs.reset(seed=seed)[0]["image"], np.zeros(NUM_ENVS, bool)
    while True:
        images, rows = [image], []
        for _ in range(HORIZON):
            actions = agent(torch.from_numpy(image))[0].sample().numpy()
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            images.append(image := observations["image"])
            # The step after an episode's end only resets the env, and is no training data.
            is_real, ended = ~ended, terminated | truncated
            rows.append((actions, rewards.astype(np.float32), terminated, ended, is_real))
        yield [torch.from_numpy(np.stack(column)) for column in (images, *zip(*rows, strict=True))]


def improve(agent, optimiser, images, actions, rewards, terminated, ended, is_real):
    """Take PPO's gradient steps on one rollout."""
    with torch.no_grad():
        values = agent(images)[1]
        advantages = rewards + DISCOUNT * values[1:] * ~terminated - values[:-1]
        for step in reversed(range(HORIZON - 1)):
            advantages[step] += DISCOUNT * TRACE_DECAY * ~ended[step] * advantages[step + 1]
        images, actions, advantages = images[:-1][is_real], actions[is_real], advantages[is_real]
        targets, before = advantages + values[:-1][is_real], agent(images)[0].log_prob(actions)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for part in torch.randperm(len(actions)).chunk(MINIBATCHES):
            policy, values = agent(images[part])
            ratios = (policy.log_prob(actions[part]) - before[part]).exp()
            clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratios * advantages[part], clipped * advantages[part])
            loss = (values - targets[part]).square() - gain - ENTROPY_BONUS * policy.entropy()
            optimiser.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimiser.step()


def train(envs, steps, seed):
    """Return the agent, the step at which each episode ended, and its return."""
    torch.manual_seed(seed)
    agent, times, returns = Agent(envs), [], []
    optimiser = torch.optim.Adam(agent.parameters(), LEARNING_RATE)
    experience = rollouts(envs, agent, seed)
    for done in tqdm(range(0, steps, NUM_ENVS * HORIZON), unit="rollout"):
        _, _, rewards, _, ended, _ = rollout = next(experience)
        improve(agent, optimiser, *rollout)
        times += (done + NUM_ENVS * (ended.nonzero()[:, 0] + 1)).tolist()
        returns += rewards[ended].tolist()  # only the last step earns anything
    return agent, times, returns


@torch.no_grad()
def evaluate(envs, agent, seed):
    """Return the policy's return in one episode of each env."""
    playing, returns = np.ones(envs.num_envs, bool), np.zeros(envs.num_envs)
    observations, _ = envs.reset(seed=seed)
    while playing.any():
        actions = agent(torch.from_numpy(observations["image"]))[0].sample().numpy()
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    return returns


def main():
    """Train, evaluate and plot."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "output", nargs="?", type=curve.picture_file, default="torch_ppo_minigrid.png"
    )
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--package", action="store_true", help="train on the real Minigrid")
    args = parser.parse_args()
    if args.steps < 250 * NUM_ENVS or args.seed < 0:  # so that each env ends an episode
        parser.error(f"--steps must be at least {250 * NUM_ENVS}, and --seed at least 0")
    torch.set_num_threads(1)  # the network is too small to gain from more
    start = time.perf_counter()
    envs = make_envs(NUM_ENVS, args.package)
    agent, times, returns = train(envs, args.steps, args.seed)
    envs.close()
    print(f"Making the envs and training took {time.perf_counter() - start:.1f} s")
    envs = make_envs(TRIALS, args.package)
    final = evaluate(envs, agent, args.seed + NUM_ENVS)
    envs.close()
    print(f"Rate of success over {TRIALS} new episodes: {np.mean(final > 0):.3f}")
    axes = curve.plot(times, returns, final.mean(), SMOOTHING)
    axes.set(title=f"PPO in PyTorch on {TASK}", xlabel="Steps", ylabel="Return")
    curve.save(axes, args.output)


if __name__ == "__main__":
    main()
