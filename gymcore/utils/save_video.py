"""Saving frames that have been rendered already."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from gymcore import logger
from gymcore._internal.checks import require_integer, require_type
from gymcore.utils.video import VideoWriter, check_file_name


def capped_cubic_video_schedule(episode_id: int) -> bool:
    """Tell whether to record an episode: 0, 1, 8, 27, ... 729, and from there every thousandth.

    Args:
        episode_id: The episode's number.
    """
    return episode_id % 1000 == 0 or episode_id in (root**3 for root in range(10))


def save_video(
    frames: Iterable[Any],
    video_folder: str | os.PathLike[str],
    episode_trigger: Callable[[int], bool] | None = None,
    step_trigger: Callable[[int], bool] | None = None,
    video_length: int | None = None,
    name_prefix: str = "rl-video",
    episode_index: int = 0,
    step_starting_index: int = 0,
    save_logger: str | None = None,
    *,
    fps: float = 30,
    **kwargs: Any,
) -> None:
    """Write one episode's frames to the videos that the triggers ask for.

    With neither trigger, `capped_cubic_video_schedule` chooses the episodes.

    Args:
        frames: The frames, as a list or a generator.
        video_folder: The folder, which is created if need be.
        episode_trigger: Given `episode_index`, tells whether to save `PREFIX-episode-N.mp4`.
        step_trigger: Given the step of each frame after the first, tells whether to start
            `PREFIX-step-N.mp4` there.
        video_length: The most frames in a video.
        name_prefix: The start of each file's name.
        episode_index: The episode's number.
        step_starting_index: The number of its first step.
        save_logger: If not None, each file's name is printed.
        fps: The frames per second.
        **kwargs: MoviePy's options, which are ignored with a warning.

    Raises:
        DependencyNotInstalled: The extra `gymcore[video]` is missing.
    """
    require_type("frames", frames, Iterable, "a list of frames")
    if kwargs:
        logger.warn(f"save_video ignores {sorted(kwargs)}, which are MoviePy's options")
    if video_length is not None:
        require_integer("video_length", video_length, 1)
    if episode_trigger is None and step_trigger is None:
        episode_trigger = capped_cubic_video_schedule
    prefix = os.path.join(video_folder, check_file_name("name_prefix", name_prefix))
    os.makedirs(video_folder, exist_ok=True)
    writing: list[VideoWriter] = []
    with ExitStack() as finishing:

        def begin(kind: str, number: int) -> None:
            writing.append(
                finishing.enter_context(VideoWriter(f"{prefix}-{kind}-{number}.mp4", fps))
            )
            if save_logger is not None:
                print(f"Saving {writing[-1].path}")

        if episode_trigger is not None and episode_trigger(episode_index):
            begin("episode", episode_index)
        for step, frame in enumerate(frames, step_starting_index - 1):
            if step >= step_starting_index and step_trigger is not None and step_trigger(step):
                begin("step", step)
            for writer in list(writing):
                writer.write(frame)
                if writer.frames == video_length:
                    writer.close()
                    writing.remove(writer)
