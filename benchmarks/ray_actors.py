"""The Ray backend against sync: its gain on slow envs, the cost of a step, and where it pays.

The script runs itself again with loopback as its only network. `--quick` only tries it out.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import harness
import numpy as np

import gymcore

ROOT = Path(__file__).parents[1]
IS_QUICK = "--quick" in sys.argv
ROUNDS = 1 if IS_QUICK else 5


def busy_spec(seconds):
    """Return the spec of an env whose step computes for that much CPU time."""

    class Busy(harness.own_env(gymcore)):
        def step(self, action):
            until = time.thread_time() + seconds
            while seconds and time.thread_time() < until:
                pass
            return super().step(action)

    return gymcore.EnvSpec("Busy-v0", Busy)


def stepping(envs, steps):
    """Return a workload for the harness."""
    actions = harness.draw_actions(envs.action_space, 3 if IS_QUICK else steps)
    return harness.stepping_batch(envs, actions)


def against_sync(seconds, steps, num_envs=16):
    """Return the rates of two actors and of sync."""
    spec = busy_spec(seconds)
    with (
        gymcore.make_vec(spec, num_envs, "ray", {"num_workers": 2}) as ours,
        gymcore.make_vec(spec, num_envs, "sync") as sync,
    ):
        return harness.best_rates(stepping(ours, steps), stepping(sync, steps), rounds=ROUNDS)


def cost_of_a_step(actors):
    """Return the seconds that a step of idle envs takes, and the CPU seconds of this process."""
    with gymcore.make_vec(busy_spec(0), 2 * actors, "ray", {"num_workers": actors}) as envs:
        work = stepping(envs, 200)
        [rate] = harness.best_rates(work, rounds=ROUNDS)
        start = time.process_time()
        steps = work() / envs.num_envs
        return envs.num_envs / rate, (time.process_time() - start) / steps


def print_break_even():
    """Print the gain over sync as the envs get slower, and where it passes 1."""
    ratios = {}
    for seconds, steps in ((30e-6, 200), (100e-6, 200), (300e-6, 100), (1e-3, 40), (10e-3, 6)):
        rates = against_sync(seconds, steps)
        ratios[seconds] = rates[0] / rates[1]
        harness.row(f"16 envs of {seconds * 1e3:g} ms, 2 actors", "gymcore sync", rates)
    times = list(ratios)
    losing = [place for place, seconds in enumerate(times) if ratios[seconds] < 1]
    if not losing or losing[-1] == len(times) - 1:
        print(f"\nBreak-even: {'above' if losing else 'below'} the step times in the table.")
        return
    pair = times[losing[-1] : losing[-1] + 2]
    even = np.exp(np.interp(1, [ratios[each] for each in pair], np.log(pair)))
    print(f"\nBreak-even, interpolated: {even * 1e3:.2f} ms a step of each of 16 envs.")


def print_costs():
    """Print the cost of a step for 2 to 8 actors."""
    print("\n| Actors | A step of idle envs | The caller's CPU time |\n|--:|--:|--:|")
    for actors in (2, 4, 6, 8):
        wall, cpu = cost_of_a_step(actors)
        print(f"| {actors} | {wall * 1e3:.2f} ms | {cpu * 1e3:.2f} ms |")


def main():
    """Print the tables."""
    import ray

    ray.init("local", include_dashboard=False, logging_level="error")
    try:
        harness.heading("ray")
        print_break_even()
        print_costs()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    if "--isolated" in sys.argv:
        main()
    else:
        sys.path.insert(0, os.fspath(ROOT))
        from tests.support import loopback

        again = loopback.command([sys.executable, __file__, "--isolated", *sys.argv[1:]])
        sys.exit(subprocess.run(again).returncode)
