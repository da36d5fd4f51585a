import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore.error import InvalidAction, InvalidType, InvalidValue, UnsupportedMode
from gymcore.utils.window import Window
from gymcore_atari import AtariEnv
from tests.support.compare import assert_same


@pytest.fixture(scope="module")
def pong():
    return AtariEnv("pong", frameskip=(2, 5))


@pytest.fixture(scope="module")
def smooth_pong():
    return AtariEnv("pong", frameskip=(2, 5), continuous=True)


def condition(game):
    return game.clone_state(include_rng=True).serialize(), game.np_random.bit_generator.state


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"game": "MsPacman"}, InvalidValue, "Did you mean 'ms_pacman'"),
        ({"game": "../roms/pong"}, InvalidValue, "game: expected"),
        ({"game": "combat"}, InvalidValue, "game: expected"),
        ({"obs_type": "grey"}, InvalidValue, "obs_type.*grayscale"),
        ({"frameskip": 0}, InvalidValue, "frameskip"),
        ({"frameskip": 2.0}, InvalidType, "frameskip"),
        ({"frameskip": (3, 3)}, InvalidValue, r"frameskip\[1\]: expected at least 4"),
        ({"frameskip": (1, 2, 3)}, InvalidValue, "frameskip"),
        ({"repeat_action_probability": 25}, InvalidValue, "probability: expected 0 to 1"),
        ({"repeat_action_probability": float("nan")}, InvalidValue, "probability"),
        ({"repeat_action_probability": "0"}, InvalidType, "probability"),
        ({"repeat_action_probability": True}, InvalidType, "probability"),
        ({"continuous_action_threshold": -1}, InvalidValue, "threshold"),
        ({"full_action_space": "False"}, InvalidType, "full_action_space"),
        ({"max_num_frames_per_episode": 2**31}, InvalidValue, "max_num_frames"),
        ({"mode": 7}, InvalidValue, r"mode of pong: expected one of \[0, 1\]"),
        ({"difficulty": 9}, InvalidValue, r"difficulty of pong: expected one of \[0, 1, 2, 3\]"),
        ({"difficulty": "hard"}, InvalidType, "difficulty"),
        ({"render_mode": "ansi"}, UnsupportedMode, "render_mode"),
    ],
)
def test_bad_arguments_are_named(arguments, error, words):
    with pytest.raises(error, match=words):
        AtariEnv(**{"game": "pong", **arguments})


def test_numpy_numbers_and_lists_are_good_arguments():
    game = AtariEnv("pong", mode=np.int64(1), frameskip=[np.int8(3), 4], sound_obs=np.False_)
    before = game.reset()[1]["frame_number"]
    for action in (1, np.uint8(1), np.array(1)):
        info = game.step(action)[4]
    assert info["frame_number"] - before == 9
    assert game.clone_state().getCurrentMode() == 1


@given(
    st.integers(max_value=-1) | st.integers(min_value=6) | st.floats() | st.text() | st.just([1])
)
def test_a_bad_action_changes_nothing(pong, action):
    before = condition(pong)
    with pytest.raises(InvalidAction):
        pong.step(action)
    assert condition(pong) == before


@pytest.mark.parametrize("action", [1, [0, 0], [0, np.nan, 0], [0, np.inf, 0], [1e300, 0, 0]])
def test_a_bad_continuous_action_changes_nothing(smooth_pong, action):
    before = condition(smooth_pong)
    with pytest.raises(InvalidAction):
        smooth_pong.step(action)
    assert condition(smooth_pong) == before


def test_a_list_is_a_good_continuous_action(smooth_pong):
    start, runs = gym.snapshot(smooth_pong), []
    for action in ([0.7, 3, 1], np.array([0.7, 3, 1], np.float32)):
        gym.restore(smooth_pong, start)
        runs.append([smooth_pong.step(action) for _ in range(5)])
    assert_same(*runs)
    with pytest.raises(AttributeError, match="continuous"):
        smooth_pong.get_keys_to_action()


def test_calls_that_would_crash_the_emulator_are_refused(pong):
    before = condition(pong)
    with pytest.raises(InvalidAction):
        pong.ale.act(18)
    with pytest.raises(InvalidValue, match="another game"):
        pong.restore_state(AtariEnv("boxing").clone_state())
    with pytest.raises(InvalidType, match="ALEState"):
        pong.restore_state(b"state")
    with pytest.raises(InvalidValue):
        pong.reset(seed=-1)
    assert condition(pong) == before


def test_human_mode_shows_every_frame(monkeypatch):
    shown, show = [], Window.show

    def watch(window, frame, fps):
        shown.append(frame)
        show(window, frame, fps)

    monkeypatch.setattr(Window, "show", watch)
    with gym.make("ALE/Pong-v5", render_mode="human") as env:
        env.reset()
        observation = env.step(0)[0]
        assert env.render() is None
    assert len(shown) == 1 + 4
    assert_same(shown[-1][::3, ::5], observation)


def test_rendering_without_a_mode_warns(pong):
    with pytest.warns(UserWarning, match="render_mode"):
        assert pong.render() is None
