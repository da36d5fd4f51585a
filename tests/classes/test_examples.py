"""Classes that were written without thought for a compiler."""

import warnings
from pathlib import Path

import pytest

import gymcore as gym
from tests.support.classes import load, spec_of
from tests.support.compare import assert_same_run

# These use NumPy's vector functions or its BLAS, whose last bits depend on the CPU.
ROUNDED = {"boat", "inventory", "portfolio", "quadrotor", "recommender", "trading"}
QUICK = {"corridor", "line", "gridworld", "connect_four"}
FILES = sorted(Path(__file__).with_name("envs").glob("*.py"))


@pytest.mark.parametrize(
    "path",
    [pytest.param(p, id=p.stem, marks=[pytest.mark.heavy] * (p.stem not in QUICK)) for p in FILES],
)
def test_it_compiles_as_it_is_and_equals_sync(path):
    spec = spec_of(load(path).Env, 60)
    with warnings.catch_warnings():
        if path.stem in ROUNDED:
            warnings.filterwarnings("ignore", ".*differs in its last bits")
        envs = gym.make_vec(spec, 4, "compiled")
    assert_same_run(envs, gym.make_vec(spec, 4, "sync"), 150, rtol=1e-4 * (path.stem in ROUNDED))
