"""Rewards with a shape, on every backend."""

import functools
import pickle

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidValue, ResetNeeded
from gymcore.testing import BackendContract
from gymcore.vector import AsyncVectorEnv, CompiledVectorEnv, SyncVectorEnv
from gymcore.vector.sharded import ShardedVectorEnv
from tests.support.compare import assert_same, assert_same_run
from tests.support.contract import MODES
from tests.support.shaped import ORCHARD, REWARDS, Given, Orchard, Orchards
from tests.vector import test_sharded
from tests.vector.test_sharded import Here, of_envs, sharded

BACKENDS = {
    "sync": SyncVectorEnv,
    "shared": functools.partial(AsyncVectorEnv, num_workers=2),
    "pipes": functools.partial(AsyncVectorEnv, num_workers=2, shared_memory=False),
    "sharded": of_envs,
}
each_backend = pytest.mark.parametrize("backend", BACKENDS)


def giving(backend, *each, shape=(2,), **options):
    envs = BACKENDS[backend]([functools.partial(Given, one, shape) for one in each], **options)
    envs.reset(seed=0)
    return envs


class TestAsync(BackendContract):
    env_id, vectorization_mode, backend = ORCHARD, "async", AsyncVectorEnv
    vector_kwargs = {"num_workers": 2}


class TestCompiled(BackendContract):
    env_id, vectorization_mode, backend = ORCHARD, "compiled", CompiledVectorEnv


class TestNative(BackendContract):
    env_id, backend = ORCHARD, Orchards


class TestSharded(BackendContract):
    env_id, vectorization_mode, backend = ORCHARD, "sharded", ShardedVectorEnv

    @pytest.fixture(autouse=True)
    def _install_the_backend(self, site, monkeypatch):
        site.install(
            "local_shards", test_sharded.PLUGIN, backends={"sharded": "local_shards:build"}
        )
        monkeypatch.syspath_prepend(site.folder)


@MODES
def test_each_row_is_the_single_envs_reward(mode):
    envs, env = gym.make_vec(ORCHARD, 3, "sync", {"autoreset_mode": mode}), gym.make(ORCHARD)
    assert envs.single_reward_space == REWARDS
    envs.reset(seed=4)
    env.reset(seed=6)
    for _ in range(3):
        _, rewards, terminated, *_ = envs.step([2, 2, 2])
        assert rewards.shape == (3, 2, 3)
        assert_same(rewards[2], env.step(2)[1].astype(float))
    assert terminated.all()
    if mode == "NextStep":
        assert_same(envs.step([2, 2, 2])[1], np.zeros((3, 2, 3)))


def test_a_batch_of_numbers_has_no_reward_space():
    for mode in ("sync", None):
        envs = gym.wrappers.vector.ClipReward(gym.make_vec("CartPole-v1", 2, mode), 0, 1)
        assert envs.single_reward_space is None


@each_backend
@pytest.mark.parametrize("shape", [(2,), (1,)])
def test_lists_and_integers_become_floats(backend, shape):
    rewards = [[1, 2][: shape[0]]], [np.array([True, False])[: shape[0]]]
    with giving(backend, *rewards, shape=shape) as envs:
        assert_same(envs.step([0, 0])[1], np.array([[1.0, 2], [1, 0]])[:, : shape[0]])


@pytest.mark.parametrize(
    ("backend", "bad"),
    [
        *((backend, bad) for backend in BACKENDS for bad in ([1, 2, 3], 3.0)),
        *(("sync", bad) for bad in ([1], [[1, 2]], None, ["1", "2"], [1, [2]])),
    ],
)
def test_a_reward_of_the_wrong_shape_names_its_env(backend, bad):
    with giving(backend, [[1, 2]] * 2, [[1, 2]] * 2, [[0, 0], bad]) as envs:
        envs.step([0, 0, 0])
        with pytest.raises(InvalidValue, match=r"env 2: reward: expected numbers of shape \(2,\)"):
            envs.step([0, 0, 0])
        with pytest.raises(ResetNeeded):
            envs.step([0, 0, 0])
        envs.reset()
        assert envs.step([0, 0, 0])[1].tolist() == [[1, 2], [1, 2], [0, 0]]


@each_backend
def test_envs_that_give_only_numbers_are_served_whatever_they_declare(backend):
    with giving(backend, [1, 0.0], [2.5, 0.0]) as envs:
        for expected in ([1, 2.5], [0.0, 0.0], [0.0, 0.0], [1, 2.5]):
            _, rewards, _, _, infos = envs.step([0, 0])
            assert_same(rewards, np.array(expected))
            assert infos == {}


@pytest.mark.parametrize("backend", ["sync", "sharded"])
def test_a_snapshot_knows_that_the_envs_give_numbers(backend):
    envs, other = giving(backend, [1], [2]), giving(backend, [1], [2])
    envs.step([0, 0])
    gym.restore(other, gym.snapshot(envs))
    assert_same(other.step([0, 0])[1], np.zeros(2))


@each_backend
def test_numbers_and_arrays_do_not_mix(backend):
    with giving(backend, [[1, 2]], [3]) as envs, pytest.raises(InvalidValue, match="env 1: rew"):
        envs.step([0, 0])
    with giving(backend, [1], [2, [1, 2]]) as envs:
        envs.step([0, 0])
        with pytest.raises(InvalidValue, match=r"env 1: reward: found shape \(2,\)"):
            envs.step([0, 0])


def test_an_array_without_a_reward_space_is_told_to_have_one():
    with pytest.raises(InvalidValue, match=r"env 1: .* give the env a reward_space"):
        giving("sync", [1], [[1, 2]], shape=None).step([0, 0])


def test_envs_must_declare_one_shape():
    with pytest.raises(RuntimeError, match=r"env 1: expected rewards of shape \(2,\)"):
        SyncVectorEnv([lambda: Given([]), lambda: Given([], (3,))])


class Slipping(Orchard):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        if self.row == 90:
            return observation, reward[0], terminated, truncated, info
        if self.row == 99:
            return observation, 1.0, terminated, truncated, info
        return observation, reward, terminated, truncated, info


@pytest.mark.parametrize(("row", "found"), [(90, r"\(3,\)"), (99, r"\(\)")])
def test_compiled_code_names_the_env_with_the_wrong_shape(row, found):
    envs = CompiledVectorEnv(Slipping, 3)
    envs.reset(seed=0)
    envs.set_attr("row", [0, row, 0])
    with pytest.raises(InvalidValue, match=rf"shape \(2, 3\).*found shape {found}") as raised:
        envs.step(np.zeros(3, int))
    assert raised.value.env_index == 1


def test_a_native_batch_cannot_broadcast_a_row():
    class Flat(Orchards):
        def step_envs(self, indices, actions):
            observations, rewards, *rest = super().step_envs(indices, actions)
            return observations, rewards[0], *rest

    envs = Flat(2)
    envs.reset(seed=0)
    with pytest.raises(InvalidValue, match=r"Flat rewards: expected shape \(2, 2, 3\)"):
        envs.step([0, 0])


@pytest.mark.parametrize("backend", ["shared", "pipes", "sharded"])
def test_first_ready_rows_are_the_single_envs_rewards(backend):
    singles = [Orchard() for _ in range(4)]
    for index, env in enumerate(singles):
        env.reset(seed=index)
    with BACKENDS[backend]([Orchard] * 4, batch_size=3) as envs:
        envs.async_reset(seed=0)
        expected = dict.fromkeys(range(4), np.zeros((2, 3)))
        for _ in range(6):
            _, rewards, _, _, infos = envs.recv()
            assert_same(rewards, np.array([expected[i] for i in infos["env_id"]], float))
            envs.send(np.zeros(3, int), infos["env_id"])
            expected |= {i: singles[i].step(0)[1] for i in infos["env_id"]}


@pytest.mark.filterwarnings("ignore:.*being replaced")
def test_a_lost_env_gets_zeros():
    envs = sharded(ORCHARD, 2, hosts := Here(), on_failure="restart")
    envs.reset(seed=0)
    del hosts.shards[1]
    _, rewards, _, truncated, _ = envs.step(np.array([1, 1]))
    assert truncated.tolist() == [False, True]
    assert rewards[0].all()
    assert_same(rewards[1], np.zeros((2, 3)))


def test_a_compiled_batch_pickles():
    envs = gym.make_vec(ORCHARD, 2, "compiled")
    assert_same_run(pickle.loads(pickle.dumps(envs)), gym.make_vec(ORCHARD, 2, "sync"), 9)
