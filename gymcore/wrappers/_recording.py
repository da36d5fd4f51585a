"""When to start and stop a video, for one env and for a batch."""

import gc
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gymcore._internal.checks import require_integer, require_type
from gymcore.error import InvalidAction, ResetNeeded, UnsupportedMode
from gymcore.utils import RecordConstructorArgs
from gymcore.utils.save_video import capped_cubic_video_schedule
from gymcore.utils.video import VideoWriter, check_file_name, frame_rate

Trigger = Callable[[int], bool] | None


class Recording(RecordConstructorArgs):
    """Counts episodes and steps, and streams the frames of the chosen ones to files."""

    snapshot_transparent = True

    def _frame(self) -> Any:
        """Return the picture to record now, or None."""
        raise NotImplementedError

    def _set_up(self, env: Any, **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        if env.render_mode in (None, "human", "ansi", "ansi_list"):
            raise UnsupportedMode(
                f'RecordVideo: expected render_mode="rgb_array", found {env.render_mode!r}'
            )
        for name in ("episode_trigger", "step_trigger", "gc_trigger"):
            if not callable(arguments[name]):
                require_type(name, arguments[name], type(None), "a function of a count, or None")
        self.episode_trigger: Trigger = arguments["episode_trigger"]
        self.step_trigger: Trigger = arguments["step_trigger"]
        if self.episode_trigger is None and self.step_trigger is None:
            self.episode_trigger = capped_cubic_video_schedule
        self.gc_trigger: Trigger = arguments["gc_trigger"]
        self.disable_logger: bool = arguments["disable_logger"]
        self.name_prefix = check_file_name("name_prefix", arguments["name_prefix"])
        length = arguments["video_length"]
        self.video_length = (
            math.inf if length in (0, math.inf) else require_integer("video_length", length, 1)
        )
        fps = arguments["fps"]
        self.frames_per_sec = (env.metadata.get("render_fps") or 30) if fps is None else fps
        frame_rate(self.frames_per_sec)
        VideoWriter.require_encoder()
        self.video_folder = os.path.abspath(arguments["video_folder"])
        os.makedirs(self.video_folder, exist_ok=True)
        self.episode_id = self.step_id = -1
        self._writer: VideoWriter | None = None

    @property
    def recording(self) -> bool:
        """Whether a video is being written."""
        return self._writer is not None

    def start_recording(self, video_name: str) -> None:
        """Finish any video in progress, and begin `video_name.mp4`.

        Args:
            video_name: The file's name in `video_folder`, without `.mp4`.
        """
        path = os.path.join(self.video_folder, f"{check_file_name('video_name', video_name)}.mp4")
        self.stop_recording()
        self._writer = VideoWriter(path, self.frames_per_sec)

    def stop_recording(self) -> None:
        """Finish the video in progress, if there is one."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()
            if not self.disable_logger and writer.frames:
                print(f"Saved {writer.frames} frames to {writer.path}")
            if self.gc_trigger is not None and self.gc_trigger(self.episode_id):
                gc.collect()

    def _begin_episode(self) -> None:
        self.episode_id += 1
        if self.video_length == math.inf:
            self.stop_recording()
        if self.episode_trigger is not None and self.episode_trigger(self.episode_id):
            self.start_recording(f"{self.name_prefix}-episode-{self.episode_id}")

    def _count_step(self) -> None:
        self.step_id += 1
        if self.step_trigger is not None and self.step_trigger(self.step_id):
            self.start_recording(f"{self.name_prefix}-step-{self.step_id}")

    def _capture_frame(self) -> None:
        # Gymnasium's name, which highway-env calls to record the frames between two steps.
        if self._writer is not None and (frame := self._frame()) is not None:
            self._writer.write(frame)
            if self._writer.frames > self.video_length:
                self.stop_recording()

    @contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (InvalidAction, ResetNeeded):  # the env is as it was, and may carry on
            raise
        except BaseException:
            self.stop_recording()
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_writer": None}  # the file stays with the original
