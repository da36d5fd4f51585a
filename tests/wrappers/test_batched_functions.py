"""Functions in `wrappers=`, and those of Transform wrappers, act on a native batch as in sync."""

import itertools
from collections import deque

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers as w
from gymcore.error import NeedsSingleEnvs
from gymcore.wrappers.utils import RunningMeanStd
from tests.support.batched import assert_like_sync, both
from tests.support.compare import assert_same, assert_same_run

ROD = "Pendulum-v1"
ACTION, SEEN = np.zeros(1, np.float32), np.zeros(3, np.float32)


def reusing_action(env):
    return w.TransformAction(env, lambda action: np.clip(action, -1, 1, out=ACTION), None)


def editing_action(env):
    return w.TransformAction(env, lambda action: np.negative(action, out=action), None)


def reusing_observation(env):
    return w.TransformObservation(env, lambda x: np.multiply(x, 2, out=SEEN), None)


def recursive(env):
    def halve(x):
        return {key: halve(part) for key, part in x.items()} if isinstance(x, dict) else x / 2

    return w.TransformObservation(env, halve, None)


def preset(env):
    env = w.NormalizeReward(counter := w.RecordEpisodeStatistics(env))
    env.discounted_reward[:], env.return_rms.var, counter.episode_count = 5.0, np.array(9.0), 3
    return env


def typed_reward(env):
    env = w.TransformReward(env, lambda reward: reward * np.float32(0.1))
    env = w.TransformReward(env, lambda reward: np.float32(reward) if reward < -0.5 else -1)
    return w.TransformReward(env, lambda reward: reward / 3)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "stack",
    [
        [reusing_action],
        [editing_action],
        [reusing_observation],
        [reusing_observation, w.NormalizeObservation],
        [recursive],
        [preset],
        [typed_reward],
    ],
    ids=lambda stack: f"{stack[0].__name__}-{len(stack)}",
)
def test_the_results_are_those_of_sync(stack, mode):
    assert_like_sync(ROD, stack, mode, max_episode_steps=4)


def test_each_env_has_its_own_result_of_a_function_that_reuses_its_buffer():
    plain = gym.make_vec(ROD, 4)
    for envs in both(ROD, [reusing_observation]):
        assert_same(envs.reset(seed=0)[0], 2 * plain.reset(seed=0)[0])
        assert_same(envs.step(np.ones((4, 1)))[0], 2 * plain.step(np.ones((4, 1)))[0])


def test_the_callers_actions_stay_and_presets_can_be_read():
    for envs in both(ROD, [preset, editing_action]):
        envs.reset(seed=0)
        envs.step(actions := np.ones((4, 1), np.float32))
        assert (actions.min(), envs.get_attr("episode_count")) == (1, (3,) * 4)


def test_each_env_keeps_the_dtype_that_a_function_has_given_it():
    def blank(env):
        return w.TransformObservation(env, lambda x: x if x[0] > 0 else np.zeros(3), None)

    assert_like_sync(ROD, [blank, w.RecordEpisodeStatistics], "NextStep", max_episode_steps=4)
    for mode in ("NextStep", "SameStep"):
        assert_like_sync(ROD, [blank, w.NormalizeObservation], mode, max_episode_steps=4)


def filled(env):
    env = w.RecordEpisodeStatistics(env)
    env.return_queue = deque([1.0], 100)
    return env


def marked(env, mark):
    def shift(reward):
        return reward + shift.mark

    shift.mark = mark
    return w.TransformReward(env, shift)


KEPT = []
LATE = {
    "a limit": lambda env, is_late: w.TimeLimit(env, 2 + is_late),
    "a constant": lambda env, is_late: w.TransformReward(env, lambda reward: reward + is_late),
    "a wrapper": lambda env, is_late: w.ClipAction(w.ClipAction(env) if is_late else env),
    "the env": lambda env, is_late: (
        is_late and setattr(env.unwrapped, "g", 1.0),
        w.ClipAction(env),
    )[1],
    "a function's attribute": marked,
    "a queue": lambda env, is_late: filled(env) if is_late else w.RecordEpisodeStatistics(env),
    "kept wrappers": lambda env, is_late: KEPT.append(w.NormalizeReward(env)) or KEPT[-1],
}


@pytest.mark.parametrize("mode", ["vector_entry_point", "compiled"])
@pytest.mark.parametrize("name", LATE)
def test_the_last_of_many_envs_is_looked_at_too(name, mode):
    calls = itertools.count(1)
    with pytest.raises(NeedsSingleEnvs, match="same wrappers"):
        gym.make_vec(ROD, 40, mode, wrappers=[lambda env: LATE[name](env, next(calls) == 40)])


def test_the_only_envs_wrapper_cannot_be_kept_either():
    with pytest.raises(NeedsSingleEnvs, match="keeps the NormalizeReward"):
        gym.make_vec(ROD, 1, "compiled", wrappers=[lambda env: LATE["kept wrappers"](env, False)])


def test_statistics_that_a_function_hands_to_groups_of_envs_stay_theirs():
    def build(mode):
        groups, calls = [RunningMeanStd(shape=(3,)) for _ in range(2)], itertools.count()
        stack = [lambda env: w.NormalizeObservation(env, obs_rms=groups[next(calls) // 10])]
        return gym.make_vec(ROD, 12, mode, wrappers=stack), groups

    (fast, ours), (sync, theirs) = build("vector_entry_point"), build("sync")
    assert_same_run(fast, sync, steps=3)
    assert ours == theirs


class Ranked(gym.RewardWrapper):
    def __init__(self, env, rank):
        super().__init__(env)
        self.rank = rank

    def reward(self, reward):
        return float(self.rank)


def test_wrappers_that_are_compiled_are_built_in_the_order_of_sync():
    ranks = itertools.count()
    stack = [lambda env: Ranked(env, next(ranks)), w.RecordEpisodeStatistics]
    envs = gym.make_vec("CartPole-v1", 12, "compiled", wrappers=stack)
    envs.reset(seed=0)
    assert envs.step(np.zeros(12, int))[1].tolist() == list(range(12))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("return_queue", lambda queue: queue.clear()),
        ("obs_queue", lambda queue: queue[0].fill(0)),
        ("discounted_reward", lambda sums: sums.fill(0)),
    ],
)
def test_a_copy_of_a_wrappers_state_refuses_edits(name, edit):
    stack = [w.RecordEpisodeStatistics, w.NormalizeReward, lambda e: w.FrameStackObservation(e, 2)]
    envs = gym.make_vec(ROD, 2, "vector_entry_point", wrappers=stack)
    envs.reset(seed=0)
    with pytest.raises((NeedsSingleEnvs, ValueError), match=r"would be lost|read-only"):
        edit(envs.get_attr(name)[0])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_envs_generators_are_live_under_batch_forms(mode):
    batches = both(ROD, [lambda env: w.TimeLimit(env, 2), w.NormalizeObservation], mode)
    results = []
    for envs in batches:
        envs.reset(seed=0)
        held = envs.np_random[1]
        results.append([(held.random(), envs.step(np.ones((4, 1), "f"))[:4]) for _ in range(7)])
    assert_same(*results)
