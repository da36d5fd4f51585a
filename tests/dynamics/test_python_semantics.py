"""Compiled rules mean what they mean in Python, or say so, even where no trial would reach them."""

import dataclasses
import math
import random
import types
from dataclasses import dataclass, field
from random import gauss
from typing import NamedTuple

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import CompileError, NeedsSingleEnvs
from gymcore.spaces import Box, Discrete
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

LATE = 40  # beyond the steps that are compared when a batch is built


@dataclass(frozen=True)
class Tables:
    pair: tuple = (1.0, 2.0)
    rows: list = field(default_factory=lambda: [[1, 2], [3, 4]])
    matrix: np.ndarray = field(default_factory=lambda: np.arange(6.0).reshape(2, 3))


def count(p, day, action, rng):
    return day + 1, 0.0, False


def define(shape=(), dtype=float, **rules):
    """Return the spec of an env that counts its steps, unless `rules` say otherwise."""
    usual = {"initial": lambda p, rng: 0, "transition": count, "observation": lambda p, day: day}

    class Defined(DynamicsEnv):
        dynamics = Dynamics(parameters=Tables, **usual | rules)

        def __init__(self):
            super().__init__()
            self.observation_space, self.action_space = Box(0, 99, shape, dtype), Discrete(2)

    return gym.EnvSpec("Defined-v0", Defined, disable_env_checker=True)


def late(reward):
    """Return an env that calls `reward(p, day)` only after many steps."""
    return define(transition=lambda p, d, a, rng: (d + 1, reward(p, d) if d > LATE else 0.0, False))


def both(spec, count=2):
    return [gym.make_vec(spec, count, mode) for mode in ("vector_entry_point", "sync")]


def twice(values):
    return values * 2


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "reward",
    [
        lambda p, day: np.random.randint(5),
        lambda p, day: random.random(),
        lambda p, day: gauss(0, 1),
    ],
)
def test_a_global_generator_is_refused_with_its_line(reward):
    words = r"(?s)global generator.*\brng\b.*test_python_semantics\.py"
    with pytest.raises(CompileError, match=words):
        gym.make_vec(late(reward), 2, "compiled")


def countdown(steps):
    return 0.0 if steps <= 0 else 1 + countdown(steps - 1)


def in_place_power(p, day):
    value = 2
    value **= -day
    return value


class Point(NamedTuple):
    x: float
    y: float


PYTHON = {
    "joined tuples": lambda p, day: (p.pair + p.pair)[3],
    "repeated list": lambda p, day: twice(p.rows[0])[2],
    "repeated tuple": lambda p, day: len((0,) * day),
    "truth of a tuple": lambda p, day: (1.0 if p.pair[1:] else 0.0) + (2.0 if p.pair[2:] else 0.0),
    "compared lists": lambda p, day: (p.rows[0] == [1, 2]) + 2 * (p.rows[1] < p.rows[0]),
    "list is no tuple": lambda p, day: p.rows[0] == (1, 2),
    "comprehension": lambda p, day: sum([day * each for each in p.pair]),
    "dict and set": lambda p, day: {"a": day, "b": 2}["a"] + len({1, day, day}),
    "replace": lambda p, day: sum(Point(1.0, 2.0)._replace(y=day)),
    "recursion": lambda p, day: countdown(day),
    "flat": lambda p, day: p.matrix.flat[day % 6],
    "negative power": lambda p, day: 2**-day,
    "negative power in place": in_place_power,
    "fmod": lambda p, day: math.fmod(-day, 7.0),
    "hypot": lambda p, day: math.hypot(day, 2.1),
    "hypot of extremes": lambda p, day: math.hypot(1e200, day) * math.hypot(1e-200 * day, 0.0),
    "infinities": lambda p, day: math.isnan(math.sqrt(math.nan * day)) + math.exp(math.inf * day),
    "float32": lambda p, day: np.float32(day / 7) * 0.1,
    "rounded": lambda p, day: round(457883191470005.0625 + day, 1),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", PYTHON)
def test_a_rule_means_what_it_does_in_python(name):
    assert_same_run(*both(late(PYTHON[name])), LATE + 5)


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore:Bitwise inversion:DeprecationWarning")
def test_an_inverted_bool_is_an_integer():
    assert_same_run(*both(late(lambda p, day: ~(day > LATE + 1))), LATE + 5)


def test_a_tuple_is_no_array_in_a_fast_batch_either():
    spec = late(lambda p, day: (p.pair * 2)[1] + sum([day]))
    fast = gym.make_vec(spec, 2, "compiled", {"precision": "fast"})
    assert_same_run(fast, gym.make_vec(spec, 2, "sync"), LATE + 3)


@pytest.mark.exhaustive
def test_what_lists_and_arrays_have_in_common_compiles():
    def reward(p, day):
        total = twice(np.asarray(p.pair))[1] + (p.pair * p.matrix[0, :2])[1] + (2.0 in p.pair)
        for row in p.rows:
            total += row[-1] + len(row) + sum(row[1:])
        return total

    assert_same_run(*both(late(reward)), LATE + 3)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("reward", "error"),
    [
        (lambda p, day: (0.0 * day) ** -1, ZeroDivisionError),
        (lambda p, day: p.matrix.flat[day], IndexError),
        (lambda p, day: math.sqrt(-day), ValueError),
        (lambda p, day: math.log(-day), ValueError),
        (lambda p, day: math.acos(day), ValueError),
        (lambda p, day: math.sin(math.inf * day), ValueError),
        (lambda p, day: math.sqrt(-math.inf * day), ValueError),
        (lambda p, day: math.pow(0.0 * day, -1.0), ValueError),
        (lambda p, day: math.atanh(day / day), ValueError),
        (lambda p, day: int(math.nan * day), ValueError),
        (lambda p, day: math.exp(100.0 * day), OverflowError),
        (lambda p, day: 1e10**day, OverflowError),
        (lambda p, day: int(math.inf * day), OverflowError),
    ],
)
def test_what_raises_in_python_raises(reward, error):
    for envs in both(late(reward)):
        envs.reset()
        for _ in range(LATE + 1):
            envs.step([0, 0])
        with pytest.raises(error):
            envs.step([0, 0])


@pytest.mark.exhaustive
def test_powers_and_rounding_are_pythons():
    def compute(p, state, action, rng):
        x, near_a_tie = rng.normal(), rng.integers(-9999, 9999) / 1000
        powers = x**2, x**7, 2.0**x, float(3 ** rng.integers(9)), abs(x) ** -1
        rounded = round(float(near_a_tie), 2), round(x * 1e17, 1), float(round(x * 9))
        x **= 3
        return (*powers, *rounded, x), 0.0, False

    first = (0.0,) * 9
    assert_same_run(*both(define((9,), initial=lambda p, rng: first, transition=compute), 64), 60)


def overflows(number):
    return float((2**62 + number) * 4 > 0)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "rules",
    [
        {"transition": lambda p, day, action, rng: (day, overflows(action), False)},
        {"info": {"big": lambda p, day: overflows(0 * day)}},
        {"initial": lambda p, rng: overflows(len(p.pair) - 2)},
    ],
    ids=["transition", "info", "initial"],
)
def test_the_trial_finds_an_integer_of_more_than_64_bits(rules):
    with pytest.raises(CompileError, match=r"(?s)64 bits.*test_python_semantics\.py.*overflows"):
        gym.make_vec(define(**rules), 2, "compiled")


def is_numpys(p, day):
    return float(isinstance(day, np.integer))


@pytest.mark.exhaustive
def test_a_state_keeps_the_class_of_its_number():
    assert_same_run(*both(define(transition=count_in_numpy, info={"kind": is_numpys})), 5)


def count_in_numpy(p, day, action, rng):
    return np.int64(day + 1), 0.0, False


@pytest.mark.exhaustive
@pytest.mark.parametrize("arrange", [lambda grid: grid, lambda grid: grid.T[::-1]])
def test_a_large_array_is_observed_whole_or_raises(arrange):
    def observe(p, day):
        return arrange(np.arange(125).reshape(5, 5, 5) + 5 * day)

    compiled, sync = both(define((5, 5, 5), np.uint8, observation=observe))
    assert_same_run(compiled, sync, 26)
    with pytest.raises(gym.error.DynamicsError):
        compiled.step([0, 0])


def products(p, day):
    short, long, whole = np.array([day, 2.0]), np.array([1.0, day, 3]), np.array([day, 5])
    square = p.matrix @ p.matrix.T
    return short @ short, (p.matrix @ long)[1], (short @ p.matrix)[2], square[0, 1], whole @ whole


@pytest.mark.exhaustive
def test_matrix_products_compile_with_and_without_scipy(site):
    assert_same_run(*both(define((5,), observation=products)), 5)
    site.write("scipy.py", "raise ImportError")
    site.run(
        """
        import numpy as np
        from tests.dynamics.test_python_semantics import *
        assert_same_run(*both(define((5,), observation=products)), 5)
        assert_same_run(*both(late(lambda p, day: np.dot(p.matrix[0], p.matrix[1]))), LATE + 3)
        """
    )


WIND, SLOPES, settings = 0.0, np.zeros(2), types.ModuleType("settings")
settings.TIDE = 0.0


def gust(extra=0.0):
    return extra


@pytest.mark.exhaustive
def test_a_change_to_anything_that_the_rules_read_is_followed_at_a_reset(monkeypatch):
    bonus = 0.0

    def transition(p, day, action, rng):
        return day + 1, WIND + SLOPES[1] + settings.TIDE + gust() + bonus, False

    def set_bonus():
        nonlocal bonus
        bonus = 16.0

    monkeypatch.setitem(globals(), "SLOPES", np.zeros(2))
    spec = define(transition=transition)
    envs, dynamics = gym.make_vec(spec, 2, "vector_entry_point"), spec.entry_point.dynamics
    other = dataclasses.replace(dynamics, transition=count, info={"day": lambda p, day: day})
    for change, reward in [
        (lambda: monkeypatch.setitem(globals(), "WIND", 1.0), 1),
        (lambda: SLOPES.fill(2), 3),
        (lambda: monkeypatch.setattr(settings, "TIDE", 4.0), 7),
        (lambda: monkeypatch.setattr(gust, "__defaults__", (8.0,)), 15),
        (set_bonus, 31),
        (lambda: monkeypatch.setitem(globals(), "gust", lambda: 40.0), 63),
        (lambda: setattr(spec.entry_point, "dynamics", other), 0),
    ]:
        change()
        envs.reset()
        _, rewards, _, _, infos = envs.step([0, 0])
        assert rewards.tolist() == [reward] * 2
    assert infos["day"].tolist() == [1, 1]
    spec.entry_point.step = lambda self, action: None
    with pytest.raises(NeedsSingleEnvs, match="overrides step"):
        envs.reset()


@pytest.mark.exhaustive
def test_a_partial_reset_follows_a_change_unless_the_state_has_other_types(monkeypatch):
    monkeypatch.setitem(globals(), "WIND", 0)
    spec = define(initial=lambda p, rng: WIND, observation=lambda p, day: day + WIND)
    compiled, sync = both(spec)
    assert_same_run(compiled, sync, 2)
    first = {"reset_mask": np.array([True, False])}
    monkeypatch.setitem(globals(), "WIND", 3)
    assert_same(compiled.reset(options=first), sync.reset(options=first))
    assert_same_from_here(compiled, sync, 2)
    monkeypatch.setitem(globals(), "WIND", 0.5)
    with pytest.raises(CompileError, match=r"new type.*types in the state.*all envs"):
        compiled.reset(options=first)
    assert_same_run(compiled, sync, 2)


@pytest.mark.exhaustive
def test_a_change_counts_from_the_next_step_and_is_announced_once(monkeypatch):
    envs = gym.make_vec(define(observation=lambda p, day: WIND), 2)
    envs.reset()

    def play():
        return {each for _ in range(600) for each in envs.step([0, 0])[0].tolist()}

    monkeypatch.setitem(globals(), "WIND", float("0"))  # another object, and no change
    assert play() == {0.0}
    monkeypatch.setitem(globals(), "WIND", 1.0)
    with pytest.warns(UserWarning, match="compiled again, because WIND has changed") as warnings:
        assert play() == {1.0}
    assert len(warnings) == 1


def logarithm(p, day):
    return np.log(np.float64(LATE + 2 - day))


@pytest.mark.exhaustive
@pytest.mark.parametrize("threads", [1, 2])
def test_floating_point_errors_follow_the_callers_settings(threads):
    envs = gym.make_vec(late(logarithm), 128, "compiled", {"num_threads": threads})
    actions = np.zeros(128, int)
    envs.reset()
    for _ in range(LATE + 2):
        envs.step(actions)
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log"):
        assert np.all(envs.step(actions)[1] == -np.inf)
    with np.errstate(invalid="ignore"):
        assert np.isnan(envs.step(actions)[1]).all()
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError, match="invalid value"):
        envs.step(actions)
