"""Reading and changing the tables and the state of the grid worlds."""

import copy
import pickle
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore
from gymcore.envs.toy_text import FrozenLakeEnv, TaxiEnv
from gymcore.envs.toy_text.utils import categorical_sample
from gymcore.error import (
    DynamicsError,
    InvalidAction,
    InvalidProbability,
    InvalidType,
    InvalidValue,
)
from gymcore.spaces import Discrete
from gymcore.vector import CompiledVectorEnv

GRIDS = ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"]
JUMP = (1.0, 9, 7.5, True)


def assign_outcomes(env):
    env.P[env.s][1] = [JUMP]


def refill_outcomes(env):
    env.P[env.s][1].clear()
    env.P[env.s][1].append(JUMP)


def assign_state(env):
    env.P[env.s] = {1: [JUMP]}


def fill_after_assigning(env):
    table = env.P = {}
    table[env.s] = {1: [JUMP]}


@pytest.mark.parametrize("env_id", GRIDS)
@pytest.mark.parametrize(
    "edit", [assign_outcomes, refill_outcomes, assign_state, fill_after_assigning]
)
def test_step_follows_an_edit_to_p(env_id, edit):
    env = gymcore.make(env_id)
    env.reset(seed=0)
    edit(env.unwrapped)
    assert env.step(1)[:3] == (9, 7.5, True)
    assert gymcore.make(env_id).unwrapped.P != env.unwrapped.P


def test_a_table_held_across_steps_and_copies_stays_live():
    env = gymcore.make("Taxi-v4")
    table = env.unwrapped.P
    env.reset(seed=0)
    state = env.step(0)[0]
    env.unwrapped.fickle_passenger = True
    twin = copy.deepcopy(env)
    table[state][1] = [JUMP]
    twin.unwrapped.P[state][1] = [(1.0, 3, 2, False)]
    assert env.step(1)[:2] == (9, 7.5)
    assert twin.step(1)[:2] == (3, 2)


@pytest.mark.parametrize("env_id", GRIDS)
def test_reset_follows_edits_to_the_initial_distribution(env_id):
    env = gymcore.make(env_id)
    chances = env.unwrapped.initial_state_distrib
    env.reset(seed=0)
    chances[:] = 0
    chances[[2, 9]] = 0.5
    assert {env.reset()[0] for _ in range(30)} == {2, 9}
    env.unwrapped.initial_state_distrib = np.eye(len(chances))[4].tolist()
    assert env.reset()[0] == 4
    env.unwrapped.initial_state_distrib[5] = 1
    with pytest.raises(InvalidProbability, match="initial_state_distrib"):
        env.reset()


@pytest.mark.parametrize(
    "outcomes", [[], [(0.5, 1, 0, False)], [(np.nan, 1, 0, False)], [JUMP] * 2]
)
def test_probabilities_that_do_not_add_up_are_refused(outcomes):
    env = gymcore.make("FrozenLake-v1")
    env.reset(seed=0)
    env.unwrapped.P[0][1] = outcomes
    with pytest.raises(InvalidProbability, match="add up to 1"):
        env.step(1)
    assert env.unwrapped.s == 0


def test_a_missing_table_or_state_is_named():
    env = gymcore.make("FrozenLake-v1")
    env.reset(seed=0)
    with pytest.raises(InvalidType, match="P: expected a dict"):
        env.unwrapped.P = None
    del env.unwrapped.P[0]
    with pytest.raises(InvalidValue, match="no entry for state 0"):
        env.step(0)


@pytest.mark.parametrize(
    "outcomes", [[], [(1.0, 16, 0, False)], [(1.0, -1, 0, False)], [(1.0, 2)], [(2, 1, 0, 0)], None]
)
def test_a_batch_refuses_a_bad_table_and_keeps_its_own(outcomes):
    envs = gymcore.make_vec("FrozenLake-v1", 2, "compiled")
    table = FrozenLakeEnv().P
    table[3][1] = outcomes
    with pytest.raises(DynamicsError, match=r"P\[3\]\[1\]"):
        envs.set_attr("P", table)
    assert envs.get_attr("P") == (FrozenLakeEnv().P,) * 2


@pytest.mark.parametrize("env_id", GRIDS)
def test_compiled_batch_serves_attributes_as_sync_does(env_id):
    compiled, sync = (gymcore.make_vec(env_id, 2, mode) for mode in (None, "sync"))
    table = gymcore.make(env_id).unwrapped.P
    table[2][1] = [(0.25, target, 0.5 * target, False) for target in (0, 1, 3, 4)]
    starts = np.zeros(len(table))
    starts[[2, 3]] = 0.5
    runs = []
    for envs in (compiled, sync):
        envs.set_attr("P", table)
        envs.set_attr("initial_state_distrib", starts)
        results = [envs.reset(seed=4), envs.get_attr("lastaction")]
        envs.set_attr("s", [2, 8])
        results.append(envs.step([1, 2]))
        results += map(envs.get_attr, ["s", "lastaction", "initial_state_distrib"])
        assert envs.get_attr("P") == (table, table)
        runs.append(results)
    np.testing.assert_equal(*runs)
    assert runs[0][2][4]["prob"][0] == 0.25


def test_each_env_can_have_its_own_table():
    envs = gymcore.make_vec("FrozenLake-v1", 2)
    envs.set_attr("P", [FrozenLakeEnv(reward_schedule=(0, 0, ice)).P for ice in (3, 4)])
    envs.reset(seed=0)
    assert envs.step([0, 0])[1].tolist() == [3, 4]


def test_a_subclass_with_an_extra_state_is_compiled_with_it():
    class Trapdoor(FrozenLakeEnv):
        def __init__(self):
            super().__init__()
            self.P[16] = {action: [(1.0, 16, 0, True)] for action in range(4)}
            self.P[0][3] = [(1.0, 16, -5, True)]
            self.observation_space = Discrete(17)

    envs = CompiledVectorEnv(Trapdoor, 2)
    envs.reset(seed=0)
    np.testing.assert_equal(envs.step([3, 3])[:3], ([16, 16], [-5, -5], [True, True]))


def test_a_subclass_decides_the_action_mask():
    class NoReversing(TaxiEnv):
        def action_mask(self, state):
            return super().action_mask(state) * np.int8([1, 1, 1, 0, 1, 1])

    env = NoReversing()
    assert not any(env.reset(seed=seed)[1]["action_mask"][3] for seed in range(20))


def test_taxi_helpers_agree_with_gymnasium_in_every_state():
    ours, theirs = TaxiEnv(), gymnasium.make("Taxi-v4").unwrapped
    for state in range(500):
        assert ours.decode(state) == theirs.decode(state)
        assert ours.encode(*np.int8(ours.decode(state))) == state
        np.testing.assert_array_equal(
            ours.action_mask(state), theirs.action_mask(state), strict=True
        )
    assert ours.encode(np.uint8([0, 4]), 4, 4, 3).tolist() == [99, 499]
    envs = gymcore.make_vec("Taxi-v4", 2)
    assert envs.call("decode", 328) == ((3, 1, 2, 0),) * 2
    assert envs.call("encode", 3, 1, 2, 0) == (328, 328)
    np.testing.assert_equal(envs.call("action_mask", 328)[1], theirs.action_mask(328))


def test_editing_a_returned_mask_changes_no_later_one():
    env = gymcore.make("Taxi-v4")
    env.reset(seed=0)[1]["action_mask"][:] = 0
    assert env.reset(seed=0)[1]["action_mask"].any()


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(0, 2**32))
def test_categorical_sample_draws_as_gymnasium_does(weights, seed):
    from gymnasium.envs.toy_text.utils import categorical_sample as reference

    chances = np.array(weights) / (sum(weights) + 1)  # some is left over
    ours, theirs = np.random.default_rng(seed), np.random.default_rng(seed)
    for _ in range(10):
        assert categorical_sample(chances, ours) == reference(chances, theirs)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("build", [gymcore.make, lambda i, **k: gymcore.make_vec(i, 2, **k)])
@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("FrozenLake8x8-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {"is_rainy": True, "fickle_passenger": True}),
        ("Blackjack-v1", {}),
    ],
)
def test_a_copy_continues_exactly(env_id, kwargs, build, clone):
    env = build(env_id, render_mode="rgb_array", **kwargs)
    env.action_space.seed(0)
    env.reset(seed=2)
    env.render()
    twin = clone(env)
    for _ in range(60):
        action = env.action_space.sample()
        result = env.step(action)
        np.testing.assert_equal(twin.step(action), result)
        if np.any(result[2]):
            np.testing.assert_equal(twin.reset(), env.reset())
    assert np.array_equal(twin.render(), env.render())


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        ("FrozenLake-v1", "success_rate", 1.5),
        ("FrozenLake-v1", "success_rate", float("nan")),
        ("FrozenLake-v1", "success_rate", "0.5"),
        ("FrozenLake-v1", "reward_schedule", (1, 0)),
        ("FrozenLake-v1", "reward_schedule", "100"),
        ("FrozenLake-v1", "reward_schedule", (1, None, 0)),
        ("FrozenLake-v1", "map_name", "5x5"),
        ("FrozenLake-v1", "map_name", ["SG"]),
        ("FrozenLake-v1", "is_slippery", "False"),
        ("FrozenLake-v1", "render_mode", "text"),
        ("CliffWalking-v1", "is_slippery", 0.5),
        ("Taxi-v4", "is_rainy", "no"),
        ("Taxi-v4", "fickle_passenger", 0.3),
        ("Taxi-v4", "rainy_probability", -0.1),
        ("Taxi-v4", "fickle_probability", 30),
        ("Blackjack-v1", "natural", "yes"),
    ],
)
def test_a_bad_argument_is_named(env_id, name, value):
    with pytest.raises(InvalidValue, match=name):
        gymcore.make(env_id, **{name: value})


def test_taxi_v3_sends_rain_to_v4():
    with (
        pytest.warns(DeprecationWarning, match="v4"),
        pytest.raises(InvalidType, match="use Taxi-v4"),
    ):
        gymcore.make("Taxi-v3", is_rainy=True)


def test_values_out_of_range_change_nothing():
    env = TaxiEnv()
    state, _ = env.reset(seed=0)
    for value in (-1, 500, 2.5, None):
        with pytest.raises(InvalidValue, match=r"s: expected (an integer|at least 0|at most 499)"):
            env.s = value
        with pytest.raises(InvalidValue, match="state"):
            env.decode(value)
    with pytest.raises(InvalidValue, match="taxi_col"):
        env.encode(0, 5, 0, 0)
    with pytest.raises(InvalidAction):
        env.step(-1)
    assert (env.s, env.lastaction) == (state, None)


def test_changing_an_argument_that_p_was_built_from_warns():
    env = FrozenLakeEnv()
    env.is_slippery = True
    with pytest.warns(UserWarning, match="is_slippery was built into P"):
        env.is_slippery = False


@pytest.mark.parametrize(
    "outcomes",
    [
        [(1.0, -1, 0, False)],
        [(1.0, 16, 0, False)],
        [(1.0, 0.5, 0, False)],
        [("1", 0, 0, False)],
        [(1.5, 0, 0, False), (-0.5, 0, 0, False)],
        [(np.nan, 0, 0, False)],
        [(1.0, 0, 0)],
        [],
    ],
)
def test_a_batch_names_the_one_bad_entry_of_a_table(outcomes):
    table = FrozenLakeEnv().P
    table[6][2] = outcomes
    with pytest.raises(gymcore.error.Error, match=r"P\[6\]\[2\]"):
        gymcore.make_vec("FrozenLake-v1", 2, "compiled").set_attr("P", table)


def test_a_batch_reads_any_type_of_number_in_a_table():
    table = FrozenLakeEnv().P
    table[0][2] = [(Fraction(1), np.uint8(15), Fraction(5, 2), "yes")]
    envs = gymcore.make_vec("FrozenLake-v1", 1)
    envs.set_attr("P", table)
    envs.reset(seed=0)
    assert [part[0] for part in envs.step([2])[:3]] == [15, 2.5, True]
