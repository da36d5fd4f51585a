"""MiniGrid against envpool and the real Minigrid: batches, one env, and starting."""

import os
import subprocess
import sys
import tempfile
import warnings

import envpool
import gymnasium
import harness

import gymcore

TASKS = "Empty-8x8-v0", "DoorKey-8x8-v0", "ObstructedMaze-Full-v1"
START = f"""
import time
start = time.perf_counter()
import gymcore
for task in {TASKS}:
    gymcore.make_vec("MiniGrid/" + task, 1024).reset(seed=0)
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""


def compare(task, num_envs, rounds):
    """Print the rows of one task. All the batches and envs take turns."""
    ours, theirs = f"MiniGrid/{task}", f"minigrid:MiniGrid-{task}"
    envs, env = gymcore.make_vec(ours, num_envs), gymcore.make(ours)
    # Enough steps for the episodes of the small tasks to end, so that resets count.
    batches = harness.draw_actions(envs.action_space, 700)
    actions = harness.draw_actions(env.action_space, 700)
    with warnings.catch_warnings(action="ignore"):
        pools = [
            envpool.make_gymnasium(f"MiniGrid-{task}", num_envs=num_envs, num_threads=threads)
            for threads in (1, 2)
        ]
        workloads = [harness.stepping_batch(pool, batches[:20], seeded=False) for pool in pools]
        workloads += [
            harness.stepping_batch(gymnasium.make_vec(theirs, num_envs, "sync"), batches[:2]),
            harness.stepping_batch(envs, batches),
            harness.stepping_single(env, actions),
            harness.stepping_single(gymnasium.make(theirs), actions),
        ]
    *pooled, sync, compiled, single, package = harness.best_rates(*workloads, rounds=rounds)
    harness.row(f"{task}, {num_envs:,} envs", "envpool", (compiled, max(pooled)))
    harness.row(f"{task}, {num_envs:,} envs", "Minigrid, sync", (compiled, sync))
    harness.row(f"{task}, one env", "Minigrid", (single, package))


def seconds_to_start(cache):
    """Return how long a new process takes to the first reset of each task in turn."""
    variables = os.environ | {"GYMCORE_CACHE_DIR": cache}
    output = subprocess.check_output([sys.executable, "-c", START], env=variables, text=True)
    return list(map(float, output.split()))


def main(num_envs=1024, rounds=5):
    """Print the tables."""
    harness.heading("envpool", "minigrid")
    for task in TASKS:
        compare(task, num_envs, rounds)
    print("\n| One new process, to the reset of 1,024 envs | First | From the cache |")
    print("|---|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        times = zip(TASKS, seconds_to_start(cache), seconds_to_start(cache), strict=True)
    for index, (task, first, cached) in enumerate(times):
        print(f"| {'then ' * bool(index)}{task} | {first:.1f} s | {cached:.1f} s |")


if __name__ == "__main__":
    main()
