"""Snapshots of envs whose authors wrote nothing for them, or only the two snapshot methods."""

import array
import copy
import datetime
import enum
import logging
import random
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import gymcore as gym
from gymcore.error import SnapshotError
from gymcore.spaces import Box, Dict, Discrete
from tests.snapshots.holder import Holder, holding


class Colour(enum.Enum):
    RED = (1, 0)


class Walls(enum.IntFlag):
    NORTH, EAST = 1, 2


class Point(NamedTuple):
    x: int
    trail: list


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    bag: list = field(default_factory=list)


KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.just("$")
OTHERS = [
    *(slice(1, None), datetime.time(1, 2), array.array("h", [1, -2]), np.array(["a", "bc"], "T")),
    *(np.ma.array([1.0, 2.0], mask=[0, 1]), np.zeros(2, [("x", "i2"), ("y", "f4")])[0]),
    *(Colour.RED, Walls.NORTH | Walls.EAST, Path("a/b"), range(1, 9, 2), bytearray(b"ab")),
    *(Decimal("1.10"), Fraction(1, 3), 10**400, np.dtype("<f2"), np.str_(""), np.longdouble(0.1)),
    *(datetime.date(2020, 1, 2), datetime.timedelta(1.5), datetime.datetime(2020, 1, 2, 3)),
    *(Counter("aab"), defaultdict(list, a=[1]), np.array([[None, (1, 2)]], object)),
]
DTYPES = st.one_of(arrays.nested_dtypes(max_leaves=3), arrays.unicode_string_dtypes()).map(
    lambda dtype: dtype.newbyteorder("=")  # as NumPy's pickles do
)
DATA = st.recursive(
    KEYS
    | st.floats()
    | st.complex_numbers()
    | st.sampled_from(OTHERS)
    | st.sets(st.integers(0, 7))
    | st.frozensets(st.integers(0, 7))
    | arrays.scalar_dtypes().flatmap(arrays.from_dtype)
    | arrays.arrays(
        DTYPES,
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ).map(np.transpose),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.lists(inner, max_size=3).map(lambda items: deque(items, 4)),
        st.dictionaries(KEYS | st.tuples(KEYS), inner, max_size=3),
        st.dictionaries(KEYS, inner, max_size=3).map(OrderedDict),
        inner.map(lambda value: SimpleNamespace(**{"$": value})),
        inner.map(lambda value: Point(1, [value])),
        inner.map(lambda value: Agent("a", [value])),
    ),
    max_leaves=8,
)


@given(DATA)
def test_plain_data_comes_back_whole(carry, data):
    with np.printoptions(floatmode="unique"):
        assert repr(carry(holding(data=data)).data) == repr(data)


def test_neither_side_can_change_a_snapshot():
    env = holding(grid=np.zeros(2), agents={"a": Agent("a", [1])})
    saved = gym.snapshot(env)
    for _ in range(2):
        env.grid += 1
        env.agents["a"].bag.append(2)
        env.made_later = True
        gym.restore(env, saved)
        assert (env.grid.tolist(), env.agents) == ([0, 0], {"a": Agent("a", [1])})
        assert not hasattr(env, "made_later")


def test_what_was_shared_is_shared_again(carry):
    agents, body, ring = [Agent("a"), Agent("b")], np.arange(12.0).reshape(3, 4), []
    ring.append((ring,))
    env = holding(agents=agents, turn=agents[1], body=body, limb=body[::-1, 1], ring=ring)
    env.rng, env.myself = env.np_random, [env]
    new = carry(env)
    assert new.turn is new.agents[1]
    assert new.ring[0][0] is new.ring
    assert new.rng is new.np_random
    assert new.myself == [new]
    new.body[0, 1] = -1
    assert (new.limb.tolist(), env.limb.tolist()) == ([9, 5, -1], [9, 5, 1])


@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda kind=kind: np.random.Generator(kind())
            for kind in (np.random.MT19937, np.random.Philox)
        ),
        *(np.random.default_rng, np.random.RandomState, random.Random),
    ],
)
def test_generators_continue(carry, make):
    def draws(rng):
        spawned = rng.spawn(1)[0].random() if hasattr(rng, "spawn") else None
        return spawned, rng.random(), rng.gauss() if hasattr(rng, "gauss") else rng.normal()

    env = holding(rng=make())
    draws(env.rng)
    new, used = carry(env), carry(env, holding(rng=make()))
    assert draws(new.rng) == draws(used.rng) == draws(env.rng)


def test_callables_and_arguments_are_the_targets_own(carry):
    def build(lock, bonus):
        env = Holder(lock)
        env.rules, env.log = {"bonus": lambda: bonus, "count": bonus}, logging.getLogger()
        env.table = defaultdict(lambda: bonus, known=bonus)
        return env

    lock = threading.Lock()
    new = carry(build(threading.Lock(), 1), build(lock, 2))
    assert (new._database, new.rules["bonus"](), new.rules["count"]) == (lock, 2, 1)
    assert (new.table["known"], new.table["other"]) == (1, 2)
    with pytest.raises(SnapshotError, match=r"Holder\._database: .*not saved"):
        carry(Holder(lock))


@pytest.mark.parametrize("clone", [lambda env: env, copy.deepcopy])
def test_only_the_very_object_that_was_given_is_configuration(clone):
    gym.snapshot(clone(Holder(Engine())))
    env = Holder(database=[8])
    env._database = Engine()
    with pytest.raises(SnapshotError, match="_database"):
        gym.snapshot(clone(env))


def test_an_argument_is_restored_in_place():
    stock, agent, grid = [1], Agent("a"), np.zeros(2)
    settings = {"stock": stock, "agent": agent, "grid": grid}
    env = Holder(settings)
    env.stock = stock
    saved = gym.snapshot(env)
    settings["more"], grid[0] = stock.pop(), 5
    agent.bag.append(1)
    gym.restore(env, saved)
    assert env._database is settings
    assert env.stock is settings["stock"] is stock
    assert (stock, agent.bag, grid.tolist(), len(settings)) == ([1], [], [0, 0], 3)


def test_an_argument_that_the_env_had_let_go_of_is_not_written_to(carry):
    start, env = [0], Holder([0])
    env._database = [5]
    assert (carry(env, Holder(start))._database, start) == ([5], [0])


class Noise:
    def __init__(self):
        self.level = 0

    def __call__(self):
        self.level += 1
        return self.level


def test_callables_stay_tied_to_the_state(carry):
    def build():
        env = holding(queue=[], noise=Noise())
        env.push, env.draw = env.queue.append, partial(env.np_random.poisson, 50)
        env.phase = env.render
        return env

    env = build()
    env.noise()
    env.phase = env.close
    new = carry(env, build())
    new.push(1)
    assert (new.queue, new.noise(), new.phase) == ([1], 2, new.close)
    assert [new.draw() for _ in range(5)] == [env.draw() for _ in range(5)]
    with pytest.raises(SnapshotError, match=r"Holder\.kind: it was Noise and is now .*Engine"):
        carry(holding(kind=Noise), holding(kind=Engine))


def test_a_chain_too_deep_is_refused():
    chain = []
    for _ in range(5000):
        chain = [chain]
    with pytest.raises(SnapshotError, match="too deeply"):
        gym.snapshot(holding(chain=chain))


def test_pygame_objects_are_left_alone(carry):
    drawn = holding(window=pygame.Surface((2, 2)), clock=pygame.time.Clock(), score=1)
    drawn.sprites = {"hero": [pygame.Surface((1, 1))]}
    new = carry(drawn, holding(window=None, clock=None, sprites={}))
    assert (new.window, new.clock, new.sprites, new.score) == (None, None, {}, 1)
    window = drawn.window
    carry(holding(window=None, sprites={}, score=2), drawn)
    assert (drawn.window, list(drawn.sprites), drawn.score) == (window, ["hero"], 2)
    assert hasattr(drawn, "clock")


class Engine:
    def __init__(self):
        self.ticks = 0


@pytest.mark.parametrize(
    ("value", "path"),
    [
        (Engine(), "thing is a .*Engine"),
        (threading.Lock(), "thing is a _thread.lock"),
        ({"a": [1, iter([])]}, r"thing\['a'\]\[1\] is a list_iterator"),
        (Agent("a", [pygame.Rect(0, 0, 1, 1)]), r"thing\.bag\[0\] is a pygame"),
        (np.ma.zeros(2).view(np.recarray), "thing is a numpy.rec"),
    ],
)
def test_what_cannot_be_captured_is_refused(value, path):
    with pytest.raises(SnapshotError, match=rf"Holder\.{path}.*get_snapshot_state.*set_snapshot"):
        gym.snapshot(gym.Wrapper(holding(thing=value)))


class Driven(Holder):
    __slots__ = ("gear",)
    snapshot_skips = ("engine",)

    def __init__(self, most=9):
        super().__init__()
        self.engine, self.most_ticks = Engine(), lambda: most

    def get_snapshot_state(self):
        return super().get_snapshot_state() | {"ticks": self.engine.ticks}

    def set_snapshot_state(self, state):
        self.engine.ticks = state.pop("ticks")
        super().set_snapshot_state(state)
        if self.engine.ticks > self.most_ticks():
            raise OSError("stalled")


def test_the_snapshot_methods_carry_an_engine_and_a_failure_changes_nothing(carry):
    env, weak = Driven(), Driven(most=3)
    env.engine.ticks, env.gear, env.inner = 5, 2, [1]
    new = carry(env, Driven())
    assert (new.engine.ticks, new.gear, new.inner) == (5, 2, [1])
    before = weak.np_random.bit_generator.state
    with pytest.raises(OSError, match="stalled"):
        carry(env, weak)
    assert (weak.engine.ticks, weak.np_random.bit_generator.state) == (0, before)
    assert not hasattr(weak, "gear")


@pytest.mark.parametrize("backend", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_one_env_that_refuses_changes_none_of_the_batch(backend):
    with backend([Driven] * 2) as envs, backend([Driven, lambda: Driven(most=-1)]) as other:
        envs.set_attr("gear", 4)
        other.set_attr("gear", 1)
        with pytest.raises(OSError, match="stalled") as caught:
            gym.restore(other, gym.snapshot(envs))
        assert "env 1" in caught.value.__notes__[0]
        assert other.get_attr("gear") == (1, 1)


class Native(Holder):
    snapshot_skips = ("memory",)

    def __init__(self, cells=4):
        super().__init__()
        self.memory = bytearray(cells)

    def get_engine_arrays(self):
        return {"cells": np.frombuffer(self.memory, np.uint8)}


def test_a_view_of_an_engine_becomes_one_of_the_targets(carry):
    env = gym.Wrapper(Native())
    env.tail = env.unwrapped.get_engine_arrays()["cells"][2:]
    new = carry(env, gym.Wrapper(Native()))
    new.unwrapped.memory[3] = 7
    assert (new.tail.tolist(), env.tail.tolist()) == ([0, 7], [0, 0])
    with pytest.raises(SnapshotError, match=r"Wrapper\.tail: .*cells, which is smaller"):
        carry(env, gym.Wrapper(Native(3)))


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_an_array_in_memory_that_is_no_engines_is_copied(mode):
    envs, memory = gym.vector.VectorWrapper(gym.make_vec("CartPole-v1", 2, mode)), bytearray(2)
    envs.last = np.frombuffer(memory, np.uint8)
    saved, memory[0] = gym.snapshot(envs), 7
    gym.restore(envs, saved)
    assert envs.last.tolist() == [0, 0]


def test_envs_and_spaces_inside_an_env(carry):
    def build():
        return holding(tasks=[gym.make("CartPole-v1")], goals=gym.spaces.Box(0, 1))

    env = build()
    env.tasks[0].reset()
    new = carry(env, build())
    assert new.tasks[0].step(0)[0].tolist() == env.tasks[0].step(0)[0].tolist()
    assert new.goals.sample() == env.goals.sample()
    with pytest.raises(
        SnapshotError, match=r"Holder\.tasks: .*CartPole.*found|Holder\.tasks: .*None"
    ):
        carry(env)


@pytest.mark.parametrize(
    "pair",
    [
        (Discrete(3), Discrete(2)),
        (Discrete(3), Discrete(3, start=1)),
        (Dict(a=Discrete(2)), Dict(b=Discrete(2))),
        (Box(0, 1, (84, 84)), Box(0, 1, (84, 84), np.uint8)),
    ],
)
def test_other_spaces_are_refused(pair):
    with pytest.raises(SnapshotError, match=r"action_space: .*another space.*this has"):
        gym.restore(holding(action_space=pair[0]), gym.snapshot(holding(action_space=pair[1])))


@pytest.mark.parametrize("backend", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_a_batch_that_has_no_snapshot_of_its_own_is_not_half_restored(backend):
    with (
        backend([partial(holding, t=5)] * 2) as envs,
        backend([partial(holding, t=0, engine=Engine()), Driven]) as other,
    ):
        with pytest.raises(SnapshotError, match="Driven"):
            gym.restore(other, gym.snapshot(envs))
        assert other.call("has_wrapper_attr", "engine") == (True, True)


def test_a_local_class_is_found_in_memory_or_on_the_target(tmp_path):
    @dataclass
    class Local:
        count: int

    saved, new = gym.snapshot(holding(data=Local(1))), Holder()
    saved.save(tmp_path / "saved")
    loaded = gym.Snapshot.load(tmp_path / "saved")
    with pytest.raises(SnapshotError, match="Local has not been imported"):
        gym.restore(new, loaded)
    for each in (saved, loaded):
        gym.restore(new, each)
        assert new.data == Local(1)
