"""Videos of chosen episodes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from gymcore.error import InvalidValue
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.arguments import require_callable
from gymcore.utils.save_video import capped_cubic_video_schedule
from gymcore_legacy.wrappers._batches import EnvOrBatchWrapper
from gymcore_legacy.wrappers.monitoring import video_recorder

__all__ = ["RecordVideo", "capped_cubic_video_schedule"]


class RecordVideo(EnvOrBatchWrapper, RecordConstructorArgs):
    """Writes chosen episodes to `video_folder`, through a `VideoRecorder` for each.

    `episode_trigger(n)` starts `PREFIX-episode-N.mp4`, or `step_trigger(n)` starts
    `PREFIX-step-N.mp4`. With neither, episodes 0, 1, 8, 27, ... 1000, 2000, ... are recorded. A
    video lasts until its episode ends, or for `video_length` steps if that is not 0. An earlier
    video of the same name is kept, as `VideoRecorder` describes.
    """

    def __init__(
        self,
        env: Any,
        video_folder: str | os.PathLike[str],
        episode_trigger: Callable[[int], bool] | None = None,
        step_trigger: Callable[[int], bool] | None = None,
        video_length: int = 0,
        name_prefix: str = "rl-video",
        disable_logger: bool = False,
    ) -> None:
        triggers: Any = {"episode_trigger": episode_trigger, "step_trigger": step_trigger}
        names: Any = {"video_folder": video_folder, "name_prefix": name_prefix}
        RecordConstructorArgs.__init__(
            self, **names, **triggers, video_length=video_length, disable_logger=disable_logger
        )
        super().__init__(env)
        video_recorder.require_pictures(self, env)
        if episode_trigger is not None and step_trigger is not None:
            raise InvalidValue("expected episode_trigger or step_trigger, found both")
        if episode_trigger is None and step_trigger is None:
            episode_trigger = capped_cubic_video_schedule
        require_callable("the trigger", step_trigger or episode_trigger)
        if os.path.dirname(f"{name_prefix}-"):
            raise InvalidValue(f"name_prefix: expected a plain name, found {name_prefix!r}")
        self.episode_trigger: Any = episode_trigger
        self.step_trigger, self.video_length = step_trigger, video_length
        self.name_prefix, self.disable_logger = name_prefix, disable_logger
        self.video_folder = os.path.abspath(video_folder)
        os.makedirs(self.video_folder, exist_ok=True)
        self.video_recorder: Any = None
        self.episode_id = self.step_id = self.recorded_frames = 0
        self.recording = self.terminated = self.truncated = False

    def start_video_recorder(self) -> None:
        """Finish any video in progress, and begin another with the present frame."""
        self.close_video_recorder()
        ids = {"step_id": self.step_id, "episode_id": self.episode_id}
        unit = "episode" if self.episode_trigger else "step"
        path = os.path.join(self.video_folder, f"{self.name_prefix}-{unit}-{ids[f'{unit}_id']}.mp4")
        # Looked up in its module each time, because experiment trackers patch it there.
        self.video_recorder = video_recorder.VideoRecorder(
            self.env, path, ids, disable_logger=self.disable_logger
        )
        self.recording, self.recorded_frames = True, 0
        self._capture()

    def close_video_recorder(self) -> None:
        """Finish the video in progress, if there is one."""
        was_recording, self.recording, self.recorded_frames = self.recording, False, 1
        if was_recording:
            self.video_recorder.close()

    def _capture(self) -> None:
        self.video_recorder.capture_frame()
        self.recorded_frames += 1

    def _follow(self, has_ended: bool) -> None:
        """Add a frame to the video in progress, or begin one if it is due."""
        if self.recording:
            self._capture()
            if self.recorded_frames > self.video_length if self.video_length > 0 else has_ended:
                self.close_video_recorder()
        elif self._video_enabled():
            self.start_video_recorder()

    def _video_enabled(self) -> Any:
        by_step = self.step_trigger
        return by_step(self.step_id) if by_step else self.episode_trigger(self.episode_id)

    def reset(self, **kwargs: Any) -> Any:
        """Reset the env. A video in progress starts again from this frame."""
        result = self.env.reset(**kwargs)
        self.terminated = self.truncated = False
        if self.recording:
            self.video_recorder.recorded_frames = []
        self._follow(has_ended=False)
        return result

    def step(self, action: Any) -> Any:
        """Step the env, and record its frame. In a batch, the first env's episodes count."""
        result = self.env.step(action)
        if not (self.terminated or self.truncated):
            self.terminated, self.truncated = (bool(np.ravel(flag)[0]) for flag in result[2:4])
            has_ended = self.terminated or self.truncated
            self.step_id += 1
            self.episode_id += has_ended
            self._follow(has_ended)
        return result

    def render(self, *args: Any, **kwargs: Any) -> Any:
        """Return what the env would have, had it not been recorded."""
        frames = self.env.render(*args, **kwargs)
        if self.video_recorder is None or not isinstance(frames, list):
            return frames
        owed, self.video_recorder.render_history = self.video_recorder.render_history, []
        return owed + frames

    def close(self) -> None:
        """Finish the video, and close the env."""
        try:
            self.close_video_recorder()
        finally:
            self.env.close()
