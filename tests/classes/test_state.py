"""What crosses between a compiled class and Python, and what the batch does when that changes."""

import textwrap
import warnings
import weakref

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import CompileError
from gymcore_compiler.errors import InternalError
from tests.support.classes import indent, spec_of, write
from tests.support.compare import assert_same, assert_same_run

PREAMBLE = """
import pathlib, threading
class Node:
    def __init__(self, next=None, hp=3): self.next, self.hp = next, hp
"""


def define(folder, init="pass", step="pass", show="None", reset="pass", more="", preamble=""):
    """Return a module whose `Env.show` gives what only Python looks at."""
    source = PREAMBLE + textwrap.dedent(preamble) + "\n@gym.compilable\nclass Env(gym.Env):\n"
    source += "    action_space = observation_space = spaces.Discrete(2)\n"
    source += "    def __init__(self):\n        self.t = 0\n" + indent(init, 2)
    source += "    def reset(self, *, seed=None, options=None):\n        super().reset(seed=seed)\n"
    source += "        info = {}\n" + indent(reset, 2) + "        return 0, info\n"
    source += "    def step(self, action):\n        self.t += 1\n        reward, info = 0.0, {}\n"
    source += indent(step, 2) + "        return 0, reward, False, False, info\n"
    source += f"    def show(self):\n        return repr({show})\n"
    return write(folder, source + indent(more or "pass", 1))


def both(module, count=2, mode="compiled", limit=None):
    batches = [gym.make_vec(spec_of(module.Env, limit), count, each) for each in (mode, "sync")]
    for envs in batches:
        envs.reset(seed=0)
    return batches


def step_alike(batches, steps=1):
    for _ in range(steps):
        ours, theirs = (envs.step(np.ones(envs.num_envs, int)) for envs in batches)
        assert_same(ours, theirs)
    return ours


KEPT = {
    "an object that the env lets go of": (
        "self.roster = [Node(), Node()]; self.alive = list(self.roster)",
        """
        if self.alive:
            unit = self.alive.pop()
            unit.hp, unit.next = 0, [self.t] * 50
        self.litter = [self.t] * 100
        """,
        "[(each.hp, each.next) for each in self.roster]",
    ),
    "views of a new array": (
        "pass",
        "whole = np.arange(4, dtype=np.float32); self.part, self.whole = whole[:3], whole",
        "(self.part, self.whole, np.shares_memory(self.part, self.whole))",
    ),
    "views from the constructor": (
        "self.whole = np.zeros((2, 3), order='F'); self.row = self.whole[0]; self.same = self.row",
        "self.row += 1; reward = self.whole[0, 1]; self.last = self.whole[:, ::-1]",
        "(self.last, self.same is self.row, np.shares_memory(self.last, self.row))",
    ),
    "views of another dtype, class or buffer": (
        """
        self.bits = np.zeros(2).view(np.int32)
        self.plain = np.asarray(np.ma.zeros(4))
        self.foreign = np.frombuffer(bytearray(24), np.int16)
        """,
        """
        self.bits[1] += 1; self.plain[2] += 1; self.foreign[3] += 1
        self.views = self.bits[1:], self.plain[::2], self.foreign[2:5]
        """,
        "(self.views, np.shares_memory(self.views[2], self.foreign))",
    ),
    "arrays without axes": (
        "self.total = np.array(0.0); self.same = self.total",
        "self.total += 1; self.new = np.array(self.t); reward = info['x'] = self.same",
        "(self.same, self.new, self.same is self.total)",
    ),
    "the order of attributes": (
        "pass",
        """
        self.new = Node()
        if self.t % 2: self.new.a = 1; self.new.b = 2
        else: self.new.b = 2; self.new.a = 1
        """,
        "vars(self.new)",
    ),
    "chains": (
        """
        self.head, self.nest = None, []
        for hp in range(1500): self.head, self.nest = Node(self.head, hp), [self.nest]
        self.first = self.head
        """,
        """
        for _ in range(40): self.head = Node(self.head, self.head.hp + len(self.nest))
        self.first.next.hp = self.t
        """,
        "(self.head.hp, self.head.next.next.hp, self.first.next.hp)",
    ),
    "a cycle, sets and kinds of dict": (
        "self.counts = collections.Counter(); self.mixed = {1: 1, 'a': 2, 2: 3}",
        """
        self.ring = Node(); self.ring.next = Node(self.ring)
        self.frozen = frozenset([self.t, 1])
        self.counts[self.t % 3] += 1; self.mixed['a'] += 1
        self.lists = collections.defaultdict(list); self.lists['x'].append(self.t)
        """,
        "(self.ring.next.next is self.ring, self.frozen, self.counts, self.mixed, self.lists)",
    ),
}


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.exhaustive] * (x == "chains")) for x in KEPT]
)
def test_the_state_comes_back_whole(name, tmp_path):
    batches = both(define(tmp_path, *KEPT[name]))
    for _ in range(2):
        step_alike(batches, 40)
        assert batches[0].call("show") == batches[1].call("show")


def test_each_env_may_pass_on_objects_of_its_own(tmp_path):
    init = """
    number = next(NUMBERS)
    self.own = [pathlib.Path(str(number % 70)), f"env {number % 70}"], threading.Lock()
    """
    step = "self.last = self.own[0][self.t % 2]; self.guard = self.own[1]"
    module = define(
        tmp_path,
        init,
        step,
        "(self.last, self.guard is self.own[1])",
        preamble="NUMBERS = itertools.count()",
    )
    batches = both(module, 70)
    for _ in range(2):
        step_alike(batches)
        assert sorted(batches[0].call("show")) == sorted(batches[1].call("show"))


@pytest.mark.parametrize(
    ("base", "value", "use"),
    [
        ("float", "2.0", "self.x * 2"),
        ("int", "2", "self.x * 2"),
        ("np.float64", "2.0", "self.x * 2"),
        ("list", "[2.0]", "(self.x * 2)[0]"),
    ],
)
def test_a_subclass_is_not_taken_for_its_base(base, value, use, tmp_path):
    preamble = f"class Odd({base}):\n    def __mul__(self, other): return type({value})({value})"
    step = f"if self.t > 500: reward = {use}"
    module = define(tmp_path, f"self.x = Odd({value})", step, preamble=preamble)
    try:
        batches = both(module)
    except CompileError as refusal:
        assert "Odd" in str(refusal)  # noqa: PT017
        return
    for envs in batches:
        envs.set_attr("t", 500)
    assert step_alike(batches)[1].tolist() == [2, 2]


def test_an_iterator_cannot_be_kept(tmp_path):
    with pytest.raises(CompileError, match=r"iterator|generator"):
        both(define(tmp_path, step="self.pairs = zip([1], [2])"))


def test_call_and_infos_keep_each_envs_types(tmp_path):
    choice = "(False, 7, 0.5, np.float32(2), np.int64(1), None)[self.kind]"
    more = f"def result(self):\n    return {choice}"
    batches = both(define(tmp_path, "self.kind = 1", f"info['x'] = {choice}", more=more), 6)
    for kinds in [1] * 6, [1] * 6, [1] * 6, [1, 2, 5, 1, 0, 3], [0, 1, 2, 3, 4, 5], [0, 4] * 3:
        for envs in batches:
            envs.set_attr("kind", kinds)
        ours, theirs = (repr((envs.step([0] * 6)[4], envs.call("result"))) for envs in batches)
        assert ours == theirs


def test_reset_gets_the_arguments_that_sync_passes(tmp_path):
    batches = both(define(tmp_path, reset="info['has_options'] = options is not None"))
    for options in [{"reset_mask": np.array([True, False])}, {}, None] * 3:
        assert_same(*(envs.reset(options=options) for envs in batches))


def test_actions_may_have_any_byte_order_and_strides(tmp_path):
    batches = both(define(tmp_path, step="reward = float(action)"))
    for actions in np.array([0, 1], ">i8"), np.array([1, 1, 0, 0])[::-2], np.array([1, 0], ">i2"):
        assert_same(*(envs.step(actions) for envs in batches))


def test_an_edit_to_an_equal_value_counts(tmp_path):
    module = define(tmp_path, step="info['x'] = TABLE[0] * 3", preamble="TABLE = [1, 2.0]")
    batches = both(module)
    for value in 1.0, 0.0, -0.0, True:
        module.TABLE[0] = value
        ours, theirs = (repr(envs.step([0, 0])[4]) for envs in batches)
        assert ours == theirs


def recompiles(caught):
    return [str(each.message) for each in caught if "compiled again" in str(each.message)]


def test_a_number_that_keeps_changing_compiles_once_more(tmp_path):
    module = define(
        tmp_path,
        step="reward = self.scale * PRIZE + bonus()",
        more="scale = 1.0",
        preamble="""
        PRIZE = 2.0
        def closure():
            extra = 0.5
            def change(value):
                nonlocal extra
                extra = value
            return lambda: extra, change
        bonus, change = closure()
        """,
    )
    batches, kernels = both(module), set()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for step in range(1, 20):
            module.Env.scale, module.PRIZE = 0.9**step, 2.0 + step
            module.change(step / 7)
            step_alike(batches)
            kernels.add(batches[0]._envs._kernel.digest)
    [message] = recompiles(caught)
    assert "has changed" in message
    assert len(kernels) == 1


def test_a_number_that_changes_behind_super_compiles_once_more(tmp_path):
    preamble = """
    class Base: gain = 1.0
    class Middle(Base): pass
    class Part(Middle):
        def read(self): return super().gain + self.of_class()
        @classmethod
        def of_class(cls): return super().gain
    """
    module = define(tmp_path, step="reward = Part().read()", preamble=preamble)
    batches, kernels = both(module), []
    with warnings.catch_warnings(action="ignore"):
        for step in range(1, 4):
            module.Base.gain = 0.9**step
            step_alike(batches)
            kernels.append(batches[0]._envs._kernel)
        module.Middle.gain = 7.0
        step_alike(batches)
    assert kernels[0] is kernels[-1]


@pytest.mark.exhaustive
def test_a_number_that_the_code_needs_known_still_counts(tmp_path):
    step = "reward = float(np.sum(np.arange(6.0).reshape(2, 3), axis=AXIS)[0]) + BONUS"
    module = define(tmp_path, step=step, preamble="AXIS, BONUS = 0, 0.0")
    batches = both(module)
    for module.AXIS, module.BONUS in (0, 1.0), (1, 2.0), (0, 3.0):
        step_alike(batches)


UNCOMPILED = "reward = float(len(pathlib.Path('a/b').parts))"


def test_a_default_that_does_not_compile_runs_sync_and_says_why_once(tmp_path):
    spec = spec_of(define(tmp_path, step=UNCOMPILED).Env)
    with pytest.warns(UserWarning, match=r"(?s)sync backend.*cannot be compiled.*line") as caught:
        batches = [gym.make_vec(spec, 2) for _ in range(2)]
    assert len(caught) == 1
    assert type(batches[0]) is gym.vector.SyncVectorEnv
    with pytest.raises(CompileError, match="cannot be compiled"):
        gym.make_vec(spec, 2, "compiled")


@pytest.mark.parametrize("first", ["step", "reset", "call"])
def test_a_default_goes_on_in_python_if_a_change_does_not_compile(first, tmp_path):
    step = f"reward = self.np_random.random() + self.t\nif MODE == 'odd': {UNCOMPILED} + self.t"
    more = "def action_masks(self):\n    return np.array([True, self.t >= 0])"
    module = define(tmp_path, step=step, more=more, preamble="MODE = 'plain'")
    batches, [named, _] = both(module, mode=None, limit=5), both(module)
    step_alike(batches, 3)
    module.MODE = "odd"
    use = {"step": lambda x: x.step([0, 0]), "reset": lambda x: x.reset()}.get(
        first, lambda x: x.call("action_masks")
    )
    with pytest.warns(UserWarning, match="goes on in Python") as caught:  # noqa: PT031
        assert_same(*map(use, batches))
        step_alike(batches, 8)
    assert len(caught) == 1
    with pytest.raises(CompileError, match="cannot be compiled"):
        use(named)
    module.MODE = "plain"
    assert named.step([0, 0])[1].min() > 1


WRONG = """
from gymcore_compiler.frontend.forms import Anything
from gymcore_compiler.frontend.operations import registry
def odd(x): return {}
@registry.{}(odd)
def wrong({}x: Anything): return {}
"""


@pytest.fixture
def with_a_wrong_entry(tmp_path, monkeypatch):
    """Define envs that call `odd`, for which the library has an entry that is not the same."""
    from gymcore_compiler import library  # noqa: F401
    from gymcore_compiler.frontend.operations import registry

    tables = [each for each in vars(registry).values() if type(each) is dict]
    sizes = list(map(len, tables))

    def build(real, compiled, as_operation=False):
        how = ("operation", "b, ") if as_operation else ("implements", "")
        preamble = WRONG.format(real, *how, compiled)
        return spec_of(define(tmp_path, step="info['x'] = odd(1)", preamble=preamble).Env)

    yield build
    for table, size in zip(tables, sizes, strict=True):
        while len(table) > size:
            table.popitem()


@pytest.mark.parametrize(
    ("real", "compiled", "message"),
    [
        ("x + 2e-16", "x + 0.0", "1.0000000000000002 as Python, but 1.0"),
        ("x * 0.0", "x * -0.0", "0.0 as Python, but -0.0"),
        ("x", "x * 1.0", "dtype of info"),
        ("x // 0", "x + 1", "Python raises ZeroDivisionError"),
    ],
)
def test_any_difference_fails_the_trial(real, compiled, message, with_a_wrong_entry):
    with pytest.raises(CompileError, match=message):
        gym.make_vec(with_a_wrong_entry(real, compiled), 2, "compiled")


def test_a_fault_of_the_compilers_is_no_reason_to_fall_back(with_a_wrong_entry):
    with pytest.raises(InternalError, match="KeyError"):
        gym.make_vec(with_a_wrong_entry("x", "{}[0]", as_operation=True), 2)


def test_the_trial_keeps_to_the_time_limit(tmp_path):
    module = define(tmp_path, step="reward = np.arange(6.0)[self.t]", reset="self.t = 0")
    assert_same_run(*both(module, limit=5), 12)


def test_an_edit_to_a_space_counts_for_its_env_alone(tmp_path):
    init = "self.goal = spaces.Box(0, 1, (2,))"
    batches = both(define(tmp_path, init, "reward = float(self.goal.high[0])"), 3)
    held = [envs.get_attr("goal") for envs in batches]
    for index in 1, 0:
        step_alike(batches)
        for spaces in held:
            spaces[index].high[0] = 5 + index
    assert step_alike(batches)[1].tolist() == [5, 6, 1]


def test_what_the_program_gives_and_gets_is_as_on_sync(tmp_path):
    module = define(
        tmp_path,
        "self.goal, self.mask = [1.0], np.ones(2, bool)",
        """
        reward = self.goal[0] + self.mask.sum() + hasattr(self, 'late') + scaled(math.cos(1.0))
        info['product'] = np.float32(2) * action
        """,
        reset="if options: self.goal = options['goal']",
        more="def action_masks(self): return self.mask",
        preamble="def scaled(x, *, by=2.0): return x * by",
    )
    batches = both(module)
    for envs in batches:
        envs.step(np.ones(2, int))
        envs.call("action_masks")[1][0] = False
    assert step_alike(batches)[1].argmin() == 1
    module.scaled.__kwdefaults__["by"] = 3.0
    assert_same(*(envs.step([1, 0]) for envs in batches))
    goal = [2.0]
    for envs in batches:
        envs.reset(options={"goal": goal, "reset_mask": np.array([True, False])})
    step_alike(batches)
    goal[0] = 7.0
    step_alike(batches)
    for envs in batches:
        envs.set_attr("late", 1)
    step_alike(batches, 2)


def test_close_sees_the_latest_state(tmp_path):
    module = define(tmp_path, more="def close(self): LAST.append(self.t)", preamble="LAST = []")
    batches = both(module)
    step_alike(batches, 3)
    batches[0].close()
    assert module.LAST[-2:] == [3, 3]


@pytest.mark.parametrize("kept", ["LOG.append(self)", "self.log = LOG"])
def test_a_default_leaves_the_programs_objects_as_sync_does(kept, tmp_path):
    module = define(tmp_path, f"self.log = []; {kept}", "self.log.append(1)", preamble="LOG = []")
    with pytest.warns(UserWarning, match="sync backend"):
        envs = gym.make_vec(spec_of(module.Env), 2)
    envs.reset(seed=0)
    envs.step([0, 0])
    assert module.LOG == [1, 1] if "self.log" in kept else module.LOG[-1].t == 1


RESULTS = """
class Env(gym.Env):
    action_space = spaces.Discrete(1)
    observation_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (1,))])
    kind = 0
    def reset(self, *, seed=None, options=None):
        return (0, np.zeros(1, np.float32)), {}
    def step(self, action):
        kind, x = self.kind, np.array([0.1])
        first = (np.int64(1), 2.0, 2.5, None, np.array([1]), 1, 1, 1)[kind]
        observation = (first, x, x) if kind == 5 else (first, 0.1 if kind == 6 else x)
        return observation, None if kind == 7 else x, True, False, {}
"""


def test_results_are_taken_or_rejected_as_on_sync(tmp_path):
    spec, options = spec_of(write(tmp_path, RESULTS).Env), {"autoreset_mode": "SameStep"}
    batches = [gym.make_vec(spec, 2, x, vector_kwargs=options) for x in ("compiled", "sync")]
    for envs in batches:
        envs.set_attr("kind", [0, 1])
        envs.reset(seed=0)
    ours, theirs = (envs.step(np.zeros(2, int)) for envs in batches)
    assert_same(ours, theirs)
    assert repr(ours[4]["final_obs"]) == repr(theirs[4]["final_obs"])
    for kind in range(2, 8):
        batches[0].set_attr("kind", kind)
        batches[0].reset()
        with pytest.raises(gym.error.InvalidValue):
            batches[0].step(np.zeros(2, int))


def test_a_table_that_a_helper_edits_is_not_shared(tmp_path):
    more, preamble = "def poke(self): edit(self)", "def edit(env): env.table[0] = 7"
    init, step = "self.table = np.zeros(10_000)", "reward = self.table[0]"
    batches = both(define(tmp_path, init, step, more=more, preamble=preamble))
    for envs in batches:
        envs.call("poke")
    assert step_alike(batches)[1].tolist() == [7, 7]


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")
@pytest.mark.parametrize("way", ["get_attr", "set_attr", "reset"])
def test_an_array_that_the_program_holds_may_be_reshaped_or_locked(way, tmp_path):
    step = "self.grid[0] += 1; reward = float(self.grid.sum())"
    reset = "if options: self.grid = options['grid']"
    batches = both(define(tmp_path, "self.grid = np.zeros((2, 6))", step, reset=reset))
    grids = [[np.ones((2, 6)), np.ones((2, 6))] for _ in batches]
    for envs, own in zip(batches, grids, strict=True):
        if way == "get_attr":
            own[:] = envs.get_attr("grid")
        elif way == "set_attr":
            envs.set_attr("grid", own)
        for index in range(2 * (way == "reset")):
            envs.reset(options={"grid": own[index], "reset_mask": np.arange(2) == index})
    step_alike(batches, 2)
    for own in grids:
        own[1].shape = 6, 2
    rewards = step_alike(batches)[1]
    assert rewards[0] - rewards[1] == 4
    grids[0][1].flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        step_alike(batches)


def test_a_key_whose_hash_python_has_changed_is_refused(tmp_path):
    preamble = "@dataclasses.dataclass(unsafe_hash=True)\nclass Cell:\n    x: int"
    init = "self.cell = Cell(1); self.seen = {self.cell}"
    more = "def move(self, x): self.cell.x = x"
    module = define(tmp_path, init, "reward = self.cell in self.seen", more=more, preamble=preamble)
    step_alike(batches := both(module))
    batches[0].call("move", 2)
    with pytest.raises(CompileError, match="changed its hash"):
        step_alike(batches)


@pytest.mark.filterwarnings("ignore:.*the cache of area")
def test_a_result_that_python_caches_later_counts(tmp_path):
    preamble = "import functools\n@functools.cache\ndef area(x, y): return x * y"
    step = "reward = math.copysign(1, area(self.t - 4, 0))"
    module = define(tmp_path, step=step, preamble=preamble)
    envs, _ = both(module)
    assert envs.step([0, 0])[1].tolist() == [1, 1]
    module.area.cache_clear()
    assert module.area(-2.0, 0.0) == 0
    with pytest.raises(CompileError, match=r"area.* has returned -0\.0"):
        envs.step([0, 0])


@pytest.mark.parametrize(
    ("init", "step"),
    [
        (
            "self.a = self.np_random; self.b = np.random.Generator(self.a.bit_generator)",
            "self.a.random() + self.b.random()",
        ),
        ("self.a = Node(); self.b = vars(self.a)", "self.a.hp += 1; reward = self.b['hp']"),
    ],
)
def test_two_objects_with_one_state_are_refused(init, step, tmp_path):
    with pytest.raises(CompileError, match="share one"):
        both(define(tmp_path, init, step))


def test_a_dicts_view_and_a_weak_reference_stay_current(tmp_path):
    init = "self.node, self.seen = Node(), {0: 1}; self.counts = self.seen.values()"
    step = "self.seen[self.t] = 2; self.node.hp += 1; reward = sum(self.counts)"
    batches = both(define(tmp_path, init, step))
    assert step_alike(batches, 2)[1].tolist() == [5, 5]
    node = weakref.ref(batches[0].get_attr("node")[0])
    step_alike(batches, 2)
    assert node().hp == 7


def test_a_reward_may_be_any_object_with_a_float(tmp_path):
    preamble = "class Coins(Node):\n    def __float__(self): return self.hp / 2"
    assert (
        step_alike(both(define(tmp_path, step="reward = Coins()", preamble=preamble)))[1][0] == 1.5
    )


SCALED = """
import abc, typing
BONUS = 1
class Scaled(spaces.Discrete):
    def __init__(self, scale): super().__init__(2); self.scale = scale
    @property
    def bonus(self): return self.scale + BONUS
class Kind(abc.ABC): pass
class Pair(typing.NamedTuple):
    x: int = 1
@dataclasses.dataclass
class Unit:
    hp: int = 1
class Other(Node): hp = property(lambda self: 50)
NODE = Node()
"""


COUNTED = """
LOOKS = []
class Table(dict):
    def __len__(self): LOOKS.append(1); return 0
class Wide(spaces.Discrete):
    def __init__(self): super().__init__(3); self.table = Table()
"""


def test_a_step_does_not_look_at_each_envs_space_unless_the_program_holds_it(tmp_path):
    module = define(tmp_path, "self.goal = Wide()", "reward = self.goal.n", preamble=COUNTED)
    envs = gym.make_vec(gym.EnvSpec("Wide-v0", module.Env), 50, "compiled")
    envs.reset(seed=0)
    envs.step(np.zeros(50, int))
    module.LOOKS.clear()
    assert envs.step(np.zeros(50, int))[1].tolist() == [3] * 50
    assert len(module.LOOKS) < 10


def test_each_env_keeps_its_own_spaces(tmp_path):
    init = "self.first, self.second = Scaled(1.0), Scaled(5.0); self.now = self.first"
    step = "self.now = self.second; reward = self.first.scale + self.now.scale"
    show = "self.now is self.second"
    batches = both(define(tmp_path, init, step, show, preamble=SCALED))
    assert step_alike(batches)[1].tolist() == [6, 6]
    assert batches[0].call("show") == ("True", "True")


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore:.*compiled again")
def test_a_patch_of_any_kind_counts_from_the_next_step(tmp_path):
    terms = (
        "self.space.bonus, self.node.hp, isinstance(self.node, Kind), Pair().x, Unit().hp, NODE.hp"
    )
    step = f"reward = sum(({terms})) + getattr(self.node, 'more', 0)"
    module = define(tmp_path, "self.space, self.node = Scaled(1), Node()", step, preamble=SCALED)
    batches, rewards = both(module), set()
    for patch in (
        "pass",
        "BONUS = 2",
        "Kind.register(Node)",
        "Pair.__new__.__defaults__ = (3,)",
        "Unit.__init__.__defaults__ = (4,)",
        "NODE.__class__ = Other",
    ):
        exec(patch, vars(module))
        rewards.add(step_alike(batches)[1][0])
    for name, member in (("__getattr__", _seven), ("hp", property(_ten, _ignore))):
        setattr(module.Node, name, member)
        rewards.add(step_alike(batches)[1][0])
    assert len(rewards) == 8


def _seven(self, name):
    if name != "more":
        raise AttributeError(name)
    return 7


def _ignore(self, value):
    pass


def _ten(self):
    return 10


@pytest.mark.filterwarnings("ignore:.*called often")
def test_a_compiled_methods_array_keeps_its_order_and_flags(tmp_path):
    more = (
        "def turned(self): return np.ones((2, 3)).T\ndef fixed(self): return np.broadcast_to(1, 2)"
    )
    envs, _ = both(define(tmp_path, more=more))
    for _ in range(6):
        assert envs.call("turned")[1].flags.f_contiguous
        assert not envs.call("fixed")[1].flags.writeable


@pytest.mark.filterwarnings("ignore:.*compiled again")
def test_a_copy_has_the_attributes_that_python_has_added(tmp_path):
    more = "def mark(self, n): self.node.extra = n"
    step, show = "self.node = copy.copy(self.node)", "self.node.extra"
    step_alike(batches := both(define(tmp_path, "self.node = Node()", step, show, more=more)))
    batches[0].call("mark", 4)
    step_alike(batches)
    assert batches[0].call("show") == ("4", "4")


@pytest.mark.parametrize(
    "write", ["if options: self.big[0] = 3", "if options: self.table()[0] = 3"]
)
def test_a_large_array_that_only_python_writes_to_is_not_shared(write, tmp_path):
    more = "def table(self): return self.big"
    init, step = "self.big = np.zeros(9000)", "reward = self.table()[0]"
    batches = both(define(tmp_path, init, step, reset=write, more=more))
    for envs in batches:
        envs.reset(options={"a": 1, "reset_mask": np.array([True, False])})
    assert step_alike(batches)[1].tolist() == [3, 0]


CHANGES = (
    "self.table.pop(KEY, None)",
    "if KEY in self.table: del self.table[KEY]",
    "self.table.clear()",
    "self.table[KEY] = self.t",
    "self.table.setdefault(OTHER, self.t)",
    "self.table.update({OTHER: self.t})",
    "self.table |= {KEY: self.t}",
)


@pytest.mark.parametrize("keys", ["1, 2, 3", "(0, 1), (0, 2), (0, 3)", "'a', 2, 'c'", "1, 'b', 3"])
def test_each_change_to_a_dict_from_python_is_read_back_when_it_is_the_only_one(tmp_path, keys):
    names = [f"table_{number}" for number in range(len(CHANGES))]
    init = "\n".join(f"self.{x} = {{KEY: 0, NEXT: 0}}" for x in names)
    step = "\n".join(line.replace("table", x) for line, x in zip(CHANGES, names, strict=True))
    module = define(tmp_path, init, step, preamble=f"KEY, NEXT, OTHER = {keys}")
    step_alike(batches := both(module))
    for name in names:
        assert repr(batches[0].get_attr(name)) == repr(batches[1].get_attr(name))
