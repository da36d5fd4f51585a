"""Someone's own wrappers, compiled with the env."""

import functools

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DynamicsError, NeedsSingleEnvs
from gymcore.testing import BackendContract
from gymcore.vector import CompiledVectorEnv, SyncVectorEnv
from tests.classes.shop import SPEC
from tests.support.batched import assert_like_sync
from tests.support.compare import assert_same, assert_same_run


class Centred(gym.RewardWrapper):
    def __init__(self, env, weight=0.5):
        super().__init__(env)
        self.weight = weight

    def reward(self, reward):
        return reward - self.weight * abs(self.unwrapped.state[0]) / self.unwrapped.x_threshold


class Sticky(gym.ActionWrapper):
    last = 0

    def action(self, action):
        if self.np_random.random() > 0.25:
            self.last = int(action)
        return self.last


class Scaled(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(-2, 2, (2,))

    def observation(self, observation):
        return observation[::2] / self.env.observation_space.high[::2]


class Twice(gym.Wrapper):
    def step(self, action):
        observation, total, terminated, truncated, info = self.env.step(action)
        if not (terminated or truncated):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
        return observation, total, terminated, truncated, info


class Noisy(gym.RewardWrapper):
    def reward(self, reward):
        return reward + np.random.rand()


def pair(env, wrappers, **kwargs):
    return [gym.make_vec(env, 3, mode, None, wrappers, **kwargs) for mode in ("compiled", "sync")]


class TestContract(BackendContract):
    env_id = "CartPole-v1"
    vectorization_mode, backend = "compiled", CompiledVectorEnv

    def _batch(self, mode="NextStep", limit=None, count=3, sync=False):
        options = {"autoreset_mode": mode}, [Sticky, Centred, Scaled]
        backend = "sync" if sync else "compiled"
        envs = gym.make_vec("CartPole-v1", count, backend, *options, max_episode_steps=limit)
        assert type(envs) is (SyncVectorEnv if sync else CompiledVectorEnv)
        return self._open.enter_context(envs)

    test_each_env_is_seeded_as_a_single_env = None  # its single env has no wrappers


@pytest.mark.parametrize(
    "env",
    [
        "Pendulum-v1",
        *(
            pytest.param(x, marks=pytest.mark.heavy)
            for x in ("Taxi-v4", "Blackjack-v1", "Acrobot-v1")
        ),
    ],
)
def test_a_wrapper_sees_the_time_limit_inside_it(env):
    assert_same_run(*pair(env, [Twice], max_episode_steps=7), 30)


def test_a_class_keeps_its_masks_and_attributes_under_a_wrapper():
    envs, sync = pair(SPEC, [Twice])
    assert_same_run(envs, sync, 12)
    for name in ("action_masks", "stock"):
        assert_same(envs.call(name), sync.call(name))


@pytest.mark.heavy
def test_the_cores_wrappers_go_inside_and_outside():
    inside = ["RecordEpisodeStatistics", functools.partial(gym.wrappers.ClipReward, max_reward=0.5)]
    envs, sync = pair("CartPole-v1", [*inside, Centred, "NormalizeObservation"])
    assert_same(envs.reset(seed=0), sync.reset(seed=0))
    for each in (envs, sync):
        each.set_attr("weight", [0.0, 1.0, 2.0])
    for actions in np.random.default_rng(0).integers(2, size=(60, 3)):
        (*ours, infos), (*theirs, expected) = envs.step(actions), sync.step(actions)
        for each in (infos, expected):
            each.get("episode", {}).pop("t", None)
        assert_same([ours, infos], [theirs, expected])
    assert envs.get_attr("length_queue") == sync.get_attr("length_queue") != ([],) * 3


def test_a_wrapper_that_cannot_be_compiled_is_named():
    with pytest.raises(DynamicsError, match=r"use self.np_random.*\n.* in Noisy.reward"):
        gym.make_vec("CartPole-v1", 2, "compiled", wrappers=[Noisy, Centred])
    with pytest.raises(NeedsSingleEnvs, match=r'Centred .*"compiled"'):
        gym.make_vec("CartPole-v1", 2, "vector_entry_point", wrappers=[Centred])


@pytest.mark.parametrize("mode", [each.value for each in gym.vector.AutoresetMode])
def test_batch_forms_keep_a_classs_infos(mode):
    wrappers = ["RecordEpisodeStatistics", "FlattenObservation", "NormalizeReward"]
    assert_like_sync(SPEC, wrappers, mode, backend="compiled")
