"""Random graphs of objects that share data: after a restore, each behaves as the original does."""

import array
import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial
from types import MethodType, SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

import gymcore as gym
from tests.snapshots.holder import Holder, holding
from tests.support.interrupts import interruptions


@dataclass
class Record:
    part: object


class Plain:
    def __init__(self, part):
        self.part, self.count = part, 0

    def poke(self):
        self.count += 1
        return self.count, poke(self.part)


class Locked(Plain):
    def __init__(self, part):
        super().__init__(Plain(part))
        self.lock = threading.Lock()

    def __call__(self):
        return self.poke()


def poke(thing):
    """Change all the data that `thing` leads to, and return what that now is."""
    if callable(thing):
        return thing()
    if isinstance(thing, Plain):
        return thing.poke()
    if isinstance(thing, Record | SimpleNamespace):
        return poke(thing.part)
    if isinstance(thing, defaultdict):
        return thing.default_factory()
    if isinstance(thing, tuple | dict):
        return poke(thing[0])
    if isinstance(thing, np.random.Generator | np.random.RandomState):
        return thing.random()
    if isinstance(thing, np.void):
        thing["x"] += 1
        return int(thing["x"])
    if isinstance(thing, np.ndarray):
        values = thing["x"] if thing.dtype.names else thing
        values[0] = values[0] + ("a" if thing.dtype.kind == "T" else 1)
        return thing.tolist()
    thing[0] += 1
    return list(thing)


def view_of(thing, how):
    if isinstance(thing, bytearray | array.array):
        return np.frombuffer(thing, np.uint8)
    if isinstance(thing, np.random.Generator):
        return (np.random.Generator if how == "slice" else np.random.RandomState)(
            thing.bit_generator
        )
    if not isinstance(thing, np.ndarray):
        return thing
    if how == "slice" or thing.dtype.hasobject:
        return thing[::-1] if how == "slice" else thing[len(thing) // 2 :]
    if thing.dtype.names:
        return thing[0]
    if isinstance(thing, np.ma.MaskedArray):
        return thing.data
    return np.ma.array(thing) if how == "masked" else as_strided(thing, (2,), (0,))


DATA = {
    "list": lambda: [0],
    "deque": lambda: deque([0]),
    "array": lambda: np.arange(4.0),
    "objects": lambda: np.array([1, 2, 3], object),
    "strings": lambda: np.array(["a", "b"], "T"),
    "rows": lambda: np.zeros(2, [("x", "i4")]),
    "masked": lambda: np.ma.array([1, 2, 3], mask=[0, 1, 0]),
    "bytearray": lambda: bytearray(3),
    "packed": lambda: array.array("i", [1, 2]),
    "generator": lambda: np.random.default_rng(0),
}
LINKS = {
    **{f"{how} view": partial(view_of, how=how) for how in ("slice", "masked", "strided")},
    "same": lambda part: part,
    "tuple": lambda part: (part,),
    "dict": lambda part: {0: part},
    "dataclass": Record,
    "namespace": lambda part: SimpleNamespace(part=part),
    "partial": lambda part: partial(poke, part),
    "keyword": lambda part: partial(poke, thing=part),
    "closure": lambda part: lambda: poke(part),
    "factory": lambda part: defaultdict(partial(poke, part)),
    "method": lambda part: Plain(part).poke,
    "bound": lambda part: MethodType(poke, part),
    "callable": Locked,
}


@st.composite
def graphs(draw):
    """Draw some data, links that each lead to an earlier object, and the env's attributes."""
    data = draw(st.lists(st.sampled_from(list(DATA)), min_size=1, max_size=2))
    links = draw(st.lists(st.tuples(st.sampled_from(list(LINKS)), st.integers(0, 9)), max_size=6))
    order = draw(st.permutations(range(len(data) + len(links))))
    return data, links, order[draw(st.integers(0, len(order) // 2)) :]


def build(graph, is_given):
    data, links, order = graph
    things = [DATA[name]() for name in data]
    for name, earlier in links:
        things.append(LINKS[name](things[-1 - earlier % len(things)]))
    env = Holder(things[order[0]] if is_given else None)
    vars(env).update({f"thing_{index}": things[index] for index in order})
    return env


def play(env, graph):
    return [poke(getattr(env, f"thing_{index}")) for _ in range(2) for index in graph[2]]


@settings(max_examples=200)
@given(graphs(), st.booleans(), st.integers(0, 2))
def test_a_graph_continues_exactly(carry, graph, is_given, lead):
    env, other = build(graph, is_given), build(graph, is_given)
    play(env, graph)
    for _ in range(lead):
        play(other, graph)
    saved, _ = gym.snapshot(env), carry(env, other)
    expected = play(env, graph)
    gym.restore(env, saved)
    assert play(other, graph) == expected
    assert play(env, graph) == expected


class Refusing(gym.Wrapper):
    def set_snapshot_state(self, state):
        if state["fails"]:
            raise OSError("refused")
        super().set_snapshot_state(state)


@given(graphs(), st.booleans(), st.booleans())
def test_a_failed_restore_changes_nothing(graph, is_given, has_no_snapshot):
    source, target, witness = (Refusing(build(graph, is_given)) for _ in range(3))
    source.fails, target.fails = True, False
    play(source.env, graph)
    if has_no_snapshot:
        target.env.engine = engine = Plain(threading.Lock())
    with pytest.raises(OSError, match="refused"):
        gym.restore(target, gym.snapshot(source))
    assert play(target.env, graph) == play(witness.env, graph)
    assert not has_no_snapshot or target.env.engine is engine


@pytest.mark.parametrize("wrapper", [gym.Wrapper, Refusing])
def test_ctrl_c_leaves_a_restore_undone_or_done(wrapper):
    env, counts = wrapper(holding(count=0, noise=Locked([0]))), set()
    env.fails, env.count = False, 0
    saved = gym.snapshot(env)

    def work():
        gym.restore(env, saved)

    env.count = env.env.count = env.env.noise.count = 1
    for _ in interruptions(work):
        counts.add((env.count, env.env.count, env.env.noise.count))
        env.count = env.env.count = env.env.noise.count = 1
    assert counts - {(0, 0, 0)} == {(1, 1, 1)}
