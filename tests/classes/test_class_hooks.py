"""The hooks by which a class changes how it is looked up, copied or built, also if added later."""

import copyreg
import warnings

import pytest

import gymcore as gym
from gymcore.error import CompileError
from gymcore_compiler.compilation import Job
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import require_same, spec_of, with_methods

ENUMS = """
class Shifted(enum.Enum):
    A, B = 1, 2
    @property
    def value(self): return self._value_ + 1
class Several(enum.Enum):
    def __new__(cls, first, second):
        member = object.__new__(cls)
        member._value_, cls._value2member_map_[second] = first, member
        return member
    A = 1, 2
class Labelled(enum.Enum):
    A = 1, "x"
    B = 2, "y"
    def __init__(self, number, label): self._value_ = number
class Listed(enum.Enum):
    A, B = [1], [2]
"""


def test_an_enum_finds_a_member_as_python_does(tmp_path):
    bodies = [f"{name}(self.two) is {name}.A" for name in ("Shifted", "Several", "Labelled")]
    bodies.append("Listed([self.two]) is Listed.B")
    require_same(with_methods(tmp_path, bodies, "self.two = 2", preamble=ENUMS), bodies)


def test_an_enum_does_not_compare_a_hashable_value_with_its_unhashable_ones(tmp_path):
    preamble = "class Group(enum.Enum):\n    A = {1}"
    step = "if self.t > 500: reward = Group(frozenset({1})) is Group.A"
    for envs in both(define(tmp_path, step=step, preamble=preamble)):
        envs.set_attr("t", 500)
        with pytest.raises(ValueError, match="Group"):
            envs.step([0, 0])


HOOKS = {
    "a tuple's reduction": (
        "class Pair(collections.namedtuple('Pair', 'hp')):\n"
        "    def __reduce_ex__(self, protocol): return Pair, (7,)",
        "copy.copy(Pair(self.t)).hp",
    ),
    "a registered reduction": (
        "import copyreg\ncopyreg.pickle(Node, lambda node: (Node, ()))",
        "copy.copy(Node(hp=self.t)).hp",
    ),
    "a copy by something other than a function": (
        "import functools\nclass Cached(Node):\n"
        "    __copy__ = functools.cache(lambda self: Node(hp=7))",
        "copy.copy(Cached()).hp",
    ),
    "a tuple's constructor": (
        "class Pair(collections.namedtuple('Pair', 'hp')):\n"
        "    def __new__(cls, hp): return super().__new__(cls, 2 * hp)\nPAIR = Pair(1)",
        "copy.copy(PAIR).hp",
    ),
    "one object's way to copy": (
        "NODE = Node()\nNODE.__deepcopy__ = lambda memo: Node(hp=7)",
        "copy.deepcopy(NODE).hp",
    ),
    "a list with a hash": (
        "class Path(list):\n    __hash__ = lambda self: 1\nPATHS = {'a': Path()}",
        "len(copy.deepcopy(PATHS))",
    ),
    "a tuple's maker": (
        "class Pair(collections.namedtuple('Pair', 'hp')):\n"
        "    _make = classmethod(lambda cls, items: cls(7))",
        "Pair(1)._replace(hp=2).hp",
    ),
    "a metaclass's operator": (
        "class Equal(type):\n    __eq__ = lambda cls, other: EQUAL\n    __hash__ = type.__hash__\n"
        "class Kind(metaclass=Equal): pass\nEQUAL = True",
        "Kind == int",
    ),
    "a metaclass's loop": (
        "class Few(enum.EnumType):\n    __iter__ = lambda cls: iter(FEW)\nFEW = [1]\n"
        "class Kind(enum.Enum, metaclass=Few):\n    A = 1",
        "len([each for each in Kind])",
    ),
    "a space's operator": (
        "class Moves(spaces.Discrete):\n    __getitem__ = lambda self, key: FIRST\n"
        "MOVES, FIRST = Moves(2), 1",
        "MOVES[0]",
    ),
    "a string's own items": (
        "class Code(str):\n    __getitem__ = lambda self, key: 'x'\nCODE = Code('ab')",
        "CODE[self.t % 2] == 'x'",
    ),
    "a format that reads a class": ("", "'{0.__name__}'.format(Node) == 'Node'"),
    "a value that has no copy": ("VIEW = memoryview(b'')", "copy.copy(VIEW) is None"),
    "a class in disguise": (
        "class Proxy:\n    __class__ = property(lambda self: Node)",
        "isinstance(Proxy(), Node)",
    ),
}


@pytest.mark.parametrize(("preamble", "reward"), HOOKS.values(), ids=HOOKS)
def test_a_hook_that_compiled_code_would_skip_is_refused(tmp_path, preamble, reward):
    module = define(tmp_path, step=f"if self.t > 10**6: reward = {reward}", preamble=preamble)
    with pytest.raises(
        CompileError, match=r"cannot (copy|use|loop|index)|(of )?its own|own ways|too early"
    ):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


@pytest.mark.parametrize("name", ["__copy__", "__getattribute__", "__del__", "__new__"])
def test_such_a_hook_is_noticed_if_it_is_added_later(tmp_path, name):
    envs = both(module := define(tmp_path, step="reward = copy.copy(Node()).hp"))[0]
    hooks = {"__new__": object.__new__, "__getattribute__": object.__getattribute__}
    setattr(module.Node, name, lambda *given: hooks.get(name, id)(*given))
    with pytest.raises(CompileError, match="Node"):
        step_alike([envs, envs])


def test_a_keyword_that_is_added_to_a_partial_counts(tmp_path):
    preamble = (
        "import functools\ndef add(a=0, b=0): return a + b\nADD = functools.partial(add, a=1)"
    )
    batches = both(module := define(tmp_path, step="reward = ADD()", preamble=preamble))
    module.ADD.keywords["b"] = 4
    assert step_alike(batches)[1][0] == 5


def test_a_global_array_that_gets_other_memory_is_followed(tmp_path):
    module = define(tmp_path, step="reward = CELLS.sum()", preamble="CELLS = np.zeros(3000)")
    batches = both(module)
    module.CELLS.__setstate__((module.CELLS + 1).__reduce__()[2])
    assert step_alike(batches)[1][0] == 3000


def test_a_reduction_that_is_registered_later_is_noticed(tmp_path, monkeypatch):
    envs = both(module := define(tmp_path, step="reward = copy.copy(Node()).hp"))[0]
    monkeypatch.setitem(copyreg.dispatch_table, module.Node, lambda _: (module.Node, (None, 9)))
    with pytest.raises(CompileError, match="cannot copy Node"):
        step_alike([envs, envs])


PAIR = """
class Mixin: pass
class Other:
    def bonus(self): return 20
class Usual:
    def bonus(self): return 10
class Unit(Mixin, Usual): pass
Pair = collections.namedtuple("Pair", "a b")
class Weighted(Pair):
    weight = 1
FIRST = Weighted(1, 2)
import abc, functools
class Shape(abc.ABC): pass
class Kind(enum.Enum):
    A = 1
    def bonus(self): return BONUS
BONUS = 1
def seven(): return 7
"""
LATE = {
    "a named tuple's field": ("Pair(self.t, 5).b", lambda m: setattr(m.Pair, "b", property(len))),
    "a named tuple's length": (
        "len(Pair(self.t, 2))",
        lambda m: setattr(m.Pair, "__len__", lambda _: 7),
    ),
    "a method of a base in between": (
        "Unit().bonus()",
        lambda m: setattr(m.Mixin, "bonus", m.Other.bonus),
    ),
    "a field that a number hides": ("Pair(self.t, 5).b", lambda m: setattr(m.Pair, "b", 9)),
    "a member's own attribute": ("Kind.A.bonus()", lambda m: setattr(m.Kind.A, "bonus", m.seven)),
    "a registered subclass": ("issubclass(Unit, Shape)", lambda m: m.Shape.register(m.Unit)),
    "the bases": ("Unit().bonus()", lambda m: setattr(m.Unit, "__bases__", (m.Mixin, m.Other))),
}


@pytest.mark.filterwarnings("ignore:.*compiled again")
@pytest.mark.parametrize(("reward", "patch"), LATE.values(), ids=LATE)
@pytest.mark.parametrize("earlier_changes", [0, 1500])
def test_a_change_to_a_class_counts_from_the_next_step(tmp_path, reward, patch, earlier_changes):
    batches = both(module := define(tmp_path, step=f"reward = {reward}", preamble=PAIR))
    before = step_alike(batches, 3)[1]
    for count in range(earlier_changes):  # after which newer Pythons give a class no version
        for cls in (module.Pair, module.Unit):
            cls.unrelated = count
            assert cls.unrelated == count
    step_alike(batches)
    patch(module)
    assert step_alike(batches)[1][0] != before[0]


def test_a_change_that_no_step_depends_on_compiles_nothing(tmp_path, monkeypatch):
    batches = both(module := define(tmp_path, step="reward = Node().hp"))
    monkeypatch.setattr(Job, "cached", None)
    for count in range(3):
        module.Node.note, module.Env.show = count, lambda self: None
        step_alike(batches)


def test_a_cache_keeps_what_an_enums_method_gave(tmp_path):
    preamble = PAIR + "@functools.cache\ndef bonus_of(kind): return kind.bonus()"
    batches = both(module := define(tmp_path, step="reward = bonus_of(Kind.A)", preamble=preamble))
    step_alike(batches)
    module.BONUS = 5
    with warnings.catch_warnings(action="ignore"):
        assert step_alike(batches)[1][0] == 1


def test_an_attribute_that_a_named_tuple_gains_is_noticed(tmp_path):
    envs = both(module := define(tmp_path, step="reward = FIRST.weight", preamble=PAIR))[0]
    module.FIRST.weight = 4
    with pytest.raises(CompileError, match="Weighted"):
        step_alike([envs, envs])


STATEMENTS = {
    "nested settings": (
        "with np.errstate(divide='raise'), np.errstate(all=None): np.float64(self.t) / 0",
        FloatingPointError,
    ),
    "a cached function that always raises": ("cost('b')", ValueError),
    "an annotation alone": ("self.absent.hp: int", AttributeError),
}


@pytest.mark.parametrize(("line", "error"), STATEMENTS.values(), ids=STATEMENTS)
def test_a_statement_raises_as_in_python(tmp_path, line, error):
    preamble = "import functools\n@functools.cache\ndef cost(name): raise ValueError(name)"
    for envs in both(define(tmp_path, step=f"if self.t > 500:\n    {line}", preamble=preamble)):
        envs.set_attr("t", 500)
        with pytest.raises(error):
            envs.step([0, 0])
