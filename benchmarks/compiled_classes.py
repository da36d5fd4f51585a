"""Ordinary classes, compiled, against the sync backend: stepping, masks, and starting."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import harness

import gymcore

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
NAMES = "grid", "breakout", "stock", "game2048", "knapsack", "quadrotor", "snake", "trading"
START = """
import gymcore, time, warnings
warnings.simplefilter("ignore")
spec = gymcore.EnvSpec("Class-v0", "tests.classes.envs.{}:Env")
gymcore.make_vec(spec, 1024, "compiled").reset(seed=0)
print(time.time())
"""


def batches(name, num_envs):
    """Return the compiled batch, on one thread, and the sync one."""
    spec = gymcore.EnvSpec("Class-v0", f"tests.classes.envs.{name}:Env", max_episode_steps=200)
    with warnings.catch_warnings(action="ignore"):
        compiled = gymcore.make_vec(spec, num_envs, "compiled", {"num_threads": 1})
    return compiled, gymcore.make_vec(spec, num_envs, "sync", disable_env_checker=True)


def seconds_to_start(name, cache):
    """Return how long a new process takes to its first reset of 1,024 envs."""
    command = [sys.executable, "-c", START.format(name)]
    variables = os.environ | {"GYMCORE_CACHE_DIR": cache}
    start = time.time()
    return float(subprocess.check_output(command, cwd=ROOT, env=variables)) - start


def main(num_envs=1024, steps=20):
    """Print the tables."""
    harness.heading()
    for name in NAMES:
        ours, theirs = batches(name, num_envs)
        actions = harness.draw_actions(ours.action_space, 10 * steps)
        work = (
            harness.stepping_batch(ours, actions),
            harness.stepping_batch(theirs, actions[:steps]),
        )
        harness.row(f"{name}, {num_envs:,} envs", "Sync", harness.best_rates(*work, rounds=3))
    both = batches("connect_four", num_envs)
    for envs in both:
        envs.reset(seed=0)
    masks = [lambda envs=envs: len(envs.call("action_masks")) for envs in both]
    harness.row("connect_four's `action_masks`", "Sync", harness.best_rates(*masks))
    print("\n| A new process, to the reset of 1,024 envs | First | From the cache |\n|---|--:|--:|")
    for name in NAMES:
        with tempfile.TemporaryDirectory() as cache:
            first, *cached = (seconds_to_start(name, cache) for _ in range(4))
        print(f"| {name} | {first:.2f} s | {min(cached):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
