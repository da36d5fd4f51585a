import copy
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore import wrappers
from gymcore.error import InvalidAction
from gymcore.spaces import Box
from gymcore.vector import SyncVectorEnv
from gymcore.wrappers import vector
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run
from tests.support.contract import MODES, mask
from tests.support.envs import Sampling, Scripted
from tests.support.stacks import VECTOR_FORMS

BACKENDS = pytest.mark.parametrize("backend", ["vector_entry_point", "sync", "async"])
vector_forms = pytest.mark.parametrize(
    ("env", "name", "kwargs"), VECTOR_FORMS, ids=[each[1] for each in VECTOR_FORMS]
)
masks = st.lists(st.booleans(), min_size=3, max_size=3).filter(any)
calls = st.lists(masks | st.integers(1, 8), min_size=1, max_size=6)


def batch(env="CartPole-v1", mode="NextStep", backend=None, library=gym, **kwargs):
    return library.make_vec(
        env, 3, backend, {"autoreset_mode": mode}, max_episode_steps=5, **kwargs
    )


@pytest.mark.exhaustive
@vector_forms
@MODES
@BACKENDS
def test_a_vector_wrapper_equals_the_single_wrapper_on_each_env(env, name, kwargs, mode, backend):
    outside = getattr(vector, name)(batch(env, mode, backend), **kwargs)
    inside = batch(env, mode, wrappers=[lambda env: getattr(wrappers, name)(env, **kwargs)])
    assert (outside.observation_space, outside.action_space) == (
        inside.observation_space,
        inside.action_space,
    )

    @settings(max_examples=4)
    @given(calls)
    def check(sequence):
        assert_same_run(outside, inside, 7)
        for call in sequence:
            if isinstance(call, int):
                assert_same_from_here(outside, inside, call)
            else:
                assert_same(*(envs.reset(options=mask(*call)) for envs in (outside, inside)))

    check()
    outside.close()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("env", "name", "kwargs"),
    [
        *VECTOR_FORMS,
        ("CartPole-v1", "NormalizeObservation", {}),
        ("CartPole-v1", "NormalizeReward", {"gamma": 0.5}),
    ],
)
def test_specs_and_copies_rebuild_the_stack(env, name, kwargs):
    envs = gym.wrap(batch(env), name, **kwargs)
    again = gym.make_vec(gym.EnvSpec.from_json(envs.spec.to_json()))
    assert (repr(again), again.spec) == (repr(envs), envs.spec)
    assert_same_run(again, envs, 8)
    assert_same_from_here(pickle.loads(pickle.dumps(envs)), copy.deepcopy(again), 8)


@MODES
def test_image_vector_wrappers(mode):
    def images(wrap):
        return SyncVectorEnv(
            [lambda: wrap(Sampling(Box(0, 255, (6, 8, 3), np.uint8)))] * 2, autoreset_mode=mode
        )

    def stack(module, env):
        return module.GrayscaleObservation(module.ResizeObservation(env, (3, 5)), keep_dim=True)

    assert_same_run(
        stack(vector, images(lambda env: env)), images(lambda env: stack(wrappers, env)), 10
    )


class Doubled(wrappers.RescaleObservation):
    def observation(self, observation):
        return 2 * super().observation(observation)


@pytest.mark.parametrize(
    ("vectorize", "wrapper", "kwargs"),
    [
        (vector.VectorizeTransformObservation, wrappers.DiscretizeObservation, {"bins": 3}),
        (vector.VectorizeTransformObservation, Doubled, {"min_obs": 0, "max_obs": 1}),
        (vector.VectorizeTransformAction, wrappers.DiscretizeAction, {"bins": 5}),
        (
            vector.VectorizeTransformAction,
            wrappers.TransformAction,
            {"func": np.negative, "action_space": None},
        ),
        (vector.VectorizeTransformReward, wrappers.TransformReward, {"func": abs}),
    ],
)
def test_vectorize_any_stateless_wrapper_without_touching_the_callers_array(
    vectorize, wrapper, kwargs
):
    outside = gym.make_vec(vectorize(batch("Pendulum-v1", "SameStep"), wrapper, **kwargs).spec)
    inside = batch("Pendulum-v1", "SameStep", wrappers=[lambda env: wrapper(env, **kwargs)])
    assert_same_run(outside, inside, 12)
    actions = outside.action_space.sample()
    before = actions.copy()
    outside.step(actions)
    assert_same(actions, before)


def test_a_bad_action_is_refused_before_it_is_clipped():
    envs = vector.ClipAction(batch("Pendulum-v1"))
    envs.reset()
    for actions in (np.zeros(1), np.zeros((1, 1)), np.full((3, 1), np.nan)):
        with pytest.raises(InvalidAction):
            envs.step(actions)


def test_transforms_of_whole_batches():
    envs = vector.TransformObservation(
        batch(), lambda observation: observation[:, :1], single_observation_space=Box(-5, 5)
    )
    envs = vector.TransformReward(
        vector.TransformAction(envs, lambda actions: 1 - actions), np.negative
    )
    plain = batch()
    assert envs.reset(seed=0)[0] in envs.observation_space
    plain.reset(seed=0)
    observations, rewards, *_ = plain.step(np.ones(3, int))
    assert_same(envs.step(np.zeros(3, int))[:2], (observations[:, :1], -rewards))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("NormalizeObservation", "NextStep"),
        *(("NormalizeReward", m) for m in ("NextStep", "SameStep")),
    ],
)
def test_normalisation_equals_gymnasiums(name, mode):
    ours, theirs = (
        getattr(library.wrappers.vector, name)(batch("Pendulum-v1", mode, "sync", library))
        for library in (gym, gymnasium)
    )
    assert_same_run(ours, theirs, 40, rtol=1e-5)


@pytest.mark.exhaustive
@MODES
@BACKENDS
def test_statistics_follow_each_env_through_any_calls(mode, backend):
    @settings(max_examples=10)
    @given(calls)
    def check(sequence):
        logged = batch("Pendulum-v1", mode, "sync", wrappers=["RecordEpisodeStatistics"])
        counted = vector.RecordEpisodeStatistics(batch("Pendulum-v1", mode, backend))
        envs = vector.NormalizeReward(vector.NormalizeObservation(counted), gamma=1)
        both = envs, logged
        fresh = rewarded = 0
        for call in ([True] * 3, *sequence):
            for _ in range(call if isinstance(call, int) else 0):
                idle, actions = counted.prev_dones.sum(), envs.action_space.sample()
                (*_, ended, infos), (*_, inner) = (each.step(actions) for each in both)
                fresh, rewarded = fresh + 3, rewarded + 3 - idle
                expected = inner.get("final_info", inner)
                assert ("episode" in infos) == ("episode" in expected) == ended.any()
                if ended.any():
                    assert_same(
                        [infos["episode"][k] for k in "rl"], [expected["episode"][k] for k in "rl"]
                    )
                if mode == "Disabled" and ended.any():
                    fresh += ended.sum()
                    for each in both:
                        each.reset(options={"reset_mask": ended})
            if not isinstance(call, int):
                sums = envs.accumulated_reward.copy()
                for each in both:
                    each.reset(seed=3, options=mask(*call))
                fresh += sum(call)
                assert_same(envs.accumulated_reward, np.where(call, 0, sums))
        assert round(envs.get_wrapper_attr("obs_rms").count) == fresh
        assert round(envs.return_rms.count) == rewarded
        assert counted.episode_count == sum(logged.get_attr("episode_count"))
        envs.close()

    check()


def test_final_observations_are_normalised():
    envs, plain = vector.NormalizeObservation(batch(mode="SameStep")), batch(mode="SameStep")
    for each in (envs, plain):
        each.reset(seed=0)
    finals = [
        [each.step([0, 1, 0])[4] for _ in range(5)][-1]["final_obs"][1] for each in (envs, plain)
    ]
    expected = (finals[1] - envs.obs_rms.mean) / np.sqrt(envs.obs_rms.var + 1e-8)
    assert_same(finals[0], expected)


def test_infos_as_a_list():
    infos = [{"a": 1, "d": {"x": 0.5}, "_own": 2}, {"d": {"y": "text"}}, {}]
    envs = vector.DictInfoToList(
        SyncVectorEnv([lambda info=info: Scripted(info) for info in infos])
    )
    assert envs.reset()[1] == envs.step([0, 0, 0])[4] == infos


def test_one_window_shows_a_whole_batch():
    with vector.HumanRendering(batch(render_mode="rgb_array"), (300, 100)) as envs:
        assert_same_run(envs, batch(), 2)
        assert (envs.render_mode, envs.render()) == ("human", None)
