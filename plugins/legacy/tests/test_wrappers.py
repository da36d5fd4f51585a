import copy
import json
import pickle

import av
import numpy as np
import pytest

import gymcore
import gymcore_legacy as gym
from gymcore_legacy import wrappers


def test_public_attributes_are_read_through_old_and_new_wrappers():
    env = wrappers.FrameStack(gymcore.wrappers.ClipReward(gym.make("CartPole-v1"), 0, 1), 2)
    assert env.gravity == 9.8
    with pytest.raises(AttributeError, match="private"):
        _ = env._max_episode_steps
    assert env.get_wrapper_attr("_max_episode_steps") == 500
    env.set_wrapper_attr("gravity", 1.6)
    assert env.unwrapped.gravity == 1.6


def test_a_wrapper_that_skips_its_constructor_is_told():
    class Forgetful(gym.Wrapper):
        def __init__(self, env):
            pass

    with pytest.raises(AttributeError, match=r"super\(\).__init__"):
        _ = Forgetful(None).gravity


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike(clone):
    env = wrappers.FrameStack(wrappers.NormalizeObservation(gym.make("CartPole-v1")), 2)
    env.reset(seed=0)
    np.testing.assert_array_equal(clone(env).step(1)[0], env.step(1)[0])


def test_episode_statistics_are_arrays_of_one():
    env = wrappers.RecordEpisodeStatistics(gym.make("MountainCar-v0", 2), deque_size=1)
    for _ in range(2):
        env.reset()
        assert env.step(0)[4] == {}
        episode = env.step(0)[4]["episode"]
        assert (episode["r"].tolist(), episode["r"].dtype) == ([-2], np.float32)
        assert (episode["l"].tolist(), episode["l"].dtype) == ([2], np.int32)
    assert (env.episode_count, len(env.return_queue)) == (2, 1)


def frames_in(path):
    with av.open(path) as video:
        return len(list(video.decode(video=0)))


def test_videos_are_written_with_their_metadata(tmp_path):
    def build():
        env = gym.make("CartPole-v1", 3, render_mode="rgb_array")
        return wrappers.RecordVideo(env, tmp_path, lambda episode: episode != 1)

    with gym.vector.SyncVectorEnv([build]) as envs:
        envs.reset(seed=0)
        for _ in range(7):
            envs.step([0])
    lengths = {path.name: frames_in(path) for path in tmp_path.glob("*.mp4")}
    assert lengths == {"rl-video-episode-0.mp4": 4, "rl-video-episode-2.mp4": 2}
    assert json.loads((tmp_path / "rl-video-episode-2.meta.json").read_text())["episode_id"] == 2


def test_a_video_that_is_never_closed_is_written_at_exit(site):
    site.run("""
        import gymcore_legacy as old
        env = old.wrappers.RecordVideo(old.make("CartPole-v1", render_mode="rgb_array"), "videos")
        env.reset()
        env.step(0)
    """)
    assert frames_in(site.folder.parent / "videos/rl-video-episode-0.mp4") == 2


@pytest.mark.parametrize(
    ("wrap", "words"),
    [
        (wrappers.ClipAction, "expected a Box"),
        (wrappers.FilterObservation, "expected a Dict"),
        (wrappers.GrayScaleObservation, r"\(h, w, 3\)"),
        (wrappers.VectorListInfo, "expected a batch"),
        (lambda env: wrappers.FrameStack(env, 0), "num_stack"),
        (lambda env: wrappers.RecordVideo(env, "videos"), "rgb_array"),
        (lambda env: wrappers.ResizeObservation(env, (1, 2, 3)), "height, width"),
        (lambda env: wrappers.TransformReward(env, 3), "expected a function"),
        (lambda env: gym.Wrapper(type(env)), "expected an env"),
    ],
)
def test_bad_input_is_named(wrap, words):
    with pytest.raises(gym.error.Error, match=words):
        wrap(gym.make("CartPole-v1"))
