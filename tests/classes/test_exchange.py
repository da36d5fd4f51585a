"""A compiled batch's arguments and results, down to their classes and the order of their keys."""

import collections
import copy
import gc
import pickle
import warnings
import weakref

import numpy as np
import pytest

import gymcore as gym
from gymcore.error import DynamicsError
from tests.classes.test_state import both, define, step_alike
from tests.support.classes import spec_of, write


def in_full(value):
    if isinstance(value, dict):
        return [(key, in_full(part)) for key, part in value.items()]
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.dtype(object):
        return type(value), list(map(in_full, value))
    return repr(value), getattr(value, "dtype", None)


def step_in_full(batches, actions, steps=1):
    for _ in range(steps):
        ours, theirs = (envs.step(actions) for envs in batches)
        assert in_full(ours) == in_full(theirs)
    return ours


KINDS = """
class Env(gym.Env):
    action_space, observation_space = spaces.Box(-1, 1, (2,)), spaces.Box(0, 9, (2,))
    kind = t = 0
    def reset(self, *, seed=None, options={"begun": 1}):
        self.t, info = 0, {}
        if options: info["begun"] = options["begun"]
        if self.kind == 1: info["mixed"] = "text"
        return np.zeros(2, np.float32), info
    def step(self, action):
        self.t, kind, info = self.t + 1, self.kind, {}
        if kind == 0: info["a"] = 1; info["b"] = {"x": 1, "y": 2.0}
        if kind == 1: info["b"] = {"y": 3.0, "x": 4}; info["a"] = 2
        if kind == 2: info["mixed"] = self.t
        if kind == 3: info["mixed"] = np.int64(self.t)
        if kind == 4: info["twice"], info["product"] = action * 2, action[0] * np.float32(3)
        if kind == 6: info["a"], info["b"] = 2**60 + 1, None
        if kind == 7: info["a"] = 0.5
        if kind == 5: info[OWN_KEY] = self.t
        return [1, 2.5] if kind == 2 else np.ones(2), 0.0, self.t > 1 + kind % 2, False, info
"""
ZEROS = np.zeros((3, 2), np.float32)


def batches_of(module, mode, is_bare=False):
    spec, options = spec_of(module.Env), {"autoreset_mode": mode}
    spec.order_enforce = not is_bare
    return [gym.make_vec(spec, 3, x, vector_kwargs=options) for x in ("compiled", "sync")]


def choose(batches, *kinds):
    for envs in batches:
        envs.set_attr("kind", kinds)
        envs.reset(seed=0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_infos_and_last_observations_are_those_of_sync(mode, tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'own'"))
    for is_bare in False, True:
        batches = batches_of(module, mode, is_bare)
        for kinds in (0, 1, 2), (1, 0, 3), (3, 2, 1), (1, 2, 3), (1, 0, 6), (6, 7, 7):
            choose(batches, *kinds)
            step_in_full(batches, ZEROS, 5)
            assert in_full(batches[0].reset()) == in_full(batches[1].reset())


def test_an_infos_own_final_obs_is_kept_as_objects_or_refused(tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'final_obs'"))
    choose(batches := batches_of(module, "NextStep"), 5, 0, 5)
    assert step_in_full(batches, ZEROS)[4]["final_obs"].tolist() == [1, None, 1]
    with pytest.raises(DynamicsError, match="needs the info's key 'final_obs'"):
        choose(batches_of(module, "SameStep"), 5, 0, 5)


def test_each_env_gets_its_action_as_it_was_listed(tmp_path):
    module = write(tmp_path, KINDS.replace("OWN_KEY", "'own'"))
    choose(batches := batches_of(module, "NextStep"), 4, 4, 4)
    with pytest.warns(UserWarning, match="compiled again"):
        assert step_in_full(batches, [[0.5, 1.0]] * 3)[4]["twice"][0] == [0.5, 1.0] * 2
    for actions in [[0, 0.5]] * 3, [(0.0, 0.5)] * 3, [ZEROS[0], np.zeros(2), ZEROS[0]]:
        step_in_full(batches, actions, 2)


class ShowReward(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        info["reward"], info["product"] = reward, np.float32(0.1) * reward
        return observation, reward, terminated, truncated, info


def test_a_wrapper_gets_a_tables_own_numbers():
    modes = "compiled", "sync"
    batches = [gym.make_vec("FrozenLake-v1", 2, x, wrappers=[ShowReward]) for x in modes]
    for envs in batches:
        envs.reset(seed=0)
    step_in_full(batches, np.array([1, 2]), 20)


def test_a_global_array_may_be_reshaped_and_the_buffers_resized(tmp_path):
    preamble = "GRID = np.arange(6.0).reshape(2, 3); ROW = np.random.default_rng(0).random(999)"
    step = "reward = GRID[1, 0]; info['sum'] = ROW.sum(dtype=np.float32)"
    module = define(tmp_path, step=step, preamble=preamble)
    before = step_alike(batches := both(module))[4]["sum"][0]
    module.GRID.resize(3, 2, refcheck=False)
    with warnings.catch_warnings(action="ignore"), np.errstate():
        assert step_alike(batches)[1].tolist() == [2, 2]
        np.setbufsize(16)
        assert step_alike(batches)[4]["sum"][0] != before


@pytest.mark.parametrize(("registry", "count"), [("set()", 1), ("weakref.WeakSet()", 2)])
def test_an_env_that_registers_itself_is_refused(registry, count, tmp_path):
    module = define(tmp_path, "ALL.add(self)", preamble=f"import weakref\nALL = {registry}")
    with pytest.raises(DynamicsError, match="would go stale"):
        gym.make_vec(spec_of(module.Env), count, "compiled")


@pytest.mark.parametrize(
    "init",
    [
        "ALL.append(('env', self))",
        "ALL.append(self.show)",
        "ALL.append(lambda: self.t)",
        "ALL[:] = ALL or [self]",
        "ALL.append(Node([])); self.log = ALL[-1].next",
        "self.owner = ALL; ALL.append(self)",
    ],
)
def test_any_way_from_a_global_to_what_steps_change_is_refused(init, tmp_path):
    module = define(tmp_path, f"self.log = []; {init}", "self.log.append(1)", preamble="ALL = []")
    with pytest.raises(DynamicsError, match="would go stale"):
        gym.make_vec(spec_of(module.Env), 3, "compiled")


def test_what_waits_for_an_envs_end_or_caches_its_method_is_no_holder(tmp_path):
    init = "weakref.finalize(self, id, 0); ALL.append(self.close); self.size = self.measure()"
    more = "@functools.cache\ndef measure(self): return 3"
    preamble = "import functools, weakref\nALL = []"
    module = define(tmp_path, init, "reward = self.size + self.t", more=more, preamble=preamble)
    assert step_alike(both(module), 2)[1].tolist() == [5, 5]


def test_settings_that_a_constructor_has_registered_can_be_edited(tmp_path):
    init = "self.settings = {'g': 1.0}; ALL.append(self.settings)"
    module = define(tmp_path, init, "reward = self.settings['g']", preamble="ALL = []")
    step_alike(batches := both(module))
    assert len(module.ALL) == 4
    for each in module.ALL:
        each["g"] = 2.0
    assert step_alike(batches)[1].tolist() == [2, 2]


def test_an_env_that_a_seeded_reset_has_registered_stays_current(tmp_path):
    module = define(tmp_path, reset="if seed is not None: ALL[seed] = self", preamble="ALL = {}")
    envs = gym.make_vec(spec_of(module.Env), 2, "compiled")
    assert not module.ALL
    envs.reset(seed=7)
    with pytest.warns(UserWarning, match="steps in Python while an env's Env is held"):
        envs.step(np.zeros(2, int))
    assert [each.t for each in module.ALL.values()] == [1, 1]


def test_wrapped_dynamics_are_not_taken_for_held_after_a_seeded_reset(recwarn):
    class Doubled(gym.RewardWrapper):
        def reward(self, reward):
            return 2 * reward

    envs = gym.make_vec("CartPole-v1", 2, "compiled", wrappers=[Doubled])
    envs.reset(seed=0)
    assert envs.step(np.zeros(2, int))[1].tolist() == [2, 2]
    assert not recwarn.list


def test_a_view_of_a_buffer_is_not_kept_as_a_copy(tmp_path):
    step = "self.view = np.frombuffer(DATA, np.uint8)"
    module = define(tmp_path, step=step, preamble="DATA = bytearray(4)")
    with pytest.raises(DynamicsError, match="keeps a view of a buffer"):
        gym.make_vec(spec_of(module.Env), 2, "compiled")


def test_an_env_sees_its_own_spec_and_its_own_count_of_steps(tmp_path):
    step = "self._elapsed_steps = 4 * self.t; reward = self.spec.max_episode_steps is None"
    module = define(tmp_path, step=step)
    step_alike(batches := both(module, mode=None, limit=5))
    assert [envs.get_attr("spec")[1].max_episode_steps for envs in batches] == [5, 5]
    step_alike(batches := both(module, mode=None))
    assert [envs.get_attr("_elapsed_steps") for envs in batches] == [(4, 4)] * 2


def test_copies_of_a_new_batch_draw_their_own_seeds(tmp_path):
    module = define(tmp_path, reset="info['x'] = self.np_random.random()")
    envs = gym.make_vec(spec_of(module.Env), 2)
    copies = envs, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))
    assert len({each.reset()[1]["x"][0] for each in copies}) == 3


@pytest.mark.parametrize(
    "value", ["Record(np.ones(2))", "Record(math.nan)", "collections.deque([(np.ones(2), 1.0)])"]
)
def test_an_info_whose_own_comparison_fails_compiles(value, tmp_path):
    preamble = "@dataclasses.dataclass\nclass Record:\n    field: object"
    module = define(tmp_path, step=f"info['x'] = {value}", preamble=preamble)
    ours, theirs = (repr(envs.step([0, 0])[4]["x"][1]) for envs in both(module))
    assert ours == theirs


@pytest.mark.parametrize(
    "actions", [[0.5, 1.0], np.array([-1, 7]), range(2), collections.deque([1, 0])]
)
def test_a_default_batch_passes_on_what_sync_does(actions, tmp_path):
    module = define(tmp_path, step="reward = action + isinstance(action, int)")
    ours, theirs = (in_full(envs.step(actions)) for envs in both(module, mode=None))
    assert ours == theirs


@pytest.mark.parametrize("body", ["SHARED.random()", "3 ** (40 + self.t) % 7"])
def test_a_method_that_meets_a_limit_is_left_to_python(body, tmp_path):
    results = []
    for mode in ("compiled", "sync"):
        preamble, more = "SHARED = np.random.default_rng(0)", f"def task(self): return {body}"
        envs = gym.make_vec(spec_of(define(tmp_path, more=more, preamble=preamble).Env), 2, mode)
        envs.reset(seed=0)
        results.append([envs.call("task") for _ in range(5)])
    assert results[0] == results[1]


def test_each_env_can_write_into_its_own_row_of_one_array(tmp_path):
    module = define(tmp_path, "self.place = np.zeros(2)", "self.place += 1")
    envs, places = both(module, 3)[0], np.arange(6.0).reshape(3, 2)
    envs.set_attr("place", list(places))
    envs.step([0, 0, 0])
    assert places.ravel().tolist() == [1, 2, 3, 4, 5, 6]
    envs.set_attr("place", [places.ravel()[start : start + 2] for start in (0, 1, 4)])
    with pytest.raises(DynamicsError, match="shared between envs"):
        envs.step([0, 0, 0])


def test_a_closure_with_a_state_of_its_own_compiles(tmp_path):
    preamble = "def noise():\n    rng = np.random.default_rng(1)\n    return lambda: rng.normal()"
    module = define(tmp_path, "self.noise = noise()", "reward = self.noise()", preamble=preamble)
    step_alike(both(module), 3)


def test_a_held_object_counts_from_when_steps_use_it(tmp_path):
    step = "if self.uses: reward = self.notes.pop()"
    module = define(tmp_path, "self.uses, self.notes = False, [1.0] * 999", step)
    batches = both(module)
    held = [envs.get_attr("notes")[0] for envs in batches]
    step_alike(batches, 3)
    for envs in batches:
        envs.set_attr("uses", True)
    step_alike(batches, 2)
    assert list(map(len, held)) == [997, 997]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_shared_table_stays_read_only_in_a_copy(clone, tmp_path):
    module = define(tmp_path, "self.table = np.zeros(20_000)", "reward = self.table[0]")
    assert not clone(both(module)[0]).get_attr("table")[1].flags.writeable


def test_a_method_does_not_see_what_was_set_on_the_wrapper(tmp_path):
    module = define(tmp_path, more="def get(self): return getattr(self, 'bonus', 0)")
    for envs in both(module, mode=None, limit=9):
        envs.set_attr("bonus", 3)
        assert (envs.call("get"), envs.get_attr("bonus")) == ((0, 0), (3, 3))


def test_the_trial_releases_nothing_of_the_envs(tmp_path):
    preamble = """
    RELEASED = []
    class Scratch:
        size = 2.0
        def __del__(self): RELEASED.append("scratch")
    """
    init = "self.used, self.unused, self.xp = Scratch(), Scratch(), np; self.log = open(__file__)"
    more = "def __del__(self): RELEASED.append('env')\ndef close(self): self.log.close()"
    step = "self.used.t = reward = self.t * self.used.size"
    module = define(tmp_path, init, step, more=more, preamble=preamble)
    with gym.make_vec(spec_of(module.Env), 2, "compiled") as envs:
        envs.reset(seed=0)
        envs.set_attr("t", 0.5)  # which takes another trial
        assert envs.step([0, 0])[1].tolist() == [3, 3]
        gc.collect()
        assert (module.RELEASED, envs.get_attr("log")[0].closed) == ([], False)


def test_an_argument_that_one_env_keeps_is_not_taken_for_held(tmp_path, recwarn):
    module = define(tmp_path, step="reward = self.config['g']")
    module.Env.__init__ = lambda self, config: vars(self).update(t=0, config=config)
    envs = gym.make_vec(spec_of(module.Env), 1, "compiled", config={"g": 2.0})
    envs.reset(seed=0)
    assert (envs.step([0])[1].tolist(), recwarn.list) == ([2], [])


def test_a_restore_locks_no_array_of_the_programs(tmp_path):
    module = define(tmp_path, "self.canvas = CANVAS", preamble="CANVAS = np.zeros(20_000)")
    envs = both(module)[0]
    gym.restore(envs, gym.snapshot(envs))
    assert envs.get_attr("canvas")[0].flags.writeable


def test_a_method_that_getattr_forwards_runs_once_and_counts(tmp_path):
    preamble = "class Game:\n    level = 0\n    def advance(self): self.level += 1"
    more = "def __getattr__(self, name): return getattr(vars(self).get('game'), name)"
    init = "self.game = Game(); self.game.level = 0"
    module = define(tmp_path, init, "reward = self.game.level", more=more, preamble=preamble)
    step_alike(batches := both(module))
    for envs in batches:
        envs.call("advance")
    assert step_alike(batches)[1].tolist() == [1, 1]


def test_the_backend_after_a_refusal_draws_what_it_would_have(tmp_path):
    module = define(tmp_path, "self.noise = np.random.rand()", "reward = np.random.rand()")
    np.random.seed(0)
    with pytest.warns(UserWarning, match="cannot be compiled"):
        envs = gym.make_vec(spec_of(module.Env), 2)
    assert list(envs.get_attr("noise")) == np.random.RandomState(0).rand(2).tolist()


def test_the_garbage_of_a_nested_function_is_no_holder(tmp_path, recwarn):
    reset = "def carve(n): return n and self.t + carve(n - 1)\ninfo['x'] = carve(3)"
    step_alike(both(define(tmp_path, reset=reset)))
    assert not recwarn.list


@pytest.mark.parametrize(
    ("init", "reset", "draw"),
    [
        ("self.inner = Inner()", "self.inner.reset(seed=seed)", "self.inner.np_random"),
        (
            "self.rng = None",
            "if seed is not None: self.rng = np.random.default_rng(seed)",
            "self.rng",
        ),
    ],
)
def test_a_generator_that_only_a_seeded_reset_makes_is_tried(init, reset, draw, tmp_path):
    preamble = "class Inner(gym.Env):\n    def reset(self, seed=None): super().reset(seed=seed)"
    module = define(tmp_path, init, f"reward = {draw}.random()", reset=reset, preamble=preamble)
    step_alike(both(module), 3)


def test_a_held_closure_of_the_first_env_stays_current(tmp_path):
    module = define(tmp_path, "self.peek = lambda: self.t", "reward = self.peek()")
    batches = both(module, mode=None)
    peek = batches[0].envs[0].unwrapped.peek
    step_alike(batches, 9)
    assert peek() == 9


def test_a_trial_does_not_go_by_an_objects_own_way_of_copying(tmp_path):
    preamble = """
    class Sharing:
        def __init__(self): self.counts = np.zeros(1)
        def __deepcopy__(self, memo): return self
    """
    step = "self.helper.counts += 1.25; reward = self.helper.counts[0]"
    step_alike(both(define(tmp_path, "self.helper = Sharing()", step, preamble=preamble)))


def test_the_trial_leaves_no_trace_in_globals(tmp_path):
    init = "self.noise = np.random.rand(); Env.count += 1"
    reset = "if seed is not None: np.random.seed(seed); Env.seeded += 1"
    module = define(tmp_path, init, "reward = self.noise * 1.375", more="count = seeded = 0")
    np.random.seed(0)
    gym.make_vec(spec_of(module.Env), 2, "compiled")
    assert (module.Env.count, np.random.rand()) == (2, np.random.RandomState(0).rand(3)[2])
    module = define(tmp_path, reset=reset, more="count = seeded = 0")
    np.random.seed(5)
    gym.make_vec(spec_of(module.Env), 2, "compiled")
    assert (module.Env.seeded, np.random.rand()) == (0, np.random.RandomState(5).rand())


def test_an_object_in_an_info_or_an_error_is_whole_and_current(tmp_path):
    step = """
    self.node.next.append(self.t)
    info["node"] = self.node
    if self.t == 3:
        raise KeyError(self.node)
    """
    module = define(tmp_path, "self.node = Node([]); self.node.same = self.node.next", step)
    envs, actions = both(module)[0], np.zeros(2, int)
    nodes = [envs.step(actions)[4]["node"][1] for _ in range(2)]
    assert [(each.next, each.same is each.next) for each in nodes] == [([1], True), ([1, 2], True)]
    with pytest.raises(KeyError) as raised:
        envs.step(actions)
    assert raised.value.args[0].next == [1, 2, 3]


def test_the_links_that_a_chain_leaves_behind_are_freed(tmp_path):
    step = "self.node.next = Node(None, np.zeros(2000)); self.node = self.node.next"
    module = define(tmp_path, "self.node = Node(); self.spare = Node()", step, "self.t")
    envs = gym.make_vec(spec_of(module.Env), 2, "compiled")
    envs.reset(seed=0)
    first = weakref.ref(envs.get_attr("node")[0])
    for _ in range(2000):
        envs.step(np.zeros(2, int))
    assert first() is None
    assert pickle.loads(pickle.dumps(envs)).call("show") == ("2000", "2000")
