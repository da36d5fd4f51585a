"""A restore changes what the env itself changes, and nothing that it only borrows."""

import copy
import heapq
import sqlite3
from collections import UserDict, defaultdict, deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError
from gymcore.wrappers import NormalizeObservation, TransformObservation, TransformReward
from gymcore.wrappers.utils import RunningMeanStd
from tests.support.compare import assert_same_from_here


@dataclass
class Config:
    wear: float = 1.0
    goals: list = field(default_factory=lambda: [1.0])

    def harden(self):
        self.wear += 1


class Given(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, given):
        self.given = given

    def step(self, action):
        return 0, float(self.use()), False, False, {}


def using(use, given):
    return type("Using", (Given,), {"use": use})(given)


def scale(self):
    self.wear = self.given["wear"]
    self.wear += 1
    reward = self.given["wear"]
    reward *= 2
    own = self.given["goals"].copy()
    own[0] = 3
    return reward + own[0] + total(self.given["goals"])


def total(values):
    return sum(values)


def harder(given):
    given["wear"] += 1


def copying(self):
    own = self.given
    own = dict(own)
    own["wear"] = list(self.given["goals"]).pop()
    self.given["log"].append(1)
    self.given["log"].clear()
    return np.add(1, self.given["wear"], out=np.zeros(1))[0]


READERS = {
    "copies": (
        copying,
        lambda: {"wear": 1, "goals": [1], "log": []},
        lambda x: x["goals"].append(2),
    ),
    "defaultdict": (lambda self: self.given["wear"], lambda: defaultdict(int, wear=1), harder),
    "dict": (scale, lambda: {"wear": 1.0, "goals": [1.0]}, harder),
    "inner list": (scale, lambda: {"wear": 1.0, "goals": [1.0]}, lambda x: x["goals"].append(2)),
    "dataclass": (lambda self: self.given.wear, Config, Config.harden),
    "namespace": (
        lambda self: self.given.inner.wear,
        lambda: SimpleNamespace(inner=Config()),
        lambda given: given.inner.harden(),
    ),
    "array": (lambda self: self.given[0], lambda: np.ones(2), lambda given: given.fill(2)),
    "statistics": (lambda self: self.given.mean, RunningMeanStd, lambda x: x.update(np.ones(2))),
}


@pytest.mark.parametrize("name", READERS)
def test_what_the_env_only_reads_is_never_changed(name):
    use, make, change = READERS[name]
    env = using(use, given := make())
    saved = gym.snapshot(env)
    gym.restore(env, saved)
    assert env.given is given
    change(given)
    reward, before = env.step(0)[1], copy.deepcopy(given)
    with pytest.raises(SnapshotError, match=r"Using\.given: .* not seen to change it"):
        gym.restore(env, saved)
    assert env.given is given
    assert (repr(vars(given) if name == "statistics" else given), env.step(0)[1]) == (
        repr(vars(before) if name == "statistics" else before),
        reward,
    )


def test_a_config_that_only_the_constructor_reads_is_left_alone():
    env = using(lambda self: 1, config := {"rate": 0.1})
    saved = gym.snapshot(env)
    config["rate"] = 0.01
    gym.restore(env, saved)
    assert config == {"rate": 0.01}


def test_what_a_closure_only_reads_is_never_changed():
    config, statistics = {"scale": 1.0}, RunningMeanStd(shape=(3,))
    env = TransformReward(gym.make("Pendulum-v1"), lambda reward: reward * config["scale"])
    env = TransformObservation(env, lambda observation: observation - statistics.mean, None)
    saved = gym.snapshot(env)
    for change, undo in [
        (lambda: config.update(scale=2.0), lambda: config.update(scale=1.0)),
        (lambda: setattr(statistics, "count", 7), lambda: None),
    ]:
        change()
        with pytest.raises(SnapshotError, match=r"\.func: "):
            gym.restore(env, saved)
        undo()
    assert statistics.count == 7


def through_an_alias(self):
    items = self.given["items"]
    items.append(1)
    return len(items)


def in_a_loop(self):
    for _, each in enumerate(self.given):
        each.wear += 1
    return each.wear


def add_to(amount, array):
    array += amount
    return array[0]


def by_index(self):
    self.given[0][1] += 1
    return self.given.sum()


def by_a_method(self):
    self.given.harden()
    return self.given.wear


def by_a_library(self):
    heapq.heappush(self.given, -len(self.given))
    return self.given[0]


def logged(function):
    return lambda *args: function(*args)


class Rules:
    @staticmethod
    def play(world):
        world.goals.append(1)
        return len(world.goals)


class Move:
    def __init__(self, world):
        self.world = world

    def run(self):
        self.world.goals.append(1)
        return len(self.world.goals)


def first_of(configs):
    return configs[0]


def through_a_result(self):
    first_of(self.given).wear += 1
    return self.given[0].wear


def sampled():
    (env := gym.make("Pendulum-v1")).action_space.seed(0)
    return {"task": env}


MOVES = {0: Rules.play}


def in_turns(self):
    self.current = self.given[0] if getattr(self, "current", None) is self.given[1] else None
    self.current = self.given[1 if self.current is None else 0]
    self.current.harden()
    return self.current.wear


WRITERS = {
    "decorated": (logged(by_a_method), Config),
    "static method": (lambda self: Rules.play(self.given), Config),
    "table": (lambda self: MOVES[0](self.given), Config),
    "command": (lambda self: Move(self.given).run(), Config),
    "result": (through_a_result, lambda: [Config()]),
    "user dict": (
        lambda self: self.given.update({len(self.given): 0}) or len(self.given),
        UserDict,
    ),
    "an env's space": (lambda self: self.given["task"].action_space.sample()[0], sampled),
    "in turns": (in_turns, lambda: [Config(), Config()]),
    "alias": (through_an_alias, lambda: {"items": deque()}),
    "loop": (in_a_loop, lambda: [Config(), Config()]),
    "helper": (lambda self: add_to(1, self.given), lambda: np.zeros(2)),
    "index": (by_index, lambda: np.zeros((2, 2))),
    "method": (by_a_method, Config),
    "library": (by_a_library, list),
    "out": (lambda self: np.add(self.given, 1, out=self.given)[0], lambda: np.zeros(2)),
    "generator": (
        lambda self: self.given["rng"].random(),
        lambda: {"rng": np.random.default_rng()},
    ),
    "statistics": (lambda self: self.given.update(np.ones(2)) or self.given.count, RunningMeanStd),
    "env": (lambda self: self.given.reset()[0][0], lambda: gym.make("CartPole-v1")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_the_env_changes_is_restored_in_place(name):
    use, make = WRITERS[name]
    env = using(use, given := make())
    saved = gym.snapshot(env)
    expected = [env.step(0)[1] for _ in range(3)]
    gym.restore(env, saved)
    assert env.given is given
    assert [env.step(0)[1] for _ in range(3)] == expected


def test_a_write_that_is_not_seen_is_refused_and_not_dropped():
    env = using(lambda self: getattr(self.given, str.lower("GOALS")).append(1) or 0, Config())
    saved = gym.snapshot(env)
    env.step(0)
    with pytest.raises(SnapshotError, match="snapshot_keys"):
        gym.restore(env, saved)


@pytest.mark.parametrize("is_listed", [False, True])
def test_an_env_that_is_only_looked_at_is_not_rewound(is_listed):
    training = NormalizeObservation(gym.make("CartPole-v1"))
    use = (
        (lambda self: self.given[0].obs_rms.count)
        if is_listed
        else (lambda self: self.given.obs_rms.count)
    )
    env = using(use, [training] if is_listed else training)
    saved = gym.snapshot(env)
    training.reset(seed=0)
    gym.restore(env, saved)
    assert training.obs_rms.count > 1


class Physics:
    def __init__(self):
        self.time = 0

    def __reduce__(self):
        return Physics, (), {"time": self.time}

    def advance(self):
        self.time += 1
        return self.time


def test_an_argument_that_cannot_be_saved_must_not_have_changed():
    env = using(lambda self: self.given.physics.advance(), SimpleNamespace(physics=Physics()))
    saved = gym.snapshot(env)
    gym.restore(env, saved)
    env.step(0)
    with pytest.raises(SnapshotError, match="cannot save the Physics"):
        gym.restore(env, saved)


def test_an_engine_inside_an_argument_is_refused_before_any_state_is_lost():
    engine = type("Engine", (Physics,), {"step": Physics.advance})()
    with pytest.raises(SnapshotError, match="Engine inside an argument"):
        gym.snapshot(using(lambda self: self.given["engine"].step(), {"engine": engine}))
    database = sqlite3.connect(":memory:")
    gym.snapshot(using(lambda self: self.given.execute("select 1").fetchone()[0], database))
    database.close()


def normalised(mode, count=2):
    if mode == "vector wrapper":
        return gym.wrappers.vector.NormalizeObservation(gym.make_vec("Pendulum-v1", count))
    return gym.make_vec("Pendulum-v1", count, mode, wrappers=[NormalizeObservation])


def lend(statistics, envs, mode):
    set_attr = envs.set_wrapper_attr if mode == "vector wrapper" else envs.set_attr
    set_attr("obs_rms", statistics)
    set_attr("update_running_mean", False)


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_assigned_statistics_that_the_batch_has_updated_since_are_its_state(mode):
    envs, twin = normalised(mode, 1), normalised(mode, 1)
    for each in envs, twin:
        lend(RunningMeanStd(shape=(3,)), each, mode)
        each.reset(seed=0)
    saved = gym.snapshot(envs)
    envs.set_attr("update_running_mean", True)
    envs.step(envs.action_space.sample())
    envs.set_attr("update_running_mean", False)
    gym.restore(envs, saved)
    assert_same_from_here(envs, twin, 3)


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point", "vector wrapper"])
def test_another_batchs_statistics_are_never_changed(mode):
    training, evaluation, own, fresh = (normalised(mode) for _ in range(4))
    for envs in training, own:
        envs.reset(seed=0)
    is_outer = mode == "vector wrapper"
    statistics = training.obs_rms if is_outer else training.get_attr("obs_rms")[0]
    lend(statistics, evaluation, mode)
    evaluation.reset(seed=1)
    saved = gym.snapshot(evaluation)
    gym.restore(fresh, saved)
    assert_same_from_here(fresh, evaluation, 3)
    training.step(training.action_space.sample())
    expected = copy.deepcopy(statistics)
    gym.restore(evaluation, saved)
    assert (evaluation.obs_rms if is_outer else evaluation.get_attr("obs_rms")[1]) is statistics
    gym.restore(evaluation, gym.snapshot(own))
    assert_same_from_here(evaluation, own, 3)
    assert statistics == expected
