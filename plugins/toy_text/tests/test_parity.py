"""A seed gives Gymnasium's episode, in a single env and in a compiled batch."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore
from gymcore.vector import CompiledVectorEnv, SyncVectorEnv

CASES = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"success_rate": 0.7, "reward_schedule": (10, -2.5, -0.01)}),
    ("FrozenLake-v1", {"success_rate": 1.0}),
    ("FrozenLake-v1", {"desc": ["SFHFS", "FFFFG", "GHSFF"], "reward_schedule": [3, -2, -1]}),
    ("FrozenLake8x8-v1", {}),
    ("FrozenLake8x8-v1", {"is_slippery": False}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("Taxi-v4", {"fickle_passenger": True}),
    ("Taxi-v4", {"fickle_passenger": True, "fickle_probability": 0.9, "is_rainy": True}),
    ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.35}),
    ("Blackjack-v1", {}),
    ("Blackjack-v1", {"sab": False}),
    ("Blackjack-v1", {"sab": False, "natural": True}),
    ("Blackjack-v1", {"sab": True, "natural": True}),
]
TABLE_CASES = [case for case in CASES if case[0] != "Blackjack-v1"]


def play_both(ours, theirs, seed, steps, compare=lambda: None):
    theirs.action_space.seed(seed)
    results = ours.reset(seed=seed), theirs.reset(seed=seed)
    for _ in range(steps):
        np.testing.assert_equal(*results)
        assert list(map(type, results[0])) == list(map(type, results[1]))
        compare()
        if any(results[1][2:4]):
            results = ours.reset(), theirs.reset()
        else:
            action = theirs.action_space.sample(results[1][-1].get("action_mask"))
            results = ours.step(action), theirs.step(action)
    assert ours.np_random.bit_generator.state == theirs.np_random.bit_generator.state


@pytest.mark.exhaustive
@pytest.mark.parametrize(("env_id", "kwargs"), CASES)
def test_single_env_has_the_same_episodes_attributes_and_text(env_id, kwargs):
    names = {
        "Blackjack-v1": "player dealer dealer_top_card_suit dealer_top_card_value_str",
        "Taxi-v4": "s lastaction fickle_step",
    }.get(env_id, "s lastaction")
    mode = None if env_id == "Blackjack-v1" else "ansi"
    ours, theirs = (lib.make(env_id, render_mode=mode, **kwargs) for lib in (gymcore, gymnasium))

    def compare():
        for name in names.split():
            assert getattr(ours.unwrapped, name) == getattr(theirs.unwrapped, name)
        assert mode is None or ours.render() == theirs.render()

    play_both(ours, theirs, 7, 1500, compare)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("env_id", "kwargs"), CASES)
def test_compiled_batch_has_the_episodes_of_single_envs(env_id, kwargs):
    ours = gymcore.make_vec(env_id, 3, **kwargs)
    theirs = [gymnasium.make(env_id, **kwargs) for _ in range(3)]
    assert isinstance(ours, CompiledVectorEnv)
    observations, infos = ours.reset(seed=11)
    firsts = [env.reset(seed=11 + index) for index, env in enumerate(theirs)]
    got = observations, np.zeros(3), np.zeros(3, bool), np.zeros(3, bool), infos
    expected = [(observation, 0, False, False, info) for observation, info in firsts]
    for index, env in enumerate(theirs):
        env.action_space.seed(index)
    for _ in range(450):
        for index, (observation, *rest, info) in enumerate(expected):
            np.testing.assert_array_equal(np.asarray(got[0])[..., index], observation)
            assert [array[index] for array in got[1:4]] == rest
            np.testing.assert_equal({key: got[4][key][index] for key in info}, info)
        actions = []
        for index, env in enumerate(theirs):
            actions.append(env.action_space.sample(expected[index][4].get("action_mask")))
            if any(expected[index][2:4]):
                observation, info = env.reset()
                expected[index] = observation, 0, False, False, info
            else:
                expected[index] = env.step(actions[-1])
        got = ours.step(actions)


@pytest.mark.parametrize(("env_id", "kwargs"), TABLE_CASES)
def test_tables_and_constants_are_the_same(env_id, kwargs):
    ours, theirs = (lib.make(env_id, **kwargs).unwrapped for lib in (gymcore, gymnasium))
    assert ours.P == theirs.P
    names = "initial_state_distrib desc nrow ncol reward_range locs locs_colors max_row max_col"
    for name in f"{names} shape nS nA start_state_index is_slippery rainy_probability".split():
        if hasattr(theirs, name):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize("env_id", sorted(dict(CASES)))
def test_specs_and_spaces_are_the_same(env_id):
    ours, theirs = gymcore.make(env_id), gymnasium.make(env_id)
    for name in ("max_episode_steps", "reward_threshold", "kwargs"):
        assert getattr(ours.spec, name) == getattr(theirs.spec, name)
    assert repr(ours.observation_space) == repr(theirs.observation_space)
    assert repr(ours.action_space) == repr(theirs.action_space)


@given(
    rows=st.integers(2, 5).flatmap(
        lambda width: st.lists(
            st.text("SFFHG", min_size=width, max_size=width), min_size=1, max_size=5
        )
    ),
    success_rate=st.floats(0, 1),
    rewards=st.tuples(*[st.integers(-9, 9) | st.floats(-9, 9)] * 3),
    seed=st.integers(0, 2**64),
)
def test_any_lake_has_the_same_episodes(rows, success_rate, rewards, seed):
    desc = [*rows, "S" * len(rows[0])]
    kwargs = {"desc": desc, "success_rate": success_rate, "reward_schedule": rewards}
    ours, theirs = (
        lib.make("FrozenLake-v1", disable_env_checker=True, **kwargs)
        for lib in (gymcore, gymnasium)
    )
    assert ours.unwrapped.P == theirs.unwrapped.P
    play_both(ours, theirs, seed, 30)


# Gymnasium 0.29.1 gives these two the same episodes as 1.4 gives their successors.
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("old", "new", "frame"),
    [("Taxi-v3", "Taxi-v4", (350, 550, 3)), ("CliffWalking-v0", "CliffWalking-v1", (240, 720, 3))],
)
def test_old_ids_run_with_one_warning(old, new, frame):
    with pytest.warns(DeprecationWarning, match=new) as warnings:
        env = gymcore.make(old, render_mode="rgb_array")
    assert len(warnings) == 1
    play_both(env, gymnasium.make(new), 3, 500)
    assert env.render().shape == frame
    with pytest.warns(DeprecationWarning, match=new):
        assert isinstance(gymcore.make_vec(old, 2), CompiledVectorEnv)


def test_a_batch_without_a_map_name_has_a_random_map_for_each_env():
    envs = gymcore.make_vec("FrozenLake-v1", 3, map_name=None)
    assert isinstance(envs, SyncVectorEnv)
    maps = envs.get_attr("desc")
    assert len({desc.tobytes() for desc in maps}) == 3
    assert maps[0].shape == (8, 8)
    play_both(envs.envs[0], gymnasium.make("FrozenLake-v1", desc=maps[0]), 0, 100)
