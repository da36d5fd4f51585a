"""Special methods, attributes, iterators and closures: Python's meaning, or a refusal."""

import textwrap

import pytest

from gymcore.error import CompileError
from tests.support.classes import write
from tests.support.kernels import Box, Compiled, find_difference, outcome

PREAMBLE = """
import abc, functools, operator, types, typing

class Pos:
    def __init__(self, x): self.x = x
    def __eq__(self, other): return self.x == other.x if isinstance(other, Pos) else NotImplemented
    def __lt__(self, other): return self.x < other.x if isinstance(other, Pos) else NotImplemented
    def __add__(self, other): return Pos(self.x + other.x) if isinstance(other, Pos) else NotImplemented
    def __radd__(self, other): return Pos(self.x + other) if isinstance(other, (int, float)) else NotImplemented
    def __rmul__(self, other): return Pos(self.x * other)
    def __neg__(self): return Pos(-self.x)
    def __index__(self): return self.x
    def __round__(self, n=0): return self.x + n
    def __divmod__(self, other): return 7
    def __repr__(self): return f"Pos({self.x})"

class Far(Pos):
    def __radd__(self, other): return 100
    def __gt__(self, other): return "mirrored"
    def __iadd__(self, other):
        if other < 2: return NotImplemented
        self.x += other
        return self

class Point(typing.NamedTuple):
    x: int
    y: int = 5
    def __add__(self, other): return Point(self.x + other[0], self.y + other[1])
    def __mul__(self, n): return Point(self.x * n, self.y * n)
    def __lt__(self, other): return self.y < other.y
    def __bool__(self): return self.x > 1
    def __contains__(self, n): return n == 9
    def __getitem__(self, index): return 40
    @property
    def size(self): return self.x + self.y

class Odd(collections.namedtuple("Odd", "a b")):
    __slots__ = ()
    def __len__(self): return 5

Size = collections.namedtuple("Size", "n")

class Half(float, enum.Enum):
    ONE = 0.5

class Turn(enum.IntEnum):
    LEFT, RIGHT = 0, 1
    def __add__(self, n): return Turn((self.value + n) % 2)
    def __bool__(self): return True
    def __radd__(self, n): return -1
    @property
    def other(self): return self + 1
    @classmethod
    def of(cls, n): return cls(n % 2)

class Speed(enum.Enum):
    STILL, SLOW, FAST, BOTH = 0, 0.1, 0.5, (1, 2)

class Allowed(enum.IntFlag):
    READ, WRITE = 1, 2

class Loose(enum.Enum):
    ONE = 1
    @classmethod
    def _missing_(cls, value): return cls.ONE

class Config:
    def __init__(self, gravity): self._values = {"gravity": gravity}
    def __getattr__(self, name):
        if name not in self._values: raise AttributeError(name)
        return self._values[name]
    @property
    def shy(self): raise AttributeError("shy")

class Moody:
    def __init__(self, n): self.n = n
    def __str__(self): return str(self.n)
    @property
    def mood(self):
        if self.n > 1: self.missing
        return 1 // self.n

class Unit:
    __secret = 4
    def power(self): return 1 + self.__secret
    @classmethod
    def make(cls): return cls()

class Knight(Unit):
    def power(self): return super().power() * 10
    @classmethod
    def make(cls): return [super().make()]

class Logged:
    def __setattr__(self, name, value): super().__setattr__(name, value + 1)

class Slim:
    __slots__ = ("a",)

class Bag:
    def __init__(self, items): self.items = items
    def __iter__(self): return iter(self.items)
    def __len__(self): return len(self.items) - 1
    def __call__(self, n): return n + 1
    def __reversed__(self): yield 8

class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...

class Single:
    def __new__(cls): return 5

class Spy:
    def __getattribute__(self, name): return 1

@functools.total_ordering
class Rank:
    def __init__(self, n): self.n = n
    def __eq__(self, other): return self.n == other.n
    def __lt__(self, other): return self.n < other.n

@dataclasses.dataclass
class Plain:
    a: int
    scale: dataclasses.InitVar[int] = 2
    seen: list = dataclasses.field(default_factory=list, compare=False)
    def __post_init__(self, scale): self.a *= scale

@dataclasses.dataclass(frozen=True, order=True)
class Frozen:
    a: int
    b: int = dataclasses.field(init=False)
    def __post_init__(self): object.__setattr__(self, "b", self.a + 1)

class Child(Plain):
    def __init__(self, a): super().__init__(a, 3)

@functools.cache
def square(n): return n * n

@functools.lru_cache
def shown(n): return print(n)

@functools.cache
def row_of(n): return [n]

@functools.cache
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

@functools.cache
def stale(n): return n + OFFSET
OFFSET = 1
stale(1)
OFFSET = 2

class Lazy:
    calls = 0
    def __getattr__(self, name):
        self.calls += 1
        setattr(self, name, self.calls)
        return -1

class Counted:
    def __init__(self): self.n = 0
    def __repr__(self):
        self.n += 1
        return "counted"
    @property
    def next(self):
        self.n += 1
        return self.n

@dataclasses.dataclass(unsafe_hash=True)
class Holder:
    held: object

class Tagged:
    def __init__(self, tag): self.tag = tag
    def __eq__(self, other): return True
    def __hash__(self): return hash(str(self.tag))

@dataclasses.dataclass(frozen=True)
class Noted:
    note: int = dataclasses.field(compare=False)

class Indirect(Holder):
    def __repr__(self): return str(self.held.next)

@functools.cache
def area(width, height): return width * height
area(1.0, 1.0)

@functools.cache
def sign(x): return math.copysign(1, x)

SPACE = spaces.Discrete(2)

def count_up(log, n):
    for k in range(n):
        log.append(k)
        yield k
    log.append("end")

def twice(items): return list(items), list(items)
def call(function): return function()
"""

EQUAL = """
Pos(i) == None, Pos(i) != None, None == Pos(i), Pos(i) == Pos(2), Pos(i) != Pos(2), Pos(1) in [None, Pos(i)]
Pos(i) < 3
Pos(i) > Pos(2), Pos(i) < Far(0), Pos(i) + Far(1), i + Pos(1), 0.5 + Pos(i), -Pos(i), sum([Pos(i), Pos(1)])
np.float32(i) * Pos(2), np.int64(i) == Pos(1), items[Pos(i)], a[Pos(0) : Pos(i)], round(Pos(i), 1), divmod(Pos(i), 1)
(1, 2) + Pos(i)
p = q = Far(1); p += i + 2; p is q, q
p = Far(1); p += i; p
p = Pos(1); q = p; p += Pos(i); p, q
Point(1, 1) + Point(i), Point(i) * 2, 2 * Point(i), Point(i, 1) < Point(0, 2), Point(i) > Point(1), (i,) + Point(i)
bool(Point(i)), 9 in Point(i), i in Point(i), Point(i)[0], Point(i).size, tuple(Point(i)), Point(i) == (1, 5), len(Point(i))
Size(i)._replace(z=1)
np.array(Odd(i, 2)), Size(i)._replace(n=3)
Point(i).x = 3; 0
list(Odd(i, 2)), len(Odd(i, 2)), Odd(i, 2) < (1, 3), callable(Odd), callable(lambda: i), callable(Bag(a))
n = x if i > 9 else i; list(range(n))
Turn.of(i) + 1, Turn.of(i).other, bool(Turn.of(i)), i + Turn.LEFT, 0.5 + Turn.RIGHT, Turn.of(i) - 1, Turn.of(i).name
a.astype(np.int8) * Turn.RIGHT, np.float32(i) - Turn.RIGHT, Turn(i)
Allowed.READ | Allowed.WRITE, Allowed(3), Allowed.READ in Allowed.READ | Allowed.WRITE, len(Turn), list(Turn), Turn["LEFT"]
getattr(Config(i), "gravity", 9.8), getattr(Config(i), "wind", 9.8), hasattr(Config(i), "gravity"), hasattr(Config(i), "shy"), Config(i).gravity
Config(i).shy
hasattr(Moody(i), "mood"), getattr(Moody(i), "mood", None)
[each.power() for each in (Unit(), Knight())], [each.power for each in [Knight(), Unit()]][i % 2](), Knight.make()[0].power()
x = Logged(); x.a = i; x.a
x = Slim(); x.a = i; x.b = i; 0
x = Slim(); hasattr(x, "a"), getattr(x, "a", i)
x = Moody(i); x.mood = 1; 0
list(Bag(items)), bool(Bag(items[:i])), 3 in Bag(items), Bag(items)(i), list(reversed(Bag(items))), [*Bag(items)]
len(Bag(items[:i]))
Shape()
Unit(i)
Rank(i) >= Rank(1), Rank(i) <= Rank(1), Rank(i) > Rank(1), Rank(i) != Rank(1)
Plain(i), Plain(i, 5, [1]) == Plain(5, i), Child(i), Child(i) == Plain(i, 3), Plain(i) != 2, types.SimpleNamespace(a=i).a
Plain(i) < Plain(1)
Frozen(i), Frozen(i) < Frozen(1), sorted([Frozen(2), Frozen(i)]), dataclasses.replace(Frozen(1), a=i)
Frozen(i).a = 1; 0
square(i), square(i + 1), fibonacci(i + 5)
stale(i), stale(1)
n = types.SimpleNamespace(); n.a = i; n.a
x = Lazy(); x.a, x.a, x.b + x.calls
(None if i else items).append(1)
i.shape
a == None, a != "a", np.int64(i) == None, None != a[0]
isinstance(collections.Counter(items), collections.Counter), type(collections.OrderedDict()) is dict, isinstance({}, collections.defaultdict), isinstance(map(abs, items), list)
{1: i}.most_common()
b = items; b += a; b, items
s = {i}; s |= [1]; 0
f"{Pos(i)} {Pos(i)!r:>9}", str(Pos(i)), str(Turn.of(i)), f"{x:.1f}", "a b".split(), i * "ab"
p = Pos(Moody(i)); text = f"{p}"; p.x.n = 9; text
f"{x:d}"; 0
"a" + i; 0
raise i; 0
alive, n = [1, 1, 1], 0; [alive.__setitem__(slice(2, 3), [0]) or k for k in filter(lambda k: alive[k], range(3))]
[(n, rng.random()) for n in map(lambda k: rng.random(), items)], next(filter(None, items), -1), next(iter(items))
m = map(abs, items); twice(m), twice(zip(items, a)), twice(n for n in items), twice(reversed(items)), twice(enumerate(a, i))
it = iter(items); next(it), list(zip(it, it)), next(it, None), list(it), items.append(1), list(it)
it = iter(items); list(zip(it, range(i))), list(it), list(zip(*[iter(a)] * 2))
list(zip('a', count_up([], i))), sum(itertools.chain.from_iterable([n] for n in count_up([], i)))
it = iter(items); 3 in it, list(it)
log = []; list(zip(range(i), count_up(log, 2), items)), list(zip(count_up(log, 3), range(i))), log
log = []; list(itertools.islice(count_up(log, 3), i)), any(count_up(log, 3)), 1 in count_up(log, 3), next(count_up(log, i), 7), log
log = []; list(zip(range(i), count_up(log, 2), range(2), strict=True)), log
log = []; [log.append(n) or n for n in zip(items[:i], items[:2], strict=True)]
log = []; list(enumerate(map(lambda n: log.append(-n), count_up(log, i)))), max(count_up(log, i), default=None), log
pairs = itertools.combinations(items, 2); items.clear(); list(pairs), list(pairs), list(itertools.pairwise(iter(a)))
p, q = map(int, a[:2]); r, *s, t = (n + 1 for n in items); p, q, r, s, t
p, q = map(abs, items[:i]); p
len(zip(items, a))
reversed(zip(items, a))
d = {1: 2, 3: 4}; [d.setdefault(k + i, 0) for k in d]
d = collections.deque(items); [d.append(n) if n == i + 2 else 0 for n in d]
rows = list(map(reversed, [items, items])); twice(rows[0])
queue, power = [], 1; queue.append(lambda: power); power = i; queue[0]()
[f() for f in [lambda: n for n in items]], [f() for f in [lambda n=n: n for n in items]], [f() for f in ((lambda n=1: n), (lambda n=2: n))]
k = 1; g = (n * k for n in items); k = i; list(g)
f = lambda: later; r = i and f(); later = 2; r, f()
def bump(*, by=i):;     nonlocal x;     x += by; bump(), bump(by=2), x
n = 5; [n for n in items], n, [items for items in items], call(lambda: [n for n in items])
max([1, i], [2]), min(items, key=lambda n: -n), [1, 2, 3][slice(i)], sum([[i]], [0]), items[: None if i else 1], a[None if i else 1 :]
range(9)[1:i], range(i)[::-1], 2.0 in range(i), i in {1, 2}, x in {0.5, 2}, sorted({*items, *{i}})
items in {1, 2}
np.int64(i) in {(1,), 2}, np.float32(0.1) in {0.1}
dict(a=1, **{"a": i})
s = {i, 5, 2}; min(abs(n - x) for n in s), sorted((n % 2, x) for n in s), {n // 2 * 1.0 for n in s}, all(n > 1 for n in s), max(n * k for n in s for k in items)
g, c, s, both = np.zeros((9, 4)), a / 2, {1, 8, i}, [Frozen(i), Frozen(i)]; for n in s: g[n, :] = c * len(g); for n in s: g[n : n + 2, 0] = g.size; g, {both[n % 2] for n in s}, any(n > x + k for k in items for n in s if n != i)
p, c, n = Pos(i), Counted(), types.SimpleNamespace(v=Holder([1])); t = f"{[Holder(p)]} {n} {c}", "{0.x}".format(p); print([p], c); p.x = 9; n.v.held.append(2); t, c.n
v = (1.5, None, 2, a)[i]; t = f"{v:.2f}"; 0
t = chr(i - 1), "%d" % (x * math.inf if i == 1 else x), ",".join(items[: i - 2]); 0
functools.partial(sorted, items, reverse=True)(reverse=i > 1), sign(0.0 * i), sign(-0.0 * i), sign(x - 1)
h = Holder(1); s = {h}; s.remove(h); h.held = i; s.add(h); r = h in {h}; s.clear(); h.held = 7; r, h in {h}, Tagged(i) in {Tagged(1)}
q = collections.deque(items); [(n, q.reverse()) for n in q]
np.sum(a.reshape(2, 2), axis=[0, 1])
np.block([[a], [a]]), np.delete(a, [0, 1])
n = 1; m = dict(key=lambda: n); n = i; m["key"](), max(*items, key=(items.pop(3), abs)[1])
n = k = 1; max(map(lambda v: v * n, (n := i, 3))), sum((v * k for v in items), (k := i))
Speed((np.int64(1), 2.0)), Speed(np.float32((0, 0.1, 0.5, 1)[i]))
"%s %5r%%|%-4.2s|%03s %.s" % (items, items.pop(), x + 0.25, i, a), "%s %d" % (items, items.pop()), "%s %s" % (Pos(i), "é")
m = np.arange(9).reshape(3, 3) > i; m[m.T] = False; y = a > 0; y[y] = a[a > 0] > 1; m, y
with np.errstate(divide="raise"):;     r = a / i; r
"""

REFUSED = {
    "shown(i)": "a cache only",
    "row_of(i)": "a cache only",
    "Odd(i, 2)._asdict()": "own ways",
    "Half.ONE == x": "cannot use",
    "Single()": "__new__",
    "Spy().a": "__getattribute__",
    "a * Pos(i)": "NumPy would make an array",
    "i & Allowed.READ": "Flag",
    "a is a[:]": "view",
    "g = count_up([], 2); next(g)": "use a list",
    "list(zip(count_up([], 2), count_up([], 2)))": "one generator",
    "for n in set(items): a[n % 2] = 1; n": "its order",
    "for n in {1, i}: items[n] = max(items) + 1; 0": "set's order",
    "for n in {1, i}: a[n : n + 2] = 1, 2; 0": "set's order",
    "bag = Bag(items); for n in {1, i}: items[n] = 3 in bag; 0": "set's order",
    "it = iter(items); sorted((n, min(it, default=9)) for n in {1, i})": "set's order",
    "str([Indirect(Counted())])": "no effects",
    "str({i, 9})": "set's order",
    "c = Counted(); max(n * c.next for n in {3, i})": "set's order",
    "str([Counted()])": "no effects",
    "h = Holder(None); h.held = h; str(h)": "others like them",
    "copy.deepcopy([SPACE])": "cannot copy",
    "copy.deepcopy(functools.partial(len, items))": "partial function",
    "dict.copy(collections.Counter(items))": "its own copy",
    "collections.OrderedDict().fromkeys(items)": "plain dict",
    "isinstance(iter(items), collections.abc.Generator)": "instance of Generator",
    "type(iter(items))": "iterator's class",
}
LIMITS = {
    "any(10 // n > 1 for n in {i, 0})": "order of a set",
    "g = np.ones((4, 4)); c = g[:, 3]; for n in {3, i}: g[n] = c * 2; 0": "set's order",
    "notes = [Noted(0), Noted(1)]; {notes[n] for n in {0, i}}": "order of a set",
    "Loose(i + 2)": "only the members",
    "g = count_up([], 3); any(g), any(g)": "a loop has left",
    "d = {1: 2, 3: 4}; [d.setdefault(d.pop(k) + 10) for k in d]": "changed its keys",
    "min(abs(n) for n in {i, -1.0})": "order of a set",
    "{n * 0.0 for n in {i, -7}}": "order of a set",
    "d = collections.defaultdict(int); sum(d[n] > 0 for n in {3, i})": "order of a set",
    "area(i, 1)": "has returned 1.0",
    "h = Holder(5); d = {h: 1}; h.held = i; h in d": "changed its hash",
    "it = iter(items); list(map(lambda _: next(it), range(9)))": "no item left",
    "d = collections.OrderedDict(a=1); [d.pop(k) for k in d]": "at the end of a loop",
    "max({x * math.inf * 0, 1.0})": "order of a set",
}


def load(folder, line):
    *lines, last = line.replace(";     ", "\n    ").replace("; ", "\n").splitlines()
    if last.startswith("    "):
        lines, last = [*lines, last], "0"
    given = "i, x, a, items, rng = box.i, box.x, box.a, box.items, box.rng"
    body = textwrap.indent("\n".join([given, *lines, f"box.result = {last}"]), "    ")
    return write(folder, f"{PREAMBLE}\ndef run(box):\n{body}\n")


def box_of(module, i):
    np = module.np
    return Box(
        i=i, x=i / 2, a=np.arange(4) - i, items=[3, 0, 2, 5, 1], rng=np.random.default_rng(i)
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize("line", EQUAL.strip().splitlines())
def test_the_result_or_the_error_is_pythons(line, tmp_path):
    module = load(tmp_path, line)
    compiled = Compiled(module.run, [box_of(module, 0)])
    for i in range(4):
        ours, theirs = (outcome(run, box_of(module, i)) for run in (compiled, module.run))
        if difference := find_difference(ours, theirs):
            pytest.fail(f"{line}\nwith i = {i}\n{difference}", pytrace=False)


@pytest.mark.parametrize(("line", "reason"), REFUSED.items())
def test_what_is_not_modelled_is_refused(line, reason, tmp_path):
    module = load(tmp_path, line)
    with pytest.raises(CompileError, match=f"{reason}(?s:.*)line"):
        Compiled(module.run, [box_of(module, 0)])


@pytest.mark.exhaustive
@pytest.mark.parametrize(("line", "reason"), LIMITS.items())
def test_what_depends_on_values_is_refused_when_they_come(line, reason, tmp_path):
    module = load(tmp_path, line)
    compiled = Compiled(module.run, [box_of(module, 0)])
    with pytest.raises(CompileError, match=reason):
        compiled(box_of(module, 1))
