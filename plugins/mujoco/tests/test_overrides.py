"""Each method, attribute and constant of Gymnasium's classes can be replaced, or refuses to be.

The names come from Gymnasium's own modules, so a release that adds one fails here.
"""

import ast
import copy
import importlib
import inspect

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.mujoco import mujoco_env as their_env
from gymnasium.envs.mujoco import mujoco_rendering as their_rendering

import gymcore as gym
from gymcore.error import UnsupportedOverride
from gymcore_mujoco import MujocoVectorEnv, mujoco_env, mujoco_rendering
from tests.support.compare import assert_same, assert_same_from_here, assert_same_run

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")


class Reached(Exception):
    pass


def reached(*args, **kwargs):
    raise Reached


def modules(env_id):
    module, name = gymnasium.spec(env_id).entry_point.split(":")
    paths = module.replace("gymnasium", "gymcore"), module
    return [*map(importlib.import_module, paths)], name


def classes(env_id):
    both, name = modules(env_id)
    return [getattr(module, name) for module in both]


def members(*owners):
    found = {name: each for owner in reversed(owners) for name, each in vars(owner).items()}
    is_code = lambda each: inspect.isfunction(each) or isinstance(each, property)  # noqa: E731
    return sorted(name for name, each in found.items() if is_code(each) and name[:2] != "__")


def defined_in(module):
    """Return the constants, functions and classes that the module's source defines."""
    names = set()
    for node in ast.parse(inspect.getsource(module)).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        names |= {getattr(each, "id", getattr(each, "name", "__")) for each in targets}
    return sorted(name for name in names if name[:2] != "__")


def altered(value):
    if isinstance(value, bool | np.bool_):
        return type(value)(not value)
    if isinstance(value, dict):
        return {key: altered(part) for key, part in value.items()}
    if type(value) is tuple:
        return tuple(map(altered, value))
    is_real = isinstance(value, float | np.floating | np.ndarray)
    return value * 0.75 + 0.25 if is_real else value


def altering(member):
    if isinstance(member, property):
        return property(altering(member.fget))
    return lambda *args, **kwargs: altered(member(*altered(args), **kwargs))


def test_methods_in_a_subclass(env_id):
    both = classes(env_id)
    names = members(both[1], their_env.MujocoEnv)
    assert {"_get_obs", "reset_model", "dt", "_step_mujoco_simulation"} < {*names}
    for name in names:
        envs = []
        for cls in both:
            own = {name: altering(inspect.getattr_static(cls, name))}
            own["metadata"] = {"render_modes": cls.metadata["render_modes"]}
            envs.append(type(cls.__name__, (cls,), own)())
        try:
            assert_same_run(*envs, steps=3)
        except AssertionError as error:
            raise AssertionError(name) from error


@pytest.mark.parametrize("name", ["_initialize_simulation", "_set_action_space", "render", "close"])
def test_methods_that_leave_no_trace_in_an_episode_are_called(name, monkeypatch):
    monkeypatch.setattr(mujoco_env.MujocoEnv, name, reached)

    def use():
        with gym.make("Hopper-v5", render_mode="human" if name == "render" else None) as env:
            env.reset()

    with pytest.raises(Reached):
        use()


@pytest.mark.exhaustive
def test_methods_patched_into_a_class_or_an_instance_reach_a_batch(env_id, monkeypatch):
    both = classes(env_id)
    spec = gym.spec(env_id)
    batches = gym.make_vec(spec, 2), gymnasium.make_vec(env_id, 2, disable_env_checker=True)
    assert type(batches[0]) is MujocoVectorEnv
    for name in members(both[1], their_env.MujocoEnv):
        is_property = isinstance(inspect.getattr_static(both[1], name), property)
        with monkeypatch.context() as patch:
            for cls in both:
                patch.setattr(cls, name, altering(inspect.getattr_static(cls, name)))
            assert_same_run(*batches, steps=2)
        for envs in () if is_property else batches:
            robot = envs.envs[1].unwrapped
            setattr(robot, name, altering(getattr(robot, name)))
        assert_same_run(*batches, steps=2)
        for envs in batches:
            vars(envs.envs[1].unwrapped).pop(name, None)


def test_attributes(env_id):
    envs = [cls() for cls in classes(env_id)]
    assert_same_run(*envs, steps=1)
    for name, value in list(vars(envs[1]).items()):
        if name.startswith("_ezpickle"):  # copies are exact, so they need no arguments
            continue
        assert hasattr(envs[0], name), name
        if name in ("frame_skip", "_main_body"):
            changed = value + 1
        elif isinstance(value, int) and name.endswith("_weight"):
            changed = value / 2
        elif isinstance(value, dict) or (changed := altered(value)) is value:
            continue
        with pytest.MonkeyPatch.context() as patch:
            for env in envs:
                patch.setattr(env, name, copy.copy(changed))
            assert_same_from_here(*envs, steps=1)
            assert_same_run(*envs, steps=2)


def test_the_constants_and_functions_of_a_robots_module(env_id, monkeypatch):
    (ours, theirs), name = modules(env_id)
    assert {*defined_in(theirs)} <= {name, "DEFAULT_CAMERA_CONFIG", "mass_center"}
    if getattr(theirs, name)().mujoco_renderer.default_cam_config:
        monkeypatch.setitem(ours.DEFAULT_CAMERA_CONFIG, "distance", 7)
        assert getattr(ours, name)().mujoco_renderer.default_cam_config["distance"] == 7
        monkeypatch.setattr(ours, "DEFAULT_CAMERA_CONFIG", {"azimuth": 5})
        assert getattr(ours, name)().mujoco_renderer.default_cam_config == {"azimuth": 5}
    if hasattr(theirs, "mass_center"):
        for module in (ours, theirs):
            monkeypatch.setattr(module, "mass_center", altering(module.mass_center))
        assert_same_run(*(cls() for cls in classes(env_id)), steps=2)


def test_each_version_has_a_camera_of_its_own(monkeypatch):
    monkeypatch.setitem(modules("Ant-v4")[0][0].DEFAULT_CAMERA_CONFIG, "distance", 7)
    assert gym.make("Ant-v5").unwrapped.mujoco_renderer.default_cam_config["distance"] == 4


def engine_names():
    for ours, theirs in ((mujoco_env, their_env), (mujoco_rendering, their_rendering)):
        yield from ((ours, name) for name in defined_in(theirs) if name != "MujocoEnv")
    renderer, viewer = their_rendering.MujocoRenderer, their_rendering.OffScreenViewer
    yield from ((mujoco_rendering.MujocoRenderer, name) for name in members(renderer))
    yield from ((mujoco_rendering.OffScreenViewer, name) for name in members(*viewer.__mro__))


@pytest.mark.parametrize(("owner", "name"), [*engine_names()])
def test_what_builds_and_draws_an_env(owner, name, make_ball):
    def use():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, reached, raising=False)
            env = make_ball()
            env.render()
            env.unwrapped.mujoco_renderer.viewer.add_marker(pos=np.zeros(3))
            env.unwrapped.mujoco_renderer.viewer.add_overlay(0, "a", "b")
            env.render()
            env.close()

    with pytest.raises((Reached, UnsupportedOverride)):
        use()


def test_the_renderers_attributes(make_ball):
    env, other = make_ball().unwrapped, make_ball().unwrapped
    renderer, first = env.mujoco_renderer, env.render()
    assert vars(their_rendering.MujocoRenderer(env.model, env.data)).keys() <= vars(renderer).keys()
    other.set_state([0.3, 0.2], [0, 0])
    renderer.data = other.data
    assert_same(env.render(), other.render())
    assert not np.array_equal(env.render(), first)
    renderer.width = 20
    renderer._viewers.clear()
    assert env.render().shape == (32, 20, 3)
    env.mujoco_renderer = mujoco_rendering.MujocoRenderer(other.model, other.data, None, 48, 32)
    other.mujoco_renderer = mujoco_rendering.MujocoRenderer(other.model, other.data, None, 48, 32)
    assert_same(env.render(), other.render())


@pytest.mark.parametrize("env_id", ["HalfCheetah-v4", "Hopper-v5"])
def test_terminated_is_free_for_a_subclass_where_gymnasium_leaves_it(env_id):
    envs = [cls() for cls in classes(env_id)]
    for env in envs:
        env.terminated = True
    assert_same_run(*envs, steps=2)


def test_a_v4_subclass_with_an_init_of_its_own():
    def build(cls, base):
        env = cls.__new__(cls)
        base.__init__(env, "ant.xml", 5, None)
        vars(env).update(
            {k: v for k, v in vars(sample).items() if k.startswith("_") and "pickle" not in k}
        )
        return env

    ours, theirs = classes("Ant-v4")
    sample = theirs()
    assert_same_run(build(ours, mujoco_env.MujocoEnv), build(theirs, their_env.MujocoEnv), steps=2)
