"""The threaded batch under `wrappers=`."""

import pickle
from functools import partial

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from tests.support.batched import MODES, assert_like_sync, play

STACK = [
    wrappers.FlattenObservation,
    wrappers.RecordEpisodeStatistics,
    partial(wrappers.TimeLimit, max_episode_steps=12),
    wrappers.ClipAction,
    wrappers.NormalizeObservation,
    wrappers.NormalizeReward,
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Hopper-v5"])
def test_it_gives_the_sync_batchs_results(env_id, mode):
    batches = assert_like_sync(env_id, STACK, mode, num_envs=3)
    saved = gym.snapshot(batches[0])
    batches[0].reset(seed=5)
    gym.restore(batches[0], saved)
    play(batches, 8, dtype=np.float64)
    batches[0] = pickle.loads(pickle.dumps(batches[0]))
    for envs in batches:
        envs.set_attr("_ctrl_cost_weight", [0.1, 0.2, 0.3])
    play(batches, 8)


def heavier(env):
    env.unwrapped.model.body_mass[1] *= 2
    return env


def test_a_function_may_wrap_a_robot_but_not_change_its_model():
    clip = lambda env: wrappers.ClipAction(env)  # noqa: E731
    assert_like_sync("InvertedPendulum-v5", [clip], num_envs=2)
    with pytest.raises(gym.error.NeedsSingleEnvs, match="heavier changes the env"):
        gym.make_vec("InvertedPendulum-v5", 2, "vector_entry_point", wrappers=[heavier])
