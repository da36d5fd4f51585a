import numpy as np
import pygame
import pytest

import gymcore
from gymcore.envs.box2d import BipedalWalker, CarRacing, LunarLander
from tests.support.compare import assert_same


def centre_of(frame, colour):
    """Return the mean column and row of the pixels near a colour, or None."""
    pixels = np.argwhere(abs(frame.astype(int) - colour).max(2) < 8)
    return pixels.mean(0)[::-1] if len(pixels) else None


def test_drawing_changes_neither_the_episode_nor_the_next_frame(env_id):
    env, witness = gymcore.make(env_id, render_mode="rgb_array"), gymcore.make(env_id)
    assert_same(env.reset(seed=0), witness.reset(seed=0))
    env.action_space.seed(0)
    for _ in range(5):
        frame, action = env.render(), env.action_space.sample()
        assert (frame.shape, frame.dtype) == ((400, 600, 3), np.uint8)
        assert_same(env.render(), frame)
        frame[:] = 0
        assert env.render().any()
        assert_same(env.step(action), witness.step(action))


def test_the_lander_is_drawn_where_it_is_with_a_flame_at_the_engine_that_fires():
    env, window, flame = LunarLander("rgb_array"), (38, 132, 150), (240, 112, 66)
    env.reset(seed=0)
    for _ in range(30):
        env.step(0)
    x, y = env.lander.GetWorldPoint((0, 8 / 30))
    assert centre_of(env.render(), window) == pytest.approx((30 * x, 400 - 30 * y), abs=1.5)
    assert centre_of(env.render(), flame) is None
    for action, axis, way in ((1, 0, -1), (2, 1, 1), (3, 0, 1)):
        env.step(action)
        frame = env.render()
        assert way * (centre_of(frame, flame) - centre_of(frame, window))[axis] > 15


def test_the_camera_follows_the_walker():
    env, views = BipedalWalker("rgb_array"), []
    env.reset(seed=0)
    for shift in (0, 17, 60, 500):
        for body in (env.hull, *env.legs):
            body.position += (shift, 0)
        views.append(env.render())
        assert centre_of(views[-1], (38, 132, 150))[0] == pytest.approx(120, abs=6)
    assert len({view[330:].tobytes() for view in views}) == 4


@pytest.mark.parametrize("position", [(-50, 5), (10, -1e5), (1e6, 1e6)])
def test_a_body_far_from_the_scene_can_be_drawn(position):
    for env, name in ((LunarLander("rgb_array"), "lander"), (BipedalWalker("rgb_array"), "hull")):
        env.reset(seed=0)
        getattr(env, name).position = position
        assert env.render().shape == (400, 600, 3)


def test_state_pixels_is_the_observation():
    env = CarRacing("state_pixels")
    assert_same(env.reset(seed=0)[0], env.render())


def test_only_people_see_skid_marks():
    env, mud = CarRacing("rgb_array"), (102, 102, 0)
    env.reset(seed=0)
    for _ in range(90):
        observation = env.step(np.array([0.4, 1, 0]))[0]
    assert centre_of(env.render(), mud) is not None
    env.car.skid_marks.clear()
    assert centre_of(env.render(), mud) is None
    assert centre_of(observation, mud) is None


def test_the_score_is_drawn_after_pygame_has_been_shut_down():
    env = CarRacing()
    before = env.reset(seed=0)[0]
    pygame.quit()
    env.reward = -1234.0
    assert (env.step(np.zeros(3))[0][86:94, :12] != before[86:94, :12]).any()


def test_rendering_without_a_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert LunarLander().render() is None
