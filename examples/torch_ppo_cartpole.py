"""Balance CartPole with PPO in plain PyTorch on the vector API, and plot the returns.

pip install ".[compiled]" ./plugins/classic_control torch matplotlib
python examples/torch_ppo_cartpole.py curve.png

A batch resets an env in the step after its episode ends. So the observation that follows a real
step is always its true successor, even at a time limit, and the step that only resets must be
left out of the training data.
"""

import argparse
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical
from tqdm import tqdm

import gymcore as gym

ENV_ID, NUM_ENVS, HORIZON = "CartPole-v1", 64, 32
LEARNING_RATE, EPOCHS, MINIBATCHES = 3e-3, 6, 4
DISCOUNT, TRACE_DECAY, CLIP = 0.98, 0.9, 0.2
SMOOTHING = 50  # episodes in the moving average
TRIALS = 100  # episodes in the final evaluation


class Rollout(NamedTuple):
    """Tensors of shape (steps, envs, ...). `observations` has one more step than the others."""

    observations: torch.Tensor
    actions: torch.Tensor
    rewards: torch.Tensor
    terminated: torch.Tensor
    truncated: torch.Tensor
    is_real: torch.Tensor  # False where the step only reset the env


class Collector:
    """Runs a batch, carrying its episodes on from one rollout to the next."""

    def __init__(self, envs, seed):
        self.envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
        self.observations, _ = self.envs.reset(seed=seed)
        self.ended = np.zeros(envs.num_envs, bool)
        self.steps, self.times, self.returns = 0, [], []

    @torch.no_grad()
    def collect(self, actor, horizon):
        """Act for `horizon` steps."""
        seen, rows = [self.observations], []
        for _ in range(horizon):
            actions = Categorical(logits=actor(torch.from_numpy(seen[-1]))).sample().numpy()
            self.observations, rewards, terminated, truncated, infos = self.envs.step(actions)
            seen.append(self.observations)
            rows.append((actions, rewards.astype(np.float32), terminated, truncated, ~self.ended))
            self.ended = terminated | truncated
            self.steps += self.envs.num_envs
            if "episode" in infos:
                self.returns.extend(infos["episode"]["r"][self.ended])
                self.times.extend([self.steps] * self.ended.sum())
        columns = (seen, *zip(*rows, strict=True))
        return Rollout(*(torch.from_numpy(np.stack(column)) for column in columns))


def estimate_advantages(rollout, values):
    """Return generalised advantage estimates, given the value of each observation."""
    # Only termination makes the future worthless. Either ending cuts the trace.
    errors = rollout.rewards + DISCOUNT * values[1:] * ~rollout.terminated - values[:-1]
    goes_on = ~(rollout.terminated | rollout.truncated)
    advantages = errors.clone()
    for step in reversed(range(len(errors) - 1)):
        advantages[step] += DISCOUNT * TRACE_DECAY * goes_on[step] * advantages[step + 1]
    return advantages


def improve(actor, critic, optimiser, rollout):
    """Take PPO's gradient steps on the real steps of one rollout."""
    real = rollout.is_real
    observations, actions = rollout.observations[:-1][real], rollout.actions[real]
    with torch.no_grad():
        values = critic(rollout.observations).squeeze(-1)
        advantages = estimate_advantages(rollout, values)[real]
        targets = advantages + values[:-1][real]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        before = Categorical(logits=actor(observations)).log_prob(actions)
    for _ in range(EPOCHS):
        for part in torch.randperm(len(actions)).chunk(MINIBATCHES):
            now = Categorical(logits=actor(observations[part])).log_prob(actions[part])
            ratios = (now - before[part]).exp()
            clipped = ratios.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratios * advantages[part], clipped * advantages[part]).mean()
            error = (critic(observations[part]).squeeze(-1) - targets[part]).square().mean()
            optimiser.zero_grad()
            (error - gain).backward()
            for network in (actor, critic):
                nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()


def perceptron(inputs, outputs, width=64):
    """Return a network with two hidden layers."""
    hidden = (nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh())
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def train(steps, seed):
    """Return the trained actor, and the collector with its record of episodes."""
    torch.manual_seed(seed)
    with gym.make_vec(ENV_ID, NUM_ENVS) as envs:
        (inputs,), choices = envs.single_observation_space.shape, int(envs.single_action_space.n)
        actor, critic = perceptron(inputs, choices), perceptron(inputs, 1)
        optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], LEARNING_RATE)
        collector, size = Collector(envs, seed), NUM_ENVS * HORIZON
        rounds = -(-steps // size)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, rounds)
        with tqdm(total=rounds * size, unit="step", unit_scale=True) as bar:
            for _ in range(rounds):
                improve(actor, critic, optimiser, collector.collect(actor, HORIZON))
                schedule.step()
                bar.set_postfix_str(f"return {np.mean(collector.returns[-SMOOTHING:]):.0f}", False)
                bar.update(size)
    return actor, collector


@torch.no_grad()
def evaluate(actor, seed):
    """Return the greedy policy's mean return, from one episode in each env of a new batch."""
    returns, playing = np.zeros(TRIALS), np.ones(TRIALS, bool)
    with gym.make_vec(ENV_ID, TRIALS) as envs:
        observations, _ = envs.reset(seed=seed)
        while playing.any():
            actions = actor(torch.from_numpy(observations)).argmax(-1).numpy()
            observations, rewards, terminated, truncated, _ = envs.step(actions)
            returns += rewards * playing
            playing &= ~(terminated | truncated)
    return returns.mean()


def main():
    """Train, evaluate and plot."""
    import _learning_curve as curve  # here, so that the code above can be copied without it

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "output", nargs="?", type=curve.picture_file, default="torch_ppo_cartpole.png"
    )
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.steps < 1 or args.seed < 0:
        parser.error("--steps must be at least 1, and --seed at least 0")
    torch.set_num_threads(1)  # the networks are too small to gain from more
    actor, collector = train(args.steps, args.seed)
    final = evaluate(actor, args.seed + NUM_ENVS)
    print(f"Mean return of the greedy policy over {TRIALS} episodes: {final:.1f}")
    axes = curve.plot(collector.times, collector.returns, final, SMOOTHING)
    axes.set(title=f"PPO in PyTorch on {ENV_ID}", xlabel="Steps", ylabel="Return")
    curve.save(axes, args.output)


if __name__ == "__main__":
    main()
