"""Programs that know only Gymnasium print the same on it as under the stand-in."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.heavy

PROGRAMS = Path(__file__).parent / "programs"


def python(site, *arguments):
    done = site.python(*map(str, arguments), OMP_NUM_THREADS="1")
    assert done.returncode == 0, done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith("result ")]


@pytest.mark.parametrize(
    "name", sorted({file.stem for file in PROGRAMS.glob("*.py")} - {"digest", "highway_video"})
)
def test_a_program_prints_the_same(site, name):
    results = python(site, "-m", "gymcore.as_gymnasium", PROGRAMS / f"{name}.py")
    assert results
    assert results == python(site, PROGRAMS / f"{name}.py")


def test_highways_video_has_the_frames_between_steps(site):
    [result] = python(site, "-m", "gymcore.as_gymnasium", PROGRAMS / "highway_video.py")
    assert int(result.split()[-1]) >= 3 * 5  # it simulates five frames a step


SAVE = """
import gymcore.as_gymnasium as gym
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize

class Squares(BaseFeaturesExtractor):
    def __init__(self, space: gym.spaces.Box):
        assert isinstance(space, gym.spaces.Box)
        super().__init__(space, spaces.flatdim(space))

    def forward(self, observations):
        return torch.square(observations)

envs = VecNormalize(make_vec_env("CartPole-v1", 2))
options = {"features_extractor_class": Squares}
model = PPO("MlpPolicy", envs, n_steps=32, policy_kwargs=options).learn(64)
model.save("model")
envs.save("normaliser")
"""
LOAD = """
import sys
sys.modules["gymcore"] = None
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

envs = VecNormalize.load("normaliser", make_vec_env("CartPole-v1", 2))
model = PPO.load("model", envs)
"""
REPORT = "print('result', model.policy.predict_values(torch.ones(1, 4)).item(), envs.obs_rms.mean)"


def test_a_model_saved_under_the_stand_in_loads_without_gymcore(site):
    saved = python(site, "-c", SAVE + REPORT)
    assert len(saved) == 1
    assert python(site, "-c", f"{LOAD}{REPORT}\nmodel.learn(64)") == saved
