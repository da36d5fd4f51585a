"""Parameters and options in a compiled batch are what they are in Python, after any change."""

import copy
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import cloudpickle
import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError, NeedsSingleEnvs
from gymcore.spaces import Box, Discrete
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run


@dataclass(frozen=True)
class Parameters:
    weather: str = "sun"
    size: float = 2.0
    pair: tuple = (1.0, 2.0)
    rows: list = field(default_factory=lambda: [(1, 2), (3, 4)])
    margin: ClassVar[float] = 0.25

    @property
    def area(self):
        return self.size * self.size

    def cost(self, count, tax=0.5):
        return count * self.area + tax + self.margin

    @staticmethod
    def half(x):
        return x / 2

    @classmethod
    def twice_the_margin(cls):
        return 2 * cls.margin


@dataclass(frozen=True)
class Options:
    start: str = "low"


def first_height(p, rng, options):
    return {"low": 0.0, "high": 9.0}.get(options.start, -1.0) + rng.random()


def define(reward):
    class Defined(DynamicsEnv):
        observation_space, action_space = Box(-np.inf, np.inf, (), float), Discrete(2)
        dynamics = Dynamics(
            parameters=Parameters,
            options=Options,
            initial=first_height,
            transition=lambda p, x, action, rng: (x + action, reward(p, action), False),
            observation=lambda p, x: x,
        )

    return gym.EnvSpec("Defined-v0", Defined, max_episode_steps=4)


def both(spec, count=3, mode="compiled"):
    batches = gym.make_vec(spec, count, mode), gym.make_vec(spec, count, "sync")
    assert_same_run(*batches, 2)
    return batches


def set_both(batches, name, values):
    for envs in batches:
        envs.set_attr(name, copy.deepcopy(values))
    assert_same_from_here(*batches, 6)


def by_weather(p, action):
    return {"sun": 1.0, "rain": -1.0}.get(p.weather, len(p.weather)) + action


WEATHER = define(by_weather)


def test_a_string_may_be_new_and_may_differ_between_envs():
    batches = both(WEATHER)
    for values in ("rain", ["hail", "sun", "rain"], ["", "été", "sun"], "sun"):
        set_both(batches, "weather", values)
        assert batches[0].get_attr("weather") == batches[1].get_attr("weather")


@pytest.mark.exhaustive
def test_strings_come_back_from_snapshots_and_pickles():
    compiled, sync = batches = both(spec := define(by_weather))
    set_both(batches, "weather", ["hail", "sun", "rain"])
    restored = gym.make_vec(spec, 3, "compiled")
    gym.restore(restored, gym.snapshot(compiled))
    for envs in (restored, cloudpickle.loads(cloudpickle.dumps(compiled))):
        assert envs.get_attr("weather") == ("hail", "sun", "rain")
        assert_same_from_here(envs, copy.deepcopy(sync), 6)


@pytest.mark.exhaustive
def test_more_than_32_strings_are_refused_unless_the_batch_may_fall_back():
    many = ["x" * length for length in range(33)]
    batches = both(WEATHER, 33)
    set_both(batches, "weather", [*many[:32], ""])
    with pytest.raises(NeedsSingleEnvs, match="more than 32"):
        batches[0].set_attr("weather", many)
    assert_same_from_here(*batches, 6)
    set_both(both(WEATHER, 33, None), "weather", many)


@pytest.mark.exhaustive
def test_a_string_option_serves_its_own_reset_and_no_automatic_one():
    compiled, sync = both(WEATHER)
    for options in (
        {"start": "high"},
        {"start": "elsewhere", "reset_mask": np.array([False, True, False])},
        {"start": "high"},
        None,
    ):
        assert_same(compiled.reset(options=options), sync.reset(options=options))
        assert_same_from_here(compiled, sync, 6)


def test_the_rules_may_use_the_members_of_the_dataclass():
    def reward(p, action):
        return p.area + p.cost(action) + p.cost(2, tax=p.half(p.size)) + p.twice_the_margin()

    set_both(both(define(reward)), "size", [1.0, 3.0, 0.5])


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("margin", 7.0),
        ("area", property(lambda p: 7.0)),
        ("cost", lambda p, count: 7.0),
        ("half", staticmethod(lambda x: 7.0)),
    ],
)
def test_a_replaced_member_is_followed_at_a_reset(monkeypatch, name, value):
    batches = both(define(lambda p, action: p.cost(action) + p.half(1)))
    monkeypatch.setattr(Parameters, name, value)
    assert_same_run(*batches, 6)


class Span(NamedTuple):
    low: float
    high: float


def by_tables(p, action):
    kinds = isinstance(p.rows[0], list) + 2 * isinstance(p.rows[0], tuple)
    return kinds + len(p.rows[action] * 2) + sum(p.rows[-1]) + sum((p.pair + p.pair)[1:])


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rows", [[5, 6], [7, 8]]),
        ("rows", [(5, 6, 7), (7, 8, 9), (1, 2, 3)]),
        ("rows", [np.array([5, 6]), np.array([7, 8])]),
        ("pair", (1.0, 2.0, 4.0)),
        ("pair", tuple(map(float, range(40)))),
    ],
    ids=["lists", "larger", "arrays", "longer", "long"],
)
def test_a_table_keeps_its_nesting(name, value):
    spec = define(by_tables)
    compiled, sync = batches = both(spec)
    set_both(batches, name, [value] * 3)
    restored = gym.make_vec(spec, 3, "compiled")
    gym.restore(restored, gym.snapshot(compiled))
    for envs in (restored, copy.deepcopy(compiled), compiled):
        assert_same_from_here(envs, copy.deepcopy(sync), 6)
        assert repr(envs.get_attr(name)) == repr((value,) * 3)


@pytest.mark.exhaustive
def test_rows_may_be_named_tuples():
    def reward(p, action):
        row = p.rows[action]
        return row.high - row.low if isinstance(row, Span) else 0

    compiled, sync = batches = both(spec := define(reward))
    set_both(batches, "rows", [[Span(0, k), Span(1, 5)] for k in range(3)])
    restored = gym.make_vec(spec, 3, "compiled")
    gym.restore(restored, gym.snapshot(compiled))
    assert_same_from_here(restored, sync, 6)
    assert type(restored.get_attr("rows")[2][0]) is Span


def in_a_storm(p, action):
    return float(np.float16(p.size + action).view(np.int16)) if p.weather == "storm" else 1.0


@pytest.mark.exhaustive
def test_a_value_for_which_the_rules_do_not_compile_never_leaves_the_old_kernel_stepping():
    compiled, sync = batches = both(define(in_a_storm))
    with pytest.raises(CompileError, match="float16"):
        compiled.set_attr("weather", "storm")
    assert compiled.get_attr("weather") == ("sun",) * 3
    assert_same_from_here(compiled, sync, 6)
    set_both(batches, "weather", "rain")


@pytest.mark.exhaustive
def test_nor_does_such_an_option():
    def begin(p, rng, options):
        return float(np.float16(p.size).view(np.int16)) if options.start == "odd" else 0.0

    spec = define(by_weather)
    spec.entry_point.dynamics = replace(spec.entry_point.dynamics, initial=begin)
    compiled, sync = both(spec)
    with pytest.raises(CompileError, match="float16"):
        compiled.reset(seed=5, options={"start": "odd"})
    assert_same_from_here(compiled, sync, 6)


@pytest.mark.exhaustive
def test_a_default_batch_takes_such_a_value_and_steps_in_python():
    batches = both(define(in_a_storm), mode=None)
    for values in ("storm", ["sun", "storm", "rain"], "sun"):
        set_both(batches, "weather", values)
    assert_same_run(*batches, 6)
