"""Compiled dynamics keep the attributes that their rules do not read on the envs themselves."""

import copy
import pickle
import threading
import warnings
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest

import gymcore as gym
from gymcore.dynamics import DynamicsEnv, StateView
from gymcore.error import NeedsSingleEnvs, SnapshotError
from gymcore.spaces import Discrete
from gymcore.vector.arguments import MAX_ENVS
from tests.dynamics.test_like_sync import COPIES, assert_like_sync, define, steps
from tests.support.compare import assert_same

COMMON = [0]


def build(self, size=1):
    DynamicsEnv.__init__(self)
    self.log, self.goals, self.own_id, self.size = [], Discrete(10**6), id(self), size


def with_common(self):
    build(self)
    self.common = COMMON


def results_of(spec, script):
    """Return what a script gives on a default batch and on sync, wherever the first ends up."""
    results = []
    for mode in (None, "sync"):
        with warnings.catch_warnings(action="ignore"):
            envs = gym.make_vec(spec, 3, mode)
            envs.reset(seed=0)
            results.append(script(envs))
    return results


def state_of(self):
    return self.state


def with_a_method(self):
    build(self)
    self.tools = {"look": state_of.__get__(self)}


@pytest.mark.parametrize("mode", ["compiled", "sync"])
def test_a_restore_refuses_envs_that_were_built_with_other_arguments(mode):
    spec = define(__init__=build)
    source, target = gym.make_vec(spec, 3, mode), gym.make_vec(spec, 3, mode, size=2)
    source.reset(seed=0)
    with pytest.raises(SnapshotError, match="size=1 in the snapshot, and 2 here"):
        gym.restore(target, gym.snapshot(source))


def test_so_it_does_for_a_plain_package():
    source, target = gym.make_vec("Pendulum-v1", 20), gym.make_vec("Pendulum-v1", 20, g=1.0)
    with pytest.raises(SnapshotError, match=r"g=10\.0 in the snapshot"):
        gym.restore(target, gym.snapshot(source))


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("init", [build, with_common])
def test_each_snapshot_has_the_attributes_of_its_own_time(init, is_held):
    def script(envs):
        saved, found = [gym.snapshot(envs), gym.snapshot(envs)], []
        logs = envs.get_attr("log") if is_held else None
        for number in range(2):
            (logs or envs.get_attr("log"))[1].append(number)
            steps(envs, 20)
            saved += gym.snapshot(envs), gym.snapshot(envs)
        for each in (*saved, *reversed(saved)):
            gym.restore(envs, each)
            found.append((copy.deepcopy(envs.get_attr("log")), steps(envs)))
        return found

    assert_like_sync(define(__init__=init), script)


def test_a_snapshot_follows_edits_to_a_global_that_the_envs_have():
    def script(envs):
        COMMON[0] = 1
        gym.snapshot(envs)
        COMMON[0] = 2
        saved = gym.snapshot(envs)
        COMMON[0] = 3
        gym.restore(envs, saved)
        return [(list(each), each is COMMON) for each in envs.get_attr("common")]

    assert_like_sync(define(__init__=with_common), script)


def test_an_unseeded_space_among_the_attributes_repeats_and_stays_the_envs():
    envs = gym.make_vec(define(__init__=build), 3)
    envs.reset(seed=0)
    saved, spaces = gym.snapshot(envs), envs.get_attr("goals")
    first = [each.sample() for each in spaces]
    gym.restore(envs, saved)
    assert [each.sample() for each in spaces] == first
    assert len(set(first)) == 3


def test_the_envs_are_those_that_the_constructor_built():
    envs = gym.make_vec(define(__init__=build), 3)
    envs.reset(seed=0)
    assert tuple(id(env.unwrapped) for env in envs.envs) == envs.get_attr("own_id")


@pytest.mark.parametrize("way", COPIES)
def test_an_attribute_that_leads_back_to_its_env_sees_the_present_state(way):
    def script(envs):
        steps(envs)
        envs = COPIES[way](envs)
        tools = envs.get_attr("tools")[1]
        return [(tools["look"](), steps(envs)) for _ in range(3)]

    assert_same(*results_of(define(__init__=with_a_method, state_of=state_of), script))


def test_a_held_generator_is_restored_in_place():
    def script(envs):
        saved, generator = gym.snapshot(envs), envs.get_attr("np_random")[1]
        steps(envs)
        gym.restore(envs, saved)
        return generator.random(), steps(envs)

    assert_like_sync(define(__init__=build), script)


def test_a_table_that_another_attribute_has_too_stays_one_in_a_snapshot():
    def script(envs):
        envs.set_attr("weights", table := np.ones(3))
        envs.set_attr("log", table)
        del table
        gym.restore(envs, gym.snapshot(envs))
        envs.get_attr("log")[0][0] = 7
        return steps(envs)

    assert_like_sync(define(__init__=build), script)


def test_what_a_snapshot_cannot_hold_is_refused_as_on_sync():
    def with_a_lock(self):
        DynamicsEnv.__init__(self)
        self.source = iter([threading.Lock()])

    for mode in ("sync", "compiled"):
        with pytest.raises(SnapshotError, match="source"):
            gym.snapshot(gym.make_vec(define(__init__=with_a_lock), 2, mode))


def test_snapshots_of_untouched_envs_share_all_but_the_arrays():
    envs = gym.make_vec(define(__init__=build), 5)
    envs.reset(seed=0)
    first, _ = envs.get_snapshot_state(), steps(envs)
    envs.set_attr("gain", 2)
    envs.single_action_space.sample()
    assert envs.get_snapshot_state()["lanes"]["objects"] is first["lanes"]["objects"]


def test_the_batchs_own_space_repeats_from_each_snapshot():
    envs, draws = gym.make_vec("Pendulum-v1", 12), []
    for _ in range(2):
        draws.append((gym.snapshot(envs), envs.single_action_space.sample()))
    envs.get_attr("observation_space")
    for saved, sample in draws:
        gym.restore(envs, saved)
        assert envs.single_action_space.sample() == sample


def test_an_authors_getstate_sees_the_whole_env():
    def get_state(self):
        return vars(self) | {"log": [self.state]}

    spec = define(__init__=build, __getstate__=get_state)
    assert_like_sync(spec, lambda envs: copy.deepcopy(envs).get_attr("log"))


def test_a_batch_too_large_for_single_envs_takes_an_attribute_and_pickles():
    envs = gym.make_vec("CartPole-v1", MAX_ENVS + 1, render_mode="rgb_array")
    envs.reset(seed=0)
    saved = gym.snapshot(envs)
    envs.set_attr("config", config := {"level": 1})
    assert envs.get_attr("config")[-1] is config
    again = pickle.loads(pickle.dumps(envs))
    assert again.get_attr("config")[-1] == config
    assert_same(again._render_first(3), envs._render_first(3))
    gym.restore(envs, saved)
    with pytest.raises(NeedsSingleEnvs, match="config"):
        envs.get_attr("config")


class Position(StateView):
    def __init__(self):
        super().__init__(lambda state: [state], lambda state, value: value[0])


def edit(envs, name, key, value):
    envs.get_attr(name)[1][key] = value


def with_wind(self):
    build(self)
    self.wind = wind = [0.0]
    self.dynamics = replace(self.dynamics, transition=lambda p, x, *_: (x + wind[0], 0.0, False))


def with_a_state(self):
    build(self)
    self.state = 2.0


def with_a_locked_table(self):
    build(self)
    self.weights.flags.writeable = False


class Legal(Discrete):
    def sample(self):
        return self.env.gain


def with_a_space_that_has_it(self):
    build(self)
    self.goals = Legal(2)
    self.goals.env = self


def has_other_gain(env):
    return "gain" if env.gain > 1 else None


PORT = {
    "unused_hooks": {"step": ("LIMIT",)},
    "LIMIT": 3,
    "step_with_hooks": lambda self, action: (np.array(0.0), 77.0, False, False, {}),
    "changed_attribute": lambda self: "size" if self.size > 1 else None,
}
ROUNDED = StateView(lambda state: np.array([state], np.float32), lambda state, x: float(x[0]))
AS_A_DICT = StateView(lambda state: {"x": state}, lambda state, value: value["x"])
RARE = {
    "a view that rounds": ({"view": ROUNDED}, lambda envs: len(envs.get_attr("view"))),
    "a view that is a dict": ({"view": AS_A_DICT}, lambda envs: edit(envs, "view", "x", -9.0)),
    "a class of views": (
        {"view": Position()},
        lambda envs: (envs.set_attr("view", [[1.0]] * 3), steps(envs), envs.get_attr("view")),
    ),
    "dynamics of its own": ({"__init__": with_wind}, lambda envs: edit(envs, "wind", 0, 1.0)),
    "a locked table": (
        {"__init__": with_a_locked_table},
        lambda envs: envs.get_attr("weights")[1].flags.writeable,
    ),
    "a space that has its env": (
        {"__init__": with_a_space_that_has_it},
        lambda envs: (envs.set_attr("gain", 2), steps(envs), envs.get_attr("goals")[1].sample()),
    ),
    "a changed attribute of one": (PORT, lambda envs: envs.set_attr("size", [1, 2, 1])),
    "a changed parameter of one": (
        PORT | {"changed_attribute": lambda self: "gain" if self.gain > 1 else None},
        lambda envs: envs.set_attr("gain", [1, 2, 1]),
    ),
    "a check that a helper makes": (
        PORT | {"changed_attribute": lambda self: has_other_gain(self)},
        lambda envs: envs.set_attr("gain", [1, 2, 1]),
    ),
    "a wrapper's spec": (
        {},
        lambda envs: (
            envs.set_attr("spec", gym.EnvSpec("Other-v0", "a:B")),
            steps(envs, 20),
            [each.id for each in copy.deepcopy(envs).get_attr("spec")],
        ),
    ),
    "a hook of one, in a class": (
        PORT | {"close": lambda self: None},
        lambda envs: envs.set_attr("LIMIT", [3, 4, 3]),
    ),
    "a clock before zero": (
        {},
        lambda envs: (envs.set_attr("_elapsed_steps", -3), steps(envs), steps(copy.deepcopy(envs))),
    ),
    "an attribute that a method looks for": (
        {"look": lambda self: getattr(self, "extra", None)},
        lambda envs: (envs.set_attr("extra", 5), steps(envs), envs.call("look")),
    ),
    "a property that is not there": (
        {"maybe": property(lambda self: self.missing)},
        lambda envs: envs.call("has_wrapper_attr", "maybe"),
    ),
    "no state": ({}, lambda envs: (envs.set_attr("state", None), envs.reset(seed=1))),
    "an attribute that is let go of": (
        {},
        lambda envs: (
            (gone := [weakref.ref(each) for each in envs.get_attr("goals")]) and None,
            envs.set_attr("goals", None),
            [each() for each in gone],
        ),
    ),
    "a row that two tables have": (
        {},
        lambda envs: (
            envs.set_attr(
                "weights", list(np.lib.stride_tricks.as_strided(np.ones(5), (3, 3), (8, 8)))
            ),
            gym.restore(envs, gym.snapshot(envs)),
            edit(envs, "weights", 0, 9.0),
        ),
    ),
}


@pytest.mark.parametrize(("members", "script"), RARE.values(), ids=RARE)
def test_what_the_arrays_cannot_follow_is_left_to_python(members, script):
    spec = define(**{"__init__": build} | members)
    spec = replace(spec, max_episode_steps=50)
    assert_same(*results_of(spec, lambda envs: (steps(envs), script(envs), steps(envs, 12))))


def test_a_state_from_the_constructor_is_kept():
    assert gym.make_vec(define(__init__=with_a_state), 2).get_attr("state") == (2.0, 2.0)


def test_envs_that_choose_the_same_dynamics_are_in_columns():
    def choose(self):
        build(self)
        self.dynamics = replace(self.dynamics, transition=stay)

    def stay(p, state, action, rng):
        return state, 5.0, False

    envs = gym.make_vec(define(__init__=choose), 3)
    envs.reset(seed=0)
    assert (envs._is_dynamics, steps(envs)[1][1].tolist()) == (True, [5, 5, 5])


def test_a_close_that_comes_late_sees_the_state():
    def script(envs):
        seen = []
        steps(envs)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(spec.entry_point, "close", lambda self: seen.append(self.state))
            envs.close()
        return seen

    assert_same(*results_of(spec := define(), script))


def test_a_generator_that_the_class_is_given_late_counts():
    def script(envs):
        source = np.random.default_rng(3)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(spec.entry_point, "np_random", property(lambda self: source))
            return envs.reset(), steps(envs)

    assert_same(*results_of(spec := define(), script))


def test_options_that_use_a_global_are_built_at_each_reset():
    @dataclass
    class Counted:
        start: float = 0.0

        def __post_init__(self):
            assert COMMON[0] >= 0

    def script(envs):
        COMMON[0] = -1
        with pytest.raises(AssertionError):
            steps(envs, 20)
        COMMON[0] = 0

    results_of(define(initial=lambda p, rng, given: given.start, options=Counted), script)


def test_cartpoles_edited_bounds_do_not_keep_it_from_single_envs():
    envs = gym.make_vec("CartPole-v1", 3)
    envs.reset(seed=0)
    envs.get_attr("observation_space")[1].high[0] = 3
    assert [env.observation_space.high[0] for env in envs.envs][1] == 3


def test_an_object_that_all_were_given_is_one_after_a_restore():
    source, target = (gym.make_vec("CartPole-v1", 12) for _ in range(2))
    source.set_attr("note", {"seen": []})
    target.get_attr("action_space")
    gym.restore(target, gym.snapshot(source))
    assert len({*map(id, target.get_attr("note"))}) == 1


def test_a_space_that_is_computed_from_a_parameter_can_be_saved():
    spec = define()
    spec.entry_point.action_space = property(lambda self: Discrete(2 + len(self.bias)))
    script = lambda envs: (gym.restore(envs, gym.snapshot(envs)), steps(envs))  # noqa: E731
    assert_same(*results_of(spec, script))


def test_the_batch_has_the_space_of_rewards():
    spec = define(reward_space=(space := gym.spaces.Box(0, 9, ())))
    assert gym.make_vec(spec, 2, "compiled").single_reward_space == space


@pytest.mark.parametrize("way", [*COPIES, "another batch"])
@pytest.mark.parametrize("name", ["CartPole-v1", "MiniGrid/Empty-5x5-v0"])
@pytest.mark.parametrize("tags", [[[1], [2], [3]], [1, 2, 3]])
def test_a_new_attribute_belongs_to_the_outermost_wrapper(name, way, tags):
    def script(envs):
        envs.set_attr("tags", tags)
        steps(envs)
        if way in COPIES:
            envs = COPIES[way](envs)
        else:
            saved, envs = (
                gym.snapshot(envs),
                gym.make_vec(name, 3, *["sync"] * hasattr(envs, "copy")),
            )
            gym.restore(envs, saved)
        steps(envs, 20)
        found = [(vars(env).get("tags"), hasattr(env.unwrapped, "tags")) for env in envs.envs]
        steps(envs, 20)
        return found, envs.call("has_wrapper_attr", "tags")

    assert_same(*results_of(name, script))


def test_copies_into_single_envs_keep_what_the_envs_share():
    envs = gym.make_vec("CartPole-v1", 3, "compiled")
    envs.reset(seed=0)
    envs.set_attr("note", note := {"a": 1})
    envs.get_attr("action_space")[1].seed(5)
    envs.copy_to_envs(singles := [gym.make("CartPole-v1") for _ in range(3)])
    assert all(env.get_wrapper_attr("note") is note for env in singles)
    ours, theirs = envs.get_attr("action_space")[1], singles[1].action_space
    assert [ours.sample() for _ in range(30)] == [theirs.sample() for _ in range(30)]


def test_the_first_envs_space_is_restored_after_the_batch_has_been_given_another():
    envs = gym.make_vec("Pendulum-v1", 3)
    envs.reset(seed=0)
    envs.single_action_space = copy.deepcopy(envs.single_action_space)
    saved, first = gym.snapshot(envs), envs.get_attr("action_space")[0].sample()
    gym.restore(envs, saved)
    assert envs.get_attr("action_space")[0].sample() == first


@pytest.mark.parametrize("is_held", [False, True])
def test_snapshots_have_the_new_numbers_of_their_time_without_single_envs(is_held):
    def script(envs):
        saved = [gym.snapshot(envs)]
        for level in (1, [1, 2, 3]):
            envs.set_attr("level", level)
            saved.append(gym.snapshot(envs))
        assert getattr(envs, "_singles", None) is None or envs._singles.batch is None
        found, _held = [], is_held and envs.envs
        for each in (*saved, *reversed(saved)):
            gym.restore(envs, each)
            found.append(envs.get_attr("level") if each is not saved[0] else None)
        return found, envs.call("has_wrapper_attr", "level")

    assert_same(*results_of("CartPole-v1", script))


def test_copies_do_not_stand_for_envs_that_a_function_has_edited():
    def make():
        env = gym.make("CartPole-v1").unwrapped
        env.number = next(numbers)
        return env

    numbers = iter(range(99))
    assert gym.vector.CompiledVectorEnv(make, 12).get_attr("number") == tuple(range(12))
