"""Where a wrapper has a quick way for the usual values, it gives what the general way gives."""

from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gymcore import wrappers
from gymcore.error import InvalidAction
from gymcore.spaces import Box, Dict, Discrete, flatten
from gymcore.spaces.actions import check_action
from gymcore.vector import SyncVectorEnv
from gymcore.vector.infos import add_info
from gymcore.wrappers.utils import RunningMeanStd, rescale_box
from tests.support.compare import assert_same
from tests.support.envs import Scripted

FLOATS = st.sampled_from([np.float32, np.float64])


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except (InvalidAction, ValueError) as error:
        return type(error), str(error)
    return type(result), np.asarray(result).dtype, np.shape(result), np.asarray(result).tobytes()


@given(st.lists(st.floats(), min_size=1, max_size=4), st.sampled_from([None, 1, 2]))
@example([np.inf, -np.inf], None)
@example([0.0, np.nan], None)
@example([0.0, 0.0, 0.0, np.nan], 2)
def test_an_array_of_floats_is_checked_as_its_list_is(values, num_envs):
    action = np.array(values)
    action = action.reshape(-1, 2) if num_envs and len(values) % 2 == 0 else action
    forms = action, action.tolist()
    quick, general = (outcome(check_action, Box(-1, 1, (2,)), form, num_envs) for form in forms)
    assert quick == general


@given(st.integers(-3, 3), st.integers(-5, 7), st.sampled_from([int, np.int64]))
def test_a_choice_is_checked_and_flattened_as_its_array_is(start, value, kind):
    for function in (check_action, flatten):
        space = Discrete(3, start=start)
        quick, general = (outcome(function, space, form) for form in (kind(value), np.array(value)))
        assert quick == general or quick[0] is general[0] is not np.ndarray


@given(
    st.floats() | st.sampled_from([0.0, -0.0, 1.0]),
    st.sampled_from([(-1, 1), (0, 1), (-1.5, 0.0), (None, 0), (-0.0, None), (None, 2.5), (1, 1)]),
)
def test_a_reward_is_clipped_as_numpy_does(reward, bounds):
    wrapper = wrappers.ClipReward(Scripted(), *bounds)
    assert outcome(wrapper.reward, reward) == outcome(np.clip, reward, *bounds)


@given(
    st.sampled_from([np.float32, np.float64, np.uint8, np.int64, bool]),
    FLOATS,
    st.sampled_from([(), (3,), (2, 2)]),
)
def test_one_value_counts_as_its_moments_do(dtype, kept_as, shape):
    quick, general = (RunningMeanStd(shape=shape, dtype=kept_as) for _ in range(2))
    for x in np.random.default_rng(0).uniform(0, 250, (5, 1, *shape)).astype(dtype):
        quick.update(x)
        general.update_from_moments(x.mean(axis=0), x.var(axis=0), 1)
        assert_same(vars(quick), vars(general))


@given(FLOATS, FLOATS, st.floats(-9, 9), st.floats(0.01, 9), st.floats(-9, 9), st.floats(0.01, 9))
def test_an_array_is_rescaled_as_its_entries_are(dtype, given_as, low, span, new_low, new_span):
    old = Box(dtype(low), dtype(low + span), (3,), dtype)
    new, forward, backward = rescale_box(old, new_low, new_low + new_span)
    for convert, box in ((forward, old), (backward, new)):
        values = np.array([box.low[0], box.high[0], box.high[0] + 1], given_as)
        assert_same(convert(values), convert(list(values)))


@given(FLOATS, st.sampled_from("CF"), st.booleans())
def test_a_flat_observation_is_a_copy_in_the_spaces_dtype(dtype, order, is_nested):
    box, value = Box(0, 9, (2, 3)), np.arange(6).reshape(2, 3).astype(dtype, order)
    wrapper = wrappers.FlattenObservation(Scripted(space=Dict(a=box) if is_nested else box))
    flat = wrapper.observation({"a": value} if is_nested else value)
    assert_same(flat, np.arange(6, dtype=np.float32))
    assert not np.shares_memory(flat, value)


@pytest.mark.parametrize("multidiscrete", [False, True])
def test_one_action_is_discretized_as_a_batch_is(multidiscrete):
    env = Scripted()
    env.action_space = Box(-3, 8, (2, 2), np.int16)
    wrapper = wrappers.DiscretizeAction(env, (2, 3, 4, 5), multidiscrete)
    wrapper.action_space.seed(0)
    actions = [wrapper.action_space.sample() for _ in range(20)]
    singly = np.array(list(map(wrapper.action, actions)))
    assert_same(singly, wrapper.convert_batch(np.array(actions)))


@pytest.mark.parametrize("hand_out", [lambda x: x, lambda x: x[:], np.copy])
def test_a_kept_frame_is_safe_from_an_env_that_reuses_its_own(hand_out):
    class Reusing(Scripted):
        canvas = np.zeros((2, 2, 3), np.uint8)

        def render(self):
            self.canvas[:] = self.time
            return hand_out(self.canvas)

    env = wrappers.RenderCollection(wrappers.AddRenderObservation(Reusing(render_mode="rgb_array")))
    observations = [env.reset()[0], env.step(0)[0], env.step(0)[0]]
    for frames in (observations, env.render()):
        assert [frame.max() for frame in frames] == [0, 1, 2]


@given(
    st.lists(
        st.dictionaries(
            st.sampled_from(["a", "b", "final_obs"]),
            st.sampled_from([1, 2, 2**63, 0.5, True, np.float32(1), np.int64(3), "text"]),
            max_size=2,
        ),
        min_size=1,
        max_size=3,
    ),
    st.integers(1, 2),
)
def test_a_batchs_infos_are_those_of_adding_each_envs(infos, copies):
    infos, expected = infos * copies, {}
    envs = SyncVectorEnv([partial(Scripted, info) for info in infos])
    for index, info in enumerate(infos):
        add_info(expected, info, index, len(infos))
    merged = envs.reset()[1]
    assert list(merged) == list(expected)
    assert_same(merged, expected)


@pytest.mark.parametrize("hand_out", [lambda x: x, lambda x: x[:], np.copy])
def test_earlier_observations_are_safe_from_an_env_that_reuses_its_array(hand_out):
    array = np.zeros(2, np.float32)

    def count_down(env):
        array[:] = 9 - env.time
        return hand_out(array)

    skipping = wrappers.MaxAndSkipObservation(Scripted(observe=count_down), 3)
    stacking = wrappers.FrameStackObservation(Scripted(observe=count_down), 3)
    for env in (skipping, stacking):
        env.reset()
    assert skipping.step(0)[0].tolist() == [7, 7]
    assert [stacking.step(0)[0] for _ in range(2)][-1][:, 0].tolist() == [9, 8, 7]
