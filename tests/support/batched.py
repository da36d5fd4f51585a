"""Holding a batch whose wrappers run on whole arrays to the sync batch with the same wrappers."""

import numpy as np

import gymcore as gym
from tests.support.compare import assert_same

MODES = ["NextStep", "SameStep", "Disabled"]


def both(env_id, wrappers, mode="NextStep", num_envs=4, backend="vector_entry_point", **kwargs):
    """Return the native batch and the sync one."""
    return [
        gym.make_vec(env_id, num_envs, each, {"autoreset_mode": mode}, wrappers, **kwargs)
        for each in (backend, "sync")
    ]


def timeless(result):
    """Replace the seconds of episodes by whether there are any."""
    for infos in (result[-1], result[-1].get("final_info", {})):
        for report in infos.values():
            if isinstance(report, dict) and "t" in report:
                assert report["t"].dtype == float
                report["t"] = report["t"] > 0
    return result


def compare(batches, call, what):
    ours, theirs = (timeless(call(envs)) for envs in batches)
    assert_same(ours, theirs, what)
    scribble(ours)
    return theirs


def scribble(value):
    """Overwrite what a batch has returned, which it must not be using any more."""
    if isinstance(value, dict | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        for part in value.values() if isinstance(value, dict) else value:
            scribble(part)
    elif isinstance(value, np.ndarray):
        value[...] = 1


def start(batches, seed=0):
    ours, theirs = batches
    for name in ("observation", "action", "single_observation", "single_action"):
        assert getattr(ours, f"{name}_space") == getattr(theirs, f"{name}_space")
    assert ours.metadata == theirs.metadata
    compare(batches, lambda envs: envs.reset(seed=seed), "reset")


def play(batches, steps=30, seed=0, dtype=None):
    """Compare steps, with a partial reset now and then. Return how many episodes ended."""
    theirs, random, episodes = batches[1], np.random.default_rng(seed), 0
    is_disabled = theirs.metadata["autoreset_mode"].value == "Disabled"
    theirs.action_space.seed(seed)
    for step in range(steps):
        actions = theirs.action_space.sample()
        actions = actions if dtype is None else actions.astype(dtype) * 1.1
        result = compare(batches, lambda envs, a=actions: envs.step(a), f"step {step}")
        ended = result[2] | result[3]
        episodes += ended.sum()
        mask = (random.random(theirs.num_envs) < 0.4) & (step % 7 == 3) | (ended & is_disabled)
        if mask.any():
            options = {"reset_mask": mask}
            compare(batches, lambda envs, o=options: envs.reset(options=o), f"reset {step}")
    return episodes


def assert_like_sync(env_id, wrappers, mode="NextStep", steps=30, **kwargs):
    batches = both(env_id, wrappers, mode, **kwargs)
    start(batches)
    assert play(batches, steps) > 0
    return batches
