"""Whatever replaces a part of Gymnasium's classic-control and toy-text envs takes effect or raises.

The parts are read from Gymnasium's own source and objects, so no list here can fall behind.
"""

import ast
import copy
import functools
import importlib
import inspect
import pickle
import subprocess
import sys
from contextlib import suppress

import cloudpickle
import gymnasium
import numpy as np
import pytest

import gymcore
from gymcore.error import NeedsSingleEnvs, UnsupportedOverride
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

ARGUMENTS = {
    "Acrobot-v1": {},
    "CartPole-v1": {},
    "MountainCar-v0": {},
    "MountainCarContinuous-v0": {},
    "Pendulum-v1": {},
    "Blackjack-v1": {"natural": True},
    "CliffWalking-v1": {"is_slippery": True},
    "FrozenLake-v1": {},
    "Taxi-v4": {"is_rainy": True, "fickle_passenger": True},
}
LIBRARIES = gymnasium, gymcore
STEPS = 30

pytestmark = pytest.mark.filterwarnings("ignore:.*was built into P")


def class_of(library, env_id):
    module, name = gymnasium.spec(env_id).entry_point.split(":")
    return getattr(importlib.import_module(module.replace("gymnasium", library.__name__)), name)


def holder_of(library, env_id, name):
    """Return the module that has `name`, and the name within it."""
    module = inspect.getmodule(class_of(library, env_id))
    if name.startswith("utils."):
        return importlib.import_module(f"{module.__package__}.utils"), name.removeprefix("utils.")
    return module, name


@functools.cache
def parts_of(env_id):
    """Return the names of the methods, of the module's functions and of its constants."""
    cls = class_of(gymnasium, env_id)
    module = inspect.getmodule(cls)
    body = ast.parse(inspect.getsource(module)).body
    methods = [name for name in vars(cls) if inspect.isfunction(getattr(cls, name))]
    functions = [
        f"{prefix}{name}"
        for prefix, each in [("", module), ("utils.", getattr(module, "utils", None))]
        for name, value in getattr(each, "__dict__", {}).items()
        if inspect.isfunction(value) and value.__module__.startswith(module.__package__)
    ]
    targets = [node.targets[0].id for node in body if isinstance(node, ast.Assign)]
    constants = [name for name in targets if not name.startswith("__")]
    return [name for name in methods if name != "__init__"], functions, constants


def every(kind):
    cases = [(env_id, name) for env_id in ARGUMENTS for name in parts_of(env_id)[kind]]
    assert len(cases) > 20
    return pytest.mark.parametrize(("env_id", "name"), cases)


def play(cls, env_id, change=lambda env: None, **arguments):
    """Return all results of some episodes, with `change(env)` made in the middle of the first."""
    env = cls(**ARGUMENTS[env_id], **arguments)
    env.action_space.seed(0)
    results = [env.reset(seed=0)]
    change(env)
    for step in range(STEPS):
        results.append(env.step(env.action_space.sample()))
        if results[-1][2] or step % 10 == 9:
            results.append(env.reset(options={} if step % 2 else None))
    return results


def assert_same_results(env_id, ours, theirs):
    assert len(ours) == len(theirs)
    for found, expected in zip(ours, theirs, strict=True):
        is_rounded = env_id == "Acrobot-v1" and len(found) == 2  # a first observation, by an ulp
        assert_same(found[0], expected[0], rtol=1e-7 * is_rounded)
        assert found[1:-1] == expected[1:-1]
        np.testing.assert_equal(found[-1], expected[-1])


class Spy:
    """Stands in for a function, and counts its calls."""

    def __init__(self, original):
        self.calls = 0

        def function(*args, **kwargs):
            self.calls += 1
            return original(*args, **kwargs)

        self.function = functools.wraps(original)(function) if original else function


def spy_on_method(library, env_id, name, way, patch, **arguments):
    cls = class_of(library, env_id)
    spy = Spy(getattr(cls, name, None))
    changes = {
        "class": lambda env: patch.setattr(cls, name, spy.function, raising=False),
        "instance": lambda env: setattr(env, name, spy.function.__get__(env)),
    }
    built = type("Sub", (cls,), {name: spy.function}) if way == "subclass" else cls
    return spy, play(built, env_id, changes.get(way, lambda env: None), **arguments)


def draw(cls, env_id, mode="rgb_array"):
    env = cls(**ARGUMENTS[env_id], render_mode=mode)
    env.reset(seed=0)
    return env.render()


@pytest.mark.parametrize("way", ["subclass", "class", "instance"])
@every(0)
def test_a_method_is_called_where_gymnasium_calls_it(env_id, name, way, monkeypatch):
    (theirs, expected), (ours, found) = (
        spy_on_method(library, env_id, name, way, monkeypatch) for library in LIBRARIES
    )
    assert_same_results(env_id, found, expected)
    assert ours.calls or not theirs.calls


@pytest.mark.parametrize(
    ("env_id", "name"),
    [
        (env_id, name)
        for env_id in ARGUMENTS
        for name in parts_of(env_id)[0]
        if name.startswith("_render") or name in ("_height", "_center_small_rect", "get_surf_loc")
    ],
)
def test_a_method_of_the_picture_is_called_or_refused(env_id, name):
    cls = class_of(gymcore, env_id)
    spy = Spy(getattr(cls, name, None))
    mode = "ansi" if name == "_render_text" else "rgb_array"
    try:
        draw(type("Sub", (cls,), {name: spy.function}), env_id, mode)
    except UnsupportedOverride as error:
        spy.calls = name in str(error)
    assert spy.calls


def spy_on_function(library, env_id, name, patch):
    module, name = holder_of(library, env_id, name)
    spy = Spy(getattr(module, name, None))
    patch.setattr(module, name, spy.function, raising=False)
    return spy


@pytest.mark.parametrize("is_late", [False, True])
@every(1)
def test_a_function_is_called_where_gymnasium_calls_it(env_id, name, is_late, monkeypatch):
    def run(library):
        spies = []

        def change(env=None):
            if not spies:
                spies.append(spy_on_function(library, env_id, name, monkeypatch))

        if not is_late:
            change()
        arguments = {"desc": ["SF", "HG"]} if env_id == "FrozenLake-v1" else {}
        return play(class_of(library, env_id), env_id, change, **arguments), spies[0].calls

    expected, their_calls = run(gymnasium)
    if name in ("is_valid", "draw_table", "_hand_sum_and_usable_ace"):
        with pytest.raises(UnsupportedOverride, match=name):
            run(gymcore)
    else:
        found, our_calls = run(gymcore)
        assert_same_results(env_id, found, expected)
        assert our_calls or not their_calls


def other_than(value):
    if isinstance(value, bool | np.bool_):
        return not value
    if isinstance(value, float):
        return 0.7 * value + 0.01
    if isinstance(value, str):
        return {"book": "nips", "euler": "other"}.get(value, value.replace("|:", "::"))
    if isinstance(value, dict):
        return dict(zip(value, [*value.values()][::-1], strict=True))
    if isinstance(value, list):
        return value[::-1]
    return tuple(map(other_than, value)) if isinstance(value, tuple) else value + 1


@every(2)
def test_a_constant_takes_effect_or_raises(env_id, name, monkeypatch):
    (theirs, _), (ours, _) = (holder_of(library, env_id, name) for library in LIBRARIES)
    value, cls = other_than(getattr(theirs, name)), class_of(gymcore, env_id)
    before, picture, refusal = play(cls, env_id), draw(cls, env_id), ""
    try:
        monkeypatch.setattr(ours, name, value, raising=False)
    except UnsupportedOverride as error:
        refusal = str(error)
    if name not in refusal:
        monkeypatch.setattr(theirs, name, value)
        found, expected = (play(class_of(each, env_id), env_id) for each in LIBRARIES[::-1])
        assert_same_results(env_id, found, expected)
        assert repr(found) != repr(before) or not np.array_equal(draw(cls, env_id), picture)


@pytest.mark.parametrize(
    ("env_id", "name", "edit"),
    [
        ("Pendulum-v1", "DEFAULT_Y", lambda module, patch: patch.setattr(module, "DEFAULT_Y", 5)),
        ("Blackjack-v1", "deck", lambda module, patch: module.deck.sort(reverse=True)),
    ],
)
def test_a_constant_reaches_envs_that_exist(env_id, name, edit, monkeypatch):
    results = []
    for library in LIBRARIES:
        module, _ = holder_of(library, env_id, name)
        monkeypatch.setattr(module, name, copy.copy(getattr(module, name)))
        change = functools.partial(lambda module, env: edit(module, monkeypatch), module)
        results.append(play(class_of(library, env_id), env_id, change))
    assert_same_results(env_id, *results)


def settings_of(env_id):
    env = class_of(gymnasium, env_id)(**ARGUMENTS[env_id])
    env.reset(seed=0)
    everything = vars(type(env)) | vars(env)
    # Whole numbers are sizes and indices, and a table has tests of its own.
    kinds = (bool, float, str, list) if env_id == "Acrobot-v1" else (bool, float)
    kinds += (str,) * (env_id == "CartPole-v1")
    found = {name: value for name, value in everything.items() if isinstance(value, kinds)}
    return {name: value for name, value in found.items() if not name.startswith("__")}


@pytest.mark.parametrize("env_id", ARGUMENTS)
@pytest.mark.parametrize("way", ["setattr", "__dict__", "class"])
def test_an_attribute_has_the_effect_that_it_has_in_gymnasium(env_id, way, monkeypatch):
    for name, value in settings_of(env_id).items():
        if way == "class" and name in ("_sutton_barto_reward", "fickle_step"):
            continue  # they are views of the state or the parameters, which cannot be redefined
        with monkeypatch.context() as patch:

            def change(env, name=name, value=value, patch=patch):
                if way == "class":
                    patch.setattr(type(env), name, other_than(value), raising=False)
                elif way == "setattr":
                    setattr(env, name, other_than(value))
                else:
                    vars(env).update({name: other_than(value)})

            expected, found = (play(class_of(each, env_id), env_id, change) for each in LIBRARIES)
        assert_same_results(env_id, found, expected)


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [
        ("CartPole-v1", "state", np.full(4, 0.01)),
        ("Taxi-v4", "s", 7),
        ("FrozenLake-v1", "initial_state_distrib", np.eye(16)[9]),
        ("Blackjack-v1", "player", [2, 3]),
    ],
)
def test_the_state_can_be_set_in_the_dict_and_declared_on_a_subclass(env_id, name, value):
    def change(env):
        vars(env)[name] = copy.copy(value)

    expected, found = (
        play(type("Sub", (class_of(each, env_id),), {name: None}), env_id, change)
        for each in LIBRARIES
    )
    assert_same_results(env_id, found, expected)
    own = property(lambda self: value, lambda self, value: None)
    with pytest.raises(UnsupportedOverride, match=f"Sub.{name}"):
        type("Sub", (class_of(gymcore, env_id),), {name: own})().reset()


def test_acrobot_follows_its_class_unless_it_has_a_value_of_its_own(monkeypatch):
    def change(env):
        env.LINK_MASS_1 = 3.0
        monkeypatch.setattr(type(env), "LINK_MASS_1", 2.0)
        monkeypatch.setattr(type(env), "AVAIL_TORQUE", [-2.0, 0.0, 2.0])
        env.step(0)
        type(env).AVAIL_TORQUE[0] = -5.0

    expected, found = (
        play(class_of(each, "Acrobot-v1"), "Acrobot-v1", change) for each in LIBRARIES
    )
    assert_same_results("Acrobot-v1", found, expected)


@pytest.mark.parametrize(
    ("env_id", "name"), [("Acrobot-v1", "_get_ob"), ("Pendulum-v1", "_get_obs")]
)
def test_a_subclass_that_hides_the_velocities(env_id, name):
    def subclass(library):
        base = class_of(library, env_id)

        class Blind(base):
            def __init__(self):
                super().__init__()
                self.observation_space = library.spaces.Box(-1, 1, (2,))

        setattr(Blind, name, lambda self: getattr(base, name)(self)[:2])
        return Blind

    expected, found = (play(subclass(library), env_id) for library in LIBRARIES)
    assert_same_results(env_id, found, expected)
    copied = pickle.loads(cloudpickle.dumps(subclass(gymcore)))
    assert_same_results(env_id, play(copied, env_id), expected)


def test_a_replaced_helper_beside_other_dynamics_is_refused():
    base = class_of(gymcore, "Acrobot-v1")
    members = {"dynamics": copy.copy(base.dynamics), "_terminal": lambda self: True}
    with pytest.raises(UnsupportedOverride, match="_terminal"):
        play(type("Sub", (base,), members), "Acrobot-v1")


@pytest.mark.parametrize("env_id", ARGUMENTS)
def test_results_have_gymnasiums_types(env_id):
    def types(value):
        if isinstance(value, dict):
            return {key: types(part) for key, part in value.items()}
        if isinstance(value, tuple | list):
            return list(map(types, value))
        return type(value), getattr(value, "dtype", None)

    expected, found = (play(class_of(library, env_id), env_id) for library in LIBRARIES)
    assert types(found) == types(expected)


def run_batch(envs):
    envs.action_space.seed(0)
    first = envs.reset(seed=0, options={})
    return first, [envs.step(envs.action_space.sample()) for _ in range(STEPS)]


def patch_helper(env_id, name, patch):
    if name in parts_of(env_id)[1]:
        return spy_on_function(gymcore, env_id, name, patch)
    cls = class_of(gymcore, env_id)
    spy = Spy(getattr(cls, name, None))
    patch.setattr(cls, name, spy.function, raising=False)
    return spy


@pytest.mark.exhaustive
@pytest.mark.parametrize("env_id", ARGUMENTS)
def test_no_batch_skips_a_helper(env_id, monkeypatch):
    def count_calls(envs, spy):
        spy.calls = 0
        return run_batch(envs), spy.calls

    earlier, checked = gymcore.make_vec(env_id, 2, "vector_entry_point"), 0
    earlier.reset(seed=0)
    for name in (*parts_of(env_id)[0], *parts_of(env_id)[1]):
        with monkeypatch.context() as patch, suppress(UnsupportedOverride):
            spy = patch_helper(env_id, name, patch)
            expected, calls = count_calls(gymcore.make_vec(env_id, 2, "sync"), spy)
            if calls:
                assert_same(count_calls(gymcore.make_vec(env_id, 2), spy), (expected, calls))
                with pytest.raises(NeedsSingleEnvs, match=name):
                    earlier.step(earlier.action_space.sample())
                with pytest.raises(NeedsSingleEnvs, match=name):
                    earlier.reset()
                checked += 1
    assert checked >= 3


def test_the_cartpole_batch_refuses_what_it_does_not_keep():
    from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv as Reference

    from gymcore.envs.classic_control.cartpole import CartPoleVectorEnv

    theirs, ours = Reference(2), CartPoleVectorEnv(2)
    for envs in (theirs, ours):
        envs.reset(seed=0)
        envs._sutton_barto_reward = True
        assert not envs.step(np.array([0, 1]))[1].any()
    for name in vars(theirs).keys() - {"screens", "surf"}:  # which hold pygame's objects
        if not (name.startswith("_") or hasattr(ours, name)):
            with pytest.raises(UnsupportedOverride, match=name):
                setattr(ours, name, getattr(theirs, name))
    with pytest.raises(UnsupportedOverride, match="gravity"):
        type("Sub", (CartPoleVectorEnv,), {"gravity": 1.6})(2)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batch_gives_a_resets_info_the_dtype_that_sync_does(mode):
    options = {"autoreset_mode": mode}
    assert_same_run(*(gymcore.make_vec("FrozenLake-v1", 2, x, options) for x in (None, "sync")))


def test_a_default_batch_follows_what_comes_after_it_was_built(monkeypatch):
    batches = [gymcore.make_vec("Taxi-v4", 2, mode) for mode in (None, "sync")]
    for envs in batches:
        envs.reset(seed=0)
        envs.set_attr("locs", [[(row, 2) for row in range(4)]] * 2)
    assert_same_from_here(*batches)
    batches = [gymcore.make_vec("Acrobot-v1", 2, mode) for mode in (None, "sync")]
    assert_same_run(*batches, steps=2)
    monkeypatch.setattr(class_of(gymcore, "Acrobot-v1"), "_terminal", lambda self: True)
    assert_same_from_here(*batches, steps=4)


@pytest.mark.parametrize("env_id", ARGUMENTS)
def test_a_subclass_may_keep_a_state_of_its_own(env_id):
    def step(self, action):
        self._state = self._action = result = super(type(self), self).step(action)
        return result

    expected, found = (
        play(type("Sub", (class_of(each, env_id),), {"step": step}), env_id) for each in LIBRARIES
    )
    assert_same_results(env_id, found, expected)


EARLY_PATCHES = """
import LIBRARY as gym
from LIBRARY.envs.classic_control import utils
from LIBRARY.envs.toy_text import utils as toy_utils

originals = dict(vars(utils))
utils.maybe_parse_reset_bounds = lambda options, low, high: (0.25, 0.25)
utils.verify_number_and_cast = lambda number: 0.0
toy_utils.categorical_sample = lambda chances, generator: 1
for _ in range(2):
    for name in "CartPole-v1 MountainCar-v0 MountainCarContinuous-v0 Pendulum-v1".split():
        print(gym.make(name).reset(seed=0, options={})[0])
    print(gym.make("Acrobot-v1").reset(seed=0)[0][4:])
    taxi = gym.make("Taxi-v4").unwrapped
    taxi.action_mask = lambda state: None
    print(int(taxi.reset(seed=0)[0]))
    vars(utils).update(originals)
"""


def test_a_patch_before_the_env_is_imported_has_the_effect_that_it_has_in_gymnasium():
    expected, found = (
        subprocess.check_output(
            [sys.executable, "-c", EARLY_PATCHES.replace("LIBRARY", library.__name__)], text=True
        )
        for library in LIBRARIES
    )
    assert found == expected
    assert "[0.25 0.25 0.25 0.25]" in found
