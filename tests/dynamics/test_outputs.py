"""States, observations and infos that change their form after the first steps."""

import math

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError, DynamicsError
from gymcore.spaces import Box, Discrete, Tuple
from tests.dynamics.test_changes import Parameters
from tests.support.compare import assert_same

LATE = 10**6


def batch(mode, space=None, **rules):
    rules = {
        "initial": lambda p, rng: 0,
        "transition": lambda p, state, action, rng: (state, 0.0, False),
        "observation": lambda p, state: 0,
    } | rules

    class Defined(DynamicsEnv):
        dynamics = Dynamics(parameters=Parameters, **rules)
        observation_space, action_space = space or Discrete(1), Discrete(1)

    envs = gym.make_vec(gym.EnvSpec("Defined-v0", Defined, disable_env_checker=True), 2, mode)
    envs.reset(seed=0)
    return envs


def step_late(envs, state=LATE):
    envs.set_attr("state", [state, state])
    return envs.step([0, 0])


def test_a_resets_info_is_cast_only_where_it_stays_equal():
    rules = {
        "initial": lambda p, rng: int(rng.integers(4)),
        "info": {"chance": lambda p, state: 0.5 if state == 3 else 1.0},
        "reset_info_types": {"chance": int},
    }
    batches, kinds = [batch(mode, **rules) for mode in ("compiled", "sync")], set()
    for seed in range(30):
        assert_same(*(infos := [envs.reset(seed=seed)[1] for envs in batches]))
        kinds.add(infos[0]["chance"].dtype.kind)
    assert kinds == {"i", "f"}


@pytest.mark.parametrize("mode", ["compiled", "sync"])
@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (Box(0, 255, (2,), np.uint8), lambda p, s: np.full(2, 300) if s else np.ones(2, np.uint8)),
        (Box(0, 9, (40,), int), lambda p, s: np.full(40, math.nan) if s else np.ones(40, int)),
        (Box(0, 9, (2,)), lambda p, s: np.zeros(3 if s else 2)),
        (Tuple([Discrete(2)] * 2), lambda p, s: [1, 1] if s else (0, 0)),
    ],
)
def test_an_observation_that_leaves_its_space_late_raises(mode, space, observation):
    envs = batch(mode, space, observation=observation)
    envs.step([0, 0])
    with pytest.raises(DynamicsError, match="observation"):
        step_late(envs)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        (lambda p, s: 2**60 + 1 if s else 1.0, r"2\*\*53"),
        (lambda p, s: np.full(2, 2**60 + 1) if s else np.ones(2), r"2\*\*53"),
        (lambda p, s: np.zeros(3 if s else 2), "shape"),
    ],
)
def test_an_info_that_its_array_cannot_hold_is_refused(info, message):
    envs = batch("compiled", info={"value": info})
    with pytest.raises(CompileError, match=message):
        step_late(envs)


def test_a_state_that_may_become_a_list_stays_in_python():
    rules = {
        "initial": lambda p, rng: (1, 1),
        "transition": lambda p, s, a, rng: ([0, 0] if s[0] == LATE else s, s == (0, 0), False),
    }
    with pytest.raises(CompileError, match="expected a tuple in the state"):
        batch("compiled", **rules)
    with pytest.warns(UserWarning, match="expected a tuple in the state"):
        envs = batch(None, **rules)
    step_late(envs, (LATE, 1))
    assert envs.step([0, 0])[1].tolist() == [0, 0]
