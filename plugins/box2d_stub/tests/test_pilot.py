import re
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from gymnasium.envs.box2d import lunar_lander as original

import gymcore
from gymcore.envs.box2d.lunar_lander import heuristic

EXAMPLE = Path(__file__).parents[3] / "examples" / "record_lunar_lander.py"


def fly(env, seed):
    observation, rewards, ended = env.reset(seed=seed)[0], [], False
    while not ended:
        action = heuristic(env, observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        rewards.append(reward)
        ended = terminated or truncated
    assert action in env.action_space
    return rewards


@pytest.mark.parametrize("env_id", ["LunarLander-v3", "LunarLanderContinuous-v3"])
def test_the_pilot_solves_the_task(env_id):
    env = gymcore.make(env_id)
    assert sum(sum(fly(env, seed)) for seed in range(1000, 1100)) / 100 > 200


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_the_pilot_acts_as_gymnasiums_does(continuous, dtype):
    env = gymcore.make("LunarLander-v3", continuous=continuous)
    observations = np.random.default_rng(0).normal(0, 0.2, (2000, 8)).astype(dtype)
    observations[:, 6:] = observations[:, 6:] > 0.25
    for each in observations:
        assert np.array_equal(heuristic(env, each), original.heuristic(env, each))


@pytest.mark.exhaustive
def test_the_example_records_every_tenth_episode(tmp_path):
    folder = tmp_path / "my videos"
    command = [sys.executable, "-W", "error", EXAMPLE, "--folder", folder, "--episodes", "12"]
    printed = subprocess.check_output(command, text=True)
    assert float(re.search(r"episodes: (\S+)", printed)[1]) > 200
    names = {episode: f"lunar-lander-episode-{episode}.mp4" for episode in (0, 10)}
    assert {path.name for path in folder.iterdir()} == set(names.values())
    for episode, name in names.items():
        with av.open(folder / name) as video:
            stream = video.streams.video[0]
            codec = stream.codec_context
            assert (codec.width, codec.height, stream.average_rate) == (600, 400, 50)
            assert stream.frames == 1 + len(fly(gymcore.make("LunarLander-v3"), episode))
