"""Examples of arguments. Each has one type in compiled code, and Hypothesis draws its values."""

import collections
import dataclasses
import enum
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

DTYPES = [
    np.dtype(code) for code in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, np.inf, -np.inf, np.nan, 1e30, -1e-30, 3e38]


class Example(NamedTuple):
    name: str
    #: Takes a `Source`, and returns a value.
    make: Callable[[Any], Any]
    #: Whether the value is written into the code, and is always the same.
    is_constant: bool = False
    #: How often it is chosen, among the examples of a form.
    weight: float = 1.0


def constant(value, weight=1.0):
    return Example(getattr(value, "__name__", repr(value)), lambda _: value, True, weight)


class Source:
    """Makes the values of one call. Most axes have one length, so that most calls are sound."""

    #: What Hypothesis draws for a call. Long arrays are filled from the seed, which is quicker.
    STRATEGY = st.tuples(
        st.sampled_from([3, 2, 4, 1, 0, 9, 3, 17, 150]),
        st.sampled_from(["small", "plain", "positive", "special", "plain", "extreme"]),
        st.booleans(),
        st.integers(0, 2**32),
    )

    def __init__(self, length, style, has_views, seed):
        self.usual_length, self.style, self.has_views = length, style, has_views
        self.rng, self.is_small, self.is_sample = np.random.default_rng(seed), False, False

    def length(self, most=150):
        is_usual = self.is_sample or self.rng.random() < 0.85
        return min(self.usual_length if is_usual else int(self.rng.integers(6)), most)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def numbers(self, dtype, shape=()):
        dtype, rng = np.dtype(dtype), self.rng
        if dtype.kind == "b":
            return np.asarray(rng.random(shape) < 0.5)
        is_signed = dtype.kind != "u" and self.style != "positive"
        if self.is_small or self.style == "small":
            pool = [0, 0, 1, 1, 2, 3, self.usual_length % 18] + [-1, -1, -2, -3] * is_signed
            return np.asarray(rng.choice(pool, shape), dtype)
        if dtype.kind == "f":
            plain = rng.normal(0, 3, shape) if is_signed else rng.random(shape)
            if self.style == "extreme":
                plain = plain * 10.0 ** rng.integers(-30, 30, shape)
            if self.style == "special":
                plain = np.where(rng.random(shape) < 0.5, rng.choice(SPECIAL, shape), plain)
            return np.asarray(plain, dtype)
        if self.style != "extreme":
            return np.asarray(rng.integers(-20 * is_signed, 40, shape), dtype)
        low, high = np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1)
        ends = rng.choice([low, high, low + 1, high - 1, high // 2, 1], shape)
        return np.asarray(
            np.where(rng.random(shape) < 0.5, ends, rng.integers(low, high, shape)), dtype
        )

    def number(self, cls):
        return cls(self.numbers(cls)[()])

    def array(self, dtype, rank, shape=None):
        shape = shape or tuple(self.length((150, 17, 4)[rank - 1]) for _ in range(rank))
        if not (self.has_views and shape):
            return self.numbers(dtype, shape)
        order, steps = self.rng.permutation(rank), [self.pick([1, 1, -1, 2]) for _ in shape]
        whole = self.numbers(dtype, [shape[k] * abs(steps[k]) for k in order])
        return whole.transpose(np.argsort(order))[tuple(slice(None, None, k) for k in steps)]

    def items(self, make, most=17):
        return [make(self) for _ in range(self.length(most))]


class Colour(enum.IntEnum):
    RED, BLUE = 1, 2


class Side(enum.Enum):
    LEFT, RIGHT = "left", "right"


Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(order=True)
class Job:
    time: int
    parts: list


@dataclasses.dataclass(frozen=True)
class Cell:
    row: int


class Thing:
    def __init__(self, a):
        self.a = a

    def __repr__(self):
        return f"Thing({self.a})"


def double(x):
    return x * 2


def is_odd(x):
    return x % 2 == 1


def _number(cls):
    return lambda s: s.number(cls)


def _small(s):
    return int(s.rng.integers(-1, 4))


def _word(s):
    return "abc"[s.usual_length % 3] if s.is_sample else s.pick("abc")


def _words(s):
    return list("abc") if s.is_sample else s.items(_word, 4)


def _mixed(s):
    return (
        [1, 0.5, np.float32(2)]
        if s.is_sample
        else s.items(lambda s: s.number(s.pick([int, float, np.float32])))
    )


def _array(dtype, rank, shape=None):
    return lambda s: s.array(dtype, rank, shape)


def _list(make):
    return lambda s: s.items(make)


def _tuple(*makers):
    return lambda s: tuple(make(s) for make in makers)


def _deque(s):
    return deque(s.items(_small), s.pick([None, 0, 3, s.usual_length]) if not s.is_sample else None)


_int, _float = _number(int), _number(float)
_WEIGHTS = {"float64": 5, "float32": 3, "int64": 3, "uint64": 0.3, "uint16": 0.3, "uint32": 0.3}
NUMBERS = [
    *(
        Example(cls.__name__, _number(cls), weight=n)
        for cls, n in ((bool, 1), (int, 8), (float, 6))
    ),
    *(Example(f"np.{x}", _number(x.type), weight=_WEIGHTS.get(x.name, 1) / 2) for x in DTYPES),
    *map(constant, (0, 1, -1, 2, 3, 0.5, -2.5, True, False, np.float32(1.5), Colour.BLUE)),
]
ARRAYS = [
    *(
        Example(f"{x}[{rank}]", _array(x, rank), weight=_WEIGHTS.get(x.name, 1) * weight)
        for x in DTYPES
        for rank, weight in ((1, 1.0), (2, 0.7), (3, 0.2))
    ),
    *(
        Example(f"{x}{shape}", _array(x, len(shape), shape), weight=0.6)
        for x in ("f8", "f4", "i8")
        for shape in ((3,), (1,), (2,), (3, 3), (2, 1, 3))
    ),
    *(Example(f"{x}[0]", lambda s, x=x: s.numbers(x), weight=0.4) for x in ("f8", "f4", "i8")),
]
CONTAINERS = [
    Example("list of int", _list(_int), weight=3),
    Example("list of float", _list(_float), weight=2),
    Example("list of bool", _list(_number(bool))),
    Example("list of float32", _list(_number(np.float32))),
    Example("list of mixed numbers", _mixed),
    Example("list of lists", _list(_list(_small))),
    Example("list of pairs", _list(_tuple(_small, _small))),
    Example("list of vectors", _list(_array("f8", 1))),
    Example("list of matrices", _list(_array("i1", 2))),
    Example("list of str", _words),
    Example("list of objects", _list(lambda s: Thing(_small(s)))),
    Example("list of dataclasses", _list(lambda s: Job(_small(s), [1]))),
    Example("(int,)", _tuple(_int)),
    Example("(int, int)", _tuple(_int, _int), weight=3),
    Example("(int, np.int64, int)", _tuple(_int, _number(np.int64), _int)),
    Example("(int, float, float32)", _tuple(_int, _float, _number(np.float32))),
    Example("(float, float)", _tuple(_float, _float)),
    Example("pairs", _tuple(_tuple(_int, _int), _tuple(_int, _int))),
    Example("two vectors", _tuple(_array("f4", 1), _array("i2", 1))),
    Example("two matrices", _tuple(_array("f8", 2), _array("f8", 2))),
    Example("vector and number", _tuple(_array("f4", 1), _float), weight=0.5),
    Example("long tuple", lambda s: tuple(s.numbers(int, 20 + s.length(3)).tolist()), weight=0.5),
    Example("named tuple", lambda s: Point(_int(s), _int(s))),
    *(constant(each, 0.5) for each in ((), (0, 1), (1, 0), (0, 0), (-1,), (2, 0, 1), (2, 3))),
    Example("range", lambda s: range(_small(s), s.length(9), s.pick([1, 1, 2, -1]))),
    Example("slice", lambda s: slice(_small(s), s.length(9), s.pick([1, 2, -1]))),
    Example("slice to an end", lambda s: slice(_small(s), None)),
    Example("deque", _deque, weight=2),
    Example("set of int", lambda s: set(s.items(_small)), weight=2),
    Example("set of pairs", lambda s: set(s.items(_tuple(_small, _small)))),
    Example("set of str", lambda s: set(_words(s))),
    Example("frozenset", lambda s: frozenset(s.items(_small))),
    Example("dict of str", lambda s: {key: _int(s) for key in _words(s)}, weight=2),
    Example("dict of int", lambda s: {key: _float(s) for key in s.items(_small)}, weight=2),
    Example("dict of pairs", lambda s: {key: [1] for key in s.items(_tuple(_small, _small))}),
    Example("Counter", lambda s: Counter(s.items(_small))),
    Example("OrderedDict", lambda s: OrderedDict((key, _int(s)) for key in _words(s))),
    Example("defaultdict", lambda s: defaultdict(list, {key: [key] for key in s.items(_small)})),
]
OTHERS = [
    Example("str", _word),
    Example("object", lambda s: Thing(_small(s))),
    Example("dataclass", lambda s: Job(_small(s), [_small(s)])),
    Example("frozen dataclass", lambda s: Cell(_small(s))),
    Example("generator", lambda s: np.random.default_rng(s.rng.integers(2**32))),
    *map(constant, (None, "a", Side.LEFT, double, is_odd, operator.add, abs, int)),
]
EXAMPLES = [*NUMBERS, *ARRAYS, *CONTAINERS, *OTHERS]
