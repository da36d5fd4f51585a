"""Branching an env against Gymnasium's deepcopy, and how snapshots of large batches grow."""

import copy
import tempfile
import time
from pathlib import Path

import gymnasium
import harness

import gymcore


def branching(count=1000):
    """Return the rates of a snapshot with a restore, and of Gymnasium's deepcopy."""
    ours, theirs = gymcore.make("CartPole-v1"), gymnasium.make("CartPole-v1")
    for env in (ours, theirs):
        env.action_space.seed(0)
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.action_space.sample())
    return harness.best_rates(
        lambda: len([gymcore.restore(ours, gymcore.snapshot(ours)) for _ in range(count)]),
        lambda: len([copy.deepcopy(theirs) and None for _ in range(count)]),
    )


def growth(num_envs, path):
    """Print the best of five times for each operation, and the file's size."""
    envs = gymcore.make_vec("CartPole-v1", num_envs)
    envs.reset(seed=0)
    saved, times = gymcore.snapshot(envs), []
    for work in (
        lambda: gymcore.snapshot(envs),
        lambda: gymcore.restore(envs, saved),
        lambda: saved.save(path),
        lambda: gymcore.Snapshot.load(path),
    ):
        times.append(min(seconds(work) for _ in range(5)))
    cells = " | ".join(f"{each * 1000:.1f} ms" for each in times)
    print(f"| {num_envs:,} | {cells} | {path.stat().st_size / 1e6:.1f} MB |")


def seconds(work):
    """Time one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    """Print both tables."""
    harness.heading("gymnasium")
    harness.row("Snapshot and restore CartPole-v1", "Gymnasium's deepcopy", branching())
    print("\n| Compiled CartPoles | Snapshot | Restore | Save | Load | File |\n" + "|--:" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for num_envs in (10**5, 3 * 10**5, 10**6):
            growth(num_envs, Path(folder, "batch.snapshot"))


if __name__ == "__main__":
    main()
