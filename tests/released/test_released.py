"""What each release stored still opens, and goes on as it did then."""

import pickle
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError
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
    # The walker was saved on Linux. A build of Box2D that rounds otherwise must refuse it.
    may_differ = path.stem == "BipedalWalker-v3" and sys.platform != "linux"
    with CASES[path.stem]() as env, suppress(SnapshotError) if may_differ else nullcontext():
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
