import functools
import itertools

import ale_py
import gymnasium
import numpy as np
import pytest

import gymcore as gym
from gymcore_atari import AtariEnv
from tests.support.compare import assert_same, assert_same_run

SHORT = {"max_num_frames_per_episode": 130}
pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date:DeprecationWarning")


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("ALE/Pong-v5", SHORT),
        ("Pong-v0", {"obs_type": "ram", **SHORT}),
        ("Breakout-v4", {"mode": 8, "difficulty": 1, "obs_type": "grayscale", **SHORT}),
        ("SeaquestNoFrameskip-v0", {"max_num_frames_per_episode": None}),
        ("ALE/SpaceInvaders-v5", {"mode": 3, "frameskip": (1, 7), "full_action_space": True}),
        ("ALE/Kaboom-v5", {"frameskip": 9, "repeat_action_probability": 0.7}),
        ("ALE/Breakout-v5", {"continuous": True, **SHORT}),
        ("ALE/Boxing-v5", {"continuous": True, "continuous_action_threshold": 0.2}),
        ("ALE/AirRaid-v5", {"sound_obs": True, "mode": 3}),
    ],
)
def test_episodes_equal_gymnasiums(env_id, arguments):
    ours, theirs = (
        library.make(env_id, render_mode="rgb_array", **arguments) for library in (gym, gymnasium)
    )
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert repr(ours.action_space) == repr(theirs.action_space)
    assert ours.metadata == theirs.metadata
    assert ours.unwrapped.get_action_meanings() == theirs.unwrapped.get_action_meanings()
    if "continuous" not in arguments:
        assert ours.unwrapped.get_keys_to_action() == theirs.unwrapped.get_keys_to_action()
    assert_same_run(ours, theirs, 100, seed=len(env_id))
    assert_same(ours.render(), theirs.render())
    assert ours.np_random_seed == theirs.np_random_seed
    assert ours.np_random.random() == theirs.np_random.random()


def test_seed_game_and_the_emulators_own_states_work_as_in_gymnasium():
    results = []
    for game in (AtariEnv("breakout"), ale_py.AtariEnv("breakout")):
        seeds = game.seed_game(2**40)
        game.load_game()
        state = game.clone_state(include_rng=True)
        early = [game.step(action % 4) for action in range(20)]
        game.restore_state(state)
        game.ale.setRAM(57, 2)  # the lives
        results.append((seeds, early, [game.step(action % 3) for action in range(20)]))
    assert_same(*results)
    assert results[0][2][-1][4]["lives"] == 2


def test_stick_positions_equal_gymnasiums():
    for position in itertools.product((-1, 0, 1), (-1, 0, 1), (False, True)):
        assert AtariEnv.map_action_idx(*position) is ale_py.AtariEnv.map_action_idx(*position)


@pytest.mark.exhaustive
@pytest.mark.parametrize("mode", [None, "async"])
def test_a_batch_is_the_single_envs_task(mode):
    options = {"num_workers": "auto"} if mode else {}
    ours = gym.make_vec("ALE/Asterix-v5", 2, mode, options, max_num_frames_per_episode=400)
    theirs = gymnasium.make_vec("ALE/Asterix-v5", 2, "sync", max_num_frames_per_episode=400)
    with ours:
        assert ours.single_observation_space.shape == (210, 160, 3)
        assert_same(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
        best = 0
        for actions in np.random.default_rng(0).integers(9, size=(110, 2)):
            result = ours.step(actions)
            assert_same(result, theirs.step(actions))
            best = max(best, result[1].max())
    assert best > 1  # not clipped


def prepared(library, env_id, between=lambda env: env, **arguments):
    game = library.make(env_id, frameskip=1, max_num_frames_per_episode=350)
    env = library.wrappers.AtariPreprocessing(between(game), **arguments)
    return library.wrappers.FrameStackObservation(env, 4)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        ("ALE/Pong-v5", {}),
        ("BreakoutNoFrameskip-v4", {"terminal_on_life_loss": True, "scale_obs": True}),
        ("ALE/Carnival-v5", {"grayscale_obs": False, "screen_size": (64, 48), "frame_skip": 3}),
        ("ALE/Qbert-v5", {"grayscale_newaxis": True, "frame_skip": 1, "noop_max": 0}),
    ],
)
def test_preprocessing_and_stacking_equal_gymnasiums(env_id, arguments):
    ours, theirs = (prepared(library, env_id, **arguments) for library in (gym, gymnasium))
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert_same_run(ours, theirs, 120, seed=3)


def test_preprocessing_goes_through_the_wrappers_inside_it():
    ours, theirs = (
        prepared(
            library,
            "ALE/Pong-v5",
            functools.partial(library.wrappers.TimeLimit, max_episode_steps=50),
        )
        for library in (gym, gymnasium)
    )
    assert_same_run(ours, theirs, 30)


def test_preprocessing_calls_an_overridden_or_replaced_step():
    class Generous(AtariEnv):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 1.0, *rest

    patched = AtariEnv("pong", frameskip=1)
    patched.step = lambda action: (None, 2.0, False, False, {})
    for game, reward in ((Generous("pong", frameskip=1), 4), (patched, 8)):
        env = gym.wrappers.AtariPreprocessing(game)
        env.reset()
        assert env.step(0)[1] == reward


def test_preprocessing_needs_a_reset_and_idles_with_continuous_actions():
    env = gym.wrappers.AtariPreprocessing(gym.make("PongNoFrameskip-v4", continuous=True))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    observation, info = env.reset()
    assert observation.shape == (84, 84)
    assert 1 <= info["episode_frame_number"] <= 30
