"""One video, from frames that are kept until it is closed. Needs `gymcore[video]`."""

import os
import tempfile
import weakref
from typing import Any

import numpy as np

from gymcore import logger
from gymcore.error import InvalidValue, UnsupportedMode
from gymcore.utils.extras import require
from gymcore_legacy.wrappers.monitoring._files import METADATA, VIDEO, VideoFiles


def require_pictures(owner: object, env: Any) -> None:
    """Refuse an env whose frames cannot go into a video, or an install that cannot write one."""
    if env.render_mode in (None, "human", "ansi", "ansi_list"):
        raise UnsupportedMode(
            f'{type(owner).__name__}: expected render_mode="rgb_array", found {env.render_mode!r}'
        )
    require("av", "video")


class VideoRecorder:
    """Collects a frame of `env` at each `capture_frame`, and writes them to `path` on `close`.

    `base_path` is a path without `.mp4`. With neither, the file is a temporary one. `metadata` goes
    into a `.meta.json` beside it. A recorder that is never closed writes its video when it is
    collected, or when the program ends.

    An earlier video of the same name becomes `NAME.1.mp4` with `NAME.1.meta.json`, or has the next
    number that is free. If that happens to this one while it records, `close` updates `path`.
    """

    def __init__(
        self,
        env: Any,
        path: str | os.PathLike[str] | None = None,
        metadata: dict[str, Any] | None = None,
        enabled: bool = True,
        base_path: str | os.PathLike[str] | None = None,
        disable_logger: bool = False,
    ) -> None:
        self.env, self.render_mode = env, env.render_mode
        self.enabled, self.disable_logger, self.broken = enabled, disable_logger, False
        #: Frames that were taken from an env in a `_list` mode.
        self.render_history: list[Any] = []
        self._frames: list[Any] = []
        if not enabled:
            return
        require_pictures(self, env)
        self._base = _video_path(path, base_path).removesuffix(VIDEO)
        self._files = VideoFiles(self._base)
        self._note_paths()
        self.metadata = {**(metadata or {}), "content_type": "video/mp4"}
        self.frames_per_sec = env.metadata.get("render_fps") or 30
        self.write_metadata()
        self._unsaved = weakref.finalize(
            self, self._files.write_video, self._frames, self.frames_per_sec
        )

    @property
    def recorded_frames(self) -> list[Any]:
        """The frames so far."""
        return self._frames

    @recorded_frames.setter
    def recorded_frames(self, frames: list[Any]) -> None:
        self._frames[:] = frames  # the finalizer holds this list

    @property
    def functional(self) -> bool:
        """Whether frames are being kept."""
        return self.enabled and not self.broken

    def capture_frame(self) -> None:
        """Render the env, and keep the frame."""
        if not self.functional:
            return
        if not self._unsaved.alive:
            logger.warn(f"{self.path} has been closed, so this frame is left out", stacklevel=2)
            return
        frame = self.env.render()
        if isinstance(frame, list):
            self.render_history += frame
            frame = self.render_history[-1] if self.render_history else None
        if frame is not None:
            self._frames.append(np.array(frame))
        elif not self.env.metadata.get("semantics.async"):
            self.broken = True
            logger.warn(f"render() gave no frame, so {self.path} ends here", stacklevel=2)

    def close(self) -> None:
        """Write the video and its metadata. Closing twice is harmless."""
        if not self.enabled or not self._unsaved.alive:
            return
        self._follow_path()
        self._files.write_video(self._frames, self.frames_per_sec)
        self._note_paths()
        self._unsaved.detach()
        if not self._frames:
            self.metadata["empty"] = True
        elif not self.disable_logger:
            print(f"Saved {len(self._frames)} frames to {self.path}")
        self.write_metadata()

    def write_metadata(self) -> None:
        """Write `metadata` to `metadata_path`."""
        self._follow_path()
        self._files.write_metadata(self.metadata)
        self._note_paths()

    def _follow_path(self) -> None:
        """Write to another place if the script has assigned `path`."""
        if self.path != self._noted_path:
            self._base = _video_path(self.path, None).removesuffix(VIDEO)
            self._files = VideoFiles(self._base)
            self._files.write_metadata(self.metadata)

    def _note_paths(self) -> None:
        base = self._base + self._files.ending
        self.path = self._noted_path = base + VIDEO
        self.metadata_path = base + METADATA


def _video_path(path: Any, base_path: Any) -> str:
    if path is not None and base_path is not None:
        raise InvalidValue("expected path or base_path, found both")
    if path is None:
        base_path = os.path.join(tempfile.mkdtemp(), "video") if base_path is None else base_path
        path = f"{os.fspath(base_path)}.mp4"
    if not (name := str(os.fspath(path))).endswith(".mp4"):
        raise InvalidValue(f"path: expected a name that ends in .mp4, found {name!r}")
    return name
