"""`wrappers=` on the arrays of a native batch give the sync batch's results."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gymcore as gym
from gymcore import wrappers as w
from gymcore.error import InvalidAction, InvalidValue, NeedsSingleEnvs, ResetNeeded, SnapshotError
from gymcore.wrappers.utils import RunningMeanStd
from tests.support.batched import MODES, assert_like_sync, both, compare, play, start
from tests.support.compare import assert_same
from tests.support.envs import SHOP
from tests.support.stacks import STACKS, OurPictures
from tests.vector.test_native import Counters, spec

EACH_MODE = pytest.mark.parametrize("mode", MODES)
UNBATCHED = {"Autoreset", "MaxAndSkipObservation", "RepeatAction", "StickyAction"}
COUNTER = spec(Counters)
TRAINING = [
    "FlattenObservation",
    w.RecordEpisodeStatistics,
    w.ClipAction,
    w.NormalizeObservation,
    partial(w.NormalizeReward, gamma=0.9),
    partial(w.FrameStackObservation, stack_size=2),
    partial(w.TimeLimit, max_episode_steps=6),
]


class Pictures(gym.vector.NativeVectorEnv):
    metadata = OurPictures.metadata

    def __init__(self, num_envs, **options):
        env = OurPictures()
        super().__init__(num_envs, env.observation_space, env.action_space, **options)

    def reset_envs(self, indices, seeds, options):
        draw = np.random.Generator.integers
        return [draw(self.generator(i), 256, size=(12, 10, 3), dtype=np.uint8) for i in indices], {}

    def step_envs(self, indices, actions):
        return self.reset_envs(indices, None, None)[0], 0, False, False, {}


PICTURE = gym.EnvSpec("Picture-v0", OurPictures, vector_entry_point=Pictures)


def layer(name, *args, **kwargs):
    return lambda env: getattr(w, name)(env, *args, **kwargs)


@pytest.mark.exhaustive
@EACH_MODE
@pytest.mark.parametrize(
    ("env_id", "layers"),
    [each for each in STACKS if each[1][0][0] not in UNBATCHED],
    ids=lambda value: value if isinstance(value, str) else value[0][0],
)
def test_each_wrapper(env_id, layers, mode):
    wrappers = [layer(name, *args, **kwargs) for name, args, kwargs in layers]
    env_id = PICTURE if env_id == "Picture" else env_id
    assert_like_sync(env_id, wrappers, mode, steps=14, max_episode_steps=5)


def halve(observation):
    return observation / np.float64(2)  # in another dtype than the space's


def narrow(reward):
    return np.float32(reward / 3)


# Each of these suits any env, in any order, once the observations are flat floats.
LAYERS = [
    partial(w.ClipReward, min_reward=0.3),
    partial(w.DelayObservation, delay=2),
    partial(w.DtypeObservation, dtype=np.float64),
    partial(w.FrameStackObservation, stack_size=2),
    partial(w.FrameStackObservation, stack_size=3, padding_type="zero"),
    partial(w.NormalizeObservation, epsilon=1e-3),
    partial(w.RecordEpisodeStatistics, stats_key="other"),
    partial(w.ReshapeObservation, shape=(-1, 1)),
    partial(w.TimeAwareObservation, normalize_time=True),
    partial(w.TimeLimit, max_episode_steps=3),
    partial(w.TimeLimit, max_episode_steps=5),
    partial(w.TransformAction, func=copy.copy, action_space=None),
    partial(w.TransformObservation, func=np.negative, observation_space=None),
    partial(w.TransformReward, func=narrow),
    w.NormalizeObservation,
    w.NormalizeReward,
    "RecordEpisodeStatistics",
]


@pytest.mark.exhaustive
@settings(max_examples=50)
@given(
    st.sampled_from(["CartPole-v1", "Pendulum-v1", "Blackjack-v1", SHOP, COUNTER]),
    st.lists(st.sampled_from(LAYERS), min_size=1, max_size=6, unique_by=id),
    st.sampled_from(MODES),
    st.sampled_from([1, 3]),
    st.integers(0, 99),
)
def test_any_stack_also_after_a_restore(env_id, layers, mode, num_envs, seed):
    wrappers = ["FlattenObservation", partial(w.DtypeObservation, dtype=np.float32), *layers]
    batches = both(env_id, wrappers, mode, num_envs, max_episode_steps=8)
    start(batches, seed)
    play(batches, 10, seed)
    saved = gym.Snapshot.from_bytes(gym.snapshot(batches[0]).to_bytes())
    batches[0] = gym.make_vec(batches[0].spec)
    gym.restore(batches[0], saved)
    play(batches, 10, seed + 1)


@EACH_MODE
@pytest.mark.parametrize("env_id", [SHOP, COUNTER], ids=["compiled", "native"])
@pytest.mark.parametrize(
    "wrapper",
    [
        layer("TimeAwareObservation", False),
        layer("FrameStackObservation", 2),
        layer("DelayObservation", 1),
        layer("TransformObservation", dict, None),
    ],
)
def test_nested_spaces_and_infos(env_id, wrapper, mode):
    limit = partial(w.TimeLimit, max_episode_steps=4)
    assert_like_sync(env_id, [limit, wrapper, w.RecordEpisodeStatistics], mode, steps=14)


@EACH_MODE
def test_one_function_applies_the_usual_continuous_control_stack(mode):
    def prepare(env, gamma=0.9):
        env = w.ClipAction(w.RecordEpisodeStatistics(w.FlattenObservation(env)))
        env = w.NormalizeObservation(env)
        env = w.TransformObservation(env, lambda obs: np.clip(obs, -1, 1), env.observation_space)
        env = w.NormalizeReward(env, gamma=gamma)
        return w.TransformReward(env, lambda reward: max(reward, -gamma))

    batches = assert_like_sync("Pendulum-v1", [prepare], mode, max_episode_steps=9)
    play(batches, 10, dtype=np.float64)  # which no wrapper may round


@EACH_MODE
def test_a_function_is_called_as_often_as_in_sync_and_its_dtype_goes_on(mode):
    seen = []

    def note(value):
        seen.append(np.asarray(value).tolist())
        return value

    wrappers = [layer("TransformObservation", halve, None), w.NormalizeObservation]
    wrappers += [layer("TransformObservation", halve, None)]
    assert_like_sync("Pendulum-v1", wrappers, mode, max_episode_steps=4)
    wrappers = [layer("TransformObservation", note, None), layer("TransformReward", note)]
    wrappers += [layer("TransformAction", note, None)]
    calls = []
    for envs in both("Pendulum-v1", wrappers, mode, 2, max_episode_steps=2):
        envs.reset(seed=0)
        envs.step([[0.1], [0.2]])
        envs.reset(options={"reset_mask": np.array([True, False])})
        envs.step([[0.3], [0.4]])
        if mode != "Disabled":
            envs.step([[0.5], [0.6]])
        calls.append(sorted(map(str, seen)))
        seen.clear()
    assert calls[0] == calls[1]


def test_the_default_stays_sync_and_specs_keep_the_mode():
    assert len(gym.make_vec("Pendulum-v1", 2, wrappers=TRAINING).envs) == 2
    names = ["ClipAction", w.TimeLimit.wrapper_spec(max_episode_steps=3)]
    batches = both("Pendulum-v1", names)
    batches[0] = gym.make_vec(gym.EnvSpec.from_json(batches[0].spec.to_json()))
    with pytest.raises(NeedsSingleEnvs, match="no `envs`"):
        batches[0].envs  # noqa: B018
    start(batches)
    assert play(batches, 8)


def test_the_wrappers_in_a_spec_come_first():
    env = w.NormalizeReward(gym.make("Pendulum-v1", max_episode_steps=6))
    env = w.TimeLimit(w.RecordEpisodeStatistics(env), 8)
    assert_like_sync(env.spec, ["NormalizeObservation"])


ATTRIBUTES = [
    *("episode_returns", "episode_lengths", "episode_count", "update_running_mean", "epsilon"),
    *("gamma", "discounted_reward", "stack_size", "_max_episode_steps", "_elapsed_steps", "g"),
]


def assert_same_attributes(batches):
    ours, theirs = batches
    for name in ATTRIBUTES:
        assert_same(ours.get_attr(name), theirs.get_attr(name), name)
    for name in ("return_queue", "length_queue", "obs_queue"):
        queues = ([[each.maxlen, *each] for each in envs.get_attr(name)] for envs in batches)
        assert_same(*queues, name)
    for name in ("obs_rms", "return_rms"):
        assert_same(*([vars(each) for each in envs.get_attr(name)] for envs in batches), name)
    for name in ("observation_space", "action_space", "spec", "np_random_seed"):
        assert ours.get_attr(name) == theirs.get_attr(name)


@EACH_MODE
def test_attributes_are_each_envs_own(mode):
    batches = assert_like_sync("Pendulum-v1", TRAINING, mode, max_episode_steps=5)
    changes = {
        "update_running_mean": [False, True, True, False],
        "_max_episode_steps": [2, 3, 4, 9],
        "gamma": [0.1, 0.2, 0.3, 0.4],
        "epsilon": 0.01,
        "episode_count": 7,
        "g": 3.7,
    }
    for name, values in changes.items():
        assert_same_attributes(batches)
        for envs in batches:
            envs.set_attr(name, values)
        play(batches, 5)
    for envs in batches:
        assert envs.call("set_wrapper_attr", "update_running_mean", False) == (True,) * 4
    play(batches, 5)
    assert_same_attributes(batches)


def test_what_cannot_be_changed_is_refused_and_nothing_is_lost():
    batches = assert_like_sync("Pendulum-v1", TRAINING, steps=8)
    ours = batches[0]
    for name, values in {"stack_size": 3, "epsilon": [1, 2, 3, 4], "action_space": None}.items():
        with pytest.raises(NeedsSingleEnvs, match=name):
            ours.set_attr(name, values)
    for name, values in {
        "_max_episode_steps": 2.5,
        "gamma": "a",
        "obs_rms": RunningMeanStd(),
    }.items():
        with pytest.raises(InvalidValue, match=name):
            ours.set_attr(name, values)
    with pytest.raises(NeedsSingleEnvs, match="NormalizeObservation offers no 'observation'"):
        ours.call("observation", np.zeros(3))
    for actions in (np.full((4, 1), np.nan), np.zeros((3, 1)), None):
        with pytest.raises(InvalidAction):
            ours.step(actions)
    with pytest.raises(InvalidValue):
        ours.reset(seed=[1])
    play(batches, 8)


@pytest.mark.parametrize("length", [0, 3, None])
def test_queues_hold_the_latest_episodes_of_a_long_run(length):
    wrappers = [partial(w.RecordEpisodeStatistics, buffer_length=length)]
    batches = both("Blackjack-v1", wrappers, "SameStep", 3)
    for envs in batches:
        envs.reset(seed=0)
        for step in range(1100):
            envs.step(np.array([step % 2, 0, 1]))
    for name in ("return_queue", "length_queue", "episode_count"):
        assert batches[0].get_attr(name) == batches[1].get_attr(name)


def test_statistics_that_were_read_stay_shared():
    batches = assert_like_sync("Pendulum-v1", TRAINING)
    held = [envs.get_attr("obs_rms")[1] for envs in batches]
    play(batches, 5)
    assert held[0] == held[1]
    for envs in batches:
        envs.get_attr("obs_rms")[2].mean += 1
        held.pop().var *= 2
    play(batches, 5)


@EACH_MODE
def test_frozen_statistics_follow_their_training(mode):
    training = w.NormalizeObservation(gym.make("Pendulum-v1"))
    frozen = partial(w.NormalizeObservation, obs_rms=training.obs_rms, update_running_mean=False)
    batches = assert_like_sync("Pendulum-v1", [frozen], mode, 8, max_episode_steps=5)
    saved = [gym.snapshot(envs) for envs in batches]
    training.reset(seed=0)
    for envs, state in zip(batches, saved, strict=True):
        gym.restore(envs, state)
    play(batches, 8)
    assert 1 < training.obs_rms.count < 2


@pytest.mark.parametrize("shares", [True, False])
def test_statistics_that_are_given_are_shared_or_copied_as_in_sync(shares):
    def build(backend):
        first = RunningMeanStd(mean=[1.0, 2, 3], var=[4.0, 5, 6], count=7)
        give = (lambda x: x) if shares else copy.deepcopy
        wrappers = [lambda env: w.NormalizeObservation(env, obs_rms=give(first))]
        return gym.make_vec(
            "Pendulum-v1", 3, backend, wrappers=wrappers, max_episode_steps=4
        ), first

    batches, given = zip(*map(build, ("vector_entry_point", "sync")), strict=True)
    start(batches)
    play(batches, 10)
    assert given[0] == given[1]
    assert (given[0].count > 7) == shares


def test_statistics_that_all_envs_change_are_refused_under_same_step():
    wrappers = [partial(w.NormalizeObservation, obs_rms=RunningMeanStd(shape=(4,)))]
    envs = both("CartPole-v1", wrappers, "SameStep")[0]
    envs.reset(seed=0)
    with pytest.raises(NeedsSingleEnvs, match="share an obs_rms"):
        envs.step(envs.action_space.sample())


def test_each_envs_statistics_widen_at_their_own_step():
    batches = assert_like_sync("CartPole-v1", [w.NormalizeObservation], "SameStep")
    for envs in batches:
        for index in range(4):
            envs.get_attr("obs_rms")[index].count = 2**16 - 3.9999 * index
    play(batches, 20)
    assert {each.mean.dtype for each in batches[0].get_attr("obs_rms")} == {np.dtype(float)}


@pytest.mark.parametrize(
    ("wrappers", "message"),
    [
        ([layer("TransformReward", lambda r: np.nan), w.NormalizeReward], "found a NaN"),
        ([w.RecordEpisodeStatistics] * 2, "different stats_key"),
        ([layer("TransformReward", lambda r: "high")], "reward: expected a number"),
    ],
)
def test_an_error_in_a_wrapper_stops_the_batch_as_in_sync(wrappers, message):
    for envs in both("CartPole-v1", wrappers, max_episode_steps=1):
        envs.reset(seed=0)
        with pytest.raises(InvalidValue, match=message):
            envs.step(envs.action_space.sample())
        with pytest.raises(ResetNeeded):
            envs.step(envs.action_space.sample())


def test_an_observation_outside_its_space_is_refused():
    for envs in both("CartPole-v1", [layer("TransformObservation", lambda obs: obs[:2], None)]):
        with pytest.raises(InvalidValue, match=r"env 0: observation: expected shape \(4,\)"):
            envs.reset(seed=0)


@EACH_MODE
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_goes_on_alone(clone, mode):
    batches = assert_like_sync("Pendulum-v1", TRAINING, mode, 9)
    original, batches[0] = batches[0], clone(batches[0])
    original.reset(seed=1)
    play(batches, 9)
    assert_same_attributes(batches)


def test_a_snapshot_of_other_wrappers_is_refused():
    batches = assert_like_sync("Pendulum-v1", TRAINING, steps=8)
    other = both("Pendulum-v1", TRAINING[:-1])[0]
    other.reset(seed=3)
    with pytest.raises(SnapshotError, match="TimeLimit"):
        gym.restore(batches[0], gym.snapshot(other))
    play(batches, 8)
    assert_same_attributes(batches)


def test_vector_wrappers_go_around_it_and_frames_come_through():
    batches = both(COUNTER, ["FlattenObservation"], "SameStep", render_mode="ansi")
    batches = list(map(w.vector.NormalizeObservation, batches))
    with pytest.raises(ResetNeeded):
        batches[0].step(batches[0].action_space.sample())
    compare(batches, lambda envs: envs.reset(seed=[3, 1, 4, 1], options={"start": 2}), "reset")
    play(batches, 8)
    assert batches[0].render() == batches[1].render()


@pytest.mark.exhaustive
@EACH_MODE
def test_the_compiled_count_of_a_large_batchs_episodes_is_that_of_sync(mode):
    batches = both("CartPole-v1", [w.RecordEpisodeStatistics], mode, 1100, max_episode_steps=12)
    start(batches)
    assert play(batches, steps=16)
    assert_same(*(envs.get_attr("return_queue")[::50] for envs in batches))
