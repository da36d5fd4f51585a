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


class Old(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(3)

    def seed(self, seed=None):
        self.start = seed % 2

    def reset(self):
        return self.start

    def step(self, action):
        return 2, 1.0, True, {"TimeLimit.truncated": True}

    def render(self, mode):
        return np.zeros((2, 2, 3), np.uint8)


@pytest.fixture(params=["register", "edit", "assign"])
def old(request):
    flags, path = {"autoreset": True, "apply_api_compatibility": True}, f"{__name__}:Old"
    if request.param == "register":
        gym.register("Old-v0", path, **flags)
    elif request.param == "assign":
        gym.registry["Old-v0"] = gym.envs.registration.EnvSpec("Old-v0", path, **flags)
    else:
        gymcore.register("Old-v0", path)
        gym.spec("Old-v0").autoreset = gym.spec("Old-v0").apply_api_compatibility = True
    yield "Old-v0"
    del gym.registry["Old-v0"]


@pytest.mark.parametrize("library", [gym, gymcore])
def test_both_libraries_heed_the_old_flags(library, old):
    first = library.make(old, disable_env_checker=True)
    stored = library.envs.registration.EnvSpec.from_json(first.spec.to_json())
    for env in (first, gym.make(first.spec), gymcore.make(first.spec), library.make(stored)):
        assert env.reset(seed=1) == (1, {})
        assert env.step(0) == (1, 1.0, False, True, {"final_observation": 2, "final_info": {}})
    env = library.make(old, disable_env_checker=True, render_mode="rgb_array_list")
    env.reset(seed=1)
    assert len(env.render()) == 1


@pytest.mark.parametrize("backend", [None, "async"])
def test_the_cores_batch_shows_an_old_envs_last_observation(old, backend):
    with gymcore.make_vec(old, 2, backend) as envs:
        assert envs.reset(seed=0)[0].tolist() == [0, 1]
        observations, _, _, truncated, _ = envs.step([0, 0])
    assert (observations.tolist(), truncated.all()) == ([2, 2], True)


def test_old_ids_are_listed_and_keep_their_edits(site):
    site.run("""
        import os
        os.environ["GYMCORE_DISABLE_PLUGINS"] = "gymcore-gymnasium"
        from unittest import mock
        import gymcore_legacy as old
        old.spec("CarRacing-v2").max_episode_steps = 7
        before, cores = set(old.registry), set(gym.registry)
        assert {"CarRacing-v2", "Pong-ramDeterministic-v0", "ALE/Pong-ram-v5"} <= before - cores
        with mock.patch.dict(old.registry, clear=True):
            assert not old.registry and "Pong-ram-v4" not in old.registry
        assert (set(old.registry), set(gym.registry)) == (before, cores)
        assert old.registry["CarRacing-v2"].max_episode_steps == 7
        old.register("Pong-ram-v4", "mine:Pong")
        assert old.spec("Pong-ram-v4").entry_point == "mine:Pong"
        assert {old.registry.popitem()[0] for _ in before} == before
    """)


def test_the_cores_spaces_pass_for_the_old_ones():
    class Word(gym.spaces.Text):
        pass

    flat = gym.spaces.flatten_space(gym.spaces.Sequence(gym.spaces.Discrete(2)))
    assert isinstance(flat, gym.spaces.Sequence)
    assert isinstance(gymcore.spaces.Text(2), gym.spaces.Text)
    assert not isinstance(gym.spaces.Text(2), Word)
    with pytest.raises(gym.error.Error, match="mask"):
        gym.spaces.Text(2).sample((3, None))
