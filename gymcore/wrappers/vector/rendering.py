"""Showing and recording a batch, with its envs' frames in a grid."""

import os
from typing import Any

import numpy as np

from gymcore._checks import describe, is_real
from gymcore._typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import InvalidValue
from gymcore.utils._pictures import as_picture, tile
from gymcore.vector.vector_env import ArrayType, BatchResult, VectorEnv, VectorWrapper
from gymcore.wrappers._recording import Recording, Trigger
from gymcore.wrappers._showing import Showing
from gymcore.wrappers.vector._episodes import Episodes


def _aspect(name: str, pair: Any) -> float:
    if np.shape(pair) != (2,) or not all(is_real(size) and size > 0 for size in pair):
        raise InvalidValue(f"{name}: expected a width and a height, found {describe(pair)}")
    return float(pair[0] / pair[1])


class HumanRendering(Showing, VectorWrapper[ObsType, ActType, ObsType, ActType, ArrayType]):  # type: ignore[override]
    """Shows all envs in one window, of `screen_size` (width, height) or the size of one frame."""

    def __init__(self, env: VectorEnv, screen_size: tuple[int, int] | None = None) -> None:
        VectorWrapper.__init__(self, env)
        self._set_up(env, screen_size=screen_size)
        if screen_size is not None:
            _aspect("screen_size", screen_size)
        self.screen_size = screen_size

    def _show(self) -> None:
        frames: Any = self.env.render()
        size = self.screen_size or as_picture(frames[0]).shape[1::-1]
        self._window.show(tile(frames, size[0] / size[1]), self.metadata["render_fps"], size)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch and show it."""
        result = self.env.reset(seed=seed, options=options)
        self._show()
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step the batch and show it."""
        result = self.env.step(actions)
        self._show()
        return result

    def close(self, **kwargs: Any) -> None:
        """Close the window and the batch."""
        self._window.close()
        self.env.close(**kwargs)


class RecordVideo(Recording, VectorWrapper[ObsType, ActType, ObsType, ActType, Array]):
    """Streams a grid of all envs, or only the first, to H.264 files. Needs `gymcore[video]`.

    Episodes are those of the first env, and the other arguments are as for a single env's
    `RecordVideo`. Under same-step autoreset, an episode's last frame cannot be drawn.
    """

    def __init__(
        self,
        env: VectorEnv,
        video_folder: str | os.PathLike[str],
        video_aspect_ratio: tuple[int, int] = (1, 1),
        record_first_only: bool = False,
        episode_trigger: Trigger = None,
        step_trigger: Trigger = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        fps: float | None = None,
        disable_logger: bool = True,
        gc_trigger: Trigger = None,
    ) -> None:
        VectorWrapper.__init__(self, env)
        self._aspect = _aspect("video_aspect_ratio", video_aspect_ratio)
        self.video_aspect_ratio, self.record_first_only = video_aspect_ratio, record_first_only
        self._episodes = Episodes(env)
        self._set_up(
            env,
            video_folder=video_folder,
            name_prefix=name_prefix,
            video_aspect_ratio=video_aspect_ratio,
            record_first_only=record_first_only,
            episode_trigger=episode_trigger,
            step_trigger=step_trigger,
            gc_trigger=gc_trigger,
            video_length=video_length,
            fps=fps,
            disable_logger=disable_logger,
        )

    def _frame(self) -> Any:
        frames: Any = self.env.render()
        return frames[0] if self.record_first_only else tile(frames, self._aspect)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch. If the first env is among those reset, a new episode begins."""
        result, chosen = self._episodes.reset(self.env, seed, options)
        if chosen[0]:
            with self._saving_on_failure():
                self._begin_episode()
                self._capture()
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the batch, and record its frame."""
        with self._saving_on_failure():
            result = self.env.step(actions)
            restarted = self._episodes.restarted(*self._episodes.note_step(*result[2:4]))
            if restarted[0] or self.episode_id < 0:  # the latter was restored, not reset
                self._begin_episode()
            self._count_step()
            self._capture()
        return result

    def close(self, **kwargs: Any) -> None:
        """Finish the video, and close the batch."""
        try:
            self.stop_recording()
        finally:
            self.env.close(**kwargs)
