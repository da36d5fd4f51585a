"""Facts about constants that may change, or that the author's code computes."""

import gc
import sys
import types

import pytest

import gymcore as gym
from gymcore.error import CompileError
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import spec_of

PREAMBLE = """
import enum, functools
TABLE, SCALE = [1.0], 1.0

class Coded(spaces.Discrete):
    def decode(self): return 1.0
    def __getattr__(self, name):
        if name == "scaled":
            return SCALE * 2
        raise AttributeError(name)

class Helper:
    size = 1.0
    def run(self): return 8.0

class Alike(enum.Enum):
    A, B = 1, 2
    def __eq__(self, other): return True
    def __hash__(self): return 0

def first(table, key): return table[0]
held = functools.partial(first, TABLE)

@functools.cache
def by_default(key, table=TABLE): return table[0]

@functools.cache
def by_partial(key): return held(key)

@functools.cache
def by_argument(cls): return cls.size

def double(key): return 2.0 * key
def triple(key): return 3.0 * key

@functools.cache
def by_helper(key): return double(key)
"""


def test_methods_of_spaces_and_questions_about_classes_follow_patches(tmp_path, monkeypatch):
    for name in ("settings_in_use", "other_settings"):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        sys.modules[name].size = len(name)
    terms = "self.space.decode(), hasattr(Helper, 'run'), 2 * callable(self.helper), found.size"
    step = f"import settings_in_use as found; reward = sum(({terms}, Alike(2).value))"
    module = define(
        tmp_path, "self.space, self.helper = Coded(1), Helper()", step, preamble=PREAMBLE
    )
    batches = both(module)
    rewards = [step_alike(batches)[1][0]]
    for patch in (
        "Coded.decode = Helper.run",
        "Helper.__call__ = Helper.run",
        "del Helper.run",
        "import sys; sys.modules['settings_in_use'] = sys.modules['other_settings']",
    ):
        exec(patch, vars(module))
        rewards.append(step_alike(batches)[1][0])
    assert rewards == [19, 26, 28, 27, 26]


def test_a_cache_keeps_what_it_read_through_a_default_a_partial_or_an_argument(tmp_path):
    step = "reward = by_default(1) + by_partial(1) + by_argument(Helper)"
    module = define(tmp_path, "pass", step, preamble=PREAMBLE)
    batches = both(module)
    step_alike(batches)
    module.TABLE[0] = module.Helper.size = 5.0
    assert step_alike(batches)[1][0] == 3


def test_a_cache_keeps_what_a_helper_gave_before_it_was_replaced(tmp_path):
    module = define(tmp_path, "pass", "reward = by_helper(3)", preamble=PREAMBLE)
    batches = both(module)
    step_alike(batches)
    module.double = module.triple
    assert step_alike(batches)[1][0] == 6


@pytest.mark.filterwarnings("ignore:The batch goes on in Python")
@pytest.mark.parametrize("name", ["contains", "decode"])
@pytest.mark.parametrize("owner", ["self", "Env"])
def test_a_method_that_is_set_on_one_space_counts(tmp_path, name, owner):
    step = "reward = self.space.contains(0) + self.space.decode()"
    init = f"{owner}.space = getattr({owner}, 'space', None) or Coded(1)"
    module = define(tmp_path, init, step, preamble=PREAMBLE + "def zero(*_): return 0")
    batches = both(module, mode=None)
    step_alike(batches)
    for envs in batches:
        setattr(envs.get_attr("space")[0], name, module.zero)
    assert step_alike(batches, 300)[1][0] == 1


def test_an_attribute_that_a_space_computes_is_not_frozen(tmp_path):
    module = define(
        tmp_path, "self.space = Coded(1)", "reward = self.space.scaled", preamble=PREAMBLE
    )
    with pytest.raises(CompileError, match=r"Coded\.__getattr__"):
        both(module)


def test_a_batch_of_one_is_not_taken_for_a_holder_of_its_own_env(tmp_path):
    def make_dicts(phase, info):  # which CPython also does, once a class has had many attributes
        for each in gc.get_objects() if (phase, info["generation"]) == ("start", 2) else ():
            if str(type(each).__module__).startswith("gymcore_compiler.batch"):
                getattr(each, "__dict__", None)

    module = define(tmp_path, "self.total = 0", "self.total += 1; reward = self.total")
    gc.callbacks.append(make_dicts)
    try:
        envs = gym.make_vec(spec_of(module.Env), 1, "compiled")
    finally:
        gc.callbacks.remove(make_dicts)
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample())[1].tolist() == [1]


DIAMOND = """
class Root:
    def plain(self): return 1.0
    @classmethod
    def made(cls): return 10.0
class Left(Root): pass
class Right(Root): pass
class Both(Left, Right):
    def plain(self): return super().plain()
def other(*_): return 4.0
"""


@pytest.mark.parametrize(
    ("patch", "reward"),
    [
        ("Right.plain = other", 24),
        ("Both.made = classmethod(other)", 9),
        ("Left.made = staticmethod(other)", 9),
    ],
)
def test_a_method_that_comes_to_hide_an_inherited_one_counts(tmp_path, patch, reward):
    step = "reward = self.part.plain() + self.part.made() + Both.made()"
    module = define(tmp_path, "self.part = Both()", step, preamble=DIAMOND)
    batches = both(module)
    assert step_alike(batches)[1][0] == 21
    exec(patch, vars(module))
    assert step_alike(batches)[1][0] == reward


def test_a_built_in_function_that_is_replaced_counts(tmp_path, monkeypatch, capsys):
    preamble = "plain = print\ndef marked(*values): plain('>', *values)"
    module = define(tmp_path, step="print(self.t)", preamble=preamble)
    batches = both(module, 1)
    step_alike(batches)
    with monkeypatch.context() as patch:
        patch.setattr("builtins.print", module.marked)
        step_alike(batches)
    step_alike(batches)
    assert capsys.readouterr().out.splitlines() == ["1", "1", "> 2", "> 2", "3", "3"]


@pytest.mark.parametrize(
    "read", ["Env.G", "type(self).G", "getattr(Env, 'G', 0)", "getattr(self, 'G', 0)"]
)
def test_a_number_of_a_class_is_translated_again_only_at_its_first_change(
    tmp_path, monkeypatch, read
):
    module = define(tmp_path, step=f"reward = {read}", more="G = 1.0")
    batches = both(module)
    module.Env.G = 2.0
    step_alike(batches)
    monkeypatch.delattr("gymcore_compiler.compilation.Job.compile")
    module.Env.G = 3.0
    assert step_alike(batches)[1][0] == 3


def test_a_change_of_the_recursion_limit_counts(tmp_path):
    preamble = "def deep(n): return n and 1 + deep(n - 1)"
    module = define(tmp_path, "self.n = 5", "reward = deep(self.n)", preamble=preamble)
    limit = sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(1000)
        batches = both(module)
        step_alike(batches)
        sys.setrecursionlimit(3000)
        for envs in batches:
            envs.set_attr("n", 1500)
        assert step_alike(batches)[1][0] == 1500
    finally:
        sys.setrecursionlimit(limit)


def test_hashes_that_python_has_kept_equal_those_of_compiled_code(tmp_path):
    preamble = """
    class Place:
        def __init__(self, x): self.x, self.code = x, hash((x, "place"))
        def __hash__(self): return self.code
        def __eq__(self, other): return self.x == other.x
    """
    step = "reward = float(Place(self.t) in self.goals); self.goals.add(Place(self.t + 5))"
    module = define(tmp_path, "self.goals = {Place(2)}", step, preamble=preamble)
    for _ in range(2):  # the second time from the cache
        batches = both(module)
        assert step_alike(batches, 2)[1][0] == 1
        assert module.Place(6) in batches[0].get_attr("goals")[0]
