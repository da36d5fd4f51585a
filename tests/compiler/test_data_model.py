"""Special methods, attributes, iterators and closures: Python's meaning, or a refusal."""

import sys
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

class Asked:
    def __init__(self, n): self.n = n
    def __iter__(self): return iter(range(self.n))
    def __len__(self):
        self.n += 1
        return self.n

class Short:
    def __init__(self, n): self.n = n
    def __iter__(self): return iter(range(self.n))
    def __len__(self): return self.n - 2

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

@dataclasses.dataclass(unsafe_hash=True)
class Keyed:
    key: int

class Indirect(Holder):
    def __repr__(self): return str(self.held.next)

@functools.cache
def area(width, height): return width * height
area(1.0, 1.0)

@functools.cache
def sign(x): return math.copysign(1, x)

SPACE, spaces_of = spaces.Discrete(2), [spaces.Discrete(2)]
CURVE, TAGGED = np.poly1d([1, 2]), collections.OrderedDict()
TAGGED.tag = 1

def count_up(log, n):
    for k in range(n):
        log.append(k)
        yield k
    log.append("end")

def walk(log, n):
    k = 0
    while k < n:
        log.append(k)
        if k % 2:
            yield k / 2
            if k > 3: return 5
        elif k == 2:
            for j in (1, 2.5):
                if j > n: break
                yield j
            else:
                yield None
            k += 1
            continue
        else:
            yield from (v * k for v in range(2))
        k += 1
    else:
        yield -1
def forever(n):
    while True:
        n += 1
        yield n
def late(n):
    fs = []
    for k in range(n):
        fs.append(lambda: k)
        yield fs[0]()

@collections.abc.Sequence.register
class Listed:
    def __init__(self, items): self.items = items
    def __len__(self): return len(self.items)
    def __getitem__(self, k): return self.items[k]

def pair_in(value):
    match value:
        case [_, second]: return second
    return -1

__hidden, _Private__hidden = 1, 2
class Private:
    def get(self, __n): return __n + __hidden

class Urgent:
    __array_priority__ = 9
    def __radd__(self, other): return "first"

class Picky(Exception):
    def __init__(self, n): super().__init__(1 // n)

class Doubled(collections.namedtuple("Doubled", "a b")):
    __slots__ = ()
    def __new__(cls, a): return super().__new__(cls, 2 * a, 1)

class Backward(collections.namedtuple("Backward", "a b")):
    __slots__ = ()
    def __iter__(self): return iter((self.b, self.a))
DOUBLED, BACKWARD = Doubled(1), Backward(1, 2)

SAME_CURVE = np.poly1d([1, 2])

class Inner(gym.Env): pass
INNER = Inner()

class Heading(tuple, enum.Enum):
    UP = (0, 1)

class Labelled:
    def __init__(self, name): self.name = name
    def __hash__(self): return hash(self.name)
    def __eq__(self, other): return self.name == getattr(other, "name", other)
LETTERS = spaces.TextChoice(["a", "b", "c", "d"])

HALVES, BYTES, MASKED = np.ones(3, np.float16), bytearray(4), np.ma.zeros(3)

def label(value): return f'{value}'

def first_big(row): return next(v for v in row if v > 2)
def stopping(n):
    yield 1
    if n: raise StopIteration

def deep(n): return n and 1 + deep(n - 1)
def deep_in_any(n): return n == 0 or any(deep_in_any(k) for k in [n - 1])

class Team:
    def __init__(self, *units): self.units = list(units)
    @property
    def by_key(self): return self.units.sort(key=lambda unit: unit.mood)
    @property
    def in_place(self): return self.units.sort()
    @property
    def by_copy(self):
        with np.errstate(all="raise"): return sorted(self.units)

class Ticket:
    def __init__(self, log, n): self.log, self.n = log, n
    def __len__(self): return heapq.heappush(self.log, 0) or self.n
    def __iter__(self): yield heapq.heappush(self.log, 0) or self.n
    def __neg__(self): return np.add.at(self.log, 0, 1) or self.log[0] * self.n
    @property
    def pushed(self): return heapq.heappush(self.log, 0) or len(self.log) * self.n
    @property
    def added(self):
        log = self.log
        log += 1
        return log[0] * self.n
    @functools.cached_property
    def kept(self): return self.n + 1
    @property
    def own(self):
        heap, rows = list(self.log), [np.zeros(900) for _ in range(400 * self.n)]
        heapq.heappush(heap, self.kept)
        for row in rows: row += 1
        return heap[0] + len({"a": Pos(rows)})

class Piece:
    def __init__(self, x): self.x, self.code = x, hash((x, "piece"))
    def __hash__(self): return self.code
    def __eq__(self, other): return other == (self.x, "piece")

class Summed(Keyed):
    def __hash__(self): return 31 * hash((self.key, 0.1)) + hash("summed")

class Memo(Keyed):
    def __hash__(self):
        self.code = hash((self.key,))
        return self.code

class Noting(Keyed):
    def __hash__(self): return setattr(self, "code", hash(Unit())) or 1

@dataclasses.dataclass(frozen=True)
class Tile:
    id: int

class Alias:
    def __init__(self, id): self.id = id
    def __eq__(self, other): return self.id == other
    def __hash__(self): return hash(self.id)

class Lone(Keyed):
    def __hash__(self): return id(self) >> 4

class Rooted:
    def __eq__(self, other): return True
    def __hash__(self): return super().__hash__()

class Owned(Holder):
    def __hash__(self): return hash((id(self.held), 1))

class Placed:
    def __init__(self, key): self.key, self.owner = key, Unit()
    def __hash__(self): return self.key

MOVES = {"up": 1, "down": 2, "left": 3}
NAMES, VIEWS = MOVES.keys(), (MOVES.values(), [MOVES.items()])
class Rules:
    IDS = {0: "a", 2: "b", 5: "c"}.keys()

class Word:
    is_text = is_temporary = True
    ufunc = np.add

class Mark(typing.NamedTuple):
    is_text: bool
    n: int

class Mode(enum.Enum):
    A, B = 1, 2
    def __call__(self, n): return n + self.value

class Registry(type):
    def __len__(cls): return 0
    def __iadd__(cls, other): return cls

class Registered(metaclass=Registry): pass

class Namespace(dict): pass
NAMESPACE = Namespace(a=1)

class Lookalike(tuple):
    _fields = ("a",)

class Style:
    @staticmethod
    def show(holder): return f"<{holder.held.key}>"

class Styled(Holder):
    def __repr__(self): return Style.show(self)

@functools.cache
def around(n): yield n - 1

def only(a=1, /, b=2, **others): return a, b, others

PATTERN = __import__('re').compile('a')

class Shrink:
    def __init__(self, items): self.items = items
    def __index__(self): return self.items.clear() or 2
    def __hash__(self): return 1
    def __eq__(self, other): return bool(self.items.clear())
    def __lt__(self, other): return bool(self.items.clear())

class Grow(Shrink):
    def __eq__(self, other): return bool(self.items.append(other))

TWO = (lambda s: s + 1000, lambda s:
                 s * 2)
NESTED = lambda rows: max(rows, key=lambda v: -v) + (
                                            len(rows))
ALIKE = lambda: 1, lambda: 2, lambda p, *rest, q=3: lambda r=(lambda: 7): p + q + r()

to_array = functools.partial(np.array)

def turned(m): return m.T * 2.0

def twice(items): return list(items), list(items)
def call(function): return function()
"""

EQUAL = """
z = np.float32([-0.0, 0, 1, -1]) * np.float32(1 + i); np.maximum(0, z), np.minimum(0, z), [max(float(v), 0.0) for v in z]
z = np.float32([-0.0, 0, 1, -1]) * np.float32(1 + i); [np.float32(0) if v < 0 else v for v in z]
np.expm1(np.float32([1.5464436])[::-1]), isinstance(i, typing.SupportsIndex), isinstance(x, typing.SupportsIndex)
Private().get(i), a + Urgent(), getattr(collections.OrderedDict(), "tag", i)
error = Picky(i); i
i & Allowed.READ, Allowed.READ | i, Allowed.READ ^ i, a[3] & Allowed.READ, Allowed.READ | a, not i & Allowed.READ
pair_in([i, 2]), pair_in(Bag([i, 2])), pair_in("ab"), pair_in(a[:2]), pair_in(range(2))
it = iter(items); list(itertools.zip_longest(it, (n * 2 for n in it)))
list(itertools.zip_longest(map(lambda n: rng.random(), items), (rng.random() for _ in range(3))))
def early():;     if i: seen = 1;     yield seen; list(zip(forever(0), early()))
v = np.broadcast_to(a, (2, 4)); np.asarray_chkfinite(v) is v, [a[:] for _ in range(2)]
log = []; list(zip(count_up(log, 3), count_up(log, 2 + i))), log
log = []; list(zip(walk(log, 9), walk(log, i * 2), walk(log, 5))), log
log = []; list(itertools.zip_longest(walk(log, i), walk(log, 6))), log
list(zip((v for v in items if v > i), (w * 2 for w in a), forever(i)))
list(zip((v for v in items), (w for w in a), strict=True))
list(zip((v for v in items[:i]), (w for w in a[:2]), strict=True))
list(zip(*[(v * k for v in items) for k in range(i)]))
list(map(lambda p, q: p + q, filter(None, items), itertools.chain(a, items, [x])))
list(zip(itertools.product(items, a), np.ndindex(2, 3), itertools.accumulate(items), itertools.pairwise(a), itertools.combinations(items, 2), itertools.islice(forever(1), 1, 9, 2)))
t = 0; for p, q in zip((v for v in items), (items[k] + t for k in range(4))):;     items[3] += p;     t += q; t, items
list(zip((rng.random() for _ in range(3)), (rng.integers(9) for _ in range(i))))
g = (v for v in items); h = (v for v in a); list(zip(g, h)), list(h)
list(zip(late(3), late(i)))
list(zip(forever(0), (p * q for p in a for q in items if q), enumerate(v for v in a)))
list(zip(forever(0), (np.zeros(500) + k for k in range(4000))))[-1][1][0]
a is a[:], a is a, np.asarray(a) is a, a.T is a, a[:] is a[:], a.ravel() is a
b = a; b += 1; c = b + 0; b is a, c is a, np.add(a, 1, out=a) is a
a[:] in [a]
v = a[1:]; v in [v], [v] == [v]
c = copy.deepcopy([a, a[:], a]); c[0][0] = 9; c
vs = [a[:] for _ in range(2)]; c = copy.deepcopy(vs + vs); c[0][0] = 9; c, vs[0] is vs[1]
np.rollaxis(a, 0) is a, np.real_if_close(a) is a, np.asarray_chkfinite(a) is a
list(enumerate(items, True)), len(Allowed.__members__), "READ" in Allowed.__members__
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
list(Short(i))
tuple(Short(i))
items.extend(Short(i)); items
(0, *Short(i)), [n for n in Asked(i)], Asked(i) and 1
(np.broadcast_to(np.uint8(1), (2**61 + i,)) * 1.5)[0]
np.broadcast_to(np.True_, (2**60 + i,)).astype(float)[0]
a[np.broadcast_to(np.uint8(1), (2**61 + i,))][0]
z = []; z.extend(range(2**61 + i)); z
m = np.array([0, 2, i], np.uint8).view(bool); m.sum(), m == True, ~m, m & np.True_, m.astype(int), a[:3][m], m[1] + 0
DOUBLED == (i, 1), {DOUBLED: 1}.get((i, 1)), a[DOUBLED[0]], f"{DOUBLED}", np.ediff1d(DOUBLED), BACKWARD.a, list(BACKWARD)
[abs, np.sin, np.sum, twice, square][i] == np.sum, CURVE is None
a.item([i])
range(i or None)
heapq.heappush(items if i else None, 1)
{Heading.UP: i}[Heading.UP], {"a": 1, Labelled("b"): 2, Frozen(1): 3}.get(Labelled("c"), i), {Rank: 1, "a": 2}["a"]
np.einsum("i,i->", HALVES, a[1:] * 1.5), np.array(HALVES, dtype=np.float32, copy=True)
np.asarray(HALVES, float) + i, np.frombuffer(BYTES, np.uint8)[i], np.asarray(MASKED).sum()
v = np.array(MASKED); v[0] = i; w = np.asarray(MASKED).copy(); w += 1; v, w
m = a if i else a / 2; list(m.flat); m.flat[0] = 7; m
s = {i, 9}; assert i < 2, label(s); 0
list(map(first_big, [items, [3 + i]])), [first_big([i]) for _ in stopping(0)]
max([items, [i]], key=lambda row: next(iter(row[:i])))
deep(800 + i), deep_in_any(200)
t = Team(Moody(1), Moody(i + 1)); r = hasattr(t, "by_key"); r, t.units, [0] * 50, items[i + 2]
t = Team(Rank(2), Rank(1), Pos(i)); hasattr(t, "by_copy"), t.units, np.float64(1) / i
s = {Ticket(items, 3), Ticket(items, i)}; bags = {Bag(items), Bag([i])}; sorted(t.own for t in s), sorted(v for b in bags for v in b)
[hash(v) for v in (x - 1, -0.0, 0.1 * i, 1e300, -5e-324, 2.0**61, -math.inf)], hash(np.float32(0.1)), hash(-1 - i), hash(2**61 + i)
hash(()), hash((i, (x, None), "a")), hash(Frozen(i)), hash(Speed.SLOW), hash(Turn.of(i)), hash(Half.ONE), hash(Heading.UP), hash(Size(i))
s = {Piece(1), Piece(i)}; s, (2, "piece") in s, hash(Piece(i)), "a" in {Labelled("a")}
s = {Summed(1), Summed(i)}; len(s), Summed(2) in s
{Tile(1): 5, Tile(2): 6}.get(Tile(i), -1), (Tile(i), 0) in {(Tile(1), 0)}, i in {Alias(1), Alias(2)}, hash(Tile(i))
k, r = Lone(i), Rooted(); k in {k}, Lone(i) in {k}, r in {r}, Rooted() in {r}
s = {Owned(items)}; Owned(items) in s, Owned(items[:]) in s
k = Keyed(i); s, d = {k, Keyed(9)}, {(k, 1): 2}; s.remove(k); del d[k, 1]; k.key += 1; s.add(k); d[k, 1] = 3; k in s, d[k, 1], k in s.copy(), k in s ^ {Keyed(7)}, Keyed(i + 1) in copy.deepcopy(s)
k = Keyed(i); s, found = set(), []; for n in range(3):;     s.clear();     k.key += n;     s.add(k);     s &= {k};     found += [k in s, k in {k}, {k: n}[k]]; found
p = Placed(i); s = {p}; s.discard(p); p.key += 1; s.add(p); p in s, Placed(i) in s
len(NAMES), "down" in NAMES, "u" in NAMES, [k for k in NAMES], sum(VIEWS[0]), list(VIEWS[1][0])
len(Rules.IDS), i in Rules.IDS, Rules.IDS & {i, 5}
w = Word(); isinstance(w, Word), isinstance(w, str), w == w, w in [w], {w: i}[w]
rng.choice([Mark(True, 1), Mark(False, 2)])
m = Mode(i % 2 + 1); callable(m), callable(Speed.SLOW), list(map(m, items))
list(Speed.SLOW)
i in Speed.SLOW
bool(Registered())
r = Registered(); r += 1; r
hasattr(Unit().power, "__name__"), hasattr(Unit().power, "size"), hasattr(items.append, "__call__")
np.resize(a, 6), np.resize(items, (2, i))
s = Styled(Keyed(i)); text = f"{[s]}"; s.held.key += 1; text
only(z=0, a=i, y=1), only(3, a=i, b=4), only(*items[:i % 2], a=5), dict(other=i, b=3)
(lambda a, /, **others: a)(a=i)
from wsgiref import types as unloaded; unloaded.__name__
from math import pi, nothing; pi
import os.path, numpy.linalg as algebra; from os import path; path is os.path, algebra.norm(a)
np.float64(x) * range(3), range(i) * np.int64(2), np.float32(x) * range(i, 2)
f"a{i}%s" % None, PATTERN == None, None != PATTERN, f"{i}" == None
f"a{i}%d" % None
c = collections.Counter({"wood": 2, "ore": 1}); d = c; c -= {"wood": i, "gem": 1}; c += {"gem": i, 3: 0.5}; c, c is d
c = collections.Counter(items); c &= collections.Counter([0, i, i]); c |= {i: 2, 7: -1}; c -= {}; c
c = collections.Counter({"wood": 2, "ore": 1}); c &= {"wood": i}; c
c = collections.Counter(items); c += c; d = c.copy(); d -= d; c, d
d = collections.OrderedDict(a=1); d |= {"b": i}; d
d = collections.defaultdict(int); d += {"b": i}; d
(-1, 1)[np.float64(x) > 0.7], list(range(a[0] < 0)), a[: a[0] < 0], [1] * (a[0] < 0), items[np.True_]
items[np.array(i > 1)]
1 if a[a > 2] else 0
round(np.where(i > 1, 1.5, 2.5))
math.trunc(np.array(x))
list(itertools.accumulate(items, initial=np.array(i))), list(range(np.array(i))), round(x, np.array(1))
math.floor(np.array(2**60 + i)), math.ceil(np.array(x)), pow(np.array(x + 0.1), 1.7), divmod(np.array(i), 2)
g = np.ones((2, 2)); g[tuple(items[: i + 2])]
rows = [[1], [2], [3], [4]]; rows.pop(Shrink(rows))
rows = [[1], [2], [3], [4]]; rows.insert(Shrink(rows), [i]); rows
d, e = collections.deque(items), collections.deque(items); d.insert(Shrink(d), i); e.rotate(Shrink(e)); d, e
d = collections.deque(items); del d[Shrink(d)]; d
d = collections.deque(items); d.appendleft(Shrink(d)); i in d
d = collections.deque(items); d.appendleft(Shrink(d)); d.remove(i)
rows = []; rows.append(Grow(rows)); rows.index(i)
heap = []; heap += [Shrink(heap), Shrink(heap)]; heapq.heappush(heap, Shrink(heap))
items.sort(key=lambda v: items.append(1) or items.pop())
items.sort(key=lambda v: items.clear() or -v); items
TWO[0](i), TWO[1](i), NESTED(items), ALIKE[0](), ALIKE[1](), ALIKE[2](i)()
rows = [items[:i], items]; list(map(np.array, rows)), sum(map(np.sum, rows)), functools.reduce(np.append, rows)
f = np.sum if i % 2 else np.prod; f(items[:i]), to_array(items[:i]), functools.partial(np.append, a)(values=items[:i])
rows = [items[:i], items]; list(itertools.starmap(np.append, [rows])), np.append(*rows), list(itertools.accumulate(rows, np.append))
f = rng.permutation if i < 2 else np.sort; f(items[: i % 2]), max([items[:i], [1]], key=np.sum)
m = rng.random((200, 160 + 2 * i)); n = m.T.copy(); [r[:2, :2] for r in (m.T * 2.0 + n, n + m.T * 2.0, n - m.T * 2.0, n * 1 + m.T * 2, np.sqrt(m.T) / n, -m.T % n)]
m = rng.random((300, 300)).astype(np.float32); r = np.rot90(m) * 0.5 - m; r.ravel()[0] = 9; r[:2, :2], (m.T.astype(float) * m)[:2, :2], (m.T * 2 * m.astype(float))[:2, :2]
m = rng.random((200, 200)); t = turned(m); h = Holder([t]); [r[:2, :2] for r in (t + m, m.T + m, np.rot90(m) + m, h.held[0] * m, turned(m) + t, turned(m) + m[0], sum([m, m.T]))]
"""

REFUSED = {
    "'%(a)s' % collections.defaultdict(int)": "could add a key",
    "copy.deepcopy(slice(items, 1))": "cannot copy",
    "np.require(a, None, 'O')": "require",
    "SPACE is spaces_of[0]": "one space from another",
    "CURVE(x)": "poly1d",
    "TAGGED.tag": "OrderedDict",
    "pair_in(Listed([i, 2]))": "own ways",
    "pair_in(Odd(i, 2))": "own ways",
    "(Asked(i) and 1) or 2": "no effects",
    "sorted(Asked(i))": "no effects",
    "shown(i)": "a cache only",
    "row_of(i)": "a cache only",
    "Odd(i, 2)._asdict()": "own ways",
    "Half.ONE == x": "cannot use",
    "Single()": "__new__",
    "Spy().a": "__getattribute__",
    "a * Pos(i)": "NumPy would make an array",
    "g = count_up([], 2); next(g)": "use a list",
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
    "CURVE == SAME_CURVE": "poly1d",
    "len(CURVE)": "poly1d",
    "list(np.ndindex([2, i]))": "tuple of integers",
    "{(0, 1): 1}.get(Heading.UP)": "cannot use",
    "{Heading.UP: 1}.get((0, i))": "cannot use",
    "f'{i * 1000:,}' in {'1,000': 1}": "in decimal",
    "{'a': 1}.get(LETTERS.text_at(i))": "in decimal",
    "f'a{i}' in {Labelled('a1'): 1}": "no text",
    "s = {i, 9}; assert i < 9, label(s); label(s)": "set's order",
    "assert not print({i, 9}); 0": "set's order",
    "{Memo(i)}": "no effects",
    "h = Holder(Unit()); s = {h}; hash(h)": "hash of an address",
    "np.float64(x).__hash__()": "NumPy's numbers",
    "id(items)": "only in a key's __hash__",
    "hash(Lone(i))": "only in a key's __hash__",
    "len(NAMESPACE)": "Namespace",
    "Lookalike((i, 2))": "Lookalike",
    "a.resize(6)": "resize",
    "def sum(v): v[0] = 9; sum(a.T.flat)": "use ravel",
    "list(around(i))": "take it off around",
    "HALVES == None": "array of float16",
    "None in [HALVES]": "array of float16",
}
LIMITS = {
    "it = iter(items); list(zip(forever(0), (next(it) for _ in range(9))))": "no item left",
    "g = (n for n in items); list(zip(g, g))": "a loop has left",
    "same = [Keyed(0), Keyed(0)]; {same[n] for n in {0, i}}": "order of a set",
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
    "collections.defaultdict(None)": "this is None",
    "print(i, flush=None)": "this is None",
    "list(zip(items, a, strict=None))": "this is None",
    "INNER.np_random is None": "no np_random yet",
    "Labelled('a') in {'a': 1}": "of another class",
    "d = {Labelled('a'): 1}; d['a'] = 2; d": "of another class",
    "v = np.frombuffer(BYTES, np.uint8); np.take(v + 1, a * 0, 0, v); 0": "cannot write into",
    "v = np.frombuffer(BYTES, np.uint8)[1:]; v[0] = i; 0": "cannot write into",
    "np.add.at(np.asarray(MASKED), 0, 1)": "cannot write into",
    "v = np.asarray(MASKED); v += 1; 0": "cannot write into",
    "first_big(items), list(map(first_big, [items, [i]]))": "no item left",
    "list(filter(first_big, [[i]]))": "no item left",
    "list(map(next, [iter(items[: i - 1])]))": "no item left",
    "any(first_big(row) for row in [[i]])": "no item left",
    "tuple(first_big([n]) for n in (3, i))": "no item left",
    "list(stopping(i))": "no item left",
    "list(zip(forever(0), stopping(i)))": "no item left",
    "hasattr(Team(Rank(2), Rank(1), Rank(3), Pos(i)), 'in_place')": "half sorted",
    "s = {Ticket(items, 9), Ticket(items, i)}; max(t.pushed for t in s)": "no effects",
    "s = {Ticket(a, 9), Ticket(a, i)}; max(t.added for t in s)": "no effects",
    "s = {Ticket(a, 9), Ticket(a, i)}; max(-t for t in s)": "no effects",
    "s = {Ticket(items, 9)}; max(n for t in s for n in t)": "no effects",
    "(Ticket(items, i - 1) and 0) or 2": "no effects",
    "{Noting(i)}": "no effects",
    "hash(x * math.inf * 0)": "a NaN",
    "k = Keyed(i); s = {k}; k.key += 1; t = {k}; k in s": "changed its hash",
    "k = Keyed(i); d = {(k, 0): 1}; k.key += 1; t = {k}; (k, 0) in d": "changed its hash",
    "k = Keyed(i); s = {k}; k.key += 1; t = {k}; k in s.copy()": "changed its hash",
    "p = Placed(i); s = {p}; p.key += 1; p in s": "changed its hash",
    "np.ones((2, 2))[tuple([..., 0, i])]": "an item for each axis",
    "a[tuple([slice(None), None])]": "an item for each axis",
    "s = set(); s.add(Shrink(s)); s.add(Shrink(s)); 0": "no effects",
    "d = {}; d[Shrink(d)] = 1; d.pop(Shrink(d), 0)": "no effects",
    "items.__getitem__(slice(Shrink(items)))": "no effects",
    "rows = []; rows += [Shrink(rows), 1]; rows < [i, 2]": "while it is compared",
    "m = np.ones((200, 200)); m.copy() + m.T * 2": "call the ufunc",
    "m = np.ones((200, 200)); turned(m) + m": "call the ufunc",
    "m = np.ones((200, 200)); sum([m.T, m])": "call the ufunc",
    "m = np.ones((200, 200)); functools.reduce(operator.add, [m.T, m.T, m])": "call the ufunc",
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


def test_translating_leaves_a_foreign_array_as_it_is(tmp_path):
    module = load(tmp_path, "np.add.at(HALVES, i, 1)")
    with pytest.raises(CompileError, match="cannot write into"):
        Compiled(module.run, [box_of(module, 0)])(box_of(module, 0))
    assert module.HALVES.tolist() == [1, 1, 1]


@pytest.mark.parametrize("line", ["deep(1200 + i)", "deep_in_any(600 + i)"])
def test_a_depth_at_which_python_raises_is_refused(line, tmp_path):
    module, limit = load(tmp_path, line), sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(1000)
        compiled = Compiled(module.run, [box_of(module, 0)])
        assert isinstance(outcome(module.run, box_of(module, 0))[1], RecursionError)
        with pytest.raises(CompileError, match="RecursionError"):
            compiled(box_of(module, 0))
    finally:
        sys.setrecursionlimit(limit)
