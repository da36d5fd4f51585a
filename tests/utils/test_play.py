import contextlib
import io

import matplotlib
import pygame
import pytest

import gymcore as gym
from gymcore.cli import main
from gymcore.utils.play import MissingKeysToAction, PlayableGame, PlayPlot, play


def post(*events):
    pygame.display.init()
    for kind, key in events:
        pygame.event.post(pygame.event.Event(kind, key=key))


def car(**kwargs):
    return gym.make("MountainCar-v0", render_mode="rgb_array", **kwargs)


def test_held_keys_choose_the_action_across_episodes():
    script = [
        [(pygame.KEYDOWN, pygame.K_a)],
        [(pygame.KEYDOWN, pygame.K_d)],
        [(pygame.KEYUP, pygame.K_a), (pygame.KEYUP, pygame.K_d)],
        [(pygame.KEYDOWN, pygame.K_a), (pygame.KEYUP, pygame.K_a)],
        [(pygame.KEYDOWN, pygame.K_ESCAPE)],
    ]
    calls, env = [], car(max_episode_steps=3)

    def callback(before, after, action, reward, terminated, truncated, info):
        calls.append((action, truncated, before in env.observation_space))
        post(*script.pop(0))

    play(env, fps=1000, callback=callback, keys_to_action={"a": 0, "da": 2}, noop=1, zoom=0.5)
    assert calls == [
        (1, False, True),
        (0, False, True),
        (2, True, True),
        (1, False, True),
        (0, False, True),
    ]


def test_the_window_follows_the_zoom_and_a_resize():
    env = car()
    env.reset()
    game = PlayableGame(env, zoom=0.5)
    assert game.screen.get_size() == (300, 200)
    game.process_event(pygame.event.Event(pygame.WINDOWRESIZED, x=900, y=300))
    assert game.video_size == (450, 300)
    game.process_event(pygame.event.Event(pygame.QUIT))
    assert not game.running
    pygame.display.quit()


def test_bad_arguments():
    with pytest.raises(MissingKeysToAction):
        play(gym.make("CartPole-v1", render_mode="rgb_array"))
    with pytest.raises(ValueError, match="Discrete"):
        play(car(), keys_to_action={"a": 7})
    with pytest.raises(ValueError, match="rgb_array"):
        play(gym.make("MountainCar-v0"))


def test_the_plot_shows_the_latest_steps():
    matplotlib.use("Agg")
    plot = PlayPlot(lambda *step: [step[3], step[2]], 3, ["reward", "action"])
    for reward in range(5):
        plot.callback(None, None, 1, reward, False, False, {})
    assert plot.ax[0].lines[0].get_xydata().tolist() == [[2, 2], [3, 3], [4, 4]]


class QuitsAfterAnEpisode(io.StringIO):
    """Presses escape once a return is printed. A timer could fire before the first frame."""

    def write(self, text):
        if text.startswith("return"):
            post((pygame.KEYDOWN, pygame.K_ESCAPE))
        return super().write(text)


@pytest.mark.parametrize(
    ("env_id", "key"),
    [
        ("CartPole-v1", pygame.K_RIGHT),
        ("Pendulum-v1", pygame.K_LEFT),
        ("FrozenLake-v1", pygame.K_LEFT),
        ("Taxi-v4", pygame.K_UP),
    ],
)
def test_the_command_line_plays(env_id, key):
    post((pygame.KEYDOWN, key))
    arguments = ["play", env_id, "--fps", "200", "--set", "max_episode_steps=1"]
    with contextlib.redirect_stdout(QuitsAfterAnEpisode()) as terminal:
        assert main(arguments) == 0
    printed = terminal.getvalue()
    assert "escape" in printed
    assert "in 1 steps" in printed
