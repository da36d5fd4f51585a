"""The parts of a compiled class's objects that a program holds, edits or watches end."""

import functools
import warnings
import weakref

import numpy as np
import pytest

import gymcore as gym
from gymcore import wrappers
from gymcore.error import CompileError
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import spec_of
from tests.support.compare import assert_same

FROZEN = """
import functools, types
@dataclasses.dataclass(frozen=True)
class Frozen:
    size: int = 1
    def __post_init__(self): object.__setattr__(self, "costs", [1.0])
"""


def test_a_held_bit_generator_is_current_and_can_be_rewound(tmp_path):
    batches = both(define(tmp_path, step="reward = self.np_random.random()"))
    bits = [envs.get_attr("np_random")[0].bit_generator for envs in batches]
    saved, first = bits[0].state, step_alike(batches)[1][0]
    assert bits[0].state == bits[1].state != saved
    bits[0].state = bits[1].state = saved
    assert step_alike(batches)[1][0] == first


HELD = {
    "a dict of attributes": (lambda x: vars(x.get_attr("free")[0]), lambda x: x.update(w=3.0)),
    "a frozen object's list": (lambda x: x.get_attr("frozen")[0].costs, lambda x: x.insert(0, 3.0)),
    "a frozen object": (lambda x: x.get_attr("frozen")[0], lambda x: vars(x).update(size=3)),
}


@pytest.mark.parametrize(("take", "edit"), HELD.values(), ids=HELD)
def test_an_edit_to_a_held_part_counts(tmp_path, take, edit):
    init = "self.free, self.frozen = types.SimpleNamespace(w=1.0), Frozen()"
    step = "reward = self.free.w * self.frozen.costs[0] * self.frozen.size"
    batches = both(define(tmp_path, init, step, preamble=FROZEN))
    held = list(map(take, batches))
    step_alike(batches, 3)
    for each in held:
        edit(each)
    assert step_alike(batches)[1].tolist() == [3, 1]


def test_a_replaced_dict_and_a_replaced_factory_of_globals_count(tmp_path):
    step = "reward = GLOBAL.hp + 0.5 * (TABLE.default_factory is int)"
    preamble = "GLOBAL, TABLE = Node(), collections.defaultdict(int)"
    batches = both(module := define(tmp_path, step=step, preamble=preamble))
    module.GLOBAL.__dict__ = {"hp": 5}
    assert step_alike(batches)[1][0] == 5.5
    module.TABLE.default_factory = float
    assert step_alike(batches)[1][0] == 5


def test_a_closure_that_only_the_first_env_registers_is_refused(tmp_path):
    init = "self.clock = lambda: self.t\nif not CLOCKS: CLOCKS.append(self.clock)"
    module = define(tmp_path, init, "reward = self.clock()", preamble="CLOCKS = []")
    with pytest.raises(CompileError, match="would go stale"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_the_first_envs_closure_stays_current_after_a_recompile(tmp_path):
    module = define(tmp_path, "self.clock = lambda: self.t", "reward = self.clock()", more=GET)
    batches = both(module)
    for envs in batches:
        envs.set_attr("t", 0.5)
    clocks = [envs.call("get_clock")[0] for envs in batches]
    step_alike(batches, 5)
    assert [clock() for clock in clocks] == [5.5, 5.5]


GET = "def get_clock(self): return self.clock"


def test_an_attribute_may_be_callable_in_a_later_env_alone(tmp_path):
    more = "def skip(self): self.t += 10"
    init = "Env.built += 1; self.hook = self.skip if Env.built % 2 == 0 else None"
    batches = both(define(tmp_path, init, "reward = self.t", more=f"built = 0\n{more}"))
    step_alike(batches)
    for envs in batches:
        envs.call("hook")
    assert step_alike(batches)[1].tolist() == [2, 12]


def test_a_property_runs_once_for_each_read(tmp_path):
    more = "@property\ndef ticket(self):\n    self.t += 1\n    return self.t"
    batches = both(define(tmp_path, more=more), limit=9)
    assert [envs.get_attr("ticket") for envs in batches] == [(1, 1)] * 2


MORTAL = "import weakref\nclass Mortal(Node):\n    def __del__(self): pass"
DROPPED = {
    "a finaliser": ("self.part = Mortal()", "self.part = None"),
    "one that no step reads": ("self.parts = [Node(Node([Mortal()]))]", "self.parts = []"),
    "an object in a weak set": (
        "self.parts = [Node()]; self.seen = weakref.WeakSet(self.parts)",
        "self.parts.clear()",
    ),
    "one under a number": ("self.parts = {1: Mortal()}", "self.parts.pop(1, None)"),
    "a default argument": ("self.part = lambda part=Mortal(): part", "self.part = None"),
    "an array": ("self.a = np.ones(1); self.seen = weakref.ref(self.a)", "self.a = self.a + 1"),
}


@pytest.mark.parametrize(("init", "step"), DROPPED.values(), ids=DROPPED)
def test_a_step_may_not_drop_an_object_whose_end_can_be_seen(tmp_path, init, step):
    module = define(tmp_path, init, step, preamble=MORTAL)
    with pytest.raises(CompileError, match="has a finaliser or a weak reference"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_a_step_may_point_to_such_objects_that_the_env_keeps_anyway(tmp_path):
    init = "self.teams = [Mortal(), Mortal(hp=5)]; self.active = self.teams[0]"
    step = "self.active = self.teams[self.t % 2]; reward = self.active.hp"
    assert step_alike(both(define(tmp_path, init, step, preamble=MORTAL)))[1][0] == 5


def test_a_default_batch_drops_a_viewer_in_python(tmp_path):
    preamble = "ENDS = []\nclass Viewer:\n    def __del__(self): ENDS.append(1)"
    more = "def view(self, size=1): self.viewer = Viewer()"
    module = define(
        tmp_path, "self.viewer = None", "self.viewer = None", more=more, preamble=preamble
    )
    envs = both(module, mode=None)[0]
    envs.call("view")
    with pytest.warns(UserWarning, match="may let go of a Viewer"):
        envs.step(np.zeros(2, int))
    assert module.ENDS == [1, 1]


def test_an_env_with_a_finaliser_may_be_stored_in_its_own_objects(tmp_path):
    module = define(tmp_path, step="self.node = Node(self)", more="def __del__(self): pass")
    step_alike(both(module), 2)


def test_a_kept_text_has_the_print_options_of_its_step(tmp_path):
    step = "if self.t == 1: self.first = f'{np.ones(1) / 3}'\nself.last = f'{np.ones(1) / 3}'"
    batches = both(define(tmp_path, "self.first = self.last = ''", step, "(self.first, self.last)"))
    for precision in (2, 3):
        with np.printoptions(precision=precision):
            step_alike(batches)
    assert [envs.call("show")[0] for envs in batches] == ["('[0.33]', '[0.333]')"] * 2


def test_a_kept_text_of_a_foreign_object_is_refused(tmp_path):
    module = define(tmp_path, "self.cells = np.array(['a'])", "self.text = f'{self.cells}{self.t}'")
    with pytest.raises(CompileError, match="keeps a text that shows a ndarray"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_a_shared_table_is_copied_back_when_a_new_kernel_writes_to_it(tmp_path):
    step = "if self.writes: self.table[0] += self.t\nreward = self.table[0]"
    batches = both(define(tmp_path, "self.table, self.writes = np.zeros(10_000), False", step))
    assert len({*map(id, batches[0].get_attr("table"))}) == 1
    for envs in batches:
        envs.set_attr("writes", [False, True])
    assert step_alike(batches, 2)[1].tolist() == [0, 3]


@pytest.mark.parametrize(
    ("init", "more"),
    [
        ("def edit(): self.table[0] = 4\nself.edit = edit", ""),
        ("", "def edit(self, at=0): getattr(self, 'table')[at] = 4"),
    ],
)
def test_a_table_that_python_writes_to_is_not_shared(tmp_path, init, more):
    init = f"self.table = np.zeros(10_000)\n{init}"
    batches = both(define(tmp_path, init, "reward = self.table[0]", more=more))
    for envs in batches:
        envs.call("edit")
    assert step_alike(batches)[1].tolist() == [4, 4]


@pytest.mark.parametrize("mode", ["sync", "compiled", "async"])
def test_an_action_arrives_in_c_order(tmp_path, monkeypatch, mode):
    more = "action_space = spaces.Box(0, 9, (2, 3))"
    module = define(tmp_path, step="reward = np.shares_memory(action.ravel(), action)", more=more)
    monkeypatch.syspath_prepend(tmp_path)
    actions = np.ones((2, 3, 2), np.float32).transpose(0, 2, 1)
    with gym.make_vec(spec_of(module.Env), 2, mode) as envs:
        envs.reset(seed=0)
        assert [envs.step(x)[1].tolist() for x in (actions, list(actions))] == [[1, 1]] * 2


def test_a_mask_may_be_a_view_of_a_new_target(tmp_path):
    step = "a = np.array([True, False, False, False]); a[1:][a[:-1]] = True; reward = a.sum()"
    step_alike(both(define(tmp_path, step=step)))


def with_wrapper(wrapper):
    with warnings.catch_warnings(action="ignore"):
        modes = "vector_entry_point", "sync"
        batches = [gym.make_vec("CartPole-v1", 2, mode, wrappers=[wrapper]) for mode in modes]
    for envs in batches:
        envs.reset(seed=0)
    step_alike(batches)
    return batches


def test_a_held_mean_of_frozen_statistics_is_live():
    batches = with_wrapper(wrappers.NormalizeObservation)
    for envs in batches:
        envs.set_attr("update_running_mean", False)
    means = [envs.get_attr("obs_rms")[0].mean for envs in batches]
    step_alike(batches)
    for mean in means:
        mean[:] = 5
    assert step_alike(batches)[0][0].max() < -10


def test_a_delays_queue_has_the_envs_own_observations(tmp_path):
    more = "observation_space = spaces.Box(0, 1, (1,))"
    module = define(tmp_path, more=more)
    module.Env.step, module.Env.reset = wide_step, wide_reset
    delay = [functools.partial(wrappers.DelayObservation, delay=2), wrappers.NormalizeObservation]
    batches = [
        gym.make_vec(spec_of(module.Env), 2, x, wrappers=delay) for x in ("compiled", "sync")
    ]
    for envs in batches:
        envs.reset(seed=0)
    step_alike(batches, 3)
    assert_same(*([*envs.get_attr("observation_queue")[0]] for envs in batches))


def wide_step(self, action):
    return np.full(1, 0.1), 0.0, False, False, {}


def wide_reset(self, *, seed=None, options=None):
    return np.full(1, 0.3), {}


def test_a_table_of_which_the_env_keeps_a_view_is_not_shared(tmp_path):
    reset = "self.row = self.table[0]\nif options:\n    self.row[0] = 5"
    init, step = "self.table = np.zeros((200, 100))", "reward = self.table[0, 0]"
    batches = both(define(tmp_path, init, step, reset=reset))
    for envs in batches:
        envs.reset(options={"goal": 1})
    assert step_alike(batches)[1].tolist() == [5, 5]


def test_an_attribute_of_a_string_enums_member_is_followed(tmp_path):
    preamble = "class Kind(enum.StrEnum):\n    A = 'a'\nKind.A.cost = 1"
    batches = both(module := define(tmp_path, step="reward = Kind.A.cost", preamble=preamble))
    module.Kind.A.cost = 3
    assert step_alike(batches)[1][0] == 3


def test_an_array_that_the_constructor_has_exposed_may_be_resized(tmp_path):
    init = "self.cells = np.ones(2); CELLS.append(self.cells)"
    batches = both(
        module := define(tmp_path, init, "reward = len(self.cells)", preamble="CELLS = []")
    )
    step_alike(batches)
    for cells in module.CELLS:
        cells.resize(3000, refcheck=False)
    assert step_alike(batches)[1].tolist() == [3000, 3000]


def test_masked_actions_keep_their_mask(tmp_path):
    batches = both(
        define(tmp_path, step="reward = action.sum()", more="action_space = spaces.Box(0, 9, (2,))")
    )
    actions = np.ma.array(np.ones((2, 2), np.float32), mask=[[0, 1], [0, 0]])
    assert [envs.step(actions)[1].tolist() for envs in batches] == [[1, 2]] * 2


def test_a_weak_reference_to_running_statistics_lives():
    envs = with_wrapper(wrappers.NormalizeObservation)[0]
    statistics = weakref.ref(envs.get_attr("obs_rms")[0])
    count = statistics().count
    envs.step(np.zeros(2, int))
    assert statistics().count == count + 1


def test_a_held_frozen_record_is_watched_and_stays_compiled(tmp_path):
    preamble = "@dataclasses.dataclass(frozen=True)\nclass Config:\n    w: float = 1.0"
    batches = both(
        define(tmp_path, "self.config = Config()", "reward = self.config.w", preamble=preamble)
    )
    configs = [envs.get_attr("config")[0] for envs in batches]
    step_alike(batches, 3)
    assert batches[0]._singles.batch is None
    for each in configs:
        object.__setattr__(each, "w", 3.0)
    assert step_alike(batches)[1].tolist() == [3, 1]


def test_a_held_frozen_record_may_be_nested_and_may_gain_a_list(tmp_path):
    preamble = "@dataclasses.dataclass(frozen=True)\nclass Config:\n    inner: object"
    init, step = "self.config = Config(Config((1.0,)))", "reward = self.config.inner.inner[0]"
    batches = both(define(tmp_path, init, step, preamble=preamble))
    configs = [envs.get_attr("config")[0] for envs in batches]
    step_alike(batches, 3)
    assert batches[0]._singles.batch is None
    for each in configs:
        object.__setattr__(each.inner, "inner", [1.0])
    step_alike(batches)
    for each in configs:
        each.inner.inner[0] = 7.0
    assert step_alike(batches)[1].tolist() == [7, 1]


def test_a_local_function_that_a_step_moves_is_still_the_envs_own(tmp_path):
    init = "self.run = lambda: 2\nself.mode = None"
    batches = both(define(tmp_path, init, "self.mode = self.run", "self.mode is self.run"))
    step_alike(batches)
    assert batches[0].call("show") == ("True", "True")


def test_a_deep_copy_shares_a_logger_and_refuses_a_method(tmp_path):
    init = "import logging\nself.node = Node(logging.getLogger('env'))"
    step = "self.copy = copy.deepcopy(self.node)"
    batches = both(define(tmp_path, init, step, "self.copy.next is self.node.next"))
    step_alike(batches)
    assert batches[0].call("show") == ("True", "True")
    preamble = "class Bell:\n    def ring(self): pass"
    module = define(tmp_path, "self.node = Node(Bell().ring)", step, preamble=preamble)
    with pytest.raises(CompileError, match="deep copy of a method"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


@pytest.mark.parametrize("link", ["Link(self.chain)", "(self.t, self.chain, self.chain)"])
def test_immutable_objects_may_form_a_long_chain(tmp_path, link):
    preamble = "@dataclasses.dataclass(frozen=True, eq=False)\nclass Link:\n    last: object"
    init = f"self.chain = None\nfor _ in range(3000): self.chain = {link}"
    batches = both(define(tmp_path, init, preamble=preamble))
    step_alike(batches)
    for envs in batches:
        envs.reset(seed=1)
    step_alike(batches)


@pytest.mark.parametrize(
    "part", ["Node(np.array(['a']))", "[np.zeros(2, np.float16)]", "{'a': (1, bytearray(1))}"]
)
def test_a_deep_copy_of_a_foreign_object_is_refused(tmp_path, part):
    module = define(tmp_path, f"self.part = {part}", "self.copy = copy.deepcopy(self.part)")
    with pytest.raises(CompileError, match="cannot copy"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_a_locked_array_that_is_held_can_be_unlocked(tmp_path):
    init = "self.cells = np.ones(2); self.cells.flags.writeable = False"
    batches = both(
        define(tmp_path, init, "if self.t > 999: self.cells += 1\nreward = self.cells[0]")
    )
    held = [envs.get_attr("cells") for envs in batches]
    step_alike(batches)
    for envs, arrays in zip(batches, held, strict=True):
        envs.set_attr("t", 1000)
        for each in arrays:
            each.flags.writeable = True
    assert step_alike(batches)[1].tolist() == [2, 2]


OWN_SPACE = """
@dataclasses.dataclass
class Rules:
    hp: int = 3
class Moves(spaces.Discrete):
    def __init__(self):
        super().__init__(3)
        self.legal, self.rules = [0, 1, 2], Rules()
"""


@pytest.mark.filterwarnings("ignore:.*compiled again")
@pytest.mark.parametrize("edit", [lambda x: x.legal.pop(), lambda x: setattr(x.rules, "hp", 2)])
def test_an_edit_inside_a_later_envs_space_counts(tmp_path, edit):
    step = "reward = len(self.moves.legal) + self.moves.rules.hp"
    batches = both(define(tmp_path, "self.moves = Moves()", step, preamble=OWN_SPACE))
    held = [envs.get_attr("moves")[1] for envs in batches]
    step_alike(batches, 2)
    for each in held:
        edit(each)
    assert step_alike(batches)[1].tolist() == [6, 5]


PARTS_OF_SPACES = {
    "its bounds": "self.kept = self.box.low",
    "a view of them": "self.kept = [self.box.low[:1]]",
    "a view that NumPy makes": "self.kept = np.rot90(self.box.low[None])",
    "their identity": "reward = self.kept is self.box.low",
    "a list": "self.kept = self.moves.legal",
    "an inner space": "self.kept = self.pair[0]",
}


@pytest.mark.parametrize("step", PARTS_OF_SPACES.values(), ids=PARTS_OF_SPACES)
def test_a_step_may_not_keep_a_part_of_an_envs_own_space(tmp_path, step):
    init = "self.box, self.moves = spaces.Box(0, 1, (2,)), Moves(); self.kept = self.box.low\n"
    init += "self.pair = spaces.Tuple([spaces.Discrete(7)])"
    module = define(tmp_path, init, step, preamble=OWN_SPACE)
    with pytest.raises(CompileError, match="a part of a space"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_a_step_may_keep_what_it_computes_from_a_spaces_bounds(tmp_path):
    step = "low, high = self.box.low, self.box.high\n"
    step += "self.kept = np.clip(low + self.t, low, high), np.linspace(low, high, 3), BOX.low"
    init, preamble = "self.box = spaces.Box(0, 1, (2,))", "BOX = spaces.Box(0, 2, (2,))"
    batches = both(define(tmp_path, init, step, preamble=preamble))
    step_alike(batches)
    assert_same(*(envs.get_attr("kept") for envs in batches))


def test_an_array_inside_a_held_tuple_may_be_reshaped(tmp_path):
    batches = both(define(tmp_path, "self.parts = (np.ones(6), 1)", "reward = len(self.parts[0])"))
    held = [envs.get_attr("parts")[0] for envs in batches]
    step_alike(batches, 3)
    for each in held:
        each[0].resize(9, refcheck=False)
    assert step_alike(batches)[1].tolist() == [9, 6]


def test_two_closures_that_only_their_identity_tells_apart_are_refused(tmp_path):
    init = "self.goals = [lambda: self.t for _ in range(2)]"
    module = define(tmp_path, init, "self.goals.reverse(); reward = self.goals[0]()")
    with pytest.raises(CompileError, match="two with the same code"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_such_closures_may_be_called(tmp_path):
    init = "self.goals = [lambda: self.t for _ in range(2)]"
    assert step_alike(both(define(tmp_path, init, "reward = self.goals[1]()")))[1][0] == 1


EDITED_VALUES = {
    "a named tuple": ("Weighted(1)", "self.part.weight", "weight", 5),
    "a function": ("(lambda k=1: k,)", "self.part[0]()", "__defaults__", (5,)),
}


@pytest.mark.filterwarnings("ignore:.*(compiled again|in Python)")
@pytest.mark.parametrize(
    ("part", "reward", "name", "new"), EDITED_VALUES.values(), ids=EDITED_VALUES
)
def test_an_edit_to_a_later_envs_tuple_or_function_counts(tmp_path, part, reward, name, new):
    preamble = "class Weighted(collections.namedtuple('Weighted', 'a')):\n    weight = 1"
    module = define(tmp_path, f"self.part = {part}", f"reward = {reward}", preamble=preamble)
    batches = both(module, mode=None)
    held = [envs.get_attr("part")[1] for envs in batches]
    step_alike(batches, 3)
    for each in held:
        setattr(each[0] if type(each) is tuple else each, name, new)
    assert step_alike(batches)[1].tolist() == [1, 5]


SPACE_USES = {
    "an item": "SPACE['a'].n",
    "the length": "len(SPACE)",
    "a flat value": "len(spaces.flatten(SPACE, {'a': 1, 'b': 0}))",
    "membership": "SPACE.contains({'a': 1})",
}


@pytest.mark.filterwarnings("ignore:.*compiled again")
@pytest.mark.parametrize("reward", SPACE_USES.values(), ids=SPACE_USES)
def test_an_edit_to_a_global_space_counts(tmp_path, reward):
    preamble = "SPACE = spaces.Dict(a=spaces.Discrete(2))"
    batches = both(module := define(tmp_path, step=f"reward = {reward}", preamble=preamble))
    before = step_alike(batches)[1][0]
    module.SPACE["a"], module.SPACE["b"] = gym.spaces.Discrete(7), gym.spaces.Discrete(2)
    assert step_alike(batches)[1][0] != before


def test_an_empty_view_of_a_locked_array_is_locked(tmp_path):
    init = "self.cells = np.ones(2); self.cells.flags.writeable = False"
    batches = both(
        define(tmp_path, init, "self.none = self.cells[:0]", "self.none.flags.writeable")
    )
    step_alike(batches)
    assert [envs.call("show")[0] for envs in batches] == ["False"] * 2


@pytest.mark.filterwarnings("ignore:.*compiled again")
@pytest.mark.parametrize("names", [("FIRST", "SECOND"), ("BOTH[0]", "BOTH[1]")])
def test_equal_global_spaces_stay_apart(tmp_path, names):
    preamble = "BOTH = FIRST, SECOND = [spaces.Discrete(2), spaces.Discrete(2)]"
    module = define(tmp_path, step="reward = {}.n + 10 * {}.n".format(*names), preamble=preamble)
    batches = both(module)
    step_alike(batches)
    module.SECOND.n = np.int64(5)
    assert step_alike(batches)[1][0] == 52


def test_a_container_that_no_step_changes_keeps_its_very_items(tmp_path):
    init = "self.agents = [(spaces.Discrete(9), lambda: 1, []) for _ in range(2)]"
    show = "[len({id(each[k]) for each in self.agents}) for k in range(3)]"
    batches = both(define(tmp_path, init, "self.agents[0][2].append(self.t)", show))
    step_alike(batches, 2)
    assert [envs.call("show")[1] for envs in batches] == ["[2, 2, 2]"] * 2


def test_a_mask_that_lies_in_a_space_is_each_envs_own(tmp_path):
    init = "self.moves = spaces.Discrete(2); self.moves.mask = np.ones(2, bool)"
    batches = both(define(tmp_path, init, more="def action_masks(self): return self.moves.mask"))
    for envs in batches:
        envs.call("action_masks")[1][0] = False
    assert_same(*(envs.call("action_masks") for envs in batches))


def test_a_step_may_move_between_equal_global_spaces(tmp_path):
    preamble = "FIRST, SECOND = spaces.Discrete(3), spaces.Discrete(3)"
    step = "self.moves = SECOND if self.t % 2 else FIRST"
    module = define(tmp_path, "self.moves = FIRST", step, "self.moves is FIRST", preamble=preamble)
    batches = both(module)
    for expected in ("False", "True", "False"):
        step_alike(batches)
        assert [envs.call("show")[1] for envs in batches] == [expected] * 2


def test_a_step_may_keep_a_text_of_an_inner_space(tmp_path):
    init = "self.words = spaces.Dict(next=spaces.TextChoice(['a', 'b']))"
    batches = both(define(tmp_path, init, "self.word = self.words['next'].text_at(self.t % 2)"))
    step_alike(batches)
    assert [envs.get_attr("word") for envs in batches] == [("b", "b")] * 2
