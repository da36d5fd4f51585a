"""Lists, deques, sets and dicts in compiled code, against Python's."""

import math
import textwrap
from collections import deque
from functools import partial

import numpy as np
import pytest

from gymcore.error import CompileError
from tests.support.classes import load
from tests.support.kernels import Box, Compiled, find_difference, outcome

PRELUDE = """
import bisect, copy, dataclasses, enum, heapq
from collections import Counter, OrderedDict, defaultdict, deque
import numpy as np

class Never:
    def __eq__(self, other):
        return False

class Left:
    def __init__(self, answer):
        self.answer = answer
    def __eq__(self, other):
        return self.answer

class Cell:
    def __init__(self, x, y):
        self.x, self.y = x, y
    def __eq__(self, other):
        return self.x == other.x
    def __hash__(self):
        return hash((self.x, self.y, "cell"))

class Token:
    def __eq__(self, other):
        return True
    def __hash__(self):
        return id(self)

class Task:
    def __init__(self, time, name):
        self.time, self.name = time, name
    def __lt__(self, other):
        return self.time < other.time

@dataclasses.dataclass(frozen=True)
class Frozen:
    part: object

@dataclasses.dataclass
class Holder:
    part: object

class Name(str, enum.Enum):
    A = "a"

def run(box):
    n, x, nan, numbers = box.n, box.x, box.nan, box.numbers
"""

#: Each ends with its result. `n` is 1, `x` is 0.1, and `numbers` is a list of floats with a NaN.
SAME = [
    "a = Never(); [a in [a][:], [a].index(a), [a].count(a), [a] == [a], deque([a]) == deque([a])]",
    "a = np.arange(3) * n; b = [a, a + 1]; b.remove(a); b",
    "a = np.arange(3) * n; a + 1 in [a][:]",
    "a, b = [Left(True)], [Left(False)]; [b[0] in a, a[0] in b, a == b, b == a, a.count(b[0])]",
    "[[np.int64(n)] < [np.int64(2)], (n, np.float32(x)) <= (1, 0.5), deque([n]) < deque([2])]",
    "[nan in [1.0, x], [nan] == [x], [x, nan] < [x, 2.0]]",
    "len({Cell(n, 1), Cell(n, 2), Cell(n, 1), n}), Cell(1, 3) in {Cell(n, 1): 0}",
    "a = Token(); d = {a: 1, Token(): 2}; len(d), d[a], Token() in d",
    "{Left(True): n}",
    "{(n, [2])}",
    "[n] in {1: 2}",
    "set([Frozen([n])])",
    "set([Holder(n)])",
    "d = {n: 'a', 1.0: 'b', True: 'c', np.int8(1): 'd', (n,): 'e'}; d",
    "d = {x: 1, np.float32(x): 2}; d, np.int64(n) in {(1,): 2}",
    "d = {Name.A: n}; d['a'] += 1; d",
    "d = {n: 0, 2: 0, 'a': 0, 3: 0, 'b': 0, 4: 0}; del d[3]; d[3] = 1; list(d), d, d.copy()",
    "d = box.mixed; del d[2]; d['c'] = 0; d[7] = 1; list(d), copy.deepcopy(d)",
    "d = defaultdict(list); [d.get(n), d.pop(n, 2), n in d, d.setdefault(3), d[4], d.copy()]",
    "c = Counter([n, 1, 2]); del c[5]; c.update([2, 3]); c.update({3: 4}); c, c[9], c.get(9)",
    "Counter({n: 1, 2: 0}) == Counter({1: 1}), Counter({n: 1, 2: 0}) == {1: 1}",
    "a, b = OrderedDict(a=n, b=2), OrderedDict(b=2, a=1); a == b, a == dict(b), a == a.copy()",
    "d = defaultdict(int); d[n] += 1; {2: 3} | d, d.default_factory",
    "dict(None)",
    "{'agent_1': 2}[f'agent_{n + 40}']",
    "{n, 2} & {1.0}, {1.0} & {n, 2}, {n} & {1.0}, {n, 2}.intersection([1.0, 7])",
    "f = frozenset([n, 2]); f | {3}, {3} | f, f - {1}, f ^ {2, 5}, f == {1, 2}, f < {1, 2, 3}",
    "s = {frozenset([n]), frozenset([1]), frozenset()}; s.discard({1}); s, set() in s",
    "f = g = frozenset([n]); f |= {2}; f, g, f.union([3], (4,)), {f: 1}[frozenset([2, 1])]",
    "s = t = {n}; s |= {2: 0}.keys(); s, t, {1.0: 0}.keys() & t",
    "s = {n, 2}; s ^= s; t = {n, 2}; t -= t; u = {n, 2}; u &= u; s, t, u",
    "a = [n, 2]; a.extend(a); a += a; d = deque([n, 2], 3); d.extend(d); d.extendleft(d); a, d",
    "a = list(range(9 * n)); a[2:4] = a; del a[1::3]; a[5:1] = (7,); del a[::-4]; a[3:9] = []; a",
    "range(10 * n)[2:7:2], range(n, 9, 2)[::-1], 7 in range(n, 10**15, 3), 4 in range(9, n, -2)",
    "deque([n, 2], 3) + deque([3, 4]), deque([n, 2], 3) * 2",
    "deque([], -n)",
    "deque([n])[:1]",
    "sorted([{n, 2}, {3}, {1}, {1, 2, 3}, set()])",
    "a = [[n]]; a.pop(); a.sort(key=int); a",
    "i = iter([1, 2, 3]); found = {n}.intersection(i); found, list(i)",
    "a = [3, n, 3, 2, 2, 3]; a.sort(key=lambda item: a.count(item)); a",
    "[t.name for t in heapq.nsmallest(4, [Task(k * 7 % 3, k) for k in range(12 * n)])]",
    "[t.name for t in sorted([Task(k * 7 % 5, k) for k in range(99 * n)], reverse=True)]",
    "a = np.ones((2, 3 * n)).T; copy.copy(a), copy.deepcopy([a, a])",
    "copy.deepcopy(frozenset([Frozen(n)])), dataclasses.asdict(Holder(deque([Frozen(n)])))",
    "dataclasses.asdict([n])",
]
#: Compiled code cannot know Python's result of these.
REFUSED = [
    "nan in [nan][:]",
    "len({nan, nan + n})",
    "sorted(numbers * 20)",
    "d = {'a': n}; del d['a']; d[Name.A] = 1; d",
    "d = {}; d[f'agent_{n + 40}'] = 1; d",
    "d = {'a': 1, 'b': 2}; d.pop('a'); dict(**d)",
]


def new_box():
    numbers = [3.0, 3.0, 1.0, math.nan, 2.0, 0.5, 7.0, 2.0, -1.0]
    return Box(n=1, x=0.1, nan=math.nan, numbers=numbers, mixed={1: 0, "a": 0, 2: 0, "b": 0, 3: 0})


def build(source, folder):
    (path := folder / "case.py").write_text(PRELUDE + textwrap.indent(source, "    "), "utf-8")
    return load(path).run


def as_function(line, folder):
    before, _, result = line.rpartition("; ")
    return build(f"{before}\nbox.result = {result}\n", folder)


def compare(compiled, run, make_box):
    if difference := find_difference(outcome(compiled, make_box()), outcome(run, make_box())):
        raise AssertionError(difference)


@pytest.mark.exhaustive
@pytest.mark.parametrize("line", SAME)
def test_a_container_does_as_in_python(line, tmp_path):
    run = as_function(line, tmp_path)
    compare(Compiled(run, [new_box()]), run, new_box)


@pytest.mark.parametrize("line", REFUSED)
def test_what_cannot_be_known_is_refused(line, tmp_path):
    with pytest.raises(CompileError):
        Compiled(as_function(line, tmp_path), [new_box()])(new_box())


RING = """
d, box.seen = box.ring, []
for step, index in box.moves:
    item = [len(box.seen)]
    if step < 3:
        d.append(item)
    elif step < 5:
        d.appendleft(item)
    elif step == 5:
        d.rotate(index)
    elif step == 6 and len(d) != d.maxlen:
        d.insert(index, item)
    elif d:
        item = d.pop() if step == 7 else d.popleft() if step == 8 else d[index % len(d)]
        if step == 9:
            del d[index % len(d)]
    box.seen.append((item, list(d)))
"""


def test_a_deque_goes_round_its_ring(tmp_path):
    def box(seed):
        moves = np.random.default_rng(seed).integers((0, -9), (10, 9), (80, 2)).tolist()
        ring = deque([[-1], [-2], [-3]], (None, 0, 1, 3, 8)[seed % 5])
        return Box(**vars(new_box()), ring=ring, moves=list(map(tuple, moves)))

    compiled = Compiled(run := build(RING, tmp_path), [box(0)])
    for seed in range(20):
        compare(compiled, run, partial(box, seed))


def test_a_short_list_with_nans_is_sorted_as_python_sorts_it(tmp_path):
    def box(seed):
        rng = np.random.default_rng(seed)
        numbers = rng.choice([math.nan, 0.0, -0.0, 1.0, 2.0, 3.0], seed % 64).tolist()
        return Box(n=seed % 3, x=0.0, nan=0.0, numbers=numbers)

    compiled = Compiled(run := build("numbers.sort(reverse=n == 0)", tmp_path), [box(5)])
    for seed in range(300):
        compare(compiled, run, partial(box, seed))
