"""Which wrappers have a batch form, and giving one to a wrapper of one's own."""

import functools
import itertools

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers as w
from gymcore.error import InvalidType, NeedsSingleEnvs
from gymcore.wrappers.batched import BatchedWrapper
from gymcore.wrappers.utils import RunningMeanStd
from tests.support.batched import MODES, assert_like_sync, play
from tests.support.compare import assert_same
from tests.vector.test_native import Counters, spec


def native(*wrappers):
    return gym.make_vec("Pendulum-v1", 4, "vector_entry_point", wrappers=wrappers)


class Budget(gym.Wrapper):
    """Reports the effort of actions, and ends an episode that has spent too much."""

    def __init__(self, env, budget=4.0):
        super().__init__(env)
        self.budget, self.spent = budget, 0.0

    def reset(self, *, seed=None, options=None):
        self.spent = 0.0
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, "budget": self.budget}

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.spent += (cost := abs(float(action[0])))
        is_over = self.spent > self.budget
        return observation, reward - 1, terminated or is_over, truncated, {**info, "cost": cost}


class BatchedBudget(BatchedWrapper, replaces=Budget):
    def __init__(self, wrapper, batch):
        super().__init__(wrapper, batch)
        self.spent, self.costs = np.zeros((2, batch.num_envs))
        self.budget = np.full(batch.num_envs, wrapper.budget)

    def actions(self, actions, stepped):
        self.costs = np.abs(actions[:, 0], dtype=float)
        return actions

    def apply(self, results):
        self.spent = np.where(results.restarted, 0, self.spent + self.costs * results.stepped)
        results.rewards = results.rewards - 1
        results.terminated = results.terminated | (self.spent > self.budget)
        results.add_info({"cost": self.costs}, results.stepped)
        results.add_info({"budget": self.budget}, results.restarted)


class Double(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward

    def convert_batch(self, values):
        return 2 * values


class Endless(gym.Wrapper):
    def step(self, action):
        observation, reward, _, truncated, info = self.env.step(action)
        return observation, reward, False, truncated, info


class BatchedEndless(BatchedWrapper, replaces=Endless):
    def apply(self, results):
        results.terminated = np.zeros_like(results.terminated)


@pytest.mark.parametrize("mode", MODES)
def test_a_wrapper_of_ones_own_can_have_a_batch_form(mode):
    wrappers = [w.ClipAction, functools.partial(Budget, budget=3.0), Double]
    batches = assert_like_sync("Pendulum-v1", [*wrappers, w.RecordEpisodeStatistics], mode)
    for envs in batches:
        envs.set_attr("budget", [1.0, 2.0, 3.0, 9.0])
    saved = gym.snapshot(batches[0])
    batches[0] = gym.make_vec(batches[0].spec)
    gym.restore(batches[0], saved)
    play(batches)
    assert_same(*(envs.get_attr("spent") for envs in batches))


@pytest.mark.parametrize("mode", MODES)
def test_a_batch_form_can_keep_an_episode_going(mode):
    assert_like_sync(spec(Counters), [Endless], mode)


def test_only_a_wrapper_class_can_be_replaced():
    with pytest.raises(InvalidType, match="replaces: expected a Wrapper class"):

        class Misplaced(BatchedWrapper, replaces=gym.Env):
            pass


class Gentle(w.ClipAction):
    def action(self, action):
        return super().action(action) / 2


class Triple(Double):
    def reward(self, reward):
        return 3 * reward


def on_the_moon(env):
    env.unwrapped.g = 1.62
    return env


def with_own_action(env):
    env = w.ClipAction(env)
    env.action = np.negative
    return env


def with_own_func(env):
    env = w.ClipReward(env, -1)
    env.func = abs
    return env


def with_running_total(env):
    total = 0

    def add(reward):
        nonlocal total
        total += reward
        return total

    return w.TransformReward(env, add)


def with_total_in_a_helper(env):
    total = 0

    def change(reward):
        def add():
            nonlocal total
            total += reward

        add()
        return total

    return w.TransformReward(env, change)


def with_history(env):
    history = []
    return w.TransformReward(env, lambda reward: history.append(reward) or len(history))


def reading_the_env(env):
    pendulum = env.unwrapped
    return w.TransformReward(env, lambda reward: pendulum.state[0])


LIMITS = itertools.count(5)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        (functools.partial(w.RepeatAction, num_repeats=2), "RepeatAction .* no batch form"),
        (lambda env: w.ClipAction(w.StickyAction(env, 0.1)), "StickyAction .* no batch form"),
        (Gentle, "Gentle .* ClipAction's is not inherited"),
        (Triple, "Triple .* no batch form"),
        (on_the_moon, "on_the_moon changes the env"),
        (with_own_action, "ClipAction.action has been patched"),
        (with_own_func, "ClipReward .* func has been replaced"),
        (with_running_total, "TransformReward .* state of its own"),
        (with_total_in_a_helper, "TransformReward .* state of its own"),
        (with_history, "TransformReward .* state of its own"),
        (reading_the_env, "TransformReward .* func refers to a single env"),
        (lambda env: w.TimeLimit(env, next(LIMITS)), "max_episode_steps is .* for one env"),
        (lambda env: gym.make("Pendulum-v1"), "replaces the env"),
        (lambda env: w.TransformObservation(env, str, gym.spaces.Text(99)), "are not arrays"),
    ],
)
def test_a_wrapper_that_cannot_run_on_arrays_is_named(wrapper, message):
    with pytest.raises(NeedsSingleEnvs, match=f'{message}.*Use vectorization_mode="sync"'):
        native("NormalizeReward", wrapper, "RecordEpisodeStatistics")


@pytest.mark.parametrize(
    ("cls", "name"),
    [
        (w.NormalizeObservation, "observation"),
        (w.NormalizeObservation, "step"),
        (gym.ObservationWrapper, "reset"),
        (Budget, "step"),
        (RunningMeanStd, "update"),
    ],
)
def test_a_patched_class_is_not_taken_for_the_original(monkeypatch, cls, name):
    earlier, original = native(w.NormalizeObservation, Budget), getattr(cls, name)
    monkeypatch.setattr(cls, name, functools.wraps(original)(lambda *a, **k: original(*a, **k)))
    message = f"{cls.__name__}.{name} has been patched"
    with pytest.raises(NeedsSingleEnvs, match=message):
        native(w.NormalizeObservation, Budget)
    with pytest.raises(NeedsSingleEnvs, match=message):
        earlier.reset()


def test_a_patch_to_what_convert_batch_stands_for_is_noticed(monkeypatch):
    monkeypatch.setattr(Double, "reward", lambda self, reward: reward)
    with pytest.raises(NeedsSingleEnvs, match=r"Double\.reward has been patched"):
        native(Double)


def test_a_patch_from_before_the_first_batch_is_noticed(site):
    program = """
import gymcore.as_gymnasium
import gymnasium as gym
gym.wrappers.ClipAction.action = lambda self, action: action
gym.make_vec("Pendulum-v1", 2, "vector_entry_point", wrappers=["ClipAction"])
"""
    done = site.python(str(site.write("patched.py", program)))
    assert "ClipAction.action has been patched" in done.stderr
