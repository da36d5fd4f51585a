"""Playing an env with the keyboard. Needs `gymcore[render]`."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gymcore._internal.checks import describe, is_real, require_type
from gymcore._internal.typing import Array
from gymcore.core import Env
from gymcore.error import Error, InvalidType, InvalidValue, UnsupportedMode
from gymcore.utils._pictures import as_picture
from gymcore.utils.extras import require
from gymcore.utils.video import frame_rate


class MissingKeysToAction(Error, ValueError):
    """Neither the caller nor the env says which key does what."""


def _read_keys(env: Env, keys_to_action: Any) -> dict[frozenset[int], Any]:
    if keys_to_action is None:
        if not env.has_wrapper_attr("get_keys_to_action"):
            raise MissingKeysToAction(f"{env} has no get_keys_to_action(): pass keys_to_action")
        keys_to_action = env.get_wrapper_attr("get_keys_to_action")()
    require_type("keys_to_action", keys_to_action, Mapping, "a dict")
    chords = {}
    for chord, action in keys_to_action.items():
        keys = chord if isinstance(chord, str | tuple) else (chord,)
        if not all(
            isinstance(key, int) or (isinstance(key, str) and len(key) == 1) for key in keys
        ):
            raise InvalidType(f"keys_to_action: expected letters or key codes, found {chord!r}")
        if action not in env.action_space:
            raise InvalidValue(
                f"keys_to_action[{chord!r}]: expected an action in {env.action_space}, "
                f"found {describe(action)}"
            )
        chords[frozenset(ord(key.lower()) if isinstance(key, str) else key for key in keys)] = (
            action
        )
    return chords


class PlayableGame:
    """The window of a game, and the keys that are held down in it.

    Args:
        env: An env with `render_mode="rgb_array"`.
        keys_to_action: The action for each combination of keys, as in `"w"`, `"wa"` or
            `(pygame.K_LEFT,)`, or `()` for no key. By default it comes from the env's
            `get_keys_to_action`.
        zoom: How much to enlarge the frames.
    """

    def __init__(self, env: Env, keys_to_action: Any = None, zoom: float | None = None) -> None:
        if env.render_mode not in ("rgb_array", "rgb_array_list"):
            raise UnsupportedMode(
                f'play: expected render_mode="rgb_array", found {env.render_mode!r}'
            )
        if zoom is not None and not (is_real(zoom) and zoom > 0):
            raise InvalidValue(f"zoom: expected a positive number, found {describe(zoom)}")
        pygame = require("pygame", "render")
        self.env, self.actions = env, _read_keys(env, keys_to_action)
        self.relevant_keys: set[int] = set().union(*self.actions)
        self.frame = as_picture(env.render())
        self.original_video_size = tuple(
            max(1, int(n * (zoom or 1))) for n in self.frame.shape[1::-1]
        )
        self.video_size = self.original_video_size
        self.screen = pygame.display.set_mode(self.video_size, pygame.RESIZABLE)
        pygame.display.set_caption("gymcore" if env.spec is None else env.spec.id)
        self.pressed_keys: set[int] = set()
        self._tapped: set[int] = set()
        self.running = True

    def process_event(self, event: Any) -> None:
        """Follow the keys and the window's size. Escape, or closing the window, ends the game.

        Args:
            event: A pygame event.
        """
        pygame = require("pygame", "render")
        key = event.key if event.type in (pygame.KEYDOWN, pygame.KEYUP) else None
        if key in self.relevant_keys and event.type == pygame.KEYDOWN:
            self.pressed_keys.add(event.key)
            self._tapped.add(event.key)
        elif event.type == pygame.KEYUP:
            self.pressed_keys.discard(event.key)
        elif event.type == pygame.QUIT or key == pygame.K_ESCAPE:
            self.running = False
        elif event.type == pygame.WINDOWRESIZED:
            fitted = pygame.Rect((0, 0), self.original_video_size).fit((0, 0, event.x, event.y))
            self.video_size = fitted.size

    def _take_keys(self) -> frozenset[int]:
        """Return the keys that are held, or were tapped since the last call."""
        keys, self._tapped = frozenset(self.pressed_keys | self._tapped), set()
        return keys


def display_arr(screen: Any, arr: Array, video_size: tuple[int, ...], transpose: bool) -> None:
    """Draw a frame in the middle of a window.

    Args:
        screen: The window's pygame surface.
        arr: The frame.
        video_size: The width and height to scale it to.
        transpose: Whether its rows come first, as in a frame from `render`.
    """
    pygame = require("pygame", "render")
    columns_first = arr.swapaxes(0, 1) if transpose else arr
    picture = pygame.transform.scale(pygame.surfarray.make_surface(columns_first), video_size)
    screen.fill("black")
    screen.blit(picture, picture.get_rect(center=screen.get_rect().center))


def play(
    env: Env,
    transpose: bool | None = True,
    fps: float | None = None,
    zoom: float | None = None,
    callback: Callable[..., Any] | None = None,
    keys_to_action: Mapping[Any, Any] | None = None,
    seed: int | None = None,
    noop: Any = 0,
    wait_on_player: bool = False,
) -> None:
    """Show an env in a window, and step it by the keys held down, until Escape is pressed.

    Args:
        env: An env with `render_mode="rgb_array"`.
        transpose: Whether a frame's rows come first, as is usual.
        fps: The most steps per second, by default the env's `render_fps`.
        zoom: How much to enlarge the frames.
        callback: Called after each step, with `(obs_before, obs_after, action, reward, terminated,
            truncated, info)`.
        keys_to_action: The action for each combination of keys, as in `"w"`, `"wa"` or
            `(pygame.K_LEFT,)`, or `()` for no key. By default it comes from the env's
            `get_keys_to_action`.
        seed: The seed that each episode starts from.
        noop: The action for keys that `keys_to_action` lacks, unless that has one for `()`.
        wait_on_player: Whether the env steps only while a key is pressed.

    Raises:
        MissingKeysToAction: Neither the caller nor the env says which key does what.
        UnsupportedMode: The env does not render to arrays.
    """
    pygame = require("pygame", "render")
    rate = float(frame_rate(env.metadata.get("render_fps", 30) if fps is None else fps))
    observation, _ = env.reset(seed=seed)
    game, clock, has_ended = PlayableGame(env, keys_to_action, zoom), pygame.time.Clock(), False
    idle = game.actions.get(frozenset(), noop)
    try:
        while game.running:
            display_arr(game.screen, game.frame, game.video_size, bool(transpose))
            pygame.display.flip()
            clock.tick(rate)
            for event in pygame.event.get():
                game.process_event(event)
            if not game.running:
                break
            if has_ended:
                (observation, _), has_ended = env.reset(seed=seed), False
            elif (keys := game._take_keys()) or not wait_on_player:
                before, action = observation, game.actions.get(keys, idle)
                observation, *outcome = env.step(action)
                has_ended = bool(outcome[1] or outcome[2])
                if callback is not None:
                    callback(before, observation, action, *outcome)
            else:
                continue
            game.frame = as_picture(env.render())
    finally:
        pygame.display.quit()


class PlayPlot:
    """Live plots for `play`, to which you pass this object's `callback` method. Needs matplotlib.

    Args:
        callback: Takes the arguments of that method, and returns a number for each plot.
        horizon_timesteps: How many of the latest steps are shown.
        plot_names: The title of each plot.
    """

    def __init__(
        self,
        callback: Callable[..., Iterable[float]],
        horizon_timesteps: int,
        plot_names: list[str],
    ) -> None:
        self.data_callback, self.plot_names = callback, plot_names
        self.horizon_timesteps, self.t = horizon_timesteps, 0
        self.fig, axes = require("matplotlib.pyplot").subplots(
            len(plot_names), squeeze=False, layout="constrained"
        )
        self.ax = list(axes[:, 0])
        self.data: list[deque[float]] = [deque(maxlen=horizon_timesteps) for _ in plot_names]
        self.cur_plot = [axis.plot([], [], ".")[0] for axis in self.ax]
        for axis, title in zip(self.ax, plot_names, strict=True):
            axis.set_title(title)

    def callback(
        self,
        obs_t: Any,
        obs_tp1: Any,
        action: Any,
        rew: Any,
        terminated: bool,
        truncated: bool,
        info: Any,
    ) -> None:
        """Add one step's numbers to the plots.

        Args:
            obs_t: The observation before the step.
            obs_tp1: The observation after it.
            action: The action taken.
            rew: The step's reward.
            terminated: Whether the task has ended.
            truncated: Whether the episode was cut short.
            info: The step's info.
        """
        numbers = list(self.data_callback(obs_t, obs_tp1, action, rew, terminated, truncated, info))
        if len(numbers) != len(self.data):
            raise InvalidValue(f"callback: expected {len(self.data)} numbers, found {len(numbers)}")
        self.t += 1
        for number, series, dots in zip(numbers, self.data, self.cur_plot, strict=True):
            series.append(number)
            dots.set_data(range(self.t - len(series), self.t), list(series))
            dots.axes.relim()
            dots.axes.autoscale_view()
        if self.fig.canvas.required_interactive_framework is not None:
            require("matplotlib.pyplot").pause(1e-6)
