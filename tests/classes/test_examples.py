"""Classes that were written without thought for a compiler."""

from pathlib import Path

import pytest

import gymcore as gym
from tests.support.classes import load, spec_of
from tests.support.compare import assert_same_run

QUICK = {"corridor", "line", "gridworld", "connect_four"}
FILES = sorted(Path(__file__).with_name("envs").glob("*.py"))


@pytest.mark.parametrize(
    "path",
    [pytest.param(p, id=p.stem, marks=[pytest.mark.heavy] * (p.stem not in QUICK)) for p in FILES],
)
def test_it_compiles_as_it_is_and_equals_sync(path):
    spec = spec_of(load(path).Env, 60)
    assert_same_run(gym.make_vec(spec, 4, "compiled"), gym.make_vec(spec, 4, "sync"), 150)
