"""Python's and NumPy's functions in a compiled class, each against the real one."""

import pytest

from tests.support.classes import require_same, with_methods

GIVEN = """\
rng = self.np_random
i = int(self.np_random.integers(1, 5))
x = self.np_random.normal()
v = self.np_random.normal(size=3)
w = self.np_random.normal(size=3).astype(np.float32)
long = self.np_random.normal(size=300)
m = self.np_random.normal(size=(3, 3))
g = self.np_random.integers(0, 4, (4, 11))
items = [int(n) for n in self.np_random.integers(0, 9, 6)]
rows = self.np_random.integers(0, 9, (3, 2)).tolist()
"""

DRAWS = """
rng.random(), rng.random(2), rng.random((2, 2), np.float32)
rng.integers(5), rng.integers(-3, 3, size=1), rng.integers(0, [2, 5, 2**40]), rng.integers(1, 1, endpoint=True)
rng.integers(7, size=9, dtype=np.uint8), rng.integers(-9, 9, 3, np.int16), rng.integers(9, size=3, dtype=np.int32), rng.integers(2, size=40, dtype=bool)
rng.uniform(-1, 2), rng.uniform([0, 1], [1, 5]), rng.normal(x, 2, (2, 2)), rng.standard_normal(2)
rng.poisson(3), rng.poisson(40.5, 3), rng.binomial(9, 0.3), rng.binomial(900, 0.7, 4), rng.binomial(0, 0.5)
rng.exponential(), rng.exponential(2.0, 3), rng.gamma(0.5), rng.beta(2, 3), rng.geometric(0.2)
rng.shuffle(items), items, rng.shuffle(g), g, rng.permutation(7), rng.permutation(items)
rng.choice(5), rng.choice(items), rng.choice(v, 4), rng.choice(g), rng.choice(["a", "b"]) == "a"
rng.choice(9, 4, replace=False), rng.choice(3, p=[0.2, 0.5, 0.3]), rng.choice(4, 3, False, [0.1, 0.2, 0.3, 0.4])
rng.choice(20000, 900, replace=False)[-5:]
rng.dirichlet([1.0, 2.0]), rng.multinomial(9, [0.5, 0.25, 0.25]), rng.laplace(size=2), rng.triangular(0, 1, 2)
rng.integers(i, i)
rng.choice(3, 4, replace=False)
rng.normal(0, -i)
"""

ARRAYS = """
np.zeros(i, dtype=bool), np.ones((2, i), dtype=int), np.full(2, x), np.eye(3, k=1), np.arange(0, 1, 0.3), np.linspace(0, x, 4)
np.array([i, x]), np.array([w[0], 1.0]), np.array([[i, 2], [3, 4]], np.uint8), np.zeros_like(w), np.array([i > 2, True])
np.clip(x, -0.5, 0.5), np.clip(i, 2, 3), np.clip(w, -0.1, 0.1), np.clip(w[0], 0, 1), g.clip(1, None), np.clip(g > 1, 1, np.int16(i)), np.clip(g.astype(np.int8), 0.5, w[0])
np.pad(g, 1), np.pad(v, (1, 2), constant_values=5), np.pad(g, i, "edge"), np.pad(v, 2, mode="reflect")
np.rot90(g), np.rot90(g, i), np.flip(g, 1), g.T[::-2], np.roll(g, i, 1), np.roll(v, -1), g.reshape(-1, 2)
np.argwhere(g == 1), np.where(g > 2), np.where(w > 0, w, 0), np.flatnonzero(g), np.unravel_index(g.argmax(), g.shape)
np.stack([v, v * 2]), np.stack([v for _ in range(i)], axis=1), np.concatenate([v, [x], w]), np.vstack([m, v]), np.append(w, 1)
g[g > 1], g[[0, 2], [1, i]], g[:, items], g[..., None][i - 1], g[-i:, 1:-1:2]
g.sum(), g.sum(0), long.sum(), long.mean(), long.std(), w.sum(), m.max(1), m.argmin(), (g > 0).all(1), g.cumsum(1)
np.sort(v), np.argsort(v), np.argsort(g.ravel()), np.argsort(g[0], kind="stable"), np.sort(g, axis=0)
np.cross(v, w), np.outer(v, v), np.trace(m), np.diff(v), np.tile(v, 2), np.repeat(v, i), g @ g.T
np.linalg.norm(v, 1), np.linalg.norm(v, ord=np.inf), np.linalg.norm(m, axis=1), np.linalg.norm(g[0])
np.unique(g), np.bincount(g[0], minlength=4), np.searchsorted([0.0, 1.0], x), np.median(v), np.interp(x, [0, 1], [5, 6])
np.unique(g > 1), np.median(g > 1), np.median(x), np.median(g, axis=0), np.median(np.tile(long, 4)), np.percentile(items, i * 20), np.quantile(g, 1)
np.bincount(items), np.bincount(g[0] > 1, long[:11]), np.searchsorted((1, 3), g), np.digitize(i, [1, 2.5]), np.interp(m, (0, 1), (i, 2))
np.convolve(g[0] > 2, [True, True]), np.convolve(items, (1, i), "same"), np.kron(g > 1, np.ones((2, 2))), np.kron(v, m), np.triu(g[None] > 0, i)
np.r_[v, x], np.linalg.det(m), np.meshgrid(v, w)[0], np.einsum("ij,j->i", m, v), np.add.reduce(g), np.unique(g, return_counts=True)
np.fill_diagonal(m, 0), np.add.at(v, [0, 0], 1), np.split(long, 2)[1].fill(3), m, v, long[-1]
w * 0.1, w[0] * 0.1, w * v, g.astype(np.uint8) - 5, g / 2, -g // 3, -g % 3, w**2, np.round(v, 2), np.sign(g - 1)
g.item(i - 1, -2), m.item(i), m.T.item((1, 2)), w.item(-1), (g > 1).item(0, i)
np.deg2rad(long.astype(np.float32)), np.degrees(long.astype(np.float32)), np.radians(long), np.rad2deg(i)
np.isin(g, items[: i - 1]), np.isin(v, [v[1]], invert=True), bool(np.isin(i, g)), np.isin(long, long[i:]), np.setdiff1d(items, g[0, :i])
g[i + 3]
v + np.ones(i + 3)
g.astype(np.int8) + 300 * i
np.linalg.cholesky(-np.eye(i))
"""

INEXACT = """
m @ v, m @ m, v @ w, np.dot(m, v), np.linalg.norm(m), np.linalg.solve(m + 5 * np.eye(3), v)
np.exp(v), np.log(np.abs(w)), np.tanh(w), np.arctan2(v, x), np.abs(v) ** 1.5, np.linalg.norm(v, 3)
"""

BUILT_INS = """
min(i, x), max(items), abs(x), round(x), round(x, 2), int(x * 9), divmod(-7, i), 2**-i, x // 0.3, i << 3
math.floor(x), math.hypot(x, i), math.sqrt(i), math.atan2(x, i), math.log(i, 2), math.isclose(x, x + 1e-12)
sorted(items), sorted(items, key=lambda n: -n % 3), items[::-1], items + [1], items.index(items[2]), 3 in items
[a * b for a, b in zip(items, reversed(items)) if a], sum(n * n for n in items), any(n > 7 for n in items)
{n: n + i for n in items}.get(3, -1), len(set(items)), sorted(set(items) - {1, 2}), max(abs(n) for n in set(items))
items.append(i), items.insert(1, 9), items.pop(0), items.remove(9), items.extend((1, 2)), items.sort(), items
list(collections.deque(items, maxlen=i)), dict(collections.Counter(items))[items[0]], collections.Counter(items)[10]
pow(i, 2), pow(w, 2), pow(i + 1, 9 * i, 7), pow(-i, 3, mod=-5), pow(i, 0, 1)
[math.hypot(a, x) for a in long], math.hypot(v[0], v[1], v[2]), math.hypot(x * 1e300, 1e299), math.hypot(x * 1e-300, 1e-301), math.hypot(math.nan, i * math.inf)
x.real, x.imag, i.imag, (i > 2).real, x.conjugate(), w.real, w.itemsize, g.nbytes, round(x * 1e-20, 25), round(x, 400)
x / (i - i)
items[i + 5]
math.sqrt(-i)
{"a": 1}["b" if i else "a"]
"""

# Where Python is lazy, or gives a view, and a copy made at once would differ.
LAZY = """
for n in reversed(items): (n > 3) and items.remove(n); items
d = {"a": i, "b": 0, "c": 0}; for k, n in d.items(): d[{"a": "b"}.get(k, "c")] += n; d
d = {1: 1}; seen = d.values(); d[1] = d[2] = i; sum(seen), 2 in d.keys(), list(d.items())
g[:, 0].reshape(2, 2).fill(9), g[:, :4].reshape(4, 2, 2)[1].fill(8), g.T.reshape(-1).fill(7), g.flat[i], g
any(map(lambda p: rng.random() < p, [0.5, 1.0, 1.0])), any(draws(rng)), next(iter(items))
[0, 1] == [[1, 0], [0, 1], [0, 1], [0, 0], [0, 1]][i], max([[1, i], [1, 2]]) + [3]
a, b = Point(v, 0), collections.deque([items]); c = copy.deepcopy((a, b)); v[0] = items[0] = 9; c[0].x, c[1][0]
text = f"from {items}"; items[0] = 10; text, {f"r_{k}": n for k, n in {"a": i, "b": 2}.items()}
a = g.astype(np.uint8); a[0, 0] = np.int64(150) * i; a.sum(), a.sum() + np.int64(i), a[0].cumsum(), np.linspace(w[0], 1, 3)
items[::-i], items[i :: i - 5], v[:: 2 * (i > 2) - 1], min([Job(x), Job(0.5)]).time, dataclasses.replace(Job(x), time=i).time
heapq.heapify(items), heapq.heappush(items, i), [heapq.heappop(items) for _ in range(2)], items, bisect.bisect(sorted(items), i)
a = set(items); b = a; b -= {i}; len(a), sorted(a.union([9])), list(itertools.combinations(items[:3], 2)), math.gcd(i, 6)
a = collections.deque(items); a.rotate(i); list(a), dict.fromkeys(["x", "y"], i), Kind(value=i % 2).name
"""

STARS = """
list(zip(*rows)), [list(row) for row in zip(*rows[::-1], items)], list(zip(*[(n, x) for n in items[:i]])), list(zip(*rows[i + 2 :]))
a, b = zip(*rows); g[a[0] % 4, list(b)]
a, b = zip(*rows[i + 2 :]); a, b
list(zip(*rows, items, strict=True))
max(*items), min(i, *items, key=abs), (*items, x), len({*items, i}), Point(*rows[0]).y, np.hypot(*rows[1]), rng.uniform(*sorted(rows[2]))
list(itertools.chain(*rows)), list(itertools.product(*rows))[i], [n for n in neighbours(*rows[0])]
weigh(*items[:i])
max(*items[:1])
"""

ITERATORS = """
list(itertools.chain(items, (x,), v)), sum(itertools.chain.from_iterable(rows)), list(itertools.pairwise(items)), list(itertools.islice(items, 1, i))
for n in itertools.chain(rows[0], items): (n > 6) and items.pop(); items
list(itertools.accumulate(items)), list(itertools.accumulate(v, max, initial=0)), list(itertools.zip_longest(items[:i], rows[0], fillvalue=-1))
list(itertools.permutations(items[:i], 2)), list(itertools.permutations(range(3))), list(itertools.combinations(items[: i + 1], 3)), list(itertools.product(range(2), repeat=4))
next(itertools.permutations(range(30 + i))), next(itertools.product(*[items] * 40)), {i} in {frozenset({1}), frozenset({2})}
list(np.ndindex(2, i)), [place for place, n in np.ndenumerate(g) if n == 3], list(Line(i, 2)), [n for n in Line(x, 0)], list(both(items, rows[0]))
functools.reduce(operator.mul, items, x), functools.partial(weigh, i, scale=2)(3), sorted(rows, key=operator.itemgetter(1, 0)), max([Job(x), Job(0.5)], key=operator.attrgetter("time")).time
functools.reduce(max, items[: i - 1])
collections.Counter(items).most_common(i), collections.Counter(items).total(), heapq.nlargest(2, items), heapq.nsmallest(i, rows, key=sum)
a = set(items); a ^= {1, i}; sorted(a ^ {2}), a < {*range(9)}, a > {1}, a.isdisjoint(rows[0]), a.issuperset([i]), sorted({1: 0, i: 0}.keys() & a)
np.take(g, [1, 2]), np.take(v, [1]), np.take(items, v > 0), np.take(g, i, 1), np.roll(g, (1, i), 0), np.roll(v, [1, i])
a = collections.deque(items, 7); a.extendleft(rows[0]); a.pop(); a.insert(1, x); list(a), list({"a": 1, 2: 3, i: 4})
collections.deque(items, 6).insert(1, 0)
a = [(n, items.__setitem__(slice(2, 3), [i * 100]))[0] for n in itertools.islice(items, 0, 5, 2)]; a
a = [(n, v.fill(i))[0] for n in itertools.chain(v, v)]; a, i in Line(1, 2)
a = [(pair, len(items) < 8 and items.append(i), items.reverse())[0] for pair in itertools.pairwise(items)]; a
a = [(pair, rows[0].reverse())[0] for pair in zip(*rows)]; a
list(itertools.combinations(items, -i))
np.take(v, v * 0)
items[::-3] = rows[0]; items
items[::2] = rows[0]; items
(-i).bit_count(), (i * 37).bit_length(), (i / 2).is_integer(), math.comb(i + 2, 2), math.factorial(i), math.gamma(i + 0.5), math.modf(x), math.fsum(v)
"""

COPIES = """
a = [items, items, {"k": items, 3: v}]; c = copy.deepcopy(a); c[0][0] = -1; c[2][3] += 1; c[1], c[2]["k"], c[2][3], items, v
c = copy.deepcopy((g, g, g[0], g.T)); c[0][0, 0] = 7; c, g
a = Pet(i, items); b, c = copy.copy(a), copy.deepcopy([a, a]); b.age, c[0].age = 7, 8; items.append(9); a.age, b.meals, c[1].age, c[1].meals
a = dataclasses.asdict(Pet(i, [Job(x)])); a["age"], a["meals"][0]["time"], dataclasses.astuple(Pet(i, items)), Point(i, x)._replace(y=0).y, Point(i, x)._asdict()
texts = str(rows), "{}".format(rows), "%s %d" % (rows, i), f"{rows}", ",".join(map(str, items)), chr(96 + i); rows[0][0] = items[0] = -1; texts
a, d = Pet(i, items), {1: v}; texts = f"{a}", f"{[a]}", f"{d.values()}"; a.age = items[0] = v[0] = 50; texts
a = [Link(), Link()]; a[0].other, a[1].other = a[1], self; text = f"{a}"; a[0].number = i; text, {"a-1": 2}[f"a{i * 0 - 1}"]
a = collections.Counter(items); b, text = a.copy(), str(a); a[items[0]] += 1; b[items[0]], b[99], text, copy.deepcopy({"a": {"b": v}})
d = {f"agent_{n}": n * x for n in range(i)}; del d["agent_" + str(i - 1)]; d, f"agent_{i - 2}" in d, d.get("agent_%d" % (i // 2), -1), {"k40": 1}.get(f"k{i * 0 + 40}")
{"k125": 1, "k-1": 2}.get(f"k1{i + 23}", 0), f"k{i - 3}" in {"k-1": 2}, f"k{np.uint8(i):02d}" in {"k02": 1, "k300": 2}
{"k1": 5}[f"k{i}"]
gym.spaces.flatten(SPACE, {"a": i % 3 - 1, "b": (w, [0, i % 2])}), gym.spaces.flatten(SPACE["a"], 1)
gym.spaces.flatten(SPACE["a"], i)
gym.spaces.flatten(SPACE["a"], 0.5)
"""

STATEMENTS = [
    """
    b = _ = -1
    match i, 2:
        case b, 3:
            pass
        case _, 2:
            pass
    unbound = b, _
    match i % 2, rows[0]:
        case 0, (a, 1 | 2 | 3):
            found = a
        case _, [_, _, _]:
            found = -1
        case _, [a, b] if a > b:
            found = -2
        case _:
            found = -3
    with np.errstate(divide="ignore"):
        ratio = v / (i % 2)
    del v
    found, ratio, unbound
    """,
    """
    before = self.pets[0].first_age
    self.pets[0].age += 1
    before, self.pets[0].first_age
    """,
    """
    alias, copied = self.grid, self.grid.copy()
    row = alias[1]
    row += i
    self.grid = self.grid + 1
    self.history.append(alias)
    alias, copied, self.grid, len(self.history), self.history[0]
    """,
    """
    self.body.insert(0, (i, self.body[0][1] + 1))
    same = self.body
    del same[3:]
    self.body, self.body[0] in same[1:]
    """,
    """
    found = []
    for a, b in neighbours(i, 1):
        if a == 2:
            continue
        if a > 3:
            break
        found.append(a * 10 + b + self.np_random.integers(9))
    else:
        found.append(-1)
    found, list(neighbours(1, i)), sum(a for a, _ in neighbours(i, i) for _ in neighbours(a, 0))
    """,
    """
    def fill(r, c):
        if not (0 <= r < 4 and 0 <= c < 11) or g[r, c] < 1:
            return 0
        g[r, c] = 0
        return 1 + fill(r + 1, c) + fill(r - 1, c) + fill(r, c + 1) + fill(r, c - 1)
    fill(1, i), g
    """,
    """
    self.visits[i, i % 2] += 1
    self.groups[i % 2].append(i)
    len(self.visits), self.visits[1, 1], self.groups[0], self.visits
    """,
    """
    self.pets.append(Pet(i, [x]))
    self.pets[0].feed(self.pets[-1])
    kind = Kind(i % 2)
    match kind:
        case Kind.CAT:
            sound = 1
        case _:
            sound = 2.5
    self.pets[0].age, self.pets[0].weight, sound, kind.name, Point(i, x).y, TABLE["a"][i % 2]
    """,
    """
    marks = np.zeros(9, bool)
    for n in set(items):
        marks[n] = True
    self.target = None if self.target is not None else v
    marks, self.target is None
    """,
    """
    assert i > 9, f"{i} is too small"
    0
    """,
    """
    total = 1
    for _ in range(70 + i):
        total = total * 2 % 1000003
    while total > 5:
        total //= 3
    total, depth(i * 50)
    """,
]
STATE = """
self.grid, self.history, self.body, self.target = np.zeros((2, 3)), [], [(0, 0)], None
self.visits, self.groups = collections.Counter(), collections.defaultdict(list)
self.pets = [Pet(0, [])]
"""
PREAMBLE = """
import functools, operator

SPACE = spaces.Dict(b=spaces.Tuple([spaces.Box(-9, 9, (3,)), spaces.MultiDiscrete([2, 3])]), a=spaces.Discrete(3, start=-1))
TABLE = {"a": [1.5, 2.5]}
Point = collections.namedtuple("Point", "x y")

class Kind(enum.Enum):
    CAT, DOG = range(2)

@dataclasses.dataclass
class Pet:
    age: int
    meals: list

    @property
    def weight(self):
        return sum(self.meals)

    @functools.cached_property
    def first_age(self):
        return self.age

    def feed(self, other):
        self.age += other.age
        self.meals += other.meals

def neighbours(a, b):
    for step in (-1, 0, 1):
        if a + step > 4:
            return
        yield a + step, b
    yield a, b + 1

@dataclasses.dataclass(order=True)
class Job:
    time: float

def draws(rng):
    while True:
        yield rng.random() < 0.5

def weigh(a, b=1, scale=1.0):
    return (a + b) * scale

def both(first, second):
    yield from first
    yield from neighbours(*second)

class Link:
    number, other = 0, None

    def __repr__(self):
        return f"Link({self.number})"

class Line:
    def __init__(self, start, end):
        self.start, self.end = start, end

    def __iter__(self):
        yield from (self.start, self.end)

def depth(n):
    return 0 if n == 0 else depth(n - 1) + 0.5
"""

# For each list, the functions that the library lacks, or lacks a form of, and which Python runs.
IN_PYTHON = {
    DRAWS: [
        f"np.random.Generator.{x}" for x in ("dirichlet", "multinomial", "laplace", "triangular")
    ],
    ARRAYS: """
        np.pad np.sort np.median np.quantile np.kron np.unique np.meshgrid np.einsum np.split
        np.linalg.cholesky np.add.reduce np.add.at np.fill_diagonal
        np.lib.AxisConcatenator.__getitem__
    """.split(),  # noqa: SIM905
    LAZY: ["np.linspace"],
    ITERATORS: ["math.comb", "math.factorial", "math.gamma", "math.modf", "math.fsum"],
}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("lines", "rtol"),
    [
        pytest.param(DRAWS, 0, id="draws"),
        pytest.param(BUILT_INS, 0, id="built-ins"),
        pytest.param(ARRAYS, 0, id="arrays", marks=pytest.mark.heavy),
        pytest.param(INEXACT, 1e-6, id="inexact", marks=pytest.mark.heavy),
    ],
)
def test_each_function_equals_the_real_one(lines, rtol, tmp_path):
    bodies = lines.strip().splitlines()
    module = with_methods(tmp_path, bodies, given=GIVEN)
    require_same(module, bodies, 5, rtol, in_python=IN_PYTHON.get(lines, ()))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "lines", [LAZY, STARS, ITERATORS, COPIES], ids=["lazy", "stars", "iterators", "copies"]
)
def test_loops_views_and_copies_are_pythons(lines, tmp_path):
    bodies = [line.replace("; ", "\n") for line in lines.strip().splitlines()]
    module = with_methods(tmp_path, bodies, given=GIVEN, preamble=PREAMBLE)
    require_same(module, bodies, 6, in_python=IN_PYTHON.get(lines, ()))


@pytest.mark.exhaustive
def test_statements_objects_and_aliases_are_pythons(tmp_path):
    module = with_methods(tmp_path, STATEMENTS, STATE, GIVEN, PREAMBLE)
    require_same(module, STATEMENTS, 8)


@pytest.mark.exhaustive
def test_nested_actions_are_checked_as_in_python(tmp_path):
    preamble = """
        from gymcore.spaces.actions import check_action
        SPACE = spaces.Dict(a=spaces.Discrete(3), b=spaces.Tuple([spaces.Box(0, 1, (3,))]))
    """
    actions = ["{'a': i, 'b': (w,)}", "{'a': 0}", "{'a': 0, 'c': (w,)}", "{'a': 0, 'b': (w, w)}"]
    bodies = [f"c = check_action(SPACE, {each})\nint(c['a']), c['b'][0]" for each in actions]
    require_same(with_methods(tmp_path, bodies, given=GIVEN, preamble=preamble), bodies, 5)
