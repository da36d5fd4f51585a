import gc

import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidValue
from gymcore_gymnasium import from_gymnasium, to_gymnasium
from tests.support.compare import assert_same, assert_same_run

each_mode = pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])


def theirs(mode="NextStep"):
    options = {"autoreset_mode": gymnasium.vector.AutoresetMode(mode)}
    return gymnasium.make_vec("CartPole-v1", 3, "sync", vector_kwargs=options)


def ours(mode="NextStep"):
    return gym.make_vec("CartPole-v1", 3, vector_kwargs={"autoreset_mode": mode})


@each_mode
def test_our_batch_is_theirs_in_each_mode(mode):
    envs, expected = to_gymnasium(ours(mode)), theirs(mode)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    assert envs.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode(mode)
    for name in ("action_space", "observation_space"):
        assert getattr(envs, name) == getattr(expected, name)
        assert getattr(envs, f"single_{name}") == getattr(expected, f"single_{name}")
    envs.reset(seed=0)
    assert_same_run(from_gymnasium(gymnasium.vector.VectorWrapper(envs)), ours(mode))


@each_mode
def test_their_batch_is_ours_in_each_mode(mode):
    envs = from_gymnasium(theirs(mode))
    theirs("SameStep" if mode == "NextStep" else "NextStep")
    assert envs.metadata["autoreset_mode"] is gym.vector.AutoresetMode(mode)
    assert envs.observation_space == ours().observation_space
    assert_same_run(envs, ours(mode))


def test_each_librarys_wrappers_work_on_the_others_batch():
    here = gym.wrappers.vector.NormalizeReward(from_gymnasium(theirs()))
    there = gymnasium.wrappers.vector.NormalizeReward(to_gymnasium(ours()))
    assert_same_run(here, there, rtol=1e-6)


@pytest.mark.parametrize(
    "build",
    [
        lambda: to_gymnasium(ours()),
        lambda: from_gymnasium(gymnasium.vector.VectorWrapper(theirs())),
    ],
)
def test_attributes_seeds_and_closing_reach_across(build):
    envs = build()
    envs.reset(seed=np.array([4, 5, 9]))
    assert envs.np_random_seed == (4, 5, 9)
    envs.set_attr("gravity", [1.0, 2.0, 3.0])
    assert envs.get_attr("gravity") == envs.call("gravity") == (1.0, 2.0, 3.0)
    assert not envs.closed
    envs.close()
    assert envs.closed


def test_dropping_the_bridge_leaves_the_batch_open():
    envs = ours()
    to_gymnasium(envs)
    gc.collect()
    assert not envs.closed


def test_a_mask_stays_in_the_options_and_is_never_ignored():
    options = {"reset_mask": np.array([True, False, False])}
    envs = from_gymnasium(theirs())
    before, _ = envs.reset(seed=0)
    assert (envs.reset(options=options)[0] == before).all(axis=1).tolist() == [False, True, True]
    assert "reset_mask" in options
    with pytest.raises(InvalidValue, match="not known to reset only some"):
        from_gymnasium(gymnasium.make_vec("CartPole-v1", 3)).reset(options=options)


def test_a_batchs_spec_rebuilds_it_on_the_other_side():
    envs = gym.wrappers.vector.ClipReward(ours("SameStep"), 0.0, 0.5)
    again = gymnasium.make_vec(to_gymnasium(envs).spec)
    assert_same_run(again, envs)
    assert_same_run(gym.make_vec(from_gymnasium(theirs("SameStep")).spec), ours("SameStep"))
    with pytest.raises(InvalidValue, match="found a batch of CartPole-v1"):
        gymnasium.make(again.spec)


def test_gymnasium_makes_our_envs_by_id():
    env = gymnasium.make("gymcore_gymnasium:gymcore/Pendulum-v1", g=3.0, max_episode_steps=250)
    assert type(env.unwrapped.bridged).__module__.startswith("gymcore_classic_control")
    assert env.spec.id == "gymcore/Pendulum-v1"
    assert_same_run(env, gym.make("Pendulum-v1", g=3.0, max_episode_steps=250), steps=260)
    assert gymnasium.spec("gymcore/CartPole-v1").reward_threshold == 475


@each_mode
def test_gymnasium_makes_our_compiled_batch_by_id(mode):
    their_mode = gymnasium.vector.AutoresetMode(mode)
    envs = gymnasium.make_vec("gymcore_gymnasium:gymcore/CartPole-v1", 3, autoreset_mode=their_mode)
    assert isinstance(from_gymnasium(envs), gym.vector.CompiledVectorEnv)
    assert_same_run(envs, ours(mode))


@pytest.mark.parametrize("backend", [None, "sync"])
def test_a_batch_made_by_id_has_the_time_limit(backend):
    envs = gymnasium.make_vec("gymcore/Pendulum-v1", 2, backend)
    assert_same_run(envs, gym.make_vec("Pendulum-v1", 2), steps=205)
    envs = gymnasium.make_vec("gymcore/Pendulum-v1", 2, backend, max_episode_steps=4)
    assert_same_run(envs, gym.make_vec("Pendulum-v1", 2, max_episode_steps=4), steps=12)


@each_mode
@pytest.mark.parametrize("backend", [None, "async"])
def test_vector_rewards_in_a_batch_are_those_of_single_envs(walks, backend, mode):
    envs = gym.make_vec("town/Errand-v0", 2, backend, {"autoreset_mode": mode})
    assert envs.get_attr("reward_space")[0] == envs.single_reward_space
    single = gymnasium.make("town/Errand-v0")
    with envs, gym.make_vec(envs.spec) as again:
        assert_same_run(again, envs, steps=8)
        envs.reset(seed=0)
        single.reset(seed=1)
        for _ in range(3):  # the third step ends both episodes
            _, rewards, terminated, _, _ = envs.step(np.array([1, 1]))
            assert_same(rewards[1], single.step(1)[1])
        assert terminated.all()
        if mode == "NextStep":
            assert_same(envs.step(np.array([1, 1]))[1], np.zeros((2, 2)))


def test_the_reward_space_crosses_the_bridge_both_ways(walks):
    theirs, ours = walks.Errand.reward_space, gym.spaces.Box(-99, 99, (2,), np.float64)
    env = from_gymnasium(gymnasium.make("town/Errand-v0"))
    assert env.reward_space == ours
    assert to_gymnasium(gym.wrappers.TimeLimit(env, 3)).unwrapped.reward_space == theirs
    assert to_gymnasium(gym.wrappers.LinearReward(env, [1, 1])).reward_space.shape == ()
    batch = to_gymnasium(gym.make_vec("town/Errand-v0", 2))
    assert batch.reward_space == batch.single_reward_space == theirs
    assert from_gymnasium(gymnasium.vector.VectorWrapper(batch)).single_reward_space == ours
    for plain in (gym.make("CartPole-v1"), gym.make_vec("CartPole-v1", 2)):
        assert not hasattr(to_gymnasium(plain), "reward_space")
    assert from_gymnasium(gymnasium.make_vec("CartPole-v1", 2)).single_reward_space is None


def test_a_stored_spec_with_the_removed_reward_wrappers_gives_the_same_rewards(walks):
    inner, outer = (
        gym.WrapperSpec(name, f"gymcore_gymnasium.vector_rewards:{name}", {})
        for name in ("RewardToInfo", "RewardsFromInfo")
    )
    spec = gym.make_vec("town/Errand-v0", 2, "sync").spec
    spec.kwargs |= {"wrappers": [inner], "vector_wrappers": [outer]}
    assert_same_run(gym.make_vec(spec), gym.make_vec("town/Errand-v0", 2), steps=8)


def test_plain_rewards_stay_plain_beside_a_reward_space(walks, monkeypatch):
    monkeypatch.setattr(walks.Errand, "earned", walks.Walk.earned)
    assert_same_run(gym.make_vec("town/Errand-v0", 2), gymnasium.make_vec("town/Errand-v0", 2))


def test_to_sb3_refuses_statistics_that_its_resets_would_spoil():
    from gymcore_gymnasium import to_sb3

    theirs = gymnasium.make_vec("CartPole-v1", 2, "sync")
    with pytest.raises(TypeError, match="VecMonitor"):
        to_sb3(gymnasium.wrappers.vector.RecordEpisodeStatistics(theirs))
