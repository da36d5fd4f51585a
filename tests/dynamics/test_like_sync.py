"""What a program does to compiled dynamics between the steps has the effect that it has on sync."""

import collections
import copy
import functools
import itertools
import logging
import math
import pickle
import random
import sys
import warnings
import weakref
from dataclasses import dataclass, field, make_dataclass, replace

import cloudpickle
import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import Dynamics, DynamicsEnv
from gymcore.error import NeedsSingleEnvs
from gymcore.spaces import Box, Discrete
from tests.support.compare import assert_same


def restored(envs):
    gym.restore(envs, gym.Snapshot.from_bytes(gym.snapshot(envs).to_bytes()))
    return envs


COPIES = {
    "itself": lambda envs: envs,
    "copy": copy.deepcopy,
    "pickle": lambda envs: pickle.loads(cloudpickle.dumps(envs)),
    "snapshot": restored,
}


def steps(envs, count=2):
    return [envs.step(np.ones(envs.num_envs, int))[:2] for _ in range(count)]


def assert_like_sync(spec, script, mode=None):
    """Play a script on both backends, after which the compiled batch must be out of Python."""
    results = []
    for each in (mode, "sync"):
        envs = gym.make_vec(spec, 3, each)
        envs.reset(seed=0)
        results.append([script(envs), steps(envs, 20)])
        if each != "sync":
            assert envs._singles.batch is None
    assert_same(*results)


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("seed", [5, 2**70, 2**130, "assigned"])
def test_generators_spawn_the_children_of_their_seeds(seed, way):
    def script(envs):
        if seed == "assigned":
            envs.set_attr("np_random", np.random.default_rng(np.array([1, 2])).spawn(3))
        else:
            envs.reset(seed=seed)
        draws = []
        for _ in range(3):
            draws.append([each.spawn(1)[0].random() for each in envs.np_random])
            steps(envs, 8)
            envs = COPIES[way](envs)
        return draws

    assert_like_sync("CartPole-v1", script)


@dataclass(frozen=True)
class Weights:
    gain: float = 1.0
    weights: np.ndarray = field(default_factory=lambda: np.full(3, 0.5))
    bias: list = field(default_factory=lambda: [0.0])


def weigh(p, state, action, rng):
    reward = p.weights[0] / 3 + math.copysign(p.gain, p.bias[0]) + p.bias[0]
    return state + rng.random(), reward, state > 3


def define(parameters=Weights, initial=lambda p, rng: rng.random(), options=None, **members):
    dynamics = Dynamics(
        parameters=parameters,
        initial=initial,
        transition=members.pop("transition", weigh),
        observation=lambda p, state: state,
        options=options,
    )
    members |= {"action_space": Discrete(2), "observation_space": Box(-np.inf, np.inf, (), float)}
    cls = type("Defined", (DynamicsEnv,), {"dynamics": dynamics, **members})
    return gym.EnvSpec("Defined-v0", cls, disable_env_checker=True)


@dataclass(frozen=True)
class Converted(Weights):
    total: float = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "gain", math.radians(self.gain))
        object.__setattr__(self, "total", float(self.weights.sum()))


def test_a_records_constructor_runs_only_when_a_parameter_is_set():
    def script(envs):
        envs.set_attr("weights", table := np.ones(3))
        envs.set_attr("state", 0.0)
        results = steps(envs)
        table[0] = 4
        results += steps(envs, 8)
        return results, [np.array(envs.get_attr(name)) for name in ("gain", "total", "weights")]

    assert_like_sync(define(Converted), script)


def test_a_record_with_its_own_init_has_it_run():
    @dataclass(init=False)
    class Doubled:
        gain: float = 1.0

        def __init__(self, gain):
            self.gain = 2 * gain

    spec = define(Doubled, transition=lambda p, state, action, rng: (state, p.gain, False))
    assert_like_sync(spec, lambda envs: envs.set_attr("gain", [1, 2, 3]))


def use(self, table):
    self.weights = table


def fail_late(self):
    self.gain += 1
    if self.np_random_seed == 1:
        raise KeyError


MEMBERS = {
    "lane_methods": ("use", "table", "generator", "fail_late"),
    "use": use,
    "table": lambda self: self.weights,
    "generator": lambda self: self.np_random,
    "fail_late": fail_late,
    "drawn": property(lambda self: self.np_random.random()),
    "given": property(lambda self: self.weights, use),
}


def edited_later(envs, table):
    results = steps(envs, 8)
    table[0] = 4
    return results + steps(envs)


def failing(envs):
    with pytest.raises(KeyError):
        envs.call("fail_late")


@pytest.mark.parametrize(
    "script",
    [
        lambda envs: (envs.call("use", table := np.ones(3)), edited_later(envs, table)),
        lambda envs: (envs.set_attr("given", table := np.ones(3)), edited_later(envs, table)),
        lambda envs: edited_later(envs, envs.call("table")[1]),
        lambda envs: edited_later(envs, envs.get_attr("given")[1]),
        lambda envs: envs.call("generator")[1].random(),
        lambda envs: [envs.get_attr("drawn"), envs.call("get_wrapper_attr", "drawn")],
        failing,
    ],
)
@pytest.mark.parametrize("mode", [None, "compiled"])
def test_methods_and_properties_have_all_their_effects(script, mode):
    assert_like_sync(define(**MEMBERS), script, mode)


def test_a_batch_too_large_for_single_envs_refuses_to_exchange_a_table(monkeypatch):
    monkeypatch.setattr("gymcore_compiler.batch.columns.exchange.MAX_ENVS", 1)
    envs = gym.make_vec(define(**MEMBERS), 2, "compiled")
    envs.reset(seed=0)
    assert envs.get_attr("drawn") != envs.get_attr("drawn")
    for call in (("use", np.ones(3)), ("table",), ("generator",)):
        with pytest.raises(NeedsSingleEnvs, match="follow edits"):
            envs.call(*call)


def test_an_envs_own_setattr_sees_what_is_set():
    def limit(self, name, value):
        DynamicsEnv.__setattr__(self, name, min(value, 2.0) if name == "gain" else value)

    assert_like_sync(define(__setattr__=limit), lambda envs: envs.set_attr("gain", 50.0))


def test_an_env_with_its_own_generator_property_runs_sync():
    spec = define(np_random=property(lambda self: np.random.default_rng(1)))
    assert isinstance(gym.make_vec(spec, 2), gym.vector.SyncVectorEnv)


@pytest.mark.parametrize(
    ("name", "table"), [("weights", np.full(3, 0.5, np.float32)), ("bias", [-0.0]), ("bias", [0])]
)
def test_tables_that_are_only_equal_stay_apart(name, table):
    def rewards(mode):
        envs = gym.make_vec(define(), 2, mode)
        envs.reset(seed=0)
        setattr(envs.envs[1].unwrapped, name, copy.copy(table))
        return steps(envs), repr(envs.get_attr(name))

    assert_same(rewards(None), rewards("sync"))


def assigning(envs, **values):
    for name, each in values.items():
        for env, value in zip(envs.envs, each, strict=True):
            setattr(env.unwrapped, name, value)


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize(
    "share",
    [
        lambda envs: envs.set_attr("weights", np.ones(3)),
        lambda envs: assigning(envs, weights=[np.ones(3)] * 3),
        lambda envs: assigning(envs, weights=[one := np.ones(3), np.ones(3), one]),
        lambda envs: assigning(envs, weights=envs.get_attr("weights")[:1] * 3),
    ],
)
def test_a_table_that_envs_share_stays_one(share, way):
    def script(envs):
        share(envs)
        steps(envs, 300)
        envs = COPIES[way](envs)
        envs.get_attr("weights")[0][0] = 7
        return steps(envs)

    assert_like_sync(define(), script)


def test_a_table_that_toy_text_envs_share_stays_one():
    envs = gym.make_vec("FrozenLake-v1", 3)
    envs.reset(seed=0)
    assigning(envs, initial_state_distrib=[np.eye(16)[4].copy()] * 3)
    steps(envs)
    envs.get_attr("initial_state_distrib")[0][:] = np.eye(16)[8]
    assert envs.reset()[0].tolist() == [8] * 3


def test_attributes_that_are_only_equal_or_that_snapshots_skip_are_kept():
    def build(self):
        DynamicsEnv.__init__(self)
        self.count, self.log, self.gone = 0, [], 1

    def script(envs):
        assigning(envs, count=[0, 0.0, False], log=[[]] * 3, cache=[1, 2, 3])
        del envs.envs[1].unwrapped.gone
        steps(envs, 20)
        envs.get_attr("log")[0].append(1)
        found = [repr(envs.get_attr(name)) for name in ("count", "log", "cache")]
        steps(envs, 20)
        return found, envs.call("has_wrapper_attr", "gone")

    assert_like_sync(define(__init__=build, snapshot_skips=("cache",)), script)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_viewer_that_keeps_its_env_sees_the_present_state(is_late):
    def build(self):
        DynamicsEnv.__init__(self, "ansi")
        self.viewer = None if is_late else {"env": self, "frames": 0}

    def draw(self, mode):
        self.viewer = self.viewer or {"env": self, "frames": 0}
        self.viewer["frames"] += 1
        return f"{self.viewer['frames']} {self.viewer['env'].state}"

    def frames(mode):
        envs = gym.make_vec(spec, 2, mode)
        envs.reset(seed=0)
        return [(envs.render(), steps(envs)) for _ in range(3)]

    spec = define(__init__=build, draw=draw, metadata={"render_modes": ["ansi"], "render_fps": 1})
    assert_same(frames(None), frames("sync"))


LEVEL = 0.0


def narrowing(self):
    if self.x:
        object.__setattr__(self, "x", np.float32(self.x))


def levelling(self):
    self.x += LEVEL


def checking(self):
    assert self.x >= 0


def first_state(p, rng, options):
    if options.x is None or options.x > 9:
        return 0.25 if options.x is None else options.x
    return float(options.x * 3.3 + isinstance(options.x, int)) + rng.uniform(0, options.x)


@pytest.mark.parametrize(
    ("default", "post_init", "is_in_columns"),
    [
        (None, None, True),
        (1, None, True),
        (np.float32(0.1), None, True),
        (0.0, narrowing, True),
        (0.0, checking, True),
        (0.1, narrowing, False),
        (0.0, levelling, False),
        (field(default_factory=lambda: LEVEL), None, False),
    ],
)
def test_options_are_what_their_record_makes_them(default, post_init, is_in_columns, monkeypatch):
    def script(envs):
        assert getattr(envs, "_is_dynamics", is_in_columns) == is_in_columns
        monkeypatch.setitem(globals(), "LEVEL", 0.0)
        results = envs.reset(options={"x": 0.3}), steps(envs, 9), envs.reset()
        monkeypatch.setitem(globals(), "LEVEL", 0.5)
        return results

    members = {"__post_init__": post_init} if post_init else {}
    options = make_dataclass(
        "Options", [("x", float, default)], namespace=members, frozen=post_init is narrowing
    )
    options.__module__ = __name__
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*compiled again")
        assert_like_sync(define(initial=first_state, options=options), script, "compiled")


def test_a_string_option_may_default_to_none():
    def initial(p, rng, options):
        return 1.0 if options.x is None else 2.0 + (options.x == "a")

    spec = define(initial=initial, options=make_dataclass("Options", [("x", str, None)]))
    with pytest.warns(UserWarning, match="compiled again"):
        assert_like_sync(
            spec, lambda envs: [envs.reset(options={"x": x}) for x in "ab"], "compiled"
        )


def test_building_a_batch_shows_nothing_of_the_rules(capsys, caplog):
    log = logging.getLogger("rules")

    def noisy(p, state, action, rng):
        print("step")
        warnings.warn("step", stacklevel=1)
        log.warning("step")
        return state, 0.0, False

    with warnings.catch_warnings(record=True, action="always") as caught:
        envs = gym.make_vec(define(transition=noisy), 2, "compiled")
        envs.reset()
        steps(envs, 1)
    assert (capsys.readouterr().out, len(caught), len(caplog.records)) == ("step\n" * 2, 2, 2)


CALLS, COUNT, SOURCE = [], np.zeros(1), np.random.default_rng(0)


def listing():
    CALLS.append(1)
    return len(CALLS)


def counting():
    COUNT[0] += 1
    return COUNT[0]


def raising_the_level():
    global LEVEL
    LEVEL += 1
    return LEVEL


@pytest.mark.parametrize(
    "effect", [listing, counting, raising_the_level, lambda: SOURCE.random(), random.random]
)
def test_rules_that_change_globals_start_from_them_as_they_were(effect, monkeypatch):
    def rewards(mode):
        fresh = {"CALLS": [], "COUNT": np.zeros(1), "SOURCE": np.random.default_rng(0), "LEVEL": 0}
        for name, value in fresh.items():
            monkeypatch.setitem(globals(), name, value)
        random.seed(0)
        envs = gym.make_vec(
            define(transition=lambda p, x, action, rng: (x, effect(), False)), 2, mode
        )
        envs.reset(seed=0)
        return steps(envs)

    with pytest.warns(UserWarning, match="sync backend"):
        assert_same(rewards(None), rewards("sync"))


def aliasing(env, number, kept):
    env.shown = env.weights[:2]


def seeding(env, number, kept):
    env.action_space = Discrete(2, seed=number)


BUILDS = {
    "id": lambda env, number, kept: setattr(env, "tag", number),
    "late id": lambda env, number, kept: setattr(env, "tag", [number == 3]),
    "class of a number": lambda env, number, kept: setattr(env, "tag", 0.0 if number else 0),
    "sign of a zero": lambda env, number, kept: setattr(env, "bias", [-0.0 if number else 0.0]),
    "seeded space": seeding,
    "closure": lambda env, number, kept: setattr(env, "tag", lambda: env.state),
    "view of a table": aliasing,
    "registered part": lambda env, number, kept: kept.append(vars(env).setdefault("tag", [])),
    "registered": lambda env, number, kept: kept.append(env),
    "weakly registered": lambda env, number, kept: kept.append(weakref.ref(env)),
}


def constructing(name):
    def build(self):
        DynamicsEnv.__init__(self)
        BUILDS[name](self, next(numbers), kept)

    numbers, kept = itertools.count(), []
    return define(__init__=build), numbers


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.filterwarnings("ignore:Batches run on the sync backend")
def test_envs_are_in_columns_unless_their_parameters_differ_or_are_held(name):
    is_apart = name in (
        "sign of a zero",
        "closure",
        "view of a table",
        "registered",
        "weakly registered",
    )
    assert getattr(gym.make_vec(constructing(name)[0], 5), "_is_dynamics", False) != is_apart


@pytest.mark.parametrize("name", [x for x in BUILDS if not x.endswith("registered")])
def test_envs_that_differ_are_compiled_and_each_is_built_once(name):
    def results(mode):
        spec, numbers = constructing(name)
        envs = gym.make_vec(spec, 5, mode)
        found = [next(numbers), envs.reset(seed=0), steps(envs)]
        if name == "seeded space":
            return found, [space.sample() for space in envs.get_attr("action_space")]
        has_tag = envs.call("has_wrapper_attr", "tag")[0]
        return found, has_tag and repr(envs.get_attr("tag"))

    assert_same(results("compiled"), results("sync"))


def test_a_class_takes_the_snapshot_that_its_dynamics_had_in_columns():
    specs = define(), constructing("sign of a zero")[0]
    columns, objects = (gym.make_vec(spec, 3) for spec in specs)
    assert (columns._is_dynamics, objects._is_dynamics) == (True, False)
    columns.reset(seed=0)
    columns.set_attr("gain", [1, 2, 3])
    steps(columns, 5)
    gym.restore(objects, gym.snapshot(columns))
    options = {"reset_mask": np.array([True, False, False])}
    assert_same(objects.reset(options=options), columns.reset(options=options))
    assert_same(steps(objects, 9), steps(columns, 9))


def test_envs_that_share_what_they_were_given_are_in_columns():
    def build(self, config, table):
        DynamicsEnv.__init__(self, weights=table)
        self.config, self.lost = config, math.nan
        self.noise, self.queue = np.random.default_rng(0), collections.deque([{1}], 2)

    for count in (1, 3):
        envs = gym.make_vec(define(__init__=build), count, config={"a": []}, table=np.ones(3))
        assert envs._is_dynamics


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("is_part", [False, True])
def test_a_space_that_every_env_is_given_stays_one(is_part, way):
    def draws(mode):
        def build(self):
            DynamicsEnv.__init__(self)
            self.observation_space = gym.spaces.Tuple([given]) if is_part else given
            self.action_space = Discrete(2, seed=1)

        given = Box(0, 9, (), float, seed=0)
        rules = define().entry_point.dynamics
        if is_part:
            rules = replace(rules, observation=lambda p, state: (state,))
        cls = type("Given", (DynamicsEnv,), {"dynamics": rules, "__init__": build})
        envs = gym.make_vec(gym.EnvSpec("Given-v0", cls, disable_env_checker=True), 3, mode)
        assert mode == "sync" or envs._is_dynamics
        envs.reset(seed=0)
        envs = COPIES[way](envs)
        spaces = *envs.get_attr("observation_space"), *envs.get_attr("action_space")
        return [[space.sample() for _ in range(8)] for space in spaces]

    assert_same(draws("compiled"), draws("sync"))


def test_a_default_that_has_one_row_twice_keeps_it_so():
    @dataclass(frozen=True)
    class Rows:
        rows: list = field(default_factory=lambda: [[0.0]] * 2)

    def script(envs):
        envs.get_attr("rows")[1][0][0] = 5.0
        return steps(envs)

    spec = define(Rows, transition=lambda p, state, action, rng: (state, p.rows[1][0], False))
    assert_like_sync(spec, script)


def test_each_env_builds_its_own_options():
    @dataclass(frozen=True)
    class Jittered:
        start: float = 0.0

        def __post_init__(self):
            object.__setattr__(self, "start", self.start and random.random())

    def script(envs):
        random.seed(0)
        return envs.reset(options={"start": 1.0})[0], random.random()

    assert_like_sync(define(initial=lambda p, rng, given: given.start, options=Jittered), script)


def test_a_snapshot_has_the_generators_of_the_envs_spaces():
    envs = gym.make_vec("CartPole-v1", 2)
    envs.reset(seed=0)
    envs.get_attr("action_space")[1].seed(1)
    saved = gym.snapshot(envs)
    draws = []
    for _ in range(2):
        draws.append([envs.get_attr("action_space")[1].sample() for _ in range(20)])
        gym.restore(envs, saved)
    assert draws[0] == draws[1]


def test_an_attribute_that_snapshots_skip_is_not_lost():
    envs = gym.make_vec(define(snapshot_skips=("label",), label="none"), 2)
    envs.reset(seed=0)
    envs.set_attr("label", ["a", "b"])
    gym.restore(envs, gym.snapshot(envs))
    assert envs.get_attr("label") == copy.deepcopy(envs).get_attr("label") == ("a", "b")


@dataclass(frozen=True)
class Style:
    @functools.cached_property
    def marks(self):
        return []


class Pen:
    def __init__(self):
        self.marks = []

    def __call__(self):
        self.marks.append(1)
        return len(self.marks)


class ForgetfulPen(Pen):
    def __getstate__(self):
        return {"marks": [1, 1]}


def with_a_view(self):
    self.canvas = np.zeros(4)
    self.panel = self.canvas[:2]


def with_a_bound_builtin(self):
    self.marks = []
    self.mark = self.marks.append


def with_a_locked_array(self):
    self.canvas = [np.zeros(4)]
    self.canvas[0].flags.writeable = False


def with_bounds(self):
    self.observation_space = Box(-np.inf, np.inf, (), float)
    self.low = self.observation_space.low


class Place:
    def __init__(self, name):
        self.name, self.near, self.pen = name, set(), Pen()

    def __hash__(self):
        return self.name


def two_places():
    first, second = Place(1), Place(2)
    first.near.add(second)
    second.near.add(first)
    return first


def thinned(cells):
    cells.difference_update(range(40, 360))
    return cells


def assign(name, make):
    return lambda self: setattr(self, name, make())


# Each has a constructor, and what a frame does and shows.
OWN_PARTS = {
    "a view": (with_a_view, lambda x: (x.panel.fill(1), x.canvas.sum())),
    "a built-in method": (with_a_bound_builtin, lambda x: (x.mark(1), len(x.marks))),
    "a callable object": (assign("pen", Pen), lambda x: x.pen()),
    "a method": (assign("pen", lambda: Pen().__call__), lambda x: x.pen()),
    "a way to copy": (assign("pen", ForgetfulPen), lambda x: x.pen()),
    "a frozen object": (
        assign("style", Style),
        lambda x: (x.style.marks.append(1), len(x.style.marks)),
    ),
    "a locked array": (with_a_locked_array, lambda x: x.canvas[0].flags.writeable),
    "a reshaped array": (assign("a", lambda: np.ones(4).reshape(2, 2)), lambda x: x.a.sum()),
    "a space's bounds": (with_bounds, lambda x: x.low is x.observation_space.low),
    "a viewer with the generator": (
        assign("kept", list),
        lambda x: (x.kept.append(x.np_random), x.kept[0].random()),
    ),
    "the generator as an attribute": (
        assign("rng", lambda: None),
        lambda x: (setattr(x, "rng", x.rng or x.np_random), x.rng.random()),
    ),
    "a weak reference": (
        assign("seen", list),
        lambda x: (x.seen.append(weakref.ref(x)), x.seen[0]().full_state),
    ),
    "a space's generator": (
        assign("action_space", lambda: Discrete(1000, seed=3)),
        lambda x: x.action_space.sample(),
    ),
    "a change of what is shared": (
        assign("rows", lambda: [[0]] * 2),
        lambda x: (x.rows[0] is x.rows[1], x.rows.__setitem__(1, [0])),
    ),
    "two attributes that become one": (
        lambda x: vars(x).update(first=[0], second=[0]),
        lambda x: (x.first is x.second, setattr(x, "first", x.second)),
    ),
    "a view that is made later": (
        assign("canvas", lambda: np.zeros(4)),
        lambda x: (
            x.canvas.fill(1),
            vars(x).setdefault("panel", x.canvas[:2]).sum(),
            x.canvas.fill(0),
        ),
    ),
    "the env's id": (assign("ids", set), lambda x: (x.ids.add(id(x)), len(x.ids))),
    "objects in each other's sets": (assign("place", two_places), lambda x: x.place.pen()),
    "a set with a history": (
        assign("cells", lambda: thinned(set(range(0, 400, 8)))),
        lambda x: list(x.cells),
    ),
    "metadata": (
        assign("metadata", lambda: {"render_modes": ["ansi"], "render_fps": 1}),
        lambda x: x.metadata.setdefault("first", x.full_state),
    ),
}


@pytest.mark.parametrize(("init", "show"), OWN_PARTS.values(), ids=OWN_PARTS)
def test_each_env_has_its_own_attributes_as_its_constructor_built_them(init, show):
    def build(self):
        DynamicsEnv.__init__(self, "ansi")
        init(self)

    def frames(mode):
        envs = gym.make_vec(spec, 3, mode)
        assert mode == "sync" or envs._is_dynamics
        envs.reset(seed=0)
        return [(envs.render(), steps(envs)) for _ in range(3)]

    spec = define(
        __init__=build,
        draw=lambda self, mode: str(show(self)),
        metadata={"render_modes": ["ansi"], "render_fps": 1},
    )
    assert_same(frames(None), frames("sync"))


def test_a_frozen_attribute_is_the_envs_own_object():
    def build(self):
        DynamicsEnv.__init__(self)
        self.own, self.common = Style(), common

    def script(envs):
        envs.get_attr("own")[1].marks.append(1)
        steps(envs, 20)
        marks = [list(each.marks) for each in envs.get_attr("own")]
        return marks, [each is common for each in envs.get_attr("common")]

    common = Style()
    assert_like_sync(define(__init__=build), script)


def test_a_frame_may_be_the_envs_own_canvas_even_after_an_error():
    def build(self):
        DynamicsEnv.__init__(self, "ansi")
        self.canvas, self.config = np.zeros(2), config

    def draw(self, mode):
        self.canvas[0] += 1
        if self.canvas[0] == 2:
            raise LookupError
        return self.canvas

    def script(envs):
        envs.render()[1][1] = 5
        for _ in range(3):
            with pytest.raises(LookupError):
                envs.render()
        steps(envs)
        shared = {*map(id, copy.deepcopy(envs).get_attr("config"))}
        return np.array(envs.render()), len(shared)

    config, metadata = {}, {"render_modes": ["ansi"], "render_fps": 1}
    assert_like_sync(define(__init__=build, draw=draw, metadata=metadata), script)


@pytest.mark.parametrize("is_plain", [False, True])
def test_only_a_package_that_says_so_is_taken_for_plain(tmp_path, monkeypatch, is_plain):
    name = f"gymcore_counted_{is_plain}"
    source = f"from gymcore_classic_control import CartPoleEnv\n__plain_envs__ = {is_plain}\n"
    source += "builds = 0\nclass Env(CartPoleEnv):\n    def __init__(self):\n"
    source += "        global builds\n        builds += 1\n        super().__init__()\n"
    (tmp_path / f"{name}.py").write_text(source, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    gym.make_vec(gym.EnvSpec("Counted-v0", f"{name}:Env"), 50, "compiled")
    assert sys.modules.pop(name).builds == (9 if is_plain else 50)


def test_a_snapshot_has_the_generators_that_constructors_gave_the_spaces():
    def build(self):
        DynamicsEnv.__init__(self)
        self.action_space = Discrete(2, seed=3)

    def script(envs):
        saved = gym.snapshot(envs)
        first = [[x.sample() for _ in range(30)] for x in envs.get_attr("action_space")]
        gym.restore(envs, saved)
        return first, [[x.sample() for _ in range(30)] for x in envs.get_attr("action_space")]

    assert_like_sync(define(__init__=build), script)


@pytest.mark.parametrize("way", [*COPIES, "another batch"])
def test_the_spaces_among_an_authors_attributes_survive_a_copy_after_a_frame(way):
    def build(self):
        DynamicsEnv.__init__(self, "ansi")
        self.action_space = self.moves = Discrete(2, seed=1)
        self.goals, self.dtypes = Discrete(1000, seed=2), {"goal": np.float32}

    def play(mode):
        envs = gym.make_vec(spec, 3, mode)
        envs.reset(seed=0)
        envs.render()
        steps(envs, 20)
        if way in COPIES:
            return COPIES[way](envs).render()
        gym.restore(other := gym.make_vec(spec, 3, mode), gym.snapshot(envs))
        return other.render()

    spec = define(
        __init__=build,
        draw=lambda self, mode: f"{self.moves is self.action_space} {self.goals.sample()}",
        metadata={"render_modes": ["ansi"], "render_fps": 1},
    )
    assert_same(play(None), play("sync"))


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("name", ["action_space", "observation_space"])
def test_spaces_that_nobody_has_seeded_sample_apart(way, name):
    envs = gym.make_vec("Pendulum-v1", 4)
    envs.reset(seed=0)
    spaces = COPIES[way](envs).get_attr(name)
    assert len({np.array([each.sample(), each.sample()]).tobytes() for each in spaces}) == 4


@pytest.mark.parametrize("is_read_before", [False, True])
@pytest.mark.parametrize("name", ["action_space", "observation_space"])
def test_unseeded_spaces_repeat_their_samples_after_each_restore(name, is_read_before):
    def samples(envs):
        return [each.sample() for each in envs.get_attr(name)]

    envs, other = (gym.make_vec("Pendulum-v1", 3) for _ in range(2))
    envs.reset(seed=0)
    if is_read_before:
        envs.get_attr(name)
    saved, first = gym.snapshot(envs), samples(envs)
    for each in (envs, other, other):
        gym.restore(each, saved)
        assert_same(samples(each), first)


def test_one_space_for_both_actions_and_observations_stays_one():
    def build(self):
        DynamicsEnv.__init__(self)
        self.action_space = self.observation_space = Discrete(2)

    rules = Dynamics(
        parameters=Weights,
        initial=lambda p, rng: 0,
        transition=lambda p, state, action, rng: (1 - state, 0.0, False),
        observation=lambda p, state: state,
    )
    cls = type("Twice", (DynamicsEnv,), {"dynamics": rules, "__init__": build})
    envs = gym.make_vec(gym.EnvSpec("Twice-v0", cls), 3, "compiled")
    pairs = zip(envs.get_attr("action_space"), envs.get_attr("observation_space"), strict=True)
    assert [first is second for first, second in pairs] == [True] * 3


def test_a_copy_after_a_snapshot_has_the_generators_that_the_spaces_have_now():
    envs = gym.make_vec("Pendulum-v1", 3)
    envs.reset(seed=0)
    gym.snapshot(envs)
    for space in envs.get_attr("observation_space"):
        space.sample()
    both = copy.deepcopy(envs), envs
    for name in ("observation_space", "action_space"):
        assert_same(*([space.sample() for space in each.get_attr(name)] for each in both))
