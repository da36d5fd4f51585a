"""The argument checks, the base class and the canvas that plugins share."""

import copy
import math

import numpy as np
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gymcore
from gymcore.error import InvalidBound, InvalidType, InvalidValue, UnsupportedMode
from gymcore.utils import arguments
from gymcore.utils.canvas import Canvas
from gymcore.utils.rendering import RenderableEnv
from gymcore.utils.window import Window

RED, WHITE = (255, 0, 0), (255, 255, 255)


@pytest.mark.parametrize(
    ("check", "given", "expected"),
    [
        (arguments.require_integer, (np.uint8(3), 3, 3), 3),
        (arguments.require_number, (np.float32(0.5), 0, 1), 0.5),
        (arguments.require_number, (2,), 2.0),
        (arguments.require_bool, (np.True_,), True),
        (arguments.require_bool, (0,), False),
        (arguments.require_choice, (None, [None, "a"]), None),
    ],
)
def test_a_good_argument_comes_back_as_a_plain_value(check, given, expected):
    found = check("x", *given)
    assert (type(found), found) == (type(expected), expected)


@pytest.mark.parametrize(
    ("check", "given", "error", "message"),
    [
        (arguments.require_integer, (True,), InvalidType, "an integer, found True"),
        (arguments.require_integer, (0, 1), InvalidValue, "at least 1, found 0"),
        (arguments.require_integer, (2, None, 1), InvalidValue, "at most 1, found 2"),
        (arguments.require_number, ("1",), InvalidType, "a number, found '1'"),
        (arguments.require_number, (math.nan,), InvalidValue, "a finite number, found nan"),
        (arguments.require_number, (10**400, 0), InvalidValue, "a finite number of at least 0"),
        (arguments.require_number, (3, None, 0), InvalidValue, "a finite number of at most 0"),
        (arguments.require_number, (3, -12, 0), InvalidValue, "-12 to 0, found 3.0"),
        (arguments.require_bool, ("False",), InvalidType, "True or False, found 'False'"),
        (arguments.require_bool, (2,), InvalidType, "True or False, found 2"),
        (arguments.require_choice, ("gray", ["grey"]), InvalidValue, "Did you mean 'grey'?"),
        (arguments.require_choice, (np.zeros(2), [0]), InvalidValue, "one of [0], found array"),
        (arguments.require_choice, (-1, range(99)), InvalidValue, "5, ...], found -1"),
    ],
)
def test_a_bad_argument_is_named(check, given, error, message):
    for options, raised in (({}, error), ({"error": InvalidBound}, InvalidBound)):
        with pytest.raises(raised, match=r"^speed: expected ") as caught:
            check("speed", *given, **options)
        assert message in str(caught.value)


def test_a_function_is_required():
    arguments.require_callable("f", len)
    with pytest.raises(InvalidType, match="f: expected a function, found 3"):
        arguments.require_callable("f", 3)


def white_canvas():
    surface = pygame.Surface((40, 20), depth=32)
    surface.fill(WHITE)
    return Canvas(surface, corner=-2 + 1j, scale=10)


class Dot(RenderableEnv):
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 1000}
    action_space = observation_space = gymcore.spaces.Discrete(1)

    def draw(self, mode):
        canvas = white_canvas()
        canvas.circle(RED, 1 + 0.5j, 0.3)
        return canvas.frame()


def test_an_env_that_draws_has_every_mode(monkeypatch):
    frame = Dot("rgb_array").render()
    assert (frame.shape, *frame[5, 30], *frame[15, 30]) == ((20, 40, 3), *RED, *WHITE)
    with pytest.warns(UserWarning, match="without a mode"):
        assert Dot().render() is None
    with pytest.raises(UnsupportedMode, match="Did you mean 'rgb_array'"):
        Dot("rgb-array")
    shown, show = [], Window.show
    monkeypatch.setattr(Window, "show", lambda *args: (shown.append(args[1]), show(*args)))
    with Dot("human") as env:
        assert env.render() is None
        gymcore.restore(env, gymcore.snapshot(env))  # the window is no part of either
        copy.deepcopy(env).close()
    np.testing.assert_array_equal(shown, [frame])


def test_only_antialiased_edges_have_shades():
    plain, smooth, part = white_canvas(), white_canvas(), white_canvas()
    triangle = [-1 - 0.8j, 1.5 - 0.3j, 0.7j]
    plain.polygon(RED, triangle)
    for canvas, around in ((smooth, None), (part, triangle)):
        with canvas.antialiased(around, 4) as layer:
            layer.polygon(RED, triangle)
    assert len(np.unique(plain.frame())) == 2 < len(np.unique(smooth.frame()))
    assert np.abs(smooth.frame().astype(int) - part.frame()).mean() < 0.5


@given(st.lists(st.complex_numbers(), min_size=3, max_size=4))
def test_any_points_can_be_drawn_and_a_shape_with_nan_is_left_out(points):
    canvas = white_canvas()
    with canvas.antialiased(points) as layer:
        layer.polygon(RED, points)
        layer.line(RED, points, 0.1)
    assert (canvas.frame()[..., 0] > 250).all()
    if not np.isfinite(points).all():
        assert (canvas.frame() == 255).all()
