"""What each release stored still opens, and goes on as it did then."""

import lzma
import pickle
import re
import subprocess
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
    # Compiling a class takes seconds.
    slow = [pytest.mark.exhaustive if re.match("M.*-batch", path.name) else () for path in found]
    cases = [pytest.param(path, marks=marks) for path, marks in zip(found, slow, strict=True)]
    return pytest.mark.parametrize("path", cases, ids=[f"{p.parent.name}-{p.stem}" for p in found])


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


@files("pickle.xz")
def test_a_compressed_pickle_resumes(path):
    # The walker was saved on Linux. A build of Box2D that rounds otherwise must refuse it.
    may_differ = path.name.startswith("BipedalWalker") and sys.platform != "linux"
    expected = np.load(path.with_suffix("").with_suffix(".npy"))
    with suppress(SnapshotError) if may_differ else nullcontext():
        env = pickle.loads(lzma.decompress(path.read_bytes()))
        for each in pickle.loads(pickle.dumps(env)), env:
            np.testing.assert_allclose(play(each, 5), expected, 1e-5, 1e-6)


def test_only_an_old_file_loads_the_migrations():
    script = """
import pickle, sys
import gymcore as gym
env, envs = gym.make("FrozenLake-v1", desc=["SG"]), gym.make_vec("CartPole-v1", 2, "sync")
pickle.loads(pickle.dumps([env, envs]))
gym.restore(gym.make(gym.EnvSpec.from_json(env.spec.to_json())), gym.snapshot(env))
print("gymcore._migrations" in sys.modules)
pickle.loads(pickle.loads(open(sys.argv[1], "rb").read())[0])
print("gymcore._migrations" in sys.modules)
"""
    path = Path(__file__).parent / "cf77d01/sync.pickle"
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert run.stdout.split() == ["False", "True"], run.stderr
