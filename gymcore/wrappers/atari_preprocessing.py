"""The usual preparation of Atari games, after Machado et al. (2018)."""

from typing import Any

import numpy as np

from gymcore._internal.checks import describe, is_integer, require_integer
from gymcore._internal.typing import Array
from gymcore.core import Env, StepResult, Wrapper
from gymcore.error import InvalidValue
from gymcore.spaces import Box
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.extras import require
from gymcore.wrappers._atari_screens import Screens
from gymcore.wrappers._multi_step import MultiStep
from gymcore.wrappers._unobserved import unobserved_step
from gymcore.wrappers._values import require_box

__all__ = ["AtariPreprocessing"]


class AtariPreprocessing(Wrapper, MultiStep, RecordConstructorArgs):
    """Random no-op starts, frame skipping, and small grey frames. Needs `gymcore[images]`.

    Args:
        env: An Atari env.
        noop_max: An episode begins with 1 to this many no-op steps. 0 turns that off.
        frame_skip: The frames that each action lasts. The observation is the maximum of the last
            two.
        screen_size: The size to resize to, as one number or as (width, height).
        terminal_on_life_loss: Whether losing a life ends the episode.
        grayscale_obs: Whether observations are grey, and not RGB.
        grayscale_newaxis: Whether grey observations have a last axis of size 1.
        scale_obs: Whether observations are floats from 0 to 1, and not bytes.

    Raises:
        InvalidValue: The env skips frames already, or `noop_max` is set and action 0 is not NOOP.
    """

    snapshot_keys = [
        "frame_skip",
        "game_over",
        "grayscale_newaxis",
        "grayscale_obs",
        "lives",
        "noop_max",
        "obs_buffer",
        "scale_obs",
        "screen_size",
        "terminal_on_life_loss",
    ]
    _screens: Screens | None = None

    def __init__(
        self,
        env: Env,
        noop_max: int = 30,
        frame_skip: int = 4,
        screen_size: int | tuple[int, int] = 84,
        terminal_on_life_loss: bool = False,
        grayscale_obs: bool = True,
        grayscale_newaxis: bool = False,
        scale_obs: bool = False,
    ) -> None:
        switches = {
            "terminal_on_life_loss": terminal_on_life_loss,
            "grayscale_obs": grayscale_obs,
            "grayscale_newaxis": grayscale_newaxis,
            "scale_obs": scale_obs,
        }
        sizes: Any = {"noop_max": noop_max, "frame_skip": frame_skip, "screen_size": screen_size}
        RecordConstructorArgs.__init__(self, **sizes, **switches)
        Wrapper.__init__(self, env)
        require("cv2", "images")
        self.noop_max = require_integer("noop_max", noop_max, 0)
        self.frame_skip = require_integer("frame_skip", frame_skip, 1)
        pair: Any = (screen_size, screen_size) if is_integer(screen_size) else screen_size
        if np.shape(pair) != (2,) or not all(is_integer(size) and size > 0 for size in pair):
            raise InvalidValue(
                f"screen_size: expected one or two sizes, found {describe(screen_size)}"
            )
        self.screen_size = width, height = int(pair[0]), int(pair[1])
        self.terminal_on_life_loss, self.scale_obs = terminal_on_life_loss, scale_obs
        self.grayscale_obs, self.grayscale_newaxis = grayscale_obs, grayscale_newaxis
        self._check_game(self.env.unwrapped)
        screen = require_box(self, self.env.observation_space).shape[:2]
        if len(screen) < 2:
            raise InvalidValue(
                f"AtariPreprocessing: expected images, found {self.env.observation_space}"
            )
        colours = () if grayscale_obs else (3,)
        #: The latest frame, then the one before it.
        self.obs_buffer = [np.zeros(screen + colours, np.uint8) for _ in range(2)]
        self.lives, self.game_over = 0, False
        shape = (height, width, *(colours or (1,) * bool(grayscale_newaxis)))
        self.observation_space = Box(0, 1, shape) if scale_obs else Box(0, 255, shape, np.uint8)
        self._find_accumulation()
        self._screen_reader()  # any compiling happens now, and not within a step

    def _check_game(self, game: Any) -> None:
        if not hasattr(game, "ale"):
            raise InvalidValue(f"AtariPreprocessing: expected an Atari env, found {game}")
        if self.frame_skip > 1 and getattr(game, "_frameskip", None) != 1:
            raise InvalidValue("the env skips frames already: make it with frameskip=1")
        if self.noop_max and game.get_action_meanings()[0] != "NOOP":
            raise InvalidValue("this game's action 0 is not NOOP: pass noop_max=0")

    @property
    def ale(self) -> Any:
        """The emulator."""
        game: Any = self.env.unwrapped
        return game.ale

    def _screen_reader(self) -> tuple[Screens, Any]:
        """Return what keeps the frames, and the emulator's method that fills an array with one."""
        ale, screens = self.ale, self._screens
        read = ale.getScreenGrayscale if self.grayscale_obs else ale.getScreenRGB
        buffers, size, pools = self.obs_buffer, self.screen_size, self.frame_skip > 1
        # The quickest kind fills `obs_buffer` late, so it must be the only code that uses that.
        is_alone = (
            type(self) is AtariPreprocessing
            and getattr(self._get_obs, "__func__", None) is _PLAIN_OBSERVATION
        )
        if not is_alone:
            self._screens = None
            return Screens(buffers, size, pools), read
        if screens is None or not screens.serves(read, buffers, size, pools):
            screens = self._screens = Screens.best_for(read, buffers, size, pools)
        return screens, read

    def _observe(self, screens: Screens) -> Array:
        return self._finish(screens.shrink()) if screens is self._screens else self._get_obs()

    def _get_obs(self) -> Array:
        """Return the observation of the frames in `obs_buffer`."""
        return self._finish(
            Screens(self.obs_buffer, self.screen_size, self.frame_skip > 1).shrink()
        )

    def _finish(self, image: Array) -> Array:
        image = image[..., None] if self.grayscale_obs and self.grayscale_newaxis else image
        return image.astype(np.float32) / 255 if self.scale_obs else image

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset the game, and idle for a random while."""
        info = self.env.reset(seed=seed, options=options)[1]
        play_frame, space = unobserved_step(self.env), self.env.action_space
        idle = np.zeros(space.shape, space.dtype) if isinstance(space, Box) else 0
        self._find_accumulation()
        generator, steps = self.env.unwrapped.np_random, None
        for _ in range(generator.integers(1, self.noop_max + 1) if self.noop_max else 0):
            _, terminated, truncated, latest = play_frame(idle)
            steps = latest if self._summed_infos is None else self._accumulated(steps, latest)
            info = {**info, **steps}
            if terminated or truncated:  # as in Gymnasium, that episode is discarded
                info, steps = self.env.reset(seed=seed, options=options)[1], None
        self.lives, self.game_over = self.ale.lives(), False
        self._screens = None  # a seed brings a new console, whose palette may be another
        self.obs_buffer[1][:] = 0
        screens, read = self._screen_reader()
        screens.grab(read, 0)
        return self._observe(screens), info

    def step(self, action: Any) -> StepResult[Array]:
        """Hold the action. As in Gymnasium, the frame that ends an episode is not shown."""
        total_reward: Any = 0.0
        info: Any = None
        play_frame, (screens, read) = unobserved_step(self.env), self._screen_reader()
        for frames_left in reversed(range(self.frame_skip)):
            reward, terminated, truncated, latest = play_frame(action)
            info = latest if self._summed_infos is None else self._accumulated(info, latest)
            total_reward += reward
            if self.terminal_on_life_loss:
                before, self.lives = self.lives, self.ale.lives()
                terminated = terminated or self.lives < before
            self.game_over = terminated
            if terminated or truncated:
                break
            if frames_left < 2:
                screens.grab(read, frames_left)
        return self._observe(screens), total_reward, terminated, truncated, info


_PLAIN_OBSERVATION = AtariPreprocessing._get_obs
