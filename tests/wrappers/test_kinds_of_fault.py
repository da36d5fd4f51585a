"""A property for each kind of fault that wrappers are prone to."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore as gym
from gymcore import wrappers
from gymcore.spaces import Box
from gymcore.wrappers.utils import RunningMeanStd, create_zero_array
from tests.support.compare import assert_same, assert_same_run
from tests.support.envs import Sampling, Scripted
from tests.support.strategies import any_spaces, array_products, array_spaces, fixed_spaces

NARROW = st.sampled_from([np.int8, np.uint8, np.int16, np.float16])


class Recorder(Scripted):
    def __init__(self, space):
        super().__init__()
        self.action_space = space

    def step(self, action):
        self.received = action
        return super().step(action)


@st.composite
def bounded_boxes(draw):
    """Draw boxes that are narrow in dtype, tiny, huge or far from zero."""
    dtype, low, high = draw(
        st.sampled_from(
            [
                (np.uint8, 0, 255),
                (np.int8, -128, 127),
                (np.int64, -3, 4),
                (np.float16, -6e4, 6e4),
                (np.float32, 1e6, 1e6 + 64),
                (np.float32, -3e38, 3e38),
                (np.float64, -1.7e308, 1.7e308),
            ]
        )
        | st.builds(
            lambda dtype, scale, start: (dtype, start * 10.0**scale, (start + 3) * 10.0**scale),
            st.sampled_from([np.float32, np.float64]),
            st.integers(-20, 20),
            st.integers(-3, 3),
        )
    )
    return Box(low, high, (2,), dtype)


def between(box, share):
    return (box.low.astype(float) * (1 - share) + box.high.astype(float) * share).astype(box.dtype)


# Arithmetic in a narrow dtype


@given(bounded_boxes(), st.sampled_from([(0, 1), (-1.0, 1.0), (0.1, 0.7), (0, 255)]))
def test_rescaled_observations_span_their_new_space(box, bounds):
    env = wrappers.RescaleObservation(Scripted(space=box), *bounds)
    for value, expected in ((box.low, bounds[0]), (box.high, bounds[1])):
        observation = env.observation(value)
        assert observation in env.observation_space
        np.testing.assert_allclose(observation, expected, atol=1e-3 * (bounds[1] - bounds[0]))


@given(bounded_boxes(), st.floats(-1, 1))
@pytest.mark.smoke
def test_rescaled_actions_stay_in_the_envs_space(box, push):
    env = wrappers.RescaleAction(Recorder(box), -1, 1)
    env.step(np.array([push, 1], env.action_space.dtype))
    assert env.unwrapped.received in box
    assert env.unwrapped.received[1] >= between(box, 0.999)[1]


@pytest.mark.parametrize("longdouble", [np.longdouble, np.float64], ids=["native", "as on Windows"])
@pytest.mark.parametrize("new", [1.0, 1e-300, 1e300])
@pytest.mark.parametrize("old", [1e-300, 1.7e308, np.finfo(float).max, np.iinfo(np.int64).max])
def test_extreme_boxes_rescale_whatever_a_long_double_is(monkeypatch, longdouble, old, new):
    monkeypatch.setattr(np, "longdouble", longdouble)
    box = Box(-old, old, (3,), np.asarray(old).dtype)
    new = new if box.dtype.kind == "f" else 1.0
    ours, theirs = np.array([-new, new / 2, new]), np.array([-old, old / 2, old], float)
    env = wrappers.RescaleAction(Recorder(box), -new, new)
    env.step(ours.astype(env.action_space.dtype))
    assert env.unwrapped.received in box
    np.testing.assert_allclose(env.unwrapped.received, theirs, 1e-6)
    observer = wrappers.RescaleObservation(Scripted(space=box), -new, new)
    np.testing.assert_allclose(observer.observation(env.unwrapped.received), ours, 1e-6)


@given(NARROW, st.sampled_from([wrappers.RepeatAction, wrappers.MaxAndSkipObservation]))
def test_summed_rewards_do_not_wrap(dtype, wrapper):
    env = wrapper(Scripted(reward=dtype(101), length=99), 40)
    env.reset()
    assert env.step(0)[1] == 4040


@given(NARROW, st.sampled_from([1, 30, 2000]))
def test_running_statistics_of_narrow_values(dtype, batch):
    values = np.random.default_rng(0).integers(0, 127, (2, batch, 3)).astype(dtype)
    statistics = RunningMeanStd(1e-9, (3,), np.float32)
    for each in values:
        statistics.update(each)
    wide = values.reshape(-1, 3).astype(float)
    np.testing.assert_allclose(
        [statistics.mean, statistics.var], [wide.mean(0), wide.var(0)], 1e-3, 1e-3
    )


def test_running_statistics_do_not_stall_in_a_long_run():
    statistics = RunningMeanStd(mean=np.float32([1]), var=np.float32([1]), count=1e8)
    statistics.update(np.float32([[2]]))
    assert statistics.mean[0] == pytest.approx(1 + 1e-8, abs=1e-12)


# Fixed epsilons


@given(bounded_boxes())
def test_bins_follow_the_range_at_any_scale(box):
    env = wrappers.DiscretizeObservation(Scripted(space=box), 2, multidiscrete=True)
    found = [
        env.observation(value)[0]
        for value in (box.low, between(box, 0.25), between(box, 0.75), box.high)
    ]
    assert found == [0, 0, 1, 1]
    acting = wrappers.DiscretizeAction(Recorder(box), 2, multidiscrete=True)
    first, second = centres = acting.action([0, 1])
    assert centres in box
    assert first < second


# A derived space that disagrees with its data

ANY_SPACE = [
    lambda env: wrappers.DelayObservation(env, 2),
    lambda env: wrappers.FrameStackObservation(env, 2),
    lambda env: wrappers.FrameStackObservation(env, 3, padding_type="zero"),
    lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 4), flatten=False),
    lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 4), normalize_time=True),
    wrappers.FlattenObservation,
]
ARRAYS = [
    wrappers.NormalizeObservation,
    wrappers.MaxAndSkipObservation,
    lambda env: wrappers.DtypeObservation(env, np.float64),
]


@given(
    st.tuples(any_spaces, st.sampled_from(ANY_SPACE))
    | st.tuples(array_spaces, st.sampled_from(ARRAYS))
)
def test_observations_are_in_the_wrappers_space(case):
    recipe, wrap = case
    env = wrap(Sampling(recipe(gym)))
    assert env.reset(seed=0)[0] in env.observation_space
    for _ in range(3):
        assert env.step(env.action_space.sample())[0] in env.observation_space


@given(any_spaces)
def test_the_blank_value_is_a_member(recipe):
    assert create_zero_array(recipe(gym)) in recipe(gym)


# An episode that ends inside a multi-step wrapper


@given(
    st.integers(1, 9),
    st.integers(2, 5),
    st.sampled_from([wrappers.RepeatAction, wrappers.MaxAndSkipObservation]),
)
def test_the_last_observation_and_every_reward_arrive(length, skip, wrapper):
    env = wrapper(Scripted(length=length), skip)
    for _ in range(2):
        env.reset()
        results = [env.step(0) for _ in range(-(-length // skip))]
        assert [result[2] for result in results] == [False] * (len(results) - 1) + [True]
        assert (results[-1][0][0], sum(result[1] for result in results)) == (length, length)


# State that survives a reset

STATEFUL = st.sampled_from(
    [
        lambda env: wrappers.DelayObservation(env, 3),
        lambda env: wrappers.FrameStackObservation(env, 2),
        lambda env: wrappers.MaxAndSkipObservation(env, 3),
        lambda env: wrappers.StickyAction(env, 0.7, (2, 5)),
        lambda env: wrappers.TimeLimit(env, 6),
        wrappers.TimeAwareObservation,
        wrappers.Autoreset,
    ]
)


@given(st.lists(STATEFUL, min_size=1, max_size=3), st.integers(1, 12))
def test_a_used_env_plays_as_a_new_one(layers, steps):
    def build():
        env = gym.make("Pendulum-v1")
        for wrap in layers:
            env = wrap(env)
        return env

    used = build()
    assert_same_run(used, build(), steps, seed=1)
    assert_same_run(used, build(), 12)


# Mutating what belongs to the caller, the env or a class


@given(STATEFUL)
def test_an_env_that_reuses_its_array_changes_no_kept_observation(wrap):
    buffer = np.zeros(2, np.float32)

    def overwrite(env):
        buffer[:] = env.time
        return buffer

    reusing, fresh = (
        wrap(wrappers.TimeLimit(Scripted(length=9, observe=observe), 9))
        for observe in (overwrite, None)
    )
    assert_same_run(reusing, fresh, 12)


def test_a_sticky_action_is_not_the_callers_array():
    env = wrappers.StickyAction(Recorder(Box(0, 9, (1,))), 0.999999)
    env.reset(seed=0)
    action = np.float32([1])
    env.step(action)
    action[0] = 2
    env.step(action)
    assert env.unwrapped.received.tolist() == [1]


@given(st.sampled_from([wrappers.HumanRendering, wrappers.RenderCollection]))
def test_class_metadata_is_left_alone(wrapper):
    before = copy.deepcopy(Scripted.metadata)
    assert len(wrapper(Scripted(render_mode="rgb_array")).metadata["render_modes"]) == 2
    assert Scripted.metadata == before


# Arguments lost through specs, JSON or make_vec


@given(st.integers(1, 4), st.floats(0, 0.9), st.floats(1, 20), st.sampled_from(["reset", "zero"]))
def test_arguments_reach_each_env_of_a_batch(size, chance, gravity, padding):
    env = wrappers.StickyAction(gym.make("Pendulum-v1", 5, g=gravity), chance, size)
    env = wrappers.FrameStackObservation(env, size, padding_type=padding)
    envs = gym.make_vec(gym.EnvSpec.from_json(env.spec.to_json()), 2)
    rebuilt = gym.make_vec(gym.EnvSpec.from_json(envs.spec.to_json()))
    assert_same_run(rebuilt.envs[1], env, 12)


# A vector wrapper that drifts from the single env's wrapper


@pytest.mark.exhaustive
@given(fixed_spaces | array_products, st.sampled_from(["NextStep", "SameStep", "Disabled"]))
def test_vector_wrappers_agree_on_any_space(recipe, mode):
    for name, args in (("FlattenObservation", ()), ("FrameStackObservation", (2,))):

        def batch(wrap):
            return gym.vector.SyncVectorEnv(
                [lambda: wrap(Sampling(recipe(gym)))] * 3, autoreset_mode=mode
            )

        outside = getattr(wrappers.vector, name)(batch(lambda env: env), *args)
        inside = batch(lambda env: getattr(wrappers, name)(env, *args))  # noqa: B023
        assert outside.observation_space == inside.observation_space
        assert_same_run(outside, inside, 6)


# Hash-order dependence


def test_results_do_not_depend_on_hash_order(site):
    script = """
        from tests.support.envs import SHOP
        env = gym.wrappers.FilterObservation(gym.make(SHOP), ["stock", "books", "day"])
        env = gym.wrappers.FrameStackObservation(gym.wrappers.TimeAwareObservation(env), 2)
        print(env.reset(seed=0), env.observation_space, env.spec.to_json(), list(gym.registry))
    """
    assert_same(*(site.run(script, PYTHONHASHSEED=seed) for seed in "12"))
