"""Showing and recording a batch, with its envs' frames in a grid."""

import os
from typing import Any

import numpy as np

from gymcore._internal.checks import describe, is_real, require_integer
from gymcore._internal.typing import Array
from gymcore.core import ActType, ObsType
from gymcore.error import InvalidValue
from gymcore.utils._pictures import as_picture, tile
from gymcore.utils.overrides import refuse_overrides
from gymcore.vector import SyncVectorEnv
from gymcore.vector.vector_env import ArrayType, BatchResult, VectorEnv, VectorWrapper
from gymcore.wrappers._recording import Recording, Trigger
from gymcore.wrappers._showing import Showing
from gymcore.wrappers.vector._episodes import Episodes

_MAX_ENVS = 64


def _aspect(name: str, pair: Any) -> float:
    if np.shape(pair) != (2,) or not all(is_real(size) and size > 0 for size in pair):
        raise InvalidValue(f"{name}: expected a width and a height, found {describe(pair)}")
    return float(pair[0] / pair[1])


def _render_first(envs: Any, count: int) -> Any:
    """Return the frames of the first `count` envs, and draw no others if that can be helped."""
    while _inherits_render(envs, VectorWrapper):
        envs = envs.env
    # An env that collects its frames would keep them all, if nobody asked for them.
    if count < envs.num_envs and not str(envs.render_mode).endswith("_list"):
        # Only a class that has both can tell that the two draw the same.
        owner = next((cls for cls in type(envs).__mro__ if "_render_first" in vars(cls)), None)
        if owner is not None and _inherits_render(envs, owner):
            return envs._render_first(count)
        if _inherits_render(envs, SyncVectorEnv):
            return [env.render() for env in envs.envs[:count]]
    return envs.render()[:count]


def _inherits_render(envs: Any, cls: Any) -> bool:
    return isinstance(envs, cls) and getattr(envs.render, "__func__", None) is cls.render


class HumanRendering(Showing, VectorWrapper[ObsType, ActType, ObsType, ActType, ArrayType]):  # type: ignore[override]
    """Shows all sub-environments in one window.

    Args:
        env: The vector env to wrap.
        screen_size: The window's (width, height), by default that of one frame.

    Raises:
        UnsupportedMode: The env does not render to arrays.
    """

    def __init__(self, env: VectorEnv, screen_size: tuple[int, int] | None = None) -> None:
        VectorWrapper.__init__(self, env)
        self._set_up(self.env, screen_size=screen_size)
        if screen_size is not None:
            _aspect("screen_size", screen_size)
        self.screen_size = screen_size

    def _render_frame(self) -> None:
        frames: Any = self.env.render()
        size = self.screen_size or as_picture(frames[0]).shape[1::-1]
        self._window.show(tile(frames, size[0] / size[1]), self.metadata["render_fps"], size)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch and show it."""
        result = self.env.reset(seed=seed, options=options)
        self._render_frame()
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, ArrayType]:
        """Step the batch and show it."""
        result = self.env.step(actions)
        self._render_frame()
        return result

    def close(self, **kwargs: Any) -> None:
        """Close the window and the batch."""
        self._window.close()
        self.env.close(**kwargs)


class RecordVideo(Recording, VectorWrapper[ObsType, ActType, ObsType, ActType, Array]):
    """Records a grid of sub-environments as H.264 files. Needs `gymcore[video]`.

    The episodes that the triggers count are those of the first sub-environment. Under same-step
    autoreset, an episode's last frame cannot be drawn.

    Args:
        env: The vector env to wrap.
        video_folder: The folder, which is created if need be.
        video_aspect_ratio: The ratio of width to height that the grid should come near.
        record_first_only: Whether to record only the first sub-environment.
        episode_trigger: Given an episode's number, tells whether to start `PREFIX-episode-N.mp4`.
        step_trigger: Given a step's number, tells whether to start `PREFIX-step-N.mp4`.
        video_length: The steps in a video, or 0 to record until the next reset.
        name_prefix: The start of each file's name.
        fps: The frames per second, by default the env's `render_fps`.
        disable_logger: Whether to stay silent. Otherwise each saved file's name is printed.
        gc_trigger: Given an episode's number, tells whether to collect garbage after its video.
        max_envs: The most sub-environments in the grid.

    Raises:
        UnsupportedMode: The env does not render to arrays.
    """

    max_envs = _MAX_ENVS  # for one that was pickled without it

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
        max_envs: int = _MAX_ENVS,
    ) -> None:
        VectorWrapper.__init__(self, env)
        self._aspect = _aspect("video_aspect_ratio", video_aspect_ratio)
        self.video_aspect_ratio, self.record_first_only = video_aspect_ratio, record_first_only
        self.max_envs = require_integer("max_envs", max_envs, 1)
        self._episodes = Episodes(self.env)
        self._set_up(
            self.env,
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
            max_envs=max_envs,
        )

    def _frame(self) -> Any:
        frames = _render_first(self.env, 1 if self.record_first_only else self.max_envs)
        return frames[0] if self.record_first_only else self._concat_frames(frames)

    def _concat_frames(self, frames: Any) -> Array:
        advice = "override _concat_frames() instead"
        refuse_overrides(self, RecordVideo, "_get_concat_frame_shape", advice=advice)
        return tile(frames, self._aspect)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        """Reset the batch. If the first env is among those reset, a new episode begins."""
        result, chosen = self._episodes.reset(self.env, seed, options)
        if chosen[0]:
            with self._saving_on_failure():
                self._begin_episode()
                self._capture_frame()
        return result

    def step(self, actions: ActType) -> BatchResult[ObsType, Array]:
        """Step the batch, and record its frame."""
        with self._saving_on_failure():
            result = self.env.step(actions)
            restarted = self._episodes.restarted(*self._episodes.note_step(*result[2:4]))
            if restarted[0] or self.episode_id < 0:  # the latter was restored, not reset
                self._begin_episode()
            self._count_step()
            self._capture_frame()
        return result

    def close(self, **kwargs: Any) -> None:
        """Finish the video, and close the batch."""
        try:
            self.stop_recording()
        finally:
            self.env.close(**kwargs)
