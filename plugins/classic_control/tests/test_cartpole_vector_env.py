import copy
import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv as Reference
from numpy.testing import assert_array_equal

import gymcore
from gymcore.error import InvalidValue, UnsupportedOverride
from gymcore_classic_control import cartpole
from gymcore_classic_control.cartpole import CartPoleVectorEnv


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("arguments", [{}, {"max_episode_steps": 12, "sutton_barto_reward": True}])
def test_episodes_are_those_of_single_envs(mode, arguments):
    ours = CartPoleVectorEnv(4, autoreset_mode=mode, **arguments)
    theirs = gymnasium.make_vec("CartPole-v1", 4, "sync", {"autoreset_mode": mode}, **arguments)
    assert_array_equal(ours.reset(seed=2)[0], theirs.reset(seed=2)[0])
    for actions in np.random.default_rng(0).integers(2, size=(100, 4)):
        np.testing.assert_equal(ours.step(actions)[:4], theirs.step(actions)[:4])


def test_attributes_read_and_write_as_in_gymnasium():
    ours, theirs = CartPoleVectorEnv(3), Reference(3)
    for name in ("state", "gravity", "tau", "x_threshold", "max_episode_steps", "screen_width"):
        assert getattr(ours, name) == getattr(theirs, name)
    for envs in (ours, theirs):
        envs.reset(seed=0)
        envs.force_mag = 4
        envs.gravity = np.array([1.0, 9.8, 25.0])
        envs.state = np.linspace(-0.1, 0.1, 12).reshape(4, 3)
        envs.step(np.array([0, 1, 1]))
    for name in ("state", "gravity", "force_mag"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
        assert_array_equal(getattr(copy.deepcopy(ours), name), getattr(theirs, name))


def test_edits_that_cannot_work_are_refused():
    envs = CartPoleVectorEnv(3)
    envs.reset(seed=0)
    before = envs.state
    with pytest.raises(ValueError, match="read-only"):
        envs.state[0, 0] = 1
    with pytest.raises(InvalidValue, match=r"expected shape \(4, 3\)"):
        envs.state = np.zeros((3, 4))
    assert_array_equal(envs.state, before)
    assert not hasattr(envs, "gravty")


def test_frames():
    envs = CartPoleVectorEnv(2, render_mode="rgb_array")
    envs.reset(seed=0)
    envs.screen_width = 300
    assert [frame.shape for frame in envs.render()] == [(400, 300, 3)] * 2


@pytest.mark.parametrize("name", ["__init__", "reset", "step"])
@pytest.mark.parametrize("way", ["patch", "replacement", "registration"])
def test_make_vec_runs_a_changed_method(name, way, monkeypatch):
    calls, original, spec = [], getattr(CartPoleVectorEnv, name), gymcore.spec("CartPole-v1")

    @functools.wraps(original)
    def method(self, *args, **kwargs):
        calls.append(name)
        return original(self, *args, **kwargs)

    subclass = type("Sub", (CartPoleVectorEnv,), {name: method})
    if way == "patch":
        monkeypatch.setattr(CartPoleVectorEnv, name, method)
    elif way == "replacement":
        monkeypatch.setattr(cartpole, "CartPoleVectorEnv", subclass)
    else:
        spec = gymcore.EnvSpec("Sub-v0", spec.entry_point, vector_entry_point=subclass)
    envs = gymcore.make_vec(spec, 2, max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 1]))[3].all()
    assert calls == [name]
    with pytest.raises(UnsupportedOverride, match=name):
        gymcore.make_vec(spec, 2, vector_kwargs={"num_threads": 1})
