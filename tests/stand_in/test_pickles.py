"""Spaces that Gymnasium pickled load under the stand-in, and the other way round."""

import pickle

import pytest

import gymcore as gym
from tests.support.site import ROOT

SPACES = """
import pickle
import numpy as np
from gymnasium import spaces

def build():
    box = spaces.Box(np.float32([-np.inf, 0]), np.float32([1, np.inf]))
    every = [
        box,
        spaces.Box(0, 255, (2, 3), np.uint8),
        spaces.Discrete(5, start=-2),
        spaces.MultiDiscrete([2, 7]),
        spaces.MultiBinary([2, 2]),
        spaces.Text(6, charset="a"),
        spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(4)]),
        spaces.Dict(a=spaces.Discrete(9), b=spaces.Dict(c=spaces.Box(0, 1, (2,)))),
        spaces.Sequence(spaces.Discrete(4)),
        spaces.Graph(spaces.Box(0, 1, (2,)), spaces.Discrete(3)),
    ]
    for space in every:
        space.seed(1)
    return every

def check(loaded):
    for space, expected in zip(loaded, build(), strict=True):
        assert type(space) is type(expected) and space == expected and repr(space) == repr(expected)
        sample = space.sample()
        assert sample in space and sample in expected
        if space.is_np_flattenable:
            assert spaces.flatten(space, sample).shape == (spaces.flatdim(expected),)
    assert loaded[0].bounded_below.tolist() == [False, True]
    print([np.asarray(space.sample()).tolist() for space in loaded[1:5]])
"""
SAVE = "made = build(); pickle.dump(made, open({path!r}, 'wb')); check(made)"
LOAD = "check(pickle.load(open({path!r}, 'rb')))"


def run(site, prelude, script, path):
    done = site.python("-c", prelude + SPACES + script.format(path=str(path)))
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_they_load_where_gymcore_is_absent(site, tmp_path):
    samples = run(site, "import gymcore.as_gymnasium", SAVE, path := tmp_path / "spaces")
    assert b"gymcore" not in path.read_bytes()
    assert run(site, "import sys; sys.modules['gymcore'] = None", LOAD, path) == samples


@pytest.mark.heavy
@pytest.mark.parametrize(
    "version", ["0.26.3", "0.27.1", "0.28.1", "0.29.1", "1.0.0", "1.1.1", "1.2.2", "1.4.0"]
)
def test_each_gymnasiums_load_here(site, overlay, tmp_path, version):
    requirements = tmp_path / "old-gymnasium.txt"
    requirements.write_text(f"gymnasium=={version}\ngymnasium-notices==0.0.1\njax-jumpy==1.0.0\n")
    prelude = f"import sys; sys.path.insert(0, {str(overlay(requirements).folder)!r})\n"
    prelude += "sys.modules['jax'] = None\n"  # 0.27 imports it if it can, and fails on today's
    prelude += f"import gymnasium; assert gymnasium.__version__ == {version!r}"
    samples = run(site, prelude, SAVE, tmp_path / "spaces")
    assert run(site, "import gymcore.as_gymnasium", LOAD, tmp_path / "spaces") == samples


def test_a_text_space_that_the_first_release_pickled_loads():
    space = pickle.loads((ROOT / "tests/samples/text-space-1.pickle").read_bytes())
    expected = gym.spaces.Text(5, min_length=2, charset="cab", seed=3)
    assert space == expected
    assert space.sample() == expected.sample()
