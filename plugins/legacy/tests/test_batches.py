import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore
import gymcore_legacy as gym


def pole():
    return gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1", max_episode_steps=12))


class Reporter(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, value=None):
        self.value = value

    def reset(self):
        return np.full(1, 0.1), {"value": self.value}


@pytest.mark.parametrize("batch", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
@settings(max_examples=4)
@given(seed=st.integers(0, 10_000))
def test_a_batch_is_single_envs_that_reset_in_the_same_step(batch, seed):
    singles, luck, ended = [pole(), pole()], np.random.default_rng(seed), 0
    with batch([pole] * 2) as envs:
        firsts = [env.reset(seed=seed + index)[0] for index, env in enumerate(singles)]
        np.testing.assert_array_equal(envs.reset(seed=seed)[0], firsts)
        for actions in (luck.random((25, 2)) < [0.5, 0.95]).astype(int):
            observations, _, terminated, truncated, infos = envs.step(actions)
            assert ("final_info" in infos) == (terminated | truncated).any()
            for index, env in enumerate(singles):
                expected, _, *flags, info = env.step(actions[index])
                assert [terminated[index], truncated[index]] == flags
                if any(flags):
                    np.testing.assert_array_equal(infos["final_observation"][index], expected)
                    assert infos["final_info"][index]["episode"]["r"] == info["episode"]["r"]
                    expected, ended = env.reset()[0], ended + 1
                elif "final_info" in infos:
                    assert infos["final_info"][index] is infos["final_observation"][index] is None
                np.testing.assert_array_equal(observations[index], expected)
    assert ended >= 4


@given(st.lists(st.sampled_from([True, 2, 0.5, "a", None, {"x": 1}]), min_size=1, max_size=4))
def test_infos_of_mixed_types_lose_nothing(values):
    envs = gym.vector.SyncVectorEnv([lambda value=value: Reporter(value) for value in values])
    assert envs.reset()[1]["value"].tolist() == values


def test_overwriting_the_spaces_dtype_leaves_the_observations_alone(monkeypatch):
    monkeypatch.setattr(Reporter, "observation_space", gym.spaces.Box(-1, 1, (1,), np.float64))
    envs = gym.vector.SyncVectorEnv([Reporter])
    envs.single_observation_space.dtype = np.float32
    assert envs.reset()[0].tolist() == [[0.1]]


def test_a_batch_is_an_env_that_single_wrappers_take():
    envs = gym.wrappers.RecordEpisodeStatistics(
        gym.vector.make("CartPole-v1", 2, False, max_episode_steps=1)
    )
    envs.reset(seed=0)
    infos = envs.step([0, 1])[4]
    assert (infos["episode"]["l"].tolist(), infos["_episode"].all()) == ([1, 1], True)
    assert envs.get_attr("gravity") == (9.8, 9.8)
    assert envs.unwrapped.reward_range == (-math.inf, math.inf)


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="expected an env, found None"):
        gym.vector.SyncVectorEnv([lambda: None])
    with pytest.raises(RuntimeError, match="Discrete"):
        gym.vector.SyncVectorEnv([pole], observation_space=gym.spaces.Discrete(3))
    with pytest.raises(gym.error.NoAsyncCallError, match="step_async"):
        gym.vector.SyncVectorEnv([pole]).step_wait()
    with pytest.raises(TypeError, match=r"gymcore\.wrappers\.vector"):
        gym.wrappers.NormalizeReward(gymcore.make_vec("CartPole-v1", 2, "sync"))
