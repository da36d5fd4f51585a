"""Box2D against Gymnasium and envpool: single envs, a batch of landers, and CarRacing's pixels."""

import importlib
import sys
import warnings

import gymnasium
import harness
import numpy as np

import gymcore

LANDER, BATCH = "LunarLander-v3", 32


def single(env_id, steps, rounds):
    """Return the rates of one env here and in Gymnasium, with resets."""
    envs = gymcore.make(env_id), gymnasium.make(env_id)
    actions = harness.draw_actions(envs[0].action_space, steps)
    workloads = (harness.stepping_single(env, actions) for env in envs)
    return harness.best_rates(*workloads, rounds=rounds)


def landers(steps):
    """Print our workers against Gymnasium's faster mode, and envpool on its better thread count."""
    ours = gymcore.make_vec(LANDER, BATCH, "async", {"num_workers": "auto"})
    modes = {mode: gymnasium.make_vec(LANDER, BATCH, mode) for mode in ("sync", "async")}
    batches = harness.draw_actions(ours.action_space, steps)
    workloads = [harness.stepping_batch(envs, batches) for envs in (ours, *modes.values())]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import envpool  # after the forks, because it starts threads

        for threads in (1, 2):
            pool = envpool.make_gymnasium(LANDER, num_envs=BATCH, num_threads=threads)
            workloads.append(harness.stepping_batch(pool, batches, seeded=False))
    rate, *peers = harness.best_rates(*workloads, rounds=7)
    work, (best, mode) = f'{LANDER}, {BATCH} envs, "auto"', max(zip(peers, modes, strict=False))
    harness.row(work, f"Gymnasium {mode}", (rate, best))
    harness.row(work, "envpool", (rate, max(peers[len(modes) :])))
    for envs in (ours, *modes.values()):
        envs.close()


def pixels(tracks, steps):
    """Print how far CarRacing's observations are from Gymnasium's, under random actions."""
    ours, theirs = gymcore.make("CarRacing-v3"), gymnasium.make("CarRacing-v3")
    actions, gaps = harness.draw_actions(ours.action_space, steps), []
    for seed in range(tracks):
        pairs = [(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])]
        pairs += [(ours.step(action)[0], theirs.step(action)[0]) for action in actions]
        gaps += [np.abs(first.astype(int) - second).mean() for first, second in pairs]
    print(f"\nCarRacing's mean absolute difference over {len(gaps)} observations: ", end="")
    print(f"{np.mean(gaps):.2f}/255, and {max(gaps):.2f}/255 in the worst")


def main(share=1.0):
    """Print the table. An argument below 1 shortens every workload, for a trial run."""
    importlib.import_module("gymcore_box2d.engine")  # which quiets SWIG for Gymnasium too
    harness.heading("gymnasium", "envpool", "Box2D")
    for env_id, steps, rounds in (
        (LANDER, 5000, 9),
        ("LunarLanderContinuous-v3", 5000, 9),
        ("BipedalWalker-v3", 3200, 7),
        ("CarRacing-v3", 1000, 2),
    ):
        rates = single(env_id, round(steps * share), rounds)
        harness.row(f"{env_id}, one env", "Gymnasium", rates)
    landers(round(300 * share))
    pixels(4, round(249 * share))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
