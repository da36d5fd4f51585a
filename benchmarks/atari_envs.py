"""Pong against Gymnasium, and preprocessed Pong against envpool and ale-py's own vector env.

With the argument `preprocessed`, only the rows of preprocessed frames are run.
"""

import functools
import sys
import warnings

import ale_py
import gymnasium
import harness

import gymcore

gymnasium.register_envs(ale_py)

ENV_ID = "ALE/Pong-v5"
WORKERS = {"num_workers": "auto"}
FRAMES_A_STEP = 4


def against_gymnasiums_batches(num_envs, steps, rounds):
    """Return our rate, and that of the faster of Gymnasium's modes that give the same task."""
    batches = [
        gymcore.make_vec(ENV_ID, num_envs, "async", WORKERS),
        *(gymnasium.make_vec(ENV_ID, num_envs, mode) for mode in ("sync", "async")),
    ]
    actions = harness.draw_actions(batches[0].action_space, steps)
    workloads = [harness.stepping_batch(envs, actions) for envs in batches]
    rate, *peer_rates = harness.best_rates(*workloads, rounds=rounds)
    for envs in batches:
        envs.close()
    return rate, max(peer_rates)


def preprocessed(library, num_envs, **options):
    """Return a batch that gives stacks of four grey 84x84 frames, with sticky actions."""
    wrappers = [
        library.wrappers.AtariPreprocessing,
        functools.partial(library.wrappers.FrameStackObservation, stack_size=4),
    ]
    return library.make_vec(ENV_ID, num_envs, "async", options, wrappers, frameskip=1)


def preprocessed_rates(num_envs, steps, rounds):
    """Return the frames a second of each library, all with the same preprocessing."""
    import envpool

    task = {"repeat_action_probability": 0.25, "use_fire_reset": False}
    batches = {"gymcore": preprocessed(gymcore, num_envs, **WORKERS)}
    batches["Gymnasium"] = preprocessed(gymnasium, num_envs)
    # These start threads, so they come after the forks.
    batches["ale-py"] = ale_py.AtariVectorEnv("pong", num_envs, reward_clipping=False, **task)
    batches["envpool"] = envpool.make_gymnasium("Pong-v5", num_envs=num_envs, **task)
    actions = harness.draw_actions(batches["gymcore"].action_space, steps)
    workloads = [
        harness.stepping_batch(envs, actions, seeded=name != "envpool")
        for name, envs in batches.items()
    ]
    rates = harness.best_rates(*workloads, rounds=rounds)
    for envs in batches.values():
        envs.close()
    return {name: rate * FRAMES_A_STEP for name, rate in zip(batches, rates, strict=True)}


def main(only=None, num_envs=8, batch_steps=200, single_steps=500, rounds=7):
    """Print the table."""
    if only not in (None, "preprocessed"):
        raise SystemExit(f"expected no argument or 'preprocessed', found {only!r}")
    warnings.simplefilter("ignore")
    harness.heading("gymnasium", "ale-py", "envpool")
    if only is None:
        rates = harness.against_gymnasium(ENV_ID, single_steps)
        harness.row(f"{ENV_ID}, one env", "Gymnasium", rates)
        rates = against_gymnasiums_batches(num_envs, batch_steps, rounds)
        harness.row(f"{ENV_ID}, {num_envs} envs, async", "Gymnasium's faster mode", rates)
    frames = preprocessed_rates(num_envs, batch_steps, rounds)
    work = f"{ENV_ID}, {num_envs} envs, preprocessed frames"
    for peer in ("Gymnasium", "envpool", "ale-py"):
        harness.row(work, peer, (frames["gymcore"], frames[peer]))


if __name__ == "__main__":
    main(*sys.argv[1:2])
