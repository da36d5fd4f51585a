"""What a step hands to Python sees the envs as they are, and seems to come from the author."""

import copy
import logging
import math
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import CompileError, InvalidValue
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import require_same, spec_of, with_methods, write
from tests.support.compare import assert_same
from tests.support.site import ROOT

HELPERS = """
import dataclasses, functools, logging, warnings
LOG, TABLE = logging.getLogger("calls"), np.array([1.0, np.nan])
class Quiet(Exception):
    def __bool__(self): return False
FIELD, SIZE = dataclasses.field(default=0), np.float64(0.5)
@dataclasses.dataclass
class First:
    x: int = FIELD
@dataclasses.dataclass(frozen=True)
class Second:
    y: int = FIELD
@dataclasses.dataclass(eq=False)
class Unit:
    hp: int = 9
class Agent:
    is_alive = True
    def __bool__(self): return self.is_alive
"""
REFUSED = {
    "vectorize": ("self.f = np.vectorize(lambda x: x + self.t)", "reward = self.f(np.ones(1))[0]"),
    "frompyfunc": ("self.f = np.frompyfunc(lambda x: x + self.t, 1, 1)", "reward = self.f(1.0)"),
    "an array of objects": (
        "self.one = Agent(); self.all = np.array([self.one], object)",
        "self.one.is_alive = False; reward = np.count_nonzero(self.all)",
    ),
    "a wrapper around a list": (
        "self.items = [1.0]; self.wrapper = collections.UserList(); self.wrapper.data = self.items",
        "self.items[0] += 1; reward = np.sum(self.wrapper)",
    ),
    "a class in the place of a function": ("pass", "np.apply_along_axis(Agent, 0, np.ones(2))"),
    "a key that shows its fields": ("self.d = {Unit(): 1}", "info['x'] = f'{self.d}'"),
    "an exception that waits": ("self.items = [1]", "error = ValueError(self.items)"),
    "an exception with a truth": ("pass", "reward = 1 if Quiet() else 2"),
    "a field that two classes have": ("pass", "reward = First(self.t).x"),
    "super in a comprehension": ("pass", "reward = sum(super().spec is None for _ in range(2))"),
    "a docstring": ("pass", "info['x'] = self.__doc__"),
    "an annotation that raises": ("pass", "def f(x: np.missing): pass"),
    "an attribute of a closure": ("self.f = lambda: self.t; self.f.k = 1", "hasattr(self.f, 'k')"),
    "a call in an annotation": ("pass", "def f(x: self.show()): pass"),
}


@pytest.mark.parametrize(("init", "step"), REFUSED.values(), ids=REFUSED)
def test_what_could_see_a_stale_env_is_refused(init, step, tmp_path):
    module = define(tmp_path, init, step, preamble=HELPERS)
    with pytest.raises(CompileError, match="line"):
        both(module)


def test_a_function_may_read_a_global_table_and_not_write_into_it(tmp_path):
    step = "np.put(ind=0, v=TABLE, a=self.out); reward = self.out[0]\n"
    step += "if self.t > 9999: np.nan_to_num(TABLE, False)"
    batches = both(define(tmp_path, "self.out = np.zeros(1)", step, preamble=HELPERS))
    assert step_alike(batches)[1].tolist() == [1, 1]
    batches[0].set_attr("t", 9999)
    with pytest.raises(CompileError, match="envs share"):
        step_alike(batches)


@pytest.mark.parametrize(
    "step",
    [
        "info[f'at {SIZE}'] = info['at {}!'.format(SIZE)] = 1",
        "info['x'] = f'{ {Second(self.t): 1} }'",
        "from typing import List\nT = float\ndef f(x: List[T]): return 1\nreward = f([1.0])",
    ],
)
def test_what_only_resembles_those_compiles(step, tmp_path):
    step_alike(both(define(tmp_path, "self.f = lambda: self.t", step, preamble=HELPERS)), 2)


@pytest.mark.parametrize(("owner", "name"), [(np, "mean"), (math, "cos")])
def test_a_patch_of_a_library_counts_though_the_cache_has_the_class(owner, name, tmp_path):
    module = define(tmp_path, step="reward = np.mean(np.array([0, 1, self.t * 8])) + math.cos(1)")
    before = step_alike(both(module))[1]
    with mock.patch.object(owner, name, np.median if owner is np else math.sin):
        with pytest.warns(UserWarning, match=f"{name} has been replaced"):
            batches = both(module, mode=None)
        assert (step_alike(batches)[1] != before).all()


def test_a_patch_of_what_the_compiler_does_not_use_is_no_obstacle(tmp_path, monkeypatch):
    monkeypatch.setattr(np, "load", lambda file: None)
    monkeypatch.setattr(math, "sign", lambda x: x, raising=False)
    assert step_alike(both(define(tmp_path, step="reward = 4242")))[1][0] == 4242


def test_a_patch_counts_that_comes_between_two_steps(tmp_path):
    step_alike(batches := both(define(tmp_path, step="reward = math.cos(self.t)"), mode=None))
    with mock.patch.object(math, "cos", math.sin), pytest.warns(UserWarning, match="in Python"):
        assert step_alike(batches)[1][0] == math.sin(2)


def test_a_cache_that_cannot_tell_the_two_zeros_apart_is_refused(tmp_path):
    preamble = "import functools\n@functools.cache\ndef f(x): return None if x > 9 else 1 / (x + 1)"
    batches = both(define(tmp_path, "self.x = 0.0", "reward = f(self.x) or 0", preamble=preamble))
    step_alike(batches)
    batches[0].set_attr("x", -0.0)
    with pytest.raises(CompileError, match=r"-0\.0"):
        step_alike(batches)


def test_a_wrapper_with_the_name_of_numpys_function_is_the_authors(tmp_path):
    preamble = """
    import functools
    CALLS = []
    @functools.wraps(np.clip)
    def clip(x, k=1): return x + k
    @functools.wraps(gym.Env.close)
    def add(x, k=1): return x + k
    """
    module = define(tmp_path, step="reward = clip(self.t) + add(self.t)", preamble=preamble)
    step_alike(batches := both(module))
    module.clip.__defaults__ = module.add.__defaults__ = (10,)
    with pytest.warns(UserWarning, match="compiled again"):
        assert step_alike(batches)[1].tolist() == [24, 24]


WARNS = [
    "warnings.warn('late')",
    "gym.logger.warn('late')",
    "reward = np.float64(1) / (action * 0)",
    "reward = np.log(np.zeros(3))[0]",
    "reward = np.nanmean(np.full(2, np.nan))",
]


@pytest.mark.parametrize("code", WARNS)
def test_a_warning_has_the_authors_module_and_line(code, tmp_path):
    module = define(tmp_path, "self.go = 0", f"if self.go: {code}", preamble=HELPERS)
    places = []
    for envs in both(module):
        envs.set_attr("go", 1)
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.filterwarnings("always", module=module.__name__)
            envs.step(np.ones(2, int))
        places.append({(each.filename, each.lineno, str(each.message)) for each in caught})
    assert places[0] == places[1] != set()


def test_a_log_record_has_the_authors_line_and_a_replaced_method_counts(tmp_path, caplog):
    module = define(tmp_path, step="LOG.warning('at %s', self.t)", preamble=HELPERS)
    batches = both(module, 1, None)
    caplog.clear()
    step_alike(batches)
    first, second = ((x.pathname, x.lineno, x.funcName, x.message) for x in caplog.records)
    assert first == second
    with (
        mock.patch.object(logging.getLogger("calls"), "warning") as patched,
        pytest.warns(UserWarning, match="goes on in Python"),
    ):
        step_alike(batches)
    assert patched.call_count == 2


def test_rare_corners_of_the_language(tmp_path):
    preamble = """
    import dataclasses
    class Doubling:
        def __setattr__(self, name, value): object.__setattr__(self, name, value * 2)
    @dataclasses.dataclass(frozen=True)
    class Frozen(Doubling):
        x: int
    class Open(Frozen): pass
    """
    bodies = [
        "made = Open(1); made.y = 5\nmade.y",
        "def f(n):\n    if n > 5: f = 3\n    return f\nf(self.chosen) == 3",
        "hasattr(collections.Counter(), 'shape'), hasattr(lambda: 1, 'shape')",
        "def f(x: list[int] | None, y: np.ndarray) -> range(3): return x\nf(1, 2)",
        "(self.chosen * 0 - 2) ** 63",
        "items = [1]\ndef f(x: items[4]): pass\n1",
        "least = -9223372036854775807 - 1\nleast.bit_length(), least.bit_count()",
    ]
    require_same(with_methods(tmp_path, bodies, preamble=preamble), bodies)


def test_three_dtypes_under_one_key_of_the_info_are_promoted_in_the_order_of_the_envs(tmp_path):
    step = "info['x'] = np.float32(1) if action == 2 else np.int16(1) if action else np.uint16(1)"
    module = define(tmp_path, "self.action_space = spaces.Discrete(3)", step)
    for actions in ([0, 1, 2], [2, 1, 0]):
        assert_same(*(envs.step(np.array(actions)) for envs in both(module, 3)))


OBSERVING = """
class Env(gym.Env):
    action_space, observation_space, go = spaces.Discrete(2), {space}, 0
    def __init__(self): self.go = 0
    def reset(self, *, seed=None, options=None): return {usual}, {{}}
    def step(self, action): return {odd} if self.go else {usual}, 0.0, self.go > 1, False, {{}}
"""


@pytest.mark.parametrize(
    ("space", "usual", "odd"),
    [
        ("spaces.Dict(x=spaces.Discrete(3))", "{'x': 0}", "collections.Counter()"),
        ("spaces.Tuple([spaces.Discrete(3)] * 2)", "(0, 0)", "{1: 2, 0: 2}"),
    ],
)
def test_an_observation_in_the_wrong_container_raises(space, usual, odd, tmp_path):
    for envs in both(write(tmp_path, OBSERVING.format(space=space, usual=usual, odd=odd))):
        envs.set_attr("go", 1)
        with pytest.raises(InvalidValue, match="observation"):
            envs.step(np.ones(2, int))


@pytest.mark.parametrize("mode", ["compiled", "sync"])
def test_a_final_observation_keeps_its_order_in_memory(mode, tmp_path):
    parts = {"space": "spaces.Box(0, 9, (2, 2), float)", "usual": "np.zeros((2, 2))"}
    module = write(tmp_path, OBSERVING.format(**parts, odd="np.arange(4.0).reshape(2, 2).T"))
    envs = gym.make_vec(spec_of(module.Env), 2, mode, {"autoreset_mode": "SameStep"})
    envs.reset(seed=0)
    envs.set_attr("go", 2)
    final = envs.step(np.ones(2, int))[4]["final_obs"][1]
    assert (final.tolist(), final.strides) == ([[0, 2], [1, 3]], (8, 16))


def test_a_copy_whose_closure_has_the_original_env_sees_that_move(tmp_path):
    batches = both(define(tmp_path, "self.f = lambda: self.t", "reward = self.f()"))
    copies = copy.deepcopy(batches)
    for count in (3, 6):
        step_alike(batches, 3)
        assert step_alike(copies)[1].tolist() == [count, count]


def test_an_attribute_that_steps_create_is_set_on_the_envs_that_have_it(tmp_path):
    step = "if action: self.bonus = getattr(self, 'bonus', 5.0)\nreward = getattr(self, 'bonus', 0)"
    results = []
    for envs in both(define(tmp_path, step=step), 3, None):
        envs.step(np.array([0, 1, 1]))
        envs.set_attr("bonus", -1.0)
        results.append([envs.step(np.ones(3, int))[1].tolist() for _ in range(9)][-1])
    assert results == [[5, -1, -1]] * 2


def test_a_typed_cache_takes_equal_tuples_for_one_key(tmp_path):
    preamble = "import functools\n@functools.lru_cache(typed=True)\ndef f(x): return x[0] * 2"
    step = "info['x'] = f((self.t, 2)), f((self.t / 1, 2.0))"
    with pytest.raises(CompileError, match="returned"):
        both(define(tmp_path, step=step, preamble=preamble))


def test_a_patch_from_before_the_compiler_was_imported_counts(tmp_path):
    patches = (
        "import bisect\nbisect.bisect_left = lambda x, y: 99\nspaces.Box.contains = lambda *_: 7"
    )
    step = "reward = bisect.bisect_left([1], action) + self.box.contains(np.ones(1))"
    module = define(tmp_path, "self.box = spaces.Box(0, 1)", step, preamble="")
    source = Path(module.__file__).read_text("utf-8") + patches
    source += "\nenvs = gym.make_vec(gym.EnvSpec('Patched-v0', Env), 1)\nenvs.reset()\n"
    (script := tmp_path / "script.py").write_text(source + "print(envs.step([1])[1])", "utf-8")
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert run.stdout == "[106.]\n"


UNDER_NUMBA = """
TABLE = np.ones(2)
import numba
@numba.njit
def draw(): return np.random.random()
@numba.njit
def outer(): return draw()
@numba.njit
def fill(table, out): out[0] = table[0]
@numba.njit
def through_a_variable():
    source = np.random
    return source.ranf()
@numba.njit
def chatty(x): print(x)
@numba.vectorize
def noisy(x): return x + np.random.random()
@numba.njit
def draw_from(rng): return np.sqrt(rng.random())
"""


@pytest.mark.heavy
def test_a_function_under_numba_compiles_unless_it_has_effects(overlay, tmp_path):
    steps = {
        "reward = draw_from(self.np_random)": "compiled",
        "fill(TABLE, self.out); reward = self.out[0]": "compiled",
        "reward = outer()": "refused",
        "reward = noisy(np.ones(1))[0]": "refused",
        "reward = through_a_variable()": "refused",
        "chatty(1)": "refused",
    }
    overlay(ROOT / "tests/requirements/numba.txt").run(f"""
        import pathlib, sys
        sys.path.insert(0, {str(ROOT)!r})
        from gymcore.error import CompileError
        from tests.classes.test_state import both, define, step_alike

        for step, expected in {steps!r}.items():
            folder = pathlib.Path({str(tmp_path)!r})
            module = define(folder, "self.out = np.zeros(1)", step, preamble={UNDER_NUMBA!r})
            try:
                step_alike(both(module), 3)
                assert expected == "compiled", step
            except CompileError as error:
                assert expected == "refused" and "Numba" in str(error), error
    """)
