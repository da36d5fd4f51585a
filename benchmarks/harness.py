"""Timing gymcore and a peer side by side, and printing the ratio."""

import os
import platform
import time
import warnings
from importlib.metadata import version

import numpy as np

ROUNDS = 9
# A shared host slows a core for seconds at a time, so the rounds go on for at least this long.
SECONDS = 8


def best_rates(*workloads, rounds=ROUNDS):
    """Return each workload's best rate. A workload does its work and returns how much that was.

    They take turns, so that a slow spell of the machine falls on all of them alike. A single round
    is a trial run, and is not prolonged.
    """
    rates = [0.0] * len(workloads)
    deadline = time.perf_counter() + SECONDS * (rounds > 1)
    while rounds > 0 or time.perf_counter() < deadline:
        rounds -= 1
        for place, work in enumerate(workloads):
            start = time.perf_counter()
            done = work()
            rates[place] = max(rates[place], done / (time.perf_counter() - start))
    return rates


def draw_actions(space, count):
    """Draw `count` actions, or batches of them, ahead of the timing."""
    space.seed(0)
    return [space.sample() for _ in range(count)]


def stepping_batch(envs, batches, seeded=True):
    """Return a workload of one `step` call for each batch of actions."""
    envs.reset(seed=0) if seeded else envs.reset()

    def work():
        for actions in batches:
            envs.step(actions)
        return len(batches) * len(batches[0])

    return work


def stepping_single(env, actions):
    """Return a workload of the usual loop: step, and reset when an episode ends."""
    env.reset(seed=0)

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def against_gymnasium(env_id, steps):
    """Return the rates of `make(env_id)` here and in Gymnasium."""
    import gymnasium

    import gymcore

    ours, theirs = gymcore.make(env_id), gymnasium.make(env_id)
    actions = draw_actions(ours.action_space, steps)
    return best_rates(stepping_single(ours, actions), stepping_single(theirs, actions))


def against_envpool(env_id, num_envs, steps, envpool_id=None):
    """Return the rates of `make_vec` and of envpool, on the better of one and two threads."""
    import envpool

    import gymcore

    ours = gymcore.make_vec(env_id, num_envs)
    batches = draw_actions(ours.action_space, steps)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pools = [
            envpool.make_gymnasium(envpool_id or env_id, num_envs=num_envs, num_threads=threads)
            for threads in (1, 2)
        ]
        peers = [stepping_batch(pool, batches, seeded=False) for pool in pools]
    rate, *peer_rates = best_rates(stepping_batch(ours, batches), *peers, rounds=5)
    return rate, max(peer_rates)


def own_env(library, work=0, shape=(4,), dtype=np.float32):
    """Return a user's env for either library. A step does `work` rounds of plain arithmetic."""

    class Own(library.Env):
        def __init__(self):
            self.observation_space = library.spaces.Box(0, 1, shape, dtype)
            self.action_space = library.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.time = 0
            return np.zeros(shape, dtype), {}

        def step(self, action):
            self.time += 1
            for count in range(work):
                self.scratch = count * count
            return np.zeros(shape, dtype), 1.0, self.time >= 200, False, {}

    return Own


def heading(*packages):
    """Print what is being measured on, and the head of a Markdown table."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "llvmlite", *packages))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(f"{versions}\n")
    print("| Work | Peer | gymcore | Peer's | Ratio |\n|---|---|--:|--:|--:|")


def row(work, peer, rates):
    """Print one row of the table. Rates are a second."""
    ratio = rates[0] / rates[1]
    ours, theirs = map(_short, rates)
    print(
        f"| {work} | {peer} | {ours} | {theirs} | {ratio:.{1 + (ratio < 3)}f}x |",
        flush=True,
    )


def _short(rate):
    scale = int(np.clip(np.log10(rate) // 3, 0, 2))
    return f"{rate / 1000**scale:.3g}{['', 'k', 'M'][scale]}"
