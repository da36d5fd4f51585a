"""Envs that reuse their objects, videos of one name, and snapshots."""

import json
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

import gymcore
import gymcore_legacy as gym
from gymcore_legacy import wrappers
from gymcore_legacy.wrappers.monitoring.video_recorder import VideoRecorder

each_batch = pytest.mark.parametrize("batch", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])


class Reusing(gym.Env):
    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.MultiDiscrete([3])

    def __init__(self, info=None):
        self.time, self.info = np.zeros(1, np.float32), {} if info is None else info

    def reset(self, seed=None, options=None):
        self.time[:] = 0
        self.info.clear()
        return self.time, self.info

    def step(self, action):
        self.info["action"] = int(action[0])
        action[:] = 0
        self.time += 1
        return self.time, 1.0, bool(self.time[0] == 2), False, self.info


def test_the_wrappers_reset_leaves_the_final_results_alone():
    env = wrappers.AutoResetWrapper(Reusing())
    env.reset()
    info = [env.step(np.array([2])) for _ in range(2)][-1][4]
    assert (info["final_observation"].tolist(), info["final_info"]) == ([2], {"action": 2})


@each_batch
def test_a_batch_shares_nothing_with_its_envs(batch):
    shared, actions = {}, np.array([[1], [2]])
    with batch([lambda: wrappers.FrameStack(Reusing(shared), 3)] * 2) as envs:
        envs.reset()
        assert envs.step(actions)[4]["action"].tolist() == [1, 2]
        infos = envs.step(actions)[4]
    assert isinstance(infos["final_observation"][0], wrappers.LazyFrames)
    assert np.ravel(infos["final_observation"][0]).tolist() == [0, 1, 2]
    assert infos["final_info"].tolist() == [{"action": 1}, {"action": 2}]
    assert actions.tolist() == [[1], [2]]


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper, wrappers.EnvCompatibility])
def test_one_env_cannot_be_in_a_batch_twice(wrap):
    env = Reusing()
    with pytest.raises(gymcore.error.InvalidValue, match="same env"):
        gym.vector.SyncVectorEnv([lambda: wrap(env)] * 2)


def test_infos_accumulate_as_the_env_inside_says():
    env = Reusing()
    env.accumulate_info = lambda earlier, later: earlier
    assert gym.Wrapper(wrappers.EnvCompatibility(env)).accumulate_info({"a": 1}, {}) == {"a": 1}
    plain = type("Plain", (), {"reset": None, "step": None})()
    assert gym.Wrapper(plain).accumulate_info({"a": 1}, {}) == {}


def stacked():
    return wrappers.FrameStack(wrappers.FrameStack(gym.make("CartPole-v1", 5), 2), 3)


@pytest.mark.parametrize(
    "batch", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv, gymcore.vector.SyncVectorEnv]
)
def test_frame_stacks_are_saved_exactly(batch):
    with batch([stacked] * 2) as envs, batch([stacked] * 2) as other:
        envs.reset(seed=0)
        envs.step([0, 1])
        gymcore.restore(other, gymcore.Snapshot.from_bytes(gymcore.snapshot(envs).to_bytes()))
        for _ in range(7):
            np.testing.assert_array_equal(envs.step([0, 1])[0], other.step([0, 1])[0])


def recorder(base, length):
    """Return a recorder with `length` frames, which its metadata says too."""
    env = gym.make("CartPole-v1", render_mode="rgb_array")
    env.reset()
    made = VideoRecorder(env, base_path=base, metadata={"length": length}, disable_logger=True)
    made.recorded_frames = [np.zeros((16, 16, 3), np.uint8)] * length
    return made


def lengths(folder):
    """Return the frames of each video, and what each file of metadata says."""
    found = {path.name: json.loads(path.read_text())["length"] for path in folder.glob("*.json")}
    for path in folder.glob("*.mp4"):
        with av.open(path) as video:
            found[path.name] = len(list(video.decode(video=0)))
    assert len(found) == len(list(folder.iterdir()))
    return found


def test_earlier_videos_are_kept_with_their_metadata(tmp_path):
    recorder(tmp_path / "v", 1).close()
    second, empty, newest = (recorder(tmp_path / "v", length) for length in (2, 0, 3))
    for each in (newest, second, empty):
        each.close()
    assert lengths(tmp_path) == {
        **{"v.1.mp4": 1, "v.1.meta.json": 1, "v.2.mp4": 2, "v.2.meta.json": 2},
        **{"v.3.meta.json": 0, "v.mp4": 3, "v.meta.json": 3},
    }
    assert (second.path, newest.path) == (str(tmp_path / "v.2.mp4"), str(tmp_path / "v.mp4"))


def test_recorders_that_race_lose_nothing(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda length: recorder(tmp_path / "v", length).close(), range(1, 7)))
    assert sorted(lengths(tmp_path).values()) == sorted([*range(1, 7)] * 2)


@each_batch
def test_each_env_and_each_run_has_its_own_video(batch, tmp_path):
    def build():
        return wrappers.RecordVideo(gym.make("CartPole-v1", render_mode="rgb_array"), tmp_path)

    for _ in range(2):
        with batch([build] * 2) as envs:
            envs.reset()
    assert len(list(tmp_path.glob("*.mp4"))) == len(list(tmp_path.glob("*.meta.json"))) == 4
