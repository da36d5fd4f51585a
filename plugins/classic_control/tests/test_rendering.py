import copy
import dataclasses
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import gymcore
from gymcore.error import InvalidValue
from gymcore_classic_control.drawing import palette

SIZES = {"Pendulum-v1": (500, 500), "Acrobot-v1": (500, 500)}
EXTREMES = [0, -3, 1e-320, 1e9, -1e18, 1.7e308, -1.7e308, math.inf, -math.inf]


def started(env_id, render_mode="rgb_array", **attributes):
    env = gymcore.make(env_id, render_mode=render_mode).unwrapped
    env.reset(seed=0)
    env.action_space.seed(0)
    for name, value in attributes.items():
        setattr(env, name, value)
    return env


def pixels_of(colour, frame):
    """Return the columns and the rows that have this colour."""
    return np.nonzero((abs(frame.astype(int) - colour) < 5).all(axis=2))[::-1]


def centre_of(colour, env_id, **attributes):
    return np.mean(pixels_of(colour, started(env_id, **attributes).render()), axis=1)


def test_frames_are_new_contiguous_arrays(env_id):
    env = started(env_id)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((*SIZES.get(env_id, (400, 600)), 3), np.uint8)
    assert frame.flags.c_contiguous
    assert len(np.unique(frame[..., 0])) > 30  # edges are blended
    kept = frame.copy()
    frame[:] = 0
    assert_array_equal(env.render(), kept)


def test_frames_follow_the_state_and_keep_no_trace(env_id):
    env = started(env_id)
    state, first = env.state.copy(), env.render()
    env.state = state + 0.3
    assert (env.render() != first).any()
    env.state = state
    assert_array_equal(env.render(), first)


@pytest.mark.parametrize(
    ("env_id", "colour", "before", "after", "rightwards_and_downwards"),
    [
        ("CartPole-v1", palette.BODY, [0, 0, 0, 0], [1, 0, 0, 0], [1, 0]),
        ("CartPole-v1", palette.LIMB, [0, 0, 0, 0], [0, 0, 0.8, 0], [1, 1]),
        ("Pendulum-v1", palette.LIMB, [0, 0], [1, 0], [-1, 1]),
        ("Acrobot-v1", palette.BODY, [0, 0, 0, 0], [1, 0, 0, 0], [1, -1]),
        ("Acrobot-v1", palette.LIMB, [0, 0, 0, 0], [0, -1, 0, 0], [-1, -1]),
        ("MountainCar-v0", palette.BODY, [-0.5, 0], [0.2, 0], [1, -1]),
        ("MountainCarContinuous-v0", palette.BODY, [-0.5, 0], [-1, 0], [-1, -1]),
    ],
)
def test_parts_move_the_right_way(env_id, colour, before, after, rightwards_and_downwards):
    shift = centre_of(colour, env_id, state=after) - centre_of(colour, env_id, state=before)
    assert np.sign(np.round(shift / 5)).tolist() == rightwards_and_downwards


@pytest.mark.parametrize(
    ("env_id", "name"),
    [
        *(("CartPole-v1", name) for name in ("length", "x_threshold", "theta_threshold_radians")),
        ("Pendulum-v1", "l"),
        *(("Acrobot-v1", name) for name in ("LINK_LENGTH_1", "LINK_LENGTH_2")),
        *(("MountainCar-v0", name) for name in ("goal_position", "min_position", "max_position")),
    ],
)
@pytest.mark.parametrize("factor", [0.5, 2])
def test_frames_follow_parameters(env_id, name, factor):
    env = started(env_id)
    before = env.render()
    setattr(env, name, factor * getattr(env, name))
    assert (env.render() != before).any()


def test_the_torque_arrow_grows_and_has_a_direction():
    env, arrows = started("Pendulum-v1"), {}
    assert not pixels_of(palette.FORCE, env.render())[0].size
    for torque in (-2, 0, 0.5, 2):
        env.step([torque])
        arrows[torque] = pixels_of(palette.FORCE, env.render())[0]
    assert 0 == arrows[0].size < arrows[0.5].size < arrows[2].size
    assert arrows[-2].mean() < 250 < arrows[2].mean()


def test_an_arrow_points_to_a_cart_out_of_sight():
    assert centre_of(palette.BODY, "CartPole-v1", state=[1e9, 0, 0, 0])[0] > 570
    assert centre_of(palette.BODY, "CartPole-v1", state=[-9, 0, 0, 0])[0] < 30


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0"])
@given(st.lists(st.sampled_from(EXTREMES) | st.floats(allow_nan=False), min_size=4, max_size=4))
def test_any_state_can_be_drawn(env_id, numbers):
    env = started(env_id)
    env.state = numbers[: len(env.state)]
    assert pixels_of(palette.PAPER, env.render()[::20, ::20])[0].size


def test_any_parameter_can_be_drawn(env_id):
    env = started(env_id)
    env.step(env.action_space.sample())
    shape = env.render().shape
    for name, usual in dataclasses.asdict(env.parameters).items():
        for value in [*EXTREMES, usual] if isinstance(usual, float) else ():
            setattr(env, name, value)
            assert env.render().shape == shape


def test_frame_size_can_be_changed():
    assert started("CartPole-v1", screen_width=90, screen_height=61).render().shape == (61, 90, 3)
    assert started("MountainCar-v0", screen_height=1).render().shape == (1, 600, 3)
    assert started("Pendulum-v1", screen_dim=64).render().shape == (64, 64, 3)
    assert started("Acrobot-v1", SCREEN_DIM=84).render().shape == (84, 84, 3)
    with pytest.raises(InvalidValue, match="frame size"):
        started("Pendulum-v1", screen_dim=0).render()


def test_batch_frames_equal_single_frames(env_id):
    envs = gymcore.make_vec(env_id, 3, render_mode="rgb_array")
    assert isinstance(envs, gymcore.vector.CompiledVectorEnv)
    envs.reset(seed=7)
    envs.action_space.seed(0)
    actions = envs.action_space.sample()
    envs.step(actions)
    for index, frame in enumerate(envs.render()):
        env = started(env_id)
        env.reset(seed=7 + index)
        env.step(actions[index])
        assert_array_equal(frame, env.render())


def test_two_windows_show_their_own_envs(monkeypatch):
    windows, open_window = [], pygame.Window

    def recording(*arguments):
        windows.append(open_window(*arguments))
        return windows[-1]

    def shown(window):
        return pygame.surfarray.array3d(window.get_surface()).swapaxes(0, 1)

    monkeypatch.setattr(pygame, "Window", recording)
    with started("CartPole-v1", "human") as cart, started("Pendulum-v1", "human") as rod:
        assert cart.render() is None
        assert_array_equal(shown(windows[0]), started("CartPole-v1").render())
        cart.close()
        twin = started("Pendulum-v1")
        for env in (rod, twin):
            env.step([1.0])
        assert_array_equal(shown(windows[1]), twin.render())
    assert len(windows) == 2


@pytest.mark.parametrize("mode", ["rgb_array", "human"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_after_rendering(env_id, mode, clone):
    with started(env_id, mode) as env:
        env.render()
        with clone(env) as twin:
            action = env.action_space.sample()
            np.testing.assert_equal(twin.step(action), env.step(action))
            assert_array_equal(twin.draw("rgb_array"), env.draw("rgb_array"))


def test_frames_need_no_display():
    script = (
        "import gymcore; env = gymcore.make('Acrobot-v1', render_mode='rgb_array'); "
        "env.reset(); print(env.render().shape)"
    )
    environment = os.environ | {"SDL_VIDEODRIVER": "missing"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "(500, 500, 3)\n"
