"""One video, from frames that are kept until it is closed. Needs `gymcore[video]`."""

import json
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from gymcore import logger
from gymcore.error import InvalidValue, UnsupportedMode
from gymcore.utils.extras import require
from gymcore.utils.save_video import save_video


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
        self.path = _video_path(path, base_path)
        self.metadata_path = self.path.removesuffix(".mp4") + ".meta.json"
        self.metadata = {**(metadata or {}), "content_type": "video/mp4"}
        self.frames_per_sec = env.metadata.get("render_fps") or 30
        self.write_metadata()
        self._unsaved = weakref.finalize(
            self, _save, self._frames, Path(self.path).absolute(), self.frames_per_sec, os.getpid()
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
        _save(self._frames, Path(self.path), self.frames_per_sec, os.getpid())
        self._unsaved.detach()
        if not self._frames:
            self.metadata["empty"] = True
        elif not self.disable_logger:
            print(f"Saved {len(self._frames)} frames to {self.path}")
        self.write_metadata()

    def write_metadata(self) -> None:
        """Write `metadata` to `metadata_path`."""
        Path(self.metadata_path).write_text(json.dumps(self.metadata))


def _video_path(path: Any, base_path: Any) -> str:
    if path is not None and base_path is not None:
        raise InvalidValue("expected path or base_path, found both")
    if path is None:
        base_path = os.path.join(tempfile.mkdtemp(), "video") if base_path is None else base_path
        path = f"{os.fspath(base_path)}.mp4"
    if not (name := str(os.fspath(path))).endswith(".mp4"):
        raise InvalidValue(f"path: expected a name that ends in .mp4, found {name!r}")
    return name


def _save(frames: list[Any], path: Path, fps: float, owner: int) -> None:
    if frames and os.getpid() == owner:  # a forked child has a copy of the frames
        # `save_video` chooses the file's name, so it gets a folder of its own.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            save_video(frames, folder, fps=fps)
            next(Path(folder).iterdir()).replace(path)
