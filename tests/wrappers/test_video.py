import copy
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import av
import numpy as np
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.utils.files import open_new
from gymcore.utils.save_video import capped_cubic_video_schedule, save_video
from gymcore.vector import SyncVectorEnv
from gymcore.wrappers import RecordVideo, RenderCollection, vector
from tests.support.contract import MODES
from tests.support.envs import Scripted
from tests.support.processes import WINDOWS
from tests.support.videos import frames_of


class Fading(Scripted):
    """Its frames are of an odd size, and get brighter by 20 a step."""

    def __init__(self, **kwargs):
        super().__init__(render_mode="rgb_array", **kwargs)

    def render(self):
        return np.full((33, 47, 3), 20 * self.time % 256, np.uint8)


def decode(path):
    with av.open(f"file:{path}") as container:
        return frames_of(container)


def times(folder):
    """Return the step that each frame of each video shows."""
    return {
        path.name: [round(frame[5, 5].mean() / 20) for frame in decode(path)]
        for path in folder.iterdir()
    }


def play(env, episodes):
    for _ in range(episodes):
        env.reset()
        while not env.step(0)[2]:
            pass


def test_chosen_episodes_become_files_that_browsers_play(tmp_path):
    with RecordVideo(Fading(), tmp_path, lambda n: n % 2 == 0, name_prefix="run", fps=12.5) as env:
        play(env, 3)
    assert times(tmp_path) == {f"run-episode-{n}.mp4": [0, 1, 2, 3] for n in (0, 2)}
    path = tmp_path / "run-episode-0.mp4"
    with av.open(path) as container:
        [stream] = container.streams
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert (codec.height, codec.width, stream.average_rate) == (34, 48, 12.5)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_a_step_trigger_and_a_length_span_episodes(tmp_path):
    with RecordVideo(Fading(), tmp_path, step_trigger=lambda n: n == 1, video_length=3) as env:
        play(env, 3)
    assert times(tmp_path) == {"rl-video-step-1.mp4": [2, 3, 0, 1]}


def test_the_default_schedule():
    chosen = list(filter(capped_cubic_video_schedule, range(3000)))
    assert chosen == [0, 1, 8, 27, 64, 125, 216, 343, 512, 729, 1000, 2000]


def test_colours_survive(tmp_path):
    env = gym.make("CartPole-v1", render_mode="rgb_array")
    spec = RecordVideo(env, tmp_path).spec
    with gym.make(gym.EnvSpec.from_json(spec.to_json())) as recording:
        recording.reset(seed=0)
        frame = recording.render()
    [decoded] = decode(tmp_path / "rl-video-episode-0.mp4")
    assert np.abs(decoded.astype(int) - frame).mean() < 3


def test_a_list_mode_keeps_its_frames(tmp_path):
    with RecordVideo(RenderCollection(Fading()), tmp_path) as env:
        play(env, 1)
        assert [frame[0, 0, 0] for frame in env.render()] == [0, 20, 40, 60]
    assert times(tmp_path) == {"rl-video-episode-0.mp4": [0, 1, 2, 3]}


def test_the_video_is_kept_when_the_env_raises(tmp_path):
    env = RecordVideo(Fading(observe=lambda env: np.zeros(2) + 1 / (2 - env.time)), tmp_path)
    with pytest.raises(ZeroDivisionError):
        play(env, 1)
    assert times(tmp_path) == {"rl-video-episode-0.mp4": [0, 1]}


@pytest.mark.parametrize("ending", ["", "1 / 0", "raise KeyboardInterrupt", "del env"])
def test_the_video_is_kept_when_the_program_ends(site, tmp_path, ending):
    script = f"""if True:
        import gymcore as gym
        env = gym.wrappers.RecordVideo(gym.make("CartPole-v1", render_mode="rgb_array"), "videos")
        env.reset(), env.step(0), env.step(1)
        {ending}
    """
    site.python("-c", script)
    assert len(decode(tmp_path / "videos" / "rl-video-episode-0.mp4")) == 3


def test_memory_is_flat_in_the_episodes_length(tmp_path):
    with RecordVideo(Fading(length=10**6), tmp_path) as env:
        env.reset()
        tracemalloc.start()
        for _ in range(1000):
            env.step(0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 100 * env.render().nbytes
    assert len(decode(tmp_path / "rl-video-episode-0.mp4")) == 1001


@pytest.mark.smoke
def test_names_are_text(tmp_path):
    folder, prefix = "a: b %d", "pipe:1 $(x) %03d é"
    if WINDOWS:
        with pytest.raises(ValueError, match="name_prefix: Windows allows no ':'"):
            RecordVideo(Fading(), tmp_path, name_prefix=prefix)
        folder, prefix = folder.replace(":", ""), prefix.replace(":", "")
    folder = tmp_path / folder
    with RecordVideo(Fading(), folder, name_prefix=prefix) as env:
        play(env, 1)
        assert not copy.deepcopy(env).recording
    assert list(times(folder)) == [f"{prefix}-episode-0.mp4"]
    with pytest.raises(ValueError, match="name_prefix"):
        RecordVideo(Fading(), folder, name_prefix="../elsewhere")


def test_the_newest_video_has_the_name_and_earlier_ones_survive(tmp_path):
    for steps in range(3):
        with RecordVideo(Fading(), tmp_path) as env:
            env.reset()
            for _ in range(steps):
                env.step(0)
    save_video([np.full((9, 9, 3), 100, np.uint8)], tmp_path)
    assert times(tmp_path) == {
        "rl-video-episode-0.1.mp4": [0],
        "rl-video-episode-0.2.mp4": [0, 1],
        "rl-video-episode-0.3.mp4": [0, 1, 2],
        "rl-video-episode-0.mp4": [5],
    }


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_env_of_a_batch_has_a_video_of_its_own(tmp_path, mode):
    spec = gym.EnvSpec("Fading-v0", Fading)
    record = partial(RecordVideo, video_folder=tmp_path)
    with gym.make_vec(spec, 3, mode, wrappers=[record]) as envs:
        envs.reset(seed=0)
        envs.step([0] * 3)
    assert list(times(tmp_path).values()) == [[0, 1]] * 3


def test_many_writers_of_one_name_lose_nothing(tmp_path):
    def write(number):
        with open_new(tmp_path / "log.txt") as file:
            file.write(b"%d" % number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(200)))
    assert sorted(int(path.read_bytes()) for path in tmp_path.iterdir()) == list(range(200))


def test_save_video_streams_a_generator(tmp_path):
    frames = (np.full((9, 9, 3), 20 * step, np.uint8) for step in range(6))
    save_video(frames, tmp_path, lambda n: n == 4, lambda n: n in (10, 11), 3, "clip", 4, 10, fps=5)
    assert times(tmp_path) == {
        "clip-episode-4.mp4": [0, 1, 2],
        "clip-step-10.mp4": [1, 2, 3],
        "clip-step-11.mp4": [2, 3, 4],
    }


@pytest.mark.parametrize("bad", [np.zeros((8, 6, 3), np.uint8), np.zeros((8, 8, 3)), "text"])
def test_a_bad_frame_is_refused_and_the_rest_is_kept(tmp_path, bad):
    with pytest.raises(ValueError, match="frame: expected"):
        save_video([np.zeros((8, 8, 3), np.uint8), bad], tmp_path)
    assert times(tmp_path) == {"rl-video-episode-0.mp4": [0]}


@MODES
def test_a_batch_is_cut_at_its_first_envs_episodes(tmp_path, mode):
    inner = SyncVectorEnv([Fading, lambda: Fading(length=2), Fading, Fading], autoreset_mode=mode)
    with vector.RecordVideo(inner, tmp_path) as envs:
        envs.reset()
        for _ in range(9):
            ended = envs.step([0] * 4)[2]
            if mode == "Disabled" and ended.any():
                envs.reset(options={"reset_mask": ended})
    expected = [0, 1, 2] if mode == "SameStep" else [0, 1, 2, 3]
    assert times(tmp_path) == {f"rl-video-episode-{n}.mp4": expected for n in (0, 1)}
    assert decode(tmp_path / "rl-video-episode-0.mp4")[0].shape == (66, 94, 3)


@pytest.mark.parametrize(
    ("options", "shown", "shape"),
    [
        ({}, 64, (10 * 33, 7 * 47 + 1, 3)),
        ({"max_envs": 70}, 70, (10 * 33, 7 * 47 + 1, 3)),
        ({"max_envs": 4}, 4, (66, 94, 3)),
        ({"record_first_only": True}, 1, (34, 48, 3)),
    ],
)
def test_a_large_batch_draws_only_the_envs_that_are_shown(tmp_path, options, shown, shape):
    drawn = []

    class Counted(Fading):
        def render(self):
            drawn.append(self)
            return super().render()

    inner = SyncVectorEnv([Counted] * 100)
    with vector.RecordVideo(vector.RecordEpisodeStatistics(inner), tmp_path, **options) as envs:
        envs.reset()
    assert drawn == inner.envs[:shown]
    assert decode(tmp_path / "rl-video-episode-0.mp4")[0].shape == shape


def test_the_video_shows_what_a_wrapper_renders_of_a_compiled_batch(tmp_path):
    class Cropped(gym.vector.VectorWrapper):
        def render(self):
            return tuple(frame[:10, :10] for frame in self.env.render())

    inner = gym.make_vec("CartPole-v1", 5, render_mode="rgb_array")
    for name, batch, shape in (("a", Cropped(inner), (20, 20, 3)), ("b", inner, (800, 1200, 3))):
        envs = vector.RecordVideo(batch, tmp_path / name, max_envs=4)
        envs.reset()
        envs.stop_recording()
        assert decode(tmp_path / name / "rl-video-episode-0.mp4")[0].shape == shape


def test_the_command_line_records(tmp_path):
    path = tmp_path / "run.mp4"
    assert (
        main(["run", "CartPole-v1", "--steps", "5", "--num-envs", "4", "--video", str(path)]) == 0
    )
    assert [frame.shape for frame in decode(path)] == [(800, 1200, 3)] * 6
    assert main(["run", "CartPole-v1", "--video", str(tmp_path / "absent" / "run.mp4")]) == 1
