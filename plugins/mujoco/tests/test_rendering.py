"""Frames, cameras and the window, on a real OpenGL."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import mujoco
import numpy as np
import pygame
import pytest

import gymcore as gym
from gymcore.error import DependencyNotInstalled, InvalidValue
from tests.support.compare import assert_same


def red(frame):
    return (frame[..., 0] > 40) & (frame[..., 2] < 20)


@pytest.mark.parametrize(
    ("env_id", "camera"), [("Hopper-v5", {"camera_id": -1}), ("Ant-v5", {"camera_name": "track"})]
)
def test_frames_are_gymnasiums(env_id, camera, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    frames = []
    for library in (gym, gymnasium):
        with library.make(env_id, render_mode="rgbd_tuple", width=64, height=48, **camera) as env:
            env.reset(seed=0)
            env.step(env.action_space.high)
            frames.append(env.render())
            env.unwrapped.mujoco_renderer._get_viewer("rgbd_tuple").con.free()
    assert frames[0][0].std() > 20
    assert_same(*frames)


def test_the_modes_show_one_scene(make_ball):
    picture, depths = make_ball("rgbd_tuple", camera_name="above").render()
    assert_same(make_ball("rgb_array", camera_id=0).render(), picture)
    assert_same(make_ball("depth_array", camera_id=0).render(), depths)
    assert (picture.shape, depths.shape, depths.dtype) == ((32, 48, 3), (32, 48), np.float32)
    assert picture.flags.c_contiguous
    assert depths[red(picture)].max() < depths[0, 0]


def test_a_frame_larger_than_the_models_buffer(make_ball):
    frame = make_ball(width=800, height=600, camera_name="above").render()
    assert np.argwhere(red(frame)).mean(axis=0) == pytest.approx([299.5, 399.5], abs=1)
    assert frame[0, -1, 2] > 0


@pytest.mark.parametrize(("camera", "follows"), [({}, True), ({"camera_id": -1}, False)])
def test_the_default_camera_follows_the_robot(make_ball, camera, follows):
    env = make_ball(**camera)
    first = red(env.render())
    env.unwrapped.set_state([20, 0], [0, 0])
    assert first.any()
    assert_same(red(env.render()), first & follows)


def test_camera_settings_take_effect_and_are_copied(make_ball):
    far, near = (make_ball(default_camera_config={"distance": d}) for d in (6, 2))
    assert red(near.render()).sum() > 4 * red(far.render()).sum() > 0
    far.unwrapped.mujoco_renderer.viewer.cam.distance = 2
    assert_same(far.render(), near.render())
    assert_same(copy.deepcopy(far).render(), near.render())


def test_visual_options(make_ball):
    see_through = make_ball(visual_options={mujoco.mjtVisFlag.mjVIS_TRANSPARENT: True})
    assert red(see_through.render()).sum() < red(make_ball().render()).sum()


def test_markers_overlays_and_segments(make_ball):
    env = make_ball(camera_name="above", width=160, height=120)
    plain = env.render()
    viewer = env.unwrapped.mujoco_renderer.viewer
    viewer.add_marker(pos=[0, 0, 1], size=[0.3] * 3, rgba=[0, 1, 0, 1])
    assert env.render()[60, 80].argmax() == 1
    assert_same(env.render(), plain)
    segments = viewer.render("rgb_array", segmentation=True)
    assert segments[60, 80].tolist() == [mujoco.mjtObj.mjOBJ_GEOM, 1]
    assert segments[0, 0].tolist() == [mujoco.mjtObj.mjOBJ_GEOM, 0]
    viewer.add_overlay(mujoco.mjtGridPos.mjGRID_TOPLEFT, "step", "1")
    changed = (env.render() != plain).any(axis=2)
    assert changed[:60].any()
    assert not changed[60:].any()
    with pytest.raises(InvalidValue, match="colour"):
        viewer.add_marker(colour="red")


def test_envs_do_not_disturb_each_other(make_ball):
    env, closed, dropped = make_ball(), make_ball(width=20), make_ball(width=10)
    frame = env.render()
    small = closed.render()
    dropped.render()
    env.render()
    closed.close()
    del dropped
    gc.collect()
    with ThreadPoolExecutor(1) as elsewhere:
        assert_same(elsewhere.submit(env.render).result(), frame)
    assert_same(env.render(), frame)
    assert_same(closed.render(), small)


def test_threads_draw_different_models_at_once(make_ball):
    arm = gym.make("Reacher-v5", render_mode="rgb_array", width=30, height=50)
    arm.reset(seed=0)
    envs = [make_ball(), arm, make_ball("depth_array", width=21)]
    alone = []
    for env in envs:
        with env:
            alone.append(env.render())
    with ThreadPoolExecutor(3) as threads:
        runs = list(threads.map(lambda env: [env.render() for _ in range(10)], envs))
    assert_same(runs, [[frame] * 10 for frame in alone])


def test_workers_after_their_parent_has_drawn(make_ball):
    def render_in_worker(context):
        options = {"context": context}
        with gym.make_vec(env.spec, 1, "async", options) as envs:
            envs.reset(seed=0)
            return envs.render()

    env = make_ball()
    frame = env.render()
    with pytest.raises(gym.error.Error, match=r"forked.*spawn"):
        render_in_worker("fork")
    assert_same(render_in_worker("spawn"), (frame,))


def test_the_window_shows_each_step(make_ball, monkeypatch):
    shown = []

    class Watched(pygame.Window):
        def flip(self):
            shown.append(pygame.surfarray.array3d(self.get_surface()).swapaxes(0, 1))
            super().flip()

    monkeypatch.setattr(pygame, "Window", Watched)
    with make_ball("human", camera_id=0) as env, make_ball(camera_id=0) as other:
        expected = [other.render()]
        for _ in range(3):
            for each in (env, other):
                each.step([1, 2])
            expected.append(other.render())
    assert_same(shown, expected)


def test_render_without_a_mode_warns(make_ball):
    with pytest.warns(UserWarning, match="render_mode"):
        assert make_ball(None).unwrapped.render() is None


@pytest.mark.parametrize(("backend", "advice"), [("glfw", "MUJOCO_GL=egl"), ("off", "unset it")])
def test_an_unusable_backend_says_what_to_set(make_ball, monkeypatch, backend, advice):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    env = make_ball()
    monkeypatch.setenv("MUJOCO_GL", backend)
    with pytest.raises(DependencyNotInstalled, match=advice):
        env.render()
    monkeypatch.delenv("MUJOCO_GL")
    assert red(env.render()).any()
