"""Building one env, and recording a picture and a short video of it under random actions."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gymcore._internal.checks import is_real
from gymcore.core import Env
from gymcore.envs.registration import EnvSpec, make
from gymcore.envs.registration.making import own_spec
from gymcore_tools.display.media import encode_picture, encode_video, fit
from gymcore_tools.display.summary import Summary, summarize, terminal_text

_SEED = 0
_VIDEO_SECONDS, _VIDEO_FPS = 2, 15
_MIN_STEPS, _MAX_STEPS = 16, 250
#: A slow env's video ends after this much wall time.
_RECORDING_SECONDS = 2
_MAX_TEXT_CHARACTERS = 4000


class Request(NamedTuple):
    """What to record of an env."""

    env: str | EnvSpec
    #: The width and height that frames must fit in. Without them, the env is not rendered.
    size: tuple[int, int] | None = None
    video: bool = False


@dataclass(frozen=True)
class Preview:
    """As much as could be learnt of an env."""

    summary: Summary | None = None
    jpeg: bytes | None = None
    mp4: bytes | None = None
    #: A frame of an env that renders only text.
    text: str | None = None
    error: str | None = None


def record(request: Request) -> Iterator[Preview]:
    """Yield ever fuller previews, so that what came before an error or a crash is kept."""
    env, failure = _build(own_spec(request.env), request.size is not None)
    with env:
        preview = Preview(summarize(env))
        yield preview
        if failure is not None:
            raise failure
        if request.size is None or env.render_mode not in ("rgb_array", "ansi"):
            return
        env.reset(seed=_SEED)
        if env.render_mode == "ansi":
            yield replace(preview, text=terminal_text(str(env.render())[:_MAX_TEXT_CHARACTERS]))
        else:
            yield from _record_frames(env, preview, request.size, request.video)


def _build(spec: EnvSpec, renders: bool) -> tuple[Env, Exception | None]:
    """Return the env in the best mode that works, and the error if one that it lists does not."""
    spec.disable_env_checker = True
    failures = {}
    for mode in ("rgb_array", "ansi") if renders else ():
        try:
            env = make(spec, render_mode=mode)
        except Exception as error:  # many envs list their modes only once they are built
            failures[mode] = error
            continue
        if mode in env.metadata.get("render_modes", ()):
            return env, None
        env.close()
    if "render_mode" in spec.kwargs:  # which may be "human"
        spec.kwargs["render_mode"] = None
    env = make(spec)
    listed = env.metadata.get("render_modes", ())
    return env, next((error for mode, error in failures.items() if mode in listed), None)


def _record_frames(
    env: Env, preview: Preview, size: tuple[int, int], video: bool
) -> Iterator[Preview]:
    def with_picture(frame: Any) -> Preview:
        return replace(preview, jpeg=encode_picture(frame, "jpg"))

    frames = [fit(env.render(), *size)]
    yield (preview := with_picture(frames[0]))
    fps = env.metadata.get("render_fps")
    fps = fps if is_real(fps) and 1 <= fps < math.inf else 30
    steps = min(max(round(_VIDEO_SECONDS * fps), _MIN_STEPS), _MAX_STEPS)
    stride = min(math.ceil(fps / _VIDEO_FPS), _MIN_STEPS)
    deadline, is_first_episode = time.monotonic() + _RECORDING_SECONDS, True
    env.action_space.seed(_SEED)
    for step in range(1, steps + 1):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        has_ended = terminated or truncated
        # Many first frames are blank, so the picture is from halfway, if the episode gets there.
        is_first_episode = is_first_episode and not has_ended
        if is_first_episode and step == steps // 2:
            yield (preview := with_picture(fit(env.render(), *size)))
        if not video and (has_ended or step == steps // 2):
            return
        if video and step % stride == 0:
            frames.append(fit(env.render(), *size))
        if video and time.monotonic() > deadline:
            break
        if has_ended:
            env.reset()
    frames = [frame for frame in frames if frame.shape == frames[0].shape]
    if len(frames) > 1:
        yield replace(preview, mp4=encode_video(frames, fps / stride))
