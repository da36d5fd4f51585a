"""Compiled dynamics keep the attributes that their rules do not read on the envs themselves."""

import copy
import pickle
import threading

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import DynamicsEnv
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore.spaces import Discrete
from gymcore.vector.arguments import MAX_ENVS
from tests.dynamics.test_like_sync import COPIES, assert_like_sync, define, steps
from tests.support.compare import assert_same

COMMON = [0]


def build(self, size=1):
    DynamicsEnv.__init__(self)
    self.log, self.goals, self.own_id, self.size = [], Discrete(10**6), id(self), size


def with_common(self):
    build(self)
    self.common = COMMON


def state_of(self):
    return self.state


def with_a_method(self):
    build(self)
    self.tools = {"look": state_of.__get__(self)}


@pytest.mark.parametrize("mode", ["compiled", "sync"])
def test_a_restore_refuses_envs_that_were_built_with_other_arguments(mode):
    spec = define(__init__=build)
    source, target = gym.make_vec(spec, 3, mode), gym.make_vec(spec, 3, mode, size=2)
    source.reset(seed=0)
    with pytest.raises(SnapshotError, match="size=1 in the snapshot, and 2 here"):
        gym.restore(target, gym.snapshot(source))


def test_so_it_does_for_a_plain_package():
    source, target = gym.make_vec("Pendulum-v1", 20), gym.make_vec("Pendulum-v1", 20, g=1.0)
    with pytest.raises(SnapshotError, match=r"g=10\.0 in the snapshot"):
        gym.restore(target, gym.snapshot(source))


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("init", [build, with_common, with_a_method])
def test_each_snapshot_has_the_attributes_of_its_own_time(init, is_held):
    def script(envs):
        saved, found = [gym.snapshot(envs), gym.snapshot(envs)], []
        logs = envs.get_attr("log") if is_held else None
        for number in range(2):
            (logs or envs.get_attr("log"))[1].append(number)
            steps(envs, 20)
            saved += gym.snapshot(envs), gym.snapshot(envs)
        for each in (*saved, *reversed(saved)):
            gym.restore(envs, each)
            found.append((copy.deepcopy(envs.get_attr("log")), steps(envs)))
        return found

    assert_like_sync(define(__init__=init), script)


def test_a_snapshot_follows_edits_to_a_global_that_the_envs_have():
    def script(envs):
        COMMON[0] = 1
        gym.snapshot(envs)
        COMMON[0] = 2
        saved = gym.snapshot(envs)
        COMMON[0] = 3
        gym.restore(envs, saved)
        return [(list(each), each is COMMON) for each in envs.get_attr("common")]

    assert_like_sync(define(__init__=with_common), script)


def test_an_unseeded_space_among_the_attributes_repeats_and_stays_the_envs():
    envs = gym.make_vec(define(__init__=build), 3)
    envs.reset(seed=0)
    saved, spaces = gym.snapshot(envs), envs.get_attr("goals")
    first = [each.sample() for each in spaces]
    gym.restore(envs, saved)
    assert [each.sample() for each in spaces] == first
    assert len(set(first)) == 3


def test_the_envs_are_those_that_the_constructor_built():
    envs = gym.make_vec(define(__init__=build), 3)
    envs.reset(seed=0)
    assert tuple(id(env.unwrapped) for env in envs.envs) == envs.get_attr("own_id")


@pytest.mark.parametrize("way", COPIES)
def test_an_attribute_that_leads_back_to_its_env_sees_the_present_state(way):
    def script(envs):
        steps(envs)
        envs = COPIES[way](envs)
        tools = envs.get_attr("tools")[1]
        return [(tools["look"](), steps(envs)) for _ in range(3)]

    assert_like_sync(define(__init__=with_a_method, state_of=state_of), script)


def test_a_held_generator_is_restored_in_place():
    def script(envs):
        saved, generator = gym.snapshot(envs), envs.get_attr("np_random")[1]
        steps(envs)
        gym.restore(envs, saved)
        return generator.random(), steps(envs)

    assert_like_sync(define(__init__=with_a_method), script)


def test_a_table_that_another_attribute_has_too_stays_one_in_a_snapshot():
    def script(envs):
        envs.set_attr("weights", table := np.ones(3))
        envs.set_attr("log", table)
        del table
        gym.restore(envs, gym.snapshot(envs))
        envs.get_attr("log")[0][0] = 7
        return steps(envs)

    assert_like_sync(define(__init__=build), script)


def test_what_a_snapshot_cannot_hold_is_refused_as_on_sync():
    def with_a_lock(self):
        DynamicsEnv.__init__(self)
        self.source = iter([threading.Lock()])

    for mode in ("sync", "compiled"):
        with pytest.raises(SnapshotError, match="source"):
            gym.snapshot(gym.make_vec(define(__init__=with_a_lock), 2, mode))


@pytest.mark.parametrize("init", [build, with_a_method])
def test_snapshots_of_untouched_envs_share_all_but_the_arrays(init):
    envs = gym.make_vec(define(__init__=init), 5)
    envs.reset(seed=0)
    first, _ = envs.get_snapshot_state(), steps(envs)
    envs.set_attr("gain", 2)
    envs.single_action_space.sample()
    assert envs.get_snapshot_state()["lanes"]["objects"] is first["lanes"]["objects"]


def test_the_batchs_own_space_repeats_from_each_snapshot():
    envs, draws = gym.make_vec("Pendulum-v1", 12), []
    for _ in range(2):
        draws.append((gym.snapshot(envs), envs.single_action_space.sample()))
    envs.get_attr("observation_space")
    for saved, sample in draws:
        gym.restore(envs, saved)
        assert envs.single_action_space.sample() == sample


def test_an_authors_getstate_sees_the_whole_env():
    def get_state(self):
        return vars(self) | {"log": [self.state]}

    spec = define(__init__=build, __getstate__=get_state)
    assert_like_sync(spec, lambda envs: copy.deepcopy(envs).get_attr("log"))


def test_a_batch_too_large_for_single_envs_takes_an_attribute_and_pickles():
    envs = gym.make_vec("CartPole-v1", MAX_ENVS + 1, render_mode="rgb_array")
    envs.reset(seed=0)
    saved = gym.snapshot(envs)
    envs.set_attr("config", config := {"level": 1})
    assert envs.get_attr("config")[-1] is config
    again = pickle.loads(pickle.dumps(envs))
    assert again.get_attr("config")[-1] == config
    assert_same(again._render_first(3), envs._render_first(3))
    gym.restore(envs, saved)
    with pytest.raises(NeedsSingleEnvs, match="config"):
        envs.get_attr("config")
