"""Writing frames to an H.264 file as they come. Needs `gymcore[video]`."""

import errno
import math
import os
import secrets
import shutil
import weakref
from fractions import Fraction
from typing import Any, Self

import numpy as np

from gymcore._internal.checks import describe, is_real
from gymcore.error import DependencyNotInstalled, InvalidValue
from gymcore.utils._pictures import as_picture
from gymcore.utils.extras import require
from gymcore.utils.files import open_new

_CODEC = "libx264"
_BT601 = 6  # the matrix that PyAV converts with; unless told, players guess from the size


def frame_rate(fps: Any) -> Fraction:
    """Return `fps` as the fraction that the file stores."""
    if not (is_real(fps) and 0.001 <= fps < math.inf):
        raise InvalidValue(f"fps: expected a positive number, found {describe(fps)}")
    return Fraction(float(fps)).limit_denominator(1001)


def check_file_name(name: str, given: Any) -> str:
    """Return `given` as text, if it can be in a file's name and cannot lead to another folder."""
    text = str(given)
    if any(mark and mark in text for mark in (os.sep, os.altsep, "\0")):
        raise InvalidValue(f"{name}: expected a plain name, found the path {text!r}")
    # After a colon, the rest would name another drive's file, or a hidden stream inside a file.
    if os.name == "nt" and (marks := [mark for mark in ':*?"<>|' if mark in text]):
        raise InvalidValue(f"{name}: Windows allows no {marks[0]!r} in a name, found {text!r}")
    return text


class VideoWriter:
    """An MP4 file that browsers play. It is written under a hidden name until it is closed.

    An earlier file at `path` is then kept under another name, as `open_new` describes.
    An odd width or height gains a pixel, as the format needs even ones. A writer that is never
    closed finishes its file when it is collected, or when the program ends.
    """

    def __init__(self, path: str | os.PathLike[str], fps: float) -> None:
        self.require_encoder()
        self.path, self._rate = os.path.abspath(path), frame_rate(fps)
        #: How many have been written.
        self.frames = 0
        self._finish: Any = None

    @staticmethod
    def require_encoder() -> None:
        """Raise `DependencyNotInstalled` unless videos can be written."""
        if _CODEC not in require("av", "video").codecs_available:
            raise DependencyNotInstalled(f"this PyAV lacks {_CODEC}: install PyAV's own wheel")

    def _open(self, height: int, width: int) -> None:
        if os.path.isdir(self.path):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), self.path)
        # FFmpeg opens the file again by its name, so no other writer may ever take that.
        folder, name = os.path.split(self.path)
        partial = os.path.join(folder, f".{name[:64]}.{secrets.token_hex(8)}.partial")
        try:
            open(partial, "xb").close()  # for Python's own error, if it cannot be written
        except OSError as error:
            raise type(error)(error.errno, error.strerror, self.path) from None
        # The scheme keeps FFmpeg from reading anything in the name as a protocol.
        self._container = require("av", "video").open(
            f"file:{partial}", "w", format="mp4", options={"movflags": "+faststart"}
        )
        options = {"preset": "veryfast", "crf": "20"}
        self._stream = stream = self._container.add_stream(_CODEC, self._rate, options=options)
        codec = stream.codec_context
        codec.height, codec.width = height + height % 2, width + width % 2
        codec.pix_fmt, codec.colorspace = "yuv420p", _BT601
        codec.thread_count = 1  # so that a forked worker has no threads to miss
        self._size = height, width
        self._finish = weakref.finalize(
            self, _finish, self._container, stream, os.getpid(), partial, self.path
        )

    def write(self, frame: Any) -> None:
        """Add a frame, which must be of the same size as the first."""
        picture = as_picture(frame)
        height, width, _ = picture.shape
        if self._finish is None:
            self._open(height, width)
        elif not self._finish.alive:
            raise InvalidValue(f"the video {self.path} has been closed")
        elif (height, width) != self._size:
            raise InvalidValue(f"frame: expected the size {self._size}, found {(height, width)}")
        if height % 2 or width % 2:
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        converted = require("av", "video").VideoFrame.from_ndarray(picture, format="rgb24")
        self._container.mux(self._stream.encode(converted))
        self.frames += 1

    def close(self) -> None:
        """Finish the file."""
        if self._finish is not None:
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _finish(container: Any, stream: Any, owner: int, partial: str, path: str) -> None:
    if os.getpid() == owner:  # a forked child shares the file, and must leave it alone
        with container:
            container.mux(stream.encode())
        # A copy, since a rename would replace the file of a writer that finishes at the same time.
        with open(partial, "rb") as finished, open_new(path) as file:
            shutil.copyfileobj(finished, file)
        os.unlink(partial)
