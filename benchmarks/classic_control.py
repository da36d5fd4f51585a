"""Classic control against envpool and Gymnasium: batches, single envs, start-up and size."""

import compileall
import importlib.util
import subprocess
import sys
import time
import tracemalloc

import gymnasium
import harness

import gymcore


def against_numpy_batch(num_envs, steps):
    """Return the rates of our CartPole batch and of Gymnasium's NumPy one."""
    ours, theirs = (lib.make_vec("CartPole-v1", num_envs) for lib in (gymcore, gymnasium))
    batches = harness.draw_actions(ours.action_space, steps)
    return harness.best_rates(*(harness.stepping_batch(envs, batches) for envs in (ours, theirs)))


def starting(library, call):
    """Return a workload of one new process that imports, makes and resets CartPole."""
    script = f"import {library} as gym; gym.{call}.reset(seed=0)"
    return lambda: subprocess.run([sys.executable, "-c", script], check=True) and 1


def a_million():
    """Print the time and the memory that a million CartPoles take to build, seed and reset."""

    def build():
        envs = gymcore.make_vec("CartPole-v1", 10**6)
        return envs, envs.reset(seed=0)

    start = time.perf_counter()
    build()
    seconds = time.perf_counter() - start
    tracemalloc.start()
    kept = build()
    held, peak = (size / kept[0].num_envs for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    print(f"\n10^6 CartPoles: {seconds:.2f} s, ", end="")
    print(f"{held:.0f} bytes an env, {peak:.0f} at the peak")


def main():
    """Print the table."""
    harness.heading("gymnasium", "envpool")
    for env_id, count, steps in (
        ("CartPole-v1", 64, 2000),
        ("CartPole-v1", 4096, 200),
        ("Pendulum-v1", 4096, 201),
        ("Acrobot-v1", 4096, 101),
    ):
        rates = harness.against_envpool(env_id, count, steps)
        harness.row(f"{env_id}, {count:,} envs", "envpool", rates)
    for count, steps in ((64, 2000), (4096, 500)):
        rates = against_numpy_batch(count, steps)
        harness.row(f"CartPole-v1, {count:,} envs", "Gymnasium's NumPy batch", rates)
    for env_id, steps in (("CartPole-v1", 20_000), ("Pendulum-v1", 10_000), ("Acrobot-v1", 3000)):
        harness.row(f"{env_id}, one env", "Gymnasium", harness.against_gymnasium(env_id, steps))
    # pip compiles what it installs, but not an editable checkout.
    for package in ("gymcore", "gymcore_compiler", "gymcore_classic_control"):
        compileall.compile_dir(
            importlib.util.find_spec(package).submodule_search_locations[0], quiet=1
        )
    for work, call in (
        ("New process to first reset", "make('CartPole-v1')"),
        ("New process to first reset of 64 envs", "make_vec('CartPole-v1', 64)"),
    ):
        both = (starting(library, call) for library in ("gymcore", "gymnasium"))
        harness.row(work, "Gymnasium", harness.best_rates(*both, rounds=20))
    a_million()


if __name__ == "__main__":
    main()
