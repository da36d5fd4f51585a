"""`precision="fast"`: close to exact in one step, alike in distribution, and really vectorised."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.dynamics import Dynamics, DynamicsEnv, wrap_around
from gymcore.error import SnapshotError
from gymcore.spaces import Box, Discrete
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.envs import SHOP

VECTORISED = ["CartPole-v1", "Pendulum-v1", "Acrobot-v1"]


def both(env, count, **options):
    return [
        gym.make_vec(env, count, vector_kwargs={"precision": each, **options})
        for each in ("fast", "exact")
    ]


@pytest.mark.exhaustive
@pytest.mark.parametrize("env_id", [*VECTORISED, "MountainCar-v0", "MountainCarContinuous-v0"])
def test_one_step_is_within_a_millionth(env_id):
    fast, exact = both(env_id, 203, autoreset_mode="SameStep")
    exact.action_space.seed(0)
    fast.reset(seed=0)
    exact.reset(seed=0)
    for _ in range(8):
        for actions in [exact.action_space.sample()] * 3:  # held actions reach high speeds
            for _ in range(7):
                exact.step(actions)
        fast.reset()
        fast.set_attr("full_state", exact.get_attr("full_state"))
        ours, theirs = fast.step(actions), exact.step(actions)
        goes_on = ~(theirs[2] | theirs[3])
        states = [np.array(each.get_attr("full_state"))[goes_on] for each in (fast, exact)]
        np.testing.assert_allclose(*states, rtol=0, atol=1e-6)
        np.testing.assert_allclose(ours[0][goes_on], theirs[0][goes_on], rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(ours[1], theirs[1], rtol=0, atol=1e-6)
        assert_same(ours[2], theirs[2])


def first_returns(envs, seed):
    observations, _ = envs.reset(seed=seed)
    envs.action_space.seed(seed)
    returns, goes_on = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while goes_on.any():
        actions = envs.action_space.sample()
        if envs.spec.name == "Acrobot":  # random actions hardly ever get it up
            actions = np.where(actions > 0, 2 * (observations[:, 5] > 0), actions)
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += rewards * goes_on
        goes_on &= ~(terminated | truncated)
    return np.sort(returns)


@pytest.mark.exhaustive
@pytest.mark.parametrize("env_id", VECTORISED)
def test_returns_have_the_same_distribution(env_id):
    count = 2000
    fast, exact = map(first_returns, both(env_id, count), (0, count))
    assert len(np.unique(exact)) > 20
    gaps = np.searchsorted(fast, exact, "right") - np.searchsorted(exact, exact, "right")
    assert np.abs(gaps).max() / count < 1.95 * math.sqrt(2 / count)  # Kolmogorov-Smirnov, p = 0.001


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_autoreset_and_time_limits_are_as_in_an_exact_batch(mode):
    options = {"autoreset_mode": mode}
    fast = gym.make_vec(
        "CartPole-v1", 9, None, options | {"precision": "fast"}, max_episode_steps=15
    )
    assert_same_run(
        fast, gym.make_vec("CartPole-v1", 9, "sync", options, max_episode_steps=15), 80, rtol=1e-5
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize("env", [SHOP, "Blackjack-v1"], ids=["Shop", "Blackjack"])
def test_rules_that_do_not_vectorise_still_run(env):
    assert_same_run(*both(env, 5, autoreset_mode="SameStep"), 30, rtol=1e-6)


@pytest.mark.exhaustive
def test_a_parameter_that_was_compiled_in_can_still_change():
    fast, exact = both("CartPole-v1", 2)
    for envs in (fast, exact):
        envs.set_attr("sutton_barto_reward", [True, False])
    assert_same_run(fast, exact, 20, rtol=1e-5)
    saved = gym.snapshot(fast)
    new = gym.make_vec(fast.spec)
    gym.restore(new, saved)
    assert_same_from_here(new, fast, 30)
    with pytest.raises(SnapshotError, match="precision='fast'"):
        gym.restore(exact, saved)


@dataclass
class Dial:
    table: np.ndarray = field(default_factory=lambda: np.arange(3.0))


def turn(p, state, action, rng):
    return action[0], p.table[int(action[1])], False


def show(p, x):
    return math.sin(x), math.cos(x), x % -0.7, wrap_around(x, -1.0, 2.0)


def search(p, state, action, rng):
    place = 0
    while p.table[place] < action[1] - 5:
        place += 1
    return action[0], float(place), False


def dial(transition):
    class Turning(DynamicsEnv):
        dynamics = Dynamics(
            parameters=Dial, initial=lambda p, rng: 0.0, transition=transition, observation=show
        )

        def __init__(self):
            super().__init__()
            self.action_space = Box(0, 2, (2,), np.float64)
            self.observation_space = Box(-2, 2, (4,), np.float64)

    envs = gym.vector.CompiledVectorEnv(Turning, 1000, precision="fast")
    envs.reset()
    return envs


@pytest.mark.exhaustive
def test_the_replacements_are_accurate_for_angles_up_to_a_million():
    rng = np.random.default_rng(0)
    angles, places = (
        rng.normal(size=1000) * 10 ** rng.uniform(-9, 6, 1000),
        rng.integers(-3, 3, 1000),
    )
    seen, rewards, *_ = dial(turn).step(np.stack([angles, places], axis=1))
    np.testing.assert_allclose(seen, [show(None, x) for x in angles], rtol=0, atol=1e-9)
    assert_same(rewards, places % 3.0)


@pytest.mark.parametrize("transition", [turn, search])
def test_an_index_out_of_bounds_raises(transition):
    actions = np.zeros((1000, 2))
    actions[500, 1] = 9
    with pytest.raises(IndexError):
        dial(transition).step(actions)


def test_the_options_are_checked_and_give_way_to_sync():
    with pytest.raises(ValueError, match='precision: expected "exact" or "fast"'):
        gym.make_vec("CartPole-v1", 2, vector_kwargs={"precision": "float32"})
    with pytest.warns(UserWarning, match="sync backend.*precision"):
        envs = gym.make_vec("CartPole-v1", 2, None, {"precision": "fast"}, ["NormalizeReward"])
    assert envs.single_action_space == Discrete(2)


def count_packed_products(assembly):
    return len(re.findall(r"\b(?:v?mulpd|vfn?m(?:add|sub)\d+pd|fm(?:ul|la)\s.*\.2d)", assembly))


@pytest.mark.exhaustive
@pytest.mark.parametrize("env_id", VECTORISED)
def test_a_fast_kernel_uses_vector_instructions(env_id):
    envs = gym.make_vec(env_id, 8, vector_kwargs={"precision": "fast"})
    assert count_packed_products(envs._envs.job.listing(as_assembly=True)) >= 20


@pytest.mark.exhaustive
def test_an_exact_kernel_uses_them_too_and_stays_exact_beside_a_fast_one(capsys):
    assert main(["info", "CartPole-v1", "--code", "assembly"]) == 0
    assert count_packed_products(capsys.readouterr().out) >= 10
    for env_id in ("Pendulum-v1", "CartPole-v1"):
        gym.make_vec(env_id, 8, vector_kwargs={"precision": "fast"})
        assert_same_run(*(gym.make_vec(env_id, 35, mode) for mode in (None, "sync")), 210)
