"""Wrappers that collect, show, record or add noise to what an env renders."""

import os
from typing import Any

import numpy as np

from gymcore._internal.checks import require_integer
from gymcore._internal.old_api import refusing_mode
from gymcore._internal.typing import Array
from gymcore.core import ActType, Env, ObsType, RenderFrame, StepResult, Wrapper
from gymcore.error import UnsupportedMode
from gymcore.utils import RecordConstructorArgs
from gymcore.utils._pictures import as_picture
from gymcore.wrappers._recording import Recording, Trigger
from gymcore.wrappers._showing import Showing, with_render_mode
from gymcore.wrappers._values import own_frame, require_chance

__all__ = ["AddWhiteNoise", "HumanRendering", "ObstructView", "RecordVideo", "RenderCollection"]


class RenderCollection(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Renders after each reset and step, and makes `render` return the list of those frames.

    Args:
        env: The env to wrap.
        pop_frames: Whether each `render` empties the list.
        reset_clean: Whether each `reset` empties it.

    Raises:
        UnsupportedMode: The env has no render mode, or returns lists already.
    """

    snapshot_transparent = True

    def __init__(
        self, env: Env[ObsType, ActType], pop_frames: bool = True, reset_clean: bool = True
    ) -> None:
        RecordConstructorArgs.__init__(self, pop_frames=pop_frames, reset_clean=reset_clean)
        Wrapper.__init__(self, env)
        if (mode := self.env.render_mode) is None or mode.endswith("_list"):
            raise UnsupportedMode(
                f"RenderCollection: expected a mode with single frames, found {mode!r}"
            )
        self.pop_frames, self.reset_clean = pop_frames, reset_clean
        self.frame_list: list[Any] = []
        self.metadata = with_render_mode(self.env.metadata, self.render_mode)

    @property
    def render_mode(self) -> str:  # type: ignore[override]
        """The inner env's mode, with `_list` after it."""
        return f"{self.env.render_mode}_list"

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env and collect its frame."""
        result = self.env.reset(seed=seed, options=options)
        if self.reset_clean:
            self.frame_list = []
        self.frame_list.append(own_frame(self.env.render))
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env and collect its frame."""
        result = self.env.step(action)
        self.frame_list.append(own_frame(self.env.render))
        return result

    @refusing_mode
    def render(self) -> list[RenderFrame]:
        """Return the frames collected so far."""
        collected = list(self.frame_list)
        if self.pop_frames:
            self.frame_list = []
        return collected


class HumanRendering(Showing, Wrapper[ObsType, ActType, ObsType, ActType]):  # type: ignore[override]
    """Shows the frames of an env that renders to arrays in a window, at its `render_fps`.

    Args:
        env: The env to wrap.

    Raises:
        UnsupportedMode: The env does not render to arrays.
    """

    def __init__(self, env: Env[ObsType, ActType]) -> None:
        Wrapper.__init__(self, env)
        self._set_up(self.env)

    def _render_frame(self) -> None:
        self._window.show(as_picture(self.env.render()), self.metadata["render_fps"])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env and show it."""
        result = self.env.reset(seed=seed, options=options)
        self._render_frame()
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env and show it."""
        result = self.env.step(action)
        self._render_frame()
        return result

    def close(self) -> None:
        """Close the window and the env."""
        self._window.close()
        self.env.close()


class RecordVideo(Recording, Wrapper[ObsType, ActType, ObsType, ActType]):
    """Records chosen episodes as H.264 files. Needs `gymcore[video]`.

    With neither trigger, episodes 0, 1, 8, 27, ... 1000, 2000, ... are recorded. The video in
    progress is finished on `close`, when the env raises, and when the program ends.

    Args:
        env: The env to wrap.
        video_folder: The folder, which is created if need be.
        episode_trigger: Given an episode's number, tells whether to start `PREFIX-episode-N.mp4`.
        step_trigger: Given a step's number, tells whether to start `PREFIX-step-N.mp4`.
        video_length: The steps in a video, or 0 to record until the next reset.
        name_prefix: The start of each file's name.
        fps: The frames per second, by default the env's `render_fps`.
        disable_logger: Whether to stay silent. Otherwise each saved file's name is printed.
        gc_trigger: Given an episode's number, tells whether to collect garbage after its video.

    Raises:
        UnsupportedMode: The env does not render to arrays.
    """

    def __init__(
        self,
        env: Env[ObsType, ActType],
        video_folder: str | os.PathLike[str],
        episode_trigger: Trigger = None,
        step_trigger: Trigger = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: float | None = None,
        disable_logger: bool = True,
        gc_trigger: Trigger = None,
    ) -> None:
        Wrapper.__init__(self, env)
        self._set_up(
            self.env,
            video_folder=video_folder,
            name_prefix=name_prefix,
            episode_trigger=episode_trigger,
            step_trigger=step_trigger,
            gc_trigger=gc_trigger,
            video_length=video_length,
            fps=fps,
            disable_logger=disable_logger,
        )
        #: Frames that were taken from an env in a `_list` mode, and that `render` still owes.
        self.render_history: list[Any] = []

    def _frame(self) -> Any:
        frames = self.env.render()
        if not isinstance(frames, list):
            return frames
        if self._pops_frames():
            self.render_history += frames
        return frames[-1] if frames else None

    def _pops_frames(self) -> bool:
        return not self.has_wrapper_attr("pop_frames") or bool(self.get_wrapper_attr("pop_frames"))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the env, and record its first frame if this episode is chosen."""
        result = self.env.reset(seed=seed, options=options)
        if not self.has_wrapper_attr("reset_clean") or self.get_wrapper_attr("reset_clean"):
            self.render_history = []
        with self._saving_on_failure():
            self._begin_episode()
            self._capture_frame()
        return result

    def step(self, action: ActType) -> StepResult[ObsType]:
        """Step the env, and record its frame."""
        try:  # entering `_saving_on_failure` at each step would take longer than all the rest
            result = self.env.step(action)
            if self.episode_id < 0:  # it was restored from a snapshot, not reset
                self._begin_episode()
            if self.step_trigger is None:
                self.step_id += 1
            else:
                self._count_step()
            if self._writer is not None:
                self._capture_frame()
        except BaseException:
            with self._saving_on_failure():
                raise
        return result

    @refusing_mode
    def render(self) -> Any:
        """Return what the env would have, had it not been recorded."""
        frames, pending, self.render_history = self.env.render(), self.render_history, []
        return pending + frames if isinstance(frames, list) else frames

    def close(self) -> None:
        """Finish the video, and close the env."""
        try:
            self.stop_recording()
        finally:
            self.env.close()


class _Noisy(Wrapper[ObsType, ActType, ObsType, ActType], RecordConstructorArgs):
    """Replaces some pixels with noise, drawn from the env's generator as in Gymnasium."""

    is_noise_grayscale: bool

    def _disturb(self, frame: Array) -> Array:
        raise NotImplementedError

    def _noise(self, shape: tuple[int, ...]) -> Any:
        if not self.is_noise_grayscale:
            return self.np_random.integers(255, size=shape, dtype=np.uint8)
        # Each channel's share of 255, by luminance.
        shares = self.np_random.integers([0] * 3, [76, 149, 29], shape, np.uint8)
        return shares.sum(axis=-1, keepdims=True, dtype=np.uint8)

    @refusing_mode
    def render(self) -> Any:
        """Return the env's frame, or its list of frames, with noise."""
        frames = self.env.render()
        if isinstance(frames, list):
            return [self._disturb(as_picture(frame)) for frame in frames]
        return None if frames is None else self._disturb(as_picture(frames))


class AddWhiteNoise(_Noisy[ObsType, ActType]):
    """Turns each rendered pixel into noise, with the given probability.

    Args:
        env: The env to wrap.
        probability_of_noise_per_pixel: The chance that a pixel is replaced.
        is_noise_grayscale: Whether the noise is grey, and not coloured.
    """

    snapshot_keys = ["is_noise_grayscale", "probability_of_noise_per_pixel"]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        probability_of_noise_per_pixel: float,
        is_noise_grayscale: bool = False,
    ) -> None:
        chance = self.probability_of_noise_per_pixel = probability_of_noise_per_pixel
        require_chance("probability_of_noise_per_pixel", chance)
        self.is_noise_grayscale = is_noise_grayscale
        RecordConstructorArgs.__init__(
            self, probability_of_noise_per_pixel=chance, is_noise_grayscale=is_noise_grayscale
        )
        Wrapper.__init__(self, env)

    def _disturb(self, frame: Array) -> Array:
        noise = self._noise(frame.shape)
        hit = self.np_random.random(frame.shape[:2]) < self.probability_of_noise_per_pixel
        pixels, noisy = np.flatnonzero(hit), frame.copy()
        noisy.reshape(hit.size, -1)[pixels] = noise.reshape(hit.size, -1).take(pixels, axis=0)
        return noisy


class ObstructView(_Noisy[ObsType, ActType]):
    """Covers parts of each rendered frame with squares of noise.

    Args:
        env: The env to wrap.
        obstructed_pixels_ratio: About what fraction of the frame to cover.
        obstruction_width: The side of a square, in pixels.
        is_noise_grayscale: Whether the noise is grey, and not coloured.
    """

    snapshot_keys = ["is_noise_grayscale", "obstruction_centers_ratio", "obstruction_width"]

    def __init__(
        self,
        env: Env[ObsType, ActType],
        obstructed_pixels_ratio: float,
        obstruction_width: int,
        is_noise_grayscale: bool = False,
    ) -> None:
        require_chance("obstructed_pixels_ratio", obstructed_pixels_ratio)
        self.obstruction_width = side = require_integer("obstruction_width", obstruction_width, 1)
        self.obstruction_centers_ratio = obstructed_pixels_ratio / side**2
        self.is_noise_grayscale = is_noise_grayscale
        RecordConstructorArgs.__init__(
            self,
            obstructed_pixels_ratio=obstructed_pixels_ratio,
            obstruction_width=side,
            is_noise_grayscale=is_noise_grayscale,
        )
        Wrapper.__init__(self, env)

    def _disturb(self, frame: Array) -> Array:
        (height, width), side = frame.shape[:2], self.obstruction_width
        count = int(height * width * self.obstruction_centers_ratio)
        hit = np.zeros((height + side, width + side, 1), bool)  # with a margin for the overhang
        for centre in self.np_random.integers(height * width, size=count).tolist():
            row, column = divmod(centre, width)
            hit[row : row + side, column : column + side] = True
        return np.where(
            hit[side // 2 :, side // 2 :][:height, :width], self._noise(frame.shape), frame
        )
