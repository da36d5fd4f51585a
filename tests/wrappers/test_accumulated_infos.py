"""Wrappers that take several steps at a time lose nothing that an env asks them to keep."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.wrappers import MaxAndSkipObservation, RepeatAction
from tests.support.compare import assert_same_run

EACH = pytest.mark.parametrize("wrapper", [RepeatAction, MaxAndSkipObservation])


class Digger(gym.Env):
    """It fills one info in place, and its episodes have seven steps."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self):
        self.info = {"time": 0, "finds": np.zeros(2), "hit": np.False_}

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        self.info["finds"][:] = 1, self.time
        self.info["time"], self.info["hit"] = self.time, np.True_
        return np.zeros(1, np.float32), 1.0, self.time == 7, False, self.info


class CountingDigger(Digger):
    def accumulate_info(self, earlier, later):
        info = super().accumulate_info(earlier, later)
        return {**info, "finds": earlier["finds"] + later["finds"]}


def infos_of(env):
    env.reset()
    infos, ended = [], False
    while not ended:
        *_, ended, _, info = env.step(0)
        infos.append(copy.deepcopy(info))
    return infos


@EACH
@given(st.lists(st.integers(2, 4), min_size=1, max_size=3))
def test_an_episodes_total_is_the_same_under_any_repeats(wrapper, repeats):
    env = gym.wrappers.TimeLimit(CountingDigger(), 100)
    for count in repeats:
        env = wrapper(env, count)
    infos = infos_of(copy.deepcopy(env))
    assert sum(info["finds"] for info in infos).tolist() == [7, 28]
    assert infos[-1]["time"] == 7


@EACH
def test_other_envs_give_their_last_info_unless_a_key_is_to_be_summed(wrapper):
    env = gym.Wrapper(wrapper(wrapper(Digger(), 2), 2))
    assert [info["finds"].tolist() for info in infos_of(env)] == [[1, 4], [1, 7]]
    env.get_wrapper_attr("sum_info")("hit")
    assert [(info["hit"], info["time"]) for info in infos_of(env)] == [(4, 4), (3, 7)]


@pytest.mark.parametrize("cls", [Digger, CountingDigger])
def test_a_compiled_batch_accumulates_as_sync_does(cls):
    class Fresh(cls):
        def step(self, action):
            self.time += 1
            info = {"finds": np.array([1.0, self.time])}
            return np.zeros(1, np.float32), 1.0, self.time == 7, False, info

    spec, wrappers = gym.EnvSpec("Digger-v0", Fresh), [lambda env: RepeatAction(env, 3)]
    batches = (gym.make_vec(spec, 2, mode, wrappers=wrappers) for mode in ("compiled", "sync"))
    assert_same_run(*batches, steps=8)
