"""First-ready stepping: uneven envs against our own lockstep, and landers against envpool."""

import multiprocessing
import sys
import time
import warnings

import harness
import numpy as np

import gymcore

LANDER, LANDERS = "LunarLander-v3", 32
HALF, WORKERS = LANDERS // 2, (2, 4)


class Uneven(harness.own_env(gymcore)):
    """Waits 1 ms a step, and 20 ms in one step of 20."""

    def step(self, action):
        """Wait, and then step."""
        time.sleep(0.02 if self.np_random.random() < 1 / 20 else 0.001)
        return super().step(action)


def receiving(envs, batches):
    """Return a workload of one `recv` and one `send` for each batch of actions."""

    def work():
        for actions in batches:
            envs.send(actions, envs.recv()[4]["env_id"])
        return batches.size

    return work


def draw(choices, count, size):
    """Draw `count` batches of discrete actions."""
    return np.random.default_rng(0).integers(choices, size=(count, size))


def uneven(share):
    """Print first-ready against lockstep, with a process for each env in both."""
    with (
        gymcore.vector.AsyncVectorEnv([Uneven] * 16, batch_size=4) as ours,
        gymcore.vector.AsyncVectorEnv([Uneven] * 16) as lockstep,
    ):
        ours.async_reset(seed=0)
        rates = harness.best_rates(
            receiving(ours, draw(2, round(1600 * share), 4)),
            harness.stepping_batch(lockstep, draw(2, round(100 * share), 16)),
            rounds=5,
        )
    harness.row("16 envs that wait 1 or 20 ms, batch_size=4", "gymcore lockstep", rates)


def solver_rate(steps):
    """Return a lander's steps for each second that it spends inside Box2D's `Step`."""
    env, spent = gymcore.make(LANDER), []

    def begin_episode(seed=None):
        env.reset(seed=seed)
        world = env.unwrapped.world
        solve = world.Step

        def timed(*arguments):
            start = time.perf_counter()
            solve(*arguments)
            spent.append(time.perf_counter() - start)

        world.Step = timed

    begin_episode(seed=0)
    for action in draw(4, 1, steps)[0]:
        if any(env.step(action)[2:4]):
            begin_episode()
    return len(spent) / sum(spent)


def landers(share):
    """Print our landers and envpool's, each on its better setting, and the solver alone."""
    steps, cores = round(20_000 * share), gymcore.vector.cores.usable_cores()
    with multiprocessing.Pool(cores) as pool:
        ceiling = max(sum(pool.map(solver_rate, [steps // 2] * cores, 1)) for _ in range(7))
    ours = [
        gymcore.make_vec(LANDER, LANDERS, "async", {"num_workers": count, "batch_size": HALF})
        for count in WORKERS
    ]
    lockstep = gymcore.make_vec(LANDER, LANDERS, "async", {"num_workers": "auto"})
    for envs in ours:
        envs.async_reset(seed=0)
    whole = draw(4, steps // LANDERS, LANDERS)
    workloads = [receiving(envs, draw(4, steps // HALF, HALF)) for envs in ours]
    workloads.append(harness.stepping_batch(lockstep, whole))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import envpool  # after the forks, because it starts threads

        options = {"num_envs": LANDERS, "num_threads": cores}
        pool = envpool.make_gymnasium(LANDER, **options)
        workloads.append(harness.stepping_batch(pool, whole.astype(np.int32), seeded=False))
        for each in (HALF // 2, HALF):
            pool = envpool.make_gymnasium(LANDER, batch_size=each, **options)
            pool.async_reset()
            workloads.append(receiving(pool, draw(4, steps // each, each).astype(np.int32)))
    rates = harness.best_rates(*workloads, rounds=7)
    rate, count = max(zip(rates, WORKERS, strict=False))
    own, in_lockstep, *first_ready = rates[len(WORKERS) :]
    work = f"{LANDERS} LunarLanders, {count} workers, batch_size={HALF}"
    harness.row(work, "envpool, first-ready", (rate, max(first_ready)))
    harness.row(work, "envpool, lockstep", (rate, in_lockstep))
    harness.row(work, "gymcore lockstep", (rate, own))
    harness.row(work, "Box2D's solver alone, on each core", (rate, ceiling))
    for envs in (*ours, lockstep):
        envs.close()


def main(share=1.0):
    """Print the table. An argument below 1 shortens every workload, for a trial run."""
    harness.heading("envpool", "Box2D")
    uneven(share)
    landers(share)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
