"""Random programs with classes, special methods, containers, iterators, closures and views."""

import random
import re
import textwrap

#: For each kind of value, expressions that give one. `<kind>` is another, and `$kind` a variable.
EXPRESSIONS = {
    "int": """
        <int> + <int> | <int> - <int> | <int> * <int> % 7 | <int> // 2 | -<int> | len(<sized>)
        <int> if <bool> else <int> | <int> or <int> | sum(<iter>) | max(<iter>, default=-1)
        min(<int>, <int>) | next(<fresh>, <int>) | <list>.count(<int>) | (<list> + [0])[-1]
        <dict>.get(<key>, <int>) | $dict.setdefault(<key>, <int>) | $dict.pop(<key>, 0)
        <pair>[<int> % 2] | <object>.x | <object>.size | <object>.power() | <point>.y
        getattr(<object>, "extra", <int>) | getattr(<object>, "missing", 5) | <function>(<int>)
        int(<array>.sum()) | int(<array>[-1]) | int(<grid>[1, 0]) | int(<float>) | note(<int>)
        int(rng.integers(5)) | <member>.value | functools.reduce(operator.sub, <iter>, 1)
        max(<iter>, key=<function>, default=0) | int(<bool>) | sum(x.power() for x in <objects>)
    """,
    "float": """
        <int> / 4 | <float> * <int> | <float> - <float> | <array>.mean() | np.float32(<float>)
        np.tanh(<float>) | round(<float>, 1) | abs(<float>) ** 0.5 | np.linalg.norm(<array>)
        np.clip(<float>, -1, 2) | <array> @ <array> | rng.random() | max(<float>, <int>)
    """,
    "bool": """
        <int> < <int> | <int> <= <int> < <int> | not <any> | <any> == <any> | <any> != <any>
        <int> in <iter> | <key> in <dict> | <int> in <set> | <object> in <objects> | bool(<any>)
        <object> < <object> | <object> >= <point> | <point> < <point> | <list> < <list>
        <object> is <object> | <list> is <list> | any(<iter>) | all(<iter>) | <bool> and <bool>
        hasattr(<object>, "extra") | isinstance(<any>, (tuple, Base, dict)) | <set> <= <set>
        <pair> in [<point>, <pair>] | bool((<array> > <int>).any()) | <object> == None
    """,
    "list": """
        [<int>, <int>] | list(<iter>) | sorted(<iter>) | sorted(<set>) | <list>[<int> :]
        <list>[::-1] | <list> + <list> | [n + <int> for n in <iter> if n != <int>] | <list>.copy()
        <object>.items | [*<iter>, <int>] | sorted(<list>, key=<function>, reverse=True)
        <list> if <bool> else <list> | [f(1) for f in [lambda k: k + n for n in <iter>]]
        [int(n) for n in <array>] | copy.deepcopy([<list>])[0] | <list> * 2
    """,
    "iter": "<fresh> | <fresh> | <list> | <pair> | <deque> | range(<int> % 4) | <dict>.values()",
    "fresh": """
        iter(<iter>) | map(<function>, <iter>) | filter(<function>, <iter>) | reversed(<list>)
        (note(n) + <int> for n in <iter>) | (n for n in <iter> if n > <int>) | count(<int> % 4)
        (a - b for a, b in zip(<iter>, <list>)) | (a * b for a, b in enumerate(<iter>))
        itertools.chain(<iter>, <iter>) | itertools.islice(<iter>, <int> % 3)
        itertools.accumulate(<iter>) | map(operator.add, <list>, <iter>) | iter(<object>)
        map(sum, itertools.pairwise(<iter>)) | map(sum, itertools.product(<pair>, <list>))
    """,
    "iterator": "<fresh> | iter(<list>) | map(<function>, <list>)",
    "function": """
        lambda k: k + $int | lambda k: note(k) % 3 | lambda k, m=<int>: k * m | abs | note
        <object>.shift | functools.partial(max, <int>) | lambda k: len($list) - k | scaled(<int>)
    """,
    "pair": "(<int>, <int>) | divmod(<int>, 3) | <pair>[::-1] | tuple(<point>)",
    "point": """
        Point(<int>, <int>) | Point(*<pair>) | <point>._replace(x=<int>) | Point(*(<point> + <point>)[:2])
    """,
    "object": """
        Base(<int>, <list>) | Derived(<int>, <list>) | <object> + <object> | <int> + <object>
        -<object> | copy.copy(<object>) | <objects>[<int> % 2] | <object> if <bool> else <object>
    """,
    "objects": "[<object>, <object>] | <objects>[::-1] | sorted(<objects>, key=lambda x: x.x)",
    "member": "Kind(<int> % 2) | Kind.B",
    "key": '<int> % 3 | "a" | "b" | <pair> | <member> | <bool> | Record(<int> % 2)',
    "dict": """
        {<key>: <int>, <key>: <int>} | {n: n + 1 for n in <iter>} | {**<dict>, <key>: <int>}
        dict(<dict>) | collections.Counter(<iter>) | dict(zip(<iter>, <list>))
    """,
    "set": "{<int>, <int>} | set(<iter>) | <set> - <set> | <set> ^ <set> | <set>.union(<iter>)",
    "deque": "collections.deque(<iter>, 3) | collections.deque(<list>) | <deque>.copy()",
    "array": """
        <array>[::-1] | <grid>[<int> % 3] | <grid>[:, <int> % 3] | <array> + <array> | <array> * <float>
        np.array([<int>, <int>, <int>]) | <grid>.ravel()[:3] | <grid>.sum(axis=<int> % 2)
        np.roll(<array>, <int>) | <array>.astype(np.float32) | np.asarray(<array>) | <array>[[2, 0, 0]]
        np.where(<array> > 1, <array>, <int>) | <grid>.reshape(-1)[::3] | np.exp(<array> / 50)
    """,
    "grid": """
        <grid>.T | np.rot90(<grid>, <int>) | <grid>[::-1] | <grid>.copy() | np.copy(<grid>)
        <grid> + <array> | <grid>.astype(float) | np.stack([<array>, <array>, <array>]) | -<grid>
    """,
    "sized": "<list> | <dict> | <set> | <deque> | <array> | <point>",
    "any": "<int> | <list> | <pair> | <point> | <object> | <member> | <set> | <dict> | None",
}
STATEMENTS = """
    $list.append(<int>) | $list.extend(<iter>) | $list.insert(<int>, <int>) | $list[:1] = <iter>
    $list += <pair> | $list.sort(key=<function>) | $list and $list.pop() | del $list[1:2]
    $dict[<key>] = <int> | $dict.update(<dict>) | $set.add(<int>) | $set -= <set>
    $deque.append(<int>) | $deque.appendleft(<int>) | $deque.rotate(<int>) | $int += <int>
    $object.x = <int> | $object.extra = <int> | $object += <object> | $object.items.append(<int>)
    $array[<int> % 3] = <int> | $array += <int> | $array[1:] = <array>[:2] | $grid[<int> % 3] = <array>
    $grid.ravel()[<int> % 9] = 50 | $grid[:, 1] -= 1 | $int, $int = <pair> | $int, *$list = <point>
    note(<int>) | note(int(<bool>)) | note(next(iter($iterator), -9)) | note(sum($iterator))
"""
#: The variables that each program begins with.
FIRST = {
    "int": ["box.i", "2"],
    "float": ["box.i / 2"],
    "list": ["box.items", "[1, box.i]"],
    "pair": ["(box.i, 1)"],
    "point": ["Point(1, box.i)"],
    "object": ["box.thing", "Derived(box.i, [4])"],
    "objects": ["[box.thing, Derived(1, [])]"],
    "member": ["Kind.A"],
    "dict": ["{0: 1, 'a': box.i}"],
    "set": ["{1, box.i}"],
    "deque": ["collections.deque([box.i], 2)"],
    "array": ["box.grid[1]"],
    "grid": ["box.grid"],
    "function": ["note"],
    "iterator": ["iter([5, 6, box.i])"],
}
#: The methods that a class may get. One text of each list is taken, or none.
METHODS = [
    ["def __eq__(self, other): return self.x == other.x if isinstance(other, @) else NotImplemented",
     "def __eq__(self, other): return self.x == 1"],
    ["def __ne__(self, other): return self.x > 1"],
    ["def __gt__(self, other): return self.x % 2 == 0", "def __gt__(self, other): return NotImplemented"],
    ["def __bool__(self): return self.x > 0"],
]  # fmt: skip
OF_OBJECTS = [
    ["def __len__(self): return abs(self.x)"],
    ["def __radd__(self, other): return @(self.x + 10, [])"],
    ["def __iadd__(self, other):\n    self.x += 1\n    return self", "def __iadd__(self, other): return NotImplemented"],
    ["def __getattr__(self, name):\n    if name != 'extra': raise AttributeError(name)\n    return 8"],
    ["def __iter__(self): return iter(self.items)", "def __iter__(self): return (n + self.x for n in [1, 2])"],
]  # fmt: skip
OF_POINTS = [
    ["def __add__(self, other): return Point(self.x + other.x, self.y + other.y)"],
    ["def __lt__(self, other): return self.y < other.y"],
]
TEMPLATE = """
import functools, operator, typing

class Kind(enum.{enum}):
    A, B = 0, 1

@dataclasses.dataclass(frozen=True)
class Record:
    x: int

class Point(typing.NamedTuple):
    x: int
    y: int
{point}

class Root:
    def __init__(self, x, items): self.x, self.items = x, items
    @property
    def size(self): return len(self.items)
    def power(self): return self.x
    def shift(self, k): return k + self.x
    def __neg__(self): return type(self)(-self.x, self.items)
    def __add__(self, other): return Base(self.x + other.x, self.items) if isinstance(other, Root) else NotImplemented
    def __radd__(self, other): return self
    def __lt__(self, other): return self.x < other.x
    def __ge__(self, other): return self.x >= other.x
    def __iter__(self): yield self.x

class Base(Root):
    pass
{base}

class Derived(Base):
    def power(self): return super().power() * 2 + 1
{derived}

def scaled(factor): return lambda k: k * factor

def run(box):
    log, rng = [], box.rng
    def note(k):
        log.append(k)
        return k
    def count(n):
        for k in range(n): yield note(k)
        note(-1)
{body}
"""


def _choices(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(" | ")]


class Writer(random.Random):
    """Its seed decides the program."""

    def expression(self, kind, depth):
        variables = self.variables.get("iterator" if kind == "iter" else kind)
        if kind == "int" and self.random() < 0.2:
            return str(self.randrange(4))
        if variables and (self.random() < 0.15 or (depth <= 0 and kind != "iter")):
            return self.choice(variables)
        choices = _choices(EXPRESSIONS[kind])
        if depth <= 0:  # so that it ends
            choices = [x for x in choices if not re.search("<(fresh|iter|bool|any|key)>", x)]
        return f"({self.fill(self.choice(choices), depth - 1)})"

    def fill(self, text, depth):
        def replace(match):
            return (
                self.choice(self.variables[match[2]])
                if match[2]
                else self.expression(match[1], depth)
            )

        return re.sub(r"<([a-z]+)>|\$([a-z]+)", replace, text)

    def block(self, count, depth, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(count))

    def statement(self, depth, in_loop):
        def nested(header, is_loop=False):
            body = self.block(self.randint(1, 2), depth - 1, in_loop or is_loop)
            return f"{self.fill(header, 1)}\n{textwrap.indent(body, '    ')}"

        chance = self.random()
        if depth and chance < 0.12:  # its length is bounded, whatever the body appends
            return nested("for $int, _ in zip(<iter>, range(4)):", True)
        if depth and chance < 0.2:
            return nested("if <bool>:")
        if depth == 2 and chance < 0.24:
            function, number = (self.choice(self.variables[x]) for x in ("function", "int"))
            change = self.fill(f"{number} += k + <int>", 0)
            return f"def inner(k):\n    nonlocal {number}\n    {change}\n    return {number}\n{function} = inner".replace(
                "inner", f"inner{self.randrange(10**6)}"
            )
        if in_loop and chance < 0.3:
            return self.fill(f"if <bool>: {self.choice(['break', 'continue'])}", 1)
        if chance < 0.6:
            kind = self.choice(list(FIRST))
            return self.fill(f"${kind} = ", 0) + self.expression(kind, self.randint(1, 3))
        return self.fill(self.choice(_choices(STATEMENTS)), self.randint(0, 2))

    def methods(self, cls, *groups):
        chosen = (self.choice(x) for group in groups for x in group if self.random() < 0.3)
        return textwrap.indent("\n".join(chosen).replace("@", cls), "    ")

    def program(self, statements=6):
        """Return the source of a module with a function `run(box)`."""
        self.variables = {k: [f"{k}_{n}" for n in range(len(x))] for k, x in FIRST.items()}
        body = self.block(statements, 2)
        used = {
            name: first
            for kind, names in self.variables.items()
            for name, first in zip(names, FIRST[kind], strict=True)
            if name in body
        }
        ends = {"iterator": "list(zip(range(9), {}))", "function": "{}(1)"}
        results = [ends.get(name.rpartition("_")[0], "{}").format(name) for name in used]
        lines = [*(f"{name} = {first}" for name, first in used.items()), body]
        lines.append(f"box.result = {', '.join([*results, 'log'])}")
        return TEMPLATE.format(
            enum=self.choice(["Enum", "IntEnum"]),
            point=self.methods("Point", METHODS, OF_POINTS),
            base=self.methods("Base", METHODS, OF_OBJECTS),
            derived=self.methods("Derived", METHODS, OF_OBJECTS),
            body=textwrap.indent("\n".join(lines), "    "),
        )
