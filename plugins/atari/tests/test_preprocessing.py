"""`AtariPreprocessing` leaves out work, and that changes no result."""

import copy
import functools
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore import wrappers
from gymcore_atari import AtariEnv
from tests.support.compare import assert_same, assert_same_from_here


@functools.cache
def console(game):
    return AtariEnv(game, frameskip=1)


class Watching(gym.ObservationWrapper):
    shapes = ()

    def observation(self, observation):
        self.shapes += (observation.shape,)
        return observation


class Expected(gym.Wrapper):
    """Notes each frame in grey, as the emulator converts it."""

    def step(self, action):
        result = self.env.step(action)
        self.greys.append(self.unwrapped.ale.getScreenGrayscale())
        return result


@settings(max_examples=12)
@given(
    st.sampled_from(["enduro", "air_raid", "pong"]),  # a busy screen, a tall PAL one, a quiet one
    st.tuples(st.integers(8, 170), st.integers(8, 220)),
    st.integers(1, 4),
    st.integers(20, 90),
)
@example("enduro", (84, 84), 4, 88)
@example("pong", (84, 84), 4, 83)
@example("air_raid", (80, 125), 2, 31)
def test_images_are_opencvs_of_the_emulators_frames(game, size, skip, limit):
    inner = Expected(wrappers.TimeLimit(console(game), limit))
    env = wrappers.AtariPreprocessing(inner, 0, skip, size)
    for _ in range(2):
        image, has_ended = env.reset()[0], False
        frames = [env.ale.getScreenGrayscale(), 0]
        while True:
            frames[0] = np.maximum(*frames)
            assert_same(image, cv2.resize(frames[0], size, interpolation=cv2.INTER_AREA))
            assert all((a == b).all() for a, b in zip(env.obs_buffer, frames, strict=True))
            if has_ended:
                break
            inner.greys = []
            image, _, _, has_ended, _ = env.step(2)
            for index, grey in enumerate(inner.greys[: len(inner.greys) - has_ended]):
                if (age := skip - 1 - index) < 2:
                    frames[age] = grey


def count_colour_frames(env, monkeypatch):
    ale, calls = env.unwrapped.ale, []
    read = ale.getScreenRGB
    env.reset()
    env.step(0)  # the passive checker reads the first two
    monkeypatch.setattr(ale, "getScreenRGB", lambda: calls.append(1) or read())
    env.step(0)
    return len(calls)


@pytest.mark.parametrize(
    ("between", "frames"),
    [
        ([], 0),
        ([wrappers.PassiveEnvChecker, wrappers.OrderEnforcing], 0),
        ([wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics], 0),
        ([functools.partial(wrappers.TimeLimit, max_episode_steps=99)], 0),
        ([Watching], 4),
        ([Watching, wrappers.OrderEnforcing], 4),
        ([wrappers.RecordEpisodeStatistics, Watching], 4),
    ],
)
def test_colour_frames_are_built_only_for_a_reader(between, frames, monkeypatch):
    inner = functools.reduce(lambda env, wrapper: wrapper(env), between, console("pong"))
    env = wrappers.AtariPreprocessing(inner, noop_max=0)
    assert count_colour_frames(env, monkeypatch) == frames
    if frames:
        assert env.get_wrapper_attr("shapes") == ((210, 160, 3),) * 9
    if env.has_wrapper_attr("episode_lengths"):
        assert env.get_wrapper_attr("episode_lengths") == 8
    assert inner.step(0)[0].shape == (210, 160, 3)


@pytest.mark.parametrize("is_class", [False, True])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_step_that_is_patched_later_is_called_with_frames(is_class, depth, monkeypatch):
    layers = [console("pong")]
    for wrapper in (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker):
        layers.append(wrapper(layers[-1]))
    env, target = wrappers.AtariPreprocessing(layers[-1]), layers[depth]
    env.reset()
    env.step(0)
    original = type(target).step

    @functools.wraps(original)
    def step(self, action):
        frame, _, *rest = original(self, action)
        return frame, frame.shape[-1], *rest

    if is_class:
        monkeypatch.setattr(type(target), "step", step)
    else:
        monkeypatch.setitem(vars(target), "step", step.__get__(target))
    assert env.step(0)[1] == 12


def test_an_env_is_whole_again_after_a_bad_action():
    inner = wrappers.TimeLimit(console("pong"), 99)
    env = wrappers.AtariPreprocessing(inner)
    env.reset()
    with pytest.raises(gym.error.InvalidAction):
        env.step(6)
    assert inner.step(0)[0].shape == (210, 160, 3)


def test_a_patched_screen_is_the_one_shown(monkeypatch):
    env = wrappers.AtariPreprocessing(console("pong"))
    env.reset()
    monkeypatch.setattr(env.ale, "getScreenGrayscale", lambda out: out.fill(7), raising=False)
    assert np.unique(env.step(0)[0]).tolist() == [7]


def test_copies_and_restored_envs_show_the_same_images():
    env = wrappers.AtariPreprocessing(wrappers.TimeLimit(console("enduro"), 41), noop_max=0)
    env.reset()
    for _ in range(10):
        env.step(1)[0].fill(0)
    saved, twin = gym.snapshot(env), copy.deepcopy(env)
    env.reset()
    gym.restore(env, saved)
    assert_same_from_here(env, twin, 8)  # whose first shows the frames from before the snapshot


def test_without_llvmlite_the_images_are_the_same(site):
    program = """
        import zlib
        env = gym.wrappers.AtariPreprocessing(gym.make("PongNoFrameskip-v4"), noop_max=0)
        env.reset()
        assert zlib.crc32(b"".join(env.step(2)[0].tobytes() for _ in range(20))) == {}
    """
    env = wrappers.AtariPreprocessing(gym.make("PongNoFrameskip-v4"), noop_max=0)
    env.reset()
    checksum = zlib.crc32(b"".join(env.step(2)[0].tobytes() for _ in range(20)))
    site.write("llvmlite.py", "raise ImportError")
    site.run(program.format(checksum))
