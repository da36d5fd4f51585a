import math

import numpy as np
import pytest

import gymcore
import gymcore_legacy as gym


class Holder(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, log=None):
        self.log = log

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 1.0, False, False, {}


@pytest.fixture
def holder():
    gym.register("Holder-v0", Holder, max_episode_steps=2.0, kwargs={"log": []})
    yield "Holder-v0"
    del gym.registry["Holder-v0"]


@pytest.mark.parametrize(
    "build",
    [
        gym.make,
        lambda env_id, log: gym.spec(env_id).make(log=log),
        lambda env_id, log: gym.vector.make(env_id, 2, False, log=log).envs[1],
        lambda env_id, log: gym.make_vec(env_id, 2, "sync", log=log).envs[1],
    ],
)
def test_an_env_gets_the_callers_own_arguments(holder, build):
    log = ["mine"]
    env = build(holder, log=log)
    assert env.log is log
    assert env.spec.kwargs == {"log": ["mine"]}
    assert gym.spec(holder).kwargs == {"log": []}


def test_envs_do_not_share_their_registered_arguments(holder):
    first, second = gym.vector.make(holder, 2, False).envs
    first.log.append(1)
    assert second.log == gym.spec(holder).kwargs["log"] == []


def test_the_registry_is_the_cores(holder):
    gym.registry[holder].max_episode_steps = 9
    assert gymcore.make(holder).spec.max_episode_steps == 9


def test_autoreset_survives_a_spec_in_json():
    text = gym.make("CartPole-v1", 1, autoreset=True).spec.to_json()
    env = gym.make(gym.envs.registration.EnvSpec.from_json(text))
    env.reset(seed=0)
    observation, _, _, truncated, info = env.step(0)
    assert truncated
    assert abs(observation[1]) < 0.05 < abs(info["final_observation"][1])


def test_an_id_without_a_version_means_the_old_one():
    with pytest.warns(UserWarning, match="Taxi-v3"):
        assert gym.make("Taxi").spec.id == "Taxi-v3"


def test_cartpole_has_its_old_bounds():
    assert gym.make("CartPole-v1").observation_space.high[1] == np.finfo(np.float32).max
    assert gymcore.make("CartPole-v1").observation_space.high[1] == math.inf


def test_old_atari_ids_are_derived():
    assert gym.make("Breakout-ram-v4").observation_space.shape == (128,)
    assert gym.spec("PongDeterministic-v4").kwargs["frameskip"] == 4


@pytest.mark.parametrize(
    ("build", "kind", "words"),
    [
        (lambda: gym.make("CartPole-ram-v0"), gym.error.UnregisteredEnv, "CartPole-ram"),
        (lambda: gym.make("Hopper-v3"), gym.error.DeprecatedEnv, "Hopper-v4"),
        (lambda: gym.vector.make("CartPole-v1", 0), ValueError, "num_envs"),
        (lambda: gym.vector.make("CartPole-v1", wrappers=[3]), TypeError, "wrappers"),
        (lambda: gym.make_vec("CartPole-v1", 2, "threads"), ValueError, "threads"),
        (lambda: gym.make_vec("CartPole-v1", 2, "custom"), ValueError, "gymcore.make_vec"),
    ],
)
def test_bad_input_is_named(build, kind, words):
    with pytest.raises(kind, match=words):
        build()
