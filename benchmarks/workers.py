"""AsyncVectorEnv against Gymnasium's async and sync batches, on the same user-defined env."""

import os
import subprocess
import sys
import timeit
from pathlib import Path

import gymnasium
import harness
import numpy as np

import gymcore

IMAGE = {"shape": (84, 84, 4), "dtype": np.uint8}


def compare(title, peer, num_envs, steps, num_workers="auto", **env):
    """Print one row: our workers against one of Gymnasium's batches."""
    ours = gymcore.vector.AsyncVectorEnv(
        [harness.own_env(gymcore, **env)] * num_envs, num_workers=num_workers
    )
    kind = gymnasium.vector.AsyncVectorEnv if peer == "async" else gymnasium.vector.SyncVectorEnv
    theirs = kind([harness.own_env(gymnasium, **env)] * num_envs)
    batches = harness.draw_actions(ours.action_space, steps)
    rates = harness.best_rates(*(harness.stepping_batch(envs, batches) for envs in (ours, theirs)))
    harness.row(title, f"Gymnasium {peer}", rates)
    ours.close()
    theirs.close()


def rounds_for(seconds):
    """Return the `work` that makes a step take about that long here."""
    env = harness.own_env(gymcore, work=10_000)()
    env.reset()
    quickest = min(timeit.repeat(lambda: env.step(0), number=1, repeat=20_000))
    return round(10_000 * seconds / quickest)


def megabytes(pids):
    """Return the processes' memory together, with each shared page counted once."""
    lines = (
        line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def print_memory(library, num_envs, kind):
    """Print the memory of this process and its workers."""
    build = harness.own_env(sys.modules[library], **(IMAGE if kind == "images" else {}))
    options = {"num_workers": "auto"} if library == "gymcore" else {}
    envs = sys.modules[library].vector.AsyncVectorEnv([build] * int(num_envs), **options)
    harness.stepping_batch(envs, harness.draw_actions(envs.action_space, 20))()
    total = megabytes([os.getpid(), *(process.pid for process in envs.processes)])
    print(f"- {library}, {num_envs} envs, {kind}: {total:.0f} MB")
    envs.close()


def main():
    """Print the table, then the memory of each case in a process of its own."""
    harness.heading("gymnasium")
    compare("64 idle envs, a process each", "async", 64, 100, num_workers=None)
    compare('64 idle envs, "auto"', "async", 64, 100)
    compare('64 idle envs, "auto"', "sync", 64, 2000)
    compare('16 envs of 100 µs, "auto"', "sync", 16, 200, work=rounds_for(100e-6))
    for peer in ("async", "sync"):
        compare('64 envs with 84x84x4 images, "auto"', peer, 64, 100, **IMAGE)
    print(flush=True)
    for kind in ("vectors", "images"):
        for case in (("gymcore", "64"), ("gymcore", "640"), ("gymnasium", "64")):
            subprocess.run([sys.executable, __file__, *case, kind], check=True)


if __name__ == "__main__":
    print_memory(*sys.argv[1:]) if sys.argv[1:] else main()
