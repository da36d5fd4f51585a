"""The names of a video and its metadata, which stay a pair when a newer video takes them."""

import itertools
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from gymcore.utils.files import open_new
from gymcore.utils.save_video import save_video

VIDEO, METADATA = ".mp4", ".meta.json"


class VideoFiles:
    """`BASE.mp4` and `BASE.meta.json`, or `BASE.1.mp4` and so on once a newer pair has come.

    The metadata is written first, and whoever wrote it owns the video's name too.
    """

    def __init__(self, base: str) -> None:
        self._base, self._owner = os.path.abspath(base), os.getpid()
        #: What now follows `BASE`, such as `".1"`.
        self.ending = ""
        self._identity: tuple[int, int] | None = None

    def write_metadata(self, metadata: dict[str, Any]) -> None:
        """Write the metadata, over none but its own earlier version."""
        text = json.dumps(metadata).encode()
        with self._open_own() or self._open_new() as file:
            file.write(text)
            file.truncate()
            file.flush()
            self._identity = _identity(file)

    def write_video(self, frames: list[Any], fps: float) -> None:
        """Write the video beside the metadata, unless it has no frames."""
        if not frames or os.getpid() != self._owner:  # a forked child has a copy of the frames
            return
        # `save_video` chooses the file's name, so it gets a folder of its own.
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self._base)) as folder:
            save_video(frames, folder, fps=fps)
            if (own := self._open_own()) is not None:
                own.close()
            with (
                next(Path(folder).iterdir()).open("rb") as encoded,
                open_new(self._base + self.ending + VIDEO) as file,
            ):
                shutil.copyfileobj(encoded, file)

    def _open_own(self) -> IO[bytes] | None:
        """Find the metadata that this wrote, wherever it has been moved."""
        folder, name = os.path.split(self._base)
        for ending in self._endings(folder, name) if self._identity else ():
            with suppress(OSError):
                file = open(self._base + ending + METADATA, "r+b")  # noqa: SIM115
                if _identity(file) == self._identity:
                    self.ending = ending
                    return file
                file.close()
        return None

    def _endings(self, folder: str, name: str) -> Any:
        yield self.ending
        for each in os.listdir(folder):
            if each.startswith(f"{name}.") and each.endswith(METADATA):
                yield each[len(name) : -len(METADATA)]

    def _open_new(self) -> IO[bytes]:
        self.ending = ""
        while True:
            if not os.path.isfile(self._base + VIDEO):
                with suppress(FileExistsError):
                    return open(self._base + METADATA, "xb")
            ending = self._reserve_ending()
            try:
                self._move_earlier(ending)
            except (PermissionError, NotADirectoryError):  # Windows cannot rename an open file
                self.ending = ending
                return open(self._base + ending + METADATA, "wb")

    def _reserve_ending(self) -> str:
        for ending in map(".{}".format, itertools.count(1)):
            if not os.path.lexists(self._base + ending + VIDEO):
                with suppress(FileExistsError):
                    Path(self._base + ending + METADATA).touch(exist_ok=False)
                    return ending
        raise AssertionError

    def _move_earlier(self, ending: str) -> None:
        old, new = self._base, self._base + ending
        if os.path.isfile(old + VIDEO):
            with suppress(FileNotFoundError):  # another writer has just moved it
                os.replace(old + VIDEO, new + VIDEO)
        try:
            os.replace(old + METADATA, new + METADATA)
        except FileNotFoundError:
            os.unlink(new + METADATA)


def _identity(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_mtime_ns
