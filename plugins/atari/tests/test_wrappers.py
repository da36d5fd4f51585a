import importlib
import pickle
from functools import partial

import ale_py
import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore.error import InvalidAction, InvalidValue
from gymcore_atari import AtariEnv
from gymcore_atari.wrappers import EpisodicLife, FireOnReset
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

gymnasium.register_envs(ale_py)

BOTH = ["ALE/EpisodicLife", "ALE/FireOnReset"]
# Random play loses a life in about ten of these long steps.
BREAKOUT = {"id": "ALE/Breakout-v5", "frameskip": 12, "obs_type": "ram"}
DROP = 0  # does not move the paddle


def wrapped(names=BOTH, **arguments):
    env = gym.make(**BREAKOUT | arguments)
    for name in names:
        env = gym.wrap(env, name)
    return env


def finish(env, action=1):
    while not any((result := env.step(action))[2:4]):
        pass
    return result


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("names", "arguments"),
    [
        (BOTH[:1], {}),
        (BOTH[1:], {}),
        (BOTH, {"max_num_frames_per_episode": 500}),
        (BOTH, {"id": "ALE/Qbert-v5"}),  # which shows no lives before it ends
    ],
)
def test_episodes_equal_sb3s(names, arguments):
    sb3 = importlib.import_module("stable_baselines3.common.atari_wrappers")
    ours, theirs = wrapped(names, **arguments), gymnasium.make(**BREAKOUT | arguments)
    for name in names:
        theirs = (sb3.EpisodicLifeEnv if name == BOTH[0] else sb3.FireResetEnv)(theirs)
    assert_same(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    theirs.action_space.seed(0)
    games = 0
    for step in range(170):
        action = theirs.action_space.sample()
        assert_same(result := ours.step(action), theirs.step(action))
        if any(result[2:4]) or step == 3:  # and once in the middle of a life
            (observation, info), expected = ours.reset(), theirs.reset()
            assert_same(observation, expected[0])
            assert info.items() >= expected[1].items()
            games += info["episode_frame_number"] < result[4]["episode_frame_number"]
    assert games


def test_each_life_is_an_episode_of_one_game():
    game = gym.wrappers.RecordEpisodeStatistics(gym.make(**BREAKOUT))
    env = FireOnReset(EpisodicLife(game))
    assert "seeds" in env.reset(seed=0)[1]
    for lives in (4, 3, 2, 1, 0):
        _, _, terminated, truncated, info = finish(env, DROP)  # so only the reset serves the ball
        assert (terminated, truncated, info["lives"]) == (True, False, lives)
        assert ("episode" in info) == env.get_wrapper_attr("was_real_done") == (lives == 0)
        assert env.reset()[1]["lives"] == (lives or 5)
    assert game.episode_count == 1


def test_a_seed_or_options_start_a_new_game():
    env = wrapped(BOTH[:1])
    first = [env.reset(seed=3), env.reset(), finish(env)]
    assert_same([env.reset(seed=3), env.reset(), finish(env)], first)
    assert env.reset(options={})[1]["lives"] == 4
    assert env.reset(options={"level": 1})[1]["lives"] == 5


@pytest.mark.parametrize("spare_steps", [1, 2, 3])
def test_a_game_that_ends_within_a_reset_gives_way_to_a_new_one(spare_steps):
    timed = gym.wrappers.TimeLimit(gym.make(**BREAKOUT), 1000)
    env = FireOnReset(EpisodicLife(timed))
    env.reset()
    frames = finish(env, DROP)[4]["episode_frame_number"]
    timed._max_episode_steps = frames // 12 + spare_steps
    info = env.reset()[1]
    assert (info["lives"], info["episode_frame_number"]) == (5, (3 - spare_steps) * 12)


def test_snapshots_copies_and_specs_continue_between_two_lives():
    env = wrapped()
    env.reset(seed=0)
    finish(env)
    again = gym.make(gym.EnvSpec.from_json(env.spec.to_json()))
    assert [each.name for each in again.spec.additional_wrappers] == BOTH
    gym.restore(again, gym.Snapshot.from_bytes(gym.snapshot(env).to_bytes()))
    envs = env, again, pickle.loads(pickle.dumps(env))
    expected, *others = ([each.reset(), finish(each)] for each in envs)
    assert expected[1][4]["lives"] == 3
    assert_same(others, [expected] * 2)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_batch_plays_as_single_envs_do(mode):
    options = {"autoreset_mode": mode}
    envs = gym.make_vec(num_envs=2, vector_kwargs=options, wrappers=BOTH, **BREAKOUT)
    single, is_due, lives = wrapped(), False, []
    assert_same(envs.reset(seed=0)[0][1], single.reset(seed=1)[0])
    for actions in np.random.default_rng(0).integers(4, size=(80, 2)):
        with pytest.raises(InvalidAction):  # which moves neither env
            envs.step(np.array([0, 4]))
        observations, _, terminated, _, infos = envs.step(actions)
        if is_due:
            observation, has_ended = single.reset()[0], False
        else:
            observation, _, has_ended, _, info = single.step(actions[1])
        is_due = has_ended and mode == "NextStep"
        assert terminated[1] == has_ended
        lives += [info["lives"]] * has_ended
        if mode == "Disabled" and terminated.any():
            observations, _ = envs.reset(options={"reset_mask": terminated})
        if has_ended and mode == "SameStep":
            assert_same(infos["final_obs"][1], observation)
        if has_ended and not is_due:
            observation = single.reset()[0]
        assert_same(observations[1], observation)
    assert lives[:6] == [4, 3, 2, 1, 0, 4]


def test_the_dqn_set_up_is_the_same_in_workers_and_after_a_restore():
    stack = partial(gym.wrappers.FrameStackObservation, stack_size=4)
    arguments = {"wrappers": ["AtariPreprocessing", *BOTH, stack], "frameskip": 1}
    envs = gym.make_vec("ALE/Breakout-v5", 1, "sync", **arguments)
    with gym.make_vec("ALE/Breakout-v5", 1, "async", **arguments) as workers:
        assert_same_run(workers, envs, 40)
        saved = gym.snapshot(envs)
        envs.reset()
        for batch in (envs, workers):
            gym.restore(batch, saved)
        assert_same_from_here(workers, envs, 40)


def test_a_game_without_fire_is_left_as_it_is():
    env = FireOnReset(AtariEnv("freeway"))
    assert env.reset()[1]["episode_frame_number"] == 0


def test_an_env_that_does_not_suit_is_refused():
    continuous = AtariEnv("pong", continuous=True)
    for wrapper in (EpisodicLife, FireOnReset):
        with pytest.raises(InvalidValue, match="expected an Atari env"):
            wrapper(gym.make("CartPole-v1"))
        with pytest.raises(InvalidValue, match="expected Discrete actions"):
            wrapper(continuous)
    with pytest.raises(InvalidValue, match="full_action_space=True"):
        FireOnReset(AtariEnv("backgammon"))
