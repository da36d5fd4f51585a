"""Kills workers 200 times in one run, and shows that nothing hangs or grows. Linux only."""

import faulthandler
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import warnings

import harness
from workers import megabytes

import gymcore

KILLS, WORKERS = 200, 4


def usage():
    """Return the open descriptors, and the processes and megabytes of the whole family."""
    pids = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    descriptors = len(os.listdir("/proc/self/fd"))
    return descriptors, len(pids), round(megabytes(pids), 1)


def main():
    """Run the soak, and return whether it failed."""
    faulthandler.dump_traceback_later(300, exit=True)
    warnings.filterwarnings("ignore", ".*being replaced")
    rng, start, steps = random.Random(0), time.perf_counter(), 0
    options = {"on_failure": "restart", "max_restarts": KILLS, "timeout": 0.5}
    build = harness.own_env(gymcore, work=500)
    with gymcore.vector.AsyncVectorEnv([build] * 16, num_workers=WORKERS, **options) as envs:
        envs.reset(seed=0)
        for kill in range(KILLS):
            # Every twentieth is frozen instead, for the time-out to find.
            blow = rng.choice([signal.SIGKILL, signal.SIGTERM]) if kill % 20 else signal.SIGSTOP
            timer = threading.Timer(
                rng.random() / 200, os.kill, (rng.choice(envs.processes).pid, blow)
            )
            timer.start()
            while "worker_failed" not in (infos := envs.step(envs.action_space.sample())[4]):
                steps += 1
            timer.join()
            assert infos["worker_failed"].sum() == 16 // WORKERS
            if kill == 39:
                early = usage()
        late = usage()
    print(
        f"{envs.restarts} restarts and {steps:,} other steps in {time.perf_counter() - start:.0f} s"
    )
    print()
    for label, (descriptors, processes, memory) in (("40", early), (KILLS, late)):
        print(f"- {label} kills: {descriptors} descriptors, {processes} processes, {memory} MB")
    return late[:2] != early[:2] or late[2] > early[2] * 1.05


if __name__ == "__main__":
    sys.exit(main())
