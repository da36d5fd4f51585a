"""A long loop in compiled code frees its temporaries, and Ctrl-C ends it."""

import copy
import signal
import threading
import tracemalloc
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.vector.threads import split_across_threads
from tests.support.kernels import Box, Compiled, find_difference, outcome


class Node:
    def __init__(self, value, rest):
        self.value, self.rest = value, rest


def relax(box):
    grid = np.ones((64, 64))
    edge = grid[0]
    for step in range(box.n // 100):
        grid = 0.5 * (grid + grid[::-1]) + step
        edge = grid[1] if step % 7 else edge
    box.result = grid, edge


def keep_some(box):
    kept, chain, last = [], None, []
    for step in range(box.n):
        last = [step] * 20
        if step % 20_000 == 0:
            kept.append(last)
            box.history.append(last)
            chain = Node(last, chain)
    box.result = kept, last, chain


def store_in_the_env(box):
    old, step = [1], 0
    while step < 4 * box.n:
        box.first, box.second, step = box.second, old if step % 3 else [step], step + 1
        box.ring.append(box.first)
        box.history.insert(0, box.history.pop())


def _inner(box, rows, count):
    row = rows[-1]
    for step in range(count):
        row = [row[0] + 1] + [step] * 9
        rows[step % len(rows)] = box.first = row
    return row


def nest(box):
    rows, results = [[0], [1], [2]], {}
    for step in range(12):
        results[step % 5] = _inner(box, rows, box.n // (2 + step))
        rows = [*rows[1:], [step]]
    box.result = rows, results


def copy_much(box):
    shared = [np.arange(50_000.0) + step for step in range(16)]
    copied = copy.deepcopy([*shared, *shared])
    copied[0][0] = -1
    box.result = [(each[0], each[-1]) for each in copied]


def new_box():
    return Box(n=200_000, history=[[0], [1]], first=[2], second=[3], ring=deque([[4]], 5))


@pytest.mark.exhaustive
@pytest.mark.parametrize("function", [relax, keep_some, store_in_the_env, nest, copy_much])
def test_a_long_loop_keeps_only_what_it_uses(function):
    compiled, peaks = Compiled(function, [new_box()]), []

    def measured(box):
        tracemalloc.start()
        try:
            compiled(box)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()

    assert find_difference(outcome(measured, new_box()), outcome(function, new_box())) is None
    assert peaks[0] < 60e6  # each allocates over 100 MB, or moves what it copies


def keep_large(box):
    box.result = np.full(box.n, 7)


def test_an_array_of_any_size_is_kept():
    compiled = Compiled(keep_large, [Box(n=1, result=np.zeros(0, int))])
    for n in (0, 63, 64, 65, *(3**power for power in range(4, 16))):
        compiled(box := Box(n=n, result=np.zeros(0, int)))
        assert (len(box.result), box.result.sum()) == (n, 7 * n)


class Stuck(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.way, self.grid, self.items = 0, np.ones((300, 300)), [3, 1, 2]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.way = 0
        return 0, {}

    def branch(self, depth):
        return depth and self.branch(depth - 1) ^ self.branch(depth - 1) ^ self.way

    def spin(self, item):
        while self.way:
            pass
        return item

    def step(self, action):
        total = 0.0
        if self.way == 1:
            self.items.sort(key=lambda item: self.spin(item))
        elif self.way == 2:
            for _ in range(10**15):
                total += self.grid.sum()
        elif self.way == 3:
            total += self.branch(200)
        elif self.way == 4:
            numbers = iter(range(10**15 * self.way))
            total += sum(numbers, 0.5)
        elif self.way == 5:
            for _ in range(10**15):
                self.grid *= 1.0
        return 0, total, False, False, {}


@dataclass(frozen=True)
class Turns:
    count: int = 1


def halve(p, state, action, rng):
    for _ in range(p.count):
        state = 0.5 * state + 1.0
    return state, state, False


def start(p, rng):
    return 0.0


def observe(p, state):
    return 0


class Spinning(DynamicsEnv):
    dynamics = Dynamics(parameters=Turns, initial=start, transition=halve, observation=observe)
    observation_space = action_space = gym.spaces.Discrete(2)


@contextmanager
def ends_by_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


@pytest.mark.exhaustive
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_each_kind_of_loop(threads):
    spec, actions = gym.envs.registration.EnvSpec("Stuck-v0", Stuck), np.zeros(128, int)
    envs = gym.make_vec(spec, 128, "compiled", vector_kwargs={"num_threads": threads})
    for way in range(1, 6):
        envs.reset(seed=0)
        envs.set_attr("way", [way * (way % 2)] * 64 + [way] * 64)
        with ends_by_ctrl_c():
            envs.step(actions)
    envs.reset(seed=0)
    assert not envs.step(actions)[1].any()
    assert all(sorted(items) == [1, 2, 3] for items in envs.get_attr("items"))


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_loop_of_dynamics(threads):
    spec, actions = gym.envs.registration.EnvSpec("Spinning-v0", Spinning), np.zeros(128, int)
    envs = gym.make_vec(spec, 128, "compiled", vector_kwargs={"num_threads": threads})
    envs.reset(seed=0)
    envs.set_attr("count", list(range(128)))
    envs.step(actions)  # which compiles
    envs.set_attr("count", [1] + [10**15] * 127)
    envs.reset(seed=0)
    with ends_by_ctrl_c():
        envs.step(actions)
    envs.set_attr("count", [100_000] * 127 + [1])
    envs.reset(seed=0)
    assert envs.step(actions)[1].tolist() == [2.0] * 127 + [1.0]


def test_each_thread_has_the_callers_error_settings():
    both = threading.Barrier(2)

    def setting(start, stop):
        both.wait(10)
        return np.geterr()["divide"]

    with np.errstate(divide="raise"):
        assert split_across_threads(setting, 2, 2) == ["raise", "raise"]
