"""State inside callables and arguments is restored, or the restore is refused."""

import functools
import io
import json
import logging
import operator
import queue
import re
import sys
import textwrap
import threading
import zipfile
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from functools import partial
from types import MethodType

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import SnapshotError
from tests.snapshots.holder import Holder, holding

LOG, IDLE, BUSY = [], object(), object()


class Config:
    def __init__(self):
        self.rate, self.history = 2, []

    def advance(self):
        self.history.append(self.rate)
        self.rate += 1
        return sum(self.history)

    def __secret(self):
        return self.advance()

    def private_method(self):
        return self.__secret


class Noise:
    def __init__(self, part=None):
        self.part, self.rng = part, np.random.default_rng(0)

    def __call__(self):
        self.level = getattr(self, "level", 0) + self.rng.normal()
        return self.level


class Asking:
    def __init__(self, part, ask):
        self.part, self.ask = part, ask

    def __call__(self):
        return self.ask(self.part)


class Lazy:
    def __call__(self):
        self.count = getattr(self, "count", 0) + 1
        return self.count


class Tally(list):
    def __call__(self):
        self.append(0)
        return len(self)


def counter():
    count = 0

    def tick():
        nonlocal count
        count += 1
        return count

    return tick


def grow(items):
    items.append(0)
    return len(items)


def closure_of(part, ask):
    return lambda: ask(part)


def with_default():
    items = []
    return lambda items=items: grow(items)


STATEFUL = {
    "an ordinary object": lambda: Noise(Config()),
    "a lock": lambda: Noise(threading.Lock()),
    "a pattern": lambda: Noise(re.compile("a")),
    "a view of a dict": lambda: Noise({1: 2}.keys()),
    "a stream": lambda: Noise(sys.__stdout__),
    "a queue": lambda: Noise(queue.Queue()),
    "a nested object": lambda: Asking(Config(), Config.advance),
    "no attribute yet": Lazy,
    "a function's name": lambda: functools.update_wrapper(Noise(), grow),
    "a counter": counter,
    "a closure": lambda: closure_of([], grow),
    "a closure of an object": lambda: closure_of(Config(), Config.advance),
    "a default": with_default,
    "a partial": lambda: partial(grow, []),
    "a partial of an object": lambda: partial(Noise()),
    "a method": lambda: Config().advance,
    "a private method": lambda: Config().private_method(),
    "a generator's method": lambda: np.random.default_rng().normal,
}
UNSAVED = {
    "an iterator": lambda: Asking(iter(range(99)), next),
    "a generator": lambda: Asking((x for x in range(99)), next),
    "an iterator's method": lambda: iter(range(99)).__next__,
    "a file": lambda: partial(io.BytesIO(bytes(range(99))).read, 1),
}
each_owner = pytest.mark.parametrize(
    "build", [lambda tick: holding(_database=tick), Holder], ids=["own", "given"]
)


def ticks(env):
    return [env._database() for _ in range(3)]


@each_owner
@pytest.mark.parametrize("name", STATEFUL)
def test_a_callable_continues(carry, build, name):
    env, used = build(STATEFUL[name]()), build(STATEFUL[name]())
    for _ in range(2):
        ticks(used)
        ticks(used)
        saved, _ = gym.snapshot(env), carry(env, used)
        expected = ticks(env)
        gym.restore(env, saved)
        assert ticks(env) == ticks(used) == expected


@each_owner
@pytest.mark.parametrize("name", UNSAVED)
def test_what_cannot_be_saved_is_refused_once_it_has_changed(carry, build, name):
    env = build(UNSAVED[name]())
    saved, new = gym.snapshot(env), carry(env, build(UNSAVED[name]()))
    assert ticks(new) == ticks(env)
    env.later = True
    with pytest.raises(SnapshotError, match=r"cannot save the .*get_snapshot_state"):
        gym.restore(env, saved)
    assert env.later


def test_a_callable_list_is_refused_once_its_items_have_changed():
    saved = gym.snapshot(env := holding(tally=Tally()))
    gym.restore(env, saved)
    env.tally()
    with pytest.raises(SnapshotError, match=r"Holder\.tally: .*cannot save the list"):
        gym.restore(env, saved)


def test_what_has_no_checksum_is_refused_by_name():
    with pytest.raises(SnapshotError, match=r"Holder\.noise\.part is a frame"):
        gym.snapshot(holding(noise=Noise(sys._getframe())))


@each_owner
@pytest.mark.parametrize(
    "make",
    [
        lambda: np.vectorize(abs),
        lambda: functools.lru_cache(abs),
        lambda: np.poly1d([1, 2]),
        lambda: np.polynomial.Polynomial([1, 2]),
        lambda: partial(operator.mul, 3),
        lambda: partial(np.clip, a_min=np.zeros(2), a_max=5),
        lambda: operator.methodcaller("bit_length"),
        lambda: "{}".format,
        lambda: logging.getLogger().isEnabledFor,
        lambda: np.negative,
    ],
)
def test_stateless_callables_are_not_refused(carry, build, make):
    env = build(make())
    saved, expected = gym.snapshot(env), repr(env._database(3))
    assert repr(carry(env, build(make()))._database(3)) == expected
    gym.restore(env, saved)
    assert repr(env._database(3)) == expected


def test_callables_stay_tied_to_data_in_any_order(carry):
    def build():
        items = []
        early = {"push": items.append, "count": items.__len__, "grow": partial(grow, items=items)}
        late = {"table": defaultdict(items.copy), "closure": closure_of(items, len)}
        return holding(**early, bound=MethodType(grow, items), items=items, **late)

    new = carry(build(), build())
    new.push(1)
    assert (new.grow(), new.bound(), new.count(), new.closure()) == (2, 3, 3, 3)
    assert new.items == new.table["key"] == [1, 0, 0]


def test_a_given_callable_stays_tied_to_the_inner_env():
    inner = holding(items=[])
    env = gym.wrappers.TransformReward(inner, inner.items.append)
    env = gym.wrappers.TransformReward(env, partial(operator.getitem, inner.items))
    gym.restore(env, gym.snapshot(env))
    env.env.func(5)
    assert inner.items == [5]
    assert env.func(0) == 5


def test_data_that_an_opaque_object_shares_stays_shared():
    env = holding(items=(items := [1, 2]), ask=Asking(iter(items), next))
    gym.restore(env, gym.snapshot(env))
    env.items[0] = 7
    assert env.ask() == 7


def test_globals_are_not_replaced_by_copies():
    env = Goals()
    env.log, env.draw, env.mode = LOG.append, np.random.random, Noise(IDLE)
    saved, first = gym.snapshot(env), env.draw()
    env.mode.part = BUSY
    gym.restore(env, saved)
    env.log(1)
    assert env.mode.part is IDLE
    assert LOG.pop() == 1
    assert env.draw() != first


def distance_to(goal):
    return lambda x: abs(x - goal)


class Goals(Holder):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        goal = self.np_random.random(2)
        self.rules = [lambda x: x - goal[0], distance_to(goal[1]), np.poly1d(goal)]
        self.rules.append(partial(operator.mul, float(goal[0])))
        if options:
            self.noise = Lazy()


def test_callables_that_a_reset_makes_are_restored(carry):
    env, new = Goals(), Goals()
    env.reset(seed=0)
    new.reset(seed=1, options={"noisy": True})
    carry(env, new)
    assert [rule(1) for rule in new.rules] == [rule(1) for rule in env.rules]
    assert not hasattr(new, "noise")


def test_another_lambda_is_refused(carry):
    up, down = lambda x: x + 1, lambda x: x - 1
    with pytest.raises(SnapshotError, match=r"Holder\.move: it was another lambda"):
        carry(holding(move=up), holding(move=down))


def test_an_ordinary_argument_is_restored_in_place(carry):
    settings = {"config": (config := Config()), "lock": threading.Lock(), "seen": (seen := [])}
    history, saved = config.history, gym.snapshot(env := Holder(settings))
    seen.append(config.advance())
    gym.restore(env, saved)
    assert env._database is settings
    assert settings["config"] is config
    assert (config.rate, history, seen) == (2, [], [])
    config.advance()
    assert carry(Holder(config), Holder(Config()))._database.advance() == config.advance()


def test_an_argument_of_another_kind_stays_the_targets_own(carry):
    shared = []
    env = gym.wrappers.TransformReward(Holder(closure_of(shared, grow)), partial(grow, shared))
    new = carry(env, gym.wrappers.TransformReward(Holder(abs), partial(grow, [1])))
    assert (new.env._database, new.func()) == (abs, 2)


def test_an_argument_that_holds_a_file_is_left_alone():
    writer = Config()
    writer.file = io.StringIO()
    saved = gym.snapshot(env := Holder(writer))
    writer.advance()
    writer.file.write("a line")
    gym.restore(env, saved)
    assert writer.rate == 3


@dataclass(frozen=True)
class Cell:
    x: int


class Walker:
    START = np.zeros(2)

    def __init__(self):
        self.position = self.START

    def move(self):
        self.position = self.position + 1


def test_constants_inside_an_argument_are_not_overwritten(carry):
    (moved := Walker()).move()
    assert carry(Holder(moved), Holder(Walker()))._database.position.tolist() == [1, 1]
    assert carry(Holder([Cell(1)]), Holder([origin := Cell(0)]))._database == [Cell(1)]
    assert (Walker.START.tolist(), origin) == ([0, 0], Cell(0))


class Pair(namedtuple("Pair", "a b")):
    pass


@pytest.mark.parametrize("make", [lambda: Pair(1, 2), OrderedDict])
def test_a_containers_attributes_are_saved(carry, make):
    env = holding(data=make())
    env.data.note = [1]
    assert carry(env).data.note == [1]


def test_a_file_builds_only_classes_from_the_targets_modules():
    def restored(part):
        saved, new = gym.snapshot(holding(noise=Noise(part))), holding(noise=Noise())
        gym.restore(new, gym.Snapshot.from_bytes(saved.to_bytes()))
        return new.noise.part

    assert restored(Config()).advance() == 2
    with pytest.raises(SnapshotError, match=r"noise\.part: .*had a TextWrapper"):
        restored(textwrap.TextWrapper())


def test_the_names_of_gymcores_own_helpers_are_not_stored():
    env = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), 0, 1)
    with zipfile.ZipFile(io.BytesIO(gym.snapshot(env).to_bytes())) as archive:
        assert b"gymcore.wrappers" not in archive.read("state.json")


@pytest.mark.parametrize(("value", "version"), [([grow, np.zeros(2)], 1), (counter(), 2)])
def test_a_file_has_the_oldest_version_that_can_hold_it(value, version):
    envs = gym.vector.SyncVectorEnv([lambda: gym.wrappers.FlattenObservation(holding(x=value))])
    with zipfile.ZipFile(io.BytesIO(gym.snapshot(envs).to_bytes())) as archive:
        assert json.loads(archive.read("format.json"))["version"] == version
