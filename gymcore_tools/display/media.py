"""Frames as the bytes of a picture, which needs `gymcore[render]`, or of a video."""

import base64
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from gymcore._internal.typing import Array
from gymcore.utils._pictures import as_picture
from gymcore.utils.extras import require
from gymcore.utils.video import VideoWriter


def _surface(picture: Array) -> Any:
    return require("pygame", "render").image.frombuffer(picture, picture.shape[1::-1], "RGB")


def fit(frame: Any, width: int, height: int) -> Array:
    """Return a copy of the frame that fits in that size. A tiny one grows by a whole factor."""
    pygame, picture = require("pygame", "render"), as_picture(frame)
    scale = min(height / picture.shape[0], width / picture.shape[1])
    if scale >= 1:
        return picture.repeat(int(scale), axis=0).repeat(int(scale), axis=1)
    rows, columns = (max(1, round(side * scale)) for side in picture.shape[:2])
    smaller = pygame.transform.smoothscale(_surface(picture), (columns, rows))
    return np.frombuffer(pygame.image.tobytes(smaller, "RGB"), np.uint8).reshape(rows, columns, 3)


def encode_picture(frame: Any, extension: str) -> bytes:
    """Return the frame as a `"png"` or a `"jpg"` file."""
    file = io.BytesIO()
    require("pygame", "render").image.save(_surface(as_picture(frame)), file, f"a.{extension}")
    return file.getvalue()


def encode_video(frames: Iterable[Any], fps: float) -> bytes:
    """Return one or more frames as an MP4 file. Each is encoded before the next is asked for."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        with VideoWriter(path, fps) as writer:
            for frame in frames:
                writer.write(frame)
        return path.read_bytes()


def data_url(media_type: str, data: bytes) -> str:
    """Return a URL that holds the data itself."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
