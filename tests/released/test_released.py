"""What each release stored still opens, and goes on as it did then."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import gymcore as gym
from tests.released.cases import CASES, play

# The single envs were played on past the ends of their episodes.
pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(succeeded by|had terminated|within the obs)"),
    pytest.mark.smoke,
]


def files(suffix):
    found = sorted(Path(__file__).parent.glob(f"*/*.{suffix}"))
    assert found
    return pytest.mark.parametrize("path", found, ids=[f"{p.parent.name}-{p.stem}" for p in found])


@files("snapshot")
def test_a_snapshot_resumes(path):
    if path.stem == "BipedalWalker-v3" and sys.platform != "linux":
        pytest.skip("it was saved on Linux, and another build of Box2D rounds differently")
    with CASES[path.stem]() as env:
        gym.restore(env, gym.Snapshot.load(path))
        np.testing.assert_allclose(play(env, 5), np.load(path.with_suffix(".npy")), 1e-5, 1e-6)


@files("json")
def test_a_spec_builds_the_same_env(path):
    with gym.make(gym.EnvSpec.from_json(path.read_text())) as env, CASES[path.stem]() as wanted:
        assert str(env) == str(wanted)
        np.testing.assert_array_equal(env.reset(seed=0)[0], wanted.reset(seed=0)[0])


@files("pickle")
def test_a_pickle_resumes(path):
    saved, expected = pickle.loads(path.read_bytes())
    with pickle.loads(saved) as env:
        np.testing.assert_allclose(play(env, 5), expected, 1e-5, 1e-6)
        gym.restore(env, gym.snapshot(env))
